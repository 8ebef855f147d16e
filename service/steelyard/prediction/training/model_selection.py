"""Cross-validation of every model type, and the final fit of the selected one to all rows."""

import math
from typing import Any

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.prediction.arrays import Floats, Indices
from steelyard.prediction.features.column_types import ColumnSchema
from steelyard.prediction.features.encoding import FeatureEncoding
from steelyard.prediction.features.extraction import ExtractedFeatures, ProgressCallback
from steelyard.prediction.features.projection import build_scorers, compute_out_of_fold_scores
from steelyard.prediction.folds import iterate_fold_splits, subsample_rows
from steelyard.prediction.metrics import Levels, beats_mean, compute_fit_indices
from steelyard.prediction.models.fuzzy import FuzzySystem
from steelyard.prediction.models.model_types import REGRESSOR_TYPES, Model, ModelTrainer
from steelyard.prediction.models.rules import describe_rules
from steelyard.prediction.models.uncertainty import Uncertainty
from steelyard.prediction.predictor import Predictor
from steelyard.prediction.ridge import fit_ridge
from steelyard.prediction.training.feature_selection import RankedSubset, rank_subsets
from steelyard.prediction.training.options import (
    MAX_INPUT_CELLS,
    MAX_INPUTS,
    MIN_TRAINING_ROWS,
    Options,
)

_MAX_SAMPLE_ROWS = 1000
_LARGE_TABLE_ROWS = 10_000


