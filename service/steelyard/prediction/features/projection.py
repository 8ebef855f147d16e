"""Ridge projection of a bag of words or an embedding onto one model input.

Models are trained on out-of-fold scores. In-sample scores would leak the target, and overstate the
accuracy for a new item.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol

import numpy as np

from steelyard.prediction.arrays import Floats, Indices
from steelyard.prediction.features.extraction import ExtractedFeatures
from steelyard.prediction.folds import iterate_fold_splits
from steelyard.prediction.ridge import fit_ridge

_MIN_ROWS_FOR_WORD_SCORES = 200
_MAX_VOCABULARY_SIZE = 10_000
_WORD_PENALTY = 1.0


@dataclass(frozen=True)
class Projection:
    """Weights by word (for a bag, divided by the square root of its size) or by dimension.

    The field names are keys of stored model files.
    """

    weights: dict[str, float] | list[float]
    intercept: float = 0.0

    def compute_scores(self, name: str, extracted: ExtractedFeatures) -> Floats:
        if isinstance(weights := self.weights, list):
            scores: Floats = extracted.vectors[name] @ weights + self.intercept
            return scores
        bags = extracted.bags.get(name, [()] * extracted.row_count)
        return np.array(
            [sum(weights.get(word, 0.0) for word in bag) / math.sqrt(len(bag) or 1) for bag in bags]
        )


class Scorer(Protocol):
    def fit_weights(self, rows: Indices, y: Floats) -> Floats: ...

    def score_rows(self, weights: Floats, rows: Indices) -> Floats: ...

    def build_projection(self, weights: Floats) -> Projection: ...


class _VectorScorer:
    def __init__(self, vectors: Floats) -> None:
        # A few of a transformer's dimensions are far larger than the rest.
        self.scale = np.maximum(vectors.std(axis=0), 1e-9)
        self.centre = vectors.mean(axis=0)
        self.matrix = (vectors - self.centre) / self.scale

    def fit_weights(self, rows: Indices, y: Floats) -> Floats:
        return fit_ridge(self.matrix[rows], y[rows]).coefficients[1:]

    def score_rows(self, weights: Floats, rows: Indices) -> Floats:
        scores: Floats = self.matrix[rows] @ weights
        return scores

    def build_projection(self, weights: Floats) -> Projection:
        unscaled_weights = weights / self.scale
        return Projection(unscaled_weights.tolist(), -float(self.centre @ unscaled_weights))


class _WordScorer:
    def __init__(self, bags: Sequence[tuple[str, ...]]) -> None:
        from scipy.sparse import csr_array

        counts = Counter(chain.from_iterable(bags)).most_common(_MAX_VOCABULARY_SIZE)
        self.vocabulary = [word for word, count in counts if count >= 3]
        index_by_word = {word: index for index, word in enumerate(self.vocabulary)}
        word_indices = [
            [index_by_word[word] for word in bag if word in index_by_word] for bag in bags
        ]
        sizes = [len(indices) for indices in word_indices]
        values = np.repeat([1 / math.sqrt(len(bag) or 1) for bag in bags], sizes)
        columns = np.fromiter(chain.from_iterable(word_indices), dtype=np.intp)
        self.matrix: Any = csr_array(
            (values, columns, np.r_[0, np.cumsum(sizes)]), shape=(len(bags), len(self.vocabulary))
        )

    def fit_weights(self, rows: Indices, y: Floats) -> Floats:
        from scipy.sparse.linalg import lsqr

        centred_y = y[rows] - y[rows].mean()
        damping = math.sqrt(_WORD_PENALTY)
        weights: Floats = lsqr(self.matrix[rows], centred_y, damping, atol=1e-3, btol=1e-3)[0]
        return weights

    def score_rows(self, weights: Floats, rows: Indices) -> Floats:
        scores: Floats = self.matrix[rows] @ weights
        return scores

    def build_projection(self, weights: Floats) -> Projection:
        return Projection(dict(zip(self.vocabulary, weights.tolist(), strict=True)))


def build_scorers(extracted: ExtractedFeatures) -> dict[str, Scorer]:
    scorers: dict[str, Scorer] = {n: _VectorScorer(v) for n, v in extracted.vectors.items()}
    if extracted.row_count >= _MIN_ROWS_FOR_WORD_SCORES:
        word_scorers = {name: _WordScorer(bags) for name, bags in extracted.bags.items()}
        scorers |= {name: scorer for name, scorer in word_scorers.items() if scorer.vocabulary}
    return scorers


def compute_out_of_fold_scores(
    scorer: Scorer, rows: Indices, y: Floats, groups: Indices, rng: np.random.Generator
) -> Floats:
    """Return a score for each of `rows`, fitted on the other folds of `rows`."""
    scores = np.empty(len(rows))
    for train_rows, test_rows in iterate_fold_splits(groups[rows], 5, rng):
        scores[test_rows] = scorer.score_rows(
            scorer.fit_weights(rows[train_rows], y), rows[test_rows]
        )
    return scores
