"""Calibration beside mirt and girth: CPU time, peak memory, and whether the scale comes out right.

Each fit runs in a process of its own, on one thread. Steelyard always computes standard errors
and girth never does. mirt is run with its default, which computes them, and also without.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from steelyard.cli.output import note, print_table

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")
PEERS = ("mirt", "mirt, no errors", "girth")
# A peer is correct if the spread of its difficulties is this close to the truth.
SPREAD_TOLERANCE = 0.1
SPARSE_TARGET, DENSE_TARGET, MEMORY_TARGET, TENFOLD_TARGET = 5, 2, 300, 12


def make_data(folder: Path, shape: str, model: str, persons: int) -> Path:
    from tests.calibration.samples import make_items, simulate_adaptive_log, simulate_fixed_form

    truth = make_items(model, 50 if shape == "dense" else 1000, spread=1.2)
    if shape == "dense":
        answers = simulate_fixed_form(truth, persons)
    else:
        # Matching on difficulty uses the whole bank, where information would use its steep items.
        selection = {"criterion": "difficulty", "top": 25, "max_exposure": 1}
        theta = np.random.default_rng(1).normal(size=persons)
        answers = simulate_adaptive_log(truth, theta, selection=selection)
    used = answers.counts.any(axis=1)
    answers, b = answers.filter_items(used), np.array([item["b"] for item in truth])[used]
    path = folder / f"{shape}-{model}-{persons}.npz"
    np.savez(path, person=answers.person, item=answers.item, score=answers.score, b=b)
    return path


def fitter(tool: str, model: str, data: dict[str, np.ndarray], dense: bool):
    """A function that gives the difficulties. Imports and the tool's own input are made first."""
    person, item, score, count = data["person"], data["item"], data["score"], len(data["b"])
    if dense or tool != "steelyard":
        table = np.full((person[-1] + 1, count), -99999 if tool == "girth" else -1)
        table[person, item] = score
    if tool.startswith("mirt"):
        import mirt

        name = "1PL" if model == "rasch" else "2PL"
        errors = tool == "mirt"
        return lambda: mirt.fit_mirt(table, name, compute_standard_errors=errors).model.difficulty
    if tool == "girth":
        import girth

        fit, by_item = girth.rasch_mml if model == "rasch" else girth.twopl_mml, table.T.copy()
        return lambda: fit(by_item)["Difficulty"]
    from steelyard.calibration import Answers, calibrate

    def ours() -> list[float]:
        ids = list(map(str, range(count)))
        answers = Answers.from_matrix(table) if dense else Answers(person, item, score, ids)
        return [found["b"] for found in calibrate(answers, model).items]

    return ours


def measure(tool: str, path: Path) -> dict[str, float]:
    """The best of up to five runs, stopping after two seconds."""
    shape, model, _ = path.stem.split("-")
    data = dict(np.load(path))
    fit, times = fitter(tool, model, data, shape == "dense"), []
    while len(times) < 5 and sum(times) < 2:
        start = time.process_time()
        b = np.ravel(fit())
        times.append(time.process_time() - start)
    spread, true_spread = (np.subtract(*np.quantile(x, [0.9, 0.1])) for x in (b, data["b"]))
    # VmHWM, unlike ru_maxrss, does not inherit the parent's peak.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return {
        "seconds": min(times),
        "megabytes": int(peak) * 1024 / 1e6,
        "spread": float(spread / true_spread),
        "error": float(np.median(np.abs(b - data["b"]))),
    }


def in_process(tool: str, path: Path, limit: int) -> dict[str, float] | None:
    """None if the tool ran out of time."""
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.calibration", "--measure", tool, str(path)],
        env=os.environ | ONE_THREAD,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
    )
    if done.returncode > 0:
        raise click.ClickException(f"{tool} failed: {done.stderr.decode()[-2000:]}")
    return json.loads(done.stdout) if done.returncode == 0 else None


def compare(folder: Path, shape: str, model: str, limit: int) -> tuple[list[list], list[list]]:
    """Rows of figures, and rows of targets with whether each is met."""
    label, persons = f"{shape} {model}", 5000 if shape == "dense" else 20_000
    path = make_data(folder, shape, model, persons)
    found = {tool: in_process(tool, path, limit) for tool in ("steelyard", *PEERS)}
    note(f"{label}: {found}")
    ours = found["steelyard"]
    assert ours is not None
    assert abs(ours["spread"] - 1) <= SPREAD_TOLERANCE
    correct = [
        run["seconds"] if run else limit
        for run in map(found.get, PEERS)
        if run is None or abs(run["spread"] - 1) <= SPREAD_TOLERANCE
    ]
    finished = [run["seconds"] for run in map(found.get, PEERS) if run]
    # A peer that was stopped counts at the limit. With no correct one, a wrong one sets the pace.
    ratio = min(correct or finished) / ours["seconds"]
    wanted = DENSE_TARGET if shape == "dense" else SPARSE_TARGET
    targets = [[f"{label}: times the fastest peer", ratio, f">= {wanted}", ratio >= wanted]]
    if shape == "sparse":
        large = in_process("steelyard", make_data(folder, shape, model, 10 * persons), 600)
        assert large is not None
        found["steelyard, 10 x the log"] = large
        growth, peak = large["seconds"] / ours["seconds"], large["megabytes"]
        targets += [
            [f"{label}: time at 10 x", growth, f"<= {TENFOLD_TARGET}", growth <= TENFOLD_TARGET],
            [f"{label}: MB at 10 x", peak, f"< {MEMORY_TARGET}", peak < MEMORY_TARGET],
        ]
    unfinished = [f"over {limit}", None, None, None]
    return [[label, t, *(run.values() if run else unfinished)] for t, run in found.items()], targets


@click.command()
@click.option("--limit", default=30, help="CPU seconds after which a peer is stopped.")
@click.option("--measure", "one", type=(str, Path), hidden=True)
def main(limit: int, one: tuple[str, Path] | None) -> None:
    if one:
        click.echo(json.dumps(measure(*one)))
        return
    with tempfile.TemporaryDirectory() as folder:
        cases = [(shape, model) for shape in ("dense", "sparse") for model in ("rasch", "2pl")]
        results = [compare(Path(folder), shape, model, limit) for shape, model in cases]
    figures, targets = (
        [row for part in parts for row in part] for parts in zip(*results, strict=True)
    )
    print_table(["data", "tool", "seconds", "MB", "spread / true", "median error"], figures)
    click.echo()
    print_table(["target", "measured", "wanted", "met"], targets)
    sys.exit(not all(met for *_, met in targets))


if __name__ == "__main__":
    main()
