"""Likelihood maximization by L-BFGS, preconditioned with the caller's curvature.

With the complete-data information as that curvature, the first step is an EM step and later ones
approximate the few slowly converging directions that cost EM hundreds of passes over an adaptive
log. SciPy's L-BFGS accepts no preconditioner.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from steelyard.calibration.types import NotConverged, Progress
from steelyard.irt.arrays import Floats

Solve = Callable[[Floats], Floats]

MAX_ITERATIONS = 2000
HISTORY_SIZE = 30
MAX_STEP = 2.0


@dataclass
class Point:
    x: Floats
    value: float
    gradient: Floats


class IterationState:
    """The iteration count, and the curvature `history` that successive maximizations reuse.

    Convergence to `tolerance`, on a log scale, maps to progress from 0 to `progress_span`.
    """

    def __init__(self, progress: Progress, tolerance: float, progress_span: float = 1.0) -> None:
        self.count = 0
        self.history: deque[tuple[Floats, Floats, float]] = deque(maxlen=HISTORY_SIZE)
        self._progress, self._tolerance, self._progress_span = progress, tolerance, progress_span
        self._initial_log_distance, self._max_progress = 0.0, 0.0

    def __call__(self, distance: float) -> None:
        self.count += 1
        log_distance = math.log(max(distance / self._tolerance, 2))
        self._initial_log_distance = self._initial_log_distance or log_distance
        self._report_progress(self._progress_span * (1 - log_distance / self._initial_log_distance))

    def report_remaining_progress(self, fraction: float) -> None:
        self._report_progress(self._progress_span + (1 - self._progress_span) * fraction)

    def _report_progress(self, fraction: float) -> None:
        self._max_progress = max(self._max_progress, fraction)
        self._progress(self._max_progress)


def maximize_likelihood[P: Point](
    evaluate: Callable[[Floats], P],
    point: P,
    build_solver: Callable[[P], Solve],
    tolerance: float,
    state: IterationState,
) -> P:
    """Iterate until the squared distance to the maximum, in SEs, is below `tolerance`."""
    history = state.history
    for iteration in range(MAX_ITERATIONS):
        # The curvature converges quickly, so it is recomputed at iterations 0, 4, 8, 16 and so on.
        if iteration & (iteration - 1) == 0 and iteration not in (1, 2):
            solve = build_solver(point)
        direction = _compute_direction(point.gradient, history, solve)
        distance = float(point.gradient @ direction)
        if abs(distance) < tolerance:
            return point
        state(distance)
        next_point = _search_line(evaluate, point, direction)
        step, gradient_change = next_point.x - point.x, point.gradient - next_point.gradient
        if (step_curvature := float(step @ gradient_change)) > 0:
            history.append((step, gradient_change, step_curvature))
        else:
            history.clear()
        point = next_point
    raise NotConverged(f"The estimates did not converge in {MAX_ITERATIONS} iterations.")


def _compute_direction(
    gradient: Floats, history: deque[tuple[Floats, Floats, float]], solve: Solve
) -> Floats:
    """Compute the search direction by the two-loop recursion of Nocedal (1980)."""
    residual, alphas = gradient.copy(), []
    for step, gradient_change, step_curvature in reversed(history):
        alphas.append(step @ residual / step_curvature)
        residual -= alphas[-1] * gradient_change
    direction = solve(residual)
    for (step, gradient_change, step_curvature), alpha in zip(
        history, reversed(alphas), strict=True
    ):
        direction += (alpha - gradient_change @ direction / step_curvature) * step
    return direction


def _search_line[P: Point](evaluate: Callable[[Floats], P], point: P, direction: Floats) -> P:
    rounding = 1e-12 * (1 + abs(point.value))
    step = direction * min(1.0, float(MAX_STEP / np.abs(direction).max()))
    for _ in range(25):
        candidate = evaluate(point.x + step)
        if candidate.value >= point.value + 1e-4 * (point.gradient @ step) - rounding:
            return candidate
        step = step * 0.4
    raise NotConverged("The estimates did not converge: no step improves the likelihood.")
