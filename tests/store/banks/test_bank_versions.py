import gc
import json
import weakref
from types import SimpleNamespace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from steelyard.app.banks import bank_history, bank_queries
from steelyard.store.banks import bank_store as store
from tests.flows import choice_items, make_bank, make_test, ok, rasch_items, start, take


def read_blobs(service):
    keys = store.find_bank_keys(service.database, "default", "bank")
    reply = service.database.call("HGETALL", keys.key("blobs"))
    return {name.decode(): body for name, body in zip(reply[::2], reply[1::2], strict=True)}


def test_editing_one_item_stores_one_chunk_its_provenance_and_a_manifest(api, service):
    make_bank(api, rasch_items(5000))
    before = read_blobs(service)
    ok(api.patch("/v1/banks/bank/items/q2500", json={"b": 1}))
    added = [body for name, body in read_blobs(service).items() if name not in before]
    assert len(added) == 3
    assert sum(map(len, added)) < sum(map(len, before.values())) / 20


@settings(derandomize=True, max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(["edit", "reword", "replace", "start", "delete"]), max_size=14))
def test_only_blobs_of_referenced_versions_are_retained(api, service, clock, actions):
    service.database.call("FLUSHALL")
    items, sessions = choice_items(70), []
    make_bank(api, items)
    make_test(api)
    for index, action in enumerate(actions):
        if action == "edit":
            ok(api.patch("/v1/banks/bank/items/q1", json={"b": index}))
        elif action == "reword":
            content = {**items[0]["content"], "stem": f"Wording {index % 3}"}
            ok(api.patch("/v1/banks/bank/items/q0", json={"content": content}))
        elif action == "replace":
            ok(api.put("/v1/banks/bank?force=true", json={"items": items[: 40 + index]}))
        elif action == "start":
            sessions.append(start(api))
        elif sessions:
            ok(api.delete(f"/v1/sessions/{sessions.pop(0)['id']}"), 204)
    clock.advance(bank_history.RETENTION_SECONDS + 1)
    bank_history.maintain_banks(service)
    newest = bank_queries.get(service, "default", "bank")
    expected_versions = {
        newest.version,
        max(newest.version - 1, 1),
        *(session["bank_version"] for session in sessions),
    }
    assert set(store.list_retained_versions(service.database, newest.keys)) == expected_versions
    expected_digests = set()
    for version in (
        bank_queries.get(service, "default", "bank", number) for number in expected_versions
    ):
        contents = (entry["content"] for entry in version.entries if "content" in entry)
        expected_digests |= {version.digest, *version.manifest["chunks"], *contents}
        expected_digests |= set(version.manifest["provenance"]["chunks"].values())
    assert set(read_blobs(service)) == expected_digests


def test_large_content_is_stored_in_parts_that_are_deleted_with_it(api, service, clock):
    items = choice_items(2)
    stem = "".join(f"é{number} " for number in range(400_000))
    items[0]["content"]["stem"] = stem
    make_bank(api, items)
    assert max(map(len, read_blobs(service).values())) == 2**20
    assert ok(api.get("/v1/banks/bank/items/q0"))["content"]["stem"] == stem
    for number in range(3):
        content = {**items[0]["content"], "stem": f"Short {number}"}
        ok(api.patch("/v1/banks/bank/items/q0", json={"content": content}))
    clock.advance(bank_history.RETENTION_SECONDS + 1)
    bank_history.maintain_banks(service)
    assert sum(map(len, read_blobs(service).values())) < 10_000


def test_evicted_bank_is_freed_without_the_garbage_collector(api, service):
    make_bank(api)
    make_test(api, stop={"max_items": 2})
    make_test(api, "practice", mode="practice")
    gc.collect()
    gc.disable()
    try:
        take(api, start(api))
        start(api, "practice", examinee="learner")
        bank = bank_queries.get(service, "default", "bank")
        values = [bank, bank.pool.active, *bank.plans.values()]
        values += [value.engine for value in values if hasattr(value, "engine")]
        references = list(map(weakref.ref, values))
        del bank, values
        for key in range(2):
            service.banks.put(key, SimpleNamespace(nbytes=service.banks.budget, plans={}))
        assert len(references) == 8
        assert [reference() for reference in references] == [None] * 8
    finally:
        gc.enable()


def test_bank_cache_stays_within_its_memory_budget(api, service):
    make_bank(api)
    make_test(api, stop={"max_items": 2})
    sessions = [start(api)]
    version_bytes = bank_queries.get(service, "default", "bank").nbytes
    service.banks = type(service.banks)(3 * version_bytes, lambda bank: bank.nbytes)
    for b in range(8):
        ok(api.patch("/v1/banks/bank/items/q0", json={"b": b}))
        sessions.append(start(api))
    assert sum(bank.nbytes for bank in service.banks._values.values()) <= 3 * version_bytes
    assert [take(api, session)["bank_version"] for session in sessions] == list(range(1, 10))


def test_finished_session_uses_under_3500_bytes(api, service):
    def measure_memory_usage():
        keys = list(service.database.scan())
        return sum(service.database.call("MEMORY", "USAGE", key, "SAMPLES", 0) for key in keys)

    make_bank(api, choice_items(60))
    make_test(api, stop={"max_items": 30})
    sizes = []
    for examinees in (range(20), range(20, 40)):
        for number in examinees:
            take(api, start(api, examinee=f"examinee-{number}"), lambda item: {"answer": "a"})
        sizes.append(measure_memory_usage())
    assert (sizes[1] - sizes[0]) / 20 < 3500


def test_reader_of_a_removed_version_retries_with_the_newest(api, service):
    make_bank(api)
    keys, read_digests = store.find_bank_keys(service.database, "default", "bank"), []

    def read_after_edits(digest):
        for b in () if read_digests else (1, 2):
            ok(api.patch("/v1/banks/bank/items/q0", json={"b": b}))
        ok(api.delete("/v1/banks/bank/versions"))
        read_digests.append(digest)
        return store.read_manifest(service.database, keys, digest)["version"]

    assert (bank_queries.read_newest(service, keys, read_after_edits), len(read_digests)) == (3, 2)


def test_versions_share_unchanged_chunks(api, service):
    make_bank(api, rasch_items(200))
    old = bank_queries.get(service, "default", "bank")
    ok(api.patch("/v1/banks/bank/items/q70", json={"b": 1}))
    ok(api.post("/v1/banks/bank/items", json={"items": [{"id": "last", "b": 0}]}))
    new = bank_queries.get(service, "default", "bank")
    assert [a is b for a, b in zip(old.chunks, new.chunks, strict=True)] == [True, False] * 2
    assert (len(old.entries), len(new.entries)) == (200, 201)
    assert old.entries[70]["b"] < 0 < new.entries[70]["b"]
    stored = read_blobs(service)
    assert new.entries == [
        entry for name in new.manifest["chunks"] for entry in json.loads(stored[name])
    ]


def test_banks_with_identical_chunks_store_separate_copies(api, service):
    make_bank(api, choice_items(70), "duplicate")
    make_bank(api, choice_items(70))
    ok(api.delete("/v1/banks/duplicate"), 204)
    assert set(bank_queries.get(service, "default", "bank").manifest["chunks"]) <= set(
        read_blobs(service)
    )
    assert ok(api.get("/v1/banks/bank/items/q69"))["content"]["stem"] == "Stem q69"
