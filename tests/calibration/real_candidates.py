"""Calibration of a real response file with no settings, then tests of its held-out candidates."""

from typing import NamedTuple

import numpy as np

from steelyard.adaptive import Design, Engine, Pool, Recorded, simulate
from steelyard.app.analysis.file_calibration import calibrate_file
from steelyard.irt import estimate

DATASET_NAMES = ("credential170", "medical100", "ecpe", "sat12")
CALIBRATION_SIZE = 300
_NON_ITEM_COLUMNS = ("flagged", "female")


class Comparison(NamedTuple):
    """Correlations with the raw total. The random test has each candidate's adaptive length."""

    mean_length: float
    adaptive_r: float
    random_r: float


def calibrate_split(path, rng):
    """Return the document of `steelyard calibrate --json`, and the other candidates' scores."""
    table = np.genfromtxt(path, delimiter=",", names=True)
    ids = [column for column in table.dtype.names if column not in _NON_ITEM_COLUMNS]
    scores = rng.permutation(np.column_stack([table[item_id] for item_id in ids]).astype(int))
    lines = (",".join(map(str, row)) for row in [ids, *scores[:CALIBRATION_SIZE].tolist()])
    document = calibrate_file("\n".join(lines).encode(), {}, None, "mml", (), lambda _: None)
    return document, scores[CALIBRATION_SIZE:]


def compare_with_random_items(document, scores, rng, max_items=None):
    """Use the default design, or default selection at the fixed length `max_items`."""
    pool, population = Pool.from_items(document["items"]), document["population"]
    settings = {"stop": {"max_items": max_items}} if max_items else {}
    design = Design.from_dict(settings, population=(population["mean"], population["sd"]))
    person, item = np.indices(scores.shape).reshape(2, -1)
    examinees = Recorded.from_answers(pool, person, item, scores.ravel())
    outcome = simulate(Engine(pool, design), examinees)
    random_theta = np.empty(len(scores))
    for length in np.unique(outcome.length):
        rows = np.flatnonzero(outcome.length == length)
        active = np.tile(np.flatnonzero(pool.active), (len(rows), 1))
        items = rng.permuted(active, axis=1)[:, :length]
        responses = scores[rows[:, None], items]
        random_theta[rows] = estimate(pool.items, items, responses, design.estimator)[0]
    correlations = np.corrcoef([scores.sum(axis=1), outcome.theta, random_theta])[0, 1:]
    return Comparison(outcome.length.mean(), *correlations)
