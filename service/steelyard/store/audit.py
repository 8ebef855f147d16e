"""A tenant's audit log."""

from steelyard.store import records
from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import get_tenant_key
from steelyard.store.records import Record

MAX_ENTRIES = 100_000
IDEMPOTENCY_SECONDS = 86_400

_APPEND = Script("append_audit")
_APPEND_ONCE = Script("append_audit_once")


def append_entry(database: Database, tenant: str, entry: Record) -> None:
    database.run(
        _APPEND, [get_tenant_key(tenant, "audit")], [MAX_ENTRIES, records.encode_record(entry)]
    )


def append_entry_once(database: Database, tenant: str, entry: Record, idempotency_key: str) -> None:
    keys = [get_tenant_key(tenant, "audit"), get_tenant_key(tenant, f"audited:{idempotency_key}")]
    database.run(
        _APPEND_ONCE, keys, [MAX_ENTRIES, records.encode_record(entry), IDEMPOTENCY_SECONDS]
    )


def list_newest_entries(
    database: Database, tenant: str, before_id: str | None, limit: int
) -> list[Record]:
    end = "+" if before_id is None else f"({before_id}"
    entries = database.call("XREVRANGE", get_tenant_key(tenant, "audit"), end, "-", "COUNT", limit)
    return [{"id": id.decode(), **records.decode_record(entry)} for id, (_, entry) in entries]
