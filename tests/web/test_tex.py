import re
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.formats.html_sanitizer import extract_plain_text
from steelyard.web.item_text import rich
from steelyard.web.tex import ENVIRONMENTS, STRUCTURAL_COMMANDS, convert_tex


def extract_cells(tex):
    formula = fromstring(convert_tex(tex, True))
    return [["".join(cell.itertext()) for cell in row] for row in formula.iter("mtr")]


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"\begin{aligned}a&=1\\b&=2\end{aligned}", [["a", "=1"], ["b", "=2"]]),
        (r"\begin{aligned}a&=1\\[2pt]b&=2\end{aligned}", [["a", "=1"], ["b", "=2"]]),
        (r"a=1\\2=b", [["a=1"], ["2=b"]]),
        (r"\begin{cases}1&x>0\\0&\text{else}\end{cases}", [["1", "x>0"], ["0", "else"]]),
        (r"\begin{array}{|c|c|}\hline1&2\\\hline\end{array}", [["1", "2"]]),
    ],
)
def test_rows_and_columns_are_preserved(tex, expected):
    assert extract_cells(tex) == expected


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"\boxed{x}", '<mrow class="enclose-box"><mi>x</mi></mrow>'),
        (r"\cancel{x}", '<mrow class="enclose-updiagonalstrike"><mi>x</mi></mrow>'),
        (r"{\color{red}x}y", '<mrow mathcolor="#FF0000"><mi>x</mi></mrow><mi>y</mi>'),
        (r"\overline{3}", '<mover accent="true" class="overline"><mn>3</mn>'),
        (r"\mathbb{R}", "<mi>\N{DOUBLE-STRUCK CAPITAL R}</mi>"),
        (r"a\not=b", ">≠</mo>"),
        (r"2in", "<mn>2</mn><mi>i</mi><mi>n</mi>"),
        (r"\frac123", "<mfrac><mn>1</mn><mn>2</mn></mfrac><mn>3</mn>"),
        (r"\text{5\% of}", "5%\N{NO-BREAK SPACE}of"),
        (r"1,\dots,n", "…"),
    ],
)
def test_supported_tex_is_converted(tex, expected):
    assert expected in convert_tex(tex, False)


@pytest.mark.parametrize(
    "tex",
    [
        r"50% + 1",
        r"{a\\b}",
        r"\frac{a\\b}{c}",
        r"a & b",
        r"\ce{H2O}",
        r"\unknown x",
        r"\not x",
        r"\eqref{a}",
        r"\newcommand{\a}{x}\a",
        r"\begin{multline}a\\b\end{multline}",
        r"\rlap{x}y",
        r"\sqrt" * 100 + " x",
    ],
)
def test_unsupported_tex_is_shown_as_typed(tex):
    assert extract_plain_text(rich(rf"\({tex}\)")) == rf"\({tex}\)"


def test_long_formula_breaks_only_after_infix_operators():
    formula = fromstring(convert_tex("a+b+c+(-d)=-5", False))
    rows = ["".join(row.itertext()).replace("\N{MINUS SIGN}", "-") for row in formula]
    assert rows == ["a+", "b+", "c+", "(-d)=", "-5"]


TOKENS = [rf"\{name} " for name in sorted(STRUCTURAL_COMMANDS)]
TOKENS += [rf"\begin{{{name}}}7&7\\7\end{{{name}}}" for name in sorted(ENVIRONMENTS)]
TOKENS += ["{", "}", "^", "_", "&", r"\\", "%", "(", "<", *["{7}", "7"] * 30]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=8).map("".join))
def test_converted_formula_keeps_every_digit_and_has_no_source_left(tex):
    if mathml := convert_tex(tex, True):
        text = "".join(fromstring(mathml).itertext())
        assert sum(character.isdigit() and int(character) == 7 for character in text) == tex.count(
            "7"
        )
        assert not re.search(r"\\|style=\"[^tf]", mathml)
