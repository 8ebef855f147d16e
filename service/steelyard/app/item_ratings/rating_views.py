"""Live item ratings as the API shows them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.item_ratings import live_ratings
from steelyard.app.service import Service
from steelyard.irt import Items
from steelyard.ratings.items import DifficultyPriors, compute_item_ratings
from steelyard.store.banks import ratings as store


def serialize_ratings(
    service: Service, bank: BankVersion, serials: Sequence[int]
) -> list[dict[str, Any] | None]:
    """Each item's rating, or None if it has no answers. The cost is that of these items alone."""
    entries = [bank.entries[serial] for serial in serials]
    editions = live_ratings.editions(entries)
    evidence = store.read_evidence(service.database, bank.keys, np.array(serials), editions)
    if not len(evidence.item):
        return [None] * len(entries)
    items = Items.from_dicts(entries, metric=bank.settings.get("metric", 1.0))
    found = compute_item_ratings(items, DifficultyPriors.of(entries, bank.population[0]), evidence)
    rows = zip(found.b.tolist(), found.sd.tolist(), found.answers.tolist(), strict=True)
    return [{"b": b, "sd": sd, "answers": answers} if answers else None for b, sd, answers in rows]
