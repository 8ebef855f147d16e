"""Audit entries and jobs committed by save_bank.lua and not yet dispatched."""

from collections.abc import Sequence

from steelyard.store import records
from steelyard.store.connection.database import Database
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record


def list_pending(database: Database, banks: Sequence[BankKeys]) -> list[tuple[BankKeys, Record]]:
    replies = database.scatter([("HVALS", keys.key("side_effects")) for keys in banks])
    return [
        (keys, records.decode_record(body))
        for keys, bodies in zip(banks, replies, strict=True)
        for body in bodies
    ]


def remove_pending(database: Database, keys: BankKeys, version: int) -> None:
    database.call("HDEL", keys.key("side_effects"), version)
