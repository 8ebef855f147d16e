"""Missing-value codes in a training table are excluded from training."""

import numpy as np
import pytest

from steelyard.app.predictors.training_tables import TableFile, training_rows
from steelyard.formats.tables.missing_codes import find_missing_codes
from steelyard.prediction import Options

LOGITS = np.random.default_rng(0).normal(0, 1.2, 60).round(2)
WORD_COUNTS = np.random.default_rng(0).integers(40, 160, 60)


@pytest.mark.parametrize(
    ("values", "extra", "expected"),
    [
        (LOGITS, [-9, -9, -9], [-9]),
        (LOGITS, [99], [99]),
        (LOGITS, [-99, -98, -98, np.nan], [-99, -98]),
        (WORD_COUNTS, [-999, -999, 99], [-999]),
        (WORD_COUNTS, [-1, -1], [-1]),
        ([0, 1] * 20, [9, 9], [9]),
        (LOGITS, [-1, -1], []),
        ([0, 1] * 20, [-1] * 10, []),
        (list(range(9)) * 4, [9, 9], []),
        (WORD_COUNTS, [700, 700], []),
    ],
)
def test_only_outlying_conventional_codes_are_detected(values, extra, expected):
    assert find_missing_codes(np.array([*values, *extra], float)) == expected


@pytest.mark.parametrize(
    ("missing", "expected_tail", "expected_note_count"),
    [
        ([], [np.nan, np.nan, 5.5], 1),
        (["-9", "5.50"], [np.nan, np.nan, np.nan], 0),
        (["none"], [-9, -9, 5.5], 0),
    ],
)
def test_table_file_clears_codes(missing, expected_tail, expected_note_count):
    lines = (f"q{index},{value}" for index, value in enumerate([*LOGITS, -9, -9.0, 5.5]))
    file = TableFile("\n".join(["id,b", *lines]).encode(), None, None, missing)
    np.testing.assert_equal(file.read_numbers(1)[-3:], expected_tail)
    assert len(file.table.notes) == expected_note_count


@pytest.mark.parametrize(("code_count", "expected_row_count"), [(3, 60), (20, 80)])
@pytest.mark.parametrize("missing", [[], ["-999"]])
def test_rows_with_a_feature_code_are_dropped_if_few(missing, code_count, expected_row_count):
    lines = [f"{words},{b}" for words, b in zip(WORD_COUNTS, LOGITS, strict=True)]
    data = "\n".join(["words,b", *lines, *["-999,0.5"] * code_count]).encode()
    rows, _, _ = training_rows(TableFile(data, None, None, missing), "b", Options())
    assert len(rows.columns["words"]) == expected_row_count
    assert np.nanmin(rows.columns["words"]) == WORD_COUNTS.min()
