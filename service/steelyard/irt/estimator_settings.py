"""Ability estimator settings: method, prior and search range."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from steelyard.irt.items import Items
from steelyard.irt.settings import check_choice, check_names, list_field_names

METHODS = ("eap", "map", "ml", "wle", "elo")


_THETA_LIMIT = 6.0


# Minimum distance in logits from a bound to the nearest item, and to the median difficulty.
_ITEM_MARGIN, _MEDIAN_MARGIN = 1.0, 3.0


@dataclass(frozen=True, slots=True)
class Estimator:
    """A method, its normal prior, and for Elo the step U(n) = a / (1 + b n)."""

    method: str = "eap"
    prior_mean: float = 0.0
    prior_sd: float = 1.0
    a: float = 1.0
    b: float = 0.2

    def __post_init__(self) -> None:
        check_choice("/estimator/method", self.method, METHODS)

    @classmethod
    def from_dict(
        cls, settings: Mapping[str, Any] | None, *, population: tuple[float, float] = (0.0, 1.0)
    ) -> Estimator:
        """Build an estimator. The prior defaults to `population`, a (mean, SD) pair."""
        overrides = {key: value for key, value in (settings or {}).items() if value is not None}
        check_names("/estimator", overrides, list_field_names(cls))
        return cls(**{"prior_mean": population[0], "prior_sd": population[1], **overrides})

    @property
    def bounds(self) -> tuple[float, float]:
        """The expected theta range: -6 to 6, extended to 4 prior SDs from the prior mean."""
        half_width = 4.0 * self.prior_sd
        low, high = self.prior_mean - half_width, self.prior_mean + half_width
        return min(-_THETA_LIMIT, low), max(_THETA_LIMIT, high)

    def compute_search_range(self, items: Items) -> tuple[float, float]:
        """Return the theta range of point estimators: `bounds`, extended if items are near one.

        The range is independent of the test design, so a response pattern gets the same score in
        any test and in standalone scoring.
        """
        (low, high), (easiest, median, hardest) = self.bounds, items.extent
        if min(easiest - _ITEM_MARGIN, median - _MEDIAN_MARGIN) < low:
            low = min(low, easiest - _THETA_LIMIT)
        if max(hardest + _ITEM_MARGIN, median + _MEDIAN_MARGIN) > high:
            high = max(high, hardest + _THETA_LIMIT)
        return low, high
