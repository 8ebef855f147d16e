"""Audio playback records for a session's pending item."""

from steelyard.store import records
from steelyard.store.connection.database import Database
from steelyard.store.records import Record
from steelyard.store.sessions.session_record import Session


def _get_key(session: Session) -> str:
    return f"{session.keys.session(session.id)}:plays:{session.length + 1}"


def read_plays(database: Database, session: Session) -> list[Record]:
    """Return the plays, oldest first."""
    by_number = records.read_all_records(database, _get_key(session))
    return [by_number[play_number] for play_number in sorted(by_number, key=int)]


def claim_play(
    database: Database, session: Session, play_number: int, play: Record, ttl_seconds: float
) -> bool:
    """Record play `play_number`. Return False if another request has already claimed it."""
    is_claimed = records.swap_record(database, _get_key(session), str(play_number), None, play)
    database.call("EXPIRE", _get_key(session), int(ttl_seconds))
    return is_claimed
