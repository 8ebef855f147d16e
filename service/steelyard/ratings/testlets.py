"""Testlets (items with the same `set`) among the items available for practice or pretesting."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from steelyard.irt.arrays import Bools, Ints


class Testlets:
    """Groups the `included` items. `sizes[item]` is 1 for an item that is in no testlet."""

    def __init__(self, items: Sequence[Mapping[str, Any]], included: Bools) -> None:
        self._names: list[str | None] = [item.get("set") for item in items]
        self._members: dict[str | None, list[int]] = defaultdict(list)
        for index in np.flatnonzero(included).tolist():
            if self._names[index] is not None:
                self._members[self._names[index]].append(index)
        self.sizes: Ints = np.ones(len(items), np.int64)
        for members in self._members.values():
            self.sizes[members] = len(members)

    @property
    def nbytes(self) -> int:
        return 50 * len(self._names) + 200 * len(self._members)

    def list_members(self, item: int, excluded: Collection[int] = ()) -> list[int]:
        """Return the included items of `item`'s testlet in bank order; empty without a `set`."""
        members = self._members.get(self._names[item], ())
        return [member for member in members if member not in excluded]

    def find_next_member(self, item: int, excluded: Collection[int]) -> int | None:
        return next((member for member in self.list_members(item, excluded) if member > item), None)

    def find_first_member(self, item: int, excluded: Collection[int], slot_count: int) -> int:
        """Return the earliest member from which `slot_count` consecutive members include `item`."""
        members = self.list_members(item, excluded) or [item]
        return members[min(members.index(item), max(len(members) - slot_count, 0))]
