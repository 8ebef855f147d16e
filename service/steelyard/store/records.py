"""JSON records in Redis hashes, each marked with its format version."""

from typing import Any

import orjson

from steelyard.errors import Conflict
from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import FORMAT

Record = dict[str, Any]

_SWAP = Script("swap_field")


def encode_record(record: Record) -> bytes:
    return orjson.dumps({"format": FORMAT, **record})


def decode_record(data: bytes) -> Record:
    record: Record = orjson.loads(data)
    stored_format = record.pop("format")
    if stored_format > FORMAT:
        raise Conflict(
            f"The record has format={stored_format}, but the maximum supported format is {FORMAT}."
            " Upgrade Steelyard."
        )
    return record


def read_record(database: Database, key: str, field: str) -> Record | None:
    data = database.call("HGET", key, field)
    return None if data is None else decode_record(data)


def read_all_records(database: Database, key: str) -> dict[str, Record]:
    reply = database.call("HGETALL", key)
    return {
        field.decode(): decode_record(data)
        for field, data in zip(reply[::2], reply[1::2], strict=True)
    }


def swap_record(
    database: Database, key: str, field: str, old: Record | None, new: Record | None
) -> bool:
    """Compare and set `field` from `old` to `new`. None means that the field is absent."""
    values = [b"" if record is None else encode_record(record) for record in (old, new)]
    return bool(database.run(_SWAP, [key], [field, *values]))
