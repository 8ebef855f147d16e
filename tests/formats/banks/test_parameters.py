import json
import math

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.cli import main
from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_reader import read_bank, write_csv
from steelyard.schemas.items import load_items
from tests.formats.samples import (
    GIFT,
    WINSTEPS,
    build_workbook,
    get_correct_option_texts,
    get_rejection_message,
    load_sample_bank,
)


@pytest.mark.parametrize(
    ("text", "expected_dialect", "expected_item"),
    [
        ("id,b\nq,0.4", "table", {"b": 0.4}),
        ("Item,Difficulty,Discrimination,Guessing\nq,1,2,.2", "table", {"b": 1, "a": 2, "c": 0.2}),
        ("id,a,b,d\nq,2,1,0.9", "table", {"a": 2, "b": 1, "d": 0.9}),
        ("id,model,steps\nq,PCM,-1|0.5", "table", {"model": "pcm", "steps": [-1, 0.5]}),
        ("id,b,status\nq,,Trial", "table", {"status": "trial"}),
        (
            "id,b,Topic,tags,enemies,feature:n\nq,0,sums,year:3,x|y,4",
            "table",
            {
                "b": 0,
                "tags": {"topic": "sums", "year": "3"},
                "enemies": ["x", "y"],
                "features": {"n": 4},
            },
        ),
        (",a,b,c,d\nq,2,1,0,0.9", "catr", {"a": 2, "b": 1, "c": 0, "d": 0.9}),
        (",a1,d,g,u\nq,2,1,0,1", "mirt-slope-intercept", {"a": 2, "b": -0.5, "c": 0, "d": 1}),
        (
            ",a1,d1,d2,d3\nq,2,2,-1,NA",
            "mirt-slope-intercept",
            {"model": "grm", "a": 2, "steps": [-1, 0.5]},
        ),
        (
            ",a1,ak0,ak1,ak2,d0,d1,d2\nq,2,0,1,2,0,2,1",
            "mirt-slope-intercept",
            {"model": "gpcm", "a": 2, "steps": [-1, 0.5]},
        ),
        (
            "item,AXsi_.Cat1,AXsi_.Cat2,B.Cat1.Dim1,B.Cat2.Dim1\nq,-2,-1,2,4",
            "tam-item",
            {"model": "gpcm", "a": 2, "steps": [-1, 0.5]},
        ),
        (
            ",alphaj,bj,c1,c2\nq,2,1,1,-1",
            "catr-polytomous",
            {"model": "grm", "a": 2, "steps": [0, 2]},
        ),
        (",lambdaj,delta1,delta2\nq,1,-1,1", "catr-polytomous", {"model": "pcm", "steps": [0, 2]}),
        (
            "ID,MODEL,PAR1,PAR2,PAR3\nq,GR,2,0,1",
            "testdesign",
            {"model": "grm", "a": 2, "steps": [0, 1]},
        ),
        ("label;componentid;model;difficulty;discrimination\nq;0;rasch;1;3", "catquiz", {"b": 1}),
        ("1\tq\t1\t1\t1\t2\t0.0\t1.0\t2.0", "flexmirt", {"a": 2, "b": -0.5, "c": 0.5}),
        (
            "1\tq\t1\t1\t2\t3\t2.0\t-1.0\t2.0",
            "flexmirt",
            {"model": "grm", "a": 2, "steps": [-1, 0.5]},
        ),
        ('"ENTRY","MEASURE","STATUS","NAME"\n1,-.5,1,"q"', "winsteps", {"b": -0.5}),
    ],
)
def test_dialect_is_detected_and_parameters_are_converted(text, expected_dialect, expected_item):
    bank = load_sample_bank(text)
    assert (bank.dialect, bank.items) == (expected_dialect, [{"id": "q", **expected_item}])


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("id,a,d\nq,1,0.5", "option `dialect`"),
        ("id,a,b,D\nq,1,0.5,1.7", "option `metric`"),
        ("id,a,b1,b2\nq,1,0,1", "option `model`"),
        (",xsi,se.xsi\nq,1,0.1", "option `model`"),
        (",a1,a2,d\nq,1,1,0", "multidimensional"),
        (",a1,ak0,ak1,ak2,d0,d1,d2\nq,1,0,1.4,2,0,1,2", "nominal"),
        (",a1,d\nq,0,1", "above 0"),
        ("id,model,step1,step2,step3\nq,pcm,1,,2", "step2 has no value"),
        ("id,hardness\nq,1", "No column contains a difficulty"),
        ("id,a,b\nq,n/a,1", "a is 'n/a'"),
        ("id,b,b_1\nq,1,2", "both a difficulty and steps"),
        ("id,irt_b,difficulty\nq,1,2", "difficulty and irt_b"),
        ('{"items": [{"id": "q", "b": 1, "b": 2}]}', "'b' twice"),
        ('{"items": [{"id": "\\ud800", "b": 1}]}', "surrogate"),
        ('{"items": [\n{"id": "q",}]}', "line 2"),
        ("[" * 100_000, "nested"),
        ('{"questions": []}', "as a list"),
    ],
    ids=lambda value: value[:30],
)
def test_ambiguous_or_invalid_file_is_rejected_with_cause(text, expected_message):
    assert expected_message in get_rejection_message(text)


