"""Karabatsos' (2001) order-restricted sampler, on many 3 x 3 submatrices at once.

Cells are in row order. Probabilities increase rightwards and downwards (single cancellation):

    0 1 2
    3 4 5
    6 7 8

Double cancellation is conditional (Domingue 2014): only if cells (1, 3) and (5, 7) have the same
order must (2, 6) have that order too. The prior is flat on that region.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]

CREDIBLE_QUANTILES = (0.025, 0.975)
_ZERO, _ONE = 9, 10
# Each anti-diagonal in turn, from its lower left end: rising values here satisfy both axioms.
_DIAGONAL_ORDER = [0, 3, 1, 6, 4, 2, 7, 5, 8]
# Above this many trials, single precision is too inexact for the likelihood ratio.
_SINGLE_PRECISION_TRIALS = 100_000
_STEP_SIZE_IN_SES = 3.5


class Chain(NamedTuple):
    sweeps: int = 3000
    burn_in: int = 1000
    thin: int = 4


class _CellBlock:
    """One colour class of a checkerboard. Its cells do not bound each other, so update jointly."""

    def __init__(self, cells: list[int], correct: Reals, trials: Reals) -> None:
        self.cells = np.array(cells)
        self.left_neighbor = np.array([cell - 1 if cell % 3 else _ZERO for cell in cells])
        self.above = np.array([cell - 3 if cell > 2 else _ZERO for cell in cells])
        self.right_neighbor = np.array([cell + 1 if cell % 3 < 2 else _ONE for cell in cells])
        self.below = np.array([cell + 3 if cell < 6 else _ONE for cell in cells])
        self.correct = correct[cells]
        self.incorrect = trials[cells] - self.correct
        self.step_size = _STEP_SIZE_IN_SES * np.sqrt(
            self.correct * self.incorrect / trials[cells] ** 3
        )

    def update_cells(
        self, state: Reals, min_step_size: float, double: bool, rng: np.random.Generator
    ) -> None:
        """Take one Metropolis step per cell, reverted in the chains where it violates an axiom."""
        current = state[self.cells]
        low = np.maximum(state[self.left_neighbor], state[self.above])
        high = np.minimum(state[self.right_neighbor], state[self.below])
        dtype: Any = state.dtype
        shift, uniform = rng.random((2, *current.shape), dtype=dtype)
        step_size = np.maximum(self.step_size, min_step_size) if min_step_size else self.step_size
        step = (2 * shift - 1) * np.minimum(step_size, high - low)
        proposed = current + step
        step *= (proposed > low) & (proposed < high)
        proposed = current + step
        log_ratio = self.correct * np.log(proposed / current) + self.incorrect * np.log(
            (1 - proposed) / (1 - current)
        )
        step *= np.log(1 - uniform) < log_ratio
        state[self.cells] = current + step
        if double:
            state[self.cells] = current + step * ~violates_double_cancellation(state)


def violates_double_cancellation(cells: Reals) -> NDArray[np.bool_]:
    premise = cells[1] > cells[3]
    violated: NDArray[np.bool_] = (premise == (cells[5] > cells[7])) & (
        premise != (cells[2] > cells[6])
    )
    return violated


def sample_posterior(
    correct: NDArray[np.int64],
    trials: NDArray[np.int64],
    chain: Chain,
    double: bool,
    rng: np.random.Generator,
) -> Reals:
    """Return draws shaped (9, submatrices, draws), from counts shaped (9, submatrices).

    Every count must lie strictly between 0 and its number of trials.
    """
    dtype = np.float32 if trials.max() <= _SINGLE_PRECISION_TRIALS else np.float64
    blocks = [
        _CellBlock(cells, correct.astype(dtype), trials.astype(dtype))
        for cells in ([0, 2, 4, 6, 8], [1, 3, 5, 7])
    ]
    state = np.zeros((11, correct.shape[1]), dtype)
    state[_ONE] = 1
    offsets = np.linspace(0.001, 0.009, 9)[:, None]
    state[_DIAGONAL_ORDER] = 0.99 * np.sort(correct / trials, axis=0) + offsets
    # The step size starts large and decreases, so that a chain finds even a very narrow mode.
    smallest_step = min(float(block.step_size.min()) for block in blocks)
    step_schedule = np.geomspace(0.5, smallest_step, chain.burn_in * 2 // 3).tolist()
    draws = []
    for sweep in range(chain.sweeps):
        for block in blocks:
            block.update_cells(
                state, step_schedule[sweep] if sweep < len(step_schedule) else 0.0, double, rng
            )
        if sweep >= chain.burn_in and (sweep - chain.burn_in) % chain.thin == 0:
            draws.append(state[:9].copy())
    return np.ascontiguousarray(np.moveaxis(np.array(draws), 0, -1))


def find_violations(
    correct: NDArray[np.int64],
    trials: NDArray[np.int64],
    chain: Chain,
    double: bool,
    rng: np.random.Generator,
) -> NDArray[np.bool_]:
    """Mark the cells whose observed proportion is not strictly inside its 95% credible interval.

    The limits are Hyndman and Fan's (1996) median-unbiased quantiles, their definition 8.
    """
    draws = sample_posterior(correct, trials, chain, double, rng)
    draws.sort(axis=-1)  # Sorting is vectorised, and makes the selection below fast.
    low, high = np.quantile(draws, CREDIBLE_QUANTILES, axis=-1, method="median_unbiased")
    proportion = correct / trials
    outside: NDArray[np.bool_] = (proportion <= low) | (proportion >= high)
    return outside
