"""Submitting and running the training of a predictor. The trainer is imported on first use."""

from typing import TYPE_CHECKING

from steelyard.app import jobs
from steelyard.app.banks import bank_queries
from steelyard.app.caller import Caller
from steelyard.app.predictors.predictor_registry import require_unused_name, serialize_version
from steelyard.app.service import Service
from steelyard.errors import InvalidInput
from steelyard.store import predictors as store
from steelyard.store.records import Record

if TYPE_CHECKING:
    pass


def request_training(
    service: Service, caller: Caller, name: str, asked: Record, *, create_only: bool = False
) -> Record:
    """`asked` has passed `TrainingSchema`, or has `file`, in base64, in place of rows."""
    if create_only:
        require_unused_name(service, caller.tenant, name)
    if "bank" in asked and bank_queries.find(service, caller.tenant, asked["bank"]) is None:
        raise InvalidInput.at("/bank", str(bank_queries.missing(asked["bank"])))
    if asked.get("embedding") and not service.settings.encoder:
        raise InvalidInput.at("/embedding", "The operator has not set STEELYARD_ENCODER.")
    payload = {"name": name, "by": caller.id, "asked": asked, "create_only": create_only}
    return jobs.submit(service, caller.tenant, "training", payload)


def run_training(service: Service, tenant: str, payload: Record, progress: jobs.Progress) -> Record:
    from steelyard.app.predictors.predictor_training import train_and_store
    from steelyard.reports.prediction import render_prediction_report

    caller, name = Caller.system(tenant, payload["by"]), payload["name"]
    predictor, entry = train_and_store(
        service,
        caller,
        name,
        payload["asked"],
        progress,
        create_only=payload.get("create_only", False),
    )
    described = serialize_version(name, entry, entry["versions"][0]) | predictor.evidence
    return described | {"report_html": render_prediction_report(predictor)}


def retrain_from_bank(service: Service, tenant: str, predictor: str, bank: str) -> Record:
    """Submit a training, with the options of the last one if that learnt from a bank too."""
    entry = store.find_predictor_entry(service.database, tenant, predictor)
    options = entry["training"] if entry and "bank" in entry["training"] else {}
    caller = Caller.system(tenant, "retraining")
    return request_training(service, caller, predictor, options | {"bank": bank})


def train_now(service: Service, tenant: str, name: str, bank: str) -> Record:
    """Train from a bank in this process, with no job."""
    from steelyard.app.predictors.predictor_training import train_and_store

    caller = Caller.system(tenant, "training")
    _, entry = train_and_store(service, caller, name, {"bank": bank}, lambda share: None)
    return serialize_version(name, entry, entry["versions"][0])
