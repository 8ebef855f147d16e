"""Session reads, and the scripts that update sessions atomically."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from steelyard.store import records
from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import TAG_LENGTH, BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions.session_record import PACKED_STEP, Session
from steelyard.store.sessions.timer import Timer

_START = Script("start_session", "cohort", "pick", "attempts")
_ADVANCE = Script("advance_session", "cohort", "pick")
_AMEND = Script("amend_session")
_REVISE = Script("revise_session", "cohort", "pick")
_MOVE = Script("move_session", "versions")
_REOPEN = Script("reopen_session", "cohort", "pick", "attempts")

_FIELDS = ("head", "log", "answers", "pending", "ending", "amendments", "form", "timer", "history")
_REVISABLE_FIELDS = {
    "log": "log_bytes",
    "answers": "answer_lines",
    "amendments": "amendment_bytes",
    "history": "history_bytes",
}
_CANDIDATES_HEADER = struct.Struct("<ddBBH")
_EXPECTED_STATE = struct.Struct("<iiid")
_READS_PER_BATCH = 200


class CandidateList(NamedTuple):
    """Ranked candidates for the next item, as packed int32 serials, and their exposure caps.

    If all are at their limit and `forced` is set, the first is selected and a breach is counted.
    `form` is the shadow test that the session stores for its next step.
    """

    candidates: bytes
    cap: float = 1.0
    range_cap: float = 1.0
    range: int = 0
    forced: bool = False
    form: bytes = b""

    def pack(self) -> bytes:
        header = _CANDIDATES_HEADER.pack(
            self.cap, self.range_cap, self.range, self.forced, len(self.form)
        )
        return header + self.form + self.candidates


class Outcome(NamedTuple):
    """A script's reply: `done` with the next item (-1 if finished), `capped` with the items at
    their exposure limit, `stale` if the state changed since it was read, or `exists`.
    """

    status: bytes
    detail: Any = None


def read_session(database: Database, session_id: str) -> Session | None:
    keys = BankKeys(session_id[:TAG_LENGTH])
    fields, withdrawals = database.batch(
        (("HMGET", keys.session(session_id), *_FIELDS), ("GET", keys.withdrawn))
    )
    return _parse_session(session_id, keys, fields, withdrawals)


def read_sessions(database: Database, keys: BankKeys, ids: Sequence[str]) -> list[Session]:
    """Return the existing sessions of one bank, in the order of `ids`."""
    sessions = []
    for offset in range(0, len(ids), _READS_PER_BATCH):
        batch_ids = ids[offset : offset + _READS_PER_BATCH]
        commands = [("HMGET", keys.session(session_id), *_FIELDS) for session_id in batch_ids]
        *replies, withdrawals = database.batch([*commands, ("GET", keys.withdrawn)])
        sessions += [
            _parse_session(session_id, keys, row, withdrawals)
            for session_id, row in zip(batch_ids, replies, strict=True)
        ]
    return [session for session in sessions if session is not None]


def _parse_session(id: str, keys: BankKeys, fields: list[Any], withdrawals: Any) -> Session | None:
    header, log, answers, pending, termination, amendments, form, timer, history = fields
    if header is None:
        return None
    return Session(
        id,
        keys,
        records.decode_record(header),
        log or b"",
        answers or b"",
        None if pending is None else int(pending),
        None if termination is None else orjson.loads(termination),
        amendments or b"",
        withdrawals or b"",
        form or b"",
        timer or b"",
        history or b"",
    )


def list_session_ids(
    database: Database,
    keys: BankKeys,
    uid: str,
    after_number: int | None,
    limit: int,
    newest_first: bool,
) -> list[tuple[int, str]]:
    """Return a page of a test's sessions in order of start, as (start number, id)."""
    start_bound, end_bound, order = (
        ("+inf", "-inf", ["REV"]) if newest_first else ("-inf", "+inf", [])
    )
    bounds = (
        start_bound if after_number is None else f"({after_number}",
        end_bound,
        "BYSCORE",
        *order,
    )
    reply = database.call(
        "ZRANGE", keys.get_test_sessions_key(uid), *bounds, "LIMIT", 0, limit, "WITHSCORES"
    )
    return [
        (int(float(number)), id.decode())
        for id, number in zip(reply[::2], reply[1::2], strict=True)
    ]


