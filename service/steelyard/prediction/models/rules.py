"""Linguistic descriptions of fuzzy rules, in the original units of the features."""

import math
from typing import Any

import numpy as np

from steelyard.prediction.arrays import Floats
from steelyard.prediction.features.encoding import (
    INDICATOR_SCALE,
    IndicatorInput,
    LogInput,
    NumericInput,
)
from steelyard.prediction.models.fuzzy import FuzzySystem

ModelInput = NumericInput | LogInput | IndicatorInput

_MAX_TEXT_CONDITIONS = 5


def format_input_label(entry: ModelInput) -> str:
    if isinstance(entry, IndicatorInput):
        return f"{entry.name} is {entry.value or 'missing'}"
    return entry.name if isinstance(entry, NumericInput) else f"log {entry.name}"


def get_offset_and_scale(entry: ModelInput) -> tuple[float, float]:
    """Return (offset, scale): the standardised input z represents offset + scale * z."""
    return (
        (entry.proportion, INDICATOR_SCALE)
        if isinstance(entry, IndicatorInput)
        else (entry.mean, entry.sd)
    )


def get_linguistic_term(entry: ModelInput, centre: float) -> str:
    if isinstance(entry, IndicatorInput):
        is_true = entry.proportion + INDICATOR_SCALE * centre >= 0.5
        return ("" if is_true else "not ") + (entry.value or "missing")
    return "low" if centre < -0.35 else "high" if centre > 0.35 else "medium"


def describe_rules(
    system: FuzzySystem, inputs: list[ModelInput], x: Floats, target: str, importance: Floats
) -> list[dict[str, Any]]:
    """Describe the rules, sorted by `value`. `importance` is per input; `x` is a training sample.

    A rule's `share` is its mean weight over the sample, and `value` the mean prediction for the
    rows where it has the largest weight. `text` has the most relevant conditions, `conditions` all.
    """
    premises = system.premises
    weights, consequents = premises.compute_weights(x), system.compute_consequents()
    dominance = (weights == weights.max(axis=1, keepdims=True)) + 1e-9 * weights + 1e-300
    values = system.predict(x) @ dominance / dominance.sum(axis=0)
    offsets, scales = np.array([get_offset_and_scale(entry) for entry in inputs]).T
    # A condition is relevant if its membership varies across rows and its input is important.
    relevance = np.exp(premises.compute_log_memberships(x)).std(axis=0)
    relevance *= (importance[premises.inputs] + 1e-12) * np.minimum(abs(premises.centres) + 0.2, 1)
    decimals = max(0, 2 - math.floor(math.log10(np.abs(values).max() or 1)))
    rules = []
    for rule in np.argsort(values):
        memberships = premises.rules[rule]
        top_memberships = memberships[np.argsort(-relevance[memberships])[:_MAX_TEXT_CONDITIONS]]
        top_memberships = top_memberships[
            relevance[top_memberships] >= 0.1 * relevance[top_memberships[0]]
        ]
        terms = {
            inputs[premises.inputs[m]].name: get_linguistic_term(
                inputs[premises.inputs[m]], premises.centres[m]
            )
            for m in top_memberships[::-1]
        }
        premise = " AND ".join(f"{name} is {term}" for name, term in reversed(terms.items()))
        slopes = consequents[rule, 1:] / scales
        rules.append(
            {
                "text": f"IF {premise} THEN {target} is about {values[rule]:.{decimals}f}",
                "share": float(weights[:, rule].mean()),
                "value": float(values[rule]),
                "conditions": [_describe_condition(system, inputs, int(m)) for m in memberships],
                "intercept": float(consequents[rule, 0] - slopes @ offsets),
                "slopes": dict(zip(map(format_input_label, inputs), slopes.tolist(), strict=True)),
            }
        )
    return rules


def _describe_condition(
    system: FuzzySystem, inputs: list[ModelInput], membership: int
) -> dict[str, Any]:
    premises = system.premises
    entry, centre = inputs[premises.inputs[membership]], float(premises.centres[membership])
    offset, scale = get_offset_and_scale(entry)
    return {
        "input": format_input_label(entry),
        "term": get_linguistic_term(entry, centre),
        "centre": offset + scale * centre,
        "width": scale * float(premises.widths[membership]),
        "slope": None if premises.slopes is None else float(premises.slopes[membership]),
    }
