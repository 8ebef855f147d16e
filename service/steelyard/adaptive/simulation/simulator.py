"""Run a design on many examinees, with the step and the exposure rule that the service uses."""

from collections.abc import Callable, Iterator

import numpy as np

from steelyard.adaptive.engine import Engine
from steelyard.adaptive.simulation.cohorts import CohortExposureCounts
from steelyard.adaptive.simulation.examinees import Examinees
from steelyard.adaptive.simulation.outcomes import Simulation
from steelyard.errors import InvalidInput
from steelyard.irt.arrays import Ints

_BATCH_SIZE = 2048
_CAPPED_BATCH_SIZE = 8192
# The maximum of batch size * bank size.
_MAX_BATCH_CELLS = 2**24


def simulate(
    engine: Engine,
    examinees: Examinees,
    *,
    together: int | None = None,
    keep_logs: bool = False,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Simulation:
    """Administer the test to every examinee.

    Under an exposure cap the order of events matters. Examinees come in groups of `together`, by
    default a whole cohort: they start in turn, then each answers an item in turn, until all have
    finished. `together=1` has each finish before the next starts. No group spans two cohorts.
    """
    if not len(examinees):
        raise InvalidInput.at("examinees", "examinees is empty; at least 1 is required.")
    # Once a block this large has been freed, glibc keeps freed memory for reuse. Otherwise each
    # step's arrays are newly mapped by the kernel, and page faults take up to half of the time.
    np.empty(2**24, np.uint8)
    outcome = Simulation.allocate_arrays(engine, examinees.theta, keep_logs)
    finished_count = 0
    for indices, cohorts in _iterate_batches(engine, len(examinees), together):
        for fraction in _simulate_batch(engine, examinees, indices, cohorts, outcome):
            progress((finished_count + fraction * len(indices)) / len(examinees))
        finished_count += len(indices)
    progress(1.0)
    return outcome


def _iterate_batches(
    engine: Engine, examinee_count: int, together: int | None
) -> Iterator[tuple[Ints, CohortExposureCounts | None]]:
    """Yield batches of examinee indices that step together, with their shared exposure counts."""
    batch_size = max(1, _MAX_BATCH_CELLS // ((len(engine.pool) + 1) * (len(engine.range_cuts) + 1)))
    # Shadow tests are not vectorized, and small batches report progress more often.
    batch_size = min(
        batch_size,
        100 if engine.uses_shadow_test else _CAPPED_BATCH_SIZE if engine.is_capped else _BATCH_SIZE,
    )
    if not engine.is_capped:
        for start in range(0, examinee_count, batch_size):
            yield np.arange(start, min(start + batch_size, examinee_count)), None
        return
    cohort_size = engine.cohort_size
    group_size = min(together or cohort_size, cohort_size, _CAPPED_BATCH_SIZE)
    parallel_count = max(1, batch_size // group_size)
    for start in range(0, examinee_count, parallel_count * cohort_size):
        cohort_starts = np.arange(
            start, min(start + parallel_count * cohort_size, examinee_count), cohort_size
        )
        cohorts = CohortExposureCounts(engine, len(cohort_starts))
        for cohort_index in range(0, min(cohort_size, examinee_count - start), group_size):
            indices = (
                np.arange(cohort_index, min(cohort_index + group_size, cohort_size))[:, None]
                + cohort_starts
            ).ravel()
            yield indices[indices < examinee_count], cohorts


def _simulate_batch(
    engine: Engine,
    examinees: Examinees,
    indices: Ints,
    cohorts: CohortExposureCounts | None,
    outcome: Simulation,
) -> Iterator[float]:
    """Simulate one batch, yielding the completed fraction after each step."""
    pool, examinee_count = engine.pool, len(indices)
    first_cohort = indices[0] // engine.cohort_size
    sessions = engine.start(
        examinees.seeds[indices], excluded=examinees.get_excluded_items(pool, indices)
    )
    while True:
        step = engine.step(sessions)
        items = step.candidates[:, 0]
        if cohorts is not None:
            cohort, cohort_index = np.divmod(indices, engine.cohort_size)
            items, breach_count = cohorts.select_items(
                sessions, step, cohort - first_cohort, cohort_index
            )
            outcome.exposure_breaches += breach_count
        if step.stop.all():
            outcome.record_sessions(indices, sessions, step.stop)
            return
        if step.stop.any():
            is_finished = step.stop > 0
            outcome.record_sessions(
                indices[is_finished], sessions[is_finished], step.stop[is_finished]
            )
            indices, sessions, items = (
                indices[~is_finished],
                sessions[~is_finished],
                items[~is_finished],
            )
        engine.record(
            sessions, items, examinees.generate_responses(pool, indices, items, sessions.position)
        )
        yield 1 - len(indices) / examinee_count * (
            1 - sessions.position / engine.design.stop.max_items
        )
