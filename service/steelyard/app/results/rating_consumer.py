"""The outbox consumer that applies finished sessions to the live item ratings."""

import numpy as np

from steelyard.app.banks import bank_queries
from steelyard.app.events.outbox import Batch
from steelyard.app.item_ratings import evidence_updates, live_ratings, promotion
from steelyard.app.item_ratings.live_ratings import RatedBank
from steelyard.app.results import learner_corrections
from steelyard.app.service import Service
from steelyard.irt.arrays import Ints
from steelyard.ratings import ResponseLog
from steelyard.ratings.evidence import Evidence
from steelyard.ratings.scale import FIRST_REFIT_SIZE, refit_scale, schedule_next_refit
from steelyard.store.banks import ratings as store
from steelyard.store.banks.ratings import Update

# Selection needs no finer news of an item than each further hundredth of its answers.
_NEWS = 0.01


def consume(service: Service, batch: Batch) -> None:
    """Apply a batch's sessions to the ratings exactly once, and promote what the policy allows."""
    bank = bank_queries.find(service, batch.bank.tenant, batch.bank.name) if batch.events else None
    if bank is None or bank.keys.tag != batch.bank.keys.tag:
        return
    rated = live_ratings.of(service, bank).refresh(service, max_age=0)
    # Counting a session reads its learner's history, and so may removing a voided one. Both
    # corrections precede the cursor's move, so that a crash repeats them.
    voids = [event for event in batch.events if event.session.is_void]
    others = [event for event in batch.events if not event.session.is_void]
    learner_corrections.apply_corrections(service, others)
    update, watched, removed = evidence_updates.build_update(service, rated, batch.events)
    learner_corrections.apply_corrections(service, voids)
    added = np.bincount(watched, minlength=len(rated.items))
    rng = np.random.default_rng(rated.answers.sum() + len(watched))
    serials = np.flatnonzero(added)
    serials = serials[added[serials] >= _NEWS * rated.answers[serials] * rng.random(len(serials))]
    serials = np.union1d(serials, removed)
    if len(update.window):
        serials = np.union1d(serials, _refit_if_due(service, rated, update))
    ready = _summarise(service, rated, update, serials)
    applied = store.apply_update(service.database, bank.keys, batch.cursor, update, rated.editions)
    if applied and len(ready) and rated.field_test.get("auto_promote"):
        promotion.promote_automatically(service, bank, ready)


def _refit_if_due(service: Service, rated: RatedBank, update: Update) -> Ints:
    """Change the update to move the window's answers to their new cells. Returns their items."""
    stored_size = (
        0 if update.replaces_window else store.read_window_length(service.database, rated.keys)
    )
    size = stored_size + len(update.window)
    if size < rated.scale.get("due", FIRST_REFIT_SIZE):
        return np.zeros(0, np.int64)
    rows = update.window
    if stored_size:
        rows = np.concatenate([store.read_window(service.database, rated.keys), rows])
    rows = rated.select_current_rows(rows)
    window_serials: Ints = rows["item"]
    rows = rows[rated.in_use[window_serials]]
    rows = rows[np.argsort(rows["person"], kind="stable")]
    serials, item = np.unique(rows["item"].astype(np.int64), return_inverse=True)
    person = np.unique(rows["person"], return_inverse=True)[1]
    log = ResponseLog(person, item, rows["score"].astype(np.int64))
    other = _evidence(service, rated, update, serials).add_counts(
        Evidence.tally(item, rows["cell"]), -1
    )
    population = rated.population
    if found := refit_scale(
        rated.items[serials], rated.priors.take(serials), log, other, population
    ):
        cells, population = found
        moved = Evidence.tally(rows["item"], cells).add_counts(
            Evidence.tally(rows["item"], rows["cell"]), -1
        )
        update.evidence = update.evidence.add_counts(moved)
        rows["cell"] = cells
    due, afresh = schedule_next_refit(size)
    update.window, update.replaces_window = rows[:0] if afresh else rows, True
    update.scale = {"population": tuple(population), "due": due}
    refitted: Ints = serials if found else serials[:0]
    return refitted


def _summarise(service: Service, rated: RatedBank, update: Update, serials: Ints) -> Ints:
    """Put these items' summaries in the update. Returns the ready trial items among them."""
    if not len(serials):
        return serials
    ratings = rated.rate(serials, _evidence(service, rated, update, serials))
    update.summaries = rows = np.zeros(len(serials), store.SUMMARY)
    rows["item"], rows["edition"] = serials, rated.editions[serials]
    for name in ("answers", "precision", "pull"):
        rows[name] = getattr(ratings, name)
    ready = np.array(rated.rule.judge(ratings)) == "ready"
    return np.compress(ready & ~rated.active[serials], serials)


def _evidence(service: Service, rated: RatedBank, update: Update, serials: Ints) -> Evidence:
    """The evidence of these sorted items as it will be after the update."""
    wanted = np.isin(update.evidence.item, serials)
    item, cell, count = (column[wanted] for column in update.evidence)
    return rated.evidence(service, serials).add_counts(
        Evidence(np.searchsorted(serials, item), cell, count)
    )
