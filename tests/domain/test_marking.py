import re

import pytest
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.domain.marking import parse_numeric_answer, rescore_answer, score_answer
from steelyard.domain.numeric_answers import NumberError, format_number, parse_number
from steelyard.errors import InvalidInput
from steelyard.schemas.base import load
from steelyard.schemas.content import ContentSchema

OPTIONS = [{"id": letter, "text": letter} for letter in "abc"]


def build_content(question_type, key, **extra_fields):
    return load(ContentSchema(), {"type": question_type, "stem": "?", "key": key, **extra_fields})


@pytest.mark.parametrize(
    ("item", "correct", "incorrect", "rejected"),
    [
        (
            build_content("choice", "b", options=OPTIONS),
            ["b", ["b"]],
            ["a"],
            ["d", ["a", "b"], [], 1],
        ),
        (
            build_content("multiple", ["a", "c"], options=OPTIONS),
            [["c", "a"]],
            [["a"], ["a", "b", "c"], []],
            [["d"]],
        ),
        (
            build_content("text", ["l'élève", "a*b"]),
            ["  L\u2019E\u0301lève ", "A*B"],
            ["l'eleve", "axb", ""],
            [["a*b"]],
        ),
        (build_content("text", "Paris", case_sensitive=True), ["Paris"], ["paris"], []),
        (build_content("text", "[a]*z?", wildcards=True), ["[a] to z?"], ["a to zz"], []),
        (
            build_content("numeric", {"value": 1, "tolerance": 0.1}),
            [1.1, "0,9", "+1", "11/10", "1e0"],
            [1.1001, "\u22121", 0],
            ["one", "1,000", "1/0", "", "nan", "1e999", ["1"]],
        ),
        (build_content("numeric", 6.02e23), ["6.02e23", "6,02 x 10^23"], ["6.02e22"], []),
        (build_content("numeric", 1e15), ["1000000000000000"], ["1000000000000001"], []),
    ],
)
def test_answers_are_scored_or_rejected(item, correct, incorrect, rejected):
    assert [score_answer(item, answer) for answer in correct] == [1] * len(correct)
    assert [score_answer(item, answer) for answer in incorrect] == [0] * len(incorrect)
    for answer in rejected:
        with pytest.raises(InvalidInput):
            score_answer(item, answer)


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e12, 1e12), st.text(min_size=1, max_size=30), st.booleans())
def test_answer_equal_to_key_is_correct(number, text, wildcards):
    assert score_answer(build_content("numeric", number), repr(number)) == 1
    assert score_answer(build_content("text", text, wildcards=wildcards), text) == 1


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("1,000,000", 1e6),
        ("1.000.000", 1e6),
        ("10,00,000", 1e6),
        ("12,000.50", 12000.5),
        ("12.000,50", 12000.5),
        ("12'000.50", 12000.5),
        ("1'000'000'000", 1e9),
        ("1 000", 1000),
        ("1\u202f000,5", 1000.5),
        ("1 1/2", 1.5),
        ("-1 1/2", -1.5),
        ("1½", 1.5),
        ("1 ½", 1.5),
        ("½", 0.5),
        ("-½", -0.5),
        ("1/-2", -0.5),
        ("\u20135", -5),
        ("- 5", -5),
        ("\uff11\uff12\uff0e\uff15", 12.5),
        ("\u0661\u0662\u066b\u0665", 12.5),
        ("\u0661\u066c\u0660\u0660\u0660", 1000),
        ("\u200f\u06f4\u06f2", 42),
        ("3.142", 3.142),
        ("0,125", 0.125),
        (".5", 0.5),
        ("5.", 5),
        ("2.5.", 2.5),
        ("1.5 x 10^3", 1500),
        ("1,5\u00d710\u207b\u00b3", 0.0015),
    ],
)
def test_unambiguous_number_needs_no_locale(answer, expected):
    assert score_answer(build_content("numeric", expected), answer) == 1
    assert score_answer(build_content("numeric", expected + 1), answer) == 0


@pytest.mark.parametrize(
    "answer", ["1 2", "1,2,3", "1.2.3", "10\u00b2", "1 3/2", "--5", "2+3", "1,000.000,5", "1/2/3"]
)
def test_malformed_number_is_rejected(answer):
    with pytest.raises(NumberError) as raised:
        score_answer(build_content("numeric", 1), answer)
    assert raised.value.code == "not_a_number"


@pytest.mark.parametrize(
    ("language", "locale", "answer", "expected"),
    [
        (None, "en", "1,000", 1000),
        (None, "en", "1.000", 1),
        (None, "de", "1.000", 1000),
        (None, "de", "1,000", 1),
        (None, "de", "2.5", 2.5),
        ("de", "en", "1.250", 1250),
        ("es", "es-MX", "1,250", 1250),
        ("pt_BR", None, "1.250", 1250),
    ],
)
def test_locale_resolves_ambiguous_separator(language, locale, answer, expected):
    item = build_content("numeric", expected, **({"language": language} if language else {}))
    assert parse_numeric_answer(item, answer, locale) == (expected, None)
    assert score_answer(item, answer, locale) == 1


