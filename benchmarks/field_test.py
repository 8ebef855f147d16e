"""How many answers a new item needs, through the running service, against plain Elo.

100 trial items of difficulty SD 1.1 are open at once. Standard normal examinees answer 30 scored
and 6 trial items each. Elo 1/(1+0.05n) gets the same examinees, with the abilities that the
service reported for them, on trial items drawn at random.
"""

import http.client
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import click
import numpy as np
import orjson
import psutil
from scipy.special import expit

from steelyard.cli.output import print_table
from steelyard.irt import compute_elo_step
from tests.flows import make_bank, make_test, ok
from tests.harness import Server, wait_until

SCORED_ITEMS, TRIAL_ITEMS, TRIAL_SD = 500, 100, 1.1
SCORED, SLOTS = 30, 6
ROUND = 50
AT_ONCE = 10
TARGET = 0.30


def sit(server, test, difficulty, theta, seed):
    """One examinee's whole session. Returns their reported ability."""
    rng = np.random.default_rng(seed)
    headers = {"Authorization": f"Bearer {server.admin_key}", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:

        def post(path, body):
            connection.request("POST", path, orjson.dumps(body), headers)
            response = connection.getresponse()
            assert response.status < 300, response.read()
            return orjson.loads(response.read())

        session = post(f"/v1/tests/{test}/sessions", {"seed": int(seed)})
        while item := session["next_item"]:
            score = int(rng.random() < expit(theta - difficulty[item["id"]]))
            path = f"/v1/sessions/{session['id']}/responses"
            session = post(path, {"item": item["id"], "score": score})
    assert session["answered"] == SCORED + SLOTS
    return session["ability"]["theta"]


def through_service(server, name, truth, rounds, rng):
    """Mean squared error after each round, each examinee's true and reported ability, and the
    share of the last 95% intervals that hold the truth."""
    scored = [{"id": f"q{n}", "b": b} for n, b in enumerate(rng.normal(0, 1.2, SCORED_ITEMS))]
    trials = {f"new{n}": b for n, b in enumerate(truth)}
    make_bank(server.client, scored + [{"id": id, "status": "trial"} for id in trials], name)
    make_test(server.client, name, name, stop={"max_items": SCORED}, trial_items=SLOTS)
    examine = partial(sit, server, name, {item["id"]: item["b"] for item in scored} | trials)
    errors, examinees, rated = [], [], []

    def caught_up():
        rated[:] = ok(server.client.get(f"/v1/banks/{name}/trials"))["items"]
        return sum(item["answers"] for item in rated) == SLOTS * len(examinees)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        for _ in range(rounds):
            theta = rng.normal(size=ROUND)
            reported = pool.map(examine, theta, rng.integers(2**50, size=ROUND))
            examinees += zip(theta, reported, strict=True)
            wait_until(caught_up)
            b, sd = np.array([(item["b"], item["sd"]) for item in rated]).T
            errors.append(np.mean((b - truth) ** 2))
    return errors, np.array(examinees), np.mean(np.abs(b - truth) < 1.96 * sd)


def with_elo(truth, examinees, rounds, rng, repeats=20):
    """Mean squared error after each round, over several random assignments."""
    b, answers = np.zeros((2, repeats, len(truth)))
    row, errors = np.arange(repeats)[:, None], []
    for _ in range(rounds):
        for _ in range(ROUND):
            theta, reported = rng.choice(examinees, repeats).T[:, :, None]
            item = rng.random(b.shape).argpartition(SLOTS, axis=1)[:, :SLOTS]
            score = rng.random(item.shape) < expit(theta - truth[item])
            surprise = score - expit(reported - b[row, item])
            b[row, item] -= compute_elo_step(answers[row, item], 1.0, 0.05) * surprise
            answers[row, item] += 1
        errors.append(np.mean((b - truth) ** 2))
    return errors


def answers_needed(errors):
    """Answers per item at which the RMSE over all seeds first reaches the target."""
    rmse = np.sqrt(np.mean(errors, axis=0))
    reached = np.flatnonzero(rmse <= TARGET)
    if not len(reached):
        return np.inf
    at = reached[0]
    return (at + (rmse[at - 1] - TARGET) / (rmse[at - 1] - rmse[at])) * ROUND * SLOTS / TRIAL_ITEMS


@click.command(help=__doc__)
@click.option("--seeds", default=8)
@click.option("--rounds", default=22, help=f"Of {ROUND} examinees each.")
def main(seeds, rounds):
    ours, elo, coverage = [], [], []
    with Server() as server:
        worker = psutil.Process(server.pid("upkeep"))
        before, started = sum(worker.cpu_times()[:2]), time.monotonic()
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            truth = rng.normal(size=TRIAL_ITEMS)
            truth = TRIAL_SD * (truth - truth.mean()) / truth.std()
            errors, examinees, covered = through_service(server, f"b{seed}", truth, rounds, rng)
            ours.append(errors)
            coverage.append(covered)
            elo.append(with_elo(truth, examinees, 80, rng))
            click.echo(f"Seed {seed}: RMSE {np.sqrt(errors[2::3]).round(3)}", err=True)
        sessions = seeds * rounds * ROUND
        cost = (sum(worker.cpu_times()[:2]) - before) / sessions
        rate = sessions / (time.monotonic() - started)
    needed = answers_needed(ours), answers_needed(elo)
    names = "Steelyard", "Elo 1/(1+0.05n), random examinees"
    print_table(["", f"Answers per item to RMSE {TARGET}"], zip(names, needed, strict=True))
    click.echo(f"Ratio {needed[0] / needed[1]:.2f}; 95% intervals cover {np.mean(coverage):.1%}.")
    click.echo(f"The worker spent {1000 * cost:.1f} ms of CPU a session, at {rate:.0f} a second.")
    sys.exit(int(needed[0] > needed[1] / 2))


if __name__ == "__main__":
    main()
