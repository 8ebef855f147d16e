"""Aiken: a question line, lettered options, and `ANSWER:` with the correct letter."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, pairwise, takewhile
from string import ascii_uppercase

from steelyard.errors import TooLarge
from steelyard.formats.banks.bank_file import BankFile, Unsupported, check_item_count
from steelyard.formats.banks.questions.question import (
    Html,
    Option,
    Question,
    QuestionSource,
    collect_items,
)
from steelyard.formats.tables.table_reader import truncate_text
from steelyard.formats.text import split_lines

_MAX_FEEDBACK_PARAGRAPHS = 50
_MAX_QUESTION_LINES = 10_000
_OPTION = re.compile(r"([A-Za-z])[.)]\s*(.*)")
_FIRST_OPTION = re.compile(r"[Aa][.)]")
_ANSWER = re.compile(r"answer\s*:\s*(.*)", re.IGNORECASE)
# Names that introduce an explanation, even after an empty line.
_FEEDBACK_LABEL = re.compile(
    r"^(?:explanation|feedback|rationale|justification)\s*:\s*",
    re.IGNORECASE,
)


@dataclass
class _Block:
    """One question's lines, from the end of the previous question. Empty lines are kept."""

    line_number: int
    lines: list[str]
    follows_answer: bool
    feedback: list[str] = field(default_factory=list)
    is_ambiguous: bool = False


def read_aiken(text: str) -> BankFile:
    check_item_count(block for block in _split_blocks(text) if any(block.lines))
    return collect_items(BankFile("aiken"), _iterate_sources(text))


def _iterate_sources(text: str) -> Iterator[QuestionSource]:
    for block, next_block in pairwise(chain(_split_blocks(text), [_Block(0, [], False)])):
        if next_block.follows_answer:
            block.feedback = _remove_feedback(next_block)
        if any(block.lines):
            line_number = block.line_number + _count_leading_lines(
                block.lines, lambda line: not line
            )
            yield QuestionSource(Question(f"line {line_number}"), partial(_read_question, block))


def _split_blocks(text: str) -> Iterator[_Block]:
    """A question ends at its answer, or, if that is missing, where text follows its options."""
    block = _Block(1, [], follows_answer=False)
    has_text = in_options = in_feedback = False
    for line_number, line in enumerate(map(str.strip, split_lines(text)), 1):
        is_option, is_answer = bool(_OPTION.match(line)), bool(_ANSWER.match(line))
        if line and in_options and not is_option and not is_answer:
            yield block
            block, has_text = _Block(line_number, [], follows_answer=False), False
        block.lines.append(line)
        if len(block.lines) > _MAX_QUESTION_LINES:
            raise TooLarge(
                f"The question on line {block.line_number} has over {_MAX_QUESTION_LINES:,} lines."
            )
        # An explanation may discuss the options: "A. is wrong because...".
        in_feedback = bool(line) and (in_feedback or bool(_FEEDBACK_LABEL.match(line)))
        if line:
            in_options = is_option and has_text and (in_options or line[0] in "Aa")
            in_options &= not in_feedback
            has_text = True
        if is_answer:
            yield block
            block = _Block(line_number + 1, [], follows_answer=True)
            has_text = in_feedback = False
    yield block


def _remove_feedback(block: _Block) -> list[str]:
    """Remove and return the first lines of `block` that belong to the previous question."""
    lines, start = block.lines, 0
    for _ in range(_MAX_FEEDBACK_PARAGRAPHS):
        empty_line_count = _count_leading_lines(lines[start:], lambda line: not line)
        paragraph = list(takewhile(bool, lines[start + empty_line_count :]))
        is_labelled = bool(paragraph and _FEEDBACK_LABEL.match(paragraph[0]))
        if not paragraph or (empty_line_count and not is_labelled):
            break
        end = start + empty_line_count + len(paragraph)
        # The stem is the text before option A, which may follow an empty line.
        rest = [*paragraph, *islice(filter(None, lines[end:]), 1)]
        stem_length = 1 + _count_leading_lines(rest[1:], lambda line: not _FIRST_OPTION.match(line))
        precedes_option = len(rest) > len(paragraph) and _OPTION.match(rest[-1])
        has_no_question = stem_length == len(rest) or (is_labelled and not precedes_option)
        if has_no_question and not any(map(_ANSWER.match, paragraph)):
            start = end
            continue
        label_count = _count_leading_lines(paragraph[: stem_length - 1], _FEEDBACK_LABEL.match)
        start += empty_line_count + label_count
        block.is_ambiguous = stem_length - label_count > 1
        break
    block.lines, block.line_number = lines[start:], block.line_number + start
    return [_FEEDBACK_LABEL.sub("", line) for line in lines[:start] if line]


def _count_leading_lines(lines: list[str], predicate: Callable[[str], object]) -> int:
    return sum(1 for _ in takewhile(predicate, lines))


def _read_question(block: _Block, question: Question) -> None:
    block_lines = list(filter(None, block.lines))
    if not (answer := _ANSWER.match(block_lines[-1])):
        raise Unsupported("The question has no ANSWER line.")
    if block.is_ambiguous:
        raise Unsupported(
            "The first line may be feedback on the previous question. "
            "Put an empty line directly before the question."
        )
    matches = [_OPTION.match(line) for line in block_lines[:-1]]
    # Start at the last option A, since a question may itself begin like "A. Lincoln".
    option_a_indices = [
        index for index, option in enumerate(matches) if option and option[1] in "Aa"
    ]
    if not option_a_indices:
        raise Unsupported("The question has no option A.")
    if option_a_indices[-1] == 0:
        raise Unsupported("The question text is empty.")
    options = [option for option in matches[option_a_indices[-1] :] if option]
    letters, key = [option[1].upper() for option in options], answer[1].rstrip(".) ").upper()
    if (
        letters != list(ascii_uppercase[: len(letters)])
        or sum(index > 0 for index in option_a_indices) > 1
    ):
        raise Unsupported(
            f"The option letters {truncate_text(''.join(letters))!r} are not A, B, C in order."
        )
    if key not in letters:
        raise Unsupported(f"ANSWER {truncate_text(answer[1])!r} is not the letter of an option.")
    question.stem = Html.from_text("\n".join(block_lines[: option_a_indices[-1]]))
    if block.feedback:
        question.feedback = Html.from_text("\n".join(block.feedback))
        question.warnings.append("Text after the ANSWER line is kept as feedback")
    question.options = [
        Option(Html.from_text(option[2]), option[1].upper() == key) for option in options
    ]
