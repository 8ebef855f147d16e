"""Merging an uploaded question into the stored one, member by member."""

import html
from collections.abc import Callable

from steelyard.app.authoring.field_merge import FieldMerger
from steelyard.app.authoring.question_similarity import (
    MIN_OVERLAP,
    compute_overlap,
    count_media,
    differs_by_typos,
    tokenize_text,
)
from steelyard.app.banks import provenance
from steelyard.app.banks.bank_version import Item

_TEXT_FIELDS = ("stem", "passage", "text", "feedback")
_FLAGS = ("shuffle", "case_sensitive", "wildcards")
_MERGED_WITH_KEY = ("format", "type", "options", "key")


def merge_content(merger: FieldMerger, stored: Item, stated: Item, states_flags: bool) -> Item:
    """`states_flags`: the file's format has the flags, so an absent one is false."""
    stored, stated = _align_formats(stored, stated)
    merged = {name: value for name, value in stored.items() if name not in _MERGED_WITH_KEY}
    absent_flags = {flag: None for flag in _FLAGS if states_flags and stored.get(flag)}
    for name, value in (absent_flags | stated).items():
        if name == "audio" and "audio" in stored:
            value = stored["audio"] | value
        if name not in _MERGED_WITH_KEY and merger.accept_value(
            f"content.{name}", stored.get(name), value
        ):
            merged[name] = value
    merged["format"] = stated.get("format", stored.get("format"))
    if "options" in stored:
        merged |= _merge_choices(merger, stored, stated)
    else:
        is_accepted = merger.accept_key(stored["key"], stated["key"])
        merged |= {name: (stated if is_accepted else stored)[name] for name in ("type", "key")}
    if merged["type"] != "numeric":
        merged.pop("units", None)
    if count_media(merged) < count_media(stored):
        merger.add_conflict("content", "The file's text lacks an image of the stored question.")
    return {name: value for name, value in merged.items() if value is not None}


def _merge_choices(merger: FieldMerger, stored: Item, stated: Item) -> Item:
    """Return the type, options and key. Keys are compared as options, not as labels."""
    stored_by_stated_id = _pair_options(stored["options"], stated["options"])
    options = [stored_by_stated_id.get(option["id"], {}) | option for option in stated["options"]]
    stored_texts = [stored_by_stated_id.get(o["id"], o) | {"id": o["id"]} for o in options]
    stated_key = provenance.get_key_value(stated | {"options": stored_texts})
    is_key_accepted = merger.accept_key(provenance.get_key_value(stored), stated_key)
    if not is_key_accepted:
        # The next upload of this file is compared with the option texts that it has now.
        respelled = {"content.key": provenance.get_key_value(stated)}
        merger.record = provenance.add_superseded(merger.record, respelled)
    keyed = stated if is_key_accepted else stored
    if merger.accept_value("content.options", stored["options"], options):
        new_ids = {option["id"]: stated_id for stated_id, option in stored_by_stated_id.items()}
        key = keyed["key"] if is_key_accepted else _relabel_key(keyed["key"], new_ids)
    else:
        options = stored["options"]
        new_ids = {stated_id: option["id"] for stated_id, option in stored_by_stated_id.items()}
        key = _relabel_key(keyed["key"], new_ids) if is_key_accepted else keyed["key"]
    if key is None:
        merger.add_conflict("content.options", "The options and the key no longer fit together.")
        return {name: stated[name] for name in ("type", "options", "key")}
    return {"type": keyed["type"], "options": options, "key": key}


def _relabel_key(key: str | list[str], new_ids: dict[str, str]) -> str | list[str] | None:
    if isinstance(key, str):
        return new_ids.get(key)
    return [new_ids[option_id] for option_id in key] if new_ids.keys() >= set(key) else None


def _pair_options(stored: list[Item], stated: list[Item]) -> dict[str, Item]:
    """Return the stored option for each stated id: equal texts first, then similar ones."""
    if [option["text"] for option in stored] == [option["text"] for option in stated]:
        return {new["id"]: old for old, new in zip(stored, stated, strict=True)}
    old_tokens, new_tokens = (
        [tokenize_text(option["text"], False) for option in options] for options in (stored, stated)
    )
    scores = [
        (old["text"] == new["text"], compute_overlap(old_tokens[i], new_tokens[j]), i == j, i, j)
        for i, old in enumerate(stored)
        for j, new in enumerate(stated)
    ]
    pairs: dict[str, Item] = {}
    for is_equal, overlap, is_same_position, i, j in sorted(scores, reverse=True):
        is_free = stated[j]["id"] not in pairs and stored[i] not in pairs.values()
        if is_free and (
            is_equal
            or overlap >= MIN_OVERLAP
            or (is_same_position and differs_by_typos(old_tokens[i], new_tokens[j]))
        ):
            pairs[stated[j]["id"]] = stored[i]
    return pairs


def _align_formats(stored: Item, stated: Item) -> tuple[Item, Item]:
    """Return both in one format: the file's, unless a text that it omits needs HTML."""
    if (stored.get("format") == "html") == (stated.get("format") == "html"):
        return stored, stated
    if stated.get("format") == "html":
        return _convert_texts(stored, _escape_text, "html"), stated
    omitted = [stored.get(name, "") for name in ("passage", "feedback") if name not in stated]
    omitted += [option.get("feedback", "") for option in stored.get("options", ())]
    if any("<" in text for text in omitted):
        return stored, _convert_texts(stated, _escape_text, "html")
    return _convert_texts(stored, html.unescape, None), stated


def _escape_text(text: str) -> str:
    return html.escape(text, quote=False).replace("\n", "<br>")


def _convert_texts(content: Item, convert: Callable[[str], str], format: str | None) -> Item:
    def convert_part(part: Item) -> Item:
        return part | {name: convert(part[name]) for name in _TEXT_FIELDS if name in part}

    converted = convert_part(content) | {"format": format}
    if "options" in content:
        converted["options"] = [convert_part(option) for option in content["options"]]
    return converted
