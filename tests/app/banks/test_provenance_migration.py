"""Banks as release 0.1 stored them: with no provenance, and few of their old versions."""

import pytest

from steelyard.store import records
from steelyard.store.banks import bank_store as store
from tests.flows import make_test, ok, refused, start
from tests.uploading import (
    BANK,
    apply_estimates,
    build_sheet,
    read_items,
    rekey_item,
    send_upload,
    upload_file,
)

SHEET = build_sheet(b=0.5)


def remove_provenance(api, service):
    ok(api.delete(f"{BANK}/versions"))
    database = service.database
    keys = store.find_bank_keys(database, "default", "bank")
    for version in store.list_retained_versions(database, keys):
        digest = store.read_manifest_digest(database, keys, version)
        manifest = store.read_manifest(database, keys, digest)
        del manifest["provenance"], manifest["action"]
        database.call("HSET", keys.key("blobs"), digest, records.encode_record(manifest))
    service.banks = type(service.banks)(2**24, lambda bank: bank.nbytes)


@pytest.fixture
def build_released_bank(api, service):
    def build_bank(has_session):
        upload_file(api, SHEET)
        if has_session:
            make_test(api)
            start(api)
        apply_estimates(service, ["q0"], 2.0, population={"mean": 1, "sd": 2})
        apply_estimates(service, ["q1"], 1.0, "bank.items_promoted")
        rekey_item(api, "q2", 1)
        ok(api.patch(f"{BANK}/items/q3", json={"status": "retired"}))
        remove_provenance(api, service)
        return read_items(api)

    return build_bank


def test_stale_values_are_recognised_from_the_version_of_a_session(api, build_released_bank):
    expected = build_released_bank(has_session=True)
    expected["q1"]["content"]["stem"] = "Which river runs through Cairo?"
    for sheet in (SHEET, build_sheet(b=0.5, status="active")):
        upload_file(api, sheet.replace("flows", "runs"))
        assert read_items(api) == expected
    assert ok(api.get(f"{BANK}/versions"))["items"][-1]["action"] is None


def test_without_old_versions_a_differing_value_is_a_conflict(api, build_released_bank):
    build_released_bank(has_session=False)
    errors = refused(send_upload(api, SHEET), 409)["errors"]
    assert [error["pointer"] for error in errors] == [
        "Item 'q0', parameters",
        "Item 'q1', parameters",
        "Item 'q2', content.key",
    ]
    refused(send_upload(api, {"items": [{"id": "q0"}], "population": None}), 409)


def test_rekey_restores_the_parameters_of_the_version_of_a_session(api, build_released_bank):
    build_released_bank(has_session=True)
    rekey_item(api, "q0", 1)
    assert read_items(api)["q0"]["b"] == 0.5
