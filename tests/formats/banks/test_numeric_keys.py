"""A key in a question table is parsed like an examinee's answer."""

import pytest

from steelyard.domain.marking import score_answer
from tests.formats.samples import build_workbook, get_rejection_message, load_sample_bank


def load_content(source):
    return load_sample_bank(source).items[0]["content"]


def list_entries(source):
    return [(entry["value"], entry["tolerance"]) for entry in load_content(source)["key"]]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Question;Answer;Language;b\nQ?;1.500;de;0", 1500),
        ("Question;Answer;Language;b\nQ?;1.234;de;0,5", 1234),
        ("Question;Answer;Language;b\nQ?;1,500;de;0", 1.5),
        ("Question;Answer;Language\nQ?;1.500;de-CH", 1.5),
        ("Question,Answer,Language,b\nQ?,1.500,de,0.5", 1500),
        ("Question,Answer,Language\nQ?,1.234,de\nR?,0.5,en", 1234),
        ('Question,Answer,Language\nQ?,"1,500",English', 1500),
        ("Frage;Lösung;Sprache\nQ?;1.500 km;Deutsch", 1500),
        ("Question,Answer\nQ?,3.142", 3.142),
        ("Question\tAnswer\nQ?\t3.142", 3.142),
        ("Question;Answer;b\nQ?;3.142;0.5", 3.142),
        ("Question;Answer\nQ?;3,142\nR?;2,5 cm", 3.142),
    ],
)
def test_language_or_file_selects_the_decimal_symbol(table, expected):
    assert list_entries(table) == [(expected, 0)]


@pytest.mark.parametrize(
    "table",
    [
        "Question;Answer\nQ?;1.234",
        "Question\tAnswer\tb\nQ?\t1.234\t0,5",
        "Frage\tLösung\nQ?\t1.234",
        "Question;Answer;b\nQ?;1.234;0,5\nR?;12.5;0,5",
        "Question;Answer;Tolerance\nQ?;5000;1.234",
        "Question,Answer,b\nQ?,1.234,0.5\nR?,1.250.000,0.5",
        "Question,Answer,Language,b\nQ?,1.234,de,0.5",
        "Question,Answer,Language\nQ?,1.234,de\nR?,0.5,de",
        "Question;Answer;Language;b\nQ?;1,234;en;0,5",
        build_workbook(sheet=[["Frage", "Lösung", "b"], ["Q?", "1.234", 0.5]]),
    ],
)
def test_ambiguous_number_error_lists_both_values(table):
    message = get_rejection_message(table)
    assert "line 2" in message
    assert "Write 1234 or 1.2340." in message


def test_workbook_number_has_no_locale():
    rows = [["question", "key", "language"], ["Q?", 1.125, "de"], ["R?", "1.125", "de"]]
    items = load_sample_bank(build_workbook(sheet=rows)).items
    assert [item["content"]["key"][0]["value"] for item in items] == [1.125, 1125]


@pytest.mark.parametrize(
    ("key", "expected", "expected_units"),
    [
        ("1 1/2", 1.5, None),
        ("1½", 1.5, None),
        ("12,000.50", 12000.5, None),
        ("1.5 x 10^3", 1500, None),
        ("\u0661\u0662\u066b\u0665", 12.5, None),
        ("0", 0, None),
        ("0,5", 0.5, None),
        ("12 cm", 12, ["cm"]),
        ("9.8 m/s²", 9.8, ["m/s²"]),
        ("-5 °C", -5, ["°C"]),
        ("50%", 50, ["%"]),
        ("$5", 5, ["$"]),
    ],
)
def test_key_accepts_its_source_text_and_its_value(key, expected, expected_units):
    content = load_content(f"question;key\nQ?;{key}")
    assert (content["type"], content.get("units")) == ("numeric", expected_units)
    assert [score_answer(content, answer) for answer in (key, expected, expected + 1)] == [1, 1, 0]


@pytest.mark.parametrize(
    "key",
    [
        *("030", "007|7", "01/02", "٠٣٠", "12345678901234567890"),
        *("3rd", "2x", "2m", "B12", "1990s", "12 Angry Men", "3-4", "50%|0.5", "1 m|100 cm"),
    ],
)
def test_code_or_phrase_is_a_text_key(key):
    content = load_content(f"question;key\nQ?;{key}")
    assert (content["type"], content["key"]) == ("text", key.split("|"))


@pytest.mark.parametrize(
    ("stated_type", "key", "answer", "expected_score"),
    [
        ("", "030", "30", 0),
        ("numeric", "030", "30", 1),
        ("text", "3/4", "6/8", 0),
        ("short answer", "0.5", ".5", 1),
        ("numeric", "5 apples", "5", 1),
    ],
)
def test_type_column_overrides_inferred_type(stated_type, key, answer, expected_score):
    assert (
        score_answer(load_content(f"question,key,type\nQ?,{key},{stated_type}"), answer)
        == expected_score
    )


def test_type_column_is_not_reported_as_unread():
    assert load_sample_bank("id,question,key,type\nq1,Simplify.,3/4,text").warnings == []


def test_fraction_key_is_reported():
    assert "6/8" in load_sample_bank("id,question,key\nq1,Simplify.,3/4").warnings[0]


@pytest.mark.parametrize(
    ("key", "tolerance", "expected"),
    [
        ("9,81", "0,2", [(9.81, 0.2)]),
        ("20.000", "±1.000", [(20000, 1000)]),
        ("-30|70", "10 %", [(-30, 3), (70, 7)]),
        ("9,81 ± 0,2", "", [(9.81, 0.2)]),
        ("12 +/- 0,5 cm", "", [(12, 0.5)]),
        ("12 cm", "1 cm", [(12, 1)]),
    ],
)
def test_tolerance_is_parsed_like_the_key(key, tolerance, expected):
    assert list_entries(f"question;key;tolerance;language\nQ?;{key};{tolerance};de") == expected


@pytest.mark.parametrize(
    ("column", "key", "cell", "expected_message"),
    [
        ("type", "3 or 4", "numeric", "is not a number"),
        ("tolerance", "oak", "1", "is not a number"),
        ("tolerance", "12", "wide", "is not a number"),
        ("tolerance", "12 cm", "1 mm", "not in the unit of the key"),
        ("tolerance", "50%", "5%", "relative or absolute"),
        ("tolerance", "12", "#N/A", "is not a number"),
        ("topic", "#DIV/0!", "sums", "a formula error"),
        ("unit", "12 mm", "cm", "has the unit 'mm'"),
    ],
)
def test_contradictory_row_is_rejected(column, key, cell, expected_message):
    assert expected_message in get_rejection_message(f"question,key,{column}\nQ?,{key},{cell}")
