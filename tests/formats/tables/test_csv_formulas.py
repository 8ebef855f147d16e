"""No list separator turns exported text into a formula."""

import csv
import io
import random

import pytest

from steelyard.formats.tables.csv_writer import stream_csv, unescape_formula
from steelyard.formats.tables.table_reader import read_table


def export_texts(texts):
    rows = ([text, text, 1] for text in texts)
    return b"".join(stream_csv(["first", "second", "void"], rows)).decode("utf-8-sig")


def generate_texts():
    rng = random.Random(0)
    return ["".join(rng.choices("a=+-@;;,|\t\r\n\"' ", k=rng.randint(1, 7))) for _ in range(3000)]


@pytest.mark.parametrize("separator", ",;\t|")
def test_no_cell_starts_a_formula(separator):
    for text in ["a;=1+1;", 'a;"=1+1";', "a\n@x", *generate_texts()]:
        rows = csv.reader(io.StringIO(export_texts([text]), newline=None), delimiter=separator)
        formulas = [c for row in rows for c in row if c.lstrip().startswith(tuple("=+-@"))]
        assert not formulas, text


def test_escaped_text_round_trips():
    texts = generate_texts()
    _, *rows = csv.reader(io.StringIO(export_texts(texts), newline=""))
    assert [unescape_formula(row[0], is_export=True) for row in rows] == texts


def test_text_with_separator_is_quoted_and_round_trips():
    export = export_texts(["a;=1+1;"])
    assert '"a;\'=1+1;"' in export
    assert read_table(export.encode()).text("first") == ["a;=1+1;"]


def test_apostrophe_in_non_export_table_is_preserved():
    assert read_table(b"id,stem\nq1,\"split(a;'-')\"\n").text("stem") == ["split(a;'-')"]
