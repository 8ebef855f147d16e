import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from steelyard.cli import main
from tests.irt.samples import generate_item_bank


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bank.json").write_text(json.dumps({"items": generate_item_bank(200)}))
    (tmp_path / "short.json").write_text('{"stop": {"max_items": 5}}', encoding="utf-8-sig")
    stored = {"bank": "maths", "title": "<b>$x$", "trial_items": 3, "stop": {"max_items": 12}}
    (tmp_path / "stored.json").write_text(json.dumps(stored))


def simulate(*arguments, code=0):
    result = CliRunner().invoke(main, ["simulate", "bank.json", *arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_json_is_one_document_that_the_seed_decides():
    first, again, other = (
        json.loads(
            simulate(
                "--design", "short.json", "--examinees", "300", "--seed", seed, "--json"
            ).stdout
        )
        for seed in "112"
    )
    assert first == again != other
    assert (first["mean_items"], first["max_exposure"]) == (5, 0.2)
    assert 0.5 < first["rmse"] < 0.8
    assert abs(first["bias"]) < 0.1
    assert 0.05 < first["overlap"] < 0.2


NOISY_SOLVER = """
import ctypes
from steelyard.adaptive import Engine
from steelyard.cli import main

def noisy(method):
    def call(*arguments):
        ctypes.CDLL(None).puts(b"HighsMipSolverData")
        return method(*arguments)
    return call

Engine.check, Engine.step = noisy(Engine.check), noisy(Engine.step)
main()
"""


def test_what_the_solver_prints_stays_out_of_the_json(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    arguments = ["simulate", "bank.json", "--examinees", "20", "--json"]
    printed = subprocess.check_output([sys.executable, "-c", NOISY_SOLVER, *arguments])
    assert json.loads(printed)["examinees"] == 20


def test_designs_are_compared_in_a_table_and_a_self_contained_report(tmp_path):
    designs = ["--design", "short.json", "--design", "stored.json"]
    printed = simulate(*designs, "--examinees", "200", "--report", "report.html").stdout
    assert ["Mean", "length", "5.000", "12.000"] in [line.split() for line in printed.splitlines()]
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert html.count('src="data:image/svg+xml') == html.count("src=") == 2
    assert "&lt;b&gt;$x$" in html
    assert "<b>" not in html


def test_real_responses_are_replayed_and_unknown_items_named(tmp_path):
    (tmp_path / "real.csv").write_text("person;q1;q2;q3;extra\nann;1;0;;1\nbob;0;1;1;0\n")
    result = simulate("--responses", "real.csv", "--json")
    found = json.loads(result.stdout)
    assert (found["examinees"], found["mean_items"]) == (2, 2.5)
    assert found["rmse"] < 1e-4
    assert "left out: extra" in result.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "bad.json is not valid JSON"),
        ('{"stop": {"max_items": 0}}', "bad.json /stop/max_items"),
        ('{"selection": {"max_exposure": 0.01}}', "200 items x 0.01 = 2 items"),
        ('{"mode": "practice"}', "not practice"),
    ],
)
def test_a_bad_design_is_named(tmp_path, text, words):
    (tmp_path / "bad.json").write_text(text)
    assert words in simulate("--design", "short.json", "--design", "bad.json", code=1).stderr


def test_bad_options_are_refused_before_any_work():
    assert "examinees" in simulate("--examinees", "0", code=1).stderr
    assert "no folder" in simulate("--report", "absent/report.html", code=2).stderr


def test_abilities_are_drawn_from_the_population_of_the_bank(tmp_path):
    items = [{"id": f"q{i}", "b": i / 25 - 2} for i in range(100)]
    bank = tmp_path / "narrow.json"
    bank.write_text(json.dumps({"items": items, "population": {"mean": 0.5, "sd": 0.3}}))
    summary = json.loads(CliRunner().invoke(main, ["simulate", str(bank), "--json"]).stdout)
    assert abs(summary["bias"]) < 0.02
    assert summary["rmse"] < 0.25