def iterate_test_sessions(database: Database, keys: BankKeys, uid: str) -> Iterator[Session]:
    """Yield every session of a test on one bank, oldest first, in bounded memory."""
    after_number = None
    while page := list_session_ids(
        database, keys, uid, after_number, _READS_PER_BATCH, newest_first=False
    ):
        yield from read_sessions(database, keys, [session_id for _, session_id in page])
        after_number = page[-1][0]


def list_open_ids(database: Database, keys: BankKeys, uid: str) -> list[str]:
    """Return the ids of a test's unfinished sessions on one bank."""
    ids = database.call("ZINTER", 2, keys.open, keys.get_test_sessions_key(uid))
    return [session_id.decode() for session_id in ids]


def select_open_ids(database: Database, keys: BankKeys, ids: list[str]) -> list[str]:
    """Return the `ids` whose session is unfinished, in the same order."""
    due_times = database.call("ZMSCORE", keys.open, *ids) if ids else []
    return [session_id for session_id, due in zip(ids, due_times, strict=True) if due is not None]


def list_attempts(database: Database, keys: BankKeys, examinee: str) -> list[tuple[str, str]]:
    """Return an examinee's sessions on one bank, oldest first, as (test uid, id)."""
    members = (
        member.decode() for member in database.call("ZRANGE", keys.examinee(examinee), 0, -1)
    )
    return [(uid, session_id) for uid, _, session_id in (entry.partition(":") for entry in members)]


def save_alias(database: Database, keys: BankKeys, name: str, target: Record) -> None:
    """Record for 24 hours that the idempotency key `name` resolved to an existing session."""
    database.call("SET", keys.key(f"alias:{name}"), records.encode_record(target), "EX", 86_400)


def read_alias(database: Database, keys: BankKeys, name: str) -> Record | None:
    data = database.call("GET", keys.key(f"alias:{name}"))
    return None if data is None else records.decode_record(data)


def read_start_state(database: Database, keys: BankKeys, uid: str) -> tuple[str | None, int, bytes]:
    """Return the newest manifest's digest, the cohort index, and the bank's withdrawals."""
    manifest, cohort, withdrawals = database.batch(
        (
            ("HGET", keys.key("bank"), "manifest"),
            ("HGET", keys.get_test_counts_key(uid), "cohort"),
            ("GET", keys.withdrawn),
        )
    )
    return manifest and manifest.decode(), int(cohort or 0), withdrawals or b""


def start_session(
    database: Database,
    session: Session,
    next_state: CandidateList | Record,
    *,
    due: float,
    bank_size: int,
    cohort_size: int,
    known_attempts: int | None,
) -> Outcome:
    assert isinstance(next_state, CandidateList)
    keys, header = session.keys, session.head
    script_keys = [
        *_get_step_keys(session),
        keys.get_test_sessions_key(header["uid"]),
        keys.examinee(header.get("examinee", "")),
        *(keys.key(name) for name in ("versions", "uses", "bank")),
    ]
    arguments = [
        *(session.id, records.encode_record(header), repr(due), next_state.pack()),
        *(header["uid"], header["bank_version"], bank_size, header["cohort"], cohort_size),
        *("" if known_attempts is None else known_attempts, repr(header["started"])),
        session.timer_bytes,
    ]
    return Outcome(*database.run(_START, script_keys, arguments))


def advance_session(
    database: Database,
    session: Session,
    step: bytes,
    answer: bytes,
    next_state: CandidateList | Record,
    timer: Timer,
    due: float,
    learner_append: tuple[str, bytes] | None = None,
) -> Outcome:
    """Append `step` (may be empty) if `session` is unchanged, then select an item or terminate.

    `learner_append` is a list key and an entry to append to it in the same commit.
    """
    script_keys = [*_get_step_keys(session), session.keys.withdrawn]
    sizes = len(session.log_bytes), len(session.withdrawal_bytes)
    expected_state = (
        _EXPECTED_STATE.pack(*sizes, session.pending, due) + session.log_bytes[-PACKED_STEP.size :]
    )
    timer_bytes = timer.encode_next()
    arguments = [
        session.id,
        expected_state,
        step,
        answer,
        *_encode_next_state(next_state),
        session.timer_bytes,
        timer_bytes,
    ]
    if learner_append is not None:
        script_keys.append(learner_append[0])
        arguments.append(learner_append[1])
    outcome = Outcome(*database.run(_ADVANCE, script_keys, arguments))
    if outcome.status == b"done":
        _set_timer(session, timer, timer_bytes)
    return outcome


