"""Whether two contents are the same question, allowing for corrections."""

import html
import re
import unicodedata
import zlib
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

from steelyard.app.banks.bank_version import Item
from steelyard.app.banks.provenance import get_key_value
from steelyard.formats.banks.generated_ids import compute_question_digest

type Tokens = tuple[str, ...]

MAX_TYPOS = 3
MIN_OVERLAP = 0.5
# SequenceMatcher is quadratic, so longer differing spans count as different.
_MAX_COMPARED_TOKENS, _MAX_TYPO_LENGTH = 1000, 60
_TOKEN = re.compile(r"\d+|[^\W\d]+|[-+*/^=<>%×÷−≤≥≠√]")  # noqa: RUF001
_DATA_URI = re.compile(r"data:(?:image|audio)/[^\s\"'<>]+")
_TAG = re.compile(r"<[^<>]*>")


@dataclass(frozen=True)
class Question:
    """The comparable parts of a content. Each image or sound is one numeric token."""

    digest: str
    stem: Tokens
    passage: Tokens
    options: tuple[Tokens, ...]
    answer: Tokens

    @classmethod
    def from_content(cls, content: Item) -> Question:
        is_html = content.get("format") == "html"
        audio = content.get("audio", {}).get("source", "")
        return cls(
            compute_question_digest(content),
            tokenize_text(f"{content['stem']} {audio}", is_html),
            tokenize_text(content.get("passage", ""), is_html),
            tuple(tokenize_text(option["text"], is_html) for option in content.get("options", ())),
            tokenize_text(" ".join(map(str, get_key_value(content))), is_html),
        )


def count_media(content: Item) -> int:
    parts = (content, *content.get("options", ()))
    texts = (value for part in parts for value in part.values() if isinstance(value, str))
    return sum(text.count('"data:image/') for text in texts)


def tokenize_text(text: str, is_html: bool) -> Tokens:
    media = [str(zlib.crc32(uri.encode())) for uri in _DATA_URI.findall(text)]
    text = _DATA_URI.sub("", text)
    words = html.unescape(_TAG.sub(" ", text)) if is_html else text
    return (*_TOKEN.findall(words.casefold()), *media)


def differs_by_typos(old: Tokens, new: Tokens, strict: bool = False) -> bool:
    """Return whether at most `MAX_TYPOS` words are respelled, added or dropped, and no number.

    `strict` rejects respellings that often give another word, such as Hund/Mund and he/she.
    """
    if old == new:
        return True
    old, new = _strip_common_ends(old, new)
    if max(len(old), len(new)) > _MAX_COMPARED_TOKENS:
        return False
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    spans = [(old[i:j], new[k:m]) for tag, i, j, k, m in opcodes if tag != "equal"]
    return len(spans) <= MAX_TYPOS and all(
        _is_typo(*span) and not (strict and _is_minimal_pair(*span)) for span in spans
    )


def _strip_common_ends(old: Tokens, new: Tokens) -> tuple[Tokens, Tokens]:
    for _ in range(2):
        pairs = enumerate(zip(old, new, strict=False))
        length = next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))
        old, new = old[length:][::-1], new[length:][::-1]
    return old, new


def _is_typo(old: Tokens, new: Tokens) -> bool:
    before, after = "".join(old), "".join(new)
    if not (before + after).isalpha() or max(len(before), len(after)) > _MAX_TYPO_LENGTH:
        return False
    if not old or not new:
        return len(old + new) == 1
    matched = _count_matched_letters(before, after)
    unmatched = len(before) + len(after) - 2 * matched
    return matched > 0 and (unmatched <= 2 or unmatched <= min(4, matched * 2 // 3))


def _count_matched_letters(before: str, after: str) -> int:
    return sum(block.size for block in SequenceMatcher(None, before, after).get_matching_blocks())


def _is_minimal_pair(old: Tokens, new: Tokens) -> bool:
    """Return whether two words that are a typo apart are likely to be different words."""
    before, after = _normalize_spelling(old), _normalize_spelling(new)
    if before == after or not (before and after):
        return False
    unmatched = len(before) + len(after) - 2 * _count_matched_letters(before, after)
    if before[0] != after[0] or unmatched > 2:
        return True
    is_transposition = sorted(before) == sorted(after)
    is_short = max(len(before), len(after)) < (6 if len(before) == len(after) else 5)
    return is_short and not is_transposition


def _normalize_spelling(tokens: Tokens) -> str:
    """Remove accents and doubled letters."""
    letters = unicodedata.normalize("NFD", "".join(tokens))
    return "".join(letter for letter, _ in groupby(letters) if not unicodedata.combining(letter))


def is_extension(old: Tokens, new: Tokens) -> bool:
    """Return whether one is the other with words added."""
    shorter, longer = sorted((old, new), key=len)
    remaining = iter(longer)
    return bool(shorter) and all(token in remaining for token in shorter)


def compute_overlap(old: Tokens, new: Tokens) -> float:
    """Return the Dice coefficient of the tokens, from 0 to 1."""
    shared_count = (Counter(old) & Counter(new)).total()
    return 2 * shared_count / (len(old) + len(new)) if old or new else 1.0


def list_numbers(question: Question) -> list[str]:
    return [token for token in question.stem if token.isdigit()]


def is_same_phrase(old: Tokens, new: Tokens, strict: bool = False) -> bool:
    return old == new or (bool(old and new) and differs_by_typos(old, new, strict))


def has_similar_stem(old: Question, new: Question) -> bool:
    """Gaps such as ___ do not count."""
    stems = [tuple(token for token in q.stem if token.strip("_")) for q in (old, new)]
    return is_same_phrase(old.stem, new.stem) or compute_overlap(*stems) >= MIN_OVERLAP


def has_similar_options(old: Question, new: Question) -> bool:
    if not (old.options and new.options):
        return old.options == new.options
    shared_count = sum(
        option in old.options or any(is_same_phrase(other, option) for other in old.options)
        for option in new.options
    )
    return shared_count >= MIN_OVERLAP * min(len(old.options), len(new.options))


def has_similar_passage(old: Question, new: Question) -> bool:
    is_stated = bool(old.passage and new.passage)
    return not is_stated or compute_overlap(old.passage, new.passage) >= MIN_OVERLAP


def _has_same_answer(old: Question, new: Question, has_former_key: bool) -> bool:
    """Allow a typo only under an unchanged stem: sing/sang and ring/rang are two questions."""
    if has_former_key or old.answer == new.answer:
        return True
    return old.stem == new.stem and is_same_phrase(old.answer, new.answer)


def is_typo_fix(old: Question, new: Question, has_former_key: bool, strict: bool) -> bool:
    """`has_former_key`: `old` had `new`'s key before. `strict` is as in `differs_by_typos`."""
    return (
        _has_same_answer(old, new, has_former_key)
        and is_same_phrase(old.stem, new.stem, strict)
        and has_similar_options(old, new)
        and (not new.passage or differs_by_typos(old.passage, new.passage, strict))
    )
