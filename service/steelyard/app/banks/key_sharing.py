"""Keeps practice, which shows keys, from revealing those of the tenant's scored tests.

A change that makes a practice test and a scored test share a question is rejected, unless the
practice design names the scored test in `practice.reveal_keys_of`. Feedback is checked again when
it is shown, which covers pairs that were stored earlier or defined concurrently.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from steelyard.app.banks import bank_queries
from steelyard.app.banks.bank_version import BankVersion, Item
from steelyard.app.banks.item_fingerprints import (
    COLUMN_COUNT,
    Fingerprints,
    compute_draft_fingerprints,
    find_matching_rows,
    load_fingerprints,
)
from steelyard.app.service import Service
from steelyard.errors import Conflict, NotFound
from steelyard.irt.arrays import Bools
from steelyard.pacing import yielding
from steelyard.store.banks import designs
from steelyard.store.keys import BankKeys

CACHE_TTL_SECONDS = 1.0
_MAX_LISTED_ITEMS = 5


class _TestSummary(NamedTuple):
    """`pinned_digest` is None if the test follows the newest version of the bank `hash_tag`."""

    name: str
    is_practice: bool
    revealed_tests: Sequence[str]
    hash_tag: str
    pinned_digest: str | None
    nbytes: int = 500

    def conflicts_with(self, other: _TestSummary) -> bool:
        """Whether the two tests must not share questions."""
        practice, scored = (self, other) if self.is_practice else (other, self)
        is_mixed_pair = self.is_practice != other.is_practice and self.name != other.name
        return is_mixed_pair and scored.name not in practice.revealed_tests


class _WithheldItems(NamedTuple):
    computed_at: float
    mask: Bools
    nbytes: int


def check_definition(
    service: Service, bank: BankVersion, name: str, design: dict[str, Any]
) -> None:
    """Raise Conflict if the test `name` would share questions that it did not share before."""
    if not bank.has_content:
        return
    test, stored = _summarize_design(name, design, bank.keys.tag), _list_tests(service, bank.tenant)
    previous = next(
        (t for t in stored if t.name == name and t.is_practice == test.is_practice), None
    )
    for other in yielding(_list_conflicting_tests(test, stored)):
        other_table = _load_table(service, other)
        before = _load_table(service, previous) if previous else other_table[:0]
        after = load_fingerprints(service, bank.keys, bank.digest)
        _reject_added_items(test, other, bank.entries, (before, after), (other_table, other_table))


def check_bank_edit(
    service: Service, base: BankVersion, entries: Sequence[Item], new_blobs: Mapping[str, bytes]
) -> None:
    """Raise Conflict if the draft `entries` adds a shared question to a test that follows `base`.

    `new_blobs` holds the draft's unsaved content, by digest.
    """
    stored, source = _list_tests(service, base.tenant), (base.keys.tag, None)
    # One pair of tests for each mode and each bank version on the other side.
    pairs = {
        (test.is_practice, other.hash_tag, other.pinned_digest): (test, other)
        for test in yielding(stored)
        if (test.hash_tag, test.pinned_digest) == source
        for other in _list_conflicting_tests(test, stored)
    }
    if not pairs:
        return
    before = load_fingerprints(service, base.keys, base.digest)
    after = compute_draft_fingerprints(service, base, entries, new_blobs)
    if np.array_equal(before, after):
        return
    for test, other in yielding(pairs.values()):
        other_before = _load_table(service, other)
        other_after = after if (other.hash_tag, other.pinned_digest) == source else other_before
        _reject_added_items(test, other, entries, (before, after), (other_before, other_after))


def is_key_withheld(
    service: Service, bank: BankVersion, name: str, design: dict[str, Any], serial: int
) -> bool:
    """Whether the practice test `name` must show no key or feedback for the item `serial`."""
    test, now = _summarize_design(name, design, bank.keys.tag), service.clock()
    cache_key = (__name__, bank.keys.tag, bank.digest, *test.revealed_tests)
    cached: _WithheldItems | None = service.contents.get(cache_key)
    if cached is None or not 0 <= now - cached.computed_at < CACHE_TTL_SECONDS:
        mask = _find_withheld_items(service, bank, test)
        cached = service.contents.put(cache_key, _WithheldItems(now, mask, mask.nbytes + 200))
    return bool(cached.mask[serial])


def count_withheld_keys(
    service: Service, bank: BankVersion, name: str, design: dict[str, Any]
) -> int:
    test = _summarize_design(name, design, bank.keys.tag)
    return int(_find_withheld_items(service, bank, test).sum()) if test.is_practice else 0


def _find_withheld_items(service: Service, bank: BankVersion, test: _TestSummary) -> Bools:
    stored = _list_tests(service, bank.tenant) if bank.has_content else []
    # Without its name: a running practice session may belong to a test that is scored by now.
    conflicting = _list_conflicting_tests(test._replace(name=""), stored)
    if not conflicting:
        return np.zeros(len(bank.entries), bool)
    scored = np.concatenate([_load_table(service, other) for other in yielding(conflicting)])
    return find_matching_rows(load_fingerprints(service, bank.keys, bank.digest), scored)


def _reject_added_items(
    test: _TestSummary,
    other: _TestSummary,
    entries: Sequence[Item],
    tables: tuple[Fingerprints, Fingerprints],
    other_tables: tuple[Fingerprints, Fingerprints],
) -> None:
    """Each pair of tables is (before, after) the change. `entries` are the rows of `tables[1]`."""
    (before, after), (other_before, other_after) = tables, other_tables
    already_shared = before[find_matching_rows(before, other_before)]
    is_added = find_matching_rows(after, other_after) & ~find_matching_rows(after, already_shared)
    serials: list[int] = np.flatnonzero(is_added).tolist()
    if not serials:
        return
    practice, scored = (test, other) if test.is_practice else (other, test)
    examples = ", ".join(repr(entries[serial]["id"]) for serial in serials[:_MAX_LISTED_ITEMS])
    raise Conflict(
        f"The practice test {practice.name!r} would reveal keys of the scored test "
        f"{scored.name!r}. Shared questions: {len(serials):,}, such as {examples}. Use separate "
        f"questions, or, if this is intended, add {scored.name!r} to practice.reveal_keys_of in "
        f"the design of {practice.name!r}."
    )


def _summarize_design(
    name: str, design: dict[str, Any], hash_tag: str, pinned_digest: str | None = None
) -> _TestSummary:
    revealed_tests = (design.get("practice") or {}).get("reveal_keys_of", ())
    return _TestSummary(name, design["mode"] == "practice", revealed_tests, hash_tag, pinned_digest)


def _list_tests(service: Service, tenant: str) -> list[_TestSummary]:
    summaries = []
    for name, test in yielding(designs.read_test_index(service.database, tenant).items()):
        cache_key = (__name__, test["tag"], test["digest"])
        if (summary := service.contents.get(cache_key)) is None:
            keys = BankKeys(test["tag"])
            try:
                version = designs.read_version(service.database, keys, test["uid"], test["digest"])
            except NotFound:
                continue  # deleted since the directory was read
            summary = _summarize_design(name, version["design"], keys.tag, test["pinned"])
            service.contents.put(cache_key, summary)
        summaries.append(summary)
    return summaries


def _list_conflicting_tests(test: _TestSummary, stored: list[_TestSummary]) -> list[_TestSummary]:
    """One conflicting test for each bank version in use."""
    conflicting = (other for other in stored if test.conflicts_with(other))
    return list({(other.hash_tag, other.pinned_digest): other for other in conflicting}.values())


def _load_table(service: Service, test: _TestSummary) -> Fingerprints:
    keys = BankKeys(test.hash_tag)
    table = bank_queries.read_newest(
        service,
        keys,
        lambda newest: load_fingerprints(service, keys, test.pinned_digest or newest),
    )
    return np.zeros((0, COLUMN_COUNT), np.uint64) if table is None else table
