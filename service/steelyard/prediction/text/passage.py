"""English text as sentences of tagged words."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from steelyard.errors import InvalidInput
from steelyard.prediction.text.language import detect_foreign_language
from steelyard.prediction.text.lexicon import Word, analyze_token, can_be_verb

# A word, a number, or the end of a sentence or paragraph. No word is longer than 60 letters.
_TOKEN_PATTERN = re.compile(
    r"[^\W\d_]{1,60}(?:(?:['-]|\.(?=[^\W\d_]\.))[^\W\d_]{1,60}){0,4}"
    r"|\d(?:[.,:]?\d){0,30}"
    r"|[.!?][\"')\]]{0,3}(?=\s|$|[A-Z][a-z])"
    r"|\n[ \t\r]{0,80}\n"
)
_PUNCTUATION_TO_ASCII = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u00ad": None, "\u200b": None}
)
_ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof st mt sr jr vs fig gen capt col lt rev sen gov e.g i.e u.s cf".split()  # noqa: SIM905
)
_SUBORDINATORS = frozenset(
    "although because if so than that though unless whereas whether while".split()  # noqa: SIM905
)
_AUXILIARIES = frozenset(
    "am is are was were be been being have has had having do does did not isn't aren't wasn't "  # noqa: SIM905
    "weren't haven't hasn't hadn't don't doesn't didn't".split()
)
_CONTENT_TAGS = ("NN", "VB", "JJ", "RB")
_DETERMINERS = frozenset("a an the my your his its our their".split())  # noqa: SIM905


@dataclass(frozen=True)
class Passage:
    """The tag `IN` is kept for prepositions; a subordinating conjunction is `SC`."""

    text: str
    sentences: list[list[Word]]

    @cached_property
    def words(self) -> list[Word]:
        return [word for sentence in self.sentences for word in sentence]

    @cached_property
    def content_words(self) -> list[Word]:
        """Nouns, adjectives, adverbs and lexical verbs; all non-numeric words if there are none."""
        content = [word for word in self.words if is_content(word)]
        return content or [word for word in self.words if word.tag != "CD"]

    @cached_property
    def vocabulary(self) -> set[str]:
        """Content words and numbers without a plural s, for computing lexical overlap."""
        selected_words = (word for word in self.words if word.tag == "CD" or is_content(word))
        return {word.lower.removesuffix("s") for word in selected_words}


def is_content(word: Word) -> bool:
    return word.tag.startswith(_CONTENT_TAGS) and word.lower not in _AUXILIARIES


def require_english(text: str) -> None:
    if language := detect_foreign_language(text):
        raise InvalidInput(f"The text is in {language}, and text features are for English only.")


def parse_passage(text: str) -> Passage:
    """Tokenize and tag `text` as English, without checking its language (`require_english`)."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION_TO_ASCII)
    tokens = _TOKEN_PATTERN.findall(text)
    sentences: list[list[Word]] = []
    words: list[Word] = []
    for index, token in enumerate(tokens):
        if token[0] not in ".!?\n":
            words.append(analyze_token(token, not words))
        elif words and _ends_sentence(token, tokens[index - 1], tokens[index + 1 : index + 2]):
            sentences.append(words)
            words = []
    if words:
        sentences.append(words)
    for sentence in sentences:
        _retag_sentence(sentence)
    return Passage(text, sentences)


def _ends_sentence(punctuation: str, previous_token: str, next_tokens: list[str]) -> bool:
    if punctuation == ".":
        is_initial = len(previous_token) == 1 and previous_token.isupper() and previous_token != "I"
        if is_initial or previous_token.lower() in _ABBREVIATIONS:
            return False
        # Text may be all lowercase, so a sentence continues only after a likely abbreviation.
        return not (
            next_tokens
            and next_tokens[0].islower()
            and ("." in previous_token or previous_token in ("etc", "."))
        )
    return (
        len(punctuation) == 1
        or punctuation[0] == "\n"
        or not (next_tokens and next_tokens[0].islower())
    )


def _retag_sentence(sentence: list[Word]) -> None:
    """Disambiguate by context the tags that affect the preposition and modal counts."""
    for index, word in enumerate(sentence):
        if word.tag == "IN" and word.lower in _SUBORDINATORS:
            sentence[index] = word._replace(tag="SC")
        elif word.tag == "MD" and index and sentence[index - 1].lower in _DETERMINERS:
            sentence[index] = word._replace(tag="NN")
        elif (
            word.tag == "TO"
            and index + 1 < len(sentence)
            and not _is_infinitive(sentence[index + 1])
        ):
            sentence[index] = word._replace(tag="IN")


def _is_infinitive(word: Word) -> bool:
    if word.tag in ("VB", "VBP", "VBN", "VBD", "RB"):
        return True
    return word.tag in ("NN", "JJ", "IN") and can_be_verb(word.lower)
