"""Ids for questions and options that their file does not identify."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable

from steelyard.formats.banks.bank_file import BankFile, Item

_DIGEST_BYTES = 5


def compute_question_digest(content: Item) -> str:
    """Hash the displayed content only, so that editing the key or feedback keeps the digest."""
    options = [option["text"] for option in content.get("options", ())]
    audio = content.get("audio", {}).get("source")
    displayed_json = json.dumps([content.get("passage"), content["stem"], options, audio])
    return hashlib.blake2s(displayed_json.encode(), digest_size=_DIGEST_BYTES).hexdigest()


def compute_option_ids(texts: Iterable[str]) -> list[str]:
    """Hash each text to a unique id that does not reveal the options' order."""
    ids: list[str] = []
    for text in texts:
        option_id = text
        while (option_id := hashlib.blake2s(option_id.encode(), digest_size=3).hexdigest()) in ids:
            continue
        ids.append(option_id)
    return ids


def assign_digest_ids(bank: BankFile) -> None:
    """Replace positional ids by `q-DIGEST`, which is unique across files and survives reordering.

    Call this after joining, which matches by position. A row without a question keeps its row
    number, because nothing else identifies it.
    """
    if "generated" not in bank.id_origins.values():
        return
    new_ids: dict[str, str] = {}
    digest_counts: Counter[str] = Counter()
    for item in bank.items:
        if bank.id_origins.get(item["id"]) != "generated":
            continue
        try:
            digest = compute_question_digest(item["content"])
        except KeyError, TypeError, AttributeError:
            continue  # No content, or malformed content that validation reports.
        digest_counts[digest] += 1
        suffix = f"-{digest_counts[digest]}" if digest_counts[digest] > 1 else ""
        new_ids[item["id"]] = f"q-{digest}{suffix}"
    bank.rename_items(new_ids)
