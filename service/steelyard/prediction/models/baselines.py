"""Baseline models for comparison with ANFIS, fitted by scikit-learn and stored as arrays."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from steelyard.prediction.arrays import Floats, Indices
from steelyard.prediction.folds import subsample_rows

_MAX_TREE_DEPTH = 16
_MAX_PERCEPTRON_ROWS = 5000


@dataclass(frozen=True)
class _ArrayModel:
    """The field names of subclasses are keys of stored model files."""

    def to_data(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name).tolist() for field in fields(self)}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(**{field.name: np.array(data[field.name]) for field in fields(cls)})


@dataclass(frozen=True)
class Mean(_ArrayModel):
    value: Floats

    @classmethod
    def fit(cls, y: Floats) -> Self:
        return cls(np.array(y.mean()))

    def predict(self, x: Floats) -> Floats:
        return np.full(len(x), self.value)


@dataclass(frozen=True)
class Linear(_ArrayModel):
    """Ridge regression with interactions between each of `moderators` and the other inputs."""

    moderators: Indices
    coefficients: Floats

    @classmethod
    def fit(cls, x: Floats, y: Floats, moderators: Sequence[int]) -> Self:
        from sklearn.linear_model import RidgeCV

        columns = np.array(moderators, dtype=np.intp)
        ridge = RidgeCV(alphas=np.logspace(-3, 4, 15)).fit(_add_interactions(x, columns), y)
        return cls(columns, np.r_[ridge.intercept_, ridge.coef_])

    def predict(self, x: Floats) -> Floats:
        output: Floats = _add_interactions(x, self.moderators) @ self.coefficients[1:]
        return output + float(self.coefficients[0])


def _add_interactions(x: Floats, moderators: Indices) -> Floats:
    if not len(moderators):
        return x
    other_inputs = np.delete(x, moderators, axis=1)
    return np.hstack([x, *(other_inputs * x[:, [column]] for column in moderators)])


@dataclass(frozen=True)
class Tree(_ArrayModel):
    """CART. Both child indices of a leaf refer to the leaf itself."""

    columns: Indices
    thresholds: Floats
    left: Indices
    right: Indices
    values: Floats

    @classmethod
    def fit(cls, x: Floats, y: Floats) -> Self:
        from sklearn.tree import DecisionTreeRegressor

        min_leaf_size = max(5, round(len(y) ** 0.5 / 2))
        cart = DecisionTreeRegressor(
            max_depth=_MAX_TREE_DEPTH,
            min_samples_leaf=min_leaf_size,
            ccp_alpha=2 / len(y),
            random_state=0,
        )
        tree = cart.fit(x, (y - y.mean()) / (target_sd := y.std() or 1)).tree_
        is_leaf, nodes = tree.children_left < 0, np.arange(tree.node_count)
        return cls(
            np.where(is_leaf, 0, tree.feature),
            tree.threshold.copy(),
            np.where(is_leaf, nodes, tree.children_left),
            np.where(is_leaf, nodes, tree.children_right),
            tree.value.ravel() * target_sd + y.mean(),
        )

    def predict(self, x: Floats) -> Floats:
        # scikit-learn chose its thresholds among single-precision values.
        x_float32, rows = x.astype(np.float32), np.arange(len(x))
        nodes = np.zeros(len(x), dtype=np.intp)
        for _ in range(_MAX_TREE_DEPTH):
            goes_left = x_float32[rows, self.columns[nodes]] <= self.thresholds[nodes]
            nodes = np.where(goes_left, self.left[nodes], self.right[nodes])
        return self.values[nodes]


@dataclass(frozen=True)
class Perceptron(_ArrayModel):
    """One hidden layer of six tanh units. The first row or value of each layer is its bias."""

    hidden: Floats
    output: Floats

    @classmethod
    def fit(cls, x: Floats, y: Floats, rng: np.random.Generator) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        rows, target_sd = subsample_rows(np.arange(len(y)), _MAX_PERCEPTRON_ROWS, rng), y.std() or 1
        network = MLPRegressor(
            hidden_layer_sizes=(6,),
            activation="tanh",
            solver="lbfgs",
            alpha=1 + min(100 * x.shape[1] / len(rows), 10),
            max_iter=100,
            random_state=int(rng.integers(2**31)),
        )
        # Early stopping is part of the regularisation.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(x[rows], (y[rows] - y.mean()) / target_sd)
        (hidden_weights, output_weights), (hidden_bias, output_bias) = (
            network.coefs_,
            network.intercepts_,
        )
        output = np.r_[output_bias * target_sd + y.mean(), output_weights.ravel() * target_sd]
        return cls(np.vstack([hidden_bias, hidden_weights]), output)

    def predict(self, x: Floats) -> Floats:
        output: Floats = np.tanh(x @ self.hidden[1:] + self.hidden[0]) @ self.output[1:]
        return output + float(self.output[0])
