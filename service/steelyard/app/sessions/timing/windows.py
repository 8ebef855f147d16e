"""A test's `window`. An unopened link follows the test's newest version, not its session's."""

import math
from typing import Literal, NamedTuple

from steelyard.app import timestamps
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.errors import Conflict
from steelyard.store.banks import designs
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions.session_record import Session

PREVIEW_ORIGIN: Record = {"preview": True}


class Closure(NamedTuple):
    """`at` is the window's `opens_at` or `closes_at`."""

    reason: Literal["not_open", "closed"]
    at: str

    def build_error(self) -> Conflict:
        verb = "closed" if self.reason == "closed" else "opens"
        return Conflict(f"This test {verb} at {self.at}.")


class Window(NamedTuple):
    opens_at: str | None = None
    closes_at: str | None = None

    @classmethod
    def from_design(cls, design: Record) -> Window:
        return cls(**(design.get("window") or {}))

    @property
    def opening_time(self) -> float:
        return timestamps.seconds(self.opens_at) if self.opens_at else -math.inf

    @property
    def closing_time(self) -> float:
        return timestamps.seconds(self.closes_at) if self.closes_at else math.inf

    def find_closure(self, now: float) -> Closure | None:
        if self.opens_at and now < self.opening_time:
            return Closure("not_open", self.opens_at)
        if self.closes_at and now >= self.closing_time:
            return Closure("closed", self.closes_at)
        return None


def is_exempt(origin: Record | None) -> bool:
    """Whether a start's or a session's `origin` is a teacher's preview, which has no window."""
    return origin == PREVIEW_ORIGIN


def read_test_window(service: Service, test: Record) -> Window:
    """`test` is a directory entry."""
    keys = BankKeys(test["tag"])
    version = designs.read_version(service.database, keys, test["uid"], test["digest"])
    return Window.from_design(version["design"])


def read_current_window(service: Service, plan: Plan, session: Session) -> Window:
    head = session.head
    test = designs.find_test_entry(service.database, head["tenant"], plan.name)
    if test is None or test["uid"] != head["uid"] or test["digest"] == head["design"]:
        return Window.from_design(plan.design)
    return read_test_window(service, test)


def find_closure(service: Service, plan: Plan, session: Session) -> Closure | None:
    """Why a link that is unopened, or has expired unopened, cannot be opened now."""
    if is_exempt(session.head.get("origin")):
        return None
    if session.timer.channel is not None or (session.ending and not session.is_expired_link):
        return None
    closure = read_current_window(service, plan, session).find_closure(service.clock())
    # An expired link does not become usable when the window opens.
    return None if session.ending and closure and closure.reason == "not_open" else closure


def check_open(service: Service, plan: Plan, session: Session) -> None:
    if closure := find_closure(service, plan, session):
        raise closure.build_error()
