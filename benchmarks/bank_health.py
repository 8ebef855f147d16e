"""False alarms and power of the health checks, on logs that the adaptive engine made."""

from collections import defaultdict

import click
import numpy as np

from steelyard.calibration import DifGroups, check_health
from steelyard.cli.output import print_table
from tests.calibration.samples import make_items, simulate_adaptive_log

ITEMS, PERSONS, FAULTY = 200, 3000, 3
# The model, the design, and whether abilities have two humps instead of one.
CONDITIONS = {
    "Rasch, 30 items": ("rasch", {}, False),
    "Rasch, 10 items": ("rasch", {"stop": {"max_items": 10}}, False),
    "Rasch, stop at SE 0.4, two humps": ("rasch", {"stop": {"se": 0.4, "max_items": 40}}, True),
    "3PL, 30 items": ("3pl", {}, False),
    "GRM, 15 items": ("grm", {"stop": {"max_items": 15}}, False),
}
FAULTS = {"reversed": {"reversed", "weak"}, "drift": {"drift"}, "dif": {"dif"}}


def harder(item: dict, logits: float) -> dict:
    if "steps" in item:
        return item | {"steps": [step + logits for step in item["steps"]]}
    return item | {"b": item["b"] + logits}


def backwards(item: dict) -> dict:
    """As with the key reversed. For steps, a slope near 0 stands in, as thresholds must rise."""
    if "steps" in item:
        return item | {"a": 0.01, "steps": [100 * step for step in item["steps"]]}
    return item | {"a": -item.get("a", 1)}


def one_run(model: str, design: dict, humps: bool, seed: int, tally: dict[str, list]) -> None:
    """The focal group is a logit less able, which an invalid test would take for DIF."""
    rng = np.random.default_rng(seed)
    bank, focal = make_items(model, ITEMS, seed, spread=1.2), rng.integers(2, size=PERSONS)
    theta = rng.normal(0, 0.5 if humps else 0.87, PERSONS) + (0.5 - focal) * (2 if humps else 1)
    groups = DifGroups(focal, ["a", "b"])
    clean = check_health(
        simulate_adaptive_log(bank, theta, seed=seed, **design), bank, groups=groups
    )["items"]
    tested = [item for item in clean if item["discrimination"]]
    tally["flagged"] += [bool(item["flags"]) for item in tested]
    tally["infit"] += [item["infit"] for item in tested]
    tally["outfit"] += [item["outfit"] for item in tested]
    tally["drift p"] += [item["drift"]["p"] < 0.05 for item in tested]
    tally["slope p"] += [item["discrimination"]["p"] < 0.05 for item in tested]
    tally["DIF p"] += [(test["p"] or 1) < 0.05 for item in tested for test in item["dif"]]

    used = [index for index, item in enumerate(clean) if item["answers"] >= 300]
    chosen = dict(zip(FAULTS, rng.choice(used, (len(FAULTS), FAULTY), replace=False), strict=True))
    truth = [
        backwards(item) if at in chosen["reversed"] else harder(item, at in chosen["drift"])
        for at, item in enumerate(bank)
    ]
    focal_truth = [harder(item, at in chosen["dif"]) for at, item in enumerate(truth)]
    log = simulate_adaptive_log(bank, theta, truth, focal, focal_truth, seed, **design)
    items = check_health(log, bank, groups=groups)["items"]
    for fault, flags in FAULTS.items():
        tally[fault] += [bool(flags & set(items[at]["flags"])) for at in chosen[fault]]
    sound = np.delete(items, np.hstack(list(chosen.values())))
    tally["flagged beside faults"] += [bool(i["flags"]) for i in sound if i["discrimination"]]


@click.command()
@click.option("--seeds", default=10)
def main(seeds: int) -> None:
    tallies = {name: defaultdict(list) for name in CONDITIONS}
    for name, condition in CONDITIONS.items():
        for seed in range(seeds):
            one_run(*condition, seed, tallies[name])
    for title, columns in {
        "Sound items: mean squares, and the share with p < 0.05": [
            "infit",
            "outfit",
            "drift p",
            "slope p",
            "DIF p",
        ],
        "The share of sound items flagged, and of faults found": [
            "flagged",
            "flagged beside faults",
            *FAULTS,
        ],
    }.items():
        click.echo(f"\n{title}")
        rows = [[name, *(float(np.mean(t[c])) for c in columns)] for name, t in tallies.items()]
        print_table(["log", *columns], rows)


if __name__ == "__main__":
    main()