def revise_session(
    database: Database,
    session: Session,
    revised: Session,
    due: float,
    event: str = "",
    ending: Record | None = None,
) -> bool:
    """Store the timer, history, log, termination and amendments of `revised`, also in `session`.

    Return False if `session` or its withdrawals have changed since it was read.
    `event` is appended to the outbox. `ending` terminates a running session in the same commit.
    """
    timer_bytes = revised.timer.encode_next()
    keys, changes = session.keys, ["timer", timer_bytes]
    for field, attribute in _REVISABLE_FIELDS.items():
        if (value := getattr(revised, attribute)) != getattr(session, attribute):
            changes += [field, value]
    if revised.ending != session.ending:
        changes += ["ending", orjson.dumps(revised.ending)]
    expected = session.timer_bytes, session.amendment_bytes, len(session.withdrawal_bytes)
    arguments = [session.id, *expected, repr(due), event, orjson.dumps(ending) if ending else b""]
    script_keys = [*_get_step_keys(session), keys.withdrawn]
    if not database.run(_REVISE, script_keys, [*arguments, *changes]):
        return False
    for attribute in (*_REVISABLE_FIELDS.values(), "ending"):
        setattr(session, attribute, getattr(revised, attribute))
    _set_timer(session, revised.timer, timer_bytes)
    return True


def reopen_session(
    database: Database,
    session: Session,
    reopened: Session,
    next_state: CandidateList | Record,
    *,
    due: float,
    cohort_size: int,
    known_attempts: int | None,
) -> Outcome:
    """Replace the termination of `session` with an item and the timer and history of `reopened`.

    Return `stale` if the examinee's session count on the bank differs from `known_attempts`, or
    if they have an open session of this test.
    """
    assert isinstance(next_state, CandidateList)
    arguments = [
        *(session.id, session.timer_bytes, session.amendment_bytes),
        *(reopened.timer.encode_next(), reopened.history_bytes),
        *(repr(due), next_state.pack(), cohort_size, int(session.unanswered is not None)),
        *(session.head["uid"], "" if known_attempts is None else known_attempts),
    ]
    script_keys = [
        *_get_step_keys(session),
        session.keys.examinee(session.head.get("examinee", "")),
    ]
    return Outcome(*database.run(_REOPEN, script_keys, arguments))


def move_session(database: Database, session: Session, bank_digest: str, version: int) -> None:
    """Set a running session's bank version if `session` is unchanged. Reload it afterwards."""
    header = session.head | {"bank": bank_digest, "bank_version": version}
    arguments = [
        *(session.timer_bytes, session.timer.encode_next(), records.encode_record(header)),
        *(session.head["bank_version"], version),
    ]
    database.run(_MOVE, [*session.keys.versions, session.keys.session(session.id)], arguments)


def _set_timer(session: Session, timer: Timer, timer_bytes: bytes) -> None:
    session.timer = timer._replace(write_count=timer.write_count + 1)
    session.timer_bytes = timer_bytes


def amend_session(database: Database, session: Session, amendment: Record, event: str) -> bool:
    amendments = orjson.dumps([*session.amendments, amendment])
    script_keys = [session.keys.session(session.id), session.keys.outbox]
    arguments = [session.id, session.timer_bytes, session.amendment_bytes, amendments, event]
    if not database.run(_AMEND, script_keys, arguments):
        return False
    session.amendment_bytes = amendments
    return True


def postpone_due_time(database: Database, keys: BankKeys, session_id: str, due_time: float) -> None:
    database.call("ZADD", keys.open, "XX", "GT", repr(due_time), session_id)


def lower_due_times(database: Database, keys: BankKeys, due_times: dict[str, float]) -> None:
    if due_times:
        pairs = (part for session_id, due in due_times.items() for part in (repr(due), session_id))
        database.call("ZADD", keys.open, "XX", "LT", *pairs)


def _get_step_keys(session: Session) -> tuple[str, ...]:
    keys, uid = session.keys, session.head["uid"]
    cohort = keys.cohort(uid, session.head["cohort"])
    return keys.session(session.id), cohort, keys.get_test_counts_key(uid), keys.open, keys.outbox


def _encode_next_state(next_state: CandidateList | Record) -> tuple[bytes, bytes]:
    return (
        (next_state.pack(), b"")
        if isinstance(next_state, CandidateList)
        else (b"", orjson.dumps(next_state))
    )