class ModelSelection:
    """Repeats every supervised step in each fold, including feature selection and text scores."""

    def __init__(
        self,
        extracted: ExtractedFeatures,
        y: Floats,
        groups: Indices,
        options: Options,
        progress: ProgressCallback,
    ) -> None:
        self.y, self.groups, self.options, self.progress = y, groups, options, progress
        self.rng = np.random.default_rng(options.seed)
        self.all_rows = np.arange(len(y))
        scorers = build_scorers(extracted)
        self.base_inputs = (
            FeatureEncoding.fit(extracted).encode_features(extracted).x
            if scorers
            else np.empty((len(y), 0))
        )
        self.residual_target = self._compute_residual_target(self.all_rows)
        for name, scorer in scorers.items():
            extracted.numbers[name] = compute_out_of_fold_scores(
                scorer, self.all_rows, self.residual_target, groups, self.rng
            )
        self.feature_encoding = FeatureEncoding.fit(extracted, no_log_features=scorers)
        self.scorers = {
            name: scorers[name] for name in scorers if name in self.feature_encoding.features
        }
        if not (input_count := len(self.feature_encoding.inputs)):
            raise InvalidInput(
                "No usable feature: every column is an identifier, empty or constant."
            )
        if input_count > MAX_INPUTS or input_count * len(y) > MAX_INPUT_CELLS:
            raise InvalidInput(
                f"The features produce {input_count:,} inputs in {len(y):,} rows. The limits are "
                f"{MAX_INPUTS:,} inputs and {MAX_INPUT_CELLS:,} cells."
            )
        self.encoded = self.feature_encoding.encode_features(extracted)
        self.x = self.encoded.x
        moderators = [
            i for i, e in enumerate(self.feature_encoding.inputs) if e.name == options.moderator
        ]
        if (len(moderators) + 1) * input_count > 2 * MAX_INPUTS:
            detail = f"moderator={options.moderator!r} has too many distinct values."
            raise InvalidInput.at("/moderator", detail)
        self.trainer = ModelTrainer(
            self.feature_encoding.feature_indices, options.anfis, moderators, self.rng
        )
        self.fold_count = options.folds or (5 if len(y) < _LARGE_TABLE_ROWS else 3)
        # On a small table, the ranking of models from a single split has high variance.
        self.repeat_count = 1 if options.search else min(3, math.ceil(150 / len(y)))
        self.completed_folds = 0

    def _compute_residual_target(self, rows: Indices) -> Floats:
        """Return the text scorers' target: y minus half the linear prediction from other inputs.

        The linear model is fitted to `rows`. This makes the scores less redundant with those
        inputs.
        """
        if not self.base_inputs.size:
            return self.y
        slopes = fit_ridge(self.base_inputs[rows], self.y[rows]).coefficients[1:]
        residual_target: Floats = self.y - self.base_inputs @ slopes / 2
        return residual_target

    def _fit_model(self, kind: str, x: Floats, rows: Indices) -> tuple[Model, list[RankedSubset]]:
        y, groups, columns, ranked = self.y[rows], self.groups[rows], np.arange(x.shape[1]), []
        if self.options.search and kind == self.options.model:
            ranked = rank_subsets(
                x, y, self.feature_encoding.feature_indices, groups, self.rng, self._report_progress
            )
            columns = np.flatnonzero(
                np.isin(self.feature_encoding.feature_indices, ranked[0].features)
            )
        return self.trainer.fit_model(kind, x, y, groups, columns), ranked

    def _report_progress(self, fold_fraction: float) -> None:
        self.progress(
            (self.completed_folds + fold_fraction) / (self.fold_count * self.repeat_count + 1)
        )

    def _build_fold_inputs(self, train_rows: Indices, test_rows: Indices) -> tuple[Floats, Floats]:
        train_x, test_x = self.x[train_rows], self.x[test_rows]
        y = self._compute_residual_target(train_rows)
        for name, scorer in self.scorers.items():
            number = self.feature_encoding.numbers[
                index := self.feature_encoding.features.index(name)
            ]
            scores = compute_out_of_fold_scores(scorer, train_rows, y, self.groups, self.rng)
            train_x[:, index] = (scores - number.mean) / number.sd
            test_scores = scorer.score_rows(scorer.fit_weights(train_rows, y), test_rows)
            test_x[:, index] = (test_scores - number.mean) / number.sd
        return train_x, test_x

    def _cross_validate(self) -> dict[str, Floats]:
        predicted = {kind: np.empty((self.repeat_count, len(self.y))) for kind in REGRESSOR_TYPES}
        for repeat in range(self.repeat_count):
            for train_rows, test_rows in iterate_fold_splits(
                self.groups, self.fold_count, self.rng
            ):
                if len(train_rows) < MIN_TRAINING_ROWS // 2:
                    detail = f"One group is too large: a fold has {len(train_rows)} training rows."
                    raise InvalidInput.at("/group", detail)
                train_x, test_x = self._build_fold_inputs(train_rows, test_rows)
                for kind in REGRESSOR_TYPES:
                    model, _ = self._fit_model(kind, train_x, train_rows)
                    predicted[kind][repeat, test_rows] = model.predict(test_x)
                self._report_progress(1)
                self.completed_folds += 1
        return predicted

    def build_predictor(
        self, schema: ColumnSchema, target: str, levels: Levels | None
    ) -> Predictor:
        y, kind, features = self.y, self.options.model, self.feature_encoding.features
        predicted = self._cross_validate()
        model, ranked = self._fit_model(kind, self.x, self.all_rows)
        sample = subsample_rows(self.all_rows, _MAX_SAMPLE_ROWS, self.rng)
        importance = np.zeros(len(features))
        importance[model.features] = np.sqrt(
            (model.predict_with_effects(self.x[sample])[1] ** 2).mean(axis=0)
        )
        evidence = self._build_evidence(target, predicted, importance, model, sample)
        evidence["levels"] = levels and levels.compute_agreement(y, predicted[kind][0])
        evidence["subsets"] = [
            {"features": [features[index] for index in entry.features], **entry.fit_indices}
            for entry in ranked
        ]
        target_sd = float(y.std(ddof=1))
        if evidence["beats_mean"]:
            uncertainty = Uncertainty.fit(self.encoded, predicted[kind] - y, importance, target_sd)
        else:
            uncertainty = Uncertainty.from_target_sd(evidence["rmse"], target_sd, len(features))
        scores = {
            n: scorer.build_projection(scorer.fit_weights(self.all_rows, self.residual_target))
            for n, scorer in self.scorers.items()
        }
        held_out = np.column_stack([y, predicted[kind][0]])[sample].tolist()
        used_features = {features[index] for index in model.features}
        sources = [
            s
            for s in schema.sources
            if s.kind not in ("number", "category") or s.name in used_features
        ]
        evidence["columns"] = {source.name: source.kind for source in sources}
        return Predictor(
            sources,
            self.feature_encoding,
            scores,
            model,
            uncertainty,
            levels,
            None,
            evidence,
            held_out,
        )

    def _build_evidence(
        self,
        target: str,
        predicted: dict[str, Floats],
        importance: Floats,
        model: Model,
        sample: Indices,
    ) -> dict[str, Any]:
        indices = {kind: compute_fit_indices(self.y, values) for kind, values in predicted.items()}
        model_indices, rules = indices[model.kind], []
        if isinstance(model.regressor, FuzzySystem):
            inputs = [self.feature_encoding.inputs[column] for column in model.columns]
            x = self.x[np.ix_(sample, model.columns)]
            rules = describe_rules(
                model.regressor, inputs, x, target, importance[model.feature_indices]
            )
        return {
            "target": target,
            "model": model.kind,
            "rows": len(self.y),
            "folds": self.completed_folds // self.repeat_count,
            "repeats": self.repeat_count,
            **model_indices,
            "beats_mean": beats_mean(model_indices["rmse"], indices["mean"]["rmse"], len(self.y)),
            "models": indices,
            "importance": {
                self.feature_encoding.features[index]: float(importance[index])
                for index in sorted(model.features, key=lambda index: -importance[index])
            },
            "rules": rules,
        }
