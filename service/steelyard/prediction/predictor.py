"""A trained predictor: per-row mean, SD, flags and feature effects, and its serialization."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NotRequired, Self, TypedDict

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.prediction.arrays import Floats
from steelyard.prediction.features.column_types import FeatureSource
from steelyard.prediction.features.encoding import (
    EncodedRows,
    FeatureEncoding,
    IndicatorInput,
    LogInput,
    NumericInput,
)
from steelyard.prediction.features.extraction import Encoder, ExtractedFeatures, extract_features
from steelyard.prediction.features.projection import Projection
from steelyard.prediction.features.rows import Rows, RowsLike
from steelyard.prediction.metrics import Levels
from steelyard.prediction.models.model_types import Model
from steelyard.prediction.models.uncertainty import Uncertainty

FORMAT_VERSION = 1
MAX_REASONS = 5
MAX_INVALID_CELL_RATIO = 0.2


class Reason(TypedDict):
    """`effect` is the prediction minus the prediction with this feature at its mean."""

    feature: str
    effect: float


class Flag(TypedDict):
    """`kind` is `out_of_range`, `unseen_category`, `missing` or `no_better_than_mean`."""

    kind: str
    feature: str | None
    detail: str


class Prediction(TypedDict):
    mean: float
    sd: float
    extrapolated: bool
    flags: list[Flag]
    reasons: list[Reason]
    level: NotRequired[str]
    level_probability: NotRequired[float]


_NO_BETTER_THAN_MEAN_FLAG = Flag(
    kind="no_better_than_mean", feature=None, detail="The model does not beat the mean."
)


@dataclass(frozen=True)
class Predictor:
    """A fitted model with its feature pipeline.

    `evidence` holds the JSON-serializable training results, and `held_out` a sample of
    cross-validated (observed, predicted) pairs. `embedding` has the name and fingerprint of the
    encoder that `predict` requires.
    """

    sources: Sequence[FeatureSource]
    feature_encoding: FeatureEncoding
    scores: dict[str, Projection]
    model: Model
    uncertainty: Uncertainty
    levels: Levels | None
    embedding: dict[str, str] | None
    evidence: dict[str, Any]
    held_out: Sequence[Sequence[float]]

    @cached_property
    def columns(self) -> list[str]:
        """The names of the input columns."""
        return [name for source in self.sources for name in (*source.columns, source.key) if name]

    @cached_property
    def text_column(self) -> str | None:
        """The default column for a text that is passed without a column name."""
        text_columns = [s.name for s in self.sources if s.kind in ("text", "foreign")]
        text_columns = text_columns or [s.name for s in self.sources if s.kind == "word"]
        conventional_names = (
            n for key in ("text", "stem", "question") for n in text_columns if n.lower() == key
        )
        return next(conventional_names, text_columns[0] if text_columns else None)

    def rules(self) -> list[str]:
        """Return the rule texts. The list is empty unless the model is an ANFIS."""
        return [rule["text"] for rule in self.evidence["rules"]]

    def predict(
        self, data: RowsLike, encoder: Encoder | None = None, *, skip_strays: bool = False
    ) -> list[Prediction]:
        """Predict each row. An invalid cell raises InvalidInput unless its source is `lenient`.

        With `skip_strays`, up to MAX_INVALID_CELL_RATIO of any column's cells may be invalid.
        Accepted invalid cells are treated as missing, and their rows are flagged.
        """
        if not (rows := Rows.of(data)).row_count:
            return []
        if not any(name in rows.columns for name in self.columns):
            raise InvalidInput(f"The rows have none of the input columns {self.columns}.")
        self._reject_misspelt_columns(rows)
        extracted = extract_features(
            self.sources, rows, self._validate_encoder(encoder), lambda _: None
        )
        for name, score in self.scores.items():
            extracted.numbers[name] = score.compute_scores(name, extracted)
        encoded = self.feature_encoding.encode_features(extracted)
        self._handle_cell_errors(rows, extracted, encoded, MAX_INVALID_CELL_RATIO * skip_strays)
        # Features dropped by feature selection are never flagged as missing or out of range.
        for matrix in encoded[1:] if len(self._unused_features) else ():
            matrix[:, self._unused_features] = 0
        means, effects = self.model.predict_with_effects(encoded.x)
        model_flags = [] if self.evidence["beats_mean"] else [_NO_BETTER_THAN_MEAN_FLAG]
        predictions = [
            Prediction(mean=mean, sd=sd, extrapolated=False, flags=[*model_flags], reasons=reasons)
            for mean, sd, reasons in zip(
                means.tolist(),
                self.uncertainty.compute_sd(encoded).tolist(),
                self._build_reasons(effects),
                strict=True,
            )
        ]
        self._add_flags(predictions, encoded, extracted)
        if self.levels:
            for prediction, level in zip(
                predictions, self.levels.classify_values(means).tolist(), strict=True
            ):
                prediction["level"] = self.levels.names[level]
                prediction["level_probability"] = self.levels.compute_probability(
                    level, prediction["mean"], prediction["sd"]
                )
        return predictions

    def _reject_misspelt_columns(self, rows: Rows) -> None:
        """Reject an extra column whose name is a close match for that of an absent feature."""
        extra_columns = {name.casefold(): name for name in rows.columns.keys() - set(self.columns)}
        for name in self.columns:
            if name not in rows.columns:
                for match in get_close_matches(name.casefold(), extra_columns, n=1, cutoff=0.8):
                    raise InvalidInput(
                        f"Expected column {name!r}, not {extra_columns[match]!r}. "
                        f"Rename the column, or add an empty column {name!r}."
                    )

    def _handle_cell_errors(
        self,
        rows: Rows,
        extracted: ExtractedFeatures,
        encoded: EncodedRows,
        max_invalid_ratio: float,
    ) -> None:
        """Reject invalid cells or mark them missing. That increases the SD, even if optional."""
        for source in self.sources:
            if cell_errors := extracted.cell_errors.get(source.columns[0]):
                if not source.lenient and len(cell_errors) > max_invalid_ratio * rows.row_count:
                    rows.refuse(source.columns[0], cell_errors)
                source_names = map(
                    self.feature_encoding.source_names.get, self.feature_encoding.features
                )
                features = [
                    index
                    for index, source_name in enumerate(source_names)
                    if source_name == source.name
                ]
                encoded.missing[np.ix_([row for row, _ in cell_errors], features)] = True

    @cached_property
    def _unused_features(self) -> Any:
        return np.setdiff1d(np.arange(len(self.feature_encoding.features)), self.model.features)

    def _validate_encoder(self, encoder: Encoder | None) -> Encoder | None:
        if self.embedding is None:
            return None
        if encoder is None or encoder.fingerprint != self.embedding["fingerprint"]:
            raise InvalidInput(
                "encoder is missing or differs from the training encoder "
                f"{self.embedding['name']!r} (fingerprint {self.embedding['fingerprint']!r})."
            )
        return encoder

    def _build_reasons(self, effects: Floats) -> list[list[Reason]]:
        top_indices = (-abs(effects)).argsort(axis=1)[:, :MAX_REASONS]
        top_effects = effects[np.arange(len(effects))[:, None], top_indices].tolist()
        names, min_effect = self.feature_encoding.features, 1e-6 * self.uncertainty.spread
        return [
            [
                {"feature": names[feature], "effect": effect}
                for feature, effect in zip(features, row, strict=True)
                if abs(effect) > min_effect
            ]
            for features, row in zip(
                self.model.features[top_indices].tolist(), top_effects, strict=True
            )
        ]

    def _add_flags(
        self, predictions: list[Prediction], encoded: EncodedRows, extracted: ExtractedFeatures
    ) -> None:
        rows, features = (
            encoded.missing | encoded.unseen | (encoded.excess_distance > 0)
        ).nonzero()
        for row, feature in zip(rows.tolist(), features.tolist(), strict=True):
            name = self.feature_encoding.features[feature]
            if encoded.missing[row, feature]:
                source_name = self.feature_encoding.source_names.get(name, name)
                problem = (
                    "is missing"
                    if source_name == name
                    else "is missing, or cannot be fully measured"
                )
                name, kind, detail = source_name, "missing", f"{source_name} {problem}."
            elif encoded.unseen[row, feature]:
                kind = "unseen_category"
                detail = f"{name} was never {extracted.categories[name][row]!r} in training."
            else:
                kind, numeric_input = "out_of_range", self.feature_encoding.numbers[feature]
                detail = (
                    f"{name} is {extracted.numbers[name][row]:.6g}, outside the training range "
                    f"{numeric_input.low:.6g} to {numeric_input.high:.6g}."
                )
            flag, flags = Flag(kind=kind, feature=name, detail=detail), predictions[row]["flags"]
            if flag not in flags[-1:]:
                flags.append(flag)
            predictions[row]["extrapolated"] |= kind != "missing"
        for column, cell_errors in extracted.cell_errors.items():
            for row, reason in cell_errors:
                flag = Flag(
                    kind="missing", feature=column, detail=f"{column} is not used: {reason}"
                )
                other_flags = [
                    other for other in predictions[row]["flags"] if other["feature"] != column
                ]
                predictions[row]["flags"] = [*other_flags, flag]

    def to_data(self) -> dict[str, Any]:
        """Serialize to JSON types, from which `from_data` restores identical predictions."""
        coding, uncertainty = self.feature_encoding, self.uncertainty
        return {
            "type": "predictor",
            "format": FORMAT_VERSION,
            "sources": [asdict(source) for source in self.sources],
            "coding": {
                "numbers": list(map(list, coding.numbers)),
                "logarithms": list(map(list, coding.logarithms)),
                "indicators": list(map(list, coding.indicators)),
                "seen": coding.seen,
                "origins": coding.source_names,
                "optional": coding.optional_indices,
            },
            "scores": {name: vars(score) for name, score in self.scores.items()},
            "model": self.model.to_data(),
            "uncertainty": {
                name: value.tolist() if isinstance(value, np.ndarray) else value
                for name, value in vars(uncertainty).items()
            },
            "levels": self.levels and asdict(self.levels),
            "embedding": self.embedding,
            "evidence": self.evidence,
            "held_out": self.held_out,
        }

    @classmethod
    def from_data(cls, data: Any) -> Self:
        if not isinstance(data, dict) or data.get("type") != "predictor":
            raise InvalidInput("The data is not a Steelyard predictor: type must be 'predictor'.")
        if data.get("format") != FORMAT_VERSION:
            raise InvalidInput(
                f"Unsupported predictor format {data.get('format')!r}: expected {FORMAT_VERSION}."
            )
        try:
            predictor = cls._from_unvalidated_data(data)
            predictor._validate_outputs()
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InvalidInput(f"The predictor data is corrupt: {error!r}.") from error
        return predictor

    @classmethod
    def _from_unvalidated_data(cls, data: dict[str, Any]) -> Self:
        coding = FeatureEncoding(
            [NumericInput(*entry) for entry in data["coding"]["numbers"]],
            [LogInput(*entry) for entry in data["coding"]["logarithms"]],
            [IndicatorInput(*entry) for entry in data["coding"]["indicators"]],
            *(data["coding"][key] for key in ("seen", "origins", "optional")),
        )
        uncertainty: dict[str, Any] = {
            name: np.array(value, dtype=float) if isinstance(value, list) else value
            for name, value in data["uncertainty"].items()
        }
        return cls(
            [FeatureSource(**source) for source in data["sources"]],
            coding,
            {name: Projection(**score) for name, score in data["scores"].items()},
            Model.from_data(data["model"], coding.feature_indices),
            Uncertainty(**uncertainty),
            data["levels"] and Levels.from_cuts(**data["levels"]),
            data["embedding"],
            data["evidence"],
            data["held_out"],
        )

    def _validate_outputs(self) -> None:
        """Predict one empty row, so that inconsistent components fail at load time."""
        with np.errstate(all="raise", under="ignore"):
            encoded = self.feature_encoding.encode_features(ExtractedFeatures(1))
            outputs = np.r_[self.model.predict(encoded.x), self.uncertainty.compute_sd(encoded)]
        if not np.isfinite(outputs).all() or not isinstance(self.evidence["beats_mean"], bool):
            raise ValueError("the prediction is not finite, or beats_mean is not a boolean")
