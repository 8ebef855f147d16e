"""Bank tables with ambiguous column names or values."""

import csv
import io

import pytest

from steelyard.formats.banks.bank_reader import write_csv
from tests.formats.samples import get_correct_option_texts, get_rejection_message, load_sample_bank


def list_values(source, field, **options):
    return [item.get(field) for item in load_sample_bank(source, **options).items]


@pytest.mark.parametrize("column", ["beta", "x", "Estimate", "coef(fit)"])
def test_erm_easiness_is_negated(column):
    bank = load_sample_bank(f'"","{column}"\n"beta add",1.42\n"beta divide",-1.25\n')
    assert bank.items == [{"id": "add", "b": -1.42}, {"id": "divide", "b": 1.25}]


def test_erm_table_with_one_renamed_row_is_negated():
    assert list_values(",beta\nbeta add,1\nbeta divide,-2\nmultiply,3\n", "b") == [-1, 2, -3]


def test_erm_category_parameters_become_steps():
    table = ",beta,se\nbeta s1.c1,0.5,0.1\nbeta s1.c2,-1,0.1\nbeta s2.c1,2,0.3\n"
    assert load_sample_bank(table).items == [
        {"id": "s1", "model": "pcm", "steps": [-0.5, 1.5]},
        {"id": "s2", "b": -2, "b_se": 0.3},
    ]


def test_erm_rows_in_column_b_are_rejected_as_ambiguous():
    assert "`easiness`" in get_rejection_message(",b\nbeta add,1.42\nbeta divide,-1.25\n")


def test_beta_without_erm_row_names_is_a_difficulty():
    assert list_values("item,beta\nbeta blockers,1.5\nq2,-1\n", "b") == [1.5, -1]


@pytest.mark.parametrize("ratings", ["1 2 3", "2 10 7", "0 1 2 0 1 2", "easy hard"])
def test_difficulty_ratings_become_tags_of_pretest_items(ratings):
    rows = (f"q{n},Question {n}?,oak,{rating}\n" for n, rating in enumerate(ratings.split()))
    bank = load_sample_bank("id,question,key,difficulty\n" + "".join(rows))
    assert [item["tags"]["level"] for item in bank.items] == ratings.split()
    assert {(item["status"], item.get("b")) for item in bank.items} == {("trial", None)}


@pytest.mark.parametrize(
    "table",
    [
        "id,b\nx,1\ny,2\nz,3\n",
        "id,difficulty\nx,-1\ny,2\nz,3\n",
        "id,difficulty,slope\nx,1,1.1\ny,2,0.9\nz,3,1\n",
    ],
)
def test_integer_logits_are_difficulties(table):
    assert list_values(table, "b")[1:] == [2, 3]


@pytest.mark.parametrize(
    ("header", "key"),
    [
        ("opa,opb,opc", "B"),
        ("Antwort 1,Antwort 2,Antwort 3", "2"),
        ("alt_a,alt_b,alt_c", "oak"),
        ("option 1,option 2,option 3", "B"),
        ("A,B,C", "Option B"),
        ("Choice A text,Choice B text,Choice C text", "b"),
    ],
)
def test_option_series_is_read_with_any_prefix(header, key):
    [item] = load_sample_bank(f"id,question,{header},answer\nq1,Tree?,cod,oak,tin,{key}\n").items
    assert (get_correct_option_texts(item), len(item["content"]["options"])) == (["oak"], 3)


@pytest.mark.parametrize("header", ["distractor 1,distractor 2", "Wrong Answer A,Wrong Answer B"])
def test_distractor_columns_produce_shuffled_choices(header):
    rows = "".join(f"q{n},Which?,right {n},cod {n},eel {n}\n" for n in range(12))
    items = load_sample_bank(f"id,question,correct answer,{header}\n{rows}").items
    assert [get_correct_option_texts(item) for item in items] == [[f"right {n}"] for n in range(12)]
    contents = [item["content"] for item in items]
    key_indices = {[o["id"] for o in c["options"]].index(c["key"]) for c in contents}
    assert key_indices == {0, 1, 2}
    assert all(content["shuffle"] for content in contents)


