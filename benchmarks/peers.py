"""catsim and mirt, set up for the same 30-item tests as ours, and a fair clock for all three."""

import time

import numpy as np
from catsim import ItemBank
from catsim.estimation import NumericalSearchEstimator
from catsim.initialization import FixedPointInitializer
from catsim.selection import MaxInfoSelector, RandomesqueSelector
from catsim.simulation import Simulator
from catsim.stopping import MinErrorStopper
from mirt.cat import CATEngine, Randomesque
from mirt.models import OneParameterLogistic, ThreeParameterLogistic

from steelyard.irt import Items

LENGTH = 30
# Every side checks its standard error at each step, against a target that none will reach.
UNREACHABLE_SE = 0.001


def cpu_seconds(work):
    """CPU time over all threads, so that a peer's thread pool and a busy machine change nothing."""
    start = time.process_time()
    outcome = work()
    return time.process_time() - start, outcome


def mirt_engine(bank, top=1):
    items = Items.from_dicts(bank)
    if items.has_asymptotes:
        model = ThreeParameterLogistic(n_items=len(items))
        model.set_parameters(discrimination=items.a, difficulty=items.b, guessing=items.c)
    else:
        model = OneParameterLogistic(n_items=len(items))
        model.set_parameters(difficulty=items.b)
    model._is_fitted = True
    return CATEngine(
        model,
        se_threshold=UNREACHABLE_SE,
        max_items=LENGTH,
        exposure_control=Randomesque(k=top, seed=0) if top > 1 else None,
        seed=0,
    )


def catsim_parts(bank, top=1):
    items = Items.from_dicts(bank)
    return (
        ItemBank(np.column_stack([items.a, items.b, items.c, items.d])),
        RandomesqueSelector(top) if top > 1 else MaxInfoSelector(),
        NumericalSearchEstimator(tol=1e-3),
        MinErrorStopper(UNREACHABLE_SE, max_items=LENGTH),
    )


def mirt_tests(bank, top):
    """A function from abilities to their estimates and the items given."""
    engine = mirt_engine(bank, top)

    def run(abilities):
        results = engine.run_batch_simulation(abilities)
        return [r.theta for r in results], [r.items_administered for r in results]

    return run


def catsim_tests(bank, top):
    item_bank, *parts = catsim_parts(bank, top)

    def run(abilities):
        simulator = Simulator(item_bank, abilities)
        simulator.simulate(FixedPointInitializer(0.0), *parts)
        return simulator.latest_estimations, simulator.administered_items

    return run
