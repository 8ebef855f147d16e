"""Sanitize untrusted HTML: remove scripts, styles and remote resources."""

import html
import re

import nh3

from steelyard.errors import InvalidInput

_HTML_TAGS = """
    abbr b bdi bdo blockquote br caption cite code col colgroup dd del dfn div dl dt em figcaption
    figure h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s samp small span strong
    sub sup table tbody td tfoot th thead tr u ul var wbr
"""
_MATHML_TAGS = """
    math menclose merror mfenced mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts
    mroot mrow ms mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover none
    semantics annotation
"""
_MATHML_ATTRIBUTES = """
    accent accentunder alttext close columnalign columnlines columnspan depth display displaystyle
    encoding fence form height largeop linethickness lspace mathvariant movablelimits notation open
    rowalign rowlines rowspan rspace scriptlevel separator separators stretchy symmetric width
"""
TAGS = {*_HTML_TAGS.split(), *_MATHML_TAGS.split()}
VOID_TAGS = {"area", "br", "col", "embed", "hr", "img", "source", "track", "wbr"}
HIDDEN_TAGS = {"script", "style", "title", "template", "annotation-xml"}
ATTRIBUTES = {
    "*": {"lang", "dir"},
    "abbr": {"title"},
    "img": {"src", "alt", "width", "height"},
    "ol": {"start", "type", "reversed"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan", "scope"},
    **{tag: set(_MATHML_ATTRIBUTES.split()) for tag in _MATHML_TAGS.split()},
}
MAX_TAGS = 10_000
# A tag as nh3 writes it: the slash of an end tag, the name, and the attributes.
NORMALIZED_TAG = re.compile(r'<(/?)([a-z][^\s>]*)((?: [^\s=>]+="[^"]*")*)>')
_ANNOTATION = re.compile(r"<annotation[^<]*</annotation>")
_IMAGE_DATA_URI = re.compile(
    r"data:image/(?:png|jpeg|gif|webp|avif|bmp|svg\+xml);base64,[A-Za-z0-9+/=\s]+"
)
_BLOCK_TAG = re.compile(r"</?(?:p|div|br|li|tr|td|th|h[1-6]|dd|dt|pre|blockquote)\b", re.IGNORECASE)
_DISTINCT_FORMATTING = re.compile(
    r"<(?:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/]", re.IGNORECASE
)
_MAX_REOPENED_ELEMENTS = 200_000
_MAX_PASSES = 8


def _filter_image_source(tag: str, attribute: str, value: str) -> str | None:
    # SVG is safe here: as the source of an img it can neither run script nor load anything.
    return None if attribute == "src" and not _IMAGE_DATA_URI.fullmatch(value) else value


_CLEANER = nh3.Cleaner(
    tags=TAGS,
    clean_content_tags=HIDDEN_TAGS,
    attributes=ATTRIBUTES,
    attribute_filter=_filter_image_source,
    url_schemes={"data"},
    link_rel=None,
)


def sanitize_html(markup: str) -> str:
    """Keep structure, MathML and `data:` images; replace links with their text. Idempotent."""
    # Removing an element can change how the next parse nests the rest, so iterate to a fixed point.
    for _ in range(_MAX_PASSES):
        if "<" not in markup and "&" not in markup and ">" not in markup and markup.isprintable():
            return markup
        check_tag_count(markup)
        cleaned = _CLEANER.clean(markup)
        if cleaned == markup:
            break
        markup = cleaned
    return markup


def extract_plain_text(markup: str) -> str:
    """Extract the text of `markup` as one line, for text measures and listings."""
    sanitized = _ANNOTATION.sub("", sanitize_html(markup))
    text = NORMALIZED_TAG.sub(lambda tag: " " * bool(_BLOCK_TAG.match(tag[0])), sanitized)
    return " ".join(html.unescape(text).split())


def check_tag_count(markup: str) -> None:
    """Bound the HTML parser's work, which is quadratic in the nesting depth.

    The parser also reopens each distinct unclosed formatting element in every later block.
    """
    tag_count = markup.count("<")
    if tag_count > MAX_TAGS:
        raise InvalidInput(f"A text has {tag_count:,} HTML tags, more than {MAX_TAGS:,}.")
    if (
        tag_count > 100
        and tag_count * len(_DISTINCT_FORMATTING.findall(markup)) > _MAX_REOPENED_ELEMENTS
    ):
        raise InvalidInput(
            f"A text has too many HTML tags for formatting ({tag_count:,}). Paste it as plain text."
        )
