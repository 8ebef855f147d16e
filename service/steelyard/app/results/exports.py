"""A test's results and responses as streamed CSV."""

from collections.abc import Iterator
from typing import Any

from steelyard.app.banks import bank_version
from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.designs import definitions
from steelyard.app.results import records
from steelyard.app.service import Service
from steelyard.formats.tables.csv_writer import stream_csv
from steelyard.pacing import yielding
from steelyard.store.banks import designs
from steelyard.store.keys import BankKeys
from steelyard.store.sessions.session_record import Session

_SESSION = ("test", "test_version", "bank_version", "status", "stop_reason", "answered")
_RESULT = (
    "scaled_score",
    "grade",
    "passed",
    "number_right",
    "scored_items",
    "extreme",
    "blueprint_met",
)
_SUBSCORE_COLUMNS = ("theta", "se", "scaled_score", "scaled_low", "scaled_high", "scored_items")
_STEP = ("item", "score", "position", "outcome", "trial", "answer", "theta", "se", "seconds", "at")

RESULT_COLUMNS = (
    *("session", "examinee", "group", *_SESSION, "result", "theta", "se", "low", "high", "band"),
    *(*_RESULT, "corrected", "original_theta", "started_at", "finished_at"),
    *("scaled_low", "scaled_high", "pass_probability", "cut_grade", "unreached_items"),
    *("person_fit_lz", "misfit"),
)
RESPONSE_COLUMNS = ("session", "examinee", "group", *_STEP, "original_score", "void")


def results(service: Service, tenant: str, test: str) -> Iterator[bytes]:
    subscores = _list_subscores(service, tenant, test)
    columns = [f"{tag}:{value}:{name}" for tag, value in subscores for name in _SUBSCORE_COLUMNS]
    rows = (
        (*_result_row(service, session), *_get_subscore_cells(session, subscores))
        for session in records.of_test(service, tenant, test)
    )
    return stream_csv((*RESULT_COLUMNS, *columns), rows)


def _list_subscores(service: Service, tenant: str, name: str) -> list[tuple[str, str]]:
    """Each tag and value that a result reports. Sessions are scanned only if a design has any."""
    test = definitions.entry(service, tenant, name)
    versions = (
        version
        for tag in test["tags"]
        for version in designs.list_versions(service.database, BankKeys(tag), test["uid"])
    )
    if not any((version["design"].get("report") or {}).get("subscores") for version in versions):
        return []
    sessions = yielding(records.of_test(service, tenant, name))
    return sorted({label for session in sessions for label in _index_subscores(session)})


def _index_subscores(session: Session) -> dict[tuple[str, str], dict[str, Any]]:
    subscores = (session.result or {}).get("subscores", ())
    return {(subscore["tag"], subscore["value"]): subscore for subscore in subscores}


def _get_subscore_cells(session: Session, labels: list[tuple[str, str]]) -> Iterator[Any]:
    subscores = _index_subscores(session)
    for label in labels:
        subscore = subscores.get(label, {})
        low, high = subscore.get("scaled_interval") or (None, None)
        yield from map({**subscore, "scaled_low": low, "scaled_high": high}.get, _SUBSCORE_COLUMNS)


def responses(service: Service, tenant: str, test: str) -> Iterator[bytes]:
    return stream_csv(
        RESPONSE_COLUMNS, _response_rows(service, records.of_test(service, tenant, test))
    )


def _who(session: Session) -> tuple[Any, ...]:
    return session.id, session.head.get("examinee"), session.head.get("group")


def _result_row(service: Service, session: Session) -> tuple[Any, ...]:
    """A running session has no score yet, so its estimate is left out."""
    summary = records.summary(service, session)
    result = summary["result"] or {}
    amended = session.ending is not None and result != session.ending["result"]
    return (
        *_who(session),
        *(summary[field] for field in _SESSION),
        *(result.get(field) for field in ("status", "theta", "se")),
        *(result.get("interval") or (None, None)),
        (result.get("band") or {}).get("name"),
        *(result.get(field) for field in _RESULT),
        result.get("corrected", False),
        session.ending["result"]["theta"] if amended and session.ending else None,
        summary["started_at"],
        summary["finished_at"],
        *(result.get("scaled_interval") or (None, None)),
        *map(result.get, ("pass_probability", "cut_grade", "unreached_items")),
        *map((result.get("person_fit") or {}).get, ("lz", "misfit")),
    )


def _response_rows(service: Service, sessions: Iterator[Session]) -> Iterator[tuple[Any, ...]]:
    bank: BankVersion | None = None
    for session in sessions:
        # Only ids are needed, and a later version has all those of an earlier one.
        if (
            bank is None
            or bank.keys.tag != session.keys.tag
            or (session.log_bytes and session.log["item"].max() >= len(bank.entries))
        ):
            bank = bank_version.load(service, session.keys, session.head["bank"])
        who, void = _who(session), session.is_void
        for step in records.steps(bank, session):
            if isinstance(step["answer"], list):
                step["answer"] = "|".join(step["answer"])
            yield (*who, *(step[field] for field in _STEP), step["original_score"], void)
