"""A section of the 1EdTech CAT binding is another name for a test, stored or given inline."""

from contextlib import suppress
from typing import Any

import orjson

from steelyard.app import audit
from steelyard.app.authoring import items
from steelyard.app.banks import bank_queries
from steelyard.app.caller import Caller
from steelyard.app.designs import definitions
from steelyard.app.results import deletion
from steelyard.app.service import Service
from steelyard.errors import Conflict, InvalidInput, NotFound
from steelyard.schemas.banks import BankSettingsSchema
from steelyard.schemas.base import load
from steelyard.schemas.designs import DesignSchema
from steelyard.schemas.integrations import cat
from steelyard.schemas.items import load_items
from steelyard.store import cat_sections as store
from steelyard.store.keys import compute_digest
from steelyard.store.records import Record

_DESIGN, _SETTINGS = DesignSchema(), BankSettingsSchema()


def create(service: Service, caller: Caller, definition: dict[str, Any]) -> str:
    """`definition` is what `cat.SectionSchema` loaded. Returns the new section's identifier."""
    configuration = cat.configuration(definition["sectionConfiguration"])
    options = load(cat.SectionOptionsSchema(), configuration)
    design = {field: value for field, value in configuration.items() if field not in options}
    if "test" in options:
        if design:
            raise InvalidInput(f"A stored test has its own design. Leave out {', '.join(design)}.")
        try:
            definitions.entry(service, caller.tenant, options["test"])
        except NotFound as error:
            raise InvalidInput.at("/test", str(error)) from None
    elif "bank" in design and "items" not in design:
        options["test"] = _define(service, caller, load(_DESIGN, design))
    else:
        options["test"] = _define_inline(service, caller, design, definition.get("qtiUsagedata"))
    id = store.add_section(service.database, caller.tenant, definition, options)
    audit.record(service, caller, "section.created", id)
    return id


def get(service: Service, tenant: str, id: str) -> Record:
    """The section's `test`, and its other options."""
    section = store.find_section(service.database, tenant, id)
    if section is None:
        raise NotFound("There is no such section.")
    return section


def describe(service: Service, tenant: str, id: str) -> tuple[Record | None, list[str]]:
    """The definition as it was sent, and the items that a session may now be given."""
    bank = definitions.current_plan(service, tenant, get(service, tenant, id)["test"]).bank
    in_use = (item for item in bank.entries if item.get("status", "active") in ("active", "trial"))
    return store.read_definition(service.database, tenant, id), [item["id"] for item in in_use]


def end(service: Service, caller: Caller, id: str) -> None:
    """Running sessions may finish. The test stays, since it holds the results."""
    get(service, caller.tenant, id)
    store.remove_section(service.database, caller.tenant, id)
    audit.record(service, caller, "section.ended", id)


def _define_inline(
    service: Service, caller: Caller, design: dict[str, Any], usage_data: str | None
) -> str:
    if "bank" in design:
        raise InvalidInput.at("/bank", "Give items or a bank, not both.")
    pool = load_items(_with_parameters(design.pop("items", None), usage_data))
    settings = load(_SETTINGS, {f: design.pop(f) for f in _SETTINGS.fields if f in design})
    name = _name_for([pool, settings])
    checked = load(_DESIGN, {**design, "bank": name})
    if bank_queries.find(service, caller.tenant, name):
        return _define(service, caller, checked)
    items.replace_all(service, caller, name, pool, settings)
    try:
        return _define(service, caller, checked)
    except InvalidInput, Conflict:
        with suppress(Conflict, NotFound):
            deletion.delete_bank(service, caller, name)
        raise


def _define(service: Service, caller: Caller, design: dict[str, Any]) -> str:
    name = _name_for(design)
    definitions.define(service, caller, name, design)
    return name


def _name_for(content: object) -> str:
    """Platforms create a section again at each import, and must find the same bank and test."""
    return "cat-" + compute_digest(orjson.dumps(content, option=orjson.OPT_SORT_KEYS))


def _with_parameters(listed: Any, usage_data: str | None) -> list[Any]:
    """Usage data supplies the parameters that items lack, or the items if none is listed."""
    if listed is None and not usage_data:
        raise InvalidInput(
            'The section names no items. Give {"test": NAME} as its configuration, or a design'
            " with items, or send qtiUsagedata."
        )
    if listed is not None and not isinstance(listed, list):
        raise InvalidInput.at("/items", "Must be a list of items.")
    rows = [{"id": row} if isinstance(row, str) else row for row in listed or ()]
    lacking = [
        row
        for row in rows
        if isinstance(row, dict) and isinstance(row.get("id"), str) and not {"b", "steps"} & {*row}
    ]
    if not usage_data or (rows and not lacking):
        return rows
    from steelyard.formats.banks.usage_data import read_usage_data

    measured = {row["id"]: row for row in read_usage_data(cat.decoded(usage_data, "qtiUsagedata"))}
    if not measured:
        raise InvalidInput.at("/qtiUsagedata", "It holds no A-Parm, B-Parm or C-Parm statistic.")
    for row in lacking:
        row.update(measured.get(row["id"], {}) | row)
    return rows or list(measured.values())
