"""Sections of the CAT binding. Those with equal definitions share one hash and one stored copy."""

import re
import secrets

from steelyard.store import records
from steelyard.store.connection.capacity import reserve_memory
from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import compute_digest, get_tenant_key
from steelyard.store.records import Record

_ID_PATTERN = re.compile(r"c([0-9a-f]{24})[0-9a-f]{16}")
_END = Script("end_section")


def add_section(
    database: Database, tenant: str, section_definition: Record, section: Record
) -> str:
    encoded = records.encode_record(section_definition)
    id = f"c{compute_digest(encoded)}{secrets.token_hex(8)}"
    with reserve_memory(database, _get_key(tenant, id), len(encoded)):
        database.call(
            "HSET", _get_key(tenant, id), "definition", encoded, id, records.encode_record(section)
        )
    return id


def find_section(database: Database, tenant: str, id: str) -> Record | None:
    return (
        records.read_record(database, _get_key(tenant, id), id)
        if _ID_PATTERN.fullmatch(id)
        else None
    )


def read_definition(database: Database, tenant: str, id: str) -> Record | None:
    return records.read_record(database, _get_key(tenant, id), "definition")


def remove_section(database: Database, tenant: str, id: str) -> None:
    database.run(_END, [_get_key(tenant, id)], [id])


def _get_key(tenant: str, id: str) -> str:
    return get_tenant_key(tenant, f"cat-sections:{id[1:25]}")
