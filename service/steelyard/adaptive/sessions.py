"""The state of a batch of sessions, all at the same position."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelyard.adaptive.pool import Pool
from steelyard.irt.arrays import Bools, Floats, Ints


@dataclass(slots=True)
class ShadowState:
    """The units of a session's latest shadow test that had not yet been administered."""

    form: Ints


@dataclass(slots=True)
class Sessions:
    """N response logs of k items, and the state derived from them. Built by `Engine.resume`.

    `blocked` marks the items that are ineligible for each session. Its last column is always true,
    so the padding index -1 is blocked too.

    `shadows` holds a ShadowState for each session if the design uses shadow tests. A subset of the
    batch shares these objects, so selecting for the subset updates the batch.
    """

    seeds: Ints
    starts: Floats
    items: Ints
    scores: Ints
    scored: Ints
    likelihood: Floats
    blocked: Bools
    shadows: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, rows: Ints | Bools | slice) -> Sessions:
        return Sessions(*(getattr(self, name)[rows] for name in self.__slots__))

    @property
    def position(self) -> int:
        """The number of items administered so far."""
        return int(self.items.shape[1])

    def pack_form(self, row: int = 0) -> bytes:
        """Serialize a session's shadow test for `Engine.resume`. Empty if it has none."""
        shadow = self.shadows[row]
        return b"" if shadow is None else bytes(shadow.form.astype("<i4").tobytes())

    def exclude_items(self, excluded_items: Bools) -> Sessions:
        return replace(self, blocked=self.blocked | excluded_items)


def take_by_row(table: NDArray[Any], columns: Ints) -> NDArray[Any]:
    """`take_along_axis` for (N, m) columns, at a fraction of its cost."""
    values: NDArray[Any] = table.take(_compute_flat_indices(table, columns))
    return values


def _compute_flat_indices(table: NDArray[Any], columns: Ints) -> Ints:
    """Return flat indices into `table`. Column -1 maps to the last column of the previous row."""
    if len(table) == 1:
        return columns
    return columns + np.arange(0, table.size, table.shape[1])[:, None]


def block_items(pool: Pool, blocked: Bools, items: Ints) -> None:
    """Mark (N, m) `items` as ineligible, with the first item of any testlet that contains one."""
    blocked.put(_compute_flat_indices(blocked, items), True)
    if pool.has_testlets:
        blocked.put(
            _compute_flat_indices(blocked, np.where(items < 0, -1, pool.first_item_index[items])),
            True,
        )


def block_enemies(pool: Pool, blocked: Bools, administered_items: Ints) -> None:
    flat_indices, enemies = pool.enemies.expand_rows(administered_items.ravel())
    rows = flat_indices // max(administered_items.shape[1], 1)
    blocked[rows, enemies] = True
    blocked[rows, pool.first_item_index[enemies]] = True
