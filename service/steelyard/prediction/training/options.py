"""Training options and limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from steelyard.prediction.models.anfis import AnfisSettings

MIN_TRAINING_ROWS = 10
MAX_INPUTS = 2000
MAX_INPUT_CELLS = 100_000_000


@dataclass(frozen=True)
class Options:
    """Column names must match exactly. By default, every column but the target is a candidate."""

    model: str = "anfis"
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    group: str | None = None
    moderator: str | None = None
    search: bool = False
    folds: int | None = None
    cuts: Sequence[float] = ()
    levels: Sequence[str] = ()
    anfis: AnfisSettings = field(default_factory=AnfisSettings)
    seed: int = 0
