"""Simulations of 30-item tests on 500 items beside mirt and catsim, then a million of ours."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import process_time

import numpy as np

from steelyard.adaptive import Examinees, simulate
from steelyard.cli.output import print_table
from tests.adaptive.driving import GREEDY_SELECTION, build_checked_engine
from tests.irt.samples import generate_item_bank

STOP = {"max_items": 30}
ROUNDS = 3


def steelyard_tests(items, selection, **options):
    engine = build_checked_engine(items, selection=selection, stop=STOP)

    def run(abilities):
        outcome = simulate(engine, Examinees.at(abilities), keep_logs=True, **options)
        return outcome.theta, outcome.items

    return run


def contenders(items):
    """For each kind of selection: a name, a function and a number of examinees."""
    from benchmarks.peers import catsim_tests, mirt_tests

    return {
        "maximum information": [
            ("Steelyard", steelyard_tests(items, GREEDY_SELECTION), 20_000),
            ("Steelyard", steelyard_tests(items, GREEDY_SELECTION), 1000),
            ("mirt", mirt_tests(items, 1), 2000),
            ("catsim", catsim_tests(items, 1), 50),
        ],
        "exposure control": [
            ("Steelyard", steelyard_tests(items, {}), 20_000),
            ("Steelyard", steelyard_tests(items, {}), 1000),
            ("Steelyard, one at a time", steelyard_tests(items, {}, together=1), 20_000),
            ("mirt", mirt_tests(items, 5), 50),
            ("catsim", catsim_tests(items, 5), 100),
        ],
    }


def measure(run, count):
    from benchmarks.peers import cpu_seconds

    abilities = np.random.default_rng(0).normal(size=count)
    seconds, (theta, given) = cpu_seconds(lambda: run(abilities))
    rmse = np.sqrt(np.mean((np.array(theta) - abilities) ** 2))
    return count / seconds, rmse, np.bincount(np.ravel(given)).max() / count


def a_million():
    start = process_time()
    engine = build_checked_engine(generate_item_bank(500, "3pl"), stop=STOP)
    summary = simulate(engine, Examinees.normal(1_000_000)).summary()
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    return (
        f"A million examinees, 3PL, default selection: {process_time() - start:.0f} s, "
        f"{peak:.0f} MB at most, RMSE {summary['rmse']:.3f}, "
        f"highest exposure {summary['max_exposure']:.3f}, coverage {summary['coverage']:.3f}"
    )


def main():
    # In a fresh process, and before the peers are loaded, so that the peak is the simulation's.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        million = (
            "Skipped the million." if "--quick" in sys.argv else pool.submit(a_million).result()
        )
    rows = []
    for model in ("rasch", "3pl"):
        for selection, sides in contenders(generate_item_bank(500, model)).items():
            found = np.median([[measure(*side[1:]) for side in sides] for _ in range(ROUNDS)], 0)
            best_peer = found[-2:, 0].max()
            for (name, _, count), (rate, rmse, exposure) in zip(sides, found.tolist(), strict=True):
                ratio = f"{rate / best_peer:.1f}"
                rows.append([model, selection, name, count, round(rate), ratio, rmse, exposure])
    header = ["Model", "Selection", "Program", "Examinees", "Tests a second", "Times the best peer"]
    print_table([*header, "RMSE", "Highest exposure"], rows)
    print(million)


if __name__ == "__main__":
    main()
