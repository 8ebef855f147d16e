"""Detection of miskeyed items by calibration, in cohorts of 300 with eight miskeys each."""

import csv
from collections import defaultdict

import click
import numpy as np

from steelyard.calibration import Answers, Population, calibrate, propose
from steelyard.calibration.estimation.model_fitting import MIN_ITEM_RESPONSES
from steelyard.cli.output import print_table
from tests.calibration.miskeys import (
    KEY_SUSPECT_REASONS,
    administer_test,
    draw_keys,
    simulate_options,
)
from tests.calibration.samples import make_items
from tests.datasets import DATASETS

COHORT_SIZE, MISKEY_COUNT, ITEM_COUNT, TEST_LENGTH = 300, 8, 100, 30
CREDENTIAL_OPTIONS = DATASETS / "responses" / "credential170_options.csv"
CREDENTIAL_KEYS = DATASETS / "responses" / "credential170_item_flags.csv"


def read_credential_options():
    """Return the options, rotated so that 0 is each item's key. An omission is -1."""
    with CREDENTIAL_KEYS.open() as file:
        keys = np.array([int(row["key"]) for row in csv.DictReader(file)])
    options = np.genfromtxt(CREDENTIAL_OPTIONS, delimiter=",", skip_header=1)[:, -len(keys) :]
    return np.nan_to_num((options - keys) % 4, nan=-1).astype(int)


def build_bank_and_options(source, model, rng):
    """For real data, the bank is calibrated on the candidates outside the cohort."""
    if source == "simulated":
        bank = make_items(model, ITEM_COUNT, int(rng.integers(2**31)))
        return bank, Population(), simulate_options(bank, COHORT_SIZE, rng)
    options = rng.permutation(read_credential_options())
    result = calibrate(Answers.from_matrix(options[COHORT_SIZE:] == 0), model)
    return result.items, result.population, options[:COHORT_SIZE]


def run_cohort(source, model, seed):
    """Yield each condition's name, the held-back rows, and the miskeyed and sound ids."""
    rng = np.random.default_rng(seed)
    bank, population, options = build_bank_and_options(source, model, rng)
    ids = np.array([item["id"] for item in bank])
    for name, length in (("complete", None), ("adaptive", TEST_LENGTH)):
        clean = administer_test(bank, options, np.zeros(len(bank), int), length, population[:2])
        candidates = np.flatnonzero(clean.answers.counts.sum(axis=1) >= MIN_ITEM_RESPONSES)
        keys = draw_keys(len(bank), candidates, MISKEY_COUNT, rng)
        answers, choices = administer_test(bank, options, keys, length, population[:2])
        miskeyed = set(ids[keys > 0])
        sound = set(ids[answers.counts.any(axis=1)]) - miskeyed
        conditions = {
            f"{name}, options": (bank, choices),
            f"{name}, scores": (bank, None),
        }
        if not length:
            pretest_bank = [{"id": item["id"], "status": "trial"} for item in bank]
            conditions["complete, new items, options"] = pretest_bank, choices
            yield "complete, file of scores", calibrate(answers).held_back, miskeyed, sound
        for condition, (items, recorded) in conditions.items():
            proposal = propose(answers, items, population=population, choices=recorded)
            yield condition, proposal["held_back"], miskeyed, sound


@click.command()
@click.option("--seeds", default=30)
def main(seeds):
    rows = []
    sources = ["simulated"] + ["credential170"] * CREDENTIAL_OPTIONS.exists()
    for source in sources:
        for model in ("rasch", "2pl"):
            results = defaultdict(list)
            for seed in range(seeds):
                for condition, held_back, miskeyed, sound in run_cohort(source, model, seed):
                    suspects = {r["id"] for r in held_back if r["reason"] in KEY_SUSPECT_REASONS}
                    held_ids = {row["id"] for row in held_back}
                    detected = len(suspects & miskeyed)
                    shares = (100 * len(ids & sound) / len(sound) for ids in (suspects, held_ids))
                    results[condition].append([detected, 100 * (detected >= 7), *shares])
            rows += [[source, model, c, *np.mean(r, axis=0).tolist()] for c, r in results.items()]
    header = ["Data", "Bank", "Log", "Miskeys of 8", "% with 7 or 8", "% sound suspect"]
    print_table([*header, "% sound held for any reason"], rows)


if __name__ == "__main__":
    main()
