"""Response files with extra columns or codes yield the same scores as the plain matrix."""

from collections import Counter

import numpy as np
import pytest

from steelyard.app.analysis.response_files import build_answers
from steelyard.errors import InvalidInput, TooLarge
from steelyard.formats.responses.response_reader import read_responses

RNG = np.random.default_rng(3)
DICHOTOMOUS = RNG.integers(0, 2, (40, 4))
RATINGS = RNG.integers(0, 5, (60, 4))
KEYS = np.array([0, 1, 1, 0])


def read_rows(header, rows, **options):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    return read_responses("\n".join(lines).encode(), **options)


def assert_scores(responses, expected):
    assert responses.score.tolist() == expected.ravel().tolist()


def build_log(build_cells):
    return [(f"s{p}", f"q{i}", *build_cells(p, i, x)) for (p, i), x in np.ndenumerate(DICHOTOMOUS)]


@pytest.mark.parametrize("name", ["mark", "points", "result", "grade", "Marks"])
def test_score_column_takes_precedence_over_answer_column(name):
    log = build_log(lambda person, item, score: (KEYS[item] == score, score))
    responses = read_rows(f"student,question,response,{name}", log)
    assert_scores(responses, DICHOTOMOUS)
    assert f"from the column {name!r}" in responses.notes[0]


def test_columns_constant_for_a_person_or_item_are_not_the_score():
    log = build_log(lambda person, item, score: (DICHOTOMOUS[person].sum(), 1 + item, score))
    assert_scores(read_rows("student,question,score,points,response", log), DICHOTOMOUS)


