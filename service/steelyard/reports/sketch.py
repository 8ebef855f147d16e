"""Small charts as inline SVG, styled by the page.

Reports use Matplotlib, in a job. These charts are rendered within a request, where importing
Matplotlib and its 0.1 s per plot would block other requests on the same worker.
"""

import math

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

AxisRange = tuple[float, float]


def compute_ticks(low: float, high: float, min_step: float = 0) -> list[float]:
    """Return up to seven round tick values from `low` to `high`."""
    raw_step = max((high - low) / 6, min_step)
    magnitude = 10 ** math.floor(math.log10(raw_step))
    step = next(
        magnitude * multiplier for multiplier in (1, 2, 5, 10) if magnitude * multiplier >= raw_step
    )
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


class SvgChart:
    """Coordinates are percentages of the viewport, so lines scale with it and text does not."""

    def __init__(self, x: AxisRange, y: AxisRange) -> None:
        self._x_range, self._y_range = x, y
        self._shapes: list[str] = []
        self._overlays: list[Markup] = []

    def add_line(self, x: ArrayLike, y: ArrayLike, css_class: str = "") -> None:
        self._shapes.append(
            f'<polyline class="line {css_class}" points="{self._format_points(x, y)}"/>'
        )

    def add_band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike) -> None:
        outline = self._format_points(np.r_[x, np.flip(x)], np.r_[low, np.flip(high)])
        self._shapes.append(f'<polygon class="band" points="{outline}"/>')

    def add_bars(self, edges: ArrayLike, heights: ArrayLike) -> None:
        x_positions = self._scale_x(edges)
        for left, right, top in zip(
            x_positions, x_positions[1:], self._scale_y(heights), strict=False
        ):
            if top < 100:
                outline = f"M{left:.1f} 100V{top:.1f}H{right:.1f}V100"
                self._shapes.append(f'<path class="bar" d="{outline}"/>')

    def add_points(self, x: ArrayLike, y: ArrayLike, css_class: str = "") -> None:
        template = Markup('<circle class="dot {}" cx="{:.1f}%" cy="{:.1f}%" r="4"/>')
        coordinates = zip(self._scale_x(x), self._scale_y(y), strict=True)
        self._overlays += [template.format(css_class, *point) for point in coordinates]

    def add_reference_line(self, y: float, label: str) -> None:
        """Add a labelled horizontal line, if `y` is within the chart's range."""
        if self._y_range[0] <= y <= self._y_range[1]:
            self.add_line(self._x_range, (y, y), "level")
            text = Markup('<text class="name" x="100%" y="{:.1f}%" dy="-5">{}</text>')
            self._overlays.append(text.format(self._scale_y([y])[0], label))

    def render_sparkline(self) -> Markup:
        """Render only the shapes, for a table cell whose row has the same data as numbers."""
        return self._render_shapes('class="sparkline" aria-hidden="true"')

    def render_figure(
        self, description: str, x_label: str, y_label: str, x_step: float = 0, y_step: float = 0
    ) -> Markup:
        """Render the chart. `x_step` and `y_step` are the minimum tick spacing: 1 for a count."""
        x_ticks, y_ticks = (
            compute_ticks(*self._x_range, x_step),
            compute_ticks(*self._y_range, y_step),
        )
        axes = [
            f'<text class="x" x="{position:.1f}%" y="100%" dy="18">{_format_tick(x)}</text>'
            for x, position in zip(x_ticks, self._scale_x(x_ticks), strict=True)
        ] + [
            f'<line class="grid" x2="100%" y1="{position:.1f}%" y2="{position:.1f}%"/>'
            f'<text class="y" x="-8" y="{position:.1f}%" dy="4">{_format_tick(y)}</text>'
            for y, position in zip(y_ticks, self._scale_y(y_ticks), strict=True)
        ]
        return Markup(
            '<div class="sketch" role="img" aria-label="{}"><span>{}</span>'
            '<svg aria-hidden="true">{}{}{}</svg><span>{}</span></div>'
        ).format(
            description,
            y_label,
            Markup("".join(axes)),
            self._render_shapes(),
            Markup().join(self._overlays),
            x_label,
        )

    def _render_shapes(self, attributes: str = "") -> Markup:
        box = 'viewBox="0 0 100 100" preserveAspectRatio="none"'
        return Markup(f"<svg {attributes} {box}>{''.join(self._shapes)}</svg>")

    def _scale_x(self, x: ArrayLike) -> list[float]:
        return list(np.interp(np.asarray(x, float), self._x_range, (0, 100)).tolist())

    def _scale_y(self, y: ArrayLike) -> list[float]:
        return list(np.interp(np.asarray(y, float), self._y_range, (100, 0)).tolist())

    def _format_points(self, x: ArrayLike, y: ArrayLike) -> str:
        coordinates = zip(self._scale_x(x), self._scale_y(y), strict=True)
        return " ".join(f"{x_percent:.1f},{y_percent:.1f}" for x_percent, y_percent in coordinates)


def _format_tick(value: float) -> str:
    return f"{value:,.6g}".replace("-", "\N{MINUS SIGN}")
