"""The bank health report. Each plot function takes the JSON document, or one of its items."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from steelyard.reports.health_text import (
    FLAG_DESCRIPTIONS,
    ITEM_COLUMNS,
    format_health_summary,
    format_item_row,
)
from steelyard.reports.page import (
    COLOURS,
    create_figure,
    render_image,
    render_page,
    render_paragraph,
    render_section,
    render_table,
)

Document = dict[str, Any]

MAX_DETAILED_ITEMS = 30
MAX_LISTED_ITEMS = 5000
# Plots with more points than this are rasterized, which limits the page size.
MAX_VECTOR_POINTS = 2000
_DEFAULT_COLOUR, _FLAGGED_COLOUR, _GREY = COLOURS[0], COLOURS[1], COLOURS[5]


def plot_wright_map(health: Document) -> Figure:
    """Plot ability and difficulty histograms on one scale, shading the bands that lack items."""
    mean, sd = health["population"]["mean"], health["population"]["sd"]
    edges = mean + max(sd, 1) * np.linspace(-4, 4, 33)
    with create_figure(8, 5) as plot:
        examinee_axes, item_axes = plot.subplots(1, 2, sharey=True)
        for band in health["abilities"]:
            height = band["to"] - band["from"]
            examinee_axes.barh(band["from"], band["examinees"], height, align="edge", color=_GREY)
        examinee_axes.invert_xaxis()
        examinee_axes.set(xlabel="Examinees", ylabel="Ability and difficulty (logits)")
        plotted_items = [
            item
            for item in health["items"]
            if item["b"] is not None and item["status"] != "retired"
        ]
        difficulty_groups = [
            [item["b"] for item in plotted_items if bool(item["flags"]) == flagged]
            for flagged in (0, 1)
        ]
        item_axes.hist(
            [np.clip(values, edges[0], edges[-1]) for values in difficulty_groups],
            edges,
            stacked=True,
            orientation="horizontal",
            color=[_DEFAULT_COLOUR, _FLAGGED_COLOUR],
            label=["Items", "Flagged"],
        )
        for index, band in enumerate(_list_coverage_gaps(health)):
            label = None if index else "Lacks items"
            item_axes.axhspan(
                band["from"], band["to"], color=COLOURS[3], alpha=0.15, lw=0, label=label
            )
        item_axes.set(xlabel="Items")
        item_axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        item_axes.legend()
    return plot


def plot_item_curve(item: Document) -> Figure:
    """Plot an item's observed mean score by ability, with 95% intervals, and the expected score."""
    response_counts, theta, observed, expected = (
        np.array([point[name] for point in item["curve"]])
        for name in ("answers", "theta", "observed", "expected")
    )
    max_score = item["max_score"]
    with create_figure(5.5, 3) as plot:
        axes = plot.subplots()
        axes.plot(theta, expected, color=_DEFAULT_COLOUR, label="Expected")
        # Binomial standard errors, which are approximate for polytomous items.
        errors = 1.96 * np.sqrt(np.abs(expected * (1 - expected / max_score)) / response_counts)
        axes.errorbar(theta, observed, errors, fmt="o", color=_FLAGGED_COLOUR, label="Observed")
        axes.set(
            xlabel="Ability (logits)",
            ylabel="Mean score",
            ylim=(-0.03 * max_score, 1.03 * max_score),
        )
        axes.legend()
    return plot


def plot_item_fit(health: Document) -> Figure:
    """Plot infit and the observed slope ratio. The ratio is more sensitive on an adaptive log."""
    tested_items = [item for item in health["items"] if item["discrimination"]]
    with create_figure(8, 3.5) as plot:
        left, right = plot.subplots(1, 2)
        _plot_by_difficulty(
            left, tested_items, [item["infit"] for item in tested_items], "Infit", 1
        )
        ratios = [item["discrimination"]["ratio"] for item in tested_items]
        _plot_by_difficulty(right, tested_items, ratios, "Observed slope / own slope", 1)
    return plot


def plot_drift(health: Document) -> Figure:
    tested_items = [item for item in health["items"] if item["drift"]]
    shifts = [item["drift"]["shift"] for item in tested_items]
    with create_figure(8, 3.5) as plot:
        _plot_by_difficulty(plot.subplots(), tested_items, shifts, "Harder than frozen (logits)", 0)
    return plot


def plot_dif(health: Document) -> Figure:
    pairs = [(item, test["delta"]) for item in health["items"] for test in item["dif"]]
    items, deltas = [item for item, _ in pairs], [delta for _, delta in pairs]
    with create_figure(8, 3.5) as plot:
        axes = plot.subplots()
        axes.axhspan(-1, 1, color=_GREY, alpha=0.1, lw=0)
        _plot_by_difficulty(axes, items, deltas, "Easier than for the reference (delta)", 0, "dif")
    return plot


def plot_exposure(health: Document) -> Figure:
    rates = sorted(
        (item["exposure"] for item in health["items"] if item["status"] == "active"), reverse=True
    )
    with create_figure(8, 3) as plot:
        axes = plot.subplots()
        axes.stairs(
            rates, np.arange(len(rates) + 1), fill=True, rasterized=len(rates) > MAX_VECTOR_POINTS
        )
        axes.set(xlabel="Active items, most used first", ylabel="Examinees who answered it")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return plot


