"""Compare answering a timed test to its end with waiting for its time to expire.

Each simulated examinee takes the test once. At every fourth item, a copy of the session waits
instead. The examinee is assumed to know the running estimate, and waits only while it is passing.
"""

from copy import deepcopy
from typing import Any, NamedTuple

import click
import numpy as np

from steelyard.adaptive import Design, Engine, Pool, Sessions
from steelyard.adaptive.unreached import record_unreached_items

CUT = 0.0
STOPS: dict[str, dict[str, Any]] = {
    "fixed": {"max_items": 30},
    "se": {"se": 0.35, "max_items": 30},
    "classification": {"classification": {"method": "interval"}, "max_items": 30},
}
# With `missed: ignored`, the examinee skips this share of the items that they would get wrong.
SKIP_SHARES = {"wrong": 0.0, "ignored": 0.3}
WAIT_INTERVAL = 4


class Comparison(NamedTuple):
    """Final estimates, one for each opportunity to wait."""

    answering: list[float]
    waiting: list[float]
    unpenalized: list[float]


def compare_strategies(stop: str, missed: str, examinee_count: int, seed: int = 1) -> Comparison:
    generator = np.random.default_rng(seed)
    slopes, difficulties = generator.lognormal(0.1, 0.25, 300), generator.normal(0, 1.2, 300)
    items = [
        {"id": f"q{index}", "a": float(slopes[index]), "b": float(difficulties[index])}
        for index in range(300)
    ]
    design = {"stop": STOPS[stop], "report": {"cut": CUT}, "selection": {"max_exposure": 1}}
    engine = Engine(Pool.from_items(items), Design.from_dict(design))
    comparison = Comparison([], [], [])
    for examinee, ability in enumerate(generator.normal(0, 1, examinee_count)):
        session = engine.start([examinee])
        while not (step := engine.step(session)).stop[0]:
            item, scored_count = int(step.candidates[0, 0]), int(session.scored[0])
            if scored_count and session.position % WAIT_INTERVAL == 0 and step.theta[0] >= CUT:
                waiting = deepcopy(session)
                list(record_unreached_items(engine, waiting, item))
                comparison.waiting.append(_estimate_ability(engine, waiting))
                comparison.unpenalized.append(_estimate_ability(engine, session))
            logit = slopes[item] * (ability - difficulties[item])
            score = int(generator.logistic() < logit)
            skipped = not score and generator.random() < SKIP_SHARES[missed]
            engine.record(session, [item], [-1 if skipped else score])
        opportunity_count = len(comparison.waiting) - len(comparison.answering)
        comparison.answering.extend([_estimate_ability(engine, session)] * opportunity_count)
    return comparison


def _estimate_ability(engine: Engine, session: Sessions) -> float:
    return float(engine.estimate_final_ability(session)[0][0])


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--examinees", default=300)
def main(examinees: int) -> None:
    click.echo(
        "| Stop | `missed` | Opportunities | Pass by answering | Pass by waiting"
        " | Pass only by waiting | The same, with no penalty | Largest gain, logits |"
    )
    for stop in STOPS:
        for missed in SKIP_SHARES:
            answering, waiting, unpenalized = map(
                np.array, compare_strategies(stop, missed, examinees)
            )
            shares = (
                answering >= CUT,
                waiting >= CUT,
                (waiting >= CUT) & (answering < CUT),
                (unpenalized >= CUT) & (answering < CUT),
            )
            cells = " | ".join(f"{share.mean():.1%}" for share in shares)
            largest_gain = max((waiting - answering).max(), 0.0)
            click.echo(f"| {stop} | {missed} | {len(answering):,} | {cells} | {largest_gain:.2f} |")


if __name__ == "__main__":
    main()
