"""OAuth access tokens, keyed by their SHA-256 and expired by a Redis TTL."""

from steelyard.store import records
from steelyard.store.api_keys import compute_fingerprint
from steelyard.store.connection.database import Database
from steelyard.store.records import Record


def add_token(database: Database, token: str, grant: Record, ttl_seconds: int) -> None:
    database.call("SET", _get_key(token), records.encode_record(grant), "EX", ttl_seconds)


def find_token(database: Database, token: str) -> Record | None:
    data = database.call("GET", _get_key(token))
    return None if data is None else records.decode_record(data)


def _get_key(token: str) -> str:
    return f"token:{{{compute_fingerprint(token)}}}"
