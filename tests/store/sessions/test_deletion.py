"""Deletion and archiving at maxmemory, and after an interruption at any Redis command."""

import itertools
import os
from contextlib import closing
from dataclasses import replace

import pytest

from steelyard.app.results import archive, deletion
from steelyard.app.service import Service
from steelyard.errors import Unavailable
from steelyard.server.application import build_app
from steelyard.settings import Settings
from steelyard.store.banks import bank_store
from steelyard.store.connection.database import Database
from steelyard.store.connection.server_info import read_memory_usage
from steelyard.store.sessions import deletion as deletion_store
from steelyard.store.sessions import session_store
from tests.flows import (
    answer,
    drain,
    exported,
    make_bank,
    make_test,
    ok,
    rasch_items,
    refused,
    send,
    start,
    take,
)
from tests.harness import RedisServer, wait_until
from tests.harness.memory import build_large_items, limit_memory
from tests.inprocess import ADMIN_KEY, client_of

PATHS = {
    "bank": "/v1/banks/bank?force=true",
    "test": "/v1/tests/test?force=true",
    "examinee": "/v1/examinees/ann",
}


def create_sessions(api):
    """Return a finished and a running session of `ann`, on a test that pins its bank version."""
    version = make_bank(api, rasch_items(10))["version"]
    make_test(api, stop={"max_items": 2}, bank_version=version)
    return [take(api, start(api, examinee="ann")), start(api, examinee="ann")]


def list_audit_actions(api):
    return [entry["action"] for entry in ok(api.get("/v1/audit?limit=1000"))["items"]]


def assert_deleted(api, database, kind, sessions):
    tag = sessions[0]["id"][:12]
    keys = [key.decode() for key in database.scan(f"{{{tag}}}:*") if database.call("TTL", key) < 0]
    for session in sessions:
        refused(api.get(f"/v1/sessions/{session['id']}"), 404)
    assert deletion_store.list_deletions(database) == []
    assert f"{kind}.deleted" in list_audit_actions(api)
    assert not [key for key in keys if ":e:" in key or ":s:" in key]
    if kind != "examinee":
        refused(api.get("/v1/tests/test"), 404)
        assert not [key for key in keys if ":test:" in key]
    if kind == "test":
        assert database.call("HLEN", f"{{{tag}}}:uses") == 0
    if kind == "bank":
        assert keys == []
        assert bank_store.list_all_banks(database) == []
        assert bank_store.read_bank_index(database, "default") == {}


class FaultInjector:
    """Fails the `failure_index`th call to Redis, either before it runs or after."""

    def __init__(self, monkeypatch):
        self.failure_index = None
        execute = Database._execute

        def execute_or_fail(*arguments):
            if self.failure_index is None or next(self._indices) != self.failure_index:
                return execute(*arguments)
            self.failure_index = None
            if self._runs_command:
                execute(*arguments)
            raise Unavailable("Interrupted by the test.")

        monkeypatch.setattr(Database, "_execute", execute_or_fail)

    def schedule_failure(self, failure_index, runs_command):
        self.failure_index, self._runs_command = failure_index, runs_command
        self._indices = itertools.count()

    def send_delete(self, api, path):
        """Return whether the request was interrupted."""
        response = api.delete(path)
        self.failure_index = None
        assert response.status_code in (200, 204, 503), response.text
        return response.status_code == 503


@pytest.fixture
def fault_injector(monkeypatch):
    return FaultInjector(monkeypatch)


def resume_all_deletions(service):
    service.clock.advance(deletion.RESUME_AFTER_SECONDS + 1)
    while deletion.resume_deletions(service):
        pass


@pytest.mark.parametrize("kind", PATHS)
def test_deletion_succeeds_at_maxmemory(api, database, kind):
    sessions = create_sessions(api)
    with limit_memory(database.primaries()):
        refused(send(api, sessions[1], score=1), 503)
        assert api.delete(PATHS[kind]).is_success
        assert_deleted(api, database, kind, sessions)
        assert list_audit_actions(api).count(f"{kind}.deleted") == 1


def test_old_bank_versions_can_be_deleted_at_maxmemory(api, database):
    for version in range(4):
        make_bank(api, build_large_items(0.1, f"version {version} "))
    blobs = bank_store.find_bank_keys(database, "default", "bank").key("blobs")
    blob_count = database.call("HLEN", blobs)
    with limit_memory(database.primaries()):
        assert ok(api.delete("/v1/banks/bank/versions")) == {"deleted": [1, 2]}
    assert database.call("HLEN", blobs) < 0.6 * blob_count


def test_session_deletion_succeeds_at_maxmemory_with_a_replica():
    with (
        RedisServer("repl-diskless-sync-delay 0") as primary,
        RedisServer(f"replicaof 127.0.0.1 {primary.port}") as replica,
    ):
        wait_until(lambda: "state=online" in str(primary.node.info("replication")))
        wait_until(lambda: primary.call("SET", "x", 1) and primary.call("WAIT", 1, 100))
        service = Service(Settings(primary.url, admin_key=ADMIN_KEY))
        with closing(service.database), client_of(build_app(service)) as api:
            session, _ = create_sessions(api)
            pattern = f"*:s:{session['id'][12:]}"
            assert replica.call("KEYS", pattern)
            with limit_memory([primary.node]):
                ok(api.delete(f"/v1/sessions/{session['id']}"), 204)
            assert replica.call("KEYS", pattern) == []


