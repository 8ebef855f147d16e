"""Batch estimation of item parameters, linking, and checks of a bank against its responses."""

from steelyard.calibration.answers import Answers
from steelyard.calibration.diagnostics.dif import MantelHaenszel, compute_mantel_haenszel
from steelyard.calibration.diagnostics.distractors import Choices
from steelyard.calibration.diagnostics.fit import MeanSquares, compute_classical_fit
from steelyard.calibration.diagnostics.health import DifGroups, check_health
from steelyard.calibration.diagnostics.proposal import REPLACED_FIELDS, propose
from steelyard.calibration.estimation.model_fitting import METHODS
from steelyard.calibration.linking import (
    LINK_METHODS,
    Link,
    compute_displacements,
    convert_to_logistic_metric,
    link,
)
from steelyard.calibration.procedure import calibrate
from steelyard.calibration.types import (
    MODELS,
    Calibration,
    ItemModel,
    NotConverged,
    Population,
    Unconnected,
)

__all__ = [
    "LINK_METHODS",
    "METHODS",
    "MODELS",
    "REPLACED_FIELDS",
    "Answers",
    "Calibration",
    "Choices",
    "DifGroups",
    "ItemModel",
    "Link",
    "MantelHaenszel",
    "MeanSquares",
    "NotConverged",
    "Population",
    "Unconnected",
    "calibrate",
    "check_health",
    "compute_classical_fit",
    "compute_displacements",
    "compute_mantel_haenszel",
    "convert_to_logistic_metric",
    "link",
    "propose",
]