@pytest.mark.parametrize(
    "table",
    [
        "id,question,first,second,key\nq1,Tree?,cod,oak,2\n",
        "id,question,left,right,key\nq1,Tree?,cod,oak,oak\n",
        "id,question,a,b,key,B\nq1,Tree?,cod,oak,B,0.5\n",
        "id,question,options,key\nq1,Tree?,cod|oak,oak\n",
    ],
)
def test_unread_option_columns_are_rejected(table):
    assert "`option a`" in get_rejection_message(table)


@pytest.mark.parametrize(
    "table",
    [
        "id,question,A,B,key\nq1,Tree?,cod,oak,B\nq2,Fish?,,,B\n",
        "id,question,option 1,option 2,key\nq1,Tree?,cod,oak,2\nq2,Fish?,,,1\n",
        "id,question,key\nq1,Tree? A) cod B) oak,B\nq2,Fish? A) cod B) oak,A\n",
        "id,question,type,key\nq1,Tree?,text,oak\nq2,Fish?,multiple choice,cod\n",
    ],
)
def test_option_key_without_options_is_rejected(table):
    assert "line 3: Item 'q2': The key" in get_rejection_message(table)


def test_table_can_mix_constructed_response_and_choice_questions():
    table = "id,question,A,B,key,type\nq1,Tree?,cod,oak,B,\nq2,After A?,,,B,text\nq3,1+1?,,,2,\n"
    assert [content["type"] for content in list_values(table, "content")] == [
        "choice",
        "text",
        "numeric",
    ]


def test_rows_without_a_question_are_skipped():
    bank = load_sample_bank(
        "id,question,A,B,key,b\nUnit 1,,,,,\nq1,Tree?,cod,oak,B,-0.5\nq2,,cod,oak,A,0.4\n"
        ",Part two,,,,\n,,,,,Checked in March\n"
    )
    assert [item["id"] for item in bank.items] == ["q1"]
    assert [entry.place for entry in bank.skipped] == ["line 2", "line 4", "line 5", "line 6"]
    assert bank.skipped[1][1:] == ("q2", "The question text is empty.")


def test_unit_and_language_columns_set_content_fields():
    table = (
        "id,question,key,unit,language\nq1,Long?,12,cm|centimetres,pt_BR\nq2,Tree?,oak,,French\n"
    )
    first, second = load_sample_bank(table).items
    assert "tags" not in first
    assert (first["content"]["units"], first["content"]["language"]) == (
        ["cm", "centimetres"],
        "pt-BR",
    )
    assert ("units" in second["content"], second["content"]["language"]) == (False, "fr")


@pytest.mark.parametrize(("key", "unit"), [("12", "3"), ("12", "Fractions"), ("oak", "cm")])
def test_course_unit_stays_a_tag(key, unit):
    [item] = load_sample_bank(
        f"id,question,key,unit,language\nq1,What?,{key},{unit},Python\n"
    ).items
    assert item["tags"] == {"unit": unit}
    assert not item["content"].keys() & {"units", "language"}


def test_export_keeps_units_language_and_incorrect_entries():
    bank = load_sample_bank(
        """[{"id": "q1", "b": 0, "content": {"type": "numeric", "stem": "g; -1?", "language": "de",
        "units": ["m/s²"], "key": [{"value": 10, "correct": false}, {"value": 9.8}]}}]"""
    )
    assert load_sample_bank(b"".join(write_csv(bank.items))).items == bank.items


@pytest.mark.parametrize(
    ("typed_b", "expected"),
    [
        ("0.123457", {"b": 0.123457, "b_sd": 0.6, "predicted": True}),
        ("1.5", {"b": 1.5, "predicted": False}),
    ],
)
def test_edited_difficulty_is_no_longer_predicted(typed_b, expected):
    export = b"".join(write_csv([{"id": "q1", "b": 0.123456789, "b_sd": 0.6, "predicted": True}]))
    header, row = csv.reader(io.StringIO(export.decode("utf-8-sig")))
    row[header.index("b")] = typed_b
    csv.writer(edited := io.StringIO()).writerows([header, row])
    assert load_sample_bank(edited.getvalue()).items == [{"id": "q1", **expected}]


