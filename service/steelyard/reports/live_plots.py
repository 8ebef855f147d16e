"""Console plots of live data: session trajectories, item curves and difficulty histograms."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from markupsafe import Markup

from steelyard.irt import Items
from steelyard.reports.sketch import SvgChart

Document = Mapping[str, Any]

_ABILITY_LABEL = "Ability (logits)"
_THETA_LIMIT = 4.0


def plot_trajectory(record: Document, start: Sequence[float]) -> Markup:
    """Plot the interim estimates from `start` (theta, SE), with intervals and cut scores."""
    steps, report = record["steps"], record["design"].get("report") or {}
    theta, se = np.array([start, *((step["theta"], step["se"]) for step in steps)], float).T
    confidence = report.get("confidence", 0.95)
    margin = NormalDist().inv_cdf(0.5 + confidence / 2) * se
    # An early maximum-likelihood interval can be wide enough to dominate the y range.
    clipped_margin = np.fmin(margin, 2.5)
    positions = np.arange(len(theta))
    has_cut_labels = report.get("bands") or report.get("cut") is not None
    width = max(len(steps), 1) * (1.12 if has_cut_labels else 1)  # margin for the cut score labels
    chart = SvgChart(
        (0, width), (min(theta - clipped_margin) - 0.2, max(theta + clipped_margin) + 0.2)
    )
    chart.add_band(positions, theta - np.fmin(margin, 1e3), theta + np.fmin(margin, 1e3))
    for band in report.get("bands", ())[1:]:
        chart.add_reference_line(band["from"], band["name"])
    if report.get("cut") is not None:
        chart.add_reference_line(report["cut"], "Pass")
    chart.add_line(positions, theta)
    for step in steps:
        is_unscored = step["trial"] or step["score"] is None
        css_class = "unscored" if is_unscored else "right" if step["score"] else "wrong"
        chart.add_points([step["position"]], [step["theta"]], css_class)
    description = f"The estimate after each answer, with its {100 * confidence:g}% interval"
    return chart.render_figure(description, "Questions answered", _ABILITY_LABEL, x_step=1)


def plot_item_curves(item: Items, observed: Sequence[Document] = ()) -> tuple[Markup, Markup]:
    """Plot an item's expected score, with any `observed` means, and its information."""
    difficulty, max_score = float(item.b), int(item.max_score)
    x_range = min(-_THETA_LIMIT, difficulty - 2), max(_THETA_LIMIT, difficulty + 2)
    theta = np.linspace(*x_range, 161)
    score_chart = SvgChart(x_range, (0, max_score))
    score_chart.add_line(theta, item.compute_expected_score(theta))
    score_chart.add_points(
        [point["theta"] for point in observed],
        [point["observed"] for point in observed],
        "observed",
    )
    information = item.information(theta)
    information_chart = SvgChart(x_range, (0, 1.1 * max(float(information.max()), 0.01)))
    information_chart.add_line(theta, information)
    score_label = "Chance of a right answer" if max_score == 1 else "Expected score"
    return (
        score_chart.render_figure(f"{score_label} by ability", _ABILITY_LABEL, score_label),
        information_chart.render_figure("Information by ability", _ABILITY_LABEL, "Information"),
    )


def plot_sparkline(item: Items) -> Markup:
    theta = np.linspace(-_THETA_LIMIT, _THETA_LIMIT, 25)
    chart = SvgChart((-_THETA_LIMIT, _THETA_LIMIT), (-0.06, 1.06))
    chart.add_line(theta, item.compute_expected_score(theta) / item.max_score)
    return chart.render_sparkline()


def plot_difficulty_histogram(difficulties: Sequence[float]) -> Markup:
    values = np.asarray(difficulties)
    x_range = min(-3, np.floor(values.min())), max(3, np.ceil(values.max()))
    counts, edges = np.histogram(values, min(int(4 * (x_range[1] - x_range[0])), 48), x_range)
    chart = SvgChart(x_range, (0, 1.05 * counts.max()))
    chart.add_bars(edges, counts)
    description = f"Difficulties, which run from {values.min():.1f} to {values.max():.1f}"
    return chart.render_figure(description, "Difficulty (logits)", "Active items", y_step=1)


def plot_attainable_precision(precision_summary: Document, target_se: float | None) -> Markup:
    """Plot the minimum attainable standard error by ability."""
    theta, se = np.array(
        [(row["theta"], row["se"]) for row in precision_summary["by_ability"]], float
    ).T
    se = np.fmin(se, 3)
    chart = SvgChart((theta[0], theta[-1]), (0, 1.2 * max(se.max(), min(target_se or 0, 3))))
    if target_se:
        chart.add_reference_line(target_se, "Target")
    chart.add_line(theta, se)
    label = f"Least standard error with {precision_summary['items']:,} items"
    return chart.render_figure(f"{label}, by ability", _ABILITY_LABEL, label)
