"""Keeps the item evidence equal to what the sessions now say, each response counted once.

A receipt stored with each session records what was counted. After a void, an accepted late answer
or a reopening, that evidence is subtracted and the session's current responses are counted.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from steelyard.app.events.outbox import Event
from steelyard.app.item_ratings import session_evidence
from steelyard.app.item_ratings.live_ratings import RatedBank
from steelyard.app.service import Service
from steelyard.irt.arrays import Bools, Ints
from steelyard.ratings.evidence import decode_cells, match_cells
from steelyard.store.banks import ratings as store
from steelyard.store.banks.ratings import NOT_COUNTED, Receipt, Update
from steelyard.store.sessions.session_record import STEP, Session


class BatchUpdate(NamedTuple):
    """`added` and `removed` hold the serial of each response whose summary may need rewriting."""

    update: Update
    added: Ints
    removed: Ints


def build_update(service: Service, rated: RatedBank, events: Sequence[Event]) -> BatchUpdate:
    new = {event.session.id: event.session for event in events if event.kind == "finished"}
    changed = {
        event.session.id: event.session
        for event in events
        if event.session.id not in new and event.session.ending and event.kind != "remarked"
    }
    outdated = _find_outdated_receipts(service, rated, list(changed.values()))
    sessions = [*new.values(), *(session for session, _ in outdated)]
    counted = [session for session in sessions if session.ending and not session.is_void]
    update, added = session_evidence.weigh(service, rated, counted)
    for session in sessions:
        update.receipts.setdefault(session.id, store.EMPTY_RECEIPT)
    return BatchUpdate(update, added, _subtract_receipts(service, rated, outdated, update))


def _find_outdated_receipts(
    service: Service, rated: RatedBank, sessions: list[Session]
) -> list[tuple[Session, Receipt]]:
    receipts = store.read_receipts(service.database, rated.keys, [s.id for s in sessions])
    outdated = []
    for session, receipt in zip(sessions, receipts, strict=True):
        if receipt is None:
            if session.is_void or session.history["endings"]:
                outdated.append((session, _reconstruct_receipt(service, rated, session)))
        elif session.is_void or not _is_current(service, rated, session, receipt):
            outdated.append((session, receipt))
    return outdated


def _reconstruct_receipt(service: Service, rated: RatedBank, session: Session) -> Receipt:
    """Approximate the receipt of a session that was counted before receipts were stored."""
    log_bytes = session.log_bytes[: session.first_length * STEP.itemsize]
    original = replace(session, log_bytes=log_bytes, amendment_bytes=b"")
    update, _ = session_evidence.weigh(service, rated, [original])
    return update.receipts.get(session.id, store.EMPTY_RECEIPT)


def _is_current(service: Service, rated: RatedBank, session: Session, receipt: Receipt) -> bool:
    """Whether the counted scores are the session's, on the items that are still being rated."""
    steps = _list_counted_steps(service, rated, session, receipt)
    serials: Ints = session.log["item"][steps]
    steps = steps[rated.in_use[serials]]
    responses = session_evidence.extract_responses(service, rated, session)
    _, scores = decode_cells(receipt.cells[steps])
    return np.array_equal(steps, responses.steps) and np.array_equal(scores, responses.score)


def _list_counted_steps(
    service: Service, rated: RatedBank, session: Session, receipt: Receipt
) -> Ints:
    steps: Ints = np.flatnonzero(receipt.cells != NOT_COUNTED)
    return steps[session_evidence.find_current_editions(service, rated, session)[steps]]


def _subtract_receipts(
    service: Service, rated: RatedBank, outdated: list[tuple[Session, Receipt]], update: Update
) -> Ints:
    """Change `update` to remove the receipts' evidence. Return each removed response's serial."""
    rows = [np.zeros(0, store.WINDOW)]
    for session, receipt in outdated:
        steps = _list_counted_steps(service, rated, session, receipt)
        part = np.zeros(len(steps), store.WINDOW)
        part["person"], part["cell"] = receipt.person, receipt.cells[steps]
        part["item"] = session.log["item"][steps]
        rows.append(part)
        if receipt.ability is not None:
            update.add_ability(session.head["uid"], *receipt.ability, weight=-1)
    removed = np.concatenate(rows)
    if any(receipt.ability is None and len(receipt.cells) for _, receipt in outdated):
        _remove_from_window(service, rated, removed, update)
    serials: Ints = removed["item"].astype(np.int64)
    if len(serials):
        distinct, index = np.unique(serials, return_inverse=True)
        stored = match_cells(rated.evidence(service, distinct), index, removed["cell"])
        update.evidence = update.evidence.add_counts(
            stored._replace(item=distinct[stored.item]), -1
        )
    return serials


def _remove_from_window(
    service: Service, rated: RatedBank, removed: store.Rows, update: Update
) -> None:
    """Drop `removed` from the refit window, and give its rows the cells that refits chose."""
    window = rated.select_current_rows(store.read_window(service.database, rated.keys))
    indices = {key: index for index, key in enumerate(removed[["person", "item"]].tolist())}
    is_kept: Bools = np.ones(len(window), bool)
    for row in np.flatnonzero(np.isin(window["person"], removed["person"])).tolist():
        if (index := indices.pop(window[["person", "item"]][row].item(), None)) is not None:
            removed["cell"][index] = window["cell"][row]
            is_kept[row] = False
    update.window = np.concatenate([window[is_kept], update.window])
    update.replaces_window = True
