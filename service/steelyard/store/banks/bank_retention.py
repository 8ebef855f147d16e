"""Removal of expired bank versions and blob leases."""

from collections.abc import Iterable, Sequence

from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import BankKeys

_EXPIRE = Script("expire_version", "versions")
_RELEASE = Script("release_leases", "versions")
# Releasing a chunk can free 64 content blobs.
_LEASES_PER_BATCH = 25


def read_superseded_times(database: Database, keys: BankKeys) -> dict[int, float]:
    """Return, for each version in its retention period, when the next one was saved."""
    reply = database.call("ZRANGE", keys.key("superseded"), 0, -1, "WITHSCORES")
    return dict(zip(map(int, reply[::2]), map(float, reply[1::2]), strict=True))


def find_banks_with_expired_data(
    database: Database, banks: Sequence[BankKeys], superseded_before: float, now: float
) -> list[BankKeys]:
    limits = (("superseded", superseded_before), ("leases", now))
    counts = database.scatter(
        [("ZCOUNT", keys.key(name), "-inf", limit) for keys in banks for name, limit in limits]
    )
    return [keys for index, keys in enumerate(banks) if any(counts[2 * index : 2 * index + 2])]


def expire_versions(
    database: Database, keys: BankKeys, versions: Iterable[int], now: float
) -> list[int]:
    """End the retention of `versions`, and return those that no session or design still uses."""
    script_keys = [*keys.versions, keys.key("superseded"), keys.key("leases")]
    removed = [version for version in versions if database.run(_EXPIRE, script_keys, [version])]
    expired_range = ("-inf", now, "BYSCORE", "LIMIT", 0, _LEASES_PER_BATCH)
    while members := database.call("ZRANGE", keys.key("leases"), *expired_range):
        release_leases(database, keys, members)
    return removed


def release_leases(database: Database, keys: BankKeys, members: Sequence[str | bytes]) -> None:
    database.run(_RELEASE, [*keys.versions, keys.key("leases")], members)
