"""A bank's last health check, as a hash with a field for each item."""

import secrets
from itertools import batched, chain

from steelyard.store import records
from steelyard.store.connection.capacity import reserve_memory
from steelyard.store.connection.database import Database
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record

OVERVIEW = "overview"

_FIELDS_PER_BATCH = 500


def replace_findings(
    database: Database, keys: BankKeys, overview: Record, items: dict[int, Record], ttl_seconds: int
) -> None:
    """Replace the findings atomically. `ttl_seconds` is raised to at least 600."""
    staging_key = keys.key(f"findings:{secrets.token_hex(8)}")
    fields = [(str(serial), records.encode_record(item)) for serial, item in items.items()]
    fields.append((OVERVIEW, records.encode_record(overview)))
    # The staging key and its copy exist at the same time.
    with reserve_memory(database, staging_key, 2 * sum(len(data) for _, data in fields)):
        for pairs in batched(fields, _FIELDS_PER_BATCH, strict=False):
            database.batch(
                [
                    ("HSET", staging_key, *chain(*pairs)),
                    ("EXPIRE", staging_key, max(ttl_seconds, 600)),
                ]
            )
        database.batch(
            [("COPY", staging_key, keys.key("findings"), "REPLACE"), ("UNLINK", staging_key)]
        )


def read_finding(database: Database, keys: BankKeys, field: str) -> Record | None:
    return records.read_record(database, keys.key("findings"), field)
