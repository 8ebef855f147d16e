"""Conversion of TeX to MathML Core, limited to constructs that are known to render correctly.

Both the commands that go into the converter and the markup that comes out are checked against
allowlists. A formula that fails either check is not converted.
"""

import re
import unicodedata
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring

from math_core import LatexError, LatexToMathML

# Commands that take arguments or change the layout. Symbols and function names need no entry.
_STRUCTURAL_COMMANDS = r"""
    frac dfrac tfrac cfrac over binom dbinom tbinom choose sqrt left middle right
    big Big bigg Bigg bigl Bigl biggl Biggl bigr Bigr biggr Biggr
    hat widehat tilde bar vec dot ddot acute grave breve check mathring overline underline
    overrightarrow overleftarrow overbrace underbrace overset underset stackrel
    xrightarrow xleftarrow not limits nolimits operatorname bmod pmod mod
    text textbf textit mathrm mathbf mathit mathbb mathcal mathscr mathfrak
    mathsf mathtt boldsymbol bm rm bf it displaystyle textstyle scriptstyle
    boxed cancel bcancel xcancel color textcolor phantom hspace quad qquad
    iff implies impliedby begin end hline notag nonumber tag
"""
_ENVIRONMENTS = """
    aligned align align* gathered gather gather* equation* cases array
    matrix pmatrix bmatrix Bmatrix vmatrix Vmatrix
"""
_TAGS = """
    math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup munder mover munderover
    mtable mtr mtd mphantom menclose b i
"""
_ATTRIBUTES = """
    accent accentunder display displaystyle form largeop linethickness lspace mathvariant maxsize
    minsize movablelimits rspace scriptlevel stretchy symmetric width height depth mathcolor
"""
STRUCTURAL_COMMANDS = frozenset(_STRUCTURAL_COMMANDS.split())
ENVIRONMENTS = frozenset(_ENVIRONMENTS.split())
_ALLOWED_TAGS = frozenset(_TAGS.split())
_ALLOWED_ATTRIBUTES = frozenset(_ATTRIBUTES.split())
_ALIASES = {
    **dict.fromkeys((r"\mbox", r"\hbox", r"\textrm", r"\textnormal"), r"\text"),
    **dict.fromkeys((r"\dots", r"\ldots"), "\N{HORIZONTAL ELLIPSIS}"),
    # The converter drops the space after these, which LaTeX keeps in text.
    **{f"\\{symbol} ": f"\\{symbol}{{}} " for symbol in "%&$#"},
}

# The content security policy forbids style attributes, so declarations become classes of base.css.
_STYLE_CLASSES = {
    "text-align:left": "align-left",
    "text-align:right": "align-right",
    "padding-left:0": "flush-left",
    "padding-right:0": "flush-right",
    "padding-left:1em": "indented",
    **{
        f"border-{side}:0.05emsolidcurrentcolor": f"rule-{side}"
        for side in ("top", "right", "bottom", "left")
    },
}
# Without a maths font these do not stretch over their base, so base.css draws them as borders.
_ACCENT_CLASSES = {
    ("mover", "\N{COMBINING LOW LINE}"): "overline",
    ("munder", "\N{COMBINING LOW LINE}"): "underline",
    ("mover", "\N{TOP CURLY BRACKET}"): "overline brace",
    ("munder", "\N{BOTTOM CURLY BRACKET}"): "underline brace",
}
_SPACING_PROPERTIES = {"justify-items", "margin-left", "width", "padding-top", "padding-bottom"}

_TOKEN = re.compile(
    r"\\(?P<boundary>begin|end)\s*\{(?P<environment>[^{}]*)\}"
    r"|(?P<row_break>\\\\)(?:\[\s*-?[\d.]+\s*[a-z]{2}\s*\])?"
    r"|\\(?P<command>[A-Za-z]+)|\\[%&$#] |\\.|.",
    re.DOTALL,
)
_SYMBOL = re.compile(
    r"<math>(?:<mrow>|<mspace/>)*<(m[io])\b[^<>]*>[^<>]+</\1>"
    r"(?:</mrow>|<mo\b[^<>]*>&ApplyFunction;</mo>)*</math>"
)
_BREAK_OPERATORS = frozenset("=<>≤≥≠≈⇒⇔+\N{MINUS SIGN}")
_MAX_UNBROKEN_ELEMENTS = 8
_MAX_DEPTH = 60

_converter = LatexToMathML(fancy_error=False)


class UnsupportedTex(Exception):
    """The formula uses a construct that is not on an allowlist."""


@lru_cache(maxsize=2048)
def convert_tex(tex: str, is_block: bool) -> str | None:
    """Return MathML, or None if `tex` must be shown as typed."""
    try:
        markup = _converter.convert_with_local_state(_normalize_tex(tex), displaystyle=is_block)
        formula = fromstring(markup.replace("&ApplyFunction;", "\N{FUNCTION APPLICATION}"))
        _rewrite_element(formula, depth=0)
    except UnsupportedTex, LatexError, ParseError:
        return None
    _insert_break_points(formula)
    return tostring(formula, encoding="unicode", short_empty_elements=False)


