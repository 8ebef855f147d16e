"""The measurement design of a test: estimation, selection, content, stopping and reporting."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

from steelyard.errors import InvalidInput
from steelyard.irt import Estimator
from steelyard.irt.settings import check_choice, check_names, list_field_names

CRITERIA = (
    "information",
    "difficulty",
    "posterior_information",
    "likelihood_information",
    "posterior_variance",
    "kl",
    "posterior_kl",
    "a_stratified",
    "cut_information",
)
CLASSIFICATION_METHODS = ("interval", "sprt")
GRADES = ("expected_score", "percentile")
DEFAULT_STOP = {"max_items": 50, "relative_se": 0.3}
DEFAULT_MIN_ITEMS = 10
FALLBACK_MAX_ITEMS = 100
MEASUREMENT_FIELDS = ("estimator", "final_estimator", "selection", "content", "stop", "report")
# The fields of the API's design that do not affect measurement.
DELIVERY_FIELDS = (
    *("bank", "bank_version", "title", "locale", "mode", "practice", "trial_items", "timing"),
    *("missed", "window", "max_attempts", "avoid_seen", "start_from", "show_result"),
)


@dataclass(frozen=True, slots=True)
class RangeExposure:
    """An exposure cap, `max`, that applies within each ability range delimited by `cuts`."""

    max: float
    cuts: tuple[float, ...] = (-1.0, 0.0, 1.0)


@dataclass(frozen=True, slots=True)
class Selection:
    criterion: str = "information"
    top: int = 5
    random_share: float = 0.0
    target_success: float | None = None
    max_exposure: float | None = None
    range_exposure: RangeExposure | None = None
    strata: int = 4
    opening_items: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_choice("/selection/criterion", self.criterion, CRITERIA)

    @property
    def favours_information(self) -> bool:
        by_location = self.criterion in ("difficulty", "a_stratified") or self.target_success
        return not by_location and not self.random_share


@dataclass(frozen=True, slots=True)
class ContentConstraint:
    """Bounds on the number of scored items whose tag has this value."""

    tag: str
    value: str
    min: int | None = None
    max: int | None = None
    share: float | None = None

    def __str__(self) -> str:
        return f"{self.tag} = {self.value!r}"


@dataclass(frozen=True, slots=True)
class Classification:
    method: str = "interval"
    indifference: float = 0.3
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        check_choice("/stop/classification/method", self.method, CLASSIFICATION_METHODS)


@dataclass(frozen=True, slots=True)
class Stop:
    """Stop rules. `se` is in logits. A default `min_items` is reduced to fit a small bank."""

    min_items: int = 1
    max_items: int = FALLBACK_MAX_ITEMS
    se: float | None = None
    classification: Classification | None = None
    min_information: float | None = None
    has_default_minimum: bool = field(default=False, metadata={"derived": True})
    has_default_maximum: bool = field(default=False, metadata={"derived": True})

    @property
    def may_end_early(self) -> bool:
        rules = (self.se, self.classification, self.min_information)
        return self.min_items < self.max_items and any(rule is not None for rule in rules)

    def get_guaranteed_length(self, bank_size: int) -> int:
        """Return the length that the bank must be able to supply to every session."""
        return 1 if self.has_default_minimum else self.min_items

    def get_required_length(self, bank_size: int) -> int:
        """Return the effective `min_items`. The default is limited to `bank_size`."""
        return min(self.min_items, bank_size) if self.has_default_minimum else self.min_items


@dataclass(frozen=True, slots=True)
class Scale:
    """The scaled score is `intercept + slope * theta`, clamped to [`min`, `max`]."""

    intercept: float = 500.0
    slope: float = 100.0
    min: float | None = None
    max: float | None = None
    decimals: int = 0


@dataclass(frozen=True, slots=True)
class Report:
    """`band_cuts[i]` is the lowest ability of the band `band_names[i + 1]`."""

    scale: Scale = field(default_factory=Scale)
    band_names: tuple[str, ...] = ()
    band_cuts: tuple[float, ...] = ()
    cut: float | None = None
    confidence: float = 0.95
    grade_range: tuple[float, float] | None = None
    subscores: tuple[str, ...] = ()
    grade: str = "expected_score"
    min_subscore_items: int = 5

    def __post_init__(self) -> None:
        check_choice("/report/grade", self.grade, GRADES)

    @property
    def cuts(self) -> list[float]:
        """The pass/fail cut and the band cuts, in ascending order."""
        return sorted({*self.band_cuts, *self.deciding_cuts})

    @property
    def deciding_cuts(self) -> tuple[float, ...]:
        """The cuts used for classification: `cut` or, if that is None, `band_cuts`."""
        return self.band_cuts if self.cut is None else (self.cut,)

    @property
    def z(self) -> float:
        return NormalDist().inv_cdf(0.5 + self.confidence / 2)


@dataclass(frozen=True, slots=True)
class Design:
    estimator: Estimator
    final_estimator: Estimator
    selection: Selection
    content: tuple[ContentConstraint, ...]
    stop: Stop
    report: Report
    population: tuple[float, float]

    @classmethod
    def from_dict(
        cls, design: Mapping[str, Any], *, population: tuple[float, float] = (0.0, 1.0)
    ) -> Design:
        """Parse the measurement blocks of `design`. `population` is the default prior."""
        check_names("", design, MEASUREMENT_FIELDS + DELIVERY_FIELDS)
        estimator = Estimator.from_dict(design.get("estimator"), population=population)
        report = parse_report(design.get("report"))
        stop = DEFAULT_STOP if design.get("stop") is None else design["stop"]
        final_settings = design.get("final_estimator")
        if final_settings is None and report.deciding_cuts:
            # A prior shrinks extreme abilities towards the mean, across the cuts.
            final_settings = {"method": "wle"}
        prior = (estimator.prior_mean, estimator.prior_sd)
        return cls(
            estimator=estimator,
            final_estimator=Estimator.from_dict(final_settings, population=prior)
            if final_settings
            else estimator,
            selection=_parse_selection(design.get("selection")),
            content=tuple(
                _build_record(ContentConstraint, f"/content/{index}", rule)
                for index, rule in enumerate(design.get("content") or ())
            ),
            stop=_parse_stop(stop, population[1]),
            report=report,
            population=population,
        )


def _drop_nulls(block: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the non-null settings of `block`, with lists converted to tuples."""
    return {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in (block or {}).items()
        if value is not None
    }


