"""Input and result types of a calibration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from steelyard.errors import InvalidInput
from steelyard.irt.item_status import has_parameters

Item = Mapping[str, Any]
Progress = Callable[[float], None]

MODELS = ("rasch", "2pl", "3pl", "pcm", "gpcm", "grm")
POLYTOMOUS = ("pcm", "gpcm", "grm")
UNIT_SLOPE = ("rasch", "pcm")
WITH_SLOPE = {"rasch": "2pl", "pcm": "gpcm"}
PARAMETER_FIELDS = ("model", "a", "b", "c", "d", "steps")
ERROR_FIELDS = ("a_se", "b_se", "c_se", "steps_se", "b_sd")


class Unconnected(InvalidInput):
    """The responses do not link all items to one scale."""


class NotConverged(InvalidInput):
    """The likelihood has no identified maximum, or the optimizer did not reach it."""


class ItemModel(NamedTuple):
    """The model of one item. `steps` is its highest score; `upper` is `d`, which is fixed."""

    name: str
    steps: int = 1
    upper: float = 1.0

    @classmethod
    def from_item(cls, item: Item) -> ItemModel:
        """Return the simplest model that represents the parameters of `item`."""
        if "steps" in item:
            return cls(item["model"], len(item["steps"]))
        name = "3pl" if item.get("c", 0) else "2pl" if item.get("a", 1) != 1 else "rasch"
        return cls(name, 1, item.get("d", 1.0))


class Population(NamedTuple):
    """A normal ability distribution. A standard error is None for a value that fixes the scale."""

    mean: float = 0.0
    sd: float = 1.0
    mean_se: float | None = None
    sd_se: float | None = None


STANDARD_NORMAL = Population()


@dataclass
class Calibration:
    """`items` are in the order of the responses' items, and valid for upload as a bank.

    `log_likelihood` is marginal, conditional or joint, by method, and has no prior term.
    `model_comparison` and `held_back` are empty unless the model was selected automatically.
    """

    items: list[dict[str, Any]]
    log_likelihood: float
    iterations: int
    population: Population | None = None
    warnings: list[str] = field(default_factory=list)
    model: str | None = None
    model_comparison: list[dict[str, Any]] = field(default_factory=list)
    held_back: list[dict[str, Any]] = field(default_factory=list)


def select_parameter_fields(item: Item) -> dict[str, Any]:
    """Return the id, parameters and standard errors of `item`."""
    return {key: item[key] for key in ("id", *PARAMETER_FIELDS, *ERROR_FIELDS) if key in item}


def get_item_location(item: Item) -> float:
    """Return a single difficulty for any model: b, or the mean step."""
    return float(item["b"] if "b" in item else sum(item["steps"]) / len(item["steps"]))


def add_item_location(item: Item) -> dict[str, Any]:
    """Return a copy for output, with the mean step of a polytomous item as `b` (error `b_se`)."""
    return {**item, "b": get_item_location(item)} if has_parameters(item) else dict(item)


def format_ids(ids: Sequence[str], limit: int = 5) -> str:
    """Format the first `limit` ids, and a count of the others, for a message."""
    suffix = f" and {len(ids) - limit:,} more" if len(ids) > limit else ""
    return ", ".join(map(repr, ids[:limit])) + suffix


def ignore_progress(_fraction: float) -> None:
    """The default progress callback, which does nothing."""
