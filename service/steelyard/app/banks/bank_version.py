"""One version of a bank, as a worker holds it: every item's parameters, and content on demand."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import orjson

from steelyard.adaptive import Pool
from steelyard.app.service import Service
from steelyard.domain import marking
from steelyard.errors import NotFound
from steelyard.schemas.items import range_faults
from steelyard.store.banks import bank_store
from steelyard.store.keys import BankKeys

Item = dict[str, Any]

REMOVED = "removed"

# Parsed JSON, measured against its text.
_BYTES_PER_ENTRY, _BYTES_PER_CHARACTER = 300, 4


class Content(NamedTuple):
    whole: dict[str, Any]
    shown: dict[str, Any]
    nbytes: int


class BankVersion:
    """`entries[serial]` is an item whose `content`, if any, is a digest. Treat it as read-only.

    An item that an upload left out stays as `{"id", "status": "removed"}`, to hold its serial.
    """

    def __init__(
        self,
        keys: BankKeys,
        digest: str,
        manifest: dict[str, Any],
        chunks: Sequence[bank_store.Chunk],
    ) -> None:
        self.keys = keys
        self.digest = digest
        self.manifest = manifest
        self.tenant: str = manifest["tenant"]
        self.name: str = manifest["name"]
        self.version: int = manifest["version"]
        self.settings: dict[str, Any] = manifest["settings"]
        self.chunks = chunks
        self.entries: list[Item] = [entry for chunk in chunks for entry in chunk.entries]
        self.serials: dict[str, int] = {entry["id"]: n for n, entry in enumerate(self.entries)}
        self.has_content = any("content" in entry for entry in self.entries)
        self.plans: dict[str, Any] = {}
        text = sum(chunk.text_bytes for chunk in chunks)
        self._entry_bytes = _BYTES_PER_ENTRY * len(self.entries) + _BYTES_PER_CHARACTER * text

    @property
    def nbytes(self) -> int:
        pool = self.pool.nbytes if "pool" in self.__dict__ else 0
        plans = self.plans.copy().values()  # Another request may add one during the sum.
        return int(self._entry_bytes + pool + sum(plan.nbytes for plan in plans))

    @property
    def population(self) -> tuple[float, float]:
        return population_of(self.settings)

    @cached_property
    def pool(self) -> Pool:
        """An item's index in the pool is its serial."""
        return pool_of(self.entries, self.settings)

    @cached_property
    def lacking_content(self) -> dict[str, list[int]]:
        """The active and the trial items that have nothing for the player to show."""
        lacking: dict[str, list[int]] = {"active": [], "trial": []}
        for serial, entry in enumerate(self.entries):
            if "content" not in entry and (status := entry.get("status", "active")) in lacking:
                lacking[status].append(serial)
        return lacking

    @property
    def playable(self) -> bool:
        return self.has_content and not self.lacking_content["active"]

    def present(self) -> list[int]:
        return [n for n, entry in enumerate(self.entries) if entry.get("status") != REMOVED]

    def serial(self, item_id: str) -> int:
        serial = self.serials.get(item_id)
        if serial is None or self.entries[serial].get("status") == REMOVED:
            raise NotFound(f"The bank {self.name!r} has no item {item_id!r}.")
        return serial


def population_of(settings: dict[str, Any]) -> tuple[float, float]:
    population = settings.get("population") or {"mean": 0.0, "sd": 1.0}
    return population["mean"], population["sd"]


def pool_of(entries: Sequence[Item], settings: dict[str, Any]) -> Pool:
    usable = [
        {"id": entry["id"], "status": "retired"}
        if (status := entry.get("status")) == REMOVED
        or (status == "retired" and range_faults(entry))
        else entry
        for entry in entries
    ]
    return Pool.from_items(usable, metric=settings.get("metric", 1.0))


def load(service: Service, keys: BankKeys, digest: str) -> BankVersion:
    bank: BankVersion | None = service.banks.get((keys.tag, digest))
    if bank is not None:
        return bank
    with service.banks.building((keys.tag, digest)):
        if (bank := service.banks.get((keys.tag, digest))) is None:
            manifest = bank_store.read_manifest(service.database, keys, digest)
            chunks = bank_store.read_chunks(service.database, keys, manifest["chunks"])
            bank = remember(service, BankVersion(keys, digest, manifest, chunks))
    return bank


def remember(service: Service, bank: BankVersion) -> BankVersion:
    return service.banks.put((bank.keys.tag, bank.digest), bank)


def content(service: Service, bank: BankVersion, serial: int) -> Content | None:
    digest = bank.entries[serial].get("content")
    if digest is None:
        return None
    found: Content | None = service.contents.get(digest)
    if found is None:
        (body,) = bank_store.read_blobs(service.database, bank.keys, [digest])
        whole = orjson.loads(body)
        found = service.contents.put(
            digest, Content(whole, marking.get_public_content(whole), 2000 + len(body))
        )
    return found


def whole_items(service: Service, bank: BankVersion, serials: Sequence[int]) -> list[Item]:
    """Copies of items with their content in place, as they were uploaded."""
    items = [dict(bank.entries[serial]) for serial in serials]
    with_content = [item for item in items if "content" in item]
    digests = [item["content"] for item in with_content]
    bodies = bank_store.read_blobs(service.database, bank.keys, digests)
    for item, body in zip(with_content, bodies, strict=True):
        item["content"] = orjson.loads(body)
    return items
