"""Banks and items."""

from collections.abc import Iterator
from typing import Any

import orjson
from flask import request

from steelyard.api.routing import CSV, JSON, LARGE_BODY, Call, download, new_name, route
from steelyard.app.authoring import items, uploads
from steelyard.app.banks import bank_history, bank_queries
from steelyard.app.results import corrections, deletion
from steelyard.app.sessions import scoring
from steelyard.errors import InvalidInput
from steelyard.schemas.banks import (
    BankSchema,
    BankSettingsSchema,
    BankUploadSchema,
    BankVersionSchema,
    DeletedVersionsSchema,
    ExportQuerySchema,
    ItemChangesSchema,
    ItemsQuerySchema,
    RestoreReportSchema,
    RestoreSchema,
    ScoreSchema,
    ScoringSchema,
    UploadQuerySchema,
    UploadReportSchema,
    VersionQuerySchema,
    WithdrawalSchema,
)
from steelyard.schemas.common import ForceQuerySchema, PageQuerySchema, page_of
from steelyard.schemas.corrections import CorrectionJobSchema, CorrectionRequestSchema
from steelyard.schemas.items import ItemSchema

_UPLOAD: dict[str, Any] = {
    "body": BankUploadSchema,
    "upload": ["text/csv", "application/octet-stream"],
    "query": UploadQuerySchema,
    "response": UploadReportSchema,
    "headers": ["If-Match"],
    "max_body": LARGE_BODY,
}
_IF_MATCH = ["If-Match"]


def _upload(call: Call, bank: str, replace: bool) -> dict[str, Any]:
    parameters = None
    if request.mimetype != "multipart/form-data":
        data = call.data
    elif "file" in request.files:
        data = request.files["file"].read()
        parameters = request.files["parameters"].read() if "parameters" in request.files else None
    else:
        raise InvalidInput.at("file", "Name the form's part `file`, and a table `parameters`.")
    upload = uploads.Upload(data, call.query, parameters, replace, call.expected_version)
    return uploads.store(call.service, call.caller, bank, upload)


@route("GET", "/v1/banks", query=PageQuerySchema, response=page_of(BankSchema))
def list_banks(call: Call) -> Any:
    """List banks."""
    return bank_queries.page(call.service, call.tenant, **call.query)


@route("PUT", "/v1/banks/{bank}", **_UPLOAD)
def upload_bank(call: Call, bank: str) -> Any:
    """Make a bank, or update it from a file of all its items.

    Items merge by field, and omitted ones are removed. An upload that would discard content or
    calibration is refused with 409 and the list, unless force=true.

    The body is JSON or a bank file. To join a parameter table to a file of questions, send a
    multipart form with the parts `file` and `parameters`.
    """
    return _upload(call, new_name(bank), replace=True)


@route("GET", "/v1/banks/{bank}", query=VersionQuerySchema, response=BankSchema)
def get_bank(call: Call, bank: str) -> Any:
    """Read a bank's version, counts and settings."""
    return bank_queries.view(
        bank_queries.get(call.service, call.tenant, bank, **call.query).manifest
    )


@route("PATCH", "/v1/banks/{bank}", body=BankSettingsSchema, response=BankSchema, headers=_IF_MATCH)
def configure_bank(call: Call, bank: str) -> Any:
    """Change a bank's settings."""
    saved = items.configure(call.service, call.caller, bank, call.body, call.expected_version)
    return bank_queries.view(saved.manifest)


@route("DELETE", "/v1/banks/{bank}", query=ForceQuerySchema, status=204)
def delete_bank(call: Call, bank: str) -> None:
    """Delete a bank. One that has tests or results needs force=true, which deletes them too."""
    deletion.delete_bank(call.service, call.caller, bank, **call.query)


@route(
    "GET", "/v1/banks/{bank}/versions", query=PageQuerySchema, response=page_of(BankVersionSchema)
)
def list_bank_versions(call: Call, bank: str) -> Any:
    """List the versions of a bank that are kept, newest first."""
    return bank_history.list_versions(call.service, call.tenant, bank, **call.query)


@route("DELETE", "/v1/banks/{bank}/versions", response=DeletedVersionsSchema)
def delete_bank_versions(call: Call, bank: str) -> Any:
    """Delete old versions before they expire. The newest two and those in use stay."""
    return {"deleted": bank_history.delete_versions(call.service, call.caller, bank)}


