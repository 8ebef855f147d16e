import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.errors import InvalidInput
from steelyard.formats.html_sanitizer import extract_plain_text, sanitize_html
from tests.formats.samples import IMAGE_URI


@pytest.mark.parametrize(
    "markup",
    [
        '<math display="block"><mfrac><mi>x</mi><mn>2</mn></mfrac></math>',
        f'<p lang="fr"><img src="{IMAGE_URI}" alt="a"></p>',
        "\\(a &lt; b\\) and $$x^2$$",
    ],
)
def test_math_and_inline_images_are_preserved(markup):
    assert sanitize_html(markup) == markup


FRAGMENTS = [
    *[
        "<p>",
        "</p>",
        "<table>",
        "<td>",
        "<math>",
        "<mtext>",
        "<svg>",
        "<style>",
        "</style>",
        "<script>",
        "<b>",
        "</b>",
        "<pre>",
    ],
    *["<li>", "<h1>", "<button>", "<!--", "-->", "<", ">", "&", "x", "\n", '"', "<noscript>"],
    '<img src="//example.invalid/a" onerror="x()">',
    '<img src="data:text/html;base64,AA==">',
    '<a href="javascript:x()" style="color: red">',
    '<math href="https://example.invalid">',
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_sanitizer_is_idempotent_and_removes_active_and_remote_content(markup):
    sanitized = sanitize_html(markup)
    assert sanitize_html(sanitized) == sanitized
    assert not re.search(r"<(script|style|svg|a)\b|<[^>]*(src|href|style|onerror)=", sanitized)


def test_text_extraction_separates_blocks_but_not_inline_elements():
    assert extract_plain_text("<p>H<sub>2</sub>O &amp;</p><p>ice<br>cold</p>") == "H2O & ice cold"
    assert extract_plain_text("<math><mi>a</mi><annotation>a</annotation></math> b") == "a b"


def test_excess_unclosed_formatting_elements_are_rejected():
    unclosed = "".join(f"<b lang={n}>" for n in range(1000))
    with pytest.raises(InvalidInput, match="too many"):
        sanitize_html(f"<p>{unclosed}" + "<p>x" * 1000)
