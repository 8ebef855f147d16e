"""A rekey reports which parameters its item has afterwards, and can reset them."""

import pytest

from tests.flows import ok, pointers
from tests.inprocess import run_queued_jobs
from tests.uploading import BANK, apply_estimates, build_sheet, read_items, upload_file


@pytest.fixture
def rekey(api, service):
    def rekey_item(option_index=1, **request):
        key = read_items(api)["q0"]["content"]["options"][option_index]["id"]
        body = {"item": "q0", "action": "rekey", "key": key, **request}
        job = ok(api.post(f"{BANK}/corrections", json=body), 202)
        run_queued_jobs(service)
        report = job["parameters"]
        assert ok(api.get(f"/v1/jobs/{job['id']}"))["result"]["parameters"] == report
        item = read_items(api)["q0"]
        assert item.get("status", "active") == report["status"]
        assert item.get("b") == report["values"].get("b")
        return report["outcome"], report["reason"], report["status"], report["values"].get("b")

    return rekey_item


@pytest.mark.parametrize(
    ("sheet", "is_estimated", "option_index", "expected"),
    [
        ({"b": 1}, False, 1, ("kept", "uploaded", "active", 1)),
        ({}, False, 1, ("kept", "not_estimated", "trial", None)),
        ({"b": 1}, True, 0, ("kept", "estimated_under_this_key", "active", 2)),
        ({"b": 1}, True, 1, ("restored", "estimated_under_other_key", "active", 1)),
        ({}, True, 1, ("trial", "estimated_under_other_key", "trial", None)),
    ],
)
def test_a_rekey_reports_its_parameters(
    api, service, rekey, sheet, is_estimated, option_index, expected
):
    upload_file(api, build_sheet(**sheet))
    if is_estimated:
        apply_estimates(service, ["q0"], 2)
    assert rekey(option_index) == expected


@pytest.mark.parametrize("is_estimated", [False, True])
def test_a_reset_survives_the_old_file_and_later_rekeys(api, service, rekey, is_estimated):
    upload_file(api, build_sheet(b=1))
    if is_estimated:
        apply_estimates(service, ["q0"], 2)
    rekey()
    assert rekey(parameters="reset") == ("trial", "reset_requested", "trial", None)
    upload_file(api, build_sheet(b=1))
    assert rekey(0) == ("kept", "not_estimated", "trial", None)


def test_a_reset_leaves_a_retired_item_retired(api, rekey):
    upload_file(api, build_sheet(b=1))
    ok(api.post(f"{BANK}/withdrawals", json={"item": "q0"}))
    assert rekey(parameters="reset") == ("trial", "reset_requested", "retired", None)


def test_a_drop_rejects_parameters(api):
    upload_file(api, build_sheet(b=1))
    body = {"item": "q0", "action": "drop", "parameters": "reset"}
    assert pointers(api.post(f"{BANK}/corrections", json=body)) == ["/parameters"]
