"""Comparison of a text answer with a key, independent of keyboard and input method."""

import fnmatch
import re
import unicodedata
from functools import lru_cache
from typing import Any

# Full NFKC would also equate 10² with 102, so only presentation variants are folded.
_PRESENTATION_TAGS = (
    *("<wide>", "<narrow>", "<small>", "<vertical>", "<compat>"),
    *("<initial>", "<medial>", "<final>", "<isolated>"),
)
_REPLACEMENTS = {
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
    **dict.fromkeys("\u3002\uff61\u06d4\u0964", "."),
    "\N{ARABIC TATWEEL}": "",
    "\N{ARABIC COMMA}": ",",
    "\N{ARABIC SEMICOLON}": ";",
    "\N{ARABIC QUESTION MARK}": "?",
    "\N{ARABIC PERCENT SIGN}": "%",
}
_UNSPACED_SCRIPTS = "[\u3001-\u30ff\u3400-\u9fff]"
_SPACE_IN_UNSPACED_SCRIPT = re.compile(f"(?<={_UNSPACED_SCRIPTS}) | (?={_UNSPACED_SCRIPTS})")
_TRAILING_PERIOD = re.compile(r"(?<=[^.]) ?\.$")


@lru_cache(maxsize=4096)
def _fold_character(character: str) -> str:
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    if character.isdecimal():
        return str(int(character))
    if unicodedata.category(character) == "Cf":  # direction marks, joiners, soft hyphens
        return ""
    if unicodedata.decomposition(character).startswith(_PRESENTATION_TAGS):
        return unicodedata.normalize("NFKC", character)
    return character


def normalize_text(text: str) -> str:
    """Remove differences of width, digit script, quotation marks, spacing and invisible marks."""
    if text.isascii():
        return " ".join(text.split())
    folded = unicodedata.normalize("NFC", "".join(map(_fold_character, text)))
    return _SPACE_IN_UNSPACED_SCRIPT.sub("", " ".join(folded.split()))


def is_text_correct(content: dict[str, Any], answer: str) -> bool:
    """Return whether the first key entry that matches `answer` is a correct one.

    A trailing period is significant only if an entry lists it.
    """
    case_sensitive, wildcards = content.get("case_sensitive"), content.get("wildcards")

    # The uppercase form of ß is SS.
    fold_case = str.casefold if answer.isupper() else _fold_case

    def fold_text(text: str) -> str:
        return normalize_text(text) if case_sensitive else fold_case(normalize_text(text))

    def find_match(folded_answer: str, entries: list[tuple[str, bool]]) -> tuple[str, bool] | None:
        matches = _matches_pattern if wildcards else str.__eq__
        return next((entry for entry in entries if matches(folded_answer, entry[0])), None)

    entries = [
        (fold_text(entry), True) if isinstance(entry, str) else (fold_text(entry["text"]), False)
        for entry in content["key"]
    ]
    folded_answer = fold_text(answer)
    exact_match = find_match(folded_answer, entries)
    # An incorrect catch-all pattern must not match "Paris." before the period is removed.
    if exact_match and (exact_match[1] or exact_match[0] == folded_answer):
        return exact_match[1]
    if not case_sensitive:
        entries = [(_TRAILING_PERIOD.sub("", text), correct) for text, correct in entries]
    lenient_match = find_match(_TRAILING_PERIOD.sub("", folded_answer).rstrip(), entries)
    return lenient_match is not None and lenient_match[1]


def _fold_case(text: str) -> str:
    """Keep ß, which casefold turns into ss: Masse is not Maße."""
    return "ß".join(part.casefold() for part in text.lower().split("ß"))


def _matches_pattern(text: str, pattern: str) -> bool:
    """Return whether `text` matches `pattern`, in which * is the only wildcard."""
    return fnmatch.fnmatchcase(text, re.sub(r"[?[]", r"[\g<0>]", pattern))
