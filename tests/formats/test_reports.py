"""Warnings and error messages of the readers."""

import pytest

from steelyard.app.banks.file_validation import load_bank
from steelyard.errors import InvalidInput
from steelyard.formats.tables.table_reader import read_table


@pytest.mark.parametrize(
    ("item", "file_encoding", "encoding_option", "expects_warning"),
    [
        ("ёж", "cp1251", None, True),
        ("élève", "cp1252", None, True),
        ("ёж", "cp1251", "cp1251", False),
        ("plain", "cp1252", None, False),
        ("élève", "utf-8", None, False),
        ("élève", "utf-16", None, False),
    ],
)
def test_windows_1252_fallback_emits_warning(item, file_encoding, encoding_option, expects_warning):
    data = f"id,b\n{item},1\nq2,-1\n".encode(file_encoding)
    bank = load_bank(data, {"encoding": encoding_option} if encoding_option else {})
    for notes in (bank.warnings, read_table(data, encoding=encoding_option).notes):
        assert ["`encoding`" in note for note in notes] == [True] * expects_warning


def test_json_body_error_refers_to_bank():
    with pytest.raises(InvalidInput, match=r"^The bank has 1 error"):
        load_bank(b'{"items": [{"id": "q1"}]}')
