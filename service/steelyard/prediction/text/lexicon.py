"""Word properties: frequency from wordfreq, part of speech from Brill's lexicon."""

import math
import re
from functools import cache, lru_cache
from importlib.metadata import distribution
from typing import Any, NamedTuple

MIN_ZIPF = 1.0

_VOWEL_GROUPS = re.compile(r"[aeiouyà-æè-ïò-öù-ý]+")
_SILENT_ENDING = re.compile(r"[^aeiouyl]e$|[^aeiouytd]ed$|[^aeiouysxzcghl]es$")
_SUFFIX_TAGS = (
    (("ly",), "RB"),
    (("ing",), "VBG"),
    (("ed",), "VBD"),
    (("ize", "ise", "ify"), "VB"),
    (("able", "ible", "al", "ful", "ic", "ish", "ive", "less", "ous"), "JJ"),
    (("s",), "NNS"),
)


class Word(NamedTuple):
    """`tag` is the most frequent Penn Treebank tag. The Zipf value is log10(uses per 1e9 words)."""

    lower: str
    tag: str
    zipf: float
    syllable_count: int


@cache
def _load_tags() -> dict[str, str]:
    # Importing textblob would load NLTK, which takes a second, only to read this file.
    lexicon: Any = distribution("textblob").locate_file("textblob/en/en-lexicon.txt")
    lines = lexicon.read_text("utf-8").splitlines()
    return {parts[0]: parts[1] for parts in map(str.split, lines) if len(parts) == 2}


@lru_cache(maxsize=4)
def _load_frequencies(language: str) -> dict[str, float]:
    return load_zipf_values(language, "large" if language == "en" else "small", MIN_ZIPF)


def load_zipf_values(language: str, size: str, min_zipf: float) -> dict[str, float]:
    """Load Zipf values, bypassing wordfreq's cache, which retains two copies of every list."""
    from wordfreq import available_languages, read_cBpack

    frequency_bins = read_cBpack(available_languages(size)[language])[: round((9 - min_zipf) * 100)]
    values: dict[str, float] = {}
    for centibel, words in enumerate(frequency_bins):
        values.update(dict.fromkeys(words, 9 - centibel / 100))
    return values


def get_zipf(lowercase_word: str, language: str = "en") -> float:
    """Return the Zipf frequency. For a compound or phrase, return the minimum over its parts."""
    frequencies = _load_frequencies(language)
    if lowercase_word in frequencies:
        return frequencies[lowercase_word]
    parts = lowercase_word.removesuffix("'s").replace("-", " ").split()
    return min((frequencies.get(part, MIN_ZIPF) for part in parts), default=MIN_ZIPF)


def is_in_lexicon(word: str) -> bool:
    return word in _load_tags()


def can_be_verb(lowercase_word: str) -> bool:
    stem = lowercase_word.removesuffix("e")
    return any(
        f"{prefix}ing" in _load_tags()
        for prefix in (lowercase_word, stem, lowercase_word + lowercase_word[-1])
    )


def count_syllables(lowercase_word: str) -> int:
    return max(
        1,
        len(_VOWEL_GROUPS.findall(lowercase_word))
        - bool(_SILENT_ENDING.search(lowercase_word[-4:])),
    )


@lru_cache(maxsize=100_000)
def analyze_token(token: str, is_sentence_start: bool) -> Word:
    lowercase_word = token.lower()
    if token[0].isdigit():
        return Word(lowercase_word, "CD", math.nan, 1)
    return Word(
        lowercase_word,
        _tag_token(token, lowercase_word, is_sentence_start),
        get_zipf(lowercase_word),
        count_syllables(lowercase_word),
    )


def _tag_token(token: str, lowercase_word: str, is_sentence_start: bool) -> str:
    tags = _load_tags()
    if lowercase_word == "cannot" or lowercase_word.endswith("'ll"):
        return "MD"
    ignore_case = is_sentence_start or (token.isupper() and len(token) > 1)
    for form in (lowercase_word, token) if ignore_case else (token,):
        if tag := tags.get(form) or tags.get(form.partition("'")[0]):
            return tag.partition("|")[0]
    if token[0].isupper():
        return "NNP"
    if "-" in token:
        return "JJ"
    return next((tag for suffixes, tag in _SUFFIX_TAGS if lowercase_word.endswith(suffixes)), "NN")
