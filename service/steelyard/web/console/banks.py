"""Banks: uploading, browsing items, and exports."""

from typing import Any

from flask import Response, request

from steelyard.api.routes.banks import export_bank
from steelyard.api.routing import Call, new_name
from steelyard.app.analysis import findings
from steelyard.app.authoring import items, uploads
from steelyard.app.banks import bank_history, bank_queries, item_search
from steelyard.app.banks.bank_version import BankVersion, Item
from steelyard.app.pagination import offset
from steelyard.errors import Conflict, InvalidInput, NotFound, PreconditionFailed, TooLarge
from steelyard.formats.banks.bank_reader import DIALECTS
from steelyard.formats.html_sanitizer import extract_plain_text
from steelyard.irt import Items
from steelyard.irt.item_status import has_estimated_parameters
from steelyard.reports import live_plots
from steelyard.reports.health_text import FLAG_DESCRIPTIONS
from steelyard.schemas.analysis.calibrations import MODELS
from steelyard.schemas.banks import RestoreSchema, UploadQuerySchema
from steelyard.schemas.base import load
from steelyard.schemas.items import STATUSES, range_faults
from steelyard.web.console.frame import PAGE_SIZE, paging, routes, show, show_again, signed_in
from steelyard.web.pages import link, see_other

_UPLOAD_OPTIONS = UploadQuerySchema()
_RESTORE = RestoreSchema()


@routes.get("/console/banks")
def bank_list() -> Response:
    service, caller = signed_in()
    return show("banks.html", banks=bank_queries.page(service, caller.tenant, **paging()))


@routes.get("/console/upload")
def upload_form() -> Response:
    return show("upload.html", form=request.args, dialects=DIALECTS, report=None)


@routes.post("/console/upload")
def upload() -> Response:
    context = {"form": request.form, "dialects": DIALECTS}
    try:
        return show("upload.html", report=_store_upload(), **context)
    except (InvalidInput, NotFound, Conflict, TooLarge) as fault:
        return show_again("upload.html", fault, report=None, **context)


def _store_upload() -> dict[str, Any]:
    service, caller = signed_in()
    form, files = request.form, request.files
    name, mode = new_name(form.get("bank", "").strip()), form.get("mode")
    if not files.get("file"):
        raise InvalidInput("Choose a file.")
    given = {field: form[field] for field in _UPLOAD_OPTIONS.fields if form.get(field)}
    upload = uploads.Upload(
        files["file"].read(),
        load(_UPLOAD_OPTIONS, given),
        files["parameters"].read() if files.get("parameters") else None,
        replace=mode != "add",
        expected_version=None if mode in ("add", "replace") else 0,
    )
    try:
        return uploads.store(service, caller, name, upload)
    except PreconditionFailed:
        detail = f"A bank named {name!r} exists. Choose another name, or add to it, or update it."
        raise Conflict(detail) from None


@routes.get("/console/banks/<bank>")
def bank(bank: str) -> Response:
    service, caller = signed_in()
    found = bank_queries.get(service, caller.tenant, bank)
    checked = findings.overview(service, found)
    flags = checked["flags"] if checked else {}
    text, status = request.args.get("q", ""), request.args.get("status", "")
    only_flagged = status == "flagged"
    serials = item_search.matching(
        found, text, "" if only_flagged else status, flags if only_flagged else None
    )
    start = offset(paging()["cursor"])
    listed = items.views(service, found, serials[start : start + PAGE_SIZE])
    located = [_location(e) for e in found.entries if e.get("status", "active") == "active"]
    return show(
        "bank.html",
        bank=bank_queries.view(found.manifest),
        population=found.population,
        spread=live_plots.plot_difficulty_histogram(located) if located else None,
        rows=[_row(found, item) for item in listed],
        checked=checked,
        flags=flags,
        search={"q": text, "status": status},
        total=len(serials),
        next=str(start + PAGE_SIZE) if start + PAGE_SIZE < len(serials) else None,
        models=MODELS,
        calibrated=request.args.get("calibrated", type=int),
    )


@routes.get("/console/banks/<bank>/versions")
def show_bank_versions(bank: str) -> Response:
    return show("bank_versions.html", restored=None, **_load_versions(bank))


@routes.post("/console/banks/<bank>/versions")
def restore_bank_version(bank: str) -> Response:
    version = load(_RESTORE, {"version": request.form.get("version", type=int)})["version"]
    expected_version = request.form.get("expected_version", type=int)
    try:
        restored = bank_history.restore_version(*signed_in(), bank, version, expected_version)
    except (NotFound, Conflict, PreconditionFailed) as error:
        return show_again("bank_versions.html", error, restored=None, **_load_versions(bank))
    return show("bank_versions.html", restored=restored, **_load_versions(bank))


def _load_versions(name: str) -> dict[str, Any]:
    service, caller = signed_in()
    return {
        "bank": bank_queries.view(bank_queries.get(service, caller.tenant, name).manifest),
        "versions": bank_history.list_versions(service, caller.tenant, name, **paging()),
    }


def _location(item: Item) -> Any:
    return sum(item["steps"]) / len(item["steps"]) if "steps" in item else item.get("b")


def _model(bank: BankVersion, item: Item) -> Items | None:
    if _location(item) is None or range_faults(item):
        return None
    return Items.from_dicts([item], metric=bank.settings.get("metric", 1.0))[0]


def _row(bank: BankVersion, item: Item) -> dict[str, Any]:
    content, model = item.get("content", {}), _model(bank, item)
    stem = content.get("stem", "")
    return {
        "item": item,
        "stem": extract_plain_text(stem) if content.get("format") == "html" else stem,
        "b": _location(item),
        "curve": None if model is None else live_plots.plot_sparkline(model),
    }


# An id is the user's own text, and a browser would rewrite one such as ".." in a path.
@routes.get("/console/banks/<bank>/item")
def item(bank: str) -> Response:
    service, caller = signed_in()
    found = bank_queries.get(service, caller.tenant, bank)
    serial = found.serial(request.args.get("id", ""))
    (shown,) = items.views(service, found, [serial])
    health, model = findings.of_item(service, found, serial), _model(found, shown)
    return show(
        "item.html",
        bank=bank_queries.view(found.manifest),
        item=shown,
        health=health,
        checked=health and findings.overview(service, found),
        meanings=FLAG_DESCRIPTIONS,
        statuses=_offered_statuses(shown),
        plots=()
        if model is None
        else live_plots.plot_item_curves(model, health["curve"] if health else ()),
    )


def _offered_statuses(item: Item) -> list[str]:
    """A difficulty that is only predicted should enter scores through a calibration."""
    measured = has_estimated_parameters(item)
    current = item.get("status", "active")
    return [status for status in STATUSES if measured or status in (current, "trial", "retired")]


@routes.post("/console/banks/<bank>/item")
def set_item_status(bank: str) -> Response:
    item_id = request.args.get("id", "")
    items.update(*signed_in(), bank, item_id, {"status": request.form.get("status", "")})
    return see_other(link(".item", bank=bank, id=item_id))


@routes.get("/console/banks/<bank>/items.<any(csv, json):format>")
def bank_file(bank: str, format: str) -> Response:
    call = Call(*signed_in(), request.environ, 0, query={"version": None, "format": format})
    response: Response = export_bank(call, bank)
    return response
