"""A first-order Takagi-Sugeno system: memberships, rules and their linear consequents."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from steelyard.prediction.arrays import Floats, Indices

_CHUNK_CELLS = 100_000
_EPSILON = 1e-12


def normalize_strengths(log_strengths: Floats) -> Floats:
    """Normalize firing strengths to sum to 1, in log space so that an outlier cannot give 0/0."""
    weights: Floats = np.exp(log_strengths - log_strengths.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


@dataclass(frozen=True)
class Premises:
    """Rule antecedents. Membership m applies to column `inputs[m]`; rule r uses `rules[r]`.

    With u = (x - centre) / width, a Gaussian membership is exp(-u^2 / 2) and, where `slopes` are
    given, a bell is 1 / (1 + |u|^(2 slope)). A rule's strength is their product (Jang, 1993).
    `limits` has the lower and upper bounds to which each of `columns` is clipped.
    """

    inputs: Indices
    centres: Floats
    widths: Floats
    slopes: Floats | None
    rules: Indices
    limits: Floats

    @property
    def columns(self) -> Indices:
        """The input columns of every rule, in the order of its memberships."""
        columns: Indices = self.inputs[self.rules[0]]
        return columns

    def clip_inputs(self, x: Floats) -> Floats:
        inputs: Floats = x[:, self.columns]
        lower_clipped: Floats = np.maximum(inputs, self.limits[0])
        clipped: Floats = np.minimum(lower_clipped, self.limits[1])
        return clipped

    def _standardise_inputs(self, x: Floats) -> Floats:
        """Return u as a matrix of rows by memberships."""
        column_indices = (self.inputs[:, None] == self.columns).argmax(axis=1)
        offsets: Floats = (self.clip_inputs(x)[:, column_indices] - self.centres) / self.widths
        return offsets

    @cached_property
    def incidence(self) -> Floats:
        """Memberships by rules: 1 where the rule uses the membership."""
        matrix = np.zeros((len(self.inputs), len(self.rules)))
        matrix[self.rules, np.arange(len(self.rules))[:, None]] = 1
        return matrix

    @cached_property
    def _quadratic_form(self) -> tuple[Floats, Floats, Floats]:
        precisions = self.widths[self.rules].T ** -2
        centres = self.centres[self.rules].T
        return -precisions / 2, centres * precisions, -(centres**2 * precisions).sum(axis=0) / 2

    def compute_log_memberships(self, x: Floats) -> Floats:
        squares = self._standardise_inputs(x) ** 2
        if self.slopes is None:
            return -squares / 2
        return -np.logaddexp(0, self.slopes * np.log(squares + _EPSILON))

    def compute_weights(self, x: Floats) -> Floats:
        """Return the normalised firing strengths, as a matrix of rows by rules."""
        if self.slopes is not None:
            return normalize_strengths(self.compute_log_memberships(x) @ self.incidence)
        # A product of Gaussians is one quadratic form, which avoids a rows-by-memberships matrix.
        square, linear, constant = self._quadratic_form
        clipped = self.clip_inputs(x)
        return normalize_strengths(clipped**2 @ square + clipped @ linear + constant)

    def get_parameters(self) -> Floats:
        """Return the unconstrained parameters: centres, log widths and log slopes."""
        positive_parameters = [self.widths] if self.slopes is None else [self.widths, self.slopes]
        return np.concatenate([self.centres, *np.log(positive_parameters)])

    def replace_parameters(self, parameters: Floats) -> Self:
        centres, *log_parameters = parameters.reshape(-1, len(self.inputs))
        slopes = None if self.slopes is None else np.exp(np.clip(log_parameters[1], -1, 3))
        return replace(
            self, centres=centres, widths=np.exp(np.clip(log_parameters[0], -5, 7)), slopes=slopes
        )

    def compute_log_membership_gradients(self, x: Floats) -> list[Floats]:
        """Return d log membership / d parameter, one matrix per block of `get_parameters`."""
        u = self._standardise_inputs(x)
        if self.slopes is None:
            return [u / self.widths, u * u]
        squares = u * u + _EPSILON
        exponent = self.slopes * np.log(squares)
        complement = (1 + np.tanh(exponent / 2)) / 2
        common_factor = 2 * self.slopes * complement * u / squares
        return [common_factor / self.widths, common_factor * u, -complement * exponent]


@dataclass(frozen=True)
class FuzzySystem:
    """y = shared_coefficients . [1, x] + sum_r weight_r(x) deviations_r . [1, clip_inputs(x)].

    The consequent of rule r is the shared linear model plus the rule's deviation.
    """

    premises: Premises
    shared_coefficients: Floats
    deviations: Floats

    def predict(self, x: Floats) -> Floats:
        chunk_size = max(64, _CHUNK_CELLS // len(self.premises.inputs))
        if len(x) > chunk_size:
            return np.concatenate(
                [self.predict(x[i : i + chunk_size]) for i in range(0, len(x), chunk_size)]
            )
        output: Floats = self.shared_coefficients[0] + x @ self.shared_coefficients[1:]
        if self._has_deviations:
            weights = self.premises.compute_weights(x)
            output += (weights * self._compute_rule_deviations(x)).sum(axis=1)
        return output

    @cached_property
    def _has_deviations(self) -> bool:
        return bool(self.deviations.any())

    def _compute_rule_deviations(self, x: Floats) -> Floats:
        outputs: Floats = (
            self.deviations[:, 0] + self.premises.clip_inputs(x) @ self.deviations[:, 1:].T
        )
        return outputs

    def compute_consequents(self) -> Floats:
        """Return each rule's intercept and slopes, as a matrix of rules by (1 + inputs)."""
        coefficients = np.tile(self.shared_coefficients, (len(self.deviations), 1))
        coefficients[:, np.r_[0, self.premises.columns + 1]] += self.deviations
        return coefficients

    def compute_jacobian(self, x: Floats) -> Floats:
        """Return d output / d `premises.get_parameters()`, one row per row of `x`."""
        weights, outputs = self.premises.compute_weights(x), self._compute_rule_deviations(x)
        by_rule = weights * (outputs - (weights * outputs).sum(axis=1, keepdims=True))
        by_membership = by_rule @ self.premises.incidence.T
        return np.hstack(
            [by_membership * g for g in self.premises.compute_log_membership_gradients(x)]
        )

    def to_data(self) -> dict[str, Any]:
        premises = self.premises
        return {
            "inputs": premises.inputs.tolist(),
            "centres": premises.centres.tolist(),
            "widths": premises.widths.tolist(),
            "slopes": None if premises.slopes is None else premises.slopes.tolist(),
            "rules": premises.rules.tolist(),
            "limits": premises.limits.tolist(),
            "line": self.shared_coefficients.tolist(),
            "deviations": self.deviations.tolist(),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        premises = Premises(
            np.array(data["inputs"], dtype=np.intp),
            np.array(data["centres"], dtype=float),
            np.array(data["widths"], dtype=float),
            None if data["slopes"] is None else np.array(data["slopes"], dtype=float),
            np.array(data["rules"], dtype=np.intp),
            np.array(data["limits"], dtype=float),
        )
        return cls(premises, np.array(data["line"], float), np.array(data["deviations"], float))
