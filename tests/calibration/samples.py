"""Simulated responses with known parameters."""

import numpy as np

from steelyard.adaptive import Design, Engine, Pool
from steelyard.calibration import Answers
from steelyard.irt import Items


def make_items(model, item_count, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    items = []
    for index, b in enumerate(rng.normal(0, spread, item_count).tolist()):
        item = {"id": f"q{index}"}
        if model in ("2pl", "3pl", "gpcm", "grm"):
            item["a"] = float(rng.lognormal(0.15, 0.3))
        if model == "3pl":
            item["c"] = float(rng.uniform(0.1, 0.25))
        if model in ("pcm", "gpcm", "grm"):
            steps = np.linspace(-0.8, 0.8, 2 + index % 2) + b
            items.append(item | {"model": model, "steps": steps.tolist()})
        else:
            items.append(item | {"b": b})
    return items


def simulate_scores(items, persons, seed=0, absent=0.0, mean=0.0, sd=1.0):
    rng = np.random.default_rng([seed, 1])
    theta = rng.normal(mean, sd, (persons, 1))
    shape = (persons, len(items))
    scores = Items.from_dicts(items)[None].sample(theta, rng.random(shape)).astype(float)
    scores[rng.random(shape) < absent] = np.nan
    return scores


def build_answers(scores):
    return Answers.from_matrix(scores, [f"q{index}" for index in range(scores.shape[1])])


def simulate_fixed_form(items, persons, **options):
    return build_answers(simulate_scores(items, persons, **options))


def collect_values(items, name):
    """Return one parameter of all items, with steps concatenated."""
    return np.hstack([item[name] for item in items])


def simulate_adaptive_log(bank, theta, truth=None, focal=None, focal_truth=None, seed=0, **design):
    """Simulate a log in which the engine selects by `bank` and responses follow `truth`.

    Persons marked in `focal` follow `focal_truth` instead. Everyone gets every pretest item.
    """
    design = {"stop": {"max_items": 30}, "selection": {"top": 15, "max_exposure": 1}} | design
    engine = Engine(Pool.from_items(bank), Design.from_dict(design))
    truth = truth or bank
    curves = Items.from_dicts(truth + (focal_truth or []))
    offset = np.zeros(len(theta), int) if focal is None else len(truth) * focal
    rng, log = np.random.default_rng([seed, 2]), []

    def simulate_responses(person, item):
        score = curves[item + offset[person]].sample(theta[person], rng.random(len(person)))
        log.append((person.astype(np.int32), item.astype(np.int32), score.astype(np.int8)))
        return score

    for person in np.array_split(np.arange(len(theta)), 1 + len(theta) // 4000):
        for index in np.flatnonzero([item.get("status") == "trial" for item in bank]):
            simulate_responses(person, np.full(len(person), index))
        sessions = engine.start(rng.integers(2**63, size=len(person)))
        while (in_progress := (step := engine.step(sessions)).stop == 0).any():
            person, sessions, item = (
                person[in_progress],
                sessions[in_progress],
                step.candidates[in_progress, 0],
            )
            engine.record(sessions, item, simulate_responses(person, item))
    return Answers(*map(np.concatenate, zip(*log, strict=True)), [item["id"] for item in bank])
