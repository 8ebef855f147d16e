"""A simulation's metrics as tables, for the terminal and the report."""

from collections.abc import Mapping, Sequence
from typing import Any

Table = tuple[list[str], list[list[Any]]]

_METRIC_LABELS = {
    "rmse": "RMSE",
    "bias": "Bias",
    "mean_se": "Mean reported SE",
    "coverage": "Intervals that cover",
    "correlation": "Correlation",
    "classification_accuracy": "Classified correctly",
    "band_accuracy": "In the right band",
    "mean_items": "Mean length",
    "min_items": "Shortest test",
    "max_items": "Longest test",
    "success_rate": "Share of points earned",
    "exposure_cap": "Exposure cap",
    "max_exposure": "Highest exposure",
    "overlap": "Overlap",
    "bank_size": "Active items",
    "unused_items": "Unused items",
    "exposure_breaches": "Picks past the cap",
    "blueprint_breaches": "Tests off the blueprint",
}
_CONDITIONAL_METRICS = ("rmse", "bias", "mean_se", "coverage", "mean_items")


def build_metrics_table(summaries: Sequence[Mapping[str, Any]]) -> Table:
    """Return the header and rows of a table with a column for each design."""
    rows = [
        [label, *(summary[key] for summary in summaries)]
        for key, label in _METRIC_LABELS.items()
        if any(summary[key] is not None for summary in summaries)
    ]
    for reason in dict.fromkeys(name for s in summaries for name in s["stop_reasons"]):
        proportions = (s["stop_reasons"].get(reason, 0) / s["examinees"] for s in summaries)
        rows.append([f"Stopped by {reason}", *proportions])
    return ["Measure", *(summary["name"] for summary in summaries)], rows


def build_ability_table(summary: Mapping[str, Any]) -> Table:
    keys = ("theta", "examinees", *_CONDITIONAL_METRICS)
    header = ["Ability", "Examinees", *(_METRIC_LABELS[key] for key in _CONDITIONAL_METRICS)]
    return header, [[group[key] for key in keys] for group in summary["by_ability"]]
