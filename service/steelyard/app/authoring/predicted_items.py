"""Keeps the predicted difficulty of a bank's trial items in step with what the items are."""

from collections.abc import Sequence

from steelyard.app.banks.bank_edits import Edit
from steelyard.app.banks.bank_version import Item
from steelyard.app.predictors import inference, predictor_links
from steelyard.app.predictors.predictor_links import PREDICTOR_INPUT_FIELDS
from steelyard.app.service import Service
from steelyard.errors import InvalidInput

_PREDICTION = ("b", "b_sd", "predicted")


def renew(service: Service, tenant: str, edit: Edit, changed: Sequence[Item]) -> dict[str, Item]:
    """Predict those of the items just put that need it. Returns them by id, as they now are.

    An edit that attaches a predictor is refused if it cannot be linked to the bank.
    """
    if not (predictor := edit.settings.get("predictor")):
        return {}
    is_attaching = edit.base is None or edit.base.settings.get("predictor") != predictor
    due = [_clear_prediction(item) for item in changed if _is_due(edit, item["id"])]
    if not due and not is_attaching:
        return {}

    def load_content(entries: list[Item]) -> list[Item]:
        changed_by_id = {item["id"]: item for item in changed}
        return _load_content(service, edit, [changed_by_id.get(e["id"], e) for e in entries])

    due = _load_content(service, edit, due)
    try:
        link = predictor_links.get_link(service, tenant, predictor, edit.entries, load_content)
    except InvalidInput as error:
        # If the bank has changed since it was attached, the items are stored with no prediction.
        if is_attaching:
            detail = f"The predictor {predictor!r} does not fit this bank. {error}"
            raise InvalidInput.at("/predictor", detail) from None
    else:
        inference.fill_predictions(service, tenant, predictor, due, link)
    for item in due:
        edit.put(item)
    return {item["id"]: item for item in due}


def _is_due(edit: Edit, item_id: str) -> bool:
    entry, before = edit.entry(item_id), edit.entry_before(item_id)
    if entry.get("status") != "trial" or "steps" in entry:
        return False
    if "b" not in entry:
        return True
    guessed = all(field in entry and entry[field] == before.get(field) for field in _PREDICTION)
    edited = any(entry.get(field) != before.get(field) for field in PREDICTOR_INPUT_FIELDS)
    return guessed and entry["predicted"] and edited


def _clear_prediction(item: Item) -> Item:
    outdated = _PREDICTION if "b" in item else ()
    return {field: value for field, value in item.items() if field not in outdated}


def _load_content(service: Service, edit: Edit, items: list[Item]) -> list[Item]:
    return predictor_links.load_stored_content(service, edit.base, items) if edit.base else items
