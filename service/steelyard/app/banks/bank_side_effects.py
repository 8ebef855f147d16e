"""A transactional outbox for the audit entry and the job that accompany a bank version.

They live in other hash slots than the bank, so no script can write all three on a Cluster. The
script that saves the version records them, and they are dispatched idempotently from that record.
"""

from collections.abc import Sequence
from contextlib import suppress

from steelyard.app import jobs
from steelyard.app.service import Service
from steelyard.errors import Unavailable
from steelyard.store import audit
from steelyard.store.banks import bank_side_effects as store
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record


def dispatch_side_effect(service: Service, keys: BankKeys, side_effect: Record) -> None:
    """If a shard is unavailable the record stays, and `dispatch_pending` retries it."""
    tenant, version = side_effect["tenant"], side_effect["audit"]["version"]
    with suppress(Unavailable):
        if side_effect["job"]:
            jobs.create_committed_job(service, tenant, side_effect["job"])
        audit.append_entry_once(
            service.database, tenant, side_effect["audit"], f"{keys.tag}:{version}"
        )
        store.remove_pending(service.database, keys, version)


def dispatch_pending(service: Service, banks: Sequence[BankKeys]) -> None:
    pending = store.list_pending(service.database, banks)
    for keys, side_effect in sorted(pending, key=lambda pair: pair[1]["audit"]["version"]):
        dispatch_side_effect(service, keys, side_effect)
