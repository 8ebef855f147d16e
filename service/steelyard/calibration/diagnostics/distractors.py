"""Distractor analysis of multiple-choice items."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from steelyard.calibration.answers import Answers
from steelyard.irt.arrays import Bools, Floats, Ints

MIN_OPTION_RESPONSES = 10
MIN_ABILITY_Z = 3.0
_UNSELECTED_OPTION = {
    "answers": 0,
    "share": 0.0,
    "right": None,
    "ability": None,
    "abler_than_key": False,
}


class Choices(NamedTuple):
    """`option` indexes `labels` for each response in input order, with -1 for none.

    `offered` lists each item's options by id, so that unselected options are reported too.
    """

    option: Ints
    labels: Sequence[str]
    offered: Mapping[str, Sequence[str]] = {}


def analyze_distractors(
    answers: Answers, choices: Choices, ability: Floats
) -> dict[str, list[dict[str, Any]]]:
    """Return option statistics by item. `abler_than_key` marks a possible true key."""
    option = answers.align_values(choices.option)
    selected = option >= 0
    pair = answers.item[selected].astype(np.int64) * len(choices.labels) + option[selected]
    pairs, index, counts = np.unique(pair, return_inverse=True, return_counts=True)
    theta = ability[selected].astype(float)
    scores, means, squares = (
        np.bincount(index, values) / counts for values in (answers.score[selected], theta, theta**2)
    )
    indices_by_item: dict[str, dict[str, int]] = defaultdict(dict)
    for pair_index, code in enumerate(pairs.tolist()):
        item, label = divmod(code, len(choices.labels))
        indices_by_item[answers.items[item]][choices.labels[label]] = pair_index

    options_by_item = {}
    for item_id, index_by_label in indices_by_item.items():
        indices = list(index_by_label.values())
        rows = dict(
            zip(
                index_by_label,
                _summarize_options(
                    counts[indices], scores[indices] > 0.5, means[indices], squares[indices]
                ),
                strict=True,
            )
        )
        names = dict.fromkeys([*choices.offered.get(item_id, ()), *sorted(rows)])
        options_by_item[item_id] = [
            {"option": name, **rows.get(name, _UNSELECTED_OPTION)} for name in names
        ]
    return options_by_item


def _summarize_options(
    counts: Ints, is_key: Bools, means: Floats, squares: Floats
) -> Iterator[dict[str, Any]]:
    """Flag a distractor whose mean ability exceeds the key's, and significantly the item mean."""
    proportions = counts / counts.sum()
    mean = proportions @ means
    error = np.sqrt(np.maximum(proportions @ squares - mean**2, 0) * (1 - proportions) / counts)
    suspect = ~is_key & (counts >= MIN_OPTION_RESPONSES) & (means - mean > MIN_ABILITY_Z * error)
    suspect &= means > means[is_key].max(initial=-np.inf)
    for index, ability in enumerate(means.tolist()):
        yield {
            "answers": int(counts[index]),
            "share": float(proportions[index]),
            "right": bool(is_key[index]),
            "ability": None if math.isnan(ability) else ability,
            "abler_than_key": bool(suspect[index]),
        }
