"""The report page of a predictor: fit, feature importance, membership functions and rules."""

from typing import Any

import numpy as np
from markupsafe import Markup

from steelyard.prediction import FuzzySystem, Predictor
from steelyard.prediction.models.rules import format_input_label, get_offset_and_scale
from steelyard.reports.page import (
    COLOURS,
    create_figure,
    render_image,
    render_page,
    render_paragraph,
    render_section,
    render_table,
)

_METRIC_KEYS = ("efficiency", "r2", "rmse", "mae")
_METRIC_LABELS = ("Efficiency", "r²", "RMSE", "MAE")
_MAX_FEATURES = 20
_MAX_INPUTS = 6
_MAX_SUBSETS = 127
_MAX_LABEL_LENGTH = 45


def render_prediction_report(predictor: Predictor) -> str:
    evidence = predictor.evidence
    models = ([kind, *map(fit.get, _METRIC_KEYS)] for kind, fit in evidence["models"].items())
    parts = [
        render_paragraph(evidence["summary"]),
        *map(render_paragraph, evidence["notes"]),
        render_section("Cross-validated fit", render_table(["Model", *_METRIC_LABELS], models)),
        render_section("Predicted against observed", _plot_predictions(predictor)),
        render_section(
            "Importance",
            render_paragraph(
                "How far a feature typically moves a prediction, in the target's units."
            ),
            _plot_importance(evidence["importance"]),
        ),
    ]
    if isinstance(system := predictor.model.regressor, FuzzySystem):
        rules = ([rule["text"], rule["share"]] for rule in evidence["rules"])
        parts.append(render_section("Memberships", _plot_memberships(predictor, system)))
        parts.append(render_section("Rules", render_table(["Rule", "Share of weight"], rules)))
    if evidence["subsets"]:
        parts.append(_render_subsets(evidence["subsets"]))
    if evidence["levels"]:
        parts.append(_render_levels(evidence["levels"]))
    return render_page(f"Predicting {evidence['target']}", *parts)


def _plot_predictions(predictor: Predictor) -> Markup:
    observed, predicted = np.array(predictor.held_out).T
    limits = [min(observed.min(), predicted.min()), max(observed.max(), predicted.max())]
    with create_figure(5.5, 5) as plot:
        axes = plot.subplots()
        axes.plot(limits, limits, color=COLOURS[-1], linewidth=1)
        axes.scatter(predicted, observed, s=14, alpha=0.5, linewidths=0)
        axes.set(xlabel="Predicted while held out", ylabel="Observed")
        return render_image(plot, "Observed values against those predicted for held-out rows")


def _plot_importance(importance: dict[str, float]) -> Markup:
    top_features = list(importance.items())[:_MAX_FEATURES][::-1]
    with create_figure(8, 1 + 0.28 * len(top_features)) as plot:
        axes = plot.subplots()
        axes.barh(range(len(top_features)), [value for _, value in top_features])
        axes.set_yticks(
            range(len(top_features)), [name[:_MAX_LABEL_LENGTH] for name, _ in top_features]
        )
        return render_image(plot, "The importance of each feature")


def _plot_memberships(predictor: Predictor, system: FuzzySystem) -> Markup:
    premises, importance = system.premises, predictor.evidence["importance"]
    inputs = [predictor.feature_encoding.inputs[column] for column in predictor.model.columns]
    top_columns = sorted(premises.columns, key=lambda column: -importance[inputs[column].name])[
        :_MAX_INPUTS
    ]
    z = np.linspace(-2.5, 2.5, 120)
    degrees = np.exp(premises.compute_log_memberships(np.tile(z[:, None], len(inputs))))
    column_count, row_count = min(len(top_columns), 3), (len(top_columns) + 2) // 3
    with create_figure(3.2 * column_count, 2.4 * row_count) as plot:
        for subplot_index, column in enumerate(top_columns, 1):
            axes = plot.add_subplot(row_count, column_count, subplot_index)
            origin, unit = get_offset_and_scale(inputs[column])
            axes.plot(origin + unit * z, degrees[:, premises.inputs == column], linewidth=1.2)
            axes.set(xlabel=format_input_label(inputs[column])[:_MAX_LABEL_LENGTH], ylim=(0, 1.05))
        return render_image(plot, "The membership functions of the most important inputs")


def _render_subsets(subsets: list[dict[str, Any]]) -> Markup:
    rows = ([", ".join(s["features"]), *map(s.get, _METRIC_KEYS)] for s in subsets[:_MAX_SUBSETS])
    return render_section(
        "Feature subsets",
        render_paragraph(
            f"{len(subsets)} subsets were tried. The best of these figures are flattered by the "
            "search. Those at the top of the page are not: each fold made a search of its own."
        ),
        render_table(["Features", *_METRIC_LABELS], rows),
    )


def _render_levels(levels: dict[str, Any]) -> Markup:
    rows = ([name, *row] for name, row in zip(levels["names"], levels["confusion"], strict=True))
    return render_section(
        "Levels",
        render_paragraph(
            f"The level is right for {levels['accuracy']:.1%} of held-out rows. Always naming the "
            f"commonest would be right for {levels['accuracy_of_commonest']:.1%}."
        ),
        render_table(["Observed \\ predicted", *levels["names"]], rows),
    )
