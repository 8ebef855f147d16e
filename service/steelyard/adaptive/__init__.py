"""The adaptive testing engine (estimation, stopping, item selection) and its simulator."""

from steelyard.adaptive.design import CRITERIA, Design
from steelyard.adaptive.engine import Engine, Step
from steelyard.adaptive.exposure import COHORT_QUOTA
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.sessions import Sessions
from steelyard.adaptive.simulation.examinees import Examinees, Recorded
from steelyard.adaptive.simulation.outcomes import Simulation
from steelyard.adaptive.simulation.simulator import simulate
from steelyard.adaptive.stopping import STOP_REASONS

__all__ = [
    "COHORT_QUOTA",
    "CRITERIA",
    "STOP_REASONS",
    "Design",
    "Engine",
    "Examinees",
    "Pool",
    "Recorded",
    "Sessions",
    "Simulation",
    "Step",
    "simulate",
]
