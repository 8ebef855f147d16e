"""CPU time of one step, from the log, under each criterion, estimator and kind of content rule."""

from collections import Counter
from functools import partial
from time import process_time

import numpy as np

from steelyard.adaptive import CRITERIA, Examinees, simulate
from steelyard.cli.output import print_table
from steelyard.irt import METHODS
from tests.adaptive.driving import assign_tags, build_checked_engine
from tests.adaptive.tight_blueprint import build_tight_blueprint
from tests.irt.samples import generate_item_bank

STOP = {"max_items": 30}
BANKS = [(model, size) for model in ("3pl", "mixed") for size in (300, 40_000)]
DESIGNS = {
    **{name: {"selection": {"criterion": name}} for name in CRITERIA},
    "cut_information": {"selection": {"criterion": "cut_information"}, "report": {"cut": 0.5}},
    "target_success": {"selection": {"target_success": 0.75}},
    "random_share": {"selection": {"random_share": 0.5}},
    **{name: {"estimator": {"method": name}} for name in METHODS},
    "content, fast rule": {
        "content": [{"tag": "topic", "value": value, "min": 5, "max": 7} for value in "abcde"]
    },
}


def step_ms(engine, sessions):
    """The mean and the longest step."""
    rng, times = np.random.default_rng(0), []
    for seed in range(sessions):
        ability, items, scores, form = rng.normal(), [], [], b""
        while True:
            start = process_time()
            log = np.array([items], int), np.array([scores], int)
            seeds, starts = np.array([seed], np.uint64), np.array([np.nan])
            state = engine.resume(seeds, starts, *log, forms=[form])
            step, form = engine.step(state), state.pack_form()
            times.append(1000 * (process_time() - start))
            if step.stop[0]:
                break
            items.append(step.candidates[0, 0])
            scores.append(engine.pool.items[items[-1]].sample(ability, rng.random()))
    return float(np.mean(times)), max(times)


def shadow_engine(slack):
    """1,000 items with 100 pairs of enemies, under 30 rules: six tags of five uneven values."""
    rng, items = np.random.default_rng(0), generate_item_bank(1000, "3pl")
    for i, item in enumerate(items):
        values = rng.choice(list("abcde"), 6, p=[0.35, 0.25, 0.2, 0.1, 0.1]).tolist()
        item["tags"] = dict(zip("uvwxyz", values, strict=True))
        if i < 100:
            item["enemies"] = [f"q{rng.integers(100, 1000)}"]
    content = [
        {"tag": tag, "value": value, "min": count - slack, "max": count + slack}
        for tag in "uvwxyz"
        for value, count in Counter(a=8, b=7, c=6, d=5, e=4).items()
    ]
    return build_checked_engine(items, content=content, stop=STOP)


def main():
    banks = [assign_tags(generate_item_bank(size, model), topic="abcde") for model, size in BANKS]
    rows = [
        [
            name,
            *(step_ms(build_checked_engine(items, stop=STOP, **design), 12)[0] for items in banks),
        ]
        for name, design in DESIGNS.items()
    ]
    print_table(["Mean step, ms", *(f"{size:,} {model}" for model, size in BANKS)], rows)
    print()
    print_shadow_tests()


def print_shadow_tests():
    items, design = build_tight_blueprint()
    rows = []
    for name, build_engine in {
        "1,000 items, 6 tags, within 1": partial(shadow_engine, 1),
        "1,000 items, 6 tags, exact": partial(shadow_engine, 0),
        "300 items, 8 tags, exact": partial(build_checked_engine, items, **design),
    }.items():
        start = process_time()
        engine = build_engine()
        definition_seconds = process_time() - start
        outcome = simulate(engine, Examinees.normal(20), keep_logs=True)
        form_count = len({frozenset(log) for log in outcome.items.tolist()})
        breaches = outcome.summary()["blueprint_breaches"]
        rows.append([name, definition_seconds, *step_ms(engine, 8), form_count, breaches])
    header = ["Shadow test", "Definition, s", "Mean step, ms", "Longest, ms", "Forms in 20 tests"]
    print_table([*header, "Off the blueprint"], rows)


if __name__ == "__main__":
    main()