@route(
    "POST",
    "/v1/banks/{bank}/restore",
    body=RestoreSchema,
    response=RestoreReportSchema,
    headers=_IF_MATCH,
)
def restore_bank(call: Call, bank: str) -> Any:
    """Save an earlier version's items and settings as a new version."""
    return bank_history.restore_version(
        call.service, call.caller, bank, call.body["version"], call.expected_version
    )


@route("GET", "/v1/banks/{bank}/items", query=ItemsQuerySchema, response=page_of(ItemSchema))
def list_items(call: Call, bank: str) -> Any:
    """List a bank's items, in the order in which they joined it."""
    found = bank_queries.get(call.service, call.tenant, bank, call.query.pop("version"))
    return items.page(call.service, found, **call.query)


@route("POST", "/v1/banks/{bank}/items", **_UPLOAD)
def add_items(call: Call, bank: str) -> Any:
    """Add items, and merge those with the same ids by field. All others stay."""
    return _upload(call, bank, replace=False)


@route("GET", "/v1/banks/{bank}/items/{item}", query=VersionQuerySchema, response=ItemSchema)
def get_item(call: Call, bank: str, item: str) -> Any:
    """Read an item, with its live rating once it has answers."""
    return items.get(call.service, call.tenant, bank, item, **call.query)


@route(
    "PATCH",
    "/v1/banks/{bank}/items/{item}",
    body=ItemChangesSchema,
    response=BankSchema,
    headers=_IF_MATCH,
    max_body=LARGE_BODY // 8,
)
def change_item(call: Call, bank: str, item: str) -> Any:
    """Change some fields of an item. `{"status": "retired"}` retires it."""
    saved = items.update(call.service, call.caller, bank, item, call.body, call.expected_version)
    return bank_queries.view(saved.manifest)


@route(
    "GET",
    "/v1/banks/{bank}/export",
    query=ExportQuerySchema,
    response=BankUploadSchema,
    produces=[CSV],
)
def export_bank(call: Call, bank: str) -> Any:
    """Export a bank as a file that uploads as it is. Only JSON carries the bank's settings."""
    from steelyard.formats.banks.bank_reader import write_csv

    found = bank_queries.get(call.service, call.tenant, bank, call.query["version"])
    every_item = bank_queries.iterate_items(call.service, found)
    if call.query["format"] == "csv":
        return download(write_csv(list(every_item)), CSV, f"{bank}.csv")
    return download(_json_lines(found.settings, every_item), JSON, f"{bank}.json")


def _json_lines(settings: dict[str, Any], every_item: Iterator[Any]) -> Iterator[bytes]:
    """One item a line, which reads well and compares well."""
    opening = orjson.dumps({**settings, "items": []}).removesuffix(b"]}")
    lines, separator = [opening], b"\n"
    for item in every_item:
        lines.append(separator + orjson.dumps(item))
        separator = b",\n"
        if len(lines) == 200:
            yield b"".join(lines)
            lines = []
    yield b"".join([*lines, b"\n]}\n"])


@route(
    "POST",
    "/v1/banks/{bank}/scores",
    body=ScoringSchema,
    query=VersionQuerySchema,
    response=ScoreSchema,
    max_body=2**21,
)
def score_responses(call: Call, bank: str) -> Any:
    """Estimate an ability from responses, storing nothing."""
    found = bank_queries.get(call.service, call.tenant, bank, **call.query)
    return scoring.score(call.service, found, **call.body)


@route("POST", "/v1/banks/{bank}/withdrawals", body=WithdrawalSchema, response=BankSchema)
def withdraw_item(call: Call, bank: str) -> Any:
    """Retire an item at once. Running sessions stop giving it and stop counting it."""
    saved = corrections.withdraw(call.service, call.caller, bank, call.body["item"])
    return bank_queries.view(saved.manifest)


@route(
    "POST",
    "/v1/banks/{bank}/corrections",
    body=CorrectionRequestSchema,
    response=CorrectionJobSchema,
    status=202,
)
def correct_item(call: Call, bank: str) -> Any:
    """Rekey or drop an item, and reissue the results that it entered."""
    return corrections.correct(call.service, call.caller, bank, call.body)
