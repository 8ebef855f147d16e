"""A response file as the answers that calibration and health checks take."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from steelyard.calibration import (
    Answers,
    Choices,
    DifGroups,
)
from steelyard.errors import InvalidInput
from steelyard.formats.responses.response_columns import find_person_column
from steelyard.formats.responses.response_reader import Responses, read_responses
from steelyard.formats.responses.session_export import is_session_export
from steelyard.formats.responses.stray_scores import reject_outlier_scores
from steelyard.formats.tables.cells import is_missing
from steelyard.formats.tables.table_reader import Table, read_table
from steelyard.irt.arrays import Ints


class Sample(NamedTuple):
    answers: Answers
    groups: DifGroups | None
    choices: Choices | None
    notes: list[str]


def read_sample(
    data: bytes, reading: Mapping[str, Any], group: str | None, choice: str | None
) -> Sample:
    """Scores, with each person's `group` and each answer's `choice` from the columns so named."""
    responses = read_responses(data, **reading)
    group = group or next(
        (name for name in responses.side_columns if name.lower() == "group"), None
    )
    groups = choices = None
    if group:
        labels, member = responses.groups(group)
        groups = DifGroups(member, labels)
    if choice:
        labels, option = responses.labels(choice)
        choices = Choices(option, labels)
    return Sample(build_answers(responses, from_zero=True), groups, choices, responses.notes)


def read_keyed_sample(
    data: bytes, reading: Mapping[str, Any], group: str | None, key: str
) -> Sample:
    """A row for each person with the option chosen on each item, marked by `key`."""
    table = read_table(data, encoding=reading.get("encoding"), sheet=reading.get("sheet"))
    others = {table.position(name) for name in [*reading.get("ignore", ()), *filter(None, [group])]}
    others.add(-1 if (at := find_person_column(table, reading.get("person"))) is None else at)
    columns = [at for at in range(len(table.header)) if at not in others]
    keys = re.split(r"[\s,;]+", key.strip().upper())
    keys = list(keys[0]) if len(keys) == 1 else keys
    if len(keys) != len(columns):
        raise InvalidInput(
            f"The key has {len(keys)} options, but the file has {len(columns)} item columns. "
            "Give any column that is no item in `ignore`."
        )
    labels: dict[str, int] = {}
    absent = {code.upper() for code in reading.get("missing", ())}
    chosen = np.column_stack([_numbered(table, at, labels, absent) for at in columns])
    right = np.array([labels.setdefault(option, len(labels)) for option in keys])
    person, item = np.nonzero(chosen >= 0)
    option = chosen[person, item]
    answers = Answers(person, item, option == right[item], [table.header[at] for at in columns])
    groups = None
    if group:
        names: dict[str, int] = {}
        groups = DifGroups(_numbered(table, table.position(group), names, set()), list(names))
    return Sample(answers, groups, Choices(option, list(labels)), list(table.notes))


def _numbered(table: Table, column: int, numbers: dict[str, int], absent: set[str]) -> Ints:
    """Each row's number for its cell in capitals, or -1. New cells are added to `numbers`."""
    cells, index = table.factorize_column(column)
    found = [
        -1 if is_missing(cell) or cell in absent else numbers.setdefault(cell, len(numbers))
        for cell in map(str.upper, cells)
    ]
    return np.array(found, np.int32)[index]


def build_answers(responses: Responses, from_zero: bool) -> Answers:
    score = responses.score
    if responses.score_range:
        score = score - responses.score_range[0]
    elif not is_session_export(responses.table):
        reject_outlier_scores(responses)
        if from_zero and score.min() == 1 < score.max():
            responses.notes.append("No score is 0, so scores are counted from 1: a 1 is read as 0.")
            score = score - 1
    return Answers(responses.person, responses.item, score, responses.items)
