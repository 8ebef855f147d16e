"""Putting results right when an item or a session proves faulty. Originals are always kept."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from steelyard.app import audit, jobs
from steelyard.app.banks import bank_edits, bank_queries, provenance
from steelyard.app.banks.bank_edits import Edit
from steelyard.app.banks.bank_version import REMOVED, BankVersion
from steelyard.app.caller import Caller
from steelyard.app.designs import compiled_tests
from steelyard.app.results import records, rescoring
from steelyard.app.service import Service
from steelyard.app.sessions import lifecycle, step_commits
from steelyard.app.sessions.lifecycle import Sitting
from steelyard.app.sessions.modes import adaptive_mode
from steelyard.errors import Conflict, InvalidInput, Unavailable
from steelyard.store import audit as audit_store
from steelyard.store.banks import bank_store, designs
from steelyard.store.sessions import session_store as store
from steelyard.store.sessions.session_record import PRETEST, UNSCORED, Session

_ATTEMPTS = 10


def withdraw(service: Service, caller: Caller, name: str, item_id: str) -> BankVersion:
    """Retire an item. Running sessions stop giving it and stop counting it."""

    change = partial(_withdraw_item, item_id=item_id)
    return bank_edits.edit(service, caller, name, change, "bank.item_withdrawn")


def _withdraw_item(edit: Edit, item_id: str) -> None:
    edit.withdraw(item_id)
    if edit.entries[edit.withdrawn[-1]].get("status") != REMOVED:
        edit.update(item_id, {"status": "retired"})


def correct(service: Service, caller: Caller, name: str, request: dict[str, Any]) -> dict[str, Any]:
    """Commit the corrected bank together with the job that reissues finished results.

    Sessions running on the old key stop counting the item, so none can slip between the two.
    """
    is_rekey = request["action"] == "rekey"
    job: dict[str, Any] = {}
    report: dict[str, Any] = {}

    def change(edit: Edit) -> None:
        payload = {**request, "bank": name, "version": edit.version, "by": caller.id}
        if is_rekey:
            content = _rekey_item(edit, request["item"], request["key"])
            reset = request.get("parameters") == "reset"
            report["parameters"] = _settle_parameters(edit, request["item"], content, reset)
            payload |= rescoring.describe_key(content) | {"report": report}
        else:
            _withdraw_item(edit, request["item"])
        jobs.check_quota(service, caller.tenant)
        edit.corrected_serial = serial = edit.withdrawn[-1]
        payload.setdefault("from_version", edit.provenance[serial].get("first_version", 1))
        job.update(jobs.build_job(jobs.CORRECTION, payload))
        edit.job = job

    action = "bank.item_rekeyed" if is_rekey else "bank.item_withdrawn"
    bank_edits.edit(service, caller, name, change, action)
    return jobs.serialize_new_job(job, caller.tenant, service.clock()) | report


def _rekey_item(edit: Edit, item_id: str, key: Any) -> dict[str, Any]:
    """Set the key, and return the content."""
    item = edit.resolve_content(edit.entry(item_id))
    if "content" not in item:
        raise InvalidInput.at("/action", "This item has no key here. It can only be dropped.")
    rekeyed = edit.update(item_id, {"content": item["content"] | {"key": key}})
    content: dict[str, Any] = rekeyed["content"]
    edit.withdraw(item_id)
    return content


def _settle_parameters(
    edit: Edit, item_id: str, content: dict[str, Any], reset: bool
) -> dict[str, Any]:
    """Revert or reset a rekeyed item's parameters. Returns which it now has, and why."""
    serial = edit.withdrawn[-1]
    record, snapshot = provenance.revert_estimate(edit.provenance[serial], content)
    if reset:
        # A later rekey must not restore the discarded parameters.
        record = {k: v for k, v in record.items() if k not in ("estimated_key", "snapshots")}
        snapshot = {"status": "trial"}
    edit.provenance[serial] = record
    if snapshot is not None:
        _apply_snapshot(edit, item_id, snapshot)
        outcome = "trial" if snapshot.get("status") == "trial" else "restored"
        reason = "reset_requested" if reset else "estimated_under_other_key"
    elif record.get("estimated_key"):
        outcome, reason = "kept", "estimated_under_this_key"
    else:
        entry = edit.entry(item_id)
        is_guess = entry.get("status") == "trial" or entry.get("predicted")
        outcome, reason = "kept", "not_estimated" if is_guess else "uploaded"
    entry = edit.entry(item_id)
    return {
        "outcome": outcome,
        "reason": reason,
        "status": entry.get("status", "active"),
        "values": {field: entry[field] for field in provenance.PARAMETER_FIELDS if field in entry},
    }


