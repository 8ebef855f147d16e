"""Sessions as this worker last committed them, which spares the next answer its first round trip.

A copy is only a guess. The commit script refuses a step made from one that is out of date, and
nothing is ever answered from a copy alone.
"""

import orjson

from steelyard.app.service import Service
from steelyard.store.keys import TAG_LENGTH, BankKeys
from steelyard.store.sessions.session_record import Session

_OVERHEAD = 400


def keep(service: Service, session: Session) -> None:
    if session.pending is None:
        return
    # orjson's buffer is larger than its text, so the text is copied.
    head = bytes(memoryview(orjson.dumps(session.head)))
    parts = (
        *(head, session.log_bytes, session.answer_lines, session.withdrawal_bytes),
        *(session.form, session.timer_bytes, session.history_bytes),
    )
    size = _OVERHEAD + sum(map(len, parts))
    service.recent.put(session.id, (size, session.pending, *parts))


def take(service: Service, session_id: str) -> Session | None:
    kept = service.recent.pop(session_id)
    if kept is None:
        return None
    _, pending, head, log, answers, *rest = kept
    keys = BankKeys(session_id[:TAG_LENGTH])
    return Session(session_id, keys, orjson.loads(head), log, answers, pending, None, b"", *rest)
