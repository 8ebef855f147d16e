"""Which parts of a question identify it, given the other questions of its bank and file.

Drills share their options, answers and most of their wording, so those are no evidence that two
of them are the same question.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from steelyard.app.authoring.question_similarity import Question, Tokens, has_similar_options
from steelyard.app.banks import bank_version
from steelyard.app.banks.bank_version import BankVersion, Item
from steelyard.app.service import Service
from steelyard.pacing import yielding

# A sample bounds the cost of a one-row upload, and still holds any widely shared part.
_SAMPLE_SIZE = 1000
# Shorter words are mostly function words.
_MIN_WORD_LENGTH = 4

# A word of a stem, the tokens of an option or answer, or a set of options.
type _Part = str | Tokens | frozenset[Tokens]


class Pair(NamedTuple):
    """A stored question and a row that may revise it. `ids` are the item's and the row's."""

    old: Question
    new: Question
    ids: frozenset[str]
    has_former_key: bool


class Evidence:
    """Reads the bank only when it is first queried."""

    def __init__(self, service: Service, bank: BankVersion, rows: Sequence[Item]) -> None:
        self._service, self._bank, self._rows = service, bank, rows

    def has_unique_answer(self, pair: Pair) -> bool:
        """Return whether both have an answer, or a set of options, that no other question has."""
        old, new = pair.old, pair.new
        if old.answer == new.answer and self._is_unique(old.answer, pair):
            return True
        return self.has_unique_options(pair)

    def has_unique_options(self, pair: Pair) -> bool:
        # Any two true-or-false questions share their options, even in a bank with only one.
        return (
            len(pair.new.options) > 2
            and has_similar_options(pair.old, pair.new)
            and self._is_unique(frozenset(pair.old.options), pair)
            and self._is_unique(frozenset(pair.new.options), pair)
        )

    def has_unique_word(self, pair: Pair) -> bool:
        """Return whether both stems have a word that no other stem has."""
        words = set(pair.old.stem) & set(pair.new.stem)
        return any(
            len(word) >= _MIN_WORD_LENGTH and word.isalnum() and self._is_unique(word, pair)
            for word in words
        )

    def _is_unique(self, part: _Part, pair: Pair) -> bool:
        return self._ids_by_part.get(part, set()) <= pair.ids

    @cached_property
    def _ids_by_part(self) -> dict[_Part, set[str]]:
        serials = [n for n in self._bank.present() if "content" in self._bank.entries[n]]
        stored = bank_version.whole_items(self._service, self._bank, _take_sample(serials))
        stated = _take_sample([row for row in self._rows if "content" in row])
        ids_by_part = defaultdict(set)
        for item in yielding([*stored, *stated]):
            for part in _iterate_parts(Question.from_content(item["content"])):
                ids_by_part[part].add(item["id"])
        return ids_by_part


def _take_sample[T](values: Sequence[T]) -> Sequence[T]:
    return values[:: math.ceil(len(values) / _SAMPLE_SIZE) or 1]


def _iterate_parts(question: Question) -> Iterator[_Part]:
    yield from question.stem
    yield from question.options
    yield question.answer
    yield frozenset(question.options)
