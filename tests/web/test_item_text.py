import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.formats.html_sanitizer import TAGS, extract_plain_text, sanitize_html
from steelyard.web.item_text import MAX_FORMULAS, rich

PIECES = [r"\(", r"\)", "$$", r"\text{", "}", "{", "<script>", "<b onclick=x>", "</b>", "&lt;", "x"]
PIECES += [r"\href{javascript:x}", r"\color{red}", "<math>", "<mfenced open='<'>", '"', "^", "&"]


def test_plain_text_stays_text():
    assert (
        extract_plain_text(rich("1 < 2 & <b>x</b> costs $5 or $6"))
        == "1 < 2 & <b>x</b> costs $5 or $6"
    )


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        (r"\(x^2\)", "<math>"),
        ("$$x^2$$", '<math display="block">'),
        (r"\[x^2\]", '<math display="block">'),
    ],
)
@pytest.mark.parametrize("format", ["text", "html"])
def test_tex_becomes_mathml(text, tag, format):
    assert f"{tag}<msup><mi>x</mi><mn>2</mn></msup></math>" in rich(f"So {text}.", format)


def test_signs_in_tex_survive_html():
    assert "<mi>a</mi><mo>&lt;</mo><mi>b</mi>" in rich(
        sanitize_html(r"<p>\(a &lt; b\)</p>"), "html"
    )
    assert "&lt;b&gt;" in rich(r"\(\text{<b>}\)")


@pytest.mark.parametrize("tex", [r"\(x^\)", r"\(\left( x\)", r"\(\def\a{\a\a}\a\)", r"\( open"])
def test_tex_that_cannot_be_read_is_shown_as_typed(tex):
    assert extract_plain_text(rich(tex)) == tex


def test_code_is_not_maths():
    assert rich("<code>$$x$$</code>", "html") == "<code>$$x$$</code>"


def test_fences_are_spelt_out():
    fenced = '<math><mfenced open="["><mi>a</mi><mfenced><mi>b</mi></mfenced></mfenced></math>'
    assert rich(sanitize_html(fenced), "html").striptags() == "[a,(b))"


def test_authored_enclosures_get_classes():
    markup = sanitize_html('<math><menclose notation="box top"><mi>x</mi></menclose></math>')
    assert '<mrow class="enclose-box enclose-top"><mi>x</mi></mrow>' in rich(markup, "html")


@pytest.mark.parametrize("offset", [49_997, 49_999, 50_000, 52_001, 120_000])
def test_formula_is_found_across_search_windows(offset):
    assert rich("a" * offset + r"$$x$$ and $$y$$").count("<mi>") == 2


def test_the_work_on_one_text_is_bounded():
    assert rich(r"\(1\)" * 2000).count("<math") == MAX_FORMULAS
    assert "<math" not in rich(r"\(" * 100_000)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_text_yields_a_foreign_tag_or_handler(text):
    for markup in (rich(text), rich(sanitize_html(text), "html")):
        assert set(re.findall(r"</?([a-z][a-z0-9]*)", markup)) <= TAGS
        assert not re.search(r"<[^>]* (on\w+|href|style)=", markup)
