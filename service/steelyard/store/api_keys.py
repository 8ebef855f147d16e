"""API keys, by the SHA-256 of their secret. Secrets are random, so a slow hash is unnecessary."""

import hashlib

from steelyard.store import records
from steelyard.store.connection.database import Database
from steelyard.store.keys import API_KEYS
from steelyard.store.records import Record


def compute_fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def add_api_key(database: Database, secret: str, key: Record) -> None:
    database.call("HSET", API_KEYS, compute_fingerprint(secret), records.encode_record(key))


def find_api_key(database: Database, key_fingerprint: str) -> Record | None:
    return records.read_record(database, API_KEYS, key_fingerprint)


def read_api_keys(database: Database) -> dict[str, Record]:
    return records.read_all_records(database, API_KEYS)


def remove_api_key(database: Database, key_fingerprint: str) -> None:
    database.call("HDEL", API_KEYS, key_fingerprint)
