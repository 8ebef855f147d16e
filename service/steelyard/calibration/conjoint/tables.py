"""Count tables, built from counts or by grouping responses."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelyard.calibration.conjoint.additive import (
    MISSING,
    Counts,
    Floats,
    GroupedResponses,
    fit_effects,
)
from steelyard.errors import InvalidInput

MAX_SIDE = 100
MAX_CELLS = 2500
MAX_TRIALS = 10**9
_MAX_DEFAULT_ROWS = 10
_MAX_DEFAULT_COLUMNS = 30
_RESPONSES_PER_CELL = 40
# Beyond this many items, fixing a sum score changes the variance of a response by under 2%.
_MAX_SHORT_TEST_LENGTH = 50
_MAX_FIXED_FORMS = 40
_ADAPTIVE_CORRELATION = 0.6


@dataclass(frozen=True)
class CountTable:
    """Successes and trials of groups of persons (rows) on items or groups of items (columns)."""

    right: Counts
    trials: Counts
    answers: GroupedResponses | None = None

    @classmethod
    def of(cls, right: ArrayLike, trials: ArrayLike) -> CountTable:
        """Validate the counts. `trials` is a scalar, one value per row, or one value per cell."""
        try:
            successes, trial_counts = np.array(right, dtype=float), np.array(trials, dtype=float)
            trial_counts = np.broadcast_to(
                trial_counts[:, None] if trial_counts.ndim == 1 else trial_counts, successes.shape
            )
        except TypeError, ValueError:
            raise InvalidInput(
                "The successes must be a table of numbers with rows of equal length, and the "
                "trials one number, one for each row, or one for each cell."
            ) from None
        if successes.ndim != 2 or min(successes.shape) < 3:
            raise InvalidInput(
                f"The table has shape {successes.shape}; it needs at least three rows and three "
                "columns."
            )
        _check_size(*successes.shape)
        is_integer = (successes == np.floor(successes)) & (trial_counts == np.floor(trial_counts))
        invalid = np.argwhere(
            ~(
                is_integer
                & (successes >= 0)
                & (successes <= trial_counts)
                & (trial_counts <= MAX_TRIALS)
            )
        )
        if len(invalid):
            row, column = invalid[0]
            raise InvalidInput(
                f"Row {row + 1}, column {column + 1} has {successes[row, column]:g} successes in "
                f"{trial_counts[row, column]:g} trials. Counts are whole numbers up to "
                f"{MAX_TRIALS:,}, with no more successes than trials."
            )
        return cls(successes.astype(np.int64), trial_counts.astype(np.int64))


@dataclass(frozen=True)
class Grouping:
    """Each person's `row` (-1 for a zero or perfect score), and each item's `column`."""

    table: CountTable
    row: Counts
    column: Counts


def group_responses(
    person: NDArray[np.integer],
    item: NDArray[np.integer],
    score: ArrayLike,
    rows: int | None = None,
    columns: int | None = None,
    difficulty: ArrayLike | None = None,
) -> Grouping:
    """Pool dichotomous responses into groups of about equal size, by ability and difficulty.

    Persons are ordered by their Rasch ability, which on complete data is the order of their sum
    scores, and persons of equal ability are in one group. Items are ordered by `difficulty` if it
    is specified, for example by a theory, and otherwise by the data. Only a person's first
    response to an item is used.
    """
    correct = np.asarray(score)
    if not len(correct) or not np.isin(correct, (0, 1)).all():
        raise InvalidInput("Conjoint checks need responses scored 0 or 1.")
    person, item, correct = (values.astype(np.int64) for values in (person, item, correct))
    if (np.diff(np.sort(person << 32 | item)) == 0).any():
        first = np.sort(np.unique(person << 32 | item, return_index=True)[1])
        person, item, correct = person[first], item[first], correct[first]
    ability, easiness = fit_effects(person, item, correct, np.ones_like(correct))
    _reject_adaptive_log(person, item, ability, easiness)
    if difficulty is not None:
        easiness = -np.asarray(difficulty, dtype=float)
    total = np.bincount(person, correct)
    non_extreme = (total > 0) & (total < np.bincount(person))
    included = non_extreme[person]
    cell_count = int(included.sum()) // _RESPONSES_PER_CELL
    columns = min(columns or int(np.clip(cell_count // 5, 3, _MAX_DEFAULT_COLUMNS)), len(easiness))
    rows = rows or int(np.clip(cell_count // columns, 3, _MAX_DEFAULT_ROWS))
    _check_size(rows, columns)
    row = np.full(len(ability), -1)
    row[non_extreme] = _assign_quantile_groups(ability[non_extreme].round(8), rows)
    column = np.argsort(np.argsort(easiness, kind="stable")) * columns // len(easiness)
    shape = int(row.max()) + 1, columns
    if min(shape) < 3:
        raise InvalidInput(
            f"The responses give {shape[0]} ability groups and {columns} item groups, and the "
            "checks need three of each. Persons with zero or perfect scores are excluded."
        )
    cell = (row[person] * columns + column[item])[included]
    correct_counts, trials = (
        np.bincount(cell, weights, shape[0] * columns).reshape(shape)
        for weights in (correct[included], None)
    )
    table = CountTable.of(correct_counts, trials)
    if len(column) <= _MAX_SHORT_TEST_LENGTH:
        scores = np.full((len(column), len(row)), MISSING, np.int8)
        scores[item, person] = correct
        table = replace(
            table, answers=GroupedResponses(scores[:, non_extreme], row[non_extreme], column)
        )
    return Grouping(table, row, column)


def _reject_adaptive_log(person: Counts, item: Counts, ability: Floats, easiness: Floats) -> None:
    """Raise if item difficulty correlates with ability, except in a few fixed forms."""
    response_counts = np.bincount(person)
    present = response_counts > 0
    mean_difficulty = -np.bincount(person, easiness[item])[present] / response_counts[present]
    if len(np.unique(mean_difficulty.round(8))) <= _MAX_FIXED_FORMS or not np.ptp(ability[present]):
        return
    ranks = [
        np.unique(values, return_inverse=True)[1] for values in (mean_difficulty, ability[present])
    ]
    if np.min(np.corrcoef(ranks)) > _ADAPTIVE_CORRELATION:
        raise InvalidInput(
            "The items appear to be selected adaptively: difficulty correlates with ability. "
            "The responses then depend on item selection, which inflates the false positive "
            "rate. Use fixed forms, or randomly selected items."
        )


def _assign_quantile_groups(values: Floats, groups: int) -> Counts:
    """Return ascending group indices. Ties are in one group, so there may be fewer `groups`."""
    distinct, level, size = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) <= groups:
        return level
    midranks = np.cumsum(size) - size / 2
    return np.unique(midranks * groups // len(values), return_inverse=True)[1][level]


def _check_size(rows: int, columns: int) -> None:
    if max(rows, columns) > MAX_SIDE or rows * columns > MAX_CELLS:
        raise InvalidInput(
            f"A table of {rows} by {columns} is too large: the limits are {MAX_SIDE} rows or "
            f"columns and {MAX_CELLS:,} cells. Pool some of them."
        )
