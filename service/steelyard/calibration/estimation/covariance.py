"""The covariance of marginal estimates, from the observed information (Louis 1982).

Observed information is the complete-data information minus each person's posterior covariance of
the score. Scores are smooth in ability, so that covariance is F'F, where F holds their projections
on the first few orthonormal polynomials of the person's posterior.
"""

import numpy as np

from steelyard.calibration.estimation.joint_matrix import JointMatrix
from steelyard.calibration.estimation.layout import ItemGroup, get_local_columns
from steelyard.calibration.estimation.lbfgs import Solve
from steelyard.calibration.estimation.marginal import Evaluation, MarginalLikelihood
from steelyard.calibration.estimation.patterns import Block
from steelyard.calibration.types import NotConverged, Progress
from steelyard.irt.arrays import Floats, Ints

# 72 MB. Beyond it, the items with the fewest responses get block-diagonal covariances.
MAX_JOINT_PARAMETERS = 3000
# Below this posterior variance, three polynomials suffice; a short test needs six.
NARROW_POSTERIOR_VARIANCE = 0.16
GATHER_BATCH_SIZE = 1 << 18


class Covariance:
    def __init__(self, marginal: MarginalLikelihood, point: Evaluation, progress: Progress) -> None:
        self._marginal, self._point = marginal, point
        layout, blocks = marginal.layout, marginal.patterns.blocks
        self.joint = _select_joint_columns(marginal)
        matrix = JointMatrix(len(self.joint))
        self.joint_index = np.full(layout.size + 1, matrix.size)
        self.joint_index[self.joint] = np.arange(matrix.size)
        complete = layout.assemble_matrix(marginal.compute_complete_information(point)).tocoo()
        matrix.values[self.joint_index[complete.row], self.joint_index[complete.col]] = (
            complete.data
        )

        item_scores, population_scores, columns = self._build_score_tables()
        width = item_scores.shape[1]
        # For items outside the joint matrix: row by parameter, column by index within the item.
        self._block_information = np.zeros((layout.size + 1, width))
        first = np.zeros(layout.size, int)
        for group in layout.groups:
            first[group.columns] = group.columns[:, :1]
        within = (complete.row > 1) & (complete.col > 1)
        rows, others = complete.row[within], complete.col[within]
        self._block_information[rows, others - first[rows]] = complete.data[within]

        for block_index, block in enumerate(blocks):
            progress(block_index / len(blocks))
            self._subtract_missing_information(
                block, item_scores, population_scores, columns, matrix
            )
        self.matrix = matrix.invert_in_place()

    def _build_score_tables(self) -> tuple[Floats, Floats, Ints]:
        """Return, by cell, the item and population parameter scores and the item's columns."""
        layout, (cells, nodes) = self._marginal.layout, self._point.log_p.shape
        width = max(len(group.own) for group in layout.groups)
        item_scores = np.zeros((cells, width, nodes), np.float32)
        population_scores = np.zeros((cells, 2, nodes))
        columns = np.full((cells, width), layout.size)
        for group, derivative in zip(layout.groups, self._point.derivatives, strict=True):
            item_scores[group.cells, : len(group.own)] = derivative[:, :, group.own]
            population_scores[group.cells] = (
                group.by_population.transpose(0, 2, 1)[:, None] @ derivative
            )
            columns[group.cells, : len(group.own)] = group.columns[:, None]
        return item_scores, population_scores[:, layout.free[:2]], columns

    def _subtract_missing_information(
        self,
        block: Block,
        item_scores: Floats,
        population_scores: Floats,
        columns: Ints,
        matrix: JointMatrix,
    ) -> None:
        marginal, cells = self._marginal, block.cells
        (persons, length), (_, width, nodes) = cells.shape, item_scores.shape
        posterior = marginal.compute_posterior(block, self._point)
        # Persons of similar ability have items in common, so this order improves cache locality.
        order = np.argsort(posterior @ marginal.z)
        cells, basis = (
            cells[order],
            _compute_weighted_polynomials(posterior[order].astype(np.float32), marginal.z),
        )
        basis *= np.sqrt(block.weights[order])[:, None, None]
        factors = np.empty((persons, basis.shape[1], length * width + population_scores.shape[1]))
        batch_size = max(1, GATHER_BATCH_SIZE // max(length * width * nodes, 1))
        for first in range(0, persons if width else 0, batch_size):
            batch = slice(first, first + batch_size)
            scores = item_scores.take(cells[batch], axis=0).reshape(-1, length * width, nodes)
            projected = basis[batch] @ scores.swapaxes(1, 2)
            factors[batch, :, : length * width] = projected
        for index in range(population_scores.shape[1]):
            totals = (block.matrix @ population_scores[block.used, index])[order]
            factors[:, :, length * width + index] = np.einsum("nkq,nq->nk", basis, totals)

        population = np.tile(np.flatnonzero(marginal.layout.free[:2]), (persons, 1))
        parameter_columns = np.hstack(
            [columns.take(cells, axis=0).reshape(persons, -1), population]
        )
        matrix.subtract_products(self.joint_index.take(parameter_columns), factors)
        if matrix.size < marginal.layout.free.sum():
            by_item = factors[:, :, : length * width].reshape(persons, -1, length, width)
            products = np.einsum("nkip,nkiq->nipq", by_item, by_item)
            np.subtract.at(self._block_information, columns[cells], products)

    def get_item_covariances(self, group: ItemGroup) -> Floats:
        """Return the covariance of (mean, sd, item parameters) for each item of `group`."""
        indices = self.joint_index[get_local_columns(group)]
        local: Floats = self.matrix[indices[:, :, None], indices[:, None, :]]
        if group.own and (outside := indices[:, 2] == len(self.joint)).any():
            information = self._block_information[group.columns[outside], : len(group.own)]
            if (np.linalg.eigvalsh(information) <= 0).any():
                raise NotConverged("The responses do not determine some items' parameters.")
            local[outside, 2:, 2:] = np.linalg.inv(information)
        return local

    def get_standard_error(self, column: int) -> float | None:
        index = self.joint_index[column]
        return float(np.sqrt(self.matrix[index, index])) or None

    def build_newton_solver(self, point: Evaluation) -> Solve:
        """Return a solver that uses observed information, and EM for items outside the matrix."""
        outside = (self.joint_index[:-1] == len(self.joint)) & self._marginal.layout.free
        solve_outside = self._marginal.build_em_solver(point) if outside.any() else np.copy

        def solve_step(gradient: Floats) -> Floats:
            step: Floats = solve_outside(gradient * outside) * outside
            step[self.joint] = (self.matrix @ np.append(gradient[self.joint], 0))[:-1]
            return step

        return solve_step


def _select_joint_columns(marginal: MarginalLikelihood) -> Ints:
    """Select the free population parameters, and all those of the items with most responses."""
    layout = marginal.layout
    if layout.free.sum() <= MAX_JOINT_PARAMETERS:
        return np.flatnonzero(layout.free)
    rank = np.full(layout.size, np.inf)
    for group in layout.groups:
        response_counts = marginal.patterns.counts[group.cells].sum(axis=1)
        rank[group.columns] = (response_counts + 1 / (2 + group.items))[:, None]
    return np.flatnonzero(
        layout.free & (rank > np.sort(rank[layout.free])[-MAX_JOINT_PARAMETERS - 1])
    )


def _compute_weighted_polynomials(posterior: Floats, z: Floats) -> Floats:
    """Return posterior times its orthonormal polynomials of degree >= 1 (Stieltjes method)."""
    z = z.astype(np.float32)
    variance = np.mean(posterior @ z**2 - (posterior @ z) ** 2)
    basis = np.empty(
        (len(posterior), 3 if variance < NARROW_POSTERIOR_VARIANCE else 6, len(z)), np.float32
    )
    previous, current, weighted = np.zeros_like(posterior), np.ones_like(posterior), posterior
    for degree in range(basis.shape[1]):
        following = (z - ((weighted * current) @ z)[:, None]) * current - previous
        weighted = following * posterior
        norm = np.sqrt(np.einsum("nq,nq->n", weighted, following))[:, None] + 1e-12
        weighted /= norm
        basis[:, degree] = weighted
        previous, current = current * norm, following / norm
    return basis