def test_bank_deletion_frees_memory_for_a_blocked_session(api, database):
    _, running = create_sessions(api)
    make_bank(api, build_large_items(3), "large")
    node = database.get_primary(bank_store.find_bank_keys(database, "default", "large").prefix)
    used_bytes = read_memory_usage(node).used_bytes
    with limit_memory([node], lambda used_bytes: used_bytes - 2**20):
        refused(api.put("/v1/banks/large?force=true", json={"items": rasch_items(10)}), 503)
        ok(api.delete("/v1/banks/large"), 204)
        wait_until(lambda: read_memory_usage(node).used_bytes < used_bytes - 2.5 * 2**20)
        assert take(api, running)["status"] == "finished"


@pytest.mark.parametrize("resumed_by", ["worker", "request"])
@pytest.mark.parametrize("kind", PATHS)
def test_interrupted_deletion_completes_or_changes_nothing(
    api, service, database, fault_injector, kind, resumed_by
):
    for failure_index in itertools.count():
        for node in database.primaries():
            node.call("FLUSHALL")
        sessions = create_sessions(api)
        fault_injector.schedule_failure(failure_index, runs_command=resumed_by == "worker")
        is_interrupted = fault_injector.send_delete(api, PATHS[kind])
        if is_interrupted and resumed_by == "request":
            assert api.delete(PATHS[kind]).is_success
        elif is_interrupted and not deletion_store.list_deletions(database):
            if f"{kind}.deleted" not in list_audit_actions(api):
                assert len(exported(api)) == 2
                start(api)
                continue
        elif is_interrupted:
            resume_all_deletions(service)
        assert_deleted(api, database, kind, sessions)
        if not is_interrupted:
            break
    assert failure_index > 5


def test_worker_resumes_in_time_slices_and_preserves_a_reused_name(
    api, service, database, monkeypatch
):
    sessions = create_sessions(api)
    with monkeypatch.context() as patch:
        patch.setattr(deletion_store, "purge_test", raise_unavailable)
        refused(api.delete(PATHS["test"]), 503)
    make_test(api, stop={"max_items": 2})
    new_session = start(api)
    assert not deletion.resume_deletions(service), "the request may still be running"
    monkeypatch.setattr(deletion, "TIME_SLICE_SECONDS", 0)
    resume_all_deletions(service)
    assert deletion_store.list_deletions(database) == []
    assert [row["session"] for row in exported(api)] == [new_session["id"]]
    refused(api.get(f"/v1/sessions/{sessions[0]['id']}"), 404)


def raise_unavailable(*_, **__):
    raise Unavailable("Interrupted by the test.")


@pytest.mark.parametrize(
    ("path", "first_step"), [("/v1/tests/test", "stop_starts"), ("/v1/banks/bank", "close_bank")]
)
def test_resumed_deletion_without_force_preserves_new_results(
    api, service, database, monkeypatch, path, first_step
):
    make_bank(api, rasch_items(10))
    if first_step == "stop_starts":
        make_test(api)
    with monkeypatch.context() as patch:
        patch.setattr(deletion_store, first_step, raise_unavailable)
        refused(api.delete(path), 503)
    make_test(api)
    session = start(api)
    resume_all_deletions(service)
    assert deletion_store.list_deletions(database) == []
    answer(api, session, score=1)
    start(api)


@pytest.fixture
def archive_directory(service, tmp_path):
    service.settings = replace(service.settings, archive_after=60, archive_folder=str(tmp_path))
    return tmp_path


def test_archiving_succeeds_at_maxmemory_with_an_outbox_backlog(
    api, service, database, archive_directory, monkeypatch
):
    monkeypatch.setattr(archive, "_EVENTS_PER_READ", 2)
    make_bank(api, rasch_items(10))
    make_test(api, stop={"max_items": 1})
    take(api, start(api))
    drain(service)
    unconsumed = [take(api, start(api))["id"] for _ in range(3)]
    service.clock.advance(61)
    with limit_memory(database.primaries()):
        assert archive.archive_due(service)
    assert [row["session"] for row in exported(api)] == unconsumed
    assert "test.archived" in list_audit_actions(api)


def test_archiving_skips_a_session_changed_since_it_was_read(api, database):
    make_bank(api, rasch_items(10))
    make_test(api, stop={"max_items": 5})
    session_id = start(api)["id"]
    stale = session_store.read_session(database, session_id)
    ok(api.post(f"/v1/sessions/{session_id}/finish"))
    assert deletion_store.delete_sessions(database, [stale], only_if_unchanged=True) == 0
    assert len(exported(api)) == 1


def test_interrupted_archiving_leaves_one_file(api, service, archive_directory, monkeypatch):
    make_bank(api, rasch_items(10))
    make_test(api, stop={"max_items": 1})
    for _ in range(3):
        take(api, start(api))
    drain(service)
    service.clock.advance(61)
    with monkeypatch.context() as patch:
        patch.setattr(deletion_store, "delete_sessions", raise_unavailable)
        with pytest.raises(Unavailable):
            archive.archive_due(service)
    (path,) = archive_directory.rglob("*.jsonl.gz")
    abandoned = path.with_name(f".{path.name}.abc.partial")
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    assert archive.archive_due(service)
    assert [file for file in archive_directory.rglob("*") if file.is_file()] == [path]
    assert exported(api) == []
