"""The marginal likelihood of Bock and Aitkin (1981), on a uniform grid of standard scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import splu

from steelyard.calibration.estimation.layout import ParameterLayout
from steelyard.calibration.estimation.lbfgs import Point, Solve
from steelyard.calibration.estimation.patterns import Block, Patterns
from steelyard.calibration.estimation.priors import ItemPriors
from steelyard.irt.arrays import Floats

GRID_LIMIT_SDS = 6.0
MAX_SPACING = 0.5
MIN_SPACING = 0.03
# The quadrature error for a normal posterior is 2 exp(-2 pi^2 / r^2) at a spacing of r SDs.
SPACING_IN_SD = 1.25


@dataclass
class Evaluation(Point):
    """One likelihood evaluation. `expected` is the expected response count by cell and node."""

    log_likelihood: float
    naturals: list[Floats]
    log_p: Floats
    derivatives: list[Floats]
    expected: Floats


class MarginalLikelihood:
    def __init__(
        self, patterns: Patterns, layout: ParameterLayout, priors: ItemPriors, spacing: float
    ) -> None:
        self.patterns, self.layout, self.priors, self.spacing = patterns, layout, priors, spacing
        self.center_index = int(np.ceil(GRID_LIMIT_SDS / spacing))
        self.z = spacing * np.arange(-self.center_index, self.center_index + 1)
        self.log_weights = -(self.z**2) / 2 - np.log(np.exp(-(self.z**2) / 2).sum())

    def __call__(self, x: Floats) -> Evaluation:
        groups = self.layout.groups
        naturals = [group.compute_natural_parameters(x) for group in groups]
        log_p = np.zeros((self.patterns.padding + 1, len(self.z)))
        derivatives = []
        for group, natural in zip(groups, naturals, strict=True):
            log_p[group.cells], derivative = group.curve(natural, self.z)
            derivatives.append(derivative)

        # Pooled persons differ by a term that is constant over nodes, so it is added at one node.
        log_likelihood = float(self.patterns.count_corrections @ log_p[:, self.center_index])
        expected = np.zeros_like(log_p)
        expected[:, self.center_index] = self.patterns.count_corrections + self.priors.added_counts
        for block in self.patterns.blocks:
            density, mass, log_scale = self._compute_density(block, log_p)
            log_likelihood += float(block.weights @ (np.log(mass) + log_scale))
            density *= (block.weights / mass)[:, None]
            expected[block.used] += block.transposed @ density

        log_prior, gradients = self.priors.compute_log_density(naturals)
        for group, derivative, gradient in zip(groups, derivatives, gradients, strict=True):
            gradient += _compute_score(derivative, expected[group.cells])
        value = (
            log_likelihood
            + log_prior
            + float(self.priors.added_counts @ log_p[:, self.center_index])
        )
        gradient = self.layout.assemble_gradient(gradients)
        return Evaluation(
            x, value, gradient, log_likelihood, naturals, log_p, derivatives, expected
        )

    def _compute_density(self, block: Block, log_p: Floats) -> tuple[Floats, Floats, Floats]:
        density = block.matrix @ log_p[block.used]
        density += self.log_weights
        log_scale = density.max(axis=1)
        density -= log_scale[:, None]
        # Clipped, because arithmetic on subnormal numbers is slow.
        np.exp(np.maximum(density, -60, out=density), out=density)
        return density, density @ np.ones(len(self.z)), log_scale

    def compute_posterior(self, block: Block, point: Evaluation) -> Floats:
        density, mass, _ = self._compute_density(block, point.log_p)
        density /= mass[:, None]
        return density

    def compute_variance_ratios(self, point: Evaluation) -> Floats:
        """Return the variance of posterior means among each item's examinees over that of all."""
        by_cell, overall = np.zeros((len(point.log_p), 3)), np.zeros(3)
        for block in self.patterns.blocks:
            means = self.compute_posterior(block, point) @ self.z
            powers = block.weights[:, None] * np.vander(means, 3, increasing=True)
            by_cell[block.used] += block.transposed @ powers
            overall += powers.sum(axis=0)
        count, total, squares = np.vstack(
            [np.add.reduceat(by_cell, self.patterns.first_cell)[:-1], overall]
        ).T
        variance = squares / count - (total / count) ** 2
        variance_ratios: Floats = variance[:-1] / max(variance[-1], 1e-9)
        return variance_ratios

    def compute_required_spacing(self, point: Evaluation) -> float:
        """Return a spacing that resolves the steepest item and the widest 99% of posteriors."""
        information = np.zeros_like(point.log_p)
        for group, natural, derivative in zip(
            self.layout.groups, point.naturals, point.derivatives, strict=True
        ):
            by_logit = derivative[:, :, 1]
            if group.model.name != "grm":
                by_logit = derivative[:, :, 1 : group.model.steps + 1].sum(axis=2)
            fisher = (np.exp(point.log_p[group.cells]) * by_logit**2).sum(axis=1, keepdims=True)
            information[group.cells] = fisher * natural[:, :1, None] ** 2
        precision = [
            np.einsum("nq,nq->n", b.matrix @ information[b.used], self.compute_posterior(b, point))
            + 1
            # Blocks are sorted by length, so this sample includes the longest patterns.
            for b in self.patterns.blocks[::-4]
        ]
        high_precision = np.quantile(np.concatenate(precision), 0.99, method="higher")
        max_slope = max(float(np.abs(natural[:, 0]).max()) for natural in point.naturals)
        spacing = min(SPACING_IN_SD / np.sqrt(high_precision), 1.2 / max(max_slope, 1))
        return float(np.clip(spacing, MIN_SPACING, MAX_SPACING))

    def build_em_solver(self, point: Evaluation, fix_slopes: bool = False) -> Solve:
        """Return a solver that uses the complete-data information.

        The population's mean and SD get a step of their own, as in parameter-expanded EM (Liu,
        Rubin and Wu 1998), because plain EM is slowest in those two directions.
        """
        blocks = self.priors.compute_information(point.naturals)
        for group, derivative, block in zip(
            self.layout.groups, point.derivatives, blocks, strict=True
        ):
            counts = point.expected[group.cells].sum(axis=1, keepdims=True)
            weighted = derivative * (counts * np.exp(point.log_p[group.cells]))[:, :, None]
            block += (weighted @ derivative.transpose(0, 1, 3, 2)).sum(axis=1)
            block += 1e-6 * np.eye(block.shape[1])
            block[:, 0, 0] += 1e12 * fix_slopes
        factors = splu(self.layout.assemble_matrix(blocks))
        directions = self.layout.compute_population_directions(point.x, point.naturals)
        person_count = sum(block.weights.sum() for block in self.patterns.blocks)
        variances = np.array([1, 0 if fix_slopes else 0.5]) / person_count
        return lambda gradient: (
            factors.solve(gradient) + (directions @ gradient * variances) @ directions
        )

    def compute_complete_information(self, point: Evaluation) -> Sequence[Floats]:
        """Return each item's complete-data observed information, by finite differences."""
        blocks = self.priors.compute_information(point.naturals)
        for group, natural, block in zip(self.layout.groups, point.naturals, blocks, strict=True):
            counts = point.expected[group.cells]
            for index, perturbation in enumerate(1e-5 * np.eye(natural.shape[1])):
                if index in group.own or group.by_population[:, index].any():
                    above, below = (
                        group.curve(natural + n, self.z)[1] for n in (perturbation, -perturbation)
                    )
                    block[:, index] += _compute_score(below - above, counts) / 2e-5
        return blocks


def _compute_score(derivative: Floats, counts: Floats) -> Floats:
    score: Floats = np.einsum("icpq,icq->ip", derivative, counts)
    return score
