"""One adaptive step (estimate, stop check, select) in process, beside catsim and mirt.

Ours is the service's: the default design, rebuilt from the log at every step. The peers keep their
state between steps and pick by plain maximum information, their quickest setting.
"""

import numpy as np

from benchmarks import peers
from steelyard.cli.output import print_table
from steelyard.irt import Items
from tests.adaptive.driving import build_checked_engine
from tests.irt.samples import generate_item_bank

TARGETS = {300: 5, 5000: 15, 40_000: 75}
ROUNDS = 5


def steelyard_test(items):
    engine = build_checked_engine(
        items, stop={"max_items": peers.LENGTH, "se": peers.UNREACHABLE_SE}
    )
    start = np.array([np.nan])

    def test(answers, seed):
        seeds, (given, scores) = np.array([seed], np.uint64), np.zeros((2, 1, peers.LENGTH), int)
        for k in range(peers.LENGTH + 1):
            step = engine.step(engine.resume(seeds, start, given[:, :k], scores[:, :k]))
            if not step.stop[0]:
                given[0, k] = item = step.candidates[0, 0]
                scores[0, k] = answers[item]
        assert step.stop[0]

    return test


def mirt_test(items):
    engine = peers.mirt_engine(items)

    def test(answers, seed):
        engine.reset()
        for _ in range(peers.LENGTH):
            state = engine.administer_item(answers[engine.select_next_item()])
        assert state.is_complete

    return test


def catsim_test(items):
    item_bank, selector, estimator, stopper = peers.catsim_parts(items)

    def test(answers, seed):
        theta, given, scores = 0.0, [], []
        log = {"item_bank": item_bank, "administered_items": given}
        for _ in range(peers.LENGTH):
            given.append(selector.select(est_theta=theta, **log))
            scores.append(bool(answers[given[-1]]))
            theta = estimator.estimate(response_vector=scores, est_theta=theta, **log)
            done = stopper.stop(administered_items=item_bank.get_items(given), theta=theta)
        assert done

    return test


def answer_sheets(items, count):
    rng, model = np.random.default_rng(0), Items.from_dicts(items)
    return [model.sample(rng.normal(), rng.random(len(items))).tolist() for _ in range(count)]


def step_ms(test, sheets):
    seconds, _ = peers.cpu_seconds(lambda: [test(sheet, n) for n, sheet in enumerate(sheets)])
    return 1000 * seconds / (len(sheets) * peers.LENGTH)


def main():
    rows = []
    for model in ("rasch", "3pl"):
        for size, target in TARGETS.items():
            items = generate_item_bank(size, model)
            sheets, few = answer_sheets(items, 40), 1 + 2000 // size
            sides = [
                (steelyard_test(items), sheets),
                (mirt_test(items), sheets[:few]),
                (catsim_test(items), sheets[:few]),
            ]
            ours, *theirs = np.median(
                [[step_ms(*side) for side in sides] for _ in range(ROUNDS)], 0
            )
            rows.append([model, size, ours, *theirs, round(min(theirs) / ours), target])
    header = ["Model", "Items", "Steelyard, ms", "mirt, ms", "catsim, ms", "Times faster", "Target"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
