"""`steelyard calibrate`, `link` and `health`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from steelyard.app.banks.file_validation import load_bank
from steelyard.calibration import MODELS, Answers, calibrate
from steelyard.cli import main
from steelyard.cli.commands.calibrate import model_choice
from steelyard.schemas.analysis import calibrations
from tests.calibration.samples import collect_values, make_items, simulate_scores
from tests.datasets import dataset
from tests.flows import ok

SAT12_KEY = "1 4 5 2 3 1 2 1 3 1 2 4 2 1 5 3 4 4 1 4 3 3 4 1 3 5 1 3 1 5 4 5"


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def as_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def write(path, rows):
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    return path


def table(path, scores):
    cells = [["" if np.isnan(score) else int(score) for score in row] for row in scores]
    return write(path, [[f"q{index}" for index in range(scores.shape[1])], *cells])


def test_the_lists_of_models_agree():
    assert tuple(model_choice.choices) == calibrations.MODELS == MODELS


@pytest.mark.parametrize(
    ("model", "method"),
    [*((model, "mml") for model in MODELS), *(("rasch", m) for m in ("cml", "jmle", "elo"))],
)
def test_the_output_uploads_as_it_is(model, method, tmp_path, api):
    truth = make_items(model, 10)
    file = table(tmp_path / "answers.csv", simulate_scores(truth, 600, absent=0.1))
    arguments = "calibrate", file, "--model", model, "--method", method
    printed = run(*arguments, "--json").stdout
    name = "b" if "b" in truth[0] else "steps"
    found = collect_values(json.loads(printed)["items"], name)
    assert np.corrcoef(found, collect_values(truth, name))[0, 1] > 0.85
    assert ok(api.put("/v1/banks/bank", json=json.loads(printed)))["counts"]["active"] == 10
    assert "Log-likelihood" in run(*arguments).stdout


@pytest.mark.parametrize("method", ["mml", "cml", "jmle", "elo"])
def test_every_method_gives_the_population_on_its_own_scale(method, tmp_path, api):
    truth = make_items("rasch", 20)
    file = table(tmp_path / "answers.csv", simulate_scores(truth, 2000, mean=1.1, sd=0.8))
    found = as_json("calibrate", file, "--method", method)
    shift = np.mean(collect_values(found["items"], "b")) - np.mean(collect_values(truth, "b"))
    assert found["population"] == pytest.approx({"mean": 1.1 + shift, "sd": 0.8}, abs=0.08)
    ok(api.put("/v1/banks/bank", json={"items": truth, "metric": 1.7}))
    bank = ok(api.put("/v1/banks/bank", json=found))
    assert (bank["population"], bank["metric"]) == (found["population"], 1)


@pytest.mark.parametrize(
    ("model", "method"), [("gpcm", "mml"), ("grm", "mml"), ("pcm", "mml"), ("pcm", "cml")]
)
def test_items_with_steps_have_their_mean_as_b_with_its_error(model, method, tmp_path):
    truth = make_items(model, 6)
    scores = simulate_scores(truth, 30 * 600).reshape(30, 600, -1)
    fits = [calibrate(Answers.from_matrix(part), model, method).items for part in scores]
    spread = np.array([[np.mean(item["steps"]) for item in fit] for fit in fits]).std(0, ddof=1)
    stated = np.mean([collect_values(fit, "b_se") for fit in fits], axis=0)
    assert np.mean(spread / stated) == pytest.approx(1, abs=0.2)
    file = table(tmp_path / "answers.csv", scores[0])
    items = as_json("calibrate", file, "--model", model, "--method", method)["items"]
    assert collect_values(items, "b") == pytest.approx([np.mean(item["steps"]) for item in items])
    assert collect_values(items, "b_se") == pytest.approx(collect_values(fits[0], "b_se"))


def test_rows_of_answers_give_what_the_table_gives(tmp_path):
    scores = simulate_scores(make_items("rasch", 6), 200, absent=0.3)
    rows = [[f"p{p}", f"q{i}", int(scores[p, i])] for i, p in np.argwhere(~np.isnan(scores.T))]
    long = as_json("calibrate", write(tmp_path / "long.csv", [["person", "item", "score"], *rows]))
    wide = as_json("calibrate", table(tmp_path / "wide.csv", scores))
    assert collect_values(long["items"], "b") == pytest.approx(
        collect_values(wide["items"], "b"), abs=1e-6
    )


def test_ratings_counted_from_one_are_read_as_such(tmp_path):
    scores = simulate_scores(make_items("grm", 6), 300)
    plain = as_json("calibrate", table(tmp_path / "0.csv", scores), "--model", "grm")
    shifted = as_json("calibrate", table(tmp_path / "1.csv", scores + 1), "--model", "grm")
    assert shifted["items"] == plain["items"]
    assert "counted from 1" in shifted["warnings"][0]


@pytest.mark.parametrize("method", ["mml", "elo"])
def test_unconnected_data_fail_with_no_result(method, tmp_path):
    scores = simulate_scores(make_items("rasch", 8), 100)
    scores[:50, 4:] = scores[50:, :4] = np.nan
    file = table(tmp_path / "answers.csv", scores)
    result = run("calibrate", file, "--method", method, "--json", status=1)
    assert (result.stdout, "not connected" in result.stderr) == ("", True)


def test_anchors_and_linking_reach_the_same_scale(tmp_path):
    truth = make_items("2pl", 15)
    file = table(tmp_path / "answers.csv", simulate_scores(truth, 3000, mean=0.7, sd=1.2))
    bank, free = tmp_path / "bank.json", tmp_path / "free.json"
    bank.write_text(
        json.dumps({"metric": 1.7, "items": [i | {"a": i["a"] / 1.7} for i in truth[:8]]})
    )
    anchored = as_json("calibrate", file, "--model", "2pl", "--anchors", bank)
    assert anchored["population"] == pytest.approx({"mean": 0.7, "sd": 1.2}, abs=0.1)
    free.write_text(run("calibrate", file, "--model", "2pl", "--json").stdout)
    printed = run("link", free, bank, "--exclude", "q0", "--json").stdout_bytes
    linked = load_bank(printed)
    assert len(json.loads(printed)["link"]["common"]) == 7
    assert linked.settings["population"] == pytest.approx(anchored["population"], abs=0.05)
    assert linked.settings["metric"] == anchored["metric"] == 1
    assert "no population" in run("link", bank, free).stderr
    assert collect_values(linked.items[8:], "b") == pytest.approx(
        collect_values(anchored["items"][8:], "b"), abs=0.1
    )
    assert "8 common items" in run("link", free, bank).stdout


def test_health_finds_the_true_key_of_sat12(tmp_path):
    file, report = dataset("responses/sat12_options.csv"), tmp_path / "report.html"
    item = as_json("health", file, "--key", SAT12_KEY, "--report", report)["items"][31]
    assert item["flags"] == ["weak", "distractor"]
    assert [option["option"] for option in item["options"] if option["abler_than_key"]] == ["3"]
    assert "<h3>i32</h3>" in report.read_text()
    assert "31 options" in run("health", file, "--key", SAT12_KEY[2:], status=1).stderr


def test_health_of_a_log_with_a_bank_groups_and_choices(tmp_path):
    truth = make_items("rasch", 12)
    scores = simulate_scores(truth, 600).astype(int)
    scores[:300, 4] = simulate_scores([i | {"b": i["b"] + 1.5} for i in truth], 600)[:300, 4]
    rows = [[p, f"q{i}", x, "yx"[p >= 300], "BA"[x]] for (p, i), x in np.ndenumerate(scores)]
    file = write(tmp_path / "log.csv", [["person", "item", "score", "group", "chose"], *rows])
    bank = write(tmp_path / "bank.csv", [["id", "b"], *(item.values() for item in truth)])
    health = as_json("health", file, "--bank", bank, "--choice", "chose")
    assert [item["id"] for item in health["items"] if item["flags"]] == ["q4"]
    (test,), options = health["items"][4]["dif"], health["items"][4]["options"]
    assert (test["group"], test["category"], test["delta"] < 0) == ("y", "C", True)
    assert options[0]["answers"] == scores[:, 4].sum()
    assert "dif: The item is harder" in run("health", file, "--reference", "y").stdout
    write(bank, [["id", "b"], ["q0", 0]])
    assert "not in the bank" in run("health", file, "--bank", bank, status=1).stderr


def test_default_output_shows_comparison_and_uploads_with_population(tmp_path, api):
    scores = simulate_scores(make_items("2pl", 20), 800)
    scores[:, 3] = 1 - scores[:, 3]
    file = table(tmp_path / "answers.csv", scores)
    document = as_json("calibrate", file)
    assert (document["model"], document["held_back"][0]["id"]) == ("2pl", "q3")
    assert [row["selected"] for row in document["model_comparison"]] == [False, True]
    bank = ok(api.put("/v1/banks/bank", json=document))
    assert (bank["population"], bank["counts"]["active"]) == (document["population"], 19)
    assert bank["warnings"] == []
    result = run("calibrate", file)
    assert "AIC" in result.stdout
    assert "the key may be wrong" in result.stderr


def test_scale_option_sets_the_lowest_score(tmp_path):
    scores = simulate_scores(make_items("rasch", 6), 200)
    plain = as_json("calibrate", table(tmp_path / "0.csv", scores))
    shifted = as_json("calibrate", table(tmp_path / "3.csv", scores + 3), "--scale", "3-4")
    assert shifted["items"] == plain["items"]
