"""Which plays of the pending item's sound count towards its `max_plays`."""

from collections.abc import Sequence

from steelyard.store.records import Record
from steelyard.store.sessions.session_record import Session

# Assumed if the browser reports no valid duration.
MAX_DURATION_SECONDS = 3_600.0
# Playback starts when the reply to the counting request arrives.
_START_LATENCY_SECONDS = 1.0


def build_play(session: Session, play_id: str, now: float, duration_seconds: float) -> Record:
    is_valid = 0 < duration_seconds < MAX_DURATION_SECONDS
    return {
        "id": play_id[:64],
        "at": now,
        "seconds": duration_seconds if is_valid else MAX_DURATION_SECONDS,
        "next_interruption": len(_list_interruption_times(session)),
    }


def count_remaining_plays(session: Session, plays: Sequence[Record], max_plays: int) -> int:
    """`plays` is oldest first. One that a pause or a reopened ending interrupted is not counted."""
    times = _list_interruption_times(session)
    # Each interruption refunds at most the last play that started before it.
    last_plays = {play.get("next_interruption", 0): play for play in plays}
    refunded_count = sum(
        index < len(times) and times[index] <= _get_end_time(play)
        for index, play in last_plays.items()
    )
    return max(max_plays - len(plays) + refunded_count, 0)


def _get_end_time(play: Record) -> float:
    return float(play["at"] + _START_LATENCY_SECONDS + play.get("seconds", MAX_DURATION_SECONDS))


def _list_interruption_times(session: Session) -> list[float]:
    history = session.history
    pauses = [control["at"] for control in history["controls"] if control["action"] == "pause"]
    endings = [ending.get("expired_at") or ending["at"] for ending in history["endings"]]
    return sorted(pauses + endings)
