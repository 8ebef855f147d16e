"""A common interface for all regressor types, restricted to a subset of the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from steelyard.prediction.arrays import Floats, Indices
from steelyard.prediction.models.anfis import AnfisSettings, fit_standardised_anfis
from steelyard.prediction.models.baselines import Linear, Mean, Perceptron, Tree
from steelyard.prediction.models.fuzzy import FuzzySystem

Regressor = FuzzySystem | Linear | Tree | Perceptron | Mean

REGRESSOR_TYPES: dict[str, type[Regressor]] = {
    "anfis": FuzzySystem,
    "linear": Linear,
    "cart": Tree,
    "perceptron": Perceptron,
    "mean": Mean,
}
_CHUNK_CELLS = 1_000_000


@dataclass(frozen=True)
class Model:
    """A regressor on the inputs `columns`. `feature_indices` maps each of them to its feature."""

    kind: str
    regressor: Regressor
    columns: Indices
    feature_indices: Indices
    bounds: tuple[float, float]

    def predict(self, x: Floats) -> Floats:
        return self._predict_clipped(x[:, self.columns])

    def _predict_clipped(self, x: Floats) -> Floats:
        low, high = self.bounds
        clipped: Floats = np.minimum(np.maximum(self.regressor.predict(x), low), high)
        return clipped

    @cached_property
    def features(self) -> Indices:
        return np.unique(self.feature_indices)

    @cached_property
    def _masks(self) -> Floats:
        """One mask that keeps all inputs, then one per feature that zeroes its inputs."""
        masks: Floats = np.where(
            np.r_[-1, self.features][:, None] == self.feature_indices, 0.0, 1.0
        )
        return masks

    def predict_with_effects(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the predictions, and the effect of each of `features` relative to its mean."""
        chunk_size = max(1, _CHUNK_CELLS // self._masks.size)
        outputs = np.empty((len(x), len(self._masks)))
        for start in range(0, len(x), chunk_size):
            masked_inputs = x[start : start + chunk_size, None, self.columns] * self._masks
            flat_outputs = self._predict_clipped(masked_inputs.reshape(-1, len(self.columns)))
            outputs[start : start + chunk_size] = flat_outputs.reshape(len(masked_inputs), -1)
        return outputs[:, 0], outputs[:, :1] - outputs[:, 1:]

    def to_data(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "regressor": self.regressor.to_data(),
            "columns": self.columns.tolist(),
            "bounds": list(self.bounds),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any], feature_indices: Indices) -> Self:
        columns, (low, high) = np.array(data["columns"], dtype=np.intp), data["bounds"]
        regressor = REGRESSOR_TYPES[data["kind"]].from_data(data["regressor"])
        return cls(data["kind"], regressor, columns, feature_indices[columns], (low, high))


@dataclass(frozen=True)
class ModelTrainer:
    """Fits any model type. `moderators` are input indices, used by the linear model."""

    feature_indices: Indices
    anfis: AnfisSettings
    moderators: Sequence[int]
    rng: np.random.Generator

    def fit_model(
        self, kind: str, x: Floats, y: Floats, groups: Indices, columns: Indices
    ) -> Model:
        x = x[:, columns]
        regressor: Regressor
        if kind == "anfis":
            regressor = fit_standardised_anfis(
                x, y, self.rng, self.anfis, groups, self.feature_indices[columns]
            )
        elif kind == "linear":
            regressor = Linear.fit(x, y, np.flatnonzero(np.isin(columns, self.moderators)).tolist())
        elif kind == "cart":
            regressor = Tree.fit(x, y)
        else:
            regressor = Perceptron.fit(x, y, self.rng) if kind == "perceptron" else Mean.fit(y)
        # Rules can diverge between training rows, so predictions are clipped near the target range.
        margin = float(np.ptp(y)) / 2
        bounds = (float(y.min()) - margin, float(y.max()) + margin)
        return Model(kind, regressor, columns, self.feature_indices[columns], bounds)