@pytest.mark.parametrize(
    ("header", "build_cells", "expected_message"),
    [
        ("correct,points", lambda p, i, x: (x, (p + i) % 3), "correct, points could each"),
        ("response,key", lambda p, i, x: (KEYS[i] == x, KEYS[i] == 1), "unscored answers"),
        ("response,correct", lambda p, i, x: (KEYS[i] == x, KEYS[i] == 1), "unscored answers"),
        ("response,mark", lambda p, i, x: (KEYS[i] == x, 0.25 + x / 2), "cannot be read"),
        ("response,mark", lambda p, i, x: (KEYS[i] == x, ""), "no scores"),
    ],
)
def test_ambiguous_score_columns_are_rejected(header, build_cells, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        read_rows(f"student,question,{header}", build_log(build_cells))


@pytest.mark.parametrize(
    "incomplete_row", [["", "", "", "", ""], [1, "", "", "", ""], [""] * 4 + ["abs"]]
)
def test_total_column_is_detected_despite_missing_totals(incomplete_row):
    rows = [[*row, row.sum()] for row in RATINGS]
    assert read_rows("a,b,c,d,earned", [*rows, incomplete_row]).items == list("abcd")


def test_subtotals_and_adjusted_totals_are_excluded():
    rows = [[a, b, a + b, c + d, c, d, a + b + c + d] for a, b, c, d in RATINGS]
    rows[0][-1] += 1
    assert_scores(read_rows("a,b,part one,part two,c,d,earned", rows), RATINGS)


def test_random_ratings_have_no_total():
    rng = np.random.default_rng(0)
    for _ in range(50):
        scores = rng.integers(0, rng.integers(3, 6), (rng.integers(12, 40), 6))
        assert_scores(read_rows("a,b,c,d,e,g", scores), scores)


def build_pattern_rows():
    scores = np.random.default_rng(1).integers(0, 2, (300, 4))
    return sorted(Counter(map(tuple, scores.tolist())).items())


@pytest.mark.parametrize("name", ["freq", "weight", "N", "Häufigkeit"])
def test_patterns_are_repeated_by_their_counts(name):
    patterns = build_pattern_rows()
    rows = [(index, *pattern, count) for index, (pattern, count) in enumerate(patterns)]
    expected = np.array([pattern for pattern, count in patterns for _ in range(count)])
    assert_scores(read_rows(f",q1,q2,q3,q4,{name}", rows), expected)


def test_counts_may_precede_the_patterns():
    rows = [(count, *pattern) for pattern, count in build_pattern_rows()]
    assert len(read_rows("count,q1,q2,q3,q4", rows).persons) == 300


def test_fractional_and_huge_counts_are_rejected():
    patterns = build_pattern_rows()
    with pytest.raises(InvalidInput, match="whole number of people"):
        read_rows("a,b,c,d,weight", [(*pattern, count / 300) for pattern, count in patterns])
    with pytest.raises(TooLarge):
        read_rows("a,b,c,d,freq", [(*pattern, count * 10**9) for pattern, count in patterns])


def test_person_weight_is_not_read_as_pattern_count():
    for scores in (DICHOTOMOUS, RATINGS):
        rows = [(*row, 60 + index) for index, row in enumerate(scores)]
        assert_scores(read_rows("a,b,c,d,weight", rows), scores)


@pytest.mark.parametrize(
    ("header", "build_cells", "expected_id"),
    [
        ("Q{0},Q{0} [Score],Q{0} [Feedback]", lambda i, x: (KEYS[i] == x, f"{x}.00 / 1", ""), "Q0"),
        ("Q{0},Q{0} [Score]", lambda i, x: (1 + (i + x) % 3, f"{x * 2.5} / 2.5"), "Q0"),
        ("Q{0},Points - Q{0}", lambda i, x: (KEYS[i] == x, x), "Points - Q0"),
        ("q{0}_response,q{0}_score", lambda i, x: (int(KEYS[i] == x), x), "q0_score"),
        ("Q. {0} /2.00", lambda i, x: (f"{2 * x}.00",), "Q. 0 /2.00"),
    ],
)
def test_platform_scores_are_read_instead_of_answers(header, build_cells, expected_id):
    rows = [[cell for pair in enumerate(row) for cell in build_cells(*pair)] for row in DICHOTOMOUS]
    responses = read_rows(",".join(map(header.format, range(4))), rows)
    assert_scores(responses, DICHOTOMOUS)
    assert responses.items[0] == expected_id


def build_ratings_with_code(code, max_score=5):
    ratings = np.random.default_rng(2).integers(1, max_score + 1, (60, 3))
    ratings[4, 1] = code
    return ratings


def test_rare_zero_is_rejected_unless_declared():
    ratings = build_ratings_with_code(0)
    with pytest.raises(InvalidInput, match="1 of 180 are 0") as exc_info:
        build_answers(read_rows("a,b,c", ratings), from_zero=True)
    assert exc_info.value.errors == [("line 6", "b: 0.")]
    for options, expected_max_score in [({"missing": ["0"]}, 4), ({"scale": "0-5"}, 5)]:
        answers = build_answers(read_rows("a,b,c", ratings, **options), from_zero=True)
        assert answers.score.max() == expected_max_score


@pytest.mark.parametrize(("code", "max_score"), [(9, 7), (8, 6), (9, 5), (22, 5), (11, 2)])
def test_code_above_the_scale_is_rejected(code, max_score):
    ratings = build_ratings_with_code(code, max_score)
    with pytest.raises(InvalidInput) as exc_info:
        read_rows("a,b,c", ratings)
    assert exc_info.value.errors[0].detail.startswith(f"b: '{code}' is far above")
    assert read_rows("a,b,c", ratings, scale=f"1-{code}").score.max() == code


def test_rare_maximum_score_is_rejected():
    with pytest.raises(InvalidInput, match="from 1 to 5, but 1 of 180 are 6"):
        build_answers(read_rows("a,b,c", build_ratings_with_code(6)), from_zero=True)


def test_score_outside_specified_scale_is_rejected():
    with pytest.raises(InvalidInput) as exc_info:
        read_rows("a,b,c", build_ratings_with_code(0), scale="1-5")
    assert exc_info.value.errors == [("line 6", "b: '0' is outside the scale 1-5.")]


def test_export_rows_scored_with_earlier_key_are_excluded():
    steps = [("q1", "c", 0), ("q2", "a", 1), ("q1", "a", 1), ("q1", "b", 1), ("q1", "a", 0)]
    rows = [
        (f"s{index}", *step, f"2027-01-0{index + 1}T10:00:00Z", "false")
        for index, step in enumerate(steps)
    ]
    responses = read_rows("session,item,answer,score,at,void", rows[::-1])
    assert responses.persons == ["s4", "s3", "s1"]
    assert responses.notes == ["Responses scored with an earlier key are excluded for: q1."]
