"""Helpers that build engines from design dictionaries and run sessions as the service does."""

import numpy as np

from steelyard.adaptive import STOP_REASONS, Design, Engine, Examinees, Pool, simulate
from steelyard.schemas.base import load
from steelyard.schemas.measurement import MeasurementSchema

GREEDY_SELECTION = {"top": 1, "max_exposure": 1}


def build_checked_engine(items, population=(0.0, 1.0), **design):
    parsed_design = Design.from_dict(load(MeasurementSchema(), design), population=population)
    engine = Engine(Pool.from_items(items), parsed_design)
    engine.check()
    return engine


def build_rasch_items(*difficulties):
    return [{"id": f"q{i}", "b": float(b)} for i, b in enumerate(difficulties)]


def assign_tags(items, **values):
    """Assign each tag's values to the items in round-robin order."""
    return [
        {**item, "tags": {tag: names[i % len(names)] for tag, names in values.items()}}
        for i, item in enumerate(items)
    ]


def resume_session(engine, items=(), scores=(), seed=0, start=np.nan, excluded=None):
    log = np.array([items], int), np.array([scores], int)
    excluded_items = None if excluded is None else np.array([excluded], int)
    return engine.resume(
        np.array([seed], np.uint64), np.array([start], float), *log, excluded_items
    )


def administer_test(engine, respond, **session):
    """Return the administered items and the result. `respond` maps a position to a score."""
    items, scores = [], []
    state = resume_session(engine, items, scores, **session)
    while not (step := engine.step(state)).stop[0]:
        scores.append(respond(len(items)))
        items.append(int(step.candidates[0, 0]))
        state = resume_session(engine, items, scores, **session)
    return items, engine.result(state, STOP_REASONS[step.stop[0]])[0]


def run_simulation(engine, count, **options):
    return simulate(engine, Examinees.normal(count), keep_logs=True, **options)


def get_item_logs(outcome):
    return [row[row >= 0].tolist() for row in outcome.items]
