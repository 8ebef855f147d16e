"""Imported keys produce the same scores as the source system."""

import random

import pytest

from steelyard.domain.marking import score_answer
from tests.formats.samples import (
    ENTRY,
    build_moodle_question,
    build_moodle_quiz,
    build_qti_item,
    load_sample_bank,
)

VALID_GIFT = "\n\n::valid::Valid?{T}"


def load_content(source):
    [item] = load_sample_bank(source).items
    return item["content"]


def get_skip_reason(gift):
    [skipped] = load_sample_bank(gift + VALID_GIFT).skipped
    return skipped.reason


def build_numerical_quiz(answers, extra=""):
    body = "".join(
        f'<answer fraction="{percent}"><text>{value}</text>'
        f"<tolerance>{tolerance}</tolerance></answer>"
        for value, tolerance, percent in answers
    )
    return build_moodle_quiz(build_moodle_question("n", kind="numerical", body=body + extra))


@pytest.mark.parametrize(
    ("answers", "expected_scores"),
    [
        ("{=%0%*not* =not guilty =guilty}", {"guilty": 1, "not guilty": 0}),
        ("{=%0%*not* =*guilty*}", {"he is guilty": 1, "he is not guilty": 0}),
        ("{=*guilty* =%0%*not*}", {"not guilty": 1}),
        ("{=%50%colour =colo*r}", {"colour": 0, "color": 1}),
        ("{=%0%cod =*}", {"cod": 0, "oak": 1}),
        ("{#=%50%1821:0 =1822:2}", {1821: 0, 1820: 1, 1822: 1, 1825: 0}),
        ("{#=1822:2 =%50%1821:0}", {1821: 1}),
        ("{#=%0%3..4 =1..9 ~#no}", {3: 0, 4: 0, 4.1: 1}),
        ("{#=5 =%0%* =6}", {5: 1, 6: 0}),
        ("{t}", {"t": 1, "true": 0}),
        ("{=T}", {"T": 1}),
    ],
)
def test_first_matching_gift_answer_determines_score(answers, expected_scores):
    content = load_content(f"::q::Question?{answers}")
    assert {answer: score_answer(content, answer) for answer in expected_scores} == expected_scores


def test_first_matching_moodle_xml_answer_determines_score():
    content = load_content(build_numerical_quiz([(10, 0, 0), (9.81, 0.2, 100), ("*", 0, 0)]))
    assert [score_answer(content, answer) for answer in (10, 9.81, 10.01, 11)] == [0, 1, 1, 0]


def test_random_numeric_answer_lists_are_scored_by_first_match():
    rng = random.Random(1)
    for _ in range(60):
        answers = [
            (rng.randrange(12), rng.randrange(4), rng.choice([0, 50, 100])) for _ in range(4)
        ]
        answers.append((20, 0, 100))
        content = load_content(build_numerical_quiz(answers))
        for answer in range(-3, 16):
            matches = (
                percent for value, margin, percent in answers if abs(answer - value) <= margin
            )
            assert score_answer(content, answer) == (next(matches, 0) == 100), (answers, answer)


def test_irrelevant_incorrect_answers_are_not_stored():
    assert load_content("::q::Where?{=%50%Nazereth =Nazareth =%0%*}")["key"] == ["Nazareth"]


@pytest.mark.parametrize("answers", ["{#=%50%1822:2 =1822}", "{=%0%* =oak}", "{=%0%OAK =oak}"])
def test_question_with_unreachable_key_is_skipped(answers):
    assert "matches first" in get_skip_reason(f"::q::Question?{answers}")


def test_single_full_credit_option_is_the_key():
    content = load_content("::q::Which?{~%100%A ~%50%B ~C}")
    scores = {option["text"]: score_answer(content, option["id"]) for option in content["options"]}
    assert (content["type"], scores) == ("choice", {"A": 1, "B": 0, "C": 0})


@pytest.mark.parametrize("answers", ["{~%100%A ~%100%B ~C}", "{~%50%A ~%50%B ~%50%C ~D}"])
def test_question_with_several_full_credit_sets_is_skipped(answers):
    assert "Several different sets" in get_skip_reason(f"::q::Which?{answers}")


def test_tilde_before_equals_marks_the_key():
    content = load_content("::q::An oak is a {~fish~=tree~metal}.")
    scores = {option["text"]: score_answer(content, option["id"]) for option in content["options"]}
    assert scores == {"fish": 0, "tree": 1, "metal": 0}


def test_first_qti_map_entry_has_precedence():
    entries = [("oak", 0), ("oak", 1), ("elm", 1)]
    mapping = "".join(
        f'<mapEntry mapKey="{key}" mappedValue="{points}"/>' for key, points in entries
    )
    item = build_qti_item(
        body=ENTRY, key=(), base="string", mapping=f"<mapping>{mapping}</mapping>"
    )
    assert load_content(item)["key"] == ["elm"]


@pytest.mark.parametrize(("continues", "expected_score"), [("No", 0), ("Yes", 1)])
def test_final_qti_1_condition_preempts_later_ones(continues, expected_score):
    content = load_content(
        f"""<questestinterop><item ident="g"><presentation><material><mattext>g?</mattext>
        </material><response_num ident="r"/></presentation><resprocessing>
        <respcondition continue="{continues}"><conditionvar><varequal>10</varequal></conditionvar>
        <setvar>0</setvar></respcondition>
        <respcondition><conditionvar><vargte>9.6</vargte><varlte>10.1</varlte></conditionvar>
        <setvar>100</setvar></respcondition></resprocessing></item></questestinterop>"""
    )
    assert (score_answer(content, 10), score_answer(content, 9.8)) == (expected_score, 1)


def test_moodle_units_with_multiplier_one_are_accepted():
    units = "".join(
        f"<unit><multiplier>{multiplier}</multiplier><unit_name>{name}</unit_name></unit>"
        for name, multiplier in [("m", 1), ("cm", 100), ("metres", "1.0")]
    )
    content = load_content(build_numerical_quiz([(2, 0, 100)], f"<units>{units}</units>"))
    assert (content["units"], score_answer(content, "2 metres")) == (["m", "metres"], 1)


@pytest.mark.parametrize(("tag", "expected"), [("de-CH", "de-CH"), ("x-klingon", None)])
def test_qti_language_is_kept_if_known(tag, expected):
    item = build_qti_item().replace("<itemBody", f'<itemBody xml:lang="{tag}"')
    assert load_content(item).get("language") == expected


@pytest.mark.parametrize("answers", ["{~%50%A ~B}", "{~%50%A ~%25%B ~%-100%C}"])
def test_question_with_weight_sum_below_100_is_skipped(answers):
    assert "not to 100%" in get_skip_reason(f"::q::Which?{answers}")


@pytest.mark.parametrize("weight", ["33", "33.33333", "34"])
def test_rounded_weights_count_as_full_credit(weight):
    options = "".join(f"~%{weight}%{text} " for text in "ABC")
    assert len(load_content(f"::q::Which?{{{options}~D}}")["key"]) == 3
