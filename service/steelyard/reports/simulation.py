"""The simulation report: a comparison of designs in tables and plots."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from steelyard.adaptive import Simulation
from steelyard.reports import page
from steelyard.reports.simulation_tables import build_ability_table, build_metrics_table

Summary = Mapping[str, Any]

# Smaller groups have too much sampling error to plot. They appear only in the tables.
_MIN_PLOTTED_GROUP_SIZE = 20
_MAX_LISTED_ITEMS = 10
_REFERENCE_LINE_STYLE: dict[str, Any] = {"color": "#5c677d", "linewidth": 0.9, "linestyle": "--"}
_PANEL_LABELS = {
    "rmse": "RMSE (logits)",
    "bias": "Bias (logits)",
    "coverage": "Intervals that cover",
    "mean_items": "Mean length (items)",
}


def render_simulation_report(
    title: str,
    population: str,
    notes: Sequence[str],
    runs: Sequence[Simulation],
    summaries: Sequence[Summary],
) -> str:
    findings = [finding for summary in summaries for finding in _iterate_findings(summary)]
    return page.render_page(
        title,
        page.render_paragraph(f"{population}."),
        *map(page.render_paragraph, [*notes, *findings]),
        page.render_section("Measures", page.render_table(*build_metrics_table(summaries))),
        page.render_section(
            "By true ability",
            page.render_paragraph(
                "Bias is the estimate minus the true ability. A prior pulls outer abilities "
                "inwards, so their intervals cover less often than the average does."
            ),
            _plot_metrics_by_ability(runs, summaries),
        ),
        page.render_section(
            "Use of the bank",
            page.render_paragraph(
                "An item's exposure is the share of examinees who got it; dashes mark the caps. "
                "Items are scarce where the line for examinees rises above the bars for items."
            ),
            _plot_bank_usage(runs, summaries),
        ),
        *(
            _render_design_details(run, summary)
            for run, summary in zip(runs, summaries, strict=True)
        ),
    )


def _iterate_findings(summary: Summary) -> Iterator[str]:
    name = summary["name"]
    if count := summary["blueprint_breaches"]:
        yield f"{name}: {count:,} tests missed a content rule, for want of items."
    if count := summary["exposure_breaches"]:
        yield f"{name}: {count:,} picks passed the exposure cap, as no other item would do."
    if count := summary["stop_reasons"].get("bank_exhausted"):
        yield f"{name}: {count:,} tests ran out of items."


def _add_legend(plot: Figure, summaries: Sequence[Summary]) -> None:
    if len(summaries) > 1:
        lines = plot.axes[0].lines[: len(summaries)]
        plot.legend(lines, [s["name"] for s in summaries], loc="outside upper center", ncols=3)


def _plot_metrics_by_ability(runs: Sequence[Simulation], summaries: Sequence[Summary]) -> Markup:
    with page.create_figure(9.0, 6.0) as plot:
        panels = dict(zip(_PANEL_LABELS, plot.subplots(2, 2, sharex=True).flat, strict=True))
        for summary in summaries:
            groups = [g for g in summary["by_ability"] if g["examinees"] >= _MIN_PLOTTED_GROUP_SIZE]
            groups = groups or summary["by_ability"]
            for key, axes in panels.items():
                axes.plot([g["theta"] for g in groups], [g[key] for g in groups], "o-", ms=3.5)
                axes.set_ylabel(_PANEL_LABELS[key])
        _add_legend(plot, summaries)
        panels["bias"].axhline(0, **_REFERENCE_LINE_STYLE)
        panels["coverage"].axhline(runs[0].engine.design.report.confidence, **_REFERENCE_LINE_STYLE)
        panels["coverage"].yaxis.set_major_formatter(PercentFormatter(1))
        for key in ("rmse", "mean_items"):
            panels[key].set_ylim(0, 1.08 * panels[key].get_ylim()[1])
        plot.supxlabel("True ability (logits)", fontsize="medium")
        return page.render_image(plot, "RMSE, bias, coverage and length against true ability")


def _plot_bank_usage(runs: Sequence[Simulation], summaries: Sequence[Summary]) -> Markup:
    pool = runs[0].engine.pool
    with page.create_figure(9.0, 3.6) as plot:
        exposure, targeting = plot.subplots(1, 2)
        for run in runs:
            exposure_rates = np.sort(run.exposure[pool.active])[::-1]
            exposure.plot(np.arange(1, len(exposure_rates) + 1), exposure_rates)
        _add_legend(plot, summaries)
        for run, line in zip(runs, list(exposure.lines), strict=True):
            if run.engine.cap < 1:
                exposure.axhline(
                    run.engine.cap, **_REFERENCE_LINE_STYLE | {"color": line.get_color()}
                )
        used_item_count = max(np.count_nonzero(run.counts) for run in runs)
        exposure.set(xlabel="Items, most used first", ylabel="Exposure", ylim=(0, None))
        exposure.set_xlim(0, min(pool.size, 1.5 * used_item_count) + 1)
        exposure.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        exposure.yaxis.set_major_formatter(PercentFormatter(1))

        abilities, difficulties = runs[0].true_theta, pool.items.b[pool.active]
        quantiles = np.concatenate(
            [np.quantile(x, [0.002, 0.998]) for x in (abilities, difficulties)]
        )
        edges = np.linspace(quantiles.min() - 0.25, quantiles.max() + 0.25, 25)
        for values, style in (
            (difficulties, {"label": "Items", "fill": True, "color": "#c9d1dc"}),
            (abilities, {"label": "Examinees", "color": "#1c2430"}),
        ):
            targeting.stairs(np.histogram(values, edges)[0] / len(values), edges, **style)
        targeting.set(xlabel="Difficulty and ability (logits)", ylabel="Share")
        targeting.yaxis.set_major_formatter(PercentFormatter(1))
        targeting.legend()
        return page.render_image(plot, "Exposure of each item, and difficulties beside abilities")


def _render_design_details(run: Simulation, summary: Summary) -> Markup:
    pool, exposure = run.engine.pool, run.exposure
    most_exposed = [
        index
        for index in np.argsort(-exposure, kind="stable")[:_MAX_LISTED_ITEMS]
        if run.counts[index]
    ]
    rows = [
        [pool.ids[index], pool.items.a[index], pool.items.b[index], exposure[index]]
        for index in most_exposed
    ]
    return page.render_section(
        summary["name"],
        page.render_table(*build_ability_table(summary)),
        page.render_paragraph("The most used items:"),
        page.render_table(["Item", "Slope", "Difficulty", "Exposure"], rows),
    )