def get_enclosure_classes(notation: str) -> str:
    """Return the classes that draw a `menclose`, which is not part of MathML Core."""
    return " ".join(f"enclose-{name}" for name in re.findall("[a-z]+", notation))


def _normalize_tex(tex: str) -> str:
    """Check each command, and put rows that are outside any environment into `gathered`."""
    tokens: list[str] = []
    scopes: list[bool] = []  # for each open group or environment: whether it can have rows
    has_top_level_rows = False
    for match in _TOKEN.finditer(tex):
        token = match[0]
        if match["boundary"] and match["environment"] not in ENVIRONMENTS:
            raise UnsupportedTex(token)
        if token in _ALIASES:
            token = _ALIASES[token]
        elif match["boundary"] == "begin":
            scopes.append(match["environment"] != "equation*")
        elif token == "{":
            scopes.append(False)
        elif match["boundary"] == "end" or token == "}":
            del scopes[-1:]
        elif match["row_break"]:
            if scopes and not scopes[-1]:  # the converter would join the rows
                raise UnsupportedTex(token)
            has_top_level_rows |= not scopes
            token = r"\\ "
        elif token in ("%", "#") or (match["command"] and not _is_supported_command(token[1:])):
            raise UnsupportedTex(token)  # after %, the rest of the line would be dropped
        tokens.append(token)
    body = "".join(tokens)
    return rf"\begin{{gathered}}{body}\end{{gathered}}" if has_top_level_rows else body


@lru_cache(maxsize=2048)
def _is_supported_command(name: str) -> bool:
    """Whether `name` is on the allowlist, or converts to one symbol or function name."""
    if name in STRUCTURAL_COMMANDS:
        return True
    try:
        markup = _converter.convert_with_local_state(f"\\{name}", displaystyle=False)
    except LatexError:
        return False
    return _SYMBOL.fullmatch(markup) is not None


def _rewrite_element(element: Element, depth: int) -> None:
    if element.tag not in _ALLOWED_TAGS or depth > _MAX_DEPTH:
        raise UnsupportedTex(element.tag)
    if element.text:
        element.text = unicodedata.normalize("NFC", element.text)
        if "\N{COMBINING LONG SOLIDUS OVERLAY}" in element.text:  # \not, drawn beside its symbol
            raise UnsupportedTex(element.text)
    classes = [*_convert_style(element), *_convert_structure(element)]
    if not _ALLOWED_ATTRIBUTES.issuperset(element.attrib):
        raise UnsupportedTex(element.tag)
    if classes:
        element.set("class", " ".join(classes))
    for child in element:
        _rewrite_element(child, depth + 1)


def _convert_style(element: Element) -> list[str]:
    """Remove the `style` attribute, and return the classes that replace it."""
    classes = []
    for declaration in filter(None, element.attrib.pop("style", "").replace(" ", "").split(";")):
        name, _, value = declaration.partition(":")
        if name == "color":
            element.set("mathcolor", value)
        elif declaration in _STYLE_CLASSES:
            classes.append(_STYLE_CLASSES[declaration])
        elif name not in _SPACING_PROPERTIES:
            raise UnsupportedTex(declaration)
    return classes


def _convert_structure(element: Element) -> list[str]:
    """Prepare an element that base.css draws, and return its classes."""
    if element.tag == "menclose":
        element.tag = "mrow"
        element[:] = [child for child in element if "menclose" not in child.get("class", "")]
        return [get_enclosure_classes(element.attrib.pop("notation"))]
    if element.tag == "mtable" and len(element) > 1 and len(element[-1]) == 1:
        last_cell = element[-1][0]
        if len(last_cell) == 0 and "border-top" in last_cell.get("style", ""):  # a final \hline
            del element[-1]
            return ["rule-bottom"]
    if len(element) == 2 and (name := _ACCENT_CLASSES.get((element.tag, element[1].text or ""))):
        return [name]
    if element.tag == "msqrt" and len(element) > 1:
        radicand = Element("mrow")
        radicand[:], element[:] = element[:], [radicand]
    return []


def _insert_break_points(formula: Element) -> None:
    """Split a long formula after its top-level infix operators, so that it can wrap."""
    if len(formula) <= _MAX_UNBROKEN_ELEMENTS:
        return
    rows = [Element("mrow")]
    for child in formula:
        follows_operand = len(rows[-1]) > 0 and (
            rows[-1][-1].tag not in ("mo", "mspace") or rows[-1][-1].text in (")", "]")
        )
        rows[-1].append(child)
        if child.tag == "mo" and child.text in _BREAK_OPERATORS and follows_operand:
            child.set("form", "infix")
            rows.append(Element("mrow"))
    formula[:] = rows
    formula.set("class", "wrapping")
