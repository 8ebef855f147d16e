"""Finding and describing banks."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from steelyard.app.banks import bank_version
from steelyard.app.banks.bank_version import BankVersion, Item
from steelyard.app.pagination import Page, paged
from steelyard.app.service import Service
from steelyard.errors import NotFound, Unavailable
from steelyard.pacing import yielding
from steelyard.store.banks import bank_store as store
from steelyard.store.keys import BankKeys

_ATTEMPTS = 20


def missing(name: str) -> NotFound:
    return NotFound(f"There is no bank named {name!r}.")


def read_newest[T](service: Service, keys: BankKeys, read: Callable[[str], T]) -> T | None:
    """`read` takes a manifest's digest. If edits remove that version meanwhile, try the next."""
    for _ in range(_ATTEMPTS):
        if (digest := store.read_manifest_digest(service.database, keys)) is None:
            return None
        with suppress(store.VersionRemoved):
            return read(digest)
    raise Unavailable("The bank is changing faster than it can be read.")


def find(service: Service, tenant: str, name: str) -> BankVersion | None:
    keys = store.find_bank_keys(service.database, tenant, name)
    return read_newest(service, keys, partial(bank_version.load, service, keys)) if keys else None


def get(service: Service, tenant: str, name: str, version: int | None = None) -> BankVersion:
    """The newest version, or the one named."""
    newest = find(service, tenant, name)
    if newest is None:
        raise missing(name)
    if version in (None, newest.version):
        return newest
    if digest := store.read_manifest_digest(service.database, newest.keys, version):
        return bank_version.load(service, newest.keys, digest)
    recent = ", ".join(map(str, store.list_retained_versions(service.database, newest.keys)[-10:]))
    raise NotFound(f"The bank {name!r} has no version {version}. Its latest are {recent}.")


def view(manifest: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": manifest["name"],
        "version": manifest["version"],
        "item_count": sum(manifest["counts"].values()),
        "counts": manifest["counts"],
        "updated_at": manifest["updated_at"],
        **manifest["settings"],
    }


def page(service: Service, tenant: str, cursor: str | None, limit: int) -> Page:
    """Reads manifests only, so listing loads no items."""

    def describe(keys: BankKeys) -> dict[str, Any]:
        manifest = read_newest(service, keys, partial(store.read_manifest, service.database, keys))
        return view(manifest) if manifest else {}

    listed = paged(
        list(store.read_bank_index(service.database, tenant).values()), cursor, limit, describe
    )
    return Page([bank for bank in listed.items if bank], listed.next)


_ITEMS_PER_READ = 500


def iterate_items(service: Service, bank: BankVersion) -> Iterator[Item]:
    serials = bank.present()
    for at in yielding(range(0, len(serials), _ITEMS_PER_READ)):
        yield from bank_version.whole_items(service, bank, serials[at : at + _ITEMS_PER_READ])
