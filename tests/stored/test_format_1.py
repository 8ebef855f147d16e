"""Data as release 0.1 stored it, which every later release must open. Never make these anew.

`store.jsonl` is an uncompressed backup of a small, model-written service, and `expected.json` is
what that service answered. A later release may add fields to an answer, but not change these.
"""

import gzip
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from steelyard.cli import main
from steelyard.store.backups import backup
from tests.flows import drain, ok, take
from tests.inprocess import client_of, run_queued_jobs

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text("utf-8"))


def assert_holds(actual, expected):
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(actual[name], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_holds(*pair)
    else:
        assert actual == (
            pytest.approx(expected, abs=1e-6) if type(expected) is float else expected
        )


@pytest.fixture
def owner(service, app, clock, tmp_path):
    clock.now = EXPECTED["now"]
    (tmp_path / "backup.gz").write_bytes(gzip.compress((HERE / "store.jsonl").read_bytes()))
    backup.restore_backup(service.database, tmp_path / "backup.gz")
    with client_of(app, EXPECTED["key"]) as client:
        yield client


def test_everything_reads_as_it_did(owner):
    for path, answer in EXPECTED["readings"].items():
        assert_holds(ok(owner.get(path)), answer)
    asked = {"items": [{"features": {"words": 40}}]}
    assert_holds(ok(owner.post("/v1/predictors/p/predictions", json=asked)), EXPECTED["prediction"])


def test_a_session_left_open_goes_on_to_the_same_result(owner, service):
    path = f"/v1/sessions/{EXPECTED['open']}"
    finished = take(owner, ok(owner.get(path)), lambda item: {"answer": "a"})
    assert_holds(finished["result"], EXPECTED["result"])
    assert ok(owner.get(f"{path}/replay"))["matches"]
    drain(service)
    assert_holds(ok(owner.get("/v1/banks/bank/items/new")), EXPECTED["rated"])


def test_queued_job_runs_although_its_function_has_moved(owner, service):
    job_id = ok(owner.post("/v1/banks/bank/health", json={}), 202)["id"]
    service.database.call("HSET", f"{{jobs}}:job:{job_id}", "function", "steelyard.app.health:job")
    run_queued_jobs(service)
    assert ok(owner.get(f"/v1/jobs/{job_id}"))["status"] == "finished"


def test_a_model_file_predicts_as_it_did(tmp_path):
    (tmp_path / "table.csv").write_text("words\n10\n40\n90\n")
    arguments = ["predict", str(HERE / "model.json"), str(tmp_path / "table.csv"), "--json"]
    assert_holds(json.loads(CliRunner().invoke(main, arguments).stdout), EXPECTED["model"])
