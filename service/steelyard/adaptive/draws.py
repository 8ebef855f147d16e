"""Counter-based random numbers: a pure function of seed and position, so no state is stored."""

from enum import IntEnum
from typing import Any

import numpy as np

from steelyard.irt.arrays import Floats, Ints

_UINT64_MASK = 2**64 - 1
_GOLDEN_GAMMA = 0x9E3779B97F4A7C15


class RandomStream(IntEnum):
    """Each use has its own stream, so that draws for different uses are independent."""

    SELECTION = 1
    TIE = 2
    RANDOM_SHARE = 3
    SHUFFLE = 4
    RESPONSE = 5


def draw_uniform(seeds: Ints, position: int, stream: RandomStream) -> Floats:
    """Return one number in [0, 1) for each seed."""
    counter = (position * 8 + stream) * _GOLDEN_GAMMA & _UINT64_MASK
    # For one seed, Python's integers give the same bits in a tenth of the time.
    if len(seeds) == 1:
        return np.array([_mix_bits(seeds.item() + counter & _UINT64_MASK)])
    values: Floats = _mix_bits(seeds + np.uint64(counter))
    return values


def draw_uniform_rows(seeds: Ints, position: int, stream: RandomStream, count: int) -> Floats:
    """Return a row of `count` numbers in [0, 1) for each seed."""
    keys = (draw_uniform(seeds, position, stream) * 2.0**53).astype(np.uint64)
    values: Floats = _mix_bits(keys[:, None] + np.arange(count, dtype=np.uint64) * _GOLDEN_GAMMA)
    return values


def _mix_bits(bits: Any) -> Any:
    """Apply SplitMix64's output function (Steele, Lea and Flood, 2014), scaled to [0, 1)."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _UINT64_MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _UINT64_MASK
    return ((bits ^ bits >> 31) >> 11) * 2.0**-53
