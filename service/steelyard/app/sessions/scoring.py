"""Scoring responses that were collected elsewhere. Nothing is stored."""

from typing import Any

from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.service import Service
from steelyard.app.sessions.lifecycle import check_score
from steelyard.errors import FieldError, InvalidInput, NotFound
from steelyard.irt import Estimator, estimate
from steelyard.irt.item_status import has_estimated_parameters
from steelyard.schemas.base import invalid
from steelyard.schemas.items import range_faults
from steelyard.store.banks import bank_store as store


def score(
    service: Service,
    bank: BankVersion,
    responses: list[dict[str, Any]],
    estimator: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Trial and withdrawn items are left out, as in a session, and named."""
    scores = _by_serial(bank, responses)
    withdrawn = store.read_withdrawn_serials(service.database, bank.keys)
    serials = [s for s in scores if _is_scorable(bank.entries[s], s in withdrawn)]
    unscored = [bank.entries[serial]["id"] for serial in sorted(scores.keys() - set(serials))]
    if not serials:
        return {"theta": None, "se": None, "extreme": False, "unscored": unscored}
    given, items = [scores[serial] for serial in serials], bank.pool.items
    method = Estimator.from_dict(estimator, population=bank.population)
    theta, se = estimate(items, [serials], [given], method)
    extreme = not any(given) or given == items.max_score[serials].tolist()
    return {"theta": float(theta[0]), "se": float(se[0]), "extreme": extreme, "unscored": unscored}


def _by_serial(bank: BankVersion, responses: list[dict[str, Any]]) -> dict[int, int]:
    scores: dict[int, int] = {}
    errors: list[FieldError] = []
    for index, response in enumerate(responses):
        pointer = f"/responses/{index}"
        try:
            serial = bank.serial(response["item"])
            check_score(bank.entries[serial], response["score"], f"{pointer}/score")
        except NotFound as error:
            errors.append(FieldError(f"{pointer}/item", str(error)))
        except InvalidInput as error:
            errors += error.errors
        else:
            if serial in scores:
                errors.append(FieldError(f"{pointer}/item", "This item is answered twice."))
            scores[serial] = response["score"]
    if errors:
        raise invalid(errors)
    return scores


def _is_scorable(item: dict[str, Any], withdrawn: bool) -> bool:
    status = item.get("status", "active")
    sound = has_estimated_parameters(item) and not withdrawn and not range_faults(item)
    return status == "active" or (status == "retired" and sound)
