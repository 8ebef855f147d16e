"""An examinee's sessions of one test, and how they count towards `max_attempts`."""

from collections.abc import Iterable

from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.errors import Conflict
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions import session_store as store
from steelyard.store.sessions.session_record import Session


def select_ids(test: Record, attempts: list[tuple[str, str]]) -> list[str]:
    """`test` is a directory entry, and `attempts` is a result of `store.list_attempts`."""
    return [session_id for uid, session_id in attempts if uid == test["uid"]]


def list_sessions(service: Service, test: Record, examinee: str) -> list[Session]:
    """The sessions on every bank that `test` has used, in order of start within each bank."""
    found = []
    for keys in map(BankKeys, test["tags"]):
        ids = select_ids(test, store.list_attempts(service.database, keys, examinee))
        found += store.read_sessions(service.database, keys, ids)
    return found


def list_exhausted(plan: Plan, sessions: Iterable[Session]) -> list[Session]:
    """The sessions that use up `max_attempts` on the plan's bank; empty if an attempt is left."""
    if not (limit := plan.design.get("max_attempts")):
        return []
    used = [s for s in sessions if s.uses_attempt and s.keys.tag == plan.bank.keys.tag]
    return used if len(used) >= limit else []


def check_limit(plan: Plan, sessions: Iterable[Session]) -> None:
    if list_exhausted(plan, sessions):
        limit = plan.design["max_attempts"]
        raise Conflict(f"This examinee has used all {limit} attempts at this test.")
