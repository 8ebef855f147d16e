import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.calibration.answers import MAX_SCORE
from steelyard.errors import InvalidInput
from steelyard.formats.responses.response_reader import read_responses
from tests.datasets import dataset


def parse_responses(text, **options):
    return read_responses(text.encode(), **options)


def list_responses(responses):
    triples = zip(responses.person, responses.item, responses.score, strict=True)
    return [(responses.persons[p], responses.items[i], int(score)) for p, i, score in triples]


@pytest.mark.parametrize(
    "text",
    [
        "person,q1,q2\n1,1,\n2,0,1\n",
        "q1,q2\n1,NA\n0,1\n",
        '"","q1","q2"\n"1",TRUE,NA\n"2",FALSE,TRUE\n',
        "q1;q2;Student ID\n1,0;;1\n0,0;1,0;2\n",
        "person,item,score\n1,q1,1\n1,q2,\n2,q1,0\n2,q2,1\n",
        "id,Correct,Question ID,user_id\n7,1,q1,1\n8,0,q1,2\n9,1,q2,2\n",
    ],
)
def test_all_layouts_yield_same_responses_and_omit_missing(text):
    assert list_responses(parse_responses(text)) == [("1", "q1", 1), ("2", "q1", 0), ("2", "q2", 1)]


def test_auxiliary_columns_are_excluded_and_reported():
    responses = parse_responses(
        "who,female,town,income,agreed,q1,q2,q3,n\n"
        "ann,1,Oslo,1200,yes,1,1,1,3\nbo,0,Rome,900.5,no,0,1,0,1\ncy,,Oslo,70,yes,0,0,0,0\n"
    )
    assert (responses.persons, responses.items) == (["ann", "bo", "cy"], ["q1", "q2", "q3"])
    assert responses.side_columns == ["female", "town", "income", "agreed", "n"]
    assert all(name in " ".join(responses.notes) for name in responses.side_columns)
    names, group = responses.groups("female")
    assert (names, group.tolist()) == (["0", "1"], [1, 0, -1])


def test_options_select_or_ignore_columns():
    text = "group,q1,treated\n1,0,1\n0,1,1\n"
    assert parse_responses(text, items=["group", "q1"]).items == ["group", "q1"]
    assert parse_responses("q1,q2,treated\n1,0,1\n0,1,1\n", ignore=["treated"]).items == [
        "q1",
        "q2",
    ]
    assert list_responses(parse_responses("x,y,z\na,b,1\n", person="x", item="y", score="z")) == [
        ("a", "b", 1)
    ]


def test_long_format_preserves_order_duplicates_and_auxiliary_columns():
    log = parse_responses(
        "user,item,skill,seconds,correct\nu,b,s,5,0\nu,a,,6,\nv,a,,7.5,1\nu,b,s,9,1\n"
    )
    assert list_responses(log) == [("u", "b", 0), ("v", "a", 1), ("u", "b", 1)]
    assert log.numbers("seconds").tolist() == [5, 7.5, 9]
    names, skill = log.labels("skill")
    assert (names, skill.tolist()) == (["s"], [0, -1, 0])


def test_headerless_matrix_keeps_first_row():
    responses = parse_responses("1,0,1\n0,0,1\n")
    assert (responses.items, responses.score.tolist()) == (["1", "2", "3"], [1, 0, 1, 0, 0, 1])


def test_missing_code_must_be_declared():
    text = "q1,q2\n1,9\n0,1\n1,0\n"
    with pytest.raises(InvalidInput, match="`missing`"):
        parse_responses(text)
    assert len(parse_responses(text, missing=["9"])) == 5


@pytest.mark.parametrize(
    ("text", "expected_pointer", "expected_detail"),
    [
        ("q1,q2\n1,0\n0,l\n1,1\n", "line 3", "q2: 'l'"),
        ("q1,q2\n1,0\n0,0.5\n1,1\n", "line 3", "integer score"),
        ("q1,q2,q3\n1,0,-9\n0,1,-9\n1,1,1\n", "line 2", "q3: '-9'"),
        ("q1,q2,q3\n1,0,99\n0,1,99\n1,1,1\n", "line 2", "q3: '99'"),
        ("person,item,score\na,q,1\n,q,0\n", "line 3", "no 'person'"),
    ],
)
def test_invalid_cell_error_reports_line_and_value(text, expected_pointer, expected_detail):
    with pytest.raises(InvalidInput) as exc_info:
        parse_responses(text)
    assert exc_info.value.errors[0].pointer == expected_pointer
    assert expected_detail in exc_info.value.errors[0].detail


