"""Training a predictor from rows, a file or a bank, and storing it as the newest version."""

import base64
from dataclasses import fields, replace
from statistics import fmean

from steelyard.app import audit
from steelyard.app.banks import bank_queries
from steelyard.app.caller import Caller
from steelyard.app.jobs import Progress
from steelyard.app.predictors import predictor_links
from steelyard.app.predictors.inference import load_configured_encoder
from steelyard.app.predictors.item_rows import described
from steelyard.app.predictors.predictor_registry import require_unused_name
from steelyard.app.predictors.training_records import rows_of, training_records
from steelyard.app.predictors.training_tables import TableFile, training_rows
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.errors import InvalidInput
from steelyard.irt.item_status import is_calibrated
from steelyard.prediction import AnfisSettings, Options, Predictor, Rows, train
from steelyard.prediction.training.options import MIN_TRAINING_ROWS
from steelyard.store import predictors as store
from steelyard.store.records import Record

_SUMMARY = ("target", "model", "rows", "efficiency", "r2", "rmse", "mae", "beats_mean")


def train_and_store(
    service: Service,
    caller: Caller,
    name: str,
    asked: Record,
    progress: Progress,
    *,
    create_only: bool = False,
) -> tuple[Predictor, Record]:
    """Nothing is stored until training has succeeded, so the version in use serves on."""
    chosen = {field.name: asked[field.name] for field in fields(Options) if field.name in asked}
    chosen["anfis"] = AnfisSettings(**asked.get("anfis", {}))
    options = Options(**chosen)
    notes = []
    if "bank" in asked:
        rows, target, options = _bank_rows(service, caller.tenant, asked["bank"], options)
    elif "file" in asked:
        file = TableFile(
            base64.b64decode(asked["file"]),
            asked.get("encoding"),
            asked.get("sheet"),
            asked.get("missing", ()),
        )
        rows, target, options = training_rows(file, asked.get("target"), options)
        notes = file.table.notes
    else:
        target = asked["target"]
        rows = training_records(asked["rows"], target, options)
    encoder = load_configured_encoder(service) if asked.get("embedding") else None
    predictor = train(rows, target, options, encoder=encoder, progress=progress)
    predictor.evidence["notes"][:0] = notes
    if predictor.embedding:
        # The operator's folders are none of a tenant's business.
        predictor.embedding["name"] = predictor.embedding["name"].rstrip("/").rpartition("/")[2]
    if create_only:
        require_unused_name(service, caller.tenant, name)
    predictor_links.check_new_version(service, caller.tenant, name, predictor)
    summary = {key: predictor.evidence[key] for key in _SUMMARY}
    summary |= {"bank": asked.get("bank"), "trained_at": rfc3339(service.clock())}
    training = {key: value for key, value in asked.items() if key not in ("rows", "file")}
    data = predictor.to_data()
    entry = store.add_version(service.database, caller.tenant, name, data, summary, training)
    audit.record(
        service, caller, "predictor.trained", name, version=entry["versions"][0]["version"]
    )
    return predictor, entry


def _bank_rows(
    service: Service, tenant: str, name: str, options: Options
) -> tuple[Rows, str, Options]:
    bank = bank_queries.get(service, tenant, name)
    known = [
        (i, described(i)) for i in bank_queries.iterate_items(service, bank) if is_calibrated(i)
    ]
    known = [(item, row) for item, row in known if row]
    if len(known) < MIN_TRAINING_ROWS:
        raise InvalidInput.at(
            "/bank",
            f"Training needs {MIN_TRAINING_ROWS} calibrated, active items with features, tags or "
            f"content, and the bank {name!r} has {len(known)}.",
        )
    columns = dict(rows_of([row for _, row in known]).columns)
    target, group = ("difficulty" + "'" * ("difficulty" in columns), "item set")
    columns[target] = [item["b"] if "b" in item else fmean(item["steps"]) for item, _ in known]
    sets = [item.get("set") for item, _ in known]
    if options.group is None and any(sets) and len(set(sets) - {None}) + sets.count(None) >= 5:
        columns[group], options = sets, replace(options, group=group)
    rows = Rows(columns, len(known), lambda row, column: f"item {known[row][0]['id']!r}, {column}")
    return rows, target, options
