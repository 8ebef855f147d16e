"""Messages to other systems, kept in Redis and tried until they arrive or are given up.

A message arrives at least once, and not always in order. Its payload should hold ids only, for its
sender to look up: a late message then tells the present truth, and erasing a person leaves nothing.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from steelyard.app import audit
from steelyard.app.caller import Caller
from steelyard.app.events import http_client
from steelyard.app.pagination import Page, offset
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.errors import NotFound, SteelyardError, Unavailable
from steelyard.store import deliveries as store
from steelyard.store.deliveries import Partition
from steelyard.store.keys import compute_digest
from steelyard.store.records import Record

HOUR = 3_600
PAUSES = (5, 30, 120, 600, 1_800, HOUR, 2 * HOUR, 4 * HOUR, 8 * HOUR, *[12 * HOUR] * 5)
# Longer than a sender's few requests can take.
LEASE = 4 * http_client.TIMEOUT
KEEP_FAILED_FOR = 30 * 24 * HOUR
THREADS_PER_LANE, THREADS_PER_TENANT = 4, 64

_AT_ONCE = 500

log = logging.getLogger(__name__)


class Delivery(NamedTuple):
    """`id` is the same in every attempt. `created` is in seconds since 1970."""

    id: str
    tenant: str
    payload: dict[str, Any]
    created: float


class Rejected(SteelyardError):
    """The receiver will never take this message, so it is given up at once."""


Sender = Callable[[Service, Delivery], None]
SENDERS: dict[str, Sender] = {}


def sender(kind: str) -> Callable[[Sender], Sender]:
    """Name the function that sends a kind of message. It runs in a thread of its own.

    Returning ends the delivery. Any error but `Rejected` brings another attempt, and the message of
    a SteelyardError is shown to the tenant.
    """

    def register(function: Sender) -> Sender:
        SENDERS[kind] = function
        return function

    return register


def enqueue(
    service: Service, tenant: str, kind: str, destination: str, event: str, payload: dict[str, Any]
) -> None:
    """Queue a message once, however often this is called with the same `destination` and `event`.

    `destination` names the receiver, such as a webhook's id. A slow one holds up only its own.
    """
    now = service.clock()
    delivery = {
        "id": "msg_" + compute_digest(repr((tenant, kind, destination, event)).encode()),
        "tenant": tenant,
        "kind": kind,
        "destination": destination,
        "lane": compute_digest(repr((kind, destination)).encode()),
        "payload": payload,
        "created": now,
        "attempts": 0,
        "due": now,
        "error": None,
    }
    store.add_delivery(service.database, delivery)


def run_once(service: Service) -> bool:
    """Start threads for what is due, without waiting for them. True if any was started."""
    running: list[tuple[Partition, threading.Thread]] = service.memo.setdefault(__name__, [])
    running[:] = [(lane, thread) for lane, thread in running if thread.is_alive()]
    before = len(running)
    for lane in store.list_due_partitions(service.database, service.clock()):
        of_tenant = [other for other, _ in running if other.tenant == lane.tenant]
        has_room = len(of_tenant) < THREADS_PER_TENANT and of_tenant.count(lane) < THREADS_PER_LANE
        if has_room and (first := _claim(service, lane)):
            thread = threading.Thread(target=_work, args=(service, lane, first), daemon=True)
            running.append((lane, thread))
            thread.start()
    return len(running) > before


def send_due(service: Service) -> None:
    """Try all that is due, in this thread."""
    for lane in store.list_due_partitions(service.database, service.clock()):
        _work(service, lane, _claim(service, lane))


def _claim(service: Service, lane: Partition) -> Record | None:
    now = service.clock()
    return store.claim_delivery(service.database, lane, now, now + LEASE)


def _work(service: Service, lane: Partition, delivery: Record | None) -> None:
    # While the store is away, leases run out and bring their deliveries back.
    with suppress(Unavailable):
        while delivery is not None:
            _attempt(service, delivery)
            delivery = _claim(service, lane)


def _attempt(service: Service, delivery: Record) -> None:
    try:
        SENDERS[delivery["kind"]](service, Delivery(*(delivery[f] for f in Delivery._fields)))
    except SteelyardError as error:
        _postpone(service, delivery, str(error), for_good=isinstance(error, Rejected))
    except Exception:
        log.exception("Sending %s failed", delivery["id"])
        _postpone(service, delivery, "The cause is in the service's log.", for_good=False)
    else:
        store.remove_delivery(service.database, delivery)


def _postpone(service: Service, delivery: Record, error: str, for_good: bool) -> None:
    now, made = service.clock(), delivery["attempts"]
    due = None
    if not for_good and made < len(PAUSES):
        # Up to a tenth more, by the id, so that what failed together does not return together.
        due = now + PAUSES[made] * (1 + int(delivery["id"][-2:], 16) / 2_560)
    changed = {**delivery, "attempts": made + 1, "due": due, "error": error}
    if store.replace_delivery(service.database, delivery, changed) and due is None:
        log.warning("Gave up %s of tenant %s: %s", delivery["id"], delivery["tenant"], error)
        for old in store.list_oldest_deliveries(
            service.database, delivery["tenant"], "failed", 0, 2
        ):
            if old["id"] != delivery["id"] and old["created"] < now - KEEP_FAILED_FOR:
                store.remove_delivery(service.database, old)


def page(service: Service, tenant: str, status: str, cursor: str | None, limit: int) -> Page:
    start = offset(cursor)
    found = store.list_oldest_deliveries(service.database, tenant, status, start, limit + 1)
    return Page(list(map(_view, found[:limit])), str(start + limit) if len(found) > limit else None)


def sessions_awaited(service: Service, tenant: str) -> set[str]:
    """Those with a message that is still being tried, or that can be sent again."""
    since = service.clock() - KEEP_FAILED_FOR
    return {
        delivery["payload"].get("session")
        for delivery in store.iterate_deliveries(service.database, tenant)
        if delivery["due"] is not None or delivery["created"] >= since
    }


def retry(service: Service, caller: Caller, id: str) -> dict[str, Any]:
    """Send one now, with all its attempts before it again."""
    delivery = _find(service, caller.tenant, id)
    audit.record(service, caller, "delivery.retried", id)
    return _view(_restart(service, delivery))


def retry_failed(service: Service, caller: Caller) -> int:
    """Send all that were given up again. Returns how many."""
    failed: list[Record] = []
    while more := store.list_oldest_deliveries(
        service.database, caller.tenant, "failed", len(failed), _AT_ONCE
    ):
        failed += more
    for delivery in failed:
        _restart(service, delivery)
    audit.record(service, caller, "delivery.retried", f"{len(failed)} deliveries")
    return len(failed)


def discard(service: Service, caller: Caller, id: str) -> None:
    store.remove_delivery(service.database, _find(service, caller.tenant, id))
    audit.record(service, caller, "delivery.discarded", id)


def _restart(service: Service, delivery: Record) -> Record:
    restarted = {**delivery, "attempts": 0, "due": service.clock()}
    store.replace_delivery(service.database, delivery, restarted)
    return restarted


def _find(service: Service, tenant: str, id: str) -> Record:
    delivery = store.find_delivery(service.database, tenant, id)
    if delivery is None:
        raise NotFound(f"There is no delivery with the id {id!r}. One that arrives is not kept.")
    return delivery


def _view(delivery: Record) -> dict[str, Any]:
    due = delivery["due"]
    return {
        **{field: delivery[field] for field in ("id", "kind", "destination", "attempts", "error")},
        "session": delivery["payload"].get("session"),
        "status": "failed" if due is None else "pending",
        "created_at": rfc3339(delivery["created"]),
        "next_attempt_at": None if due is None else rfc3339(due),
    }
