"""A bank version with its items' live ratings, as one worker last read them."""

import threading
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from steelyard.app.banks import bank_version
from steelyard.app.banks.bank_version import BankVersion, Item
from steelyard.app.service import Service
from steelyard.irt.arrays import Bools, Ints
from steelyard.ratings import Normal, Population, PromotionRule, Ratings
from steelyard.ratings.evidence import Evidence
from steelyard.ratings.items import DifficultyPriors, compute_item_ratings
from steelyard.ratings.testlets import Testlets
from steelyard.store.banks import ratings as store

REFRESH_SECONDS = 1.0
_BYTES_PER_ITEM = 80


class RatedBank:
    """Arrays are indexed by serial. `live`, `answers` and `scale` are as of the last `refresh`."""

    def __init__(self, bank: BankVersion) -> None:
        entries = bank.entries
        self.keys = bank.keys
        self.stated_population = Population(*bank.population)
        self.items = bank.pool.items
        self.priors = DifficultyPriors.of(entries, self.stated_population.mean)
        self.editions: Ints = editions(entries)
        is_trial: Bools = np.fromiter((entry.get("status") == "trial" for entry in entries), bool)
        self.active = bank.pool.active
        self.in_use = self.active | is_trial
        self.trials: Ints = np.flatnonzero(is_trial)
        self.testlets = Testlets(entries, is_trial)
        scored_sets = {entries[serial].get("set") for serial in np.flatnonzero(self.active)} - {
            None
        }
        # Pretest items that share no testlet with an active item.
        self.independent_trials: Ints = self.trials[
            np.array(
                [entries[serial].get("set") not in scored_sets for serial in self.trials], bool
            )
        ]
        self.field_test: dict[str, Any] = bank.settings.get("field_test") or {}
        self.rule = PromotionRule(
            **{k: v for k, v in self.field_test.items() if hasattr(PromotionRule, k)}
        )
        self.live = Normal(self.priors.mean.copy(), self.priors.sd.copy())
        self.answers = np.zeros(len(entries), np.int64)
        self.scale: dict[str, Any] = {}
        self._revision = 0
        self._read_at = -np.inf
        self._update_lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_ITEM * len(self.items) + self.testlets.nbytes

    @property
    def population(self) -> Population:
        """Of those who meet items with no frozen scale to measure them by, as in practice."""
        return Population(*self.scale.get("population", self.stated_population))

    def refresh(self, service: Service, max_age: float = REFRESH_SECONDS) -> RatedBank:
        """Read the ratings that have changed, unless that was done a moment ago."""
        now = service.clock()
        if 0 <= now - self._read_at < max_age:
            return self
        if self._revision:
            self._read_at = now  # Other requests go on with what there is.
        base_revision = self._revision
        found = store.read_changes(service.database, self.keys, base_revision)
        rows = self.select_current_rows(found.summaries)
        at = rows["item"]
        ratings = self.priors.take(at).given(rows["precision"], rows["pull"])
        with self._update_lock:
            # A concurrent refresh may have applied a later revision.
            if self._revision == base_revision or self._revision < found.revision:
                self.live.mean[at], self.live.sd[at] = ratings
                self.answers[at] = rows["answers"]
                self._revision, self.scale, self._read_at = found.revision, found.scale, now
        return self

    def select_current_rows(self, rows: store.Rows) -> store.Rows:
        """The rows whose `item` and `edition` are those of this bank version."""
        serials: Ints = rows["item"]
        is_known: Bools = serials < len(self.items)
        current: Ints = self.editions.take(serials, mode="clip")
        stored: Ints = rows["edition"]
        is_current: Bools = stored == current
        return rows[is_known & is_current]

    def evidence(self, service: Service, serials: Ints) -> Evidence:
        return store.read_evidence(service.database, self.keys, serials, self.editions[serials])

    def rate(self, serials: Ints, evidence: Evidence) -> Ratings:
        return compute_item_ratings(self.items[serials], self.priors.take(serials), evidence)

    def exact(self, service: Service, serials: Ints) -> Ratings:
        """Ratings from all the evidence that there is now."""
        return self.rate(serials, self.evidence(service, serials))


def of(service: Service, bank: BankVersion) -> RatedBank:
    rated: RatedBank | None = bank.plans.get("ratings")
    if rated is None:
        rated = bank.plans["ratings"] = RatedBank(bank)
        bank_version.remember(service, bank)
    return rated


def editions(entries: Sequence[Item]) -> Ints:
    """Numbers that change with an item's content or highest score, but not with its parameters."""
    marks = (f"{entry.get('content')}:{len(entry.get('steps', (0,)))}" for entry in entries)
    return np.fromiter((zlib.crc32(mark.encode()) for mark in marks), np.int64)
