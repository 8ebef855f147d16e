import csv
import io
import json
import secrets

import pytest
from click.testing import CliRunner

from steelyard.cli import main
from tests.flows import choice_items, make_bank, make_test, ok, record, start, take
from tests.harness import free_port, wait_until
from tests.receivers import Broken, Receiver, reply


@pytest.fixture
def name():
    return "cli-" + secrets.token_hex(4)


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(line, typed=None, status=0, **changes):
        names = {"URL": server.url, "KEY": server.admin_key, "ADMIN_KEY": None, "DATA": None}
        environment = {f"STEELYARD_{k}": value for k, value in (names | changes).items()}
        result = CliRunner().invoke(main, line, typed, environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


def as_json(run, line, typed=None):
    return json.loads(run(f"{line} --json", typed).stdout)


@pytest.mark.parametrize("file", ["copy.json", "copy.CSV"])
def test_a_pushed_bank_pulls_to_a_file_that_pushes_back_unchanged(run, name, tmp_path, file):
    (tmp_path / "bank.csv").write_text("Item;Difficulty;Unit\n007;0,5;a\nélève;-1,25;b\n", "cp1252")
    assert "2 items would be stored" in run(f"bank push {name} bank.csv --dry-run").stdout
    assert name not in run("bank list").stdout
    assert "version 1: 2 active" in run(f"bank push {name} bank.csv --tags Unit").stdout
    assert as_json(run, f"bank pull {name}")["items"][0] == {
        "id": "007",
        "b": 0.5,
        "tags": {"Unit": "a"},
    }
    run(f"bank pull {name} {file}")
    assert as_json(run, f"bank push {name} {file}")["version"] == 1


def test_questions_join_their_parameters_and_skipped_ones_are_listed(run, name, server, tmp_path):
    make_bank(server.client, name=name)
    (tmp_path / "q.gift").write_text("::one::Sky? {=blue ~red}\n\n::two::Discuss. {}\n")
    (tmp_path / "p.csv").write_text("id,b\none,0.3\n")
    result = run(f"bank push {name} q.gift --parameters p.csv --add")
    assert "201 active" in result.stdout
    assert "Skipped" in result.stderr


def test_every_bad_row_is_named(run, name, tmp_path):
    (tmp_path / "bad.csv").write_text("id,b\na,1\na,2\nc,x\n")
    message = run(f"bank push {name} bad.csv", status=1).stderr
    assert "line 3" in message
    assert "line 4" in message


def test_flags_override_a_design_file(run, name, server, tmp_path):
    make_bank(server.client, name=name)
    (tmp_path / "d.json").write_text('{"stop": {"max_items": 9, "se": 0.1}}', "utf-8-sig")
    result = run(f"test define {name} --design d.json --max-items 7")
    assert "cannot reach" in result.stderr
    stop = as_json(run, f"test show {name}")["design"]["stop"]
    assert (stop["max_items"], stop["se"]) == (7, 0.1)
    assert name in run("test list").stdout
    (tmp_path / "d.json").write_text("{")
    assert "not valid JSON" in run(f"test define {name} --design d.json", status=1).stderr


def test_a_test_is_taken_through_mistypings_and_an_interruption(run, name, server):
    make_bank(server.client, choice_items(), name)
    make_test(server.client, name, name, stop={"max_items": 4})
    broken = run(f"take {name}", "9\n\n1 2\n1\n/skip\n", status=1)
    for text in ("1) Option a", "from 1 to 3", "Choose one option"):
        assert text in broken.stderr
    resume = broken.stderr.partition("To go on: steelyard ")[2].splitlines()[0]
    session = as_json(run, resume, "2\n1\n")
    steps = record(server.client, session)["steps"]
    assert [(s["answer"], s["score"]) for s in steps] == [("a", 1), (None, 0), ("b", 0), ("a", 1)]


def test_items_without_content_are_scored_by_hand(run, name, server):
    make_bank(server.client, name=name)
    make_test(server.client, name, name)
    result = run(f"take {name} --examinee ann", "yes\n2\n1\n/finish\n")
    assert "from 0 to 1" in result.stderr
    assert "incomplete (finished_early)" in result.stdout
    assert "ann" in run(f"test sessions {name}").stdout


def test_results_export_and_are_deleted_only_by_force(run, name, server, tmp_path):
    make_bank(server.client, name=name)
    make_test(server.client, name, name, stop={"max_items": 3})
    session = take(server.client, start(server.client, name))
    assert (
        run(f"export {name}").stdout_bytes
        == server.client.get(f"/v1/tests/{name}/results.csv").content
    )
    assert as_json(run, f"export {name}")["items"][0]["ability"] == session["ability"]
    run(f"export {name} out.csv --responses")
    assert len(list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))) == 1 + 3
    assert "--force" in run(f"test delete {name}", status=1).stderr
    run(f"test delete {name} --force")
    run(f"bank delete {name}")
    assert "no bank named" in run(f"bank pull {name}", status=1).stderr


def test_a_download_cut_short_leaves_the_old_file(run, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with Receiver(lambda request: Broken([reply(200, b"a,b\n1,2\n")[:-3]])) as stub:
        run("export any out.csv", status=1, URL=stub.url)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_key_is_made_used_listed_and_revoked(run, name):
    secret = run(f"key create {name}").stdout.strip()
    assert "manage scope" in run("bank list", status=1, KEY=secret).stderr
    (key,) = [key for key in as_json(run, "key list")["items"] if key["name"] == name]
    run(f"key revoke {key['id']}")
    assert name not in run("key list").stdout


def test_the_local_admin_key_is_found_but_kept_for_this_machine(run, server, tmp_path):
    assert "STEELYARD_KEY" in run("key list", status=1, KEY=None).stderr
    (tmp_path / ".steelyard").mkdir()
    (tmp_path / ".steelyard/admin.key").write_text(server.admin_key)
    run("key list", KEY=None)
    assert "STEELYARD_KEY" in run("key list", status=1, KEY=None, URL="https://a.invalid").stderr


def test_a_wrong_address_is_one_plain_message(run):
    absent = f"http://127.0.0.1:{free_port()}"
    assert "Is `steelyard serve` running" in run("test list", status=1, URL=absent).stderr
    assert "must begin with http" in run("test list", status=1, URL="localhost:8000").stderr


def test_a_webhook_is_tried_and_its_waiting_event_is_sent_again(run, name, server):
    make_bank(server.client, name=name)
    make_test(server.client, name, name, stop={"max_items": 1})
    with Receiver(lambda request: reply(500)) as receiver:
        assert run(f"webhook define {name} {receiver.url} --test {name}").stdout.startswith(
            "whsec_"
        )
        assert receiver.url in run("webhook list").stdout
        assert "answered 500" in run(f"webhook ping {name}", status=1).stderr
        take(server.client, start(server.client, name))

        def waiting():
            return [d for d in as_json(run, "delivery list")["items"] if d["destination"] == name]

        (delivery,) = wait_until(lambda: [d for d in waiting() if d["attempts"]])
        receiver.respond = lambda request: reply(200)
        run(f"delivery retry {delivery['id']}")
        wait_until(lambda: not waiting())
        run(f"webhook delete {name}")


def test_a_job_is_waited_for(run, name, server):
    make_bank(server.client, name=name)
    drop = {"item": "q1", "action": "drop"}
    job = ok(server.client.post(f"/v1/banks/{name}/corrections", json=drop), 202)["id"]
    assert json.loads(run(f"job wait {job}").stdout)["bank_version"] == 2
    assert job in run("job list").stdout
    assert "is finished" in run(f"job cancel {job}").stdout
