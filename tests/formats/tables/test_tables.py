import csv
import gzip
import io
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.errors import InvalidInput, TooLarge
from steelyard.formats.tables.cells import parse_number
from steelyard.formats.tables.csv_writer import stream_csv
from steelyard.formats.tables.table_reader import read_table
from steelyard.formats.text import decode_text, decompress_gzip, normalize_text
from tests.formats.samples import build_workbook, build_zip, extract_zip

CANONICAL_CSV = "id,b,topic\n007,-0.5,Größe\nV 1,1.25,None\nq3,2,None\n"
FILE_VARIANTS = {
    "clean": CANONICAL_CSV.encode(),
    "byte-order mark": CANONICAL_CSV.encode("utf-8-sig"),
    "utf-16": CANONICAL_CSV.replace(",", "\t").encode("utf-16"),
    "windows": CANONICAL_CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CANONICAL_CSV.replace("\n", "\r").encode(),
    "decimal commas": CANONICAL_CSV.replace(",", ";").replace(".", ",").encode(),
    "excel's hint": ("sep=|\n" + CANONICAL_CSV.replace(",", "|")).encode(),
    "title": ("Bank, spring\n\n" + CANONICAL_CSV).encode(),
    "details": ("Exported by,Admin\nRows,3\n,,\n" + CANONICAL_CSV).encode(),
    "empty rows": ("\n\n" + CANONICAL_CSV.replace("\nV", "\n  \n,,\nV") + ",,\n\n").encode(),
    "empty column": CANONICAL_CSV.replace("\n", ",\n").encode(),
    "padding": CANONICAL_CSV.replace(",", " , ").encode(),
    "split accent": CANONICAL_CSV.replace("ö", "o\u0308").encode(),
    "minus sign": CANONICAL_CSV.replace("-", "\u2212").encode(),
    "totals": (CANONICAL_CSV + "Total,2.75,\n").encode(),
    "mean and sd": (CANONICAL_CSV + "\nMean,0.92,\nStd. Dev.,1.28,-\n").encode(),
    "rounded average": (CANONICAL_CSV + "Average,0.9,\n").encode(),
    "statistics": (CANONICAL_CSV + "N,3,\nMin,-0.5,\nMax,2,\nMean,0.9167,\nSD,1.05,\n").encode(),
    "gzip": gzip.compress(CANONICAL_CSV.encode()),
}


def parse_table(text, **options):
    return read_table(text.encode(), **options)


@pytest.mark.parametrize("name", FILE_VARIANTS)
def test_file_variants_parse_to_same_table(name):
    table = read_table(FILE_VARIANTS[name])
    assert table.header == ["id", "b", "topic"]
    assert table.text("ID") == ["007", "V 1", "q3"]
    assert table.values("b") == [-0.5, 1.25, 2]
    assert table.values("topic") == ["Größe", "None", "None"]


def test_line_numbers_include_line_breaks_inside_cells():
    table = parse_table('Title\n\ntext,y\n"one\ntwo",1\n\nthree,x\n')
    assert table.lines.tolist() == [4, 7]
    with pytest.raises(InvalidInput) as exc_info:
        table.numbers("y")
    assert exc_info.value.errors == [("line 7", "y: 'x' is not a number.")]


