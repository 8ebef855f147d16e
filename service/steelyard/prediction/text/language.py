"""Language detection, which keeps English-only features from being applied to other text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

from steelyard.prediction.text.lexicon import get_zipf, is_in_lexicon, load_zipf_values

LANGUAGES = {
    "en": "English", "ar": "Arabic", "bg": "Bulgarian", "ca": "Catalan", "cs": "Czech",
    "da": "Danish", "de": "German", "es": "Spanish", "fa": "Persian", "fi": "Finnish",
    "fil": "Filipino", "fr": "French", "hu": "Hungarian", "id": "Indonesian", "is": "Icelandic",
    "it": "Italian", "lt": "Lithuanian", "lv": "Latvian", "nb": "Norwegian", "nl": "Dutch",
    "pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "ru": "Russian", "sh": "Serbo-Croatian",
    "sk": "Slovak", "sl": "Slovene", "sv": "Swedish", "tr": "Turkish", "uk": "Ukrainian",
    "ur": "Urdu", "vi": "Vietnamese",
}  # fmt: skip
UNKNOWN_LANGUAGE = "a language that is not English"

_LANGUAGE_BY_SCRIPT = {
    "HIRAGANA": "Japanese",
    "KATAKANA": "Japanese",
    "HANGUL": "Korean",
    "CJK": "Chinese",
}
_SINGLE_LANGUAGE_SCRIPTS = {"GREEK", "HEBREW", "THAI", "TAMIL", "BENGALI", "ARMENIAN", "GEORGIAN"}
_WORD_PATTERN = re.compile(r"[^\W\d_]{2,}")
_CHUNK_CHARACTERS = 3000
_MAX_NAME_WORDS = 8
_MIN_COMMON_ZIPF = 4.0


@cache
def _load_common_words(language: str) -> dict[str, float]:
    return load_zipf_values(language, "small", _MIN_COMMON_ZIPF)


def identify_language(words: Sequence[str]) -> str:
    """Return the code of the language in which `words` are most frequent. Near ties are "en"."""
    scores = {
        code: sum(
            _load_common_words(code).get(word, _MIN_COMMON_ZIPF - 1) - (_MIN_COMMON_ZIPF - 1)
            for word in words
        )
        for code in LANGUAGES
    }
    best_code = max(scores, key=scores.__getitem__)
    return best_code if scores[best_code] > 1.5 * scores["en"] + 3 else "en"


def detect_foreign_language(text: str) -> str | None:
    """Return the language's name if `text` is clearly not English. Long texts are sampled."""
    chunk_starts = range(0, len(text), _CHUNK_CHARACTERS)
    sampled_starts = chunk_starts[:: max(1, len(chunk_starts) // 8)]
    languages = [
        _detect_chunk_language(text[start : start + _CHUNK_CHARACTERS]) for start in sampled_starts
    ]
    foreign_counts = Counter(language for language in languages if language)
    return (
        foreign_counts.most_common(1)[0][0] if foreign_counts.total() > len(languages) / 3 else None
    )


def _detect_chunk_language(text: str) -> str | None:
    tokens = _WORD_PATTERN.findall(text)
    words = [word.lower() for word in tokens]
    if not text.isascii() and (language := _detect_language_by_script(text, words)):
        return language
    if len(words) < 2 or sum(map(is_in_lexicon, words)) >= 0.85 * len(words):
        return None
    # Proper names and titles, alone or within a text, are not evidence of a language.
    lowercase_tokens = [word for word in tokens if word.islower()]
    if len(tokens) <= _MAX_NAME_WORDS and 2 * sum(map(str.istitle, tokens)) > len(tokens):
        return None
    if len(lowercase_tokens) >= 8 and sum(map(is_in_lexicon, lowercase_tokens)) >= 0.85 * len(
        lowercase_tokens
    ):
        return None
    if (code := identify_language(words)) != "en":
        return LANGUAGES[code]
    rare_count = sum(get_zipf(word) < 3 for word in lowercase_tokens)
    return (
        UNKNOWN_LANGUAGE
        if len(lowercase_tokens) >= 6 and rare_count > 0.6 * len(lowercase_tokens)
        else None
    )


def _detect_language_by_script(text: str, words: Sequence[str]) -> str | None:
    letters = Counter(filter(str.isalpha, text))
    scripts: Counter[str] = Counter()
    for letter, count in letters.items():
        if ord(letter) >= 0x370:
            scripts[unicodedata.name(letter, "LATIN").split()[0]] += count
    for ignored_script in ("LATIN", "MATHEMATICAL", "FULLWIDTH"):
        del scripts[ignored_script]
    if scripts.total() <= 0.3 * letters.total():
        return None
    script = scripts.most_common(1)[0][0]
    if script == "GREEK" and not any(len(word) > 3 and not word.isascii() for word in words):
        return None
    if language := next(
        (language for key, language in _LANGUAGE_BY_SCRIPT.items() if key in scripts), None
    ):
        return language
    if script in _SINGLE_LANGUAGE_SCRIPTS:
        return script.title()
    code = identify_language(words)
    return LANGUAGES[code] if code != "en" else f"a language in {script.title()} script"
