"""Item response models and ability estimators."""

from steelyard.irt.estimator_settings import METHODS, Estimator
from steelyard.irt.estimators import compute_elo_step, estimate
from steelyard.irt.fit import compute_person_fit
from steelyard.irt.items import Curves, Items

__all__ = [
    "METHODS",
    "Curves",
    "Estimator",
    "Items",
    "compute_elo_step",
    "compute_person_fit",
    "estimate",
]
