"""The length and reliability that a design is expected to have, from a small simulation."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steelyard.adaptive.design import Design
from steelyard.adaptive.engine import Engine
from steelyard.adaptive.pool import Pool, RaggedArray
from steelyard.adaptive.precision import compute_normal_quantiles
from steelyard.adaptive.simulation.examinees import Examinees
from steelyard.adaptive.simulation.simulator import simulate
from steelyard.irt.arrays import Ints

_EXAMINEE_COUNT = 200


def forecast_test(engine: Engine) -> dict[str, float]:
    """Reliability is the proportion of the population's variance that the score explains.

    It is computed from the reported SEs, which vary far less between simulations than errors do.
    """
    design = engine.design
    if engine.uses_shadow_test:
        # A shadow test is assembled examinee by examinee, which is too slow here.
        engine = Engine(_remove_item_relations(engine.pool), replace(design, content=()))
    mean, sd = design.population
    abilities = mean + sd * compute_normal_quantiles(_EXAMINEE_COUNT)
    examinees = Examinees.at(np.random.default_rng(0).permutation(abilities))
    outcome = simulate(engine, examinees, keep_logs=bool(design.report.subscores))
    estimator = design.final_estimator
    precision = np.maximum(outcome.se, 1e-6) ** -2
    if estimator.method not in ("ml", "wle"):
        precision = np.maximum(precision - estimator.prior_sd**-2, 0)
    forecast = {
        "items": round(float(outcome.length.mean()), 1),
        "se": round(float(np.median(outcome.se)), 3),
        "reliability": round(float(1 - np.mean(1 / (1 + precision * sd**2))), 2),
    }
    if rates := list(_compute_subscore_rates(engine.pool, design, outcome.items)):
        forecast["subscores"] = round(float(np.mean(rates)), 2)
    return forecast


def _compute_subscore_rates(pool: Pool, design: Design, logs: Ints) -> Iterator[float]:
    """Yield, per value of each reported tag, the proportion of `logs` that get a subscore."""
    required = design.report.min_subscore_items
    guaranteed = {(rule.tag, rule.value) for rule in design.content if (rule.min or 0) >= required}
    for name in pool.tags.keys() & design.report.subscores:
        tag = pool.tags[name]
        reported_counts: Counter[int] = Counter()
        for log in logs:
            item_counts = Counter(tag.item_codes[log[log >= 0]].tolist())
            reported_counts.update(code for code, count in item_counts.items() if count >= required)
        active_codes = set(tag.item_codes[pool.active].tolist())
        for value, code in tag.value_codes.items():
            if code in active_codes:
                yield 1.0 if (name, value) in guaranteed else reported_counts[code] / len(logs)


def _remove_item_relations(pool: Pool) -> Pool:
    """Return `pool` without testlets or enemies."""
    size, active = len(pool), np.flatnonzero(pool.active)
    return replace(
        pool,
        enemies=RaggedArray.from_pairs(size, []),
        first_item_index=np.arange(size),
        next_item_index=np.full(size, -1),
        members=RaggedArray.from_pairs(size, np.column_stack([active, active])),
        units=active,
    )
