"""Item evidence: response counts that can be added in any order.

A response is binned in a cell: its score, and the mean and SD of the person's leave-one-out
ability. A rating is a function of an item's counts and its prior, so it does not depend on the
order of sessions, and it can be recomputed when the item is edited.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from steelyard.irt import Items
from steelyard.irt.arrays import Bools, Floats, Ints

BIN_WIDTH = 0.2
_MAX_MEAN_BIN = 600
_SD_BIN_COUNT = 32
_SCORE_COUNT = 32
_NODES = np.linspace(-6, 6, 61)
_BATCH_SIZE = 4096


class Normal(NamedTuple):
    mean: Floats
    sd: Floats


class ResponseLog(NamedTuple):
    """Responses in long format, sorted by person index, which starts at 0."""

    person: Ints
    item: Ints
    score: Ints


class Evidence(NamedTuple):
    """Item `item[n]` has `times[n]` responses in cell `cell[n]`."""

    item: Ints
    cell: Ints
    times: Ints

    @classmethod
    def tally(cls, item: Ints, cell: Ints, times: Ints | None = None) -> Evidence:
        """Sum the counts of each (item, cell) pair, and drop pairs whose sum is zero."""
        pairs, inverse_indices = np.unique(item.astype(np.int64) << 32 | cell, return_inverse=True)
        total = np.bincount(inverse_indices, times, len(pairs)).astype(np.int64)
        pairs = pairs[total != 0]
        return cls(pairs >> 32, pairs & 0xFFFFFFFF, total[total != 0])

    def add_counts(self, other: Evidence, sign: int = 1) -> Evidence:
        signed = other._replace(times=sign * other.times)
        return Evidence.tally(*map(np.concatenate, zip(self, signed, strict=True)))


def encode_cells(ability: Normal, score: Ints) -> Ints:
    mean_bin = np.clip(np.rint(ability.mean / BIN_WIDTH), -_MAX_MEAN_BIN, _MAX_MEAN_BIN).astype(
        np.int64
    )
    sd_bin = np.minimum(np.rint(ability.sd / BIN_WIDTH), _SD_BIN_COUNT - 1).astype(np.int64)
    # Zigzag encoding: typical abilities get small integers, which use less memory in Redis.
    zigzag_bin = 2 * np.abs(mean_bin) - (mean_bin < 0)
    cells: Ints = (zigzag_bin * _SD_BIN_COUNT + sd_bin) * _SCORE_COUNT + score
    return cells


def decode_cells(cell: Ints) -> tuple[Normal, Ints]:
    ability_code, score = np.divmod(cell, _SCORE_COUNT)
    zigzag_bin, sd_bin = np.divmod(ability_code, _SD_BIN_COUNT)
    mean_bin = np.where(zigzag_bin % 2, -(zigzag_bin + 1) // 2, zigzag_bin // 2)
    return Normal(mean_bin * BIN_WIDTH, sd_bin * BIN_WIDTH), score


def match_cells(evidence: Evidence, item: Ints, cell: Ints) -> Evidence:
    """Return the subset of `evidence` with one response for each pair of `item` and `cell`.

    A refit may have moved a response, so an empty cell is replaced by the item's cell with the same
    score and the nearest ability. A response with no such cell is omitted.
    """
    available: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
    for index, stored_cell, count in zip(*(column.tolist() for column in evidence), strict=True):
        available[index, stored_cell % _SCORE_COUNT][stored_cell] = count
    responses = sorted(
        zip(item.tolist(), cell.tolist(), strict=True),
        key=lambda pair: not available[pair[0], pair[1] % _SCORE_COUNT][pair[1]],
    )
    matched = []
    for index, target in responses:
        counts = available[index, target % _SCORE_COUNT]
        if not counts[target]:
            if not (candidates := list(+counts)):
                continue
            ability, _ = decode_cells(np.array([*candidates, target]))
            distance = np.abs(ability.mean[:-1] - ability.mean[-1])
            target = candidates[int(distance.argmin())]
        counts[target] -= 1
        matched.append((index, target))
    return Evidence.tally(*np.array(matched, np.int64).reshape(-1, 2).T)


def compute_attenuation(a: Floats | float, variance: Floats | float) -> Floats:
    """Return the factor by which normal error in ability or difficulty attenuates the slope.

    1 / sqrt(1 + pi a^2 variance / 8) (MacKay, 1992).
    """
    return np.asarray(1 / np.sqrt(1 + np.pi / 8 * a**2 * variance))


def estimate_leave_one_out_abilities(
    items: Items, difficulty: Normal, log: ResponseLog, prior: Normal, trusted: Bools | None = None
) -> Normal:
    """Return the leave-one-out ability for each response in `log`.

    `difficulty` is per item and `prior` per person. Only responses selected by the mask `trusted`
    (default: all) contribute. Excluding each response from its own ability estimate prevents scale
    inflation under adaptive item selection.
    """
    ability = Normal(np.empty(len(log.item)), np.empty(len(log.item)))
    starts = np.flatnonzero(np.diff(log.person, prepend=-1))
    batch_starts = starts[np.unique(starts // _BATCH_SIZE, return_index=True)[1]].tolist()
    for start, end in zip(batch_starts, [*batch_starts[1:], len(log.item)], strict=True):
        batch = slice(start, end)
        person, item = log.person[batch], log.item[batch]
        administered = items[item[:, None]]
        theta = prior.mean[person, None] + prior.sd[person, None] * _NODES
        attenuation = compute_attenuation(administered.a, difficulty.sd[item, None] ** 2)
        distance = attenuation * (theta - difficulty.mean[item, None])
        log_likelihood = np.log(
            administered.likelihood(administered.b + distance, log.score[batch, None])
        )
        if trusted is not None:
            log_likelihood *= trusted[batch, None]
        _, first_indices, person_indices = np.unique(person, return_index=True, return_inverse=True)
        log_posterior = (np.add.reduceat(log_likelihood, first_indices) - _NODES**2 / 2)[
            person_indices
        ] - log_likelihood
        weight = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))
        mass, first_moment, second_moment = (weight @ _NODES[:, None] ** np.arange(3)).T
        mean = first_moment / mass
        ability.mean[batch] = prior.mean[person] + prior.sd[person] * mean
        ability.sd[batch] = prior.sd[person] * np.sqrt(
            np.maximum(second_moment / mass - mean**2, 0)
        )
    return ability
