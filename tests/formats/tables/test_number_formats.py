import io

import openpyxl
import pytest

from tests.formats.samples import (
    build_workbook,
    get_correct_option_texts,
    get_rejection_message,
    load_sample_bank,
)


def build_question_workbook(cells, **formats):
    """Put a question in row 3 of the second sheet, with column A empty and options in E and F."""
    rows = [["Title"], [None, "Item", "Difficulty", "Question", "A", "B", "Key"]]
    data = build_workbook(Notes=[["Read me"]], Bank=[*rows, [None, "q", 0.125, "Which?", *cells]])
    workbook_file, buffer = openpyxl.load_workbook(io.BytesIO(data)), io.BytesIO()
    for column, code in formats.items():
        workbook_file["Bank"][f"{column}3"].number_format = code
    workbook_file.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("code", ["0.0%", "0%", "# ?/?", "0.0", "0.000", '0.00" kg"', "h:mm"])
def test_option_altered_by_number_format_is_rejected(code):
    message = get_rejection_message(build_question_workbook([4, 0.25, "A"], F=code))
    assert "line 3: Item 'q': The column B stores" in message
    assert "as text" in message


def test_formats_that_preserve_question_text_are_accepted():
    item = load_sample_bank(
        build_question_workbook([0.25, "25%", "A"], C="0.0", D="0%", E="0.00", F="0%", G="@")
    ).items[0]
    assert (get_correct_option_texts(item), item["b"]) == (["0.25"], 0.125)


def test_numeric_key_format_must_preserve_value():
    assert "The column Key stores 0.25" in get_rejection_message(
        build_question_workbook([None, None, 0.25], G="0%")
    )
    assert "The column Key stores 3.14159" in get_rejection_message(
        build_question_workbook([None, None, 3.14159], G="0.00")
    )
    item = load_sample_bank(
        build_question_workbook([None, None, 1000], E="0%", G="#,##0.00")
    ).items[0]
    assert item["content"]["key"][0]["value"] == 1000