def test_options_resolve_ambiguous_columns():
    assert load_sample_bank("id,a,d\nq,2,1", dialect="mirt").items == [
        {"id": "q", "a": 2, "b": -0.5}
    ]
    assert load_sample_bank("id,a,b1,b2\nq,1,0,1", model="grm").items[0]["model"] == "grm"
    bank = load_sample_bank("id,a,b,D\nq,1,0.5,1.7", ignore="D", metric="1.7")
    assert (bank.items, bank.settings) == ([{"id": "q", "a": 1, "b": 0.5}], {"metric": 1.7})
    bank = load_sample_bank(
        "ref,b,kind,words,note\nq,0,x,4,y", id_column="ref", tags="kind", features="words"
    )
    assert bank.items == [{"id": "q", "b": 0, "tags": {"kind": "x"}, "features": {"words": 4}}]
    assert bank.warnings[0].startswith("Columns not read: note.")


def test_duplicate_id_nan_and_missing_difficulty_are_reported_together():
    lines = get_rejection_message("id,b\nq1,0\nq1,1\nq2,NaN\nq3,\n").splitlines()[1:]
    assert [line[:17] for line in lines] == [f"line {n + 2}: Item 'q{n}'" for n in (1, 2, 3)]
    text = '[{"id": "q1", "b": 0}, {"id": "q1", "b": 1}, {"id": "q2", "b": NaN}, {"id": "q3"}]'
    pointers = [line.partition(":")[0] for line in get_rejection_message(text).splitlines()[1:]]
    assert pointers == ["/items/1/id", "/items/2/b", "/items/3/b"]
    with pytest.raises(InvalidInput):
        read_bank(b"id,b\nq,NaN\n")


def test_ids_are_preserved_verbatim():
    ids = ["007", "V 1", "élève-1", "NA", "1e3"]
    assert [
        i["id"] for i in load_sample_bank("id,b\n" + "".join(f"{i},0\n" for i in ids)).items
    ] == ids
    assert load_sample_bank(build_workbook(Bank=[["Item", "b"], [7, 1], [8, 2]])).items[0] == {
        "id": "7",
        "b": 1,
    }


def test_json_settings_are_kept_and_unknown_fields_are_reported():
    bank = load_sample_bank('{"items": [], "metric": 1.702, "owner": "x"}')
    assert bank.settings == {"metric": 1.702}
    assert "owner" in bank.warnings[0]
    assert "Is it metric?" in get_rejection_message('{"items": [], "metrik": 1.702}')


def test_winsteps_rows_with_leading_semicolon_are_reported():
    bank = load_sample_bank(WINSTEPS)
    assert bank.items == [
        {"id": "First item", "b": -0.81, "b_se": 0.13},
        {"id": "Too hard", "b": 5.2, "b_se": 1.83, "status": "trial"},
    ]
    assert [(entry.place, entry.id) for entry in bank.skipped] == [("line 5", "Deleted")]
    rescaled = WINSTEPS.replace("-.81", "41.9")
    assert "`uscale`" in get_rejection_message(rescaled)
    assert math.isclose(load_sample_bank(rescaled, umean=50, uscale=10).items[0]["b"], -0.81)
    assert "thresholds" in get_rejection_message(WINSTEPS.replace(" 70.0", "170.0"))