def render_health_report(health: Document, title: str) -> str:
    items = health["items"]
    listed_items = sorted(items, key=lambda item: not item["flags"])[:MAX_LISTED_ITEMS]
    truncation_note = [render_paragraph(f"The JSON has all {len(items):,} items.")] * (
        len(items) > MAX_LISTED_ITEMS
    )
    return render_page(
        title,
        render_paragraph(format_health_summary(health)),
        *map(render_paragraph, health["warnings"]),
        render_section(
            "Flagged items", *_render_flagged_items([item for item in items if item["flags"]])
        ),
        render_section(
            "Wright map",
            render_image(
                plot_wright_map(health), "Examinees' abilities beside the items' difficulties"
            ),
            *_render_coverage(health),
        ),
        *_render_statistics(health),
        render_section("Exposure", *_render_exposure(health)),
        render_section(
            "All items",
            render_table(ITEM_COLUMNS, map(format_item_row, listed_items)),
            *truncation_note,
        ),
    )


def render_item_details(item: Document) -> Iterator[Markup]:
    """Yield the item's flag descriptions, response curve, option table and DIF table."""
    yield from (render_paragraph(FLAG_DESCRIPTIONS[flag]) for flag in item["flags"])
    if item["curve"]:
        yield render_image(plot_item_curve(item), f"Observed and expected scores of {item['id']}")
    if item["options"]:
        yield render_table(
            ["option", "answers", "share", "mean ability", "note"],
            (
                [
                    *(option[name] for name in ("option", "answers", "share", "ability")),
                    "key" if option["right"] else "abler than key" * option["abler_than_key"],
                ]
                for option in item["options"]
            ),
        )
    if item["dif"]:
        yield render_paragraph(
            "Between groups, a negative delta means harder than for the reference:"
        )
        names = ["group", "reference", "delta", "p", "category"]
        yield render_table(names, ([test[name] for name in names] for test in item["dif"]))


def _plot_by_difficulty(
    axes: Axes,
    items: list[Document],
    values: list[Any],
    label: str,
    reference_value: float,
    flag: str = "",
) -> None:
    is_flagged = np.array(
        [flag in item["flags"] if flag else bool(item["flags"]) for item in items], bool
    )
    x, y = np.clip([item["b"] for item in items], -8, 8), np.array(values, float)
    axes.axhline(reference_value, color=_GREY, lw=1)
    axes.plot(
        x[~is_flagged],
        y[~is_flagged],
        ".",
        color=_DEFAULT_COLOUR,
        rasterized=len(x) > MAX_VECTOR_POINTS,
    )
    axes.plot(x[is_flagged], y[is_flagged], "x", color=_FLAGGED_COLOUR, label="Flagged")
    axes.set(xlabel="Difficulty (logits)", ylabel=label)
    if is_flagged.any():
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1))


def _render_flagged_items(items: list[Document]) -> Iterator[Markup]:
    if not items:
        yield render_paragraph("No item is flagged.")
        return
    order = list(FLAG_DESCRIPTIONS)
    items = sorted(items, key=lambda item: min(map(order.index, item["flags"])))
    yield render_table(ITEM_COLUMNS, map(format_item_row, items[:MAX_LISTED_ITEMS]))
    for item in items[:MAX_DETAILED_ITEMS]:
        yield Markup("<h3>{}</h3>").format(item["id"])
        yield from render_item_details(item)


def _list_coverage_gaps(health: Document) -> list[Document]:
    return [band for band in health["coverage"] if band["items_needed"]]


def _render_coverage(health: Document) -> Iterator[Markup]:
    if gaps := _list_coverage_gaps(health):
        yield render_paragraph(
            f"For tests of {health['test_length']} items, these bands lack items:"
        )
        names = ["from", "to", "examinees", "items", "best_se", "items_needed"]
        header = ["from", "to", "share of examinees", "items", "best SE", "items needed"]
        yield render_table(header, ([band[name] for name in names] for band in gaps))
    elif health["coverage"]:
        yield render_paragraph("No band within three SDs of the mean lacks items.")


def _render_statistics(health: Document) -> Iterator[Markup]:
    for title, field, plot, description in (
        ("Fit", "discrimination", plot_item_fit, "Infit and observed slope by difficulty"),
        ("Drift", "drift", plot_drift, "Change from the frozen difficulty"),
        ("Differential item functioning", "dif", plot_dif, "Mantel-Haenszel delta by difficulty"),
    ):
        if any(item[field] for item in health["items"]):
            yield render_section(title, render_image(plot(health), description))


def _render_exposure(health: Document) -> Iterator[Markup]:
    exposure = health["exposure"]
    yield render_paragraph(
        f"The most used item reached {exposure['highest']:.0%} of examinees, and two examinees "
        f"share {exposure['overlap'] or 0:.0%} of their items. Unused: {exposure['unused']:,}."
    )
    if any(item["status"] == "active" and item["answers"] for item in health["items"]):
        yield render_image(plot_exposure(health), "The share of examinees that each item reached")
