"""The shared clock that advances only while an HTTP worker can write to every shard."""

from typing import NamedTuple

from steelyard.store.connection.database import Database, Script

KEY = "{steelyard}:service_time"
# A longer gap between heartbeats is an outage. It must not exceed the grace period of a deadline.
MAX_GAP_SECONDS = 1.0
# After an outage the clock stays stopped for the outage's duration, up to this limit, for retries.
MAX_RECOVERY_SECONDS = 5.0

_SERVICE_TIME = Script("service_time")


class ClockReading(NamedTuple):
    """Service time is `max(now, resume_at) - offset`, for `valid_seconds` after Redis's `now`."""

    now: float
    resume_at: float
    offset: float
    valid_seconds: float


def read_time(database: Database) -> ClockReading | None:
    """Read the clock. Return None if no heartbeat has been recorded."""
    arguments = [MAX_GAP_SECONDS, MAX_RECOVERY_SECONDS]
    reply = database.run(_SERVICE_TIME, [KEY], arguments, write=False)
    return None if reply is None else ClockReading(*map(float, reply))


def record_heartbeat(database: Database, failed_seconds: float) -> ClockReading:
    """`failed_seconds` is how long the caller's heartbeats have been failing."""
    if len(primaries := database.primaries()) > 1:
        for node in primaries:
            node.check_writable()
    arguments = [MAX_GAP_SECONDS, MAX_RECOVERY_SECONDS, failed_seconds]
    return ClockReading(*map(float, database.run(_SERVICE_TIME, [KEY], arguments)))
