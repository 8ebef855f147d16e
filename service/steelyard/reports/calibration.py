"""The report page of a calibration proposal."""

from typing import Any

from matplotlib.figure import Figure

from steelyard.calibration.types import get_item_location
from steelyard.reports.health import MAX_LISTED_ITEMS, MAX_VECTOR_POINTS
from steelyard.reports.model_comparison import COMPARISON_COLUMNS, format_comparison_row
from steelyard.reports.page import (
    COLOURS,
    create_figure,
    render_image,
    render_page,
    render_paragraph,
    render_section,
    render_table,
)

_SCALE_NOTES = {
    "anchors": "{:,} anchors keep the scale.",
    "stocking-lord": "All items were fitted, then linked to the bank through {:,} of them.",
    "population": "The bank had no scale, so its population sets one.",
}


def plot_difficulty_changes(proposal: dict[str, Any]) -> Figure:
    """Plot proposed against current difficulty, for the items that have both."""
    shifted_items = [change for change in proposal["changes"] if change["shift"] is not None]
    before, after = (
        [get_item_location(change[side]) for change in shifted_items]
        for side in ("before", "after")
    )
    with create_figure(5.5, 4.5) as plot:
        axes = plot.subplots()
        axes.axline((0, 0), slope=1, color=COLOURS[5], lw=1)
        axes.plot(before, after, ".", rasterized=len(shifted_items) > MAX_VECTOR_POINTS)
        axes.set(xlabel="Difficulty now (logits)", ylabel="Proposed difficulty")
    return plot


def render_proposal_report(proposal: dict[str, Any]) -> str:
    changes, held_back, scale = proposal["changes"], proposal["held_back"], proposal["scale"]
    before, after = (proposal["population"][side] for side in ("before", "after"))
    rows = [_format_change_row(change) for change in changes[:MAX_LISTED_ITEMS]]
    parts = [render_table(["item", "reason", "answers", "a", "b", "SE", "shift"], rows)] * bool(
        rows
    )
    if any(change["shift"] is not None for change in changes):
        parts.insert(
            0,
            render_image(plot_difficulty_changes(proposal), "Proposed against present difficulty"),
        )
    held_rows = [
        [row["id"], row["reason"], row["answers"], row.get("shift"), row["detail"]]
        for row in held_back[:MAX_LISTED_ITEMS]
    ]
    held_table = render_table(["item", "reason", "answers", "shift", "detail"], held_rows)
    comparison = list(map(format_comparison_row, proposal["model_comparison"]))
    return render_page(
        f"Calibration of {proposal['bank']}, version {proposal['version']}",
        render_paragraph(
            f"From {proposal['answers']:,} answers of {proposal['examinees']:,} people. "
            f"{_SCALE_NOTES[scale['method']].format(scale['items'])} These examinees have mean "
            f"{after['mean']:.2f} and SD {after['sd']:.2f}. The bank's population has mean "
            f"{before['mean']:.2f} and SD {before['sd']:.2f}, and changes only on request. "
            "Nothing changes until the proposal is applied."
        ),
        *map(render_paragraph, proposal["warnings"]),
        render_section(f"Held back: {len(held_back):,}", *[held_table] * bool(held_rows)),
        *[render_section("Model comparison", render_table(COMPARISON_COLUMNS, comparison))]
        * bool(comparison),
        render_section(f"Changes: {len(changes):,}", *parts),
    )


def _format_change_row(change: dict[str, Any]) -> list[Any]:
    after = change["after"]
    leading_cells = (change[name] for name in ("id", "reason", "answers"))
    return [
        *leading_cells,
        after.get("a"),
        get_item_location(after),
        after.get("b_se"),
        change["shift"],
    ]
