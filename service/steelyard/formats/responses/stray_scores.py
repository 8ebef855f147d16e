"""Detect rare values adjacent to a rating scale, such as one 0 or 6 among scores of 1 to 5."""

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import InvalidInput
from steelyard.formats.responses.response_reader import Responses
from steelyard.formats.tables.table_reader import MAX_REPORTED_CELLS

_MAX_OUTLIER_FRACTION = 0.03
# A real scale's tail declines gradually: each ratio of adjacent counts is near the previous one.
_MIN_RATIO_INCREASE = 5
_MIN_RATIO = 8


def reject_outlier_scores(responses: Responses) -> None:
    """Reject a rare 0, which adds a category to every item, or a maximum that only one item has.

    The data cannot determine whether such a value is a score; either error biases difficulties.
    """
    score, item_count = responses.score, len(responses.items)
    min_score, max_score = int(score.min()), int(score.max())
    if min_score == 0 and max_score > 1:
        is_in_all_items = len(np.unique(responses.item[score == 0])) == item_count
        if not is_in_all_items and _is_abrupt_tail(np.bincount(score)):
            raise _build_error(responses, 0, 1, max_score)
    if max_score - min_score > 2 and item_count > 2:
        item_max_scores = np.zeros(item_count, score.dtype)
        np.maximum.at(item_max_scores, responses.item, score)
        if np.sum(item_max_scores == max_score - 1) == item_count - 1:
            item_scores = score[responses.item == item_max_scores.argmax()]
            if _is_abrupt_tail(np.bincount(item_scores)[::-1]):
                raise _build_error(responses, max_score, min_score, max_score - 1)


def _is_abrupt_tail(counts: NDArray[np.intp]) -> bool:
    """Whether `counts[0]` is abnormally rare. `counts` are score frequencies from one end."""
    last, second, third = counts[:3].tolist()
    is_rare = last <= _MAX_OUTLIER_FRACTION * counts.sum() and second >= _MIN_RATIO * last
    return bool(is_rare and third and second / last > _MIN_RATIO_INCREASE * third / second)


def _build_error(responses: Responses, outlier: int, low: int, high: int) -> InvalidInput:
    indices = np.flatnonzero(responses.score == outlier)
    return InvalidInput(
        f"The scores range from {low} to {high}, but {len(indices):,} of {len(responses):,} are "
        f"{outlier}. If {outlier} is a code or a typo, list it in the option `missing`. "
        f"If it is a score, set the option `scale` to {min(low, outlier)}-{max(high, outlier)}.",
        (
            responses.table.error(
                responses.row[index], f"{responses.items[responses.item[index]]}: {outlier}."
            )
            for index in indices[:MAX_REPORTED_CELLS]
        ),
    )
