"""Encoding of features as model inputs: standardised, clipped, and 0 where missing."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from steelyard.prediction.arrays import Floats, Indices, Mask
from steelyard.prediction.features.extraction import ExtractedFeatures

EXTRAPOLATION_MARGIN = 0.25
"""The extrapolation limit beyond the training range, as a fraction of that range."""

_MAX_CATEGORY_LEVELS = 100
_MIN_LOG_SKEWNESS = 2.0
# Scales an indicator's two values to be 2 apart, like a standardised number at -1 and 1.
INDICATOR_SCALE = 0.5


class NumericInput(NamedTuple):
    """`low` and `high` bound the training values, excluding outliers."""

    name: str
    low: float
    high: float
    mean: float
    sd: float


class LogInput(NamedTuple):
    """A second input for a skewed number: log(value + shift), standardised."""

    name: str
    shift: float
    mean: float
    sd: float


class IndicatorInput(NamedTuple):
    """A dummy variable for feature `name` being `value`. An empty `value` means missing."""

    name: str
    value: str
    proportion: float


class EncodedRows(NamedTuple):
    """Model inputs `x`, and three matrices of rows by features.

    `excess_distance` is the distance beyond the extrapolation margin, in training ranges.
    """

    x: Floats
    missing: Mask
    unseen: Mask
    excess_distance: Floats


class _CategoryEncoding(NamedTuple):
    """`codes[row_by_value[value]]` encodes a value. The last row (zeros) is for unseen values."""

    name: str
    inputs: slice
    row_by_value: dict[str, int]
    codes: Floats


@dataclass(frozen=True)
class FeatureEncoding:
    """Inputs are ordered: numbers, logarithms, indicators.

    `source_names` maps a feature to its text source. `optional_indices` lists text features that
    some training rows lack, as when an item has no passage. These are not flagged as missing.
    """

    numbers: Sequence[NumericInput]
    logarithms: Sequence[LogInput]
    indicators: Sequence[IndicatorInput]
    seen: dict[str, list[str]]
    source_names: dict[str, str]
    optional_indices: Sequence[int]

    @classmethod
    def fit(cls, extracted: ExtractedFeatures, no_log_features: Collection[str] = ()) -> Self:
        numbers: list[NumericInput] = []
        logarithms, indicators, optional_indices, missing_patterns = [], [], [], set()
        for name, values in extracted.numbers.items():
            observed = np.sort(values[~np.isnan(values)])
            missing_count = len(values) - len(observed)
            if not len(observed) or (observed[0] == observed[-1] and missing_count < 2):
                continue
            numbers.append(number := _fit_numeric_input(name, observed))
            if name not in no_log_features and (logarithm := _fit_log_input(number, observed)):
                logarithms.append(logarithm)
            if missing_count >= 2 and name in extracted.source_names:
                optional_indices.append(len(numbers) - 1)
            # The features of a missing text are all missing, so they share one indicator.
            missing_pattern = extracted.source_names.get(name, name), np.isnan(values).tobytes()
            if missing_count >= 2 and missing_pattern not in missing_patterns:
                missing_patterns.add(missing_pattern)
                indicators.append(IndicatorInput(name, "", missing_count / len(values)))
        seen = {}
        for name, labels in extracted.categories.items():
            counts = Counter(labels)
            frequent_levels = [
                (v, n) for v, n in counts.most_common(_MAX_CATEGORY_LEVELS) if 2 <= n < len(labels)
            ]
            if frequent_levels:
                seen[name] = sorted(counts)
                encoded_levels = frequent_levels[-1:] if len(counts) == 2 else frequent_levels
                indicators += [
                    IndicatorInput(name, value, n / len(labels)) for value, n in encoded_levels
                ]
        return cls(numbers, logarithms, indicators, seen, extracted.source_names, optional_indices)

    @cached_property
    def features(self) -> list[str]:
        return [number.name for number in self.numbers] + list(self.seen)

    @cached_property
    def inputs(self) -> list[NumericInput | LogInput | IndicatorInput]:
        return [*self.numbers, *self.logarithms, *self.indicators]

    @cached_property
    def feature_indices(self) -> Indices:
        """The feature index of each input."""
        index_by_name = {name: index for index, name in enumerate(self.features)}
        return np.array([index_by_name[entry.name] for entry in self.inputs], dtype=np.intp)

    @cached_property
    def _limits(self) -> tuple[Floats, ...]:
        """The lower bounds, upper bounds, ranges, means and SDs of the numeric inputs."""
        low, high, mean, sd = np.array([number[1:] for number in self.numbers]).reshape(-1, 4).T
        span = np.where(high > low, high - low, sd)
        return low - EXTRAPOLATION_MARGIN * span, high + EXTRAPOLATION_MARGIN * span, span, mean, sd

    @cached_property
    def _categories(self) -> list[_CategoryEncoding]:
        categories = []
        for name, values in self.seen.items():
            input_indices = {e: index for index, e in enumerate(self.inputs) if e.name == name}
            indicators = [entry for entry in input_indices if isinstance(entry, IndicatorInput)]
            row_by_value = dict.fromkeys(values, len(indicators)) | {
                e.value: index for index, e in enumerate(indicators)
            }
            proportions = [entry.proportion for entry in indicators]
            codes = np.eye(len(indicators) + 2, len(indicators)) - proportions
            codes[-1] = 0
            first_index = input_indices[indicators[0]]
            inputs = slice(first_index, first_index + len(indicators))
            categories.append(
                _CategoryEncoding(name, inputs, row_by_value, codes / INDICATOR_SCALE)
            )
        return categories

    def encode_features(self, extracted: ExtractedFeatures) -> EncodedRows:
        shape = extracted.row_count, len(self.features)
        x = np.zeros((extracted.row_count, len(self.inputs)))
        encoded = EncodedRows(x, np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape))
        if self.numbers:
            self._encode_numbers(extracted, encoded)
        for feature, category in enumerate(self._categories, len(self.numbers)):
            labels = extracted.categories.get(category.name) or [""] * extracted.row_count
            rows = [category.row_by_value.get(label, -1) for label in labels]
            x[:, category.inputs] = category.codes.take(rows, axis=0)
            if -1 in rows or "" in labels:
                encoded.unseen[:, feature] = [row < 0 for row in rows]
                encoded.missing[:, feature] = [not label for label in labels]
        return encoded

    def _encode_numbers(self, extracted: ExtractedFeatures, encoded: EncodedRows) -> None:
        number_count, all_missing = len(self.numbers), [math.nan] * extracted.row_count
        values = np.array(
            [extracted.numbers.get(number.name, all_missing) for number in self.numbers]
        ).T
        lower_bound, upper_bound, span, mean, sd = self._limits
        is_missing = encoded.missing[:, :number_count] = np.isnan(values)
        values = np.where(is_missing, mean, values)
        clipped = np.minimum(np.maximum(values, lower_bound), upper_bound)
        encoded.x[:, :number_count] = (clipped - mean) / sd
        encoded.excess_distance[:, :number_count] = np.abs(values - clipped) / span
        for index, entry in enumerate(self.inputs[number_count:], number_count):
            if (feature_index := self.feature_indices[index]) >= number_count:
                break
            if isinstance(entry, LogInput):
                logs = np.log(
                    np.maximum(clipped[:, feature_index], self.numbers[feature_index].low)
                    + entry.shift
                )
                encoded.x[:, index] = np.where(
                    is_missing[:, feature_index], 0, (logs - entry.mean) / entry.sd
                )
            elif isinstance(entry, IndicatorInput):
                encoded.x[:, index] = (
                    is_missing[:, feature_index] - entry.proportion
                ) / INDICATOR_SCALE
        if self.optional_indices:
            encoded.missing[:, self.optional_indices] = False


def _fit_numeric_input(name: str, observed: Floats) -> NumericInput:
    """Fit to the sorted `observed` values, winsorized so that one outlier cannot set the scale."""
    trim_count = min(max(1, len(observed) // 200), (len(observed) - 1) // 2)
    inner_low, inner_high = observed[trim_count], observed[-1 - trim_count]
    outlier_margin = 3 * (inner_high - inner_low) or math.inf
    low, high = (
        max(observed[0], inner_low - outlier_margin),
        min(observed[-1], inner_high + outlier_margin),
    )
    winsorized = np.clip(observed, low, high)
    sd = float(winsorized.std()) if high > low else 0
    return NumericInput(name, float(low), float(high), float(winsorized.mean()), sd or 1.0)


def _fit_log_input(number: NumericInput, observed: Floats) -> LogInput | None:
    winsorized = np.clip(observed, number.low, number.high)
    skewness = (((winsorized - number.mean) / number.sd) ** 3).mean()
    if number.low < 0 or skewness < _MIN_LOG_SKEWNESS or len(np.unique(winsorized)) < 10:
        return None
    shift = 0.0 if number.low > 0 else float(winsorized[winsorized > 0][0])
    logs = np.log(winsorized + shift)
    return LogInput(number.name, shift, float(logs.mean()), float(logs.std()))
