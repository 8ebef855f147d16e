"""Console logins, keyed by the SHA-256 of their cookie."""

from steelyard.store import records
from steelyard.store.api_keys import compute_fingerprint
from steelyard.store.connection.database import Database
from steelyard.store.records import Record


def _get_key(cookie: str) -> str:
    return f"console:{{{compute_fingerprint(cookie)}}}"


def add_login(database: Database, cookie: str, login: Record, ttl_seconds: int) -> None:
    database.call("SET", _get_key(cookie), records.encode_record(login), "EX", ttl_seconds)


def find_login(database: Database, cookie: str) -> Record | None:
    data = database.call("GET", _get_key(cookie))
    return None if data is None else records.decode_record(data)


def remove_login(database: Database, cookie: str) -> None:
    database.call("DEL", _get_key(cookie))
