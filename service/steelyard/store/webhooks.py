"""A tenant's webhooks, by name."""

from steelyard.store import records
from steelyard.store.connection.database import Database
from steelyard.store.keys import get_tenant_key
from steelyard.store.records import Record


def find_webhook(database: Database, tenant: str, name: str) -> Record | None:
    return records.read_record(database, get_tenant_key(tenant, "webhooks"), name)


def read_webhooks(database: Database, tenant: str) -> dict[str, Record]:
    return records.read_all_records(database, get_tenant_key(tenant, "webhooks"))


def swap_webhook(
    database: Database, tenant: str, name: str, old: Record | None, new: Record | None
) -> bool:
    return records.swap_record(database, get_tenant_key(tenant, "webhooks"), name, old, new)
