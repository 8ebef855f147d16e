"""A small file that expands to a huge structure is rejected before allocation."""

import gzip
import json
import tracemalloc

import pytest

from steelyard.errors import InvalidInput, TooLarge
from steelyard.formats.banks import json_limits
from steelyard.formats.banks.bank_reader import read_bank
from steelyard.formats.banks.questions import question
from tests.formats.samples import build_workbook, build_zip, extract_zip


def build_raw_workbook(rows, shared_strings=b""):
    members = extract_zip(build_workbook(sheet=[["id", "b"], ["q1", 1]]))
    members["xl/worksheets/sheet1.xml"] = b"<worksheet><sheetData>%s</sheetData></worksheet>" % rows
    return build_zip(members | {"xl/sharedStrings.xml": b"<sst>%s</sst>" % shared_strings})


OVERSIZED_FILES = {
    "gzip": lambda: gzip.compress(b"[" + b"{}," * 10**7 + b"{}]", 6),
    "zip": lambda: build_zip({"imsmanifest.xml": b"<manifest>" + b"<a/>" * 5 * 10**6}),
    "zip directory": lambda: build_zip({"a": b""}) + b"PK\x01\x02" * 200_000,
    "json items": lambda: b'{"items": [' + b"{}," * 3 * 10**6 + b"{}]}",
    "json values": lambda: b'[{"tags": [' + b"[]," * 3 * 10**6 + b"[]]}]",
    "json cell": lambda: b'id,b,content\nq1,0,"{""a"":' + b"[" * 10**6 + b'"',
    "xml tags": lambda: b"<quiz>" + b"<a/>" * 5_000_001 + b"</quiz>",
    "xml depth": lambda: b"<quiz>" + b"<a>" * 3 * 10**6,
    "csv rows": lambda: b"id,b\n" + b"q,1\n" * 2 * 10**6,
    "csv columns": lambda: b"id,b\nq,1\n" + b"," * 10**7,
    "csv quoted columns": lambda: b"id,b\nq,1\n" + (b'"\n"' + b"," * 10**4) * 10**3,
    "gift lines": lambda: b"::a::Q{T}" + b"\n" * 6 * 10**6,
    "aiken lines": lambda: b"Q\nA. a\nB. b\nANSWER: A\n" + b"x\n" * 10**6,
    "xlsx far cell": lambda: build_raw_workbook(
        b'<row><c r="A1"><v>1</v></c><c r="S1000000"><v>1</v></c></row>'
    ),
    "xlsx implicit cells": lambda: build_raw_workbook(
        b"<row>" + b"<c><v>1</v></c>" * 10**4 + b"</row>" + b"<row><c><v>1</v></c></row>" * 10**4
    ),
    "xlsx shared string": lambda: build_raw_workbook(
        b'<row><c t="s"><v>0</v></c></row>' * 10**4, b"<si><t>%s</t></si>" % (b"x" * 10**5)
    ),
}


@pytest.mark.parametrize("name", OVERSIZED_FILES)
def test_oversized_file_is_rejected_in_bounded_memory(name):
    data = OVERSIZED_FILES[name]()
    tracemalloc.start()
    try:
        with pytest.raises((TooLarge, InvalidInput), match=r"more|over|almost empty"):
            read_bank(data)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 40 * 2**20 + 4 * len(data)


@pytest.mark.parametrize("chunk_size", [1, 2, 3, 7])
def test_json_strings_do_not_count_as_structure(monkeypatch, chunk_size):
    monkeypatch.setattr(json_limits, "_CHUNK_CHARACTERS", chunk_size)
    monkeypatch.setattr(json_limits, "MAX_VALUES_PER_ITEM", 4)
    items = [{"id": text * 9, "b": 0} for text in ('\\",[', "{é\\", '",\\\\')]
    assert read_bank(json.dumps(items).encode()).items == items
    with pytest.raises(TooLarge, match="One item"):
        read_bank(json.dumps([*items, {"steps": [1, 2, 3, 4]}]).encode())


@pytest.mark.parametrize(
    ("start", "unusable_question", "end"),
    [
        (b"<quiz>", b"<question/>", b"</quiz>"),
        (b"<quiz>", b'<question type="multichoice"/>', b"</quiz>"),
        (b"<questestinterop>", b"<item/>", b"</questestinterop>"),
        (b"::usable::Q?{T}\n\n", b"{}\n\n", b""),
    ],
)
def test_parsing_aborts_after_too_many_unusable_questions(
    monkeypatch, start, unusable_question, end
):
    monkeypatch.setattr(question, "MAX_UNUSABLE_QUESTIONS", 100)
    with pytest.raises(InvalidInput, match=r"unusable questions among its first 10[12]\."):
        read_bank(start + unusable_question * 1000 + end)


def test_unusable_questions_mixed_with_usable_ones_are_skipped(monkeypatch):
    monkeypatch.setattr(question, "MAX_UNUSABLE_QUESTIONS", 100)
    bank = read_bank(b"Q?{T}\n\n{}\n\n{}\n\n" * 200)
    assert (len(bank.items), len(bank.skipped)) == (200, 400)