@pytest.mark.parametrize(
    ("text", "expected_header", "expected_first_row"),
    [
        ("a\tb\nq1\t1\t2\nq2\t3\t4\n", ["", "a", "b"], ["q1", "1", "2"]),
        ('"a" "b"\n"q 1" 1 2\n"q 2" 3 4\n', ["", "a", "b"], ["q 1", "1", "2"]),
        ("b\n0,5\n1,5\n", ["b"], ["0,5"]),
        ("text\nOne more word\nAnd so on\n", ["text"], ["One more word"]),
        ("person,1,2,3\np1,0,,\np2,,1,\n", ["person", "1", "2", "3"], ["p1", "0", "", ""]),
        ("id,b,\nq1,1,\nq2,2,check\n", ["id", "b", ""], ["q1", "1", ""]),
        ("word,y\nsum,1\nodd,2\ntotal,7\n", ["word", "y"], ["sum", "1"]),
    ],
)
def test_irregular_layouts_are_parsed(text, expected_header, expected_first_row):
    table = parse_table(text)
    assert (table.header, table.rows[0]) == (expected_header, expected_first_row)
    assert len(table) == text.count("\n") - 1


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "empty"),
        ("id,b\n", "no rows"),
        ("id,b,b\nq,1,2\n", "more than one column called b"),
        ("id,b\nq1,0,5\nq2,1,5\n", "more cells than the header"),
        ('id,b\n"q1,1\nq2,2\n', "not closed"),
        ("%PDF-1.7", "PDF"),
    ],
)
def test_errors_report_cause(text, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        parse_table(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [("-.81", -0.81), ("7,03e-05", 7.03e-5), ("1,234.5", 1234.5), ("1.234,5", 1234.5)],
)
def test_parse_number_accepts_locale_formats(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize("text", ["inf", "NaN", "1_0", "1e999", "1,2,3", "(1)", "1-", "0x1", ""])
def test_parse_number_returns_none_for_invalid_or_non_finite_text(text):
    assert parse_number(text) is None


def test_ambiguous_separator_is_resolved_from_table_or_rejected():
    assert parse_table("x;y\n1,234;0,5\n").numbers("x").tolist() == [1.234]
    assert parse_table("x;y\n1.234;2\n").numbers("x").tolist() == [1.234]
    for text in ('x,y\n"1,234",0.5\n', "x;y\n1.234;0,5\n"):
        with pytest.raises(InvalidInput) as exc_info:
            parse_table(text).numbers("x")
        assert "could be 1.234 or 1234" in exc_info.value.errors[0].detail


def test_workbook_numbers_use_general_format():
    data = build_workbook(Notes=[["Read me"]], Items=[["id", "b"], [7, 0.1], ["007", None]])
    table = read_table(data)
    assert table.rows == [["7", "0.1"], ["007", ""]]
    assert math.isnan(table.numbers("b")[1])
    with pytest.raises(InvalidInput, match="only Notes, Items"):
        read_table(data, sheet="Other")


@pytest.mark.parametrize("cell", [b'r="XFD1048576"', b"r='xfd1048576'"])
def test_sheet_with_distant_cell_is_rejected(cell):
    files = extract_zip(build_workbook(Items=[["id", "b"], ["q", 1]]))
    name = "xl/worksheets/sheet1.xml"
    with pytest.raises(TooLarge):
        read_table(build_zip(files | {name: files[name].replace(b'r="B2"', cell)}))


def test_oversized_or_truncated_gzip_is_rejected():
    with pytest.raises(TooLarge):
        decompress_gzip(gzip.compress(bytes(3 * 2**20)), limit=2**20)
    with pytest.raises(InvalidInput, match="corrupt"):
        decompress_gzip(gzip.compress(b"id,b\n" * 100)[:-9])


def test_encoding_option_overrides_detection():
    assert read_table("id,b\nТест,1\n".encode("cp1251"), encoding="cp1251").text(0) == ["Тест"]  # noqa: RUF001
    with pytest.raises(InvalidInput, match="klingon"):
        parse_table(CANONICAL_CSV, encoding="klingon")


@settings(derandomize=True, deadline=None)
@given(st.text(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_encodings_are_detected(text, encoding):
    assert decode_text(f"id,{text}".encode(encoding)) == f"id,{text}"


def test_formulas_are_escaped_and_numbers_are_unchanged():
    rows = [["=1+1", -1.5, None, math.nan], ["@x", "-a", " +1", "'=b"]]
    text = b"".join(stream_csv(["=a", "b", "c", "d"], rows)).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text))) == [
        ["'=a", "b", "c", "d"],
        ["'=1+1", "-1.5", "", ""],
        ["'@x", "'-a", "' +1", "''=b"],
    ]


cell_texts = st.text("ab1 ,;|\t\"'=-\né").filter(lambda text: text == normalize_text(text))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9).map(str), cell_texts, cell_texts), min_size=1))
def test_csv_text_round_trips(rows):
    table = read_table(b"".join(stream_csv(["id", "left", "exact_json"], rows)))
    assert table.rows == [list(row) for row in rows]


@pytest.mark.parametrize(
    ("footer", "expected_ids", "expected_note"),
    [
        (
            "Mean,0.33\nSD,0.21",
            [],
            "Excluded as summaries of the rows above: line 5 (Mean), line 6",
        ),
        ("Mean,1.4", ["Mean"], "Kept as data, not summaries of the rows above: line 5 (Mean)."),
        ("Mean,1.4\nAverage,0.6", ["Mean"], "Excluded as summaries of the rows above: line 6"),
        ("Mean,0.33\nm4,0", ["Mean", "m4"], ""),
        ("Max,0.5", ["Max"], ""),
    ],
)
def test_summary_row_is_excluded_only_if_statistic_matches(footer, expected_ids, expected_note):
    table = parse_table(f"id,b\nm1,0.5\nm2,0.4\nm3,0.1\n{footer}")
    assert table.text("id")[3:] == expected_ids
    assert "".join(table.notes).startswith(expected_note)


def test_partially_matching_footer_is_rejected():
    with pytest.raises(InvalidInput, match=r"Only some of these .* line 6 \(SD\)"):
        parse_table("id,b\nm1,0.5\nm2,0.4\nm3,0.1\nMean,0.33\nSD,0.9")


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Maths bank, March 2026\n\n", "Item,Difficulty\nq1,0.5\nq2,1"),
        ("Maths bank, March 2026\n", "Item,Difficulty\nq1,0.5"),
        ("Maths bank, March, 2026\nName,Ann\n", "id,b\nq1,0.5\nq2,1"),
        ("Maths bank, March 2026\n", "Question,Answer\nTree?,oak"),
        ("Word list, 2026\n\n", "word,y\nsum,1\nodd,2"),
    ],
)
def test_full_width_title_is_not_read_as_header(title, body):
    table, expected = parse_table(title + body), parse_table(body)
    assert (table.header, table.rows) == (expected.header, expected.rows)


@pytest.mark.parametrize(
    "text",
    [
        "id,b\n\nq1,hard\nq2,1\nq3,2",
        "who,q1,q2\nAnn,x,y\nBo,1,0\nCy,0,1",
        "who,q1,q2\n\nAnn,x,x\nBo,1,0\nCy,0,1",
        "word,y\n\nsum,high\n\nodd,2\n\neven,3",
    ],
)
def test_non_numeric_first_data_row_is_not_read_as_header(text):
    assert parse_table(text).header == text.partition("\n")[0].split(",")