@pytest.mark.parametrize(
    ("item_id", "saved_id", "expected_id"),
    [
        ("007", "7", "007"),
        ("1.10", "1.1", "1.10"),
        ("1-2", "02-Jan", "1-2"),
        ("1234567890123", "1.23457E+12", "1234567890123"),
        ("007", "8", "8"),
        ("1-2", "1-3", "1-3"),
    ],
)
def test_id_converted_by_a_spreadsheet_is_restored(item_id, saved_id, expected_id):
    export = b"".join(write_csv([{"id": item_id, "b": 0.5}])).decode()
    saved = export.replace(f"\n{item_id},", f"\n{saved_id},")
    assert saved != export
    assert load_sample_bank(saved).items == [{"id": expected_id, "b": 0.5}]


@pytest.mark.parametrize("label", ["Overall average", "Mean difficulty (logits)", "Mittelwert"])
def test_qualified_summary_row_is_ignored(label):
    assert list_values(f"id,b\nq1,0.5\nq2,1.25\nq3,-1\n{label},0.25\n", "id") == ["q1", "q2", "q3"]


def test_multi_cell_title_row_is_not_detected_as_header():
    table = "Maths, year 3, spring\n,alphaj,deltaj1\nq1,1.1,0.5\nq2,0.9,-1\n"
    assert list_values(table, "b") == [0.5, -1]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Frage;A;B;C;Lösung", "cod;oak;tin;B"),
        ("FRAGE;Antwort A;Antwort B;Antwort C;Loesung", "cod;oak;tin;Antwort B"),
        ("Frage;Richtige Antwort;Falsche Antwort 1;Falsche Antwort 2", "oak;cod;tin"),
        ("Énoncé;Réponse 1;Réponse 2;Réponse 3;Bonne réponse", "cod;oak;tin;2"),
        ("Question;A;B;C;Reponse", "cod;oak;tin;B"),
        ("Pregunta;Opción A;Opción B;Opción C;Respuesta correcta", "cod;oak;tin;b"),
        ("题目;选项A;选项B;选项C;答案", "cod;oak;tin;B"),
        ("السؤال;A;B;C;الإجابة الصحيحة", "cod;oak;tin;B"),
    ],
)
def test_translated_headers_are_read(header, cells):
    [item] = load_sample_bank(f"{header}\nTree?;{cells}\n").items
    assert (get_correct_option_texts(item), len(item["content"]["options"])) == (["oak"], 3)


def test_translated_metadata_columns_are_read():
    header = "Frage;Lösung;Toleranz;Einheit;Sprache;Thema;Schwierigkeit"
    [item] = load_sample_bank(f"{header}\nWie lang?;12;0,5;cm;Deutsch;Längen;leicht\n").items
    assert item["tags"] == {"thema": "Längen", "level": "leicht"}
    assert item["content"].items() >= {"language": "de", "units": ["cm"]}.items()
    assert item["content"]["key"] == [{"value": 12, "tolerance": 0.5}]


@pytest.mark.parametrize(
    ("table", "expected_missing"),
    [
        ("Vraag;A;B;C;Oplossing\nIk ___;kom;komt;komen;A", "question or key"),
        ("Vraag;A;B;C;D;Oplossing\nIk ___;kom;komt;komen;kwam;A", "question or key"),
        ("Vraag;A;B;Oplossing\n2+3?;4;5;B", "question or key"),
        ("Vraag;Oplossing\nBoom?;eik", "question or key"),
        ("id;A;B;key;b\nq1;eik;tin;A;0,5", "question"),
        ("Vraag;A;B;Key\nBoom?;eik;tin;A", "question"),
        ("Question;A;B;Oplossing\nBoom?;eik;tin;A", "key"),
    ],
)
def test_unknown_header_is_rejected_with_the_accepted_names(table, expected_missing):
    message = get_rejection_message(table)
    assert f"No {expected_missing} column was recognised" in message
    assert "key, answer, correct answer" in message


def test_key_that_names_an_unread_column_is_rejected():
    assert "`option a`" in get_rejection_message("السؤال;أ;ب;الإجابة\nTree?;cod;oak;ب\n")
