import json
from datetime import UTC, datetime

import numpy as np
import pytest
from click.testing import CliRunner

from steelyard.app.analysis.practice_logs import read_practice_log
from steelyard.cli import main
from steelyard.errors import InvalidInput
from steelyard.ratings import fit_constants
from steelyard.schemas.base import load
from steelyard.schemas.practice import PracticeSchema
from tests.datasets import dataset

START = 1_800_000_000


def log_text(stamp=str, header="learner,item,correct,time,skill"):
    rng = np.random.default_rng(0)
    rows = zip(*rng.integers(0, (10, 8, 2), (300, 3)).T, strict=True)
    lines = [f"p{p},q{i},{y},{stamp(START + 30 * n)},s{i % 2}" for n, (p, i, y) in enumerate(rows)]
    return "\n".join([header, *lines])


@pytest.mark.parametrize("method", ["gaussian", "elo"])
def test_the_fitted_constants_go_into_a_design_as_they_are(tmp_path, method):
    (tmp_path / "log.csv").write_text(log_text())
    arguments = ["fit-practice", str(tmp_path / "log.csv"), "--method", method]
    found = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert load(PracticeSchema(), found["practice"]).items() >= found["practice"].items()
    assert found["fitted_answers"] + found["held_out_answers"] == 300
    assert "plain elo" in CliRunner().invoke(main, arguments).stdout


@pytest.mark.parametrize(
    "stamp", [lambda s: 1000 * s, lambda s: datetime.fromtimestamp(s, UTC).isoformat()]
)
def test_times_may_be_milliseconds_or_dates_in_any_order(stamp):
    header, *lines = log_text(stamp).splitlines()
    log, _ = read_practice_log("\n".join([header, *reversed(lines)]).encode())
    assert log.time.tolist() == list(range(START, START + 9000, 30))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (log_text(lambda s: s * 7919 % 61), "how long answers took"),
        (log_text(lambda s: "yesterday"), "'yesterday' is no time"),
        ("a,b\n1,0\n0,1\n", "one row per answer"),
    ],
)
def test_a_doubtful_log_is_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_practice_log(text.encode())


def test_the_cloze_log_is_predicted_for_held_out_learners():
    log, _ = read_practice_log(dataset("responses/log_cloze.csv.gz").read_bytes())
    scores = fit_constants(log, np.arange(478) % 5 == 0).scores
    assert scores["fitted"].auc >= 0.85
    assert scores["plain_elo"].auc == pytest.approx(0.76, abs=0.01)