def test_question_table_is_imported():
    bank = load_sample_bank(
        "id,question,A,B,C,answer,difficulty\n"
        "q1,2 + 2?,3,4,5,B,0.5\nq2,Odd?,1,2,3,A|C,\nq3,\\frac{}{2}?,x,y,,A,1\n"
    )
    assert [get_correct_option_texts(item) for item in bank.items] == [["4"], ["1", "3"], ["x"]]
    assert [item.get("b", item.get("status")) for item in bank.items] == [0.5, "trial", 1]
    typed_items = load_sample_bank("id,stem,key,b\nq1,Tree?,oak|elm,0\nq2,Half?,0.5,0\n").items
    assert [item["content"]["type"] for item in typed_items] == ["text", "numeric"]


text = st.text("ab1. ,;|\t\"'=-\r\né\u0301\xa0{[", min_size=1, max_size=6)
labels = st.text("ab1. ,;|\"'=-é\u0301\xa0", min_size=1, max_size=5) | st.sampled_from(["NA", "b"])
logits = st.floats(-100, 100)
features = st.none() | st.booleans() | text | st.integers(-(2**62), 2**62) | st.floats(-1e30, 1e30)
optional_fields = {
    "status": st.sampled_from(["active", "trial", "retired"]),
    "b_sd": st.floats(0, 5),
    "b_se": st.none() | st.floats(0, 5),
    "steps_se": st.lists(st.none() | st.floats(0, 5), max_size=2),
    "predicted": st.booleans(),
    "tags": st.dictionaries(labels, text, max_size=3),
    "features": st.dictionaries(labels, features, max_size=3),
    "enemies": st.lists(labels, max_size=2),
    "set": labels,
}
content = st.fixed_dictionaries({"type": st.just("text"), "stem": text, "key": text})
items = st.fixed_dictionaries(
    {"id": labels, "b": logits},
    optional={
        "a": st.floats(0.1, 9),
        "c": st.floats(0, 0.4),
        "content": content,
        **optional_fields,
    },
) | st.fixed_dictionaries(
    {"id": labels, "model": st.just("gpcm"), "steps": st.lists(logits, min_size=1, max_size=3)},
    optional=optional_fields,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(items, min_size=1, max_size=4, unique_by=lambda item: item["id"]))
def test_export_round_trips(rows):
    valid_items = load_items(rows)
    assert load_sample_bank(b"".join(write_csv(valid_items))).items == valid_items
    assert load_sample_bank(json.dumps({"items": valid_items})).items == valid_items


def test_bank_read_command_output_round_trips(tmp_path):
    (tmp_path / "bank").write_text(GIFT)
    arguments = ["bank", "read", str(tmp_path / "bank"), "--lowest-level=1", "--highest-level=5"]
    result = CliRunner().invoke(main, [*arguments, "--json", "--csv", str(tmp_path / "out")])
    expected = load_sample_bank(GIFT, lowest_level=1, highest_level=5).items
    assert (
        load_sample_bank(result.stdout).items
        == expected
        == load_sample_bank((tmp_path / "out").read_bytes()).items
    )
    assert "Skipped line 14 (Pairs): Matching" in result.stderr
    assert "Is 1 + 1 = 2?" in CliRunner().invoke(main, arguments).stdout
    failed_result = CliRunner().invoke(main, arguments[:-1])
    assert (failed_result.exit_code, "highest" in failed_result.stderr) == (1, True)


def test_formula_error_or_uncalculated_formula_is_rejected():
    assert "a is '#DIV/0!'" in get_rejection_message(
        build_workbook(Bank=[["id", "a", "b"], ["q", "#DIV/0!", 1]])
    )
    assert "never calculated" in get_rejection_message(
        build_workbook(Bank=[["id", "a", "b"], ["q", "=1+1", 1]])
    )


def test_extra_column_in_dialect_table_is_reported_or_read():
    assert "not read: status" in load_sample_bank(",a1,d,status\nq,1,0,retired").warnings[0]
    assert load_sample_bank("item,alpha,beta,gamma\nq,2,1,0.2").items[0]["c"] == 0.2
