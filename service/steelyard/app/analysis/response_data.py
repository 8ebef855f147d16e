"""All the answers given on a bank, as arrays for calibration and health checks."""

from array import array
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from steelyard.app.banks import bank_version
from steelyard.app.banks.bank_version import REMOVED, BankVersion, Item
from steelyard.app.designs import compiled_tests
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.jobs import Progress
from steelyard.app.results import records
from steelyard.app.service import Service
from steelyard.calibration import Answers, Choices, DifGroups
from steelyard.calibration.validation import select_known_fields
from steelyard.domain import marking
from steelyard.store.banks import bank_store, designs
from steelyard.store.sessions.session_record import UNSCORED, Session

_NO_OPTION = -1


class BankLog(NamedTuple):
    """`items` are the bank's own, in the order of the answers' items."""

    items: list[Item]
    answers: Answers
    groups: DifGroups | None
    choices: Choices
    notes: list[str]


class _Marker:
    """Marks stored answers by today's keys, so that those given before a key was mended count."""

    def __init__(self, service: Service, bank: BankVersion) -> None:
        self._service, self._bank = service, bank
        self._marks: dict[tuple[int, str | None, str, str | None], tuple[int, int] | None] = {}
        self.options: dict[str, int] = {}
        self.offered: dict[str, list[str]] = {}

    def version_of(self, session: Session) -> BankVersion:
        return bank_version.load(self._service, session.keys, session.head["bank"])

    def mark(
        self, then: BankVersion, serial: int, answer: Any, locale: str | None
    ) -> tuple[int, int] | None:
        """The score and the option's number, or None if today's key does not fit what was shown."""
        key = serial, then.entries[serial].get("content"), repr(answer), locale
        if key not in self._marks:
            self._marks[key] = self._mark(then, serial, answer, locale)
        return self._marks[key]

    def _mark(
        self, then: BankVersion, serial: int, answer: Any, locale: str | None
    ) -> tuple[int, int] | None:
        shown, content = (
            bank_version.content(self._service, b, serial) for b in (then, self._bank)
        )
        if shown is None or content is None:
            return None
        if shown is not content and marking.compute_options_digest(
            shown.whole
        ) != marking.compute_options_digest(content.whole):
            return None
        if (score := marking.rescore_answer(content.whole, answer, locale)) is None:
            return UNSCORED, _NO_OPTION
        if "options" not in content.whole:
            return score, _NO_OPTION
        if content.whole["type"] == "choice":
            item_id = self._bank.entries[serial]["id"]
            self.offered[item_id] = [option["id"] for option in content.whole["options"]]
        option = " + ".join(answer) if isinstance(answer, list) else answer
        return score, self.options.setdefault(option, len(self.options))


class _Collector:
    """A session is one person. In practice a learner is, as items are chosen by their history."""

    def __init__(self, marker: _Marker) -> None:
        self._marker = marker
        self._learners: dict[str, int] = {}
        self.person, self.serial, self.option = array("i"), array("i"), array("i")
        self.score = array("b")
        self.groups: list[str | None] = []

    def add(self, session: Session, plan: Plan) -> None:
        person = len(self.groups)
        if plan.practice and (learner := session.head.get("examinee")):
            person = self._learners.setdefault(learner, person)
        if person == len(self.groups):
            self.groups.append(session.head.get("group"))
        log = session.log
        serials, scores = log["item"].tolist(), session.compute_evidence_scores().tolist()
        options = [_NO_OPTION] * len(serials)
        if session.answer_lines.strip():
            then = self._marker.version_of(session)
            for place, (serial, answer) in enumerate(zip(serials, session.answers, strict=True)):
                if answer is not None and scores[place] != UNSCORED:
                    marked = self._marker.mark(then, serial, answer, plan.design.get("locale"))
                    scores[place], options[place] = marked or (scores[place], _NO_OPTION)
        self.person.extend([person] * len(serials))
        self.serial.extend(serials)
        self.score.extend(scores)
        self.option.extend(options)


def read_log(
    service: Service, bank: BankVersion, asked: dict[str, Any], progress: Progress
) -> BankLog:
    """Trial answers and unfinished sessions count; misses and voided sessions do not."""
    marker = _Marker(service, bank)
    tested, practised = _Collector(marker), _Collector(marker)
    for session, plan in _sessions(service, bank, asked, progress):
        (practised if plan.practice and "tests" not in asked else tested).add(session, plan)
    notes = []
    if tested.groups and practised.groups:
        notes.append("Practice sessions are left out. Name their tests to count them.")
    collected = tested if tested.groups else practised

    items = [select_known_fields(entry) for entry in bank.entries if entry.get("status") != REMOVED]
    person, serial, score, option = map(
        np.asarray, (collected.person, collected.serial, collected.score, collected.option)
    )
    present = np.array([entry.get("status") != REMOVED for entry in bank.entries], bool)
    highest = np.array([len(entry.get("steps", [0])) for entry in bank.entries], np.int8)
    kept = present[serial] & (score >= 0) & (score <= highest[serial])
    item = (np.cumsum(present, dtype=np.int32) - 1)[serial[kept]]
    answers = Answers(person[kept], item, score[kept], [entry["id"] for entry in items])
    numbers = {label: n for n, label in enumerate(sorted(set(filter(None, collected.groups))))}
    member = np.array([numbers.get(label or "", -1) for label in collected.groups], int)
    groups = DifGroups(member, list(numbers), asked.get("reference_group")) if numbers else None
    if groups is None and (reference := asked.get("reference_group")):
        notes.append(f"DIF was not tested: reference_group={reference!r} has no sessions.")
    choices = Choices(option[kept], list(marker.options), marker.offered)
    return BankLog(items, answers, groups, choices, notes)


def _sessions(
    service: Service, bank: BankVersion, asked: dict[str, Any], progress: Progress
) -> Iterator[tuple[Session, Plan]]:
    """The sessions that count, each with its compiled test."""
    uids = bank_store.list_test_uids(service.database, bank.keys)
    total = sum(designs.read_test_totals(service.database, bank.keys, uid)[0] for uid in uids)
    tests: dict[str, tuple[str, Plan]] = {}
    for index, session in enumerate(records.of_bank(service, bank)):
        progress(min(index / max(total, 1), 1.0))
        # A session begun on a newer version than `bank` may hold items that it does not know.
        in_range = asked.get("from_version", 1) <= session.head["bank_version"] <= bank.version
        if not (in_range and session.length) or (session.result or {}).get("status") == "void":
            continue
        if (design := session.head["design"]) not in tests:
            name = compiled_tests.test_of(service, session).name
            tests[design] = name, compiled_tests.of(service, session)
        name, plan = tests[design]
        if name in asked.get("tests", [name]):
            yield session, plan
