"""Pelanek's (2016) experiment: how well difficulty is recovered when items are chosen adaptively.

Standard normal learners answer 20 of 100 standard normal items. Each is chosen at random or, by
Elo's running ratings, for a 75% chance of success. All methods then rate the same log.
"""

from pathlib import Path

import click
import numpy as np
from scipy.special import expit, logit
from scipy.stats import spearmanr

from steelyard.calibration import Answers
from steelyard.calibration.estimation.model_fitting import fit_model
from steelyard.cli.output import print_table
from steelyard.irt import compute_elo_step
from steelyard.ratings import LiveRatings, ResponseLog, rate_log
from steelyard.reports import page

ITEMS, LENGTH, AT_ONCE = 100, 20, 25
RANDOM_SHARES = (0.0, 0.05, 0.2, 1.0)
ANSWERS_PER_ITEM = (10, 20, 50, 100, 200, 500)


def simulate(truth, learners, random_share, rng):
    b, answers, rows = np.zeros(ITEMS), np.zeros(ITEMS), []
    for person, theta in enumerate(rng.normal(size=learners)):
        ability, unseen = 0.0, 1e-6 * rng.random(ITEMS)
        for n in range(LENGTH):
            miss = rng.random(ITEMS) if rng.random() < random_share else ability - b - logit(0.75)
            item = np.argmin(np.abs(miss) + unseen)
            score = int(rng.random() < expit(theta - truth[item]))
            surprise = score - expit(ability - b[item])
            ability += compute_elo_step(n, 1.0, 0.05) * surprise
            b[item] -= compute_elo_step(answers[item], 1.0, 0.05) * surprise
            answers[item] += 1
            unseen[item] = np.inf
            rows.append((person, item, score))
    return ResponseLog(*np.array(rows).T)


def steelyard(log):
    live = LiveRatings([{}] * ITEMS)
    for start in range(0, len(log.item), AT_ONCE * LENGTH):
        person, item, score = (column[start : start + AT_ONCE * LENGTH] for column in log)
        live.record(ResponseLog(person - person[0], item, score))
    return live.ratings.b


def elo(a, b):
    def method(log):
        rated = rate_log(*log, step_a=a, step_b=b).b
        return np.pad(rated, (0, ITEMS - len(rated)))

    return method


def jmle(log):
    """An item with no estimate counts as average."""
    answers = Answers(*log, [str(item) for item in range(ITEMS)])
    return np.array(
        [
            item.get("b", 0.0)
            for item in fit_model(answers, "rasch", "jmle", (), allow_adaptive=True).items
        ]
    )


def proportion_correct(log):
    right, answers = np.bincount(log.item, log.score, ITEMS), np.bincount(log.item, None, ITEMS)
    return -logit((right + 1) / (answers + 2))


METHODS = {
    "Steelyard": steelyard,
    "Elo 1/(1+0.05n)": elo(1, 0.05),
    "Elo 4/(1+0.05n)": elo(4, 0.05),
    "Elo 4/(1+0.5n)": elo(4, 0.5),
    "JMLE": jmle,
    "Proportion correct": proportion_correct,
}


def experiment(seed):
    """Rank correlation and spread, by random share, answers per item and method."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=ITEMS)
    found = np.empty((2, len(RANDOM_SHARES), len(ANSWERS_PER_ITEM), len(METHODS)))
    for row, share in enumerate(RANDOM_SHARES):
        whole = simulate(truth, ANSWERS_PER_ITEM[-1] * ITEMS // LENGTH, share, rng)
        for column, answers in enumerate(ANSWERS_PER_ITEM):
            log = ResponseLog(*(values[: answers * ITEMS] for values in whole))
            for at, method in enumerate(METHODS.values()):
                b = method(log)
                found[:, row, column, at] = spearmanr(b, truth)[0], b.std() / truth.std()
    return found


def draw(correlation, spread, path):
    with page.create_figure(11, 6) as plot:
        axes = plot.subplots(2, len(RANDOM_SHARES), sharex=True, sharey="row")
        for at, share in enumerate(RANDOM_SHARES):
            axes[0, at].semilogx(ANSWERS_PER_ITEM, correlation[at], ".-", label=list(METHODS))
            axes[0, at].set_title(f"{share:.0%} of picks at random")
            axes[1, at].loglog(ANSWERS_PER_ITEM, spread[at], ".-")
            axes[1, at].set_xlabel("Answers per item")
            axes[1, at].set_xticks(ANSWERS_PER_ITEM, map(str, ANSWERS_PER_ITEM))
            axes[1, at].set_yticks((0.5, 1, 2, 4), ("0.5", "1", "2", "4"))
            axes[1, at].minorticks_off()
        axes[0, 0].set_ylabel("Rank correlation with true difficulty")
        axes[1, 0].set_ylabel("Estimated SD / true SD")
        plot.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
        path.parent.mkdir(parents=True, exist_ok=True)
        plot.savefig(path, dpi=100)


@click.command(help=__doc__)
@click.option("--seeds", default=5)
@click.option("--plot", type=click.Path(path_type=Path), default="build/pelanek.png")
def main(seeds, plot):
    correlation, spread = np.mean([experiment(seed) for seed in range(seeds)], axis=0)
    for title, values in (("Rank correlation", correlation), ("Estimated SD / true SD", spread)):
        click.echo(f"\n{title}")
        rows = [
            (f"{share:.0%}", answers, *values[row, column])
            for row, share in enumerate(RANDOM_SHARES)
            for column, answers in enumerate(ANSWERS_PER_ITEM)
        ]
        print_table(["Random", "Answers per item", *METHODS], rows)
    draw(correlation, spread, plot)
    click.echo(f"\nThe plot is {plot}.")


if __name__ == "__main__":
    main()
