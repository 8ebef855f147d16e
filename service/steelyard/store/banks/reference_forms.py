"""A cache of reference forms, keyed by the digest of their constraints."""

from steelyard.store import records
from steelyard.store.connection.database import Database
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record

# Forms of superseded banks and designs must expire. An expired form is assembled again.
_TTL_SECONDS = 400 * 86_400


def read_forms(database: Database, keys: BankKeys, digest: str) -> Record | None:
    data = database.call("GET", keys.key(f"forms:{digest}"))
    return None if data is None else records.decode_record(data)


def save_forms(database: Database, keys: BankKeys, digest: str, record: Record) -> None:
    database.call(
        "SET", keys.key(f"forms:{digest}"), records.encode_record(record), "EX", _TTL_SECONDS
    )
