"""An offline calibration uploaded over an earlier one."""

import random

import pytest

from tests.flows import ok, refused
from tests.uploading import BANK, build_sheet, list_conflicts, read_items, send_upload, upload_file


def build_calibration(seed, shift=0.0, stretch=1.0, item_count=40, has_slopes=True, retired=()):
    """Estimates of fixed items, with sampling error, on the scale `stretch * theta + shift`."""
    generator, items = random.Random(seed), []
    for index in range(item_count):
        b = generator.gauss(4 * index / item_count - 2, 0.12) * stretch + shift
        item = {"id": f"q{index}", "b": b, "b_se": 0.12, "answers": 800}
        if has_slopes:
            item |= {"a": generator.gauss(1.2, 0.1) / stretch, "a_se": 0.1}
        items.append(item | ({"status": "retired"} if index in retired else {}))
    return items


@pytest.mark.parametrize("method", ["PUT", "POST"])
@pytest.mark.parametrize("has_slopes", [False, True])
@pytest.mark.parametrize("scale", [{"shift": 0.3}, {"shift": -1}, {"stretch": 1.4}])
def test_calibration_on_another_scale_needs_force(api, method, has_slopes, scale):
    upload_file(api, build_calibration(0, has_slopes=has_slopes))
    unlinked = build_calibration(1, has_slopes=has_slopes, **scale)
    (error,) = refused(send_upload(api, unlinked, method), 409)["errors"]
    assert error["pointer"] == "Bank, scale"
    assert "calibrate --anchors` or `steelyard link" in error["detail"]
    assert len(upload_file(api, unlinked, method, force=True)["changed"]) == 40


@pytest.mark.parametrize("item_count", [3, 8, 40])
def test_recalibration_on_the_same_scale_passes(api, item_count):
    for seed in range(10):
        items = build_calibration(seed, item_count=item_count)
        if item_count == 40:
            items[seed]["b"] += 3  # A miskeyed item.
        body = {"items": items, "population": {"mean": -seed / 10, "sd": 1}}
        assert upload_file(api, body)["version"] == seed + 1


def test_with_few_shared_items_another_population_is_another_scale(api):
    upload_file(api, build_calibration(0, item_count=2))
    body = {"items": build_calibration(1, item_count=2), "population": {"mean": 1, "sd": 1}}
    assert list_conflicts(send_upload(api, body)) == ["Bank, scale"]


def test_earlier_calibration_returns_only_by_force(api):
    for seed in (0, 1):
        upload_file(api, build_calibration(seed))
    assert len(list_conflicts(send_upload(api, build_calibration(0)))) == 40
    assert len(upload_file(api, build_calibration(0), force=True)["changed"]) == 40


@pytest.mark.parametrize("has_questions", [False, True])
def test_status_set_by_a_calibration_follows_the_next(api, has_questions):
    if has_questions:
        upload_file(api, build_sheet())
    for seed, retired in enumerate([[0], [1], [0], []]):
        report = upload_file(api, build_calibration(seed, item_count=4, retired=retired))
        statuses = [item.get("status") for item in read_items(api).values()]
        assert [index for index, status in enumerate(statuses) if status == "retired"] == retired
        assert report["kept"] == []


def test_status_set_by_the_owner_stays_and_is_listed(api):
    upload_file(api, build_calibration(0, retired=[3]))
    upload_file(api, "id,status\nq0,retired\n", "POST")
    ok(api.patch(f"{BANK}/items/q1", json={"status": "retired"}))
    for item_id in ("q2", "q3"):
        ok(api.post(f"{BANK}/withdrawals", json={"item": item_id}))
    report = upload_file(api, build_calibration(1))
    assert report["counts"]["retired"] == 4
    assert [(notice["id"], notice["field"]) for notice in report["kept"]] == [
        (f"q{index}", "status") for index in range(4)
    ]


def test_patched_difficulty_loses_its_standard_error_and_counts_as_an_edit(api):
    upload_file(api, build_calibration(0))
    ok(api.patch(f"{BANK}/items/q0", json={"b": 0.25}))
    ok(api.patch(f"{BANK}/items/q1", json={"b": 0.25, "b_se": 0.3}))
    items = read_items(api)
    assert (items["q0"].keys(), items["q1"]["b_se"]) == ({"id", "a", "a_se", "b"}, 0.3)
    assert "set by edit" in upload_file(api, build_calibration(0))["kept"][0]["detail"]
