import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import expit

from steelyard.cli import main
from tests.flows import ok, pointers, refused
from tests.inprocess import run_queued_jobs

RIGHT = [[50, 300, 350], [100, 450, 800], [550, 600, 900]]
CELLS = "".join(f"g{r},i{c},{RIGHT[r][c]},1000\n" for r in range(3) for c in range(3))
WIDE = "".join(f"{r};1000;{';'.join(map(str, row))}\n" for r, row in enumerate(RIGHT))


def run(tmp_path, text, *flags, encoding="utf-8"):
    (tmp_path / "table").write_text(text, encoding)
    arguments = ["conjoint", str(tmp_path / "table"), "--replicates", "19", *flags]
    return CliRunner().invoke(main, arguments)


def responses():
    rng = np.random.default_rng(0)
    matrix = rng.random((500, 6)) < expit(rng.normal(size=(500, 1)) - np.linspace(-1.5, 1.5, 6))
    return "q1,q2,q3,q4,q5,q6\n" + "\n".join(",".join(map(str, row)) for row in 1 * matrix)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (json.dumps({"right": RIGHT, "trials": 1000}), "utf-8-sig"),
        (json.dumps({"source": "x", "n": RIGHT, "N": [1000] * 3}), "utf-16"),
        ("row,column,n,N\n" + CELLS, "utf-8"),
        ("Reading study\n\nGroup;Trials;hard;middle;easy\n" + WIDE, "cp1252"),
    ],
)
def test_every_layout_of_counts_gives_the_same_table(tmp_path, text, encoding):
    result = json.loads(run(tmp_path, text, "--json", encoding=encoding).stdout)
    assert (result["right"], result["trials"]) == (RIGHT, [[1000] * 3] * 3)
    assert (result["verdict"], result["p_value"]) == ("rejected", 0.05)


def test_responses_are_grouped(tmp_path):
    result = json.loads(run(tmp_path, responses(), "--json").stdout)
    assert result["columns"] == ["q6", "q5", "q4", "q3", "q2", "q1"]
    assert result["verdict"] == "not_rejected"


def test_a_bank_can_decide_which_items_go_together(tmp_path):
    bank = tmp_path / "bank.csv"
    bank.write_text("id,b\nq1,0\nq2,1\nq3,2\nq4,2\nq5,1\nq6,0\n")
    by_data, by_bank = (
        np.sum(
            json.loads(run(tmp_path, responses(), "--json", "--columns", "3", *more).stdout)[
                "right"
            ],
            axis=0,
        )
        for more in ([], ["--bank", str(bank)])
    )
    assert np.ptp(by_bank) < np.ptp(by_data) / 4


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ('{"right": [[1]]', [], "not valid JSON"),
        ('{"right": [["1"]], "trials": 3}', [], "numbers only"),
        ("a,b,c\n5,6,7\n8,9,10\n11,12,13\n", [], "trials"),
        ("row,column,n,N\n" + CELLS + "g0,i0,1,5\n", [], "occur once"),
        ("row,column,n,N\n" + CELLS, ["--rows", "4"], "counts already"),
        ("a,b,c\n1,1,1\n0,0,0\n", [], "three of each"),
    ],
)
def test_a_bad_file_gets_a_message(tmp_path, text, flags, cause):
    result = run(tmp_path, text, *flags)
    assert result.exit_code == 1
    assert cause in result.stderr


def test_the_job_agrees_with_the_command(api, service, tmp_path):
    job = ok(api.post("/v1/conjoint-checks?replicates=19", content=responses()), 202)
    run_queued_jobs(service)
    result = ok(api.get(f"/v1/jobs/{job['id']}"))["result"]
    assert result == json.loads(run(tmp_path, responses(), "--json").stdout)
    assert "is not rejected" in run(tmp_path, responses()).stdout
    assert pointers(api.post("/v1/conjoint-checks", json={"right": RIGHT})) == ["/trials"]
    refused(api.post("/v1/conjoint-checks", json={"right": RIGHT, "trials": 100}), 422)
