import gzip
import json
from dataclasses import replace

import pytest

from steelyard.app.events import deliveries
from steelyard.app.results import archive
from steelyard.app.timestamps import rfc3339
from tests.flows import choice_items, drain, exported, make_bank, make_test, ok, record, start, take

HOUR = 3_600


@pytest.fixture
def folder(service, api, tmp_path):
    service.settings = replace(service.settings, archive_after=HOUR, archive_folder=str(tmp_path))
    make_bank(api)
    make_test(api, stop={"max_items": 3})
    return tmp_path


def archived(folder):
    files = folder.rglob("*.jsonl.gz")
    return [
        json.loads(line) for f in files for line in gzip.decompress(f.read_bytes()).splitlines()
    ]


def stored(api):
    return [row["session"] for row in exported(api)]


def test_only_old_finished_sessions_go_and_their_whole_record_is_kept(service, api, clock, folder):
    running, old = start(api), take(api, start(api, examinee="Zoë"))
    before = record(api, old)
    clock.advance(HOUR + 1)
    recent = take(api, start(api))
    assert not archive.archive_due(service), "its event has not reached the ratings yet"
    drain(service)
    assert archive.archive_due(service)
    assert not archive.archive_due(service)
    assert stored(api) == [running["id"], recent["id"]]
    (document,) = archived(folder)
    assert [item["id"] for item in document.pop("items")] == [s["item"] for s in before["steps"]]
    assert document == {"format": 1, **before}


def test_nothing_is_removed_if_the_file_cannot_be_written(service, api, clock, folder):
    session = take(api, start(api))
    drain(service)
    clock.advance(HOUR + 1)
    (folder / "default").write_text("in the way")
    with pytest.raises(NotADirectoryError):
        archive.archive_due(service)
    assert stored(api) == [session["id"]]


def test_a_session_amended_during_its_export_stays(service, api, clock, folder, monkeypatch):
    session, write = take(api, start(api)), archive.write_json_lines
    drain(service)
    clock.advance(HOUR + 1)

    def write_then_void(path, documents):
        write(path, documents)
        ok(api.post(f"/v1/sessions/{session['id']}/void", json={"reason": "Fire alarm"}))

    monkeypatch.setattr(archive, "write_json_lines", write_then_void)
    archive.archive_due(service)
    assert stored(api) == [session["id"]]


def test_attempts_are_remembered_until_the_test_closes(service, api, clock, folder):
    window = {"closes_at": rfc3339(clock() + 3 * HOUR)}
    make_test(api, stop={"max_items": 3}, max_attempts=1, window=window)
    take(api, start(api, examinee="ann"))
    drain(service)
    clock.advance(2 * HOUR)
    assert not archive.archive_due(service)
    clock.advance(2 * HOUR)
    assert archive.archive_due(service)


def test_the_archive_alone_explains_a_score(service, api, clock, folder):
    make_bank(api, choice_items(), metric=1.7, population={"mean": 1, "sd": 2})
    session = take(api, start(api), lambda item: {"answer": "ab"[item["position"] % 2]})
    drain(service)
    clock.advance(HOUR + 1)
    assert archive.archive_due(service)
    (kept,) = archived(folder)
    files = (folder / "default/test" / item["content"] for item in kept["items"])
    items = [
        {**item, "content": json.loads(gzip.decompress(file.read_bytes()))}
        for item, file in zip(kept["items"], files, strict=True)
    ]
    assert [item["content"]["stem"] for item in items] == [f"Stem {i['id']}" for i in items]
    make_bank(api, items, "again", metric=kept["metric"], population=kept["population"])
    responses = [{"item": step["item"], "score": step["score"]} for step in kept["steps"]]
    scored = ok(api.post("/v1/banks/again/scores", json={"responses": responses}))
    assert scored["theta"] == pytest.approx(session["result"]["theta"], abs=1e-6)


def test_a_session_and_later_attempts_stay_until_its_message_is_through(
    service, api, clock, folder
):
    first, second, other = (take(api, start(api, examinee=name)) for name in ("a", "a", "b"))
    drain(service)
    deliveries.enqueue(service, "default", "grade", "lms", "event", {"session": first["id"]})
    clock.advance(HOUR + 1)
    archive.archive_due(service)
    assert stored(api) == [first["id"], second["id"]]
    assert [document["id"] for document in archived(folder)] == [other["id"]]
    (waiting,) = ok(api.get("/v1/deliveries?status=pending"))["items"]
    ok(api.delete(f"/v1/deliveries/{waiting['id']}"), 204)
    archive.archive_due(service)
    assert stored(api) == []
