"""Tests of the cancellation axioms of additive conjoint measurement."""

from steelyard.calibration.conjoint.checks import Checks, Verdict, Violations
from steelyard.calibration.conjoint.sampler import Chain
from steelyard.calibration.conjoint.tables import CountTable, Grouping, group_responses

__all__ = ["Chain", "Checks", "CountTable", "Grouping", "Verdict", "Violations", "group_responses"]
