"""The queue of outbound deliveries, partitioned by tenant and destination."""

from collections.abc import Iterator
from typing import NamedTuple

from steelyard.store import records
from steelyard.store.connection.database import Database, Script
from steelyard.store.records import Record

_PREFIX = "{deliveries}:"
_PARTITIONS_KEY = _PREFIX + "lanes"
_SENT_MARKER_TTL_SECONDS = 600

_ADD = Script("delivery_add", "delivery_lane")
_CLAIM = Script("delivery_claim", "delivery_lane")
_MOVE = Script("delivery_move", "delivery_lane")
_REMOVE = Script("delivery_remove", "delivery_lane")


class Partition(NamedTuple):
    tenant: str
    destination: str

    @property
    def name(self) -> str:
        return f"{self.tenant} {self.destination}"


def add_delivery(database: Database, delivery: Record) -> None:
    _run_script(
        database, _ADD, delivery, records.encode_record(delivery), repr(delivery["created"])
    )


def list_due_partitions(database: Database, now: float) -> list[Partition]:
    names = database.call("ZRANGE", _PARTITIONS_KEY, "-inf", repr(now), "BYSCORE")
    return [Partition(*name.decode().split(" ")) for name in names]


def claim_delivery(
    database: Database, partition: Partition, now: float, lease_end: float
) -> Record | None:
    data = database.run(
        _CLAIM, _get_partition_keys(partition), [partition.name, repr(now), repr(lease_end)]
    )
    return None if data is None else records.decode_record(data)


def replace_delivery(database: Database, old: Record, new: Record) -> bool:
    """Compare and set. Return False if `old` is stale. `new["due"]=None` marks it as failed."""
    due = "" if new["due"] is None else repr(new["due"])
    encoded = records.encode_record(old), records.encode_record(new)
    return _run_script(database, _MOVE, old, *encoded, repr(old["created"]), due)


def remove_delivery(database: Database, delivery: Record) -> None:
    _run_script(database, _REMOVE, delivery, _SENT_MARKER_TTL_SECONDS)


def find_delivery(database: Database, tenant: str, id: str) -> Record | None:
    return records.read_record(database, _get_key("records", tenant), id)


def list_oldest_deliveries(
    database: Database, tenant: str, status: str, start: int, count: int
) -> list[Record]:
    """Return a page of deliveries, oldest first. `status` is "pending" or "failed"."""
    ids = database.call("ZRANGE", _get_key(status, tenant), start, start + count - 1)
    values = database.call("HMGET", _get_key("records", tenant), *ids) if ids else []
    return [records.decode_record(data) for data in values if data]


def iterate_deliveries(database: Database, tenant: str) -> Iterator[Record]:
    """Yield all deliveries. Unlike offset pagination, HSCAN skips none during removals."""
    cursor = b""
    while cursor != b"0":
        cursor, fields_and_values = database.call(
            "HSCAN", _get_key("records", tenant), cursor or 0, "COUNT", 1_000
        )
        yield from map(records.decode_record, fields_and_values[1::2])


def _get_key(kind: str, name: str) -> str:
    return f"{_PREFIX}{kind}:{name}"


def _get_partition_keys(partition: Partition) -> list[str]:
    return [
        _PARTITIONS_KEY,
        _get_key("queue", partition.name),
        _get_key("records", partition.tenant),
    ]


def _run_script(database: Database, script: Script, delivery: Record, *args: object) -> bool:
    partition, id = Partition(delivery["tenant"], delivery["lane"]), delivery["id"]
    keys = [
        *_get_partition_keys(partition),
        _get_key("pending", partition.tenant),
        _get_key("failed", partition.tenant),
    ]
    return bool(database.run(script, [*keys, _get_key("sent", id)], [partition.name, id, *args]))
