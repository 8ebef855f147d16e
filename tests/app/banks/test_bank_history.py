import pytest

from steelyard.app.banks import bank_history
from steelyard.errors import Unavailable
from steelyard.store.banks import bank_store as store
from tests.flows import choice_items, make_test, ok, refused, start
from tests.uploading import (
    BANK,
    CAPITALS,
    SCIENCE,
    apply_estimates,
    build_sheet,
    get_keyed_text,
    read_items,
    rekey_item,
    send_upload,
    upload_file,
)

DAY = 86_400


def list_version_numbers(api):
    return [version["version"] for version in ok(api.get(f"{BANK}/versions"))["items"]]


def restore_version(api, version, **options):
    return api.post(f"{BANK}/restore", json={"version": version}, **options)


def count_blobs(service):
    keys = store.find_bank_keys(service.database, "default", "bank")
    return service.database.call("HLEN", keys.key("blobs"))


def test_version_is_kept_for_30_days_after_its_successor(api, service, clock):
    upload_file(api, build_sheet(b=0))
    clock.advance(100 * DAY)
    for b in range(1, 5):
        upload_file(api, build_sheet(b=b))
        clock.advance(DAY)
    for seconds, expected in [
        (26 * DAY - 1, [5, 4, 3, 2, 1]),
        (2, [5, 4, 3, 2]),
        (9 * DAY, [5, 4]),
    ]:
        clock.advance(seconds)
        bank_history.maintain_banks(service)
        assert list_version_numbers(api) == expected
    refused(restore_version(api, 1), 404)


def test_versions_are_listed_in_pages(api):
    upload_file(api, build_sheet(b=0))
    ok(api.patch(f"{BANK}/items/q0", json={"b": 1}))
    ok(restore_version(api, 1))
    page = ok(api.get(f"{BANK}/versions?limit=2"))
    assert [(v["action"], v["restored_from"], bool(v["expires_at"])) for v in page["items"]] == [
        ("bank.restored", 1, False),
        ("bank.item_changed", None, True),
    ]
    last = ok(api.get(f"{BANK}/versions", params={"cursor": page["next"]}))
    assert ([version["version"] for version in last["items"]], last["next"]) == ([1], None)
    refused(api.get("/v1/banks/other/versions"), 404)


def test_restore_undoes_a_forced_upload_with_its_provenance(api, service):
    upload_file(api, build_sheet(b=0))
    apply_estimates(service, ["q0"], 1.0, population={"mean": 1, "sd": 2})
    expected = ok(api.get(f"{BANK}/export"))
    upload_file(api, {"items": [{"id": "other", "b": 0}], "population": None}, force=True)
    refused(restore_version(api, 2, headers={"If-Match": '"2"'}), 412)
    assert ok(restore_version(api, 2))["version"] == 4
    assert ok(api.delete(f"{BANK}/versions"))["deleted"] == [1, 2]
    assert ok(api.get(f"{BANK}/export")) == expected
    assert upload_file(api, build_sheet(b=0))["changed"] == []
    assert ok(api.get("/v1/audit"))["items"][1]["restored_from"] == 2


def test_restore_keeps_later_corrections(api):
    upload_file(api, build_sheet(b=0))
    rekey_item(api, "q0", 1)
    ok(api.post(f"{BANK}/withdrawals", json={"item": "q1"}))
    ok(api.patch(f"{BANK}/items/q2", json={"b": 1}))
    assert ok(restore_version(api, 1))["kept"] == ["q0", "q1"]
    upload_file(api, build_sheet(b=0))
    items = read_items(api)
    assert get_keyed_text(items["q0"]) == "Cusco"
    assert (items["q1"]["status"], items["q2"]["b"]) == ("retired", 0)


def test_restore_brings_back_a_removed_item_with_its_correction(api):
    upload_file(api, build_sheet(b=0))
    rekey_item(api, "q0", 1)
    upload_file(api, [{"id": "other", "b": 0}], force=True)
    ok(restore_version(api, 1))
    assert read_items(api)["q0"]["status"] == "retired"


def test_deleting_versions_spares_those_in_use(api):
    upload_file(api, build_sheet(b=0))
    make_test(api)
    start(api)
    for b in range(1, 4):
        upload_file(api, build_sheet(b=b))
    assert ok(api.delete(f"{BANK}/versions"))["deleted"] == [2]
    assert list_version_numbers(api) == [4, 3, 1]


def test_large_version_is_written_in_batches_and_freed_whole(api, service, monkeypatch):
    monkeypatch.setattr(store, "_BATCH_REFERENCES", 20)
    items = choice_items(150)
    upload_file(api, items)
    assert list(read_items(api).values()) == items
    for b in (0, 1):
        upload_file(api, build_sheet(SCIENCE, b=b).replace("\nq", "\nr"), force=True)
    ok(api.delete(f"{BANK}/versions"))
    # Two manifests, two contents, four chunks of items and one of provenance.
    assert count_blobs(service) == 9


@pytest.mark.parametrize("has_earlier_version", [False, True])
def test_blobs_of_an_interrupted_upload_expire(
    api, service, clock, monkeypatch, has_earlier_version
):
    if has_earlier_version:
        upload_file(api, build_sheet(CAPITALS).replace("\nq", "\nr"))
    expected_count = count_blobs(service) if has_earlier_version else 0
    run_script = service.database.run

    def fail_after_leasing(script, *arguments, **options):
        if script.name in ("save_bank", "release_leases"):
            raise Unavailable("Redis is down.")
        return run_script(script, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(store, "_BATCH_REFERENCES", 20)
        patch.setattr(service.database, "run", fail_after_leasing)
        refused(send_upload(api, choice_items(150), force=True), 503)
    assert count_blobs(service) > 150
    clock.advance(DAY)
    bank_history.maintain_banks(service)
    assert count_blobs(service) == expected_count