def _build_record[T](record_type: type[T], pointer: str, block: Mapping[str, Any] | None) -> T:
    settings = _drop_nulls(block)
    check_names(pointer, settings, list_field_names(record_type))
    return record_type(**settings)


def _parse_selection(block: Mapping[str, Any] | None) -> Selection:
    settings = _drop_nulls(block)
    if (range_exposure := settings.get("range_exposure")) is not None:
        settings["range_exposure"] = _build_record(
            RangeExposure, "/selection/range_exposure", range_exposure
        )
    return _build_record(Selection, "/selection", settings)


def _parse_stop(block: Mapping[str, Any], population_sd: float) -> Stop:
    settings = _drop_nulls(block)
    check_names("/stop", settings, [*list_field_names(Stop), "relative_se"])
    if (rule := settings.get("classification")) is not None:
        settings["classification"] = _build_record(Classification, "/stop/classification", rule)
    if (relative_se := settings.pop("relative_se", None)) is not None:
        if "se" in settings:
            detail = f"se={settings['se']} and relative_se={relative_se} are mutually exclusive."
            raise InvalidInput.at("/stop/relative_se", detail)
        settings["se"] = relative_se * population_sd
    if "min_items" not in settings and (rule is not None or relative_se is not None):
        min_items = min(DEFAULT_MIN_ITEMS, settings.get("max_items", FALLBACK_MAX_ITEMS))
        settings["has_default_maximum"] = block == DEFAULT_STOP
        return Stop(min_items=min_items, has_default_minimum=True, **settings)
    settings["min_items"] = max(settings.get("min_items", 1), 1)
    return Stop(**settings)


def parse_report(block: Mapping[str, Any] | None) -> Report:
    settings = _drop_nulls(block)
    bands = settings.pop("bands", ())
    for index, band in enumerate(bands):
        check_names(f"/report/bands/{index}", band, ("name", "from"))
    settings["scale"] = _build_record(Scale, "/report/scale", settings.get("scale"))
    known_names = [name for name in list_field_names(Report) if not name.startswith("band_")]
    check_names("/report", settings, [*known_names, "bands"])
    return Report(
        band_names=tuple(band["name"] for band in bands),
        band_cuts=tuple(band["from"] for band in bands[1:]),
        **settings,
    )
