"""A dense information matrix, accumulated from each person's few relevant parameters."""

from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from steelyard.calibration.types import NotConverged
from steelyard.irt.arrays import Floats, Ints

PAIR_BATCH_SIZE = 1 << 19
# A dense product is faster than pairwise accumulation up to about this sparsity ratio.
MAX_DENSE_SPARSITY = 7


class JointMatrix:
    """Column `size` is a dummy column for padding and excluded parameters."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.values = np.zeros((size + 1, size + 1))

    def subtract_products(self, columns: Ints, factors: Floats, sign: float = 1.0) -> None:
        """Subtract sign F'F for each person's F, whose columns belong to their `columns`."""
        person_count, term_count, width = factors.shape
        used = columns[0]
        if (columns != used).any():
            is_used = np.bincount(columns.ravel()) > 0
            used = np.flatnonzero(is_used)
            if len(used) > MAX_DENSE_SPARSITY * width:
                self._subtract_pairs(columns, factors, sign)
                return
            dense = np.zeros((person_count, term_count, len(used)))
            np.put_along_axis(dense, (np.cumsum(is_used) - 1)[columns[:, None]], factors, axis=2)
            factors = dense
        stacked = factors.reshape(person_count * term_count, -1)
        self.values[np.ix_(used, used)] -= sign * (stacked.T @ stacked)

    def _subtract_pairs(self, columns: Ints, factors: Floats, sign: float) -> None:
        """Subtract pairwise. Only matrix + transpose is correct, which nearly halves the work."""
        person_count, _, width = factors.shape
        batch_size = max(1, PAIR_BATCH_SIZE // width**2)
        edges = np.linspace(0, width, 2 + width // 12).astype(int)
        for first in range(0, person_count, batch_size):
            batch_factors, batch_columns = (
                factors[first : first + batch_size],
                columns[first : first + batch_size],
            )
            for start, end in pairwise(edges):
                multipliers = np.where(np.arange(start, width) < end, -sign, -2 * sign)
                products = batch_factors[:, :, start:end].swapaxes(1, 2) @ (
                    batch_factors[:, :, start:] * multipliers
                )
                flat_indices = (
                    batch_columns[:, start:end, None] * (self.size + 1)
                    + batch_columns[:, None, start:]
                )
                np.add.at(self.values.ravel(), flat_indices.ravel(), products.ravel())

    def invert_in_place(self) -> Floats:
        """Return the covariance matrix, computed in place. The dummy row and column are zero."""
        matrix = self.values
        matrix[-1], matrix[:, -1] = 0, 0
        matrix[-1, -1] = 1
        _symmetrize_matrix(matrix, average=True)
        diagonal = matrix.diagonal().copy()
        factor, error_code = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
        if error_code or (factor.diagonal() ** 2 < 1e-9 * diagonal).any():
            raise NotConverged(
                "The responses do not determine this model: the likelihood has no clear maximum. "
                "Choose a model with fewer parameters, or collect more responses per examinee."
            )
        covariance: Floats = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
        _symmetrize_matrix(covariance, average=False)
        covariance[-1, -1] = 0
        return covariance


def _symmetrize_matrix(matrix: Floats, average: bool) -> None:
    """Symmetrize `matrix` in place, by averaging or by copying the upper triangle."""
    for start in range(0, len(matrix), 128):
        rows = slice(start, start + 128)
        if average:
            matrix[rows, start:] = (matrix[rows, start:] + matrix[start:, rows].T) / 2
        else:
            matrix[rows, rows] = np.triu(matrix[rows, rows]) + np.triu(matrix[rows, rows], 1).T
        matrix[start:, rows] = matrix[rows, start:].T
