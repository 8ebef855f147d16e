"""Report components. Each function escapes its text arguments and returns safe markup."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Distinct under the common forms of colour blindness.
COLOURS = ("#1f5f8b", "#c8553d", "#2a9d8f", "#b07d00", "#7b5ea7", "#5c677d")

_STYLE = Markup("""
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 62rem; margin: 2rem auto;
  padding: 0 1rem; }
h1 { font-size: 1.7rem; } h2 { font-size: 1.2rem; margin-top: 2.2rem; }
img { max-width: 100%; height: auto; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #d9dee5; text-align: left; }
.number { text-align: right; }
""")


@contextmanager
def create_figure(width: float = 8.0, height: float = 4.0) -> Iterator[Figure]:
    """Yield a figure with the report style, which applies only inside the `with` block."""
    with matplotlib.rc_context(
        {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": "#e6e9ee",
            "legend.frameon": False,
            # A dollar sign in a user's label is text, not TeX.
            "text.parse_math": False,
        }
    ):
        yield Figure(figsize=(width, height), layout="constrained")


def render_image(plot: Figure, description: str) -> Markup:
    """Render `plot` as an SVG in an `img`, which runs no scripts and needs no inline styles."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot.savefig(svg, format="svg", metadata={"Date": None})
    source = base64.b64encode(svg.getvalue()).decode()
    return Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(description, source)


def render_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    values = list(rows)
    css_classes = [
        "number" if any(isinstance(row[column], int | float) for row in values) else "text"
        for column in range(len(header))
    ]

    def render_row(cell_template: Markup, row: Sequence[object]) -> Markup:
        texts = (
            "" if value is None else f"{value:.3f}" if isinstance(value, float) else value
            for value in row
        )
        cells = (
            cell_template.format(css_class, text)
            for css_class, text in zip(css_classes, texts, strict=True)
        )
        return Markup("<tr>{}</tr>").format(Markup().join(cells))

    header_row = render_row(Markup('<th scope="col" class="{}">{}</th>'), header)
    body = Markup().join(render_row(Markup('<td class="{}">{}</td>'), row) for row in values)
    return Markup(
        '<div class="scroll" tabindex="0"><table><thead>{}</thead><tbody>{}</tbody></table></div>'
    ).format(header_row, body)


def render_paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def render_section(title: str, *parts: Markup) -> Markup:
    return Markup("<section><h2>{}</h2>{}</section>").format(title, Markup().join(parts))


def render_page(title: str, *parts: Markup) -> str:
    return str(
        Markup(
            '<!doctype html><html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            "<title>{0}</title><style>{1}</style></head>"
            "<body><main><h1>{0}</h1>{2}</main></body></html>"
        ).format(title, _STYLE, Markup().join(parts))
    )
