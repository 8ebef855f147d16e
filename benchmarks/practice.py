"""Practice mode: whether the scale holds over many learners, and how well answers are predicted.

Simulated learners follow the Rasch model and do not change. No item but the anchors states a
difficulty. They go through the service's use cases and worker on a real Redis, without HTTP.
"""

import sys
import time
from typing import NamedTuple

import click
import numpy as np
from scipy.special import expit

from steelyard.app.analysis.practice_logs import read_practice_log
from steelyard.app.authoring import items
from steelyard.app.caller import Caller
from steelyard.app.designs import definitions
from steelyard.app.service import Service
from steelyard.app.sessions import creation, lifecycle
from steelyard.cli.output import print_table
from steelyard.ratings import (
    fit_constants,
)
from steelyard.schemas.base import load
from steelyard.schemas.designs import DesignSchema
from steelyard.settings import Settings
from tests.datasets import DATASETS
from tests.flows import drain
from tests.harness import RedisServer
from tests.inprocess import Clock

ITEMS, AT_ONCE, TARGET = 300, 25, 0.75
OWNER = Caller.system("benchmark", "benchmark")


class Scenario(NamedTuple):
    mean: float
    sd: float
    anchors: int
    sessions: int = 1
    length: int = 30
    method: str = "gaussian"


SCENARIOS = {
    "standard": Scenario(0, 1, 0),
    "anchored": Scenario(0.5, 1.5, 30),
    "returning": Scenario(0.5, 1.5, 30, sessions=5, length=20),
    "elo": Scenario(0, 1, 0, method="elo"),
}


def practise(service, examinee, theta, truth, rng):
    """One session. Returns its scores."""
    asked = creation.Start(examinee, seed=int(rng.integers(2**50)))
    (_, session), _ = creation.start(service, OWNER.tenant, "t", asked)
    while (item := session.pending) is not None:
        score = int(rng.random() < expit(theta - truth[item]))
        response = lifecycle.Response(f"q{item}", session.length + 1, score)
        _, session = lifecycle.respond(service, OWNER.tenant, session.id, response)
    return session.log["score"]


def in_service(scenario, listed, truth, crowds, rng):
    """Returns the items' ratings and each session's success."""
    design = {"bank": "b", "mode": "practice", "stop": {"max_items": scenario.length}}
    design["practice"] = {"method": scenario.method}
    success = []
    with RedisServer() as redis:
        service = Service(Settings(redis_url=redis.url), Clock())
        bank = items.replace_all(service, OWNER, "b", listed, {})
        definitions.define(service, OWNER, "t", load(DesignSchema(), design))
        for crowd, abilities in enumerate(crowds):
            for _ in range(scenario.sessions):
                for n, theta in enumerate(abilities):
                    success.append(practise(service, f"{crowd}-{n}", theta, truth, rng).mean())
                drain(service)
                service.clock.advance(60)
        rated = items.views(service, bank, range(ITEMS))
    return np.array([item.get("rating", item)["b"] for item in rated]), success


def simulate(scenario, learners, seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(-0.5, 1.3, ITEMS)
    listed = [
        {"id": f"q{n}", **({"b": b, "b_sd": 0} if n < scenario.anchors else {"status": "trial"})}
        for n, b in enumerate(truth.tolist())
    ]
    crowds = rng.normal(scenario.mean, scenario.sd, (learners // AT_ONCE, AT_ONCE))
    started = time.process_time()
    rated, success = in_service(scenario, listed, truth, crowds, rng)
    cost = (time.process_time() - started) / (crowds.size * scenario.sessions * scenario.length)
    rated, truth = rated[scenario.anchors :], truth[scenario.anchors :]
    rmse = np.sqrt(np.mean((rated - truth) ** 2))
    return rated.std() / truth.std(), (rated - truth).mean(), rmse, np.mean(success), 1000 * cost


def cloze():
    """Whether the AUC reaches 0.85 for the learners whose number divides by 5."""
    path = DATASETS / "responses" / "log_cloze.csv.gz"
    if not path.exists():
        click.echo(f"Next-answer prediction is skipped: {path} is absent.")
        return True
    # Learners are numbered in order of appearance, both in the file and as it is read.
    log, _ = read_practice_log(path.read_bytes())
    started = time.process_time()
    fit = fit_constants(log, np.arange(log.person.max() + 1) % 5 == 0)
    seconds = time.process_time() - started
    click.echo(f"Cloze log, {fit.held_out_answers:,} held-out answers, fitted in {seconds:.1f} s:")
    rows = [(name, *scores) for name, scores in fit.scores.items()]
    print_table(["Constants", "AUC", "RMSE", "Log-loss"], rows)
    return fit.scores["fitted"].auc >= 0.85


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--learners", default=20_000)
@click.option("--seed", default=0)
def main(names, learners, seed):
    met = cloze()
    for name in names or ("standard", "anchored"):
        spread, bias, rmse, success, cost = simulate(SCENARIOS[name], learners, seed)
        met &= abs(spread - 1) <= 0.1 and abs(bias) <= 0.1 and abs(success - TARGET) <= 0.03
        click.echo(
            f"{name}, {learners:,} learners: SD / true SD {spread:.3f}, mean error {bias:+.3f}, "
            f"RMSE {rmse:.3f}, success {success:.1%}; {cost:.2f} ms of CPU an answer."
        )
    sys.exit(int(not met))


if __name__ == "__main__":
    main()