def _apply_snapshot(edit: Edit, item_id: str, snapshot: dict[str, Any]) -> None:
    changes = dict.fromkeys(provenance.PARAMETER_FIELDS) | snapshot | {"status": "retired"}
    was_pretest = snapshot.get("status") == "trial"
    if (status := edit.entry(item_id).get("status", "active")) != "retired":
        changes["status"] = "trial" if was_pretest else status
    elif was_pretest:
        changes["predicted"] = True
    edit.update(item_id, changes)


def reissue(
    service: Service, tenant: str, asked: dict[str, Any], progress: Callable[[float], None]
) -> dict[str, Any]:
    """The job. It changes only what is still wrong, so running it again is harmless."""
    bank = bank_queries.get(service, tenant, asked["bank"])
    serial = bank.serials[asked["item"]]
    uids = bank_store.list_test_uids(service.database, bank.keys)
    total = sum(designs.read_test_totals(service.database, bank.keys, uid)[0] for uid in uids)
    corrected = 0
    for index, session in enumerate(records.of_bank(service, bank)):
        if index % 500 == 0:
            progress(min(index / max(total, 1), 1.0))
        if asked["from_version"] <= session.head["bank_version"] < asked["version"]:
            corrected += _reissue_one(service, session, serial, asked)
    counts = {"bank_version": asked["version"], "sessions": total, "corrected": corrected}
    return {**counts, **asked.get("report", {})}


def _reissue_one(
    service: Service, session: Session | None, serial: int, asked: dict[str, Any]
) -> bool:
    while session is not None and session.ending is not None and session.result is not None:
        log, scores = session.log, session.compute_corrected_scores()
        indices = np.flatnonzero((log["item"] == serial) & (scores != UNSCORED)).tolist()
        is_drop, unreached = asked["action"] == "drop", session.unreached
        drops_penalty = is_drop and serial in unreached
        if session.is_void or not (indices or drops_penalty):
            break
        plan = compiled_tests.of(service, session)
        new = {
            index: UNSCORED
            if is_drop
            else rescoring.rescore_step(service, plan, session, index, asked)
            for index in indices
        }
        changed = [index for index in indices if new[index] != scores[index]]
        if not (changed or drops_penalty):
            break
        scores[changed] = [new[index] for index in changed]
        amendment = {field: asked[field] for field in ("action", "item", "reason", "by")}
        if drops_penalty:
            amendment["unreached"] = unreached = [other for other in unreached if other != serial]
        # A trial answer counts for calibration only, so the result stands as it is.
        counts = drops_penalty or not (log["flags"][changed] & PRETEST).all()
        result = session.result
        if counts:
            result = adaptive_mode.recompute_result(plan, session, scores, unreached)
            result["corrected"] = True
        amendment |= {
            "at": service.clock(),
            "scores": [[index + 1, new[index]] for index in changed],
            "result": result,
        }
        if (
            bank_store.read_last_correction_version(service.database, session.keys, serial)
            > asked["version"]
        ):
            raise Conflict("A later correction of this item has taken this one's place.")
        if store.amend_session(
            service.database, session, amendment, "corrected" if counts else "remarked"
        ):
            return counts
        session = lifecycle.find(service, session.id)
    return False


def void(service: Service, caller: Caller, session_id: str, reason: str) -> Sitting:
    """End a session if need be, and take its result out of force, calibration included."""
    for _ in range(_ATTEMPTS):
        session = lifecycle.read(service, caller.tenant, session_id)
        plan, now = compiled_tests.of(service, session), service.clock()
        if session.ending is None and not step_commits.close(service, plan, session, "voided", now):
            continue
        if session.is_void:
            service.database.confirm(session.keys.prefix)
            _audit_void(service, caller.tenant, session)
            return Sitting(plan, session)
        result = {"status": "void", "theta": None, "se": None}
        amendment = {"action": "void", "reason": reason, "by": caller.id, "at": now}
        if store.amend_session(
            service.database, session, {**amendment, "result": result}, "voided"
        ):
            _audit_void(service, caller.tenant, session)
            return Sitting(plan, session)
    raise Unavailable("Other requests keep changing this session.")


def _audit_void(service: Service, tenant: str, session: Session) -> None:
    """Idempotent, so that the retry of an interrupted request still writes the entry."""
    amendment = next(entry for entry in session.amendments if entry["action"] == "void")
    if service.clock() - amendment["at"] < audit_store.IDEMPOTENCY_SECONDS:
        entry = audit.build_entry(amendment["at"], amendment["by"], "session.voided", session.id)
        audit_store.append_entry_once(service.database, tenant, entry, f"void:{session.id}")
