"""Predicates on an item's parameters and their origin."""

from collections.abc import Mapping
from typing import Any


def has_parameters(item: Mapping[str, Any]) -> bool:
    return "b" in item or "steps" in item


def has_estimated_parameters(item: Mapping[str, Any]) -> bool:
    """Return whether the item has parameters that do not come from a predictor."""
    return has_parameters(item) and not item.get("predicted")


def is_calibrated(item: Mapping[str, Any]) -> bool:
    """Return whether the item may anchor a scale, link two scales or train a predictor.

    A pretest item's parameters are provisional, and a retired item's may be invalid.
    """
    return has_estimated_parameters(item) and item.get("status", "active") == "active"
