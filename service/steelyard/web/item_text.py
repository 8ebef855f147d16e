r"""An item's text as safe markup, with TeX in \( \), \[ \] or $$ $$ turned into MathML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import islice

from markupsafe import Markup, escape

from steelyard.formats.html_sanitizer import VOID_TAGS
from steelyard.web.tex import convert_tex, get_enclosure_classes
from steelyard.web.translations import gettext

MAX_FORMULAS = 500
_SEARCH_WINDOW = 50_000
_MAX_MATCH_LENGTH = 2_004

# A formula cannot hold its own opening mark, which keeps the search linear.
TEX_PATTERN = re.compile(
    r"\\\((?P<inline>(?:(?!\\\().){1,2000}?)\\\)"
    r"|(?<!\\)\\\[(?P<block>(?:(?!(?<!\\)\\\[).){1,2000}?)\\\]"
    r"|\$\$(?P<dollars>.{1,2000}?)\$\$",
    re.DOTALL,
)
_LITERAL_TAGS = {"math", "code", "pre"}
_FORMULA_START = '<span class="scrollable formula" dir="ltr">'
_SOURCE = Markup('<code class="plain" dir="ltr">{}</code>')
# Content that is wider than the screen scrolls inside these wrappers.
_WRAPPERS = {"math": (_FORMULA_START, "</span>"), "table": ('<div class="scrollable">', "</div>")}
_REPLACED_BY_MROW = ("mfenced", "menclose")


def rich(text: str, format: str | None = None) -> Markup:
    """Text in the format "html" must have been sanitised, as all stored content has."""
    if format != "html":
        return Markup('<span class="plain">{}</span>').format(Markup(_with_maths(text)))
    rewriter = _Rewriter()
    rewriter.feed(text)
    rewriter.close()
    return Markup("".join(rewriter.parts))


def _with_maths(text: str) -> str:
    parts, end = [], 0
    for found in islice(_find_formulas(text), MAX_FORMULAS):
        kind = found.lastgroup or ""
        mathml = convert_tex(found[kind], kind != "inline")
        formula = f"{_FORMULA_START}{mathml}</span>" if mathml else _SOURCE.format(found[0])
        parts += [escape(text[end : found.start()]), formula]
        end = found.end()
    return "".join([*parts, escape(text[end:])])


def _find_formulas(text: str) -> Iterator[re.Match[str]]:
    """Search in windows, because one search of a long text would block the event loop."""
    start = 0
    while start < len(text):
        window_end = start + _SEARCH_WINDOW
        found = TEX_PATTERN.search(text, start, window_end + _MAX_MATCH_LENGTH)
        if found and found.start() < window_end:
            yield found
            start = found.end()
        else:
            start = window_end


@dataclass
class _Open:
    tag: str
    attributes: dict[str, str | None]
    children: int = 0


class _Rewriter(HTMLParser):
    """Also replaces `mfenced` and `menclose`, which are not part of MathML Core."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._open = [_Open("", {})]
        self._literal = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        parent, attributes = self._open[-1], dict(attrs)
        if parent.tag == "mfenced" and parent.children:
            separators = "".join((parent.attributes.get("separators", ",") or "").split())
            self._operator(separators[: parent.children][-1:])
        parent.children += 1
        if tag == "img" and "src" in attributes:
            attributes.setdefault("alt", gettext("A picture with no description"))
        elif tag == "img":
            attributes.setdefault("alt", gettext("A missing picture"))
        if tag in _WRAPPERS:
            self.parts.append(_WRAPPERS[tag][0])
        if tag == "mfenced":
            self.parts.append("<mrow>")
            self._operator(attributes.get("open", "("))
        elif tag == "menclose":
            classes = get_enclosure_classes(attributes.get("notation") or "longdiv")
            self.parts.append(f'<mrow class="{classes}">')
        else:
            pairs = "".join(f' {name}="{escape(v or "")}"' for name, v in attributes.items())
            self.parts.append(f"<{tag}{pairs}>")
        if tag not in VOID_TAGS:
            self._open.append(_Open(tag, attributes))
            self._literal += tag in _LITERAL_TAGS

    def handle_endtag(self, tag: str) -> None:
        if tag != self._open[-1].tag:
            return
        closed = self._open.pop()
        self._literal -= tag in _LITERAL_TAGS
        if tag == "mfenced":
            self._operator(closed.attributes.get("close", ")"))
        self.parts.append("</mrow>" if tag in _REPLACED_BY_MROW else f"</{tag}>")
        if tag in _WRAPPERS:
            self.parts.append(_WRAPPERS[tag][1])

    def handle_data(self, data: str) -> None:
        self.parts.append(escape(data) if self._literal else _with_maths(data))

    def _operator(self, sign: str | None) -> None:
        if sign:
            self.parts.append(f"<mo>{escape(sign)}</mo>")
