"""Simulation results: each examinee's outcome, and summary statistics of the design."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard.adaptive.engine import Engine
from steelyard.adaptive.scoring.reporting_scale import CUT_TOLERANCE
from steelyard.adaptive.sessions import Sessions
from steelyard.adaptive.stopping import STOP_REASONS
from steelyard.irt.arrays import Bools, Floats, Ints

_MAX_ABILITY_BINS = 16
_BIN_WIDTHS = (0.1, 0.2, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 25.0, 100.0)


@dataclass(slots=True, eq=False)
class Simulation:
    """One element per examinee, except `counts`, which has one per item of the pool.

    `items` and `scores` hold each log, padded with -1. They have no columns unless logs were kept.
    """

    engine: Engine
    true_theta: Floats
    theta: Floats
    se: Floats
    length: Ints
    stop: Ints
    blueprint_met: Bools
    items: Ints
    scores: Ints
    counts: Ints
    points: int = 0
    exposure_breaches: int = 0

    @classmethod
    def allocate_arrays(cls, engine: Engine, true_theta: Floats, keep_logs: bool) -> Simulation:
        count = len(true_theta)
        log_shape = (count, engine.design.stop.max_items if keep_logs else 0)
        return cls(
            engine,
            true_theta,
            theta=np.empty(count),
            se=np.empty(count),
            length=np.empty(count, np.int16),
            stop=np.empty(count, np.int8),
            blueprint_met=np.empty(count, bool),
            items=np.full(log_shape, -1, np.int32),
            scores=np.full(log_shape, -1, np.int8),
            counts=np.zeros(len(engine.pool), np.int64),
        )

    def record_sessions(self, examinee_indices: Ints, finished: Sessions, stop: Ints) -> None:
        self.theta[examinee_indices], self.se[examinee_indices] = (
            self.engine.estimate_final_ability(finished)
        )
        self.length[examinee_indices], self.stop[examinee_indices] = finished.scored, stop
        self.blueprint_met[examinee_indices] = self.engine.blueprint_met(finished)
        self.counts += np.bincount(finished.items.ravel(), minlength=len(self.counts))
        self.points += int(finished.scores.sum())
        if self.items.shape[1]:
            self.items[examinee_indices, : finished.position] = finished.items
            self.scores[examinee_indices, : finished.position] = finished.scores

    @property
    def exposure(self) -> Floats:
        """The proportion of examinees to whom each item was administered."""
        return self.counts / len(self.theta)

    def summary(self) -> dict[str, Any]:
        """Return summary statistics as JSON. Errors are estimate minus true theta, in logits."""
        engine, count = self.engine, len(self.theta)
        report, administration_count = engine.design.report, max(int(self.counts.sum()), 1)
        stop_counts = np.bincount(self.stop, minlength=len(STOP_REASONS)).tolist()
        pair_count = float(self.counts @ (self.counts - 1.0))
        has_variance = np.ptp(self.theta) > 0 and np.ptp(self.true_theta) > 0
        return {
            **self._summarize_accuracy(np.s_[:]),
            "correlation": float(np.corrcoef(self.theta, self.true_theta)[0, 1])
            if has_variance
            else None,
            "min_items": int(self.length.min()),
            "max_items": int(self.length.max()),
            "success_rate": self.points / max(int(self.counts @ engine.pool.items.max_score), 1),
            "classification_accuracy": self._compute_classification_accuracy(report.deciding_cuts),
            "band_accuracy": self._compute_classification_accuracy(report.band_cuts),
            "exposure_cap": engine.cap,
            "max_exposure": float(np.delete(self.exposure, engine.opening_items).max(initial=0.0)),
            # The test overlap rate between two examinees (Chen and others, 2003).
            "overlap": pair_count / (administration_count * max(count - 1, 1)),
            "bank_size": engine.pool.size,
            "unused_items": int((engine.pool.active & (self.counts == 0)).sum()),
            "exposure_breaches": self.exposure_breaches,
            "blueprint_breaches": int((~self.blueprint_met).sum()),
            "stop_reasons": {
                name: n for name, n in zip(STOP_REASONS, stop_counts, strict=True) if n
            },
            "by_ability": self._summarize_by_ability(),
        }

    def _summarize_accuracy(self, examinee_indices: Ints | slice) -> dict[str, Any]:
        error, se = (
            self.theta[examinee_indices] - self.true_theta[examinee_indices],
            self.se[examinee_indices],
        )
        return {
            "examinees": len(error),
            "rmse": float(np.sqrt(np.mean(error**2))),
            "bias": float(error.mean()),
            "mean_se": float(se.mean()),
            "coverage": float(np.mean(np.abs(error) <= self.engine.design.report.z * se)),
            "mean_items": float(self.length[examinee_indices].mean()),
        }

    def _compute_classification_accuracy(self, cuts: tuple[float, ...]) -> float | None:
        if not cuts:
            return None
        estimated_classes, true_classes = np.searchsorted(
            cuts, np.add([self.theta, self.true_theta], CUT_TOLERANCE)
        )
        return float(np.mean(estimated_classes == true_classes))

    def _summarize_by_ability(self) -> list[dict[str, Any]]:
        """Return the accuracy in ability bins of a round width, each labelled by its midpoint."""
        span = np.ptp(np.quantile(self.true_theta, [0.001, 0.999]))
        width = next((w for w in _BIN_WIDTHS if span / w <= _MAX_ABILITY_BINS), _BIN_WIDTHS[-1])
        groups = np.rint(self.true_theta / width).astype(int)
        return [
            {
                "theta": round(group * width, 2),
                **self._summarize_accuracy(np.flatnonzero(groups == group)),
            }
            for group in np.unique(groups).tolist()
        ]
