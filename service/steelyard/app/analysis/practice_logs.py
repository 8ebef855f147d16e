"""A file of practice answers, with their times and skills."""

from datetime import UTC, datetime

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.formats.responses.response_reader import Responses, read_responses
from steelyard.formats.tables.table_reader import truncate_text
from steelyard.irt.arrays import Floats
from steelyard.ratings import PracticeLog
from steelyard.ratings.elo import count_previous_occurrences

_TIME_NAMES = ("timestamp", "answered_at", "at", "datetime", "date", "seconds", "time")
_SKILL_NAMES = ("skill", "skill_id", "skill_name", "topic", "concept", "kc", "tag")
_SECONDS_APART = 20
# As seconds since 1970, these would be in 1973 and in the year 5138.
_EPOCH_SECONDS = 1e8, 1e11


def read_practice_log(
    data: bytes, *, time: str | None = None, skill: str | None = None, **roles: str | None
) -> tuple[PracticeLog, list[str]]:
    """The answers in order of time, and notes for the user. `roles` name the other columns."""
    person, item, score = map(roles.get, ("person", "item", "score"))
    responses = read_responses(data, person=person, item=item, score=score, learners=True)
    if responses.layout != "long":
        raise InvalidInput("A practice log has one row per answer, with person, item and score.")
    notes = list(responses.notes)
    skills = None
    if skill := skill or _side_column(responses, _SKILL_NAMES):
        skills = responses.labels(skill)[1] + 1
        notes.append(f"Skills are read from {skill!r}.")
    if column := time or _side_column(responses, _TIME_NAMES):
        seconds = _seconds(responses, column)
        if time is None and seconds.max() < _EPOCH_SECONDS[0]:
            _refuse_durations(responses, seconds, column)
        notes.append(f"Times are read from {column!r}.")
    else:
        seconds = _SECONDS_APART * count_previous_occurrences(responses.person).astype(float)
        notes.append(f"There is no column of times, so answers count as {_SECONDS_APART} s apart.")
    log = PracticeLog(responses.person, responses.item, responses.score, seconds, skills)
    return (log.take(np.argsort(seconds, kind="stable")) if column else log), notes


def _side_column(responses: Responses, names: tuple[str, ...]) -> str | None:
    found = (responses.table.find(name) for name in names)
    headers = (responses.table.header[at] for at in found if at is not None)
    return next((header for header in headers if header in responses.side_columns), None)


def _seconds(responses: Responses, column: str) -> Floats:
    if responses.table.compute_numeric_fraction(column) > 0.5:
        seconds = responses.numbers(column)
        seconds = seconds / 1000 if (seconds > _EPOCH_SECONDS[1]).any() else seconds
    else:
        texts, index = responses.labels(column)
        seconds = np.array([*map(_instant, texts), np.nan])[index]
    if len(bad := responses.row[np.isnan(seconds)]):
        cell = truncate_text(responses.table.text(column)[bad[0]])
        detail = f"{column}: {cell!r} is no time. Give seconds, or a date as 2027-01-31T09:30:00."
        raise InvalidInput(detail, [responses.table.error(bad[0], detail)])
    return seconds


def _instant(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _refuse_durations(responses: Responses, seconds: Floats, column: str) -> None:
    order = np.argsort(responses.person, kind="stable")
    same_person = np.diff(responses.person[order]) == 0
    if ((np.diff(seconds[order]) < 0) & same_person).sum() > 0.1 * same_person.sum():
        raise InvalidInput(
            f"The column {column!r} often runs backwards, so it may hold how long answers took, "
            "not when they were given. Name the column of times with --time, or remove this one."
        )
