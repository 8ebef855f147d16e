"""A tenant's predictors, each with its latest models, and the text scale of a bank."""

import orjson

from steelyard.errors import Unavailable
from steelyard.store import records
from steelyard.store.connection.capacity import reserve_memory
from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import BankKeys, compute_digest, get_tenant_key
from steelyard.store.records import Record

MAX_RETAINED_VERSIONS = 10

_SWAP = Script("predictor_swap")
_DELETE = Script("predictor_delete")
_MAX_ATTEMPTS = 20


def _get_script_keys(tenant: str, name: str) -> list[str]:
    return [get_tenant_key(tenant, "predictors"), get_tenant_key(tenant, f"predictor:{name}")]


def find_predictor_entry(database: Database, tenant: str, name: str) -> Record | None:
    """Return the entry: retained `versions`, newest first, and the newest's `training` request."""
    return records.read_record(database, get_tenant_key(tenant, "predictors"), name)


def read_predictor_index(database: Database, tenant: str) -> dict[str, Record]:
    return dict(
        sorted(records.read_all_records(database, get_tenant_key(tenant, "predictors")).items())
    )


def read_model(database: Database, tenant: str, name: str, model: str) -> bytes | None:
    data: bytes | None = database.call("HGET", _get_script_keys(tenant, name)[1], model)
    return data


def add_version(
    database: Database, tenant: str, name: str, model: Record, summary: Record, training: Record
) -> Record:
    """Store `model` and activate it atomically. Return the new predictor entry."""
    body = orjson.dumps(model)
    for _ in range(_MAX_ATTEMPTS):
        old = find_predictor_entry(database, tenant, name)
        old_versions = old["versions"] if old else []
        version = {
            "version": old_versions[0]["version"] + 1 if old else 1,
            "digest": compute_digest(body),
        }
        new_versions = [version | summary, *old_versions][:MAX_RETAINED_VERSIONS]
        removed_digests = {entry["digest"] for entry in old_versions} - {
            entry["digest"] for entry in new_versions
        }
        new = {"versions": new_versions, "training": training}
        entries = [records.encode_record(old) if old else b"", records.encode_record(new)]
        keys, arguments = (
            _get_script_keys(tenant, name),
            [name, *entries, version["digest"], body, *removed_digests],
        )
        with reserve_memory(database, keys[0], len(body)):
            swapped = database.run(_SWAP, keys, arguments)
        if swapped:
            return new
    raise Unavailable(f"Predictor {name!r} is being modified concurrently. Retry the request.")


def delete_predictor(database: Database, tenant: str, name: str) -> bool:
    return bool(database.run(_DELETE, _get_script_keys(tenant, name), [name]))


def read_text_scale(database: Database, keys: BankKeys) -> Record | None:
    return records.read_record(database, keys.key("text"), "scale")


def write_text_scale(database: Database, keys: BankKeys, scale: Record | None) -> None:
    if scale is None:
        database.call("DEL", keys.key("text"))
    else:
        database.call("HSET", keys.key("text"), "scale", records.encode_record(scale))
