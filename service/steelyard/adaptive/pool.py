"""A version of a bank, as the arrays that a test step reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.irt import Items
from steelyard.irt.arrays import Bools, Ints

_BYTES_PER_ID = 150


@dataclass(frozen=True, slots=True)
class RaggedArray:
    """A list of items for each item, concatenated in `members` at the offsets `starts`."""

    starts: Ints
    members: Ints

    @classmethod
    def from_pairs(cls, count: int, pairs: Sequence[tuple[int, int]] | Ints) -> RaggedArray:
        owners, members = np.asarray(pairs, np.int64).reshape(-1, 2).T
        order = owners.argsort(kind="stable")
        return cls(owners[order].searchsorted(np.arange(count + 1)), members[order])

    def __bool__(self) -> bool:
        return len(self.members) > 0

    def __getitem__(self, owner: int) -> Ints:
        return self.members[self.starts[owner] : self.starts[owner + 1]]

    def get_sizes(self) -> Ints:
        return np.diff(self.starts)

    def expand_rows(self, owners: Ints) -> tuple[Ints, Ints]:
        """Return (index into `owners`, member) arrays for every member of the lists of `owners`."""
        offsets = self.starts[owners]
        sizes = self.starts[owners + 1] - offsets
        owner_indices = np.arange(len(owners)).repeat(sizes)
        shift = offsets - (sizes.cumsum() - sizes)
        return owner_indices, self.members[np.arange(len(owner_indices)) + shift[owner_indices]]


@dataclass(frozen=True, slots=True)
class Tag:
    """The values of one tag as integer codes. An item without the tag has the code -1."""

    value_codes: dict[str, int]
    item_codes: Ints


@dataclass(frozen=True, slots=True, eq=False)
class Pool:
    """Every item of a bank in input order. Only active items can be selected.

    Selection operates on units. A unit is a discrete item, or a whole testlet identified by its
    first item.
    """

    ids: list[str]
    index: dict[str, int]
    items: Items
    active: Bools
    tags: dict[str, Tag]
    enemies: RaggedArray
    first_item_index: Ints
    members: RaggedArray
    next_item_index: Ints
    units: Ints

    @classmethod
    def from_items(cls, items: Sequence[Mapping[str, Any]], *, metric: float = 1.0) -> Pool:
        """`metric` multiplies every slope: 1.702 for parameters on the normal metric."""
        ids = [str(item.get("id", i)) for i, item in enumerate(items)]
        index = {item_id: i for i, item_id in enumerate(ids)}
        active = np.fromiter(((item.get("status") or "active") == "active" for item in items), bool)
        for position in np.flatnonzero(active).tolist():
            if items[position].get("b") is None and not items[position].get("steps"):
                detail = f"The active item {ids[position]!r} has neither b nor steps."
                raise InvalidInput.at(f"/items/{position}/b", detail)
        first_item_index, next_item_index = _link_testlets(items, active)
        selectable = np.flatnonzero(active)
        return cls(
            ids=ids,
            index=index,
            items=Items.from_dicts(items, metric=metric),
            active=active,
            tags=_encode_tags(items),
            enemies=_build_enemy_lists(items, index),
            first_item_index=first_item_index,
            members=RaggedArray.from_pairs(
                len(ids), np.column_stack([first_item_index[selectable], selectable])
            ),
            next_item_index=next_item_index,
            units=selectable[first_item_index[selectable] == selectable],
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def size(self) -> int:
        """The number of active items."""
        return len(self.members.members)

    @property
    def has_testlets(self) -> bool:
        return len(self.units) < self.size

    @property
    def nbytes(self) -> int:
        tag_bytes = sum(
            tag.item_codes.nbytes + _BYTES_PER_ID * len(tag.value_codes)
            for tag in self.tags.values()
        )
        relation_bytes = self.enemies.members.nbytes + 6 * self.first_item_index.nbytes
        return self.items.nbytes + tag_bytes + relation_bytes + _BYTES_PER_ID * len(self)


def _encode_tags(items: Sequence[Mapping[str, Any]]) -> dict[str, Tag]:
    tags: dict[str, Tag] = {}
    for i, item in enumerate(items):
        for name, value in (item.get("tags") or {}).items():
            if name not in tags:
                tags[name] = Tag({}, np.full(len(items), -1, np.int32))
            tag = tags[name]
            tag.item_codes[i] = tag.value_codes.setdefault(str(value), len(tag.value_codes))
    return tags


def _build_enemy_lists(items: Sequence[Mapping[str, Any]], index: Mapping[str, int]) -> RaggedArray:
    """Build the enemy relation, which is symmetric whichever of the two items declares it."""
    pairs = {
        (i, j)
        for i, item in enumerate(items)
        for name in item.get("enemies") or ()
        if (j := index.get(name, i)) != i
    }
    return RaggedArray.from_pairs(len(items), sorted(pairs | {(j, i) for i, j in pairs}))


def _link_testlets(items: Sequence[Mapping[str, Any]], active: Bools) -> tuple[Ints, Ints]:
    """Return, for each item, the first active item of its testlet, and the next one or -1."""
    first_item_index, next_item_index = np.arange(len(items)), np.full(len(items), -1)
    last_item_by_testlet: dict[str, int] = {}
    for i, item in enumerate(items):
        if (name := item.get("set")) is not None and active[i]:
            if name in last_item_by_testlet:
                first_item_index[i] = first_item_index[last_item_by_testlet[name]]
                next_item_index[last_item_by_testlet[name]] = i
            last_item_by_testlet[name] = i
    return first_item_index, next_item_index