@pytest.mark.parametrize(("answer", "key"), [("1,000", 1000), ("1.000", 1000), ("-1.234", -1234)])
def test_ambiguity_error_suggests_unambiguous_formats(answer, key):
    with pytest.raises(NumberError) as raised:
        score_answer(build_content("numeric", key), answer)
    suggestions = raised.value.values
    assert score_answer(build_content("numeric", key), suggestions["grouped"]) == 1
    assert score_answer(build_content("numeric", key), suggestions["decimal"]) == 0
    assert score_answer(build_content("numeric", key / 1000), suggestions["decimal"]) == 1
    assert rescore_answer(build_content("numeric", key), answer) is None


@pytest.mark.parametrize(
    ("answer", "unit", "key"),
    [
        ("50%", "%", 50),
        ("12 cm", "cm", 12),
        ("$5", "$", 5),
        ("-$5", "$", -5),
        ("90°", "°", 90),
        ("9.8 m/s\u00b2", "m/s\u00b2", 9.8),
        ("5 eV", "eV", 5),
        ("3个", "个", 3),
    ],
)
def test_declared_unit_is_accepted_and_undeclared_unit_is_reported(answer, unit, key):
    assert score_answer(build_content("numeric", key, units=[unit]), answer) == 1
    assert score_answer(build_content("numeric", key, units=[unit]), str(key)) == 1
    with pytest.raises(NumberError, match=re.escape(f'without "{unit}"')):
        score_answer(build_content("numeric", key), answer)
    with pytest.raises(NumberError, match="Give the answer in kg"):
        score_answer(build_content("numeric", key, units=["kg"]), answer)


@pytest.mark.parametrize(
    ("key", "answer", "expected"),
    [
        ("3个", "\uff13个", 1),
        ("Paris", "\uff30\uff41\uff52\uff49\uff53", 1),
        ("你好,世界", "你好\uff0c世界", 1),
        ("你好\uff0c世界", "你好, 世界", 1),
        ("Paris", "Paris.", 1),
        ("It is late.", "it is late", 1),
        ("北京", "北京。", 1),
        ("كتب", "كتـــب", 1),
        ("كتب", "\u200f" + "كتب" + "\u200e", 1),
        ("カ", "\uff76", 1),
        ("Maße", "Masse", 0),
        ("Masse", "maße", 0),
        ("Maße", "MASSE", 1),
        ("Maße", "maße", 1),
        ("102", "10\u00b2", 0),
        ("wait", "wait...", 0),
        (".", "", 0),
        ("ice cream", "icecream", 0),
    ],
)
def test_text_comparison_ignores_input_method_differences(key, answer, expected):
    assert score_answer(build_content("text", key), answer) == expected


def test_first_matching_key_entry_determines_score():
    numeric = build_content(
        "numeric", [{"value": 10, "correct": False}, {"value": 9.81, "tolerance": 1}]
    )
    assert [score_answer(numeric, answer) for answer in ("10", "9.9")] == [0, 1]
    key = [{"text": "*not*", "correct": False}, "not guilty", "guilty"]
    text = build_content("text", [*key, {"text": "*", "correct": False}], wildcards=True)
    assert [score_answer(text, answer) for answer in ("not guilty", "guilty", "Guilty.")] == [
        0,
        1,
        1,
    ]
    punctuation = build_content("text", ["Go.", {"text": "Go", "correct": False}])
    assert [score_answer(punctuation, answer) for answer in ("Go.", "Go")] == [1, 0]


@pytest.mark.parametrize(
    ("question_type", "key", "extra_fields"),
    [
        ("text", [{"text": "a", "correct": False}], {}),
        ("text", "a", {"units": ["cm"]}),
        ("numeric", 1, {"language": "English"}),
        ("numeric", 1, {"language": "qq"}),
    ],
)
def test_invalid_scoring_rules_are_rejected(question_type, key, extra_fields):
    with pytest.raises(InvalidInput):
        build_content(question_type, key, **extra_fields)


@settings(derandomize=True, max_examples=200)
@given(
    st.decimals(-(10**9), 10**9, places=3),
    # Not de-CH: Babel drops pairs of its apostrophes as if they were quotes in a pattern.
    st.sampled_from(["en", "de", "fr", "es", "ar-EG", "fa", "hi", "sv", "zh"]),
)
def test_number_formatted_for_a_locale_is_parsed_in_it(number, locale):
    native = format_decimal(number, locale=locale.replace("-", "_"), numbering_system="default")
    for answer in (native, format_number(float(number), locale)):
        assert parse_number(answer, locale).value == float(number)