def test_unknown_score_column_error_suggests_option():
    with pytest.raises(InvalidInput, match="option `score`"):
        parse_responses("person,item,pts\n1,1,1\n1,2,0\n")


def test_person_in_two_groups_is_rejected():
    with pytest.raises(InvalidInput, match="more than one value"):
        parse_responses("person,item,score,group\na,q1,1,x\na,q2,1,y\n").groups("group")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from(["0", "1", "2", ""])] * 3), min_size=1))
def test_matrix_and_long_format_agree(rows):
    expected = [
        (f"p{p}", f"q{i}", int(cell))
        for p, row in enumerate([("1", "0", "1"), *rows])
        for i, cell in enumerate(row)
        if cell
    ]
    matrix = "".join(f"p{p},{','.join(row)}\n" for p, row in enumerate(rows, 1))
    assert list_responses(parse_responses("person,q0,q1,q2\np0,1,0,1\n" + matrix)) == expected
    log = "".join(f"{person},{item},{score}\n" for person, item, score in expected)
    assert list_responses(parse_responses("person,item,score\n" + log)) == expected


@pytest.mark.parametrize(
    ("name", "expected_shape", "expected_auxiliary_columns"),
    [
        ("lsat7.csv", (1000, 5), []),
        ("icar16.csv", (1509, 16), []),
        ("mathexam14w.csv", (729, 13), ["female", "group"]),
        ("verbal_aggression.csv", (316, 24), ["female"]),
        ("timss11_g4_aut.csv", (4668, 174), ["booklet", "female"]),
        ("credential170.csv", (1636, 170), ["flagged"]),
        ("log_cloze.csv.gz", (478, 72), ["skill", "seconds", "response_ms", "posttest"]),
    ],
)
def test_real_files_have_expected_shape(name, expected_shape, expected_auxiliary_columns):
    responses = read_responses(dataset(f"responses/{name}").read_bytes())
    assert (len(responses.persons), len(responses.items)) == expected_shape
    assert responses.side_columns == expected_auxiliary_columns


def test_similar_ids_are_reported():
    assert (
        "'Ann' and 'ann.'" in parse_responses("person,item,score\nAnn,q1,1\nann.,q2,0\n").notes[0]
    )


def test_transposed_matrix_is_rejected():
    with pytest.raises(InvalidInput, match="Transpose"):
        parse_responses("item,ann,bo\nq1,1,0\nq2,0,1\nq3,1,1\n")


@pytest.mark.parametrize(("person", "item"), [("p{}", "q{}"), ("{}", "{}"), ("10{}", "20{}")])
def test_headerless_long_format_keeps_all_rows(person, item):
    expected = [(person.format(p), item.format(i), (p + i) % 2) for p in range(9) for i in range(5)]
    responses = parse_responses("".join("{},{},{}\n".format(*row) for row in expected))
    assert list_responses(responses) == expected
    assert "no header" in responses.notes[0]


def test_headerless_three_item_table_is_read_as_matrix():
    text = "".join(f"{n % 2},{n % 3},{n % 5}\n" for n in range(60))
    assert parse_responses(text).layout == "matrix"


def test_headerless_long_format_with_extra_columns_is_rejected():
    with pytest.raises(InvalidInput, match="no header"):
        parse_responses("p0,q0,0,12\np0,q1,1,9\np1,q0,1,14\n")


def test_max_score_matches_calibration_limit():
    assert parse_responses(f"q1,q2\n{MAX_SCORE},0\n0,1\n").score.max() == MAX_SCORE
    with pytest.raises(InvalidInput, match="cannot be read as scores"):
        parse_responses(f"q1,q2\n{MAX_SCORE + 1},0\n0,1\n")
