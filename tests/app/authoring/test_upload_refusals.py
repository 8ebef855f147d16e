"""A refused first upload leaves nothing behind."""

from itertools import count
from types import SimpleNamespace

import pytest

from steelyard.store.banks import bank_store
from tests.uploading import build_sheet, send_upload


@pytest.mark.parametrize(
    "body", ["id,b\nq,x\n", {"items": [{"id": "q", "b": 0}], "predictor": "missing"}]
)
def test_invalid_first_upload_registers_no_name(api, database, body):
    assert send_upload(api, body).status_code == 422
    assert (
        bank_store.read_bank_index(database, "default"),
        bank_store.list_all_banks(database),
    ) == ({}, [])


@pytest.mark.parametrize(("passing_check_count", "status_code"), [(0, 503), (1, 200)])
def test_name_is_registered_only_with_a_version_when_memory_runs_out(
    api, database, monkeypatch, passing_check_count, status_code
):
    checks = count()

    def read_memory_usage(_node):
        return SimpleNamespace(free_bytes=2**30 * (next(checks) < passing_check_count))

    monkeypatch.setattr("steelyard.store.connection.capacity.read_memory_usage", read_memory_usage)
    assert send_upload(api, build_sheet()).status_code == status_code
    assert len(bank_store.read_bank_index(database, "default")) == passing_check_count
    assert len(bank_store.list_all_banks(database)) == passing_check_count
