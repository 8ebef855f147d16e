"""GIFT, Moodle's plain-text question format."""

import re
from collections.abc import Iterator
from functools import partial

from steelyard.formats.banks.bank_file import BankFile, BankOptions, Unsupported, check_item_count
from steelyard.formats.banks.questions import moodle
from steelyard.formats.banks.questions.kinds import build_unsupported_error
from steelyard.formats.banks.questions.ordered_keys import MAX_KEY_ENTRIES
from steelyard.formats.banks.questions.question import (
    BLANK,
    Html,
    Question,
    QuestionSource,
    collect_items,
    require_number,
)
from steelyard.formats.text import split_lines

# During splitting, escaped characters are replaced by lone surrogates (invalid in text).
_ESCAPABLE = ":#={}~\\n"
_ESCAPE = re.compile(r"\\([:#={}~\\n])")
_UNESCAPE_TABLE = {
    0xD800 + index: "\n" if character == "n" else character
    for index, character in enumerate(_ESCAPABLE)
}
_FORMAT = re.compile(r"\s*\[(html|moodle|plain|markdown)\]")
_WEIGHT = re.compile(r"\s*%(-?\d+(?:[.,]\d+)?)%")
_ANNOTATION = re.compile(r"\[(id|tag):((?:\\\]|[^\]\[])+)\]")
_BOOLEANS = {"T": True, "TRUE": True, "F": False, "FALSE": False}


def read_gift(text: str, options: BankOptions) -> BankFile:
    check_item_count(_split_questions(text))
    return collect_items(
        BankFile("gift"), (_build_source(*parts, options) for parts in _split_questions(text))
    )


def _split_questions(text: str) -> Iterator[tuple[str, list[tuple[str, str]], int, str]]:
    """Yield each question's text, comment annotations, first line number and category."""
    category, start = "", 0
    body: list[str] = []
    annotations: list[tuple[str, str]] = []
    for line_number, line in enumerate(map(str.strip, [*split_lines(text), ""]), 1):
        if line.startswith("//"):
            matches = _ANNOTATION.findall(line)
            annotations += [(kind, value.replace("\\]", "]").strip()) for kind, value in matches]
        elif line.startswith("$CATEGORY:"):
            category = moodle.parse_category(line.removeprefix("$CATEGORY:"))
        elif line:
            start = start if body else line_number
            body.append(line)
        else:
            if body:
                yield "\n".join(body), annotations, start, category
            body, annotations = [], []


def _build_source(
    text: str, annotations: list[tuple[str, str]], line: int, category: str, options: BankOptions
) -> QuestionSource:
    text = _ESCAPE.sub(lambda escape: chr(0xD800 + _ESCAPABLE.index(escape[1])), text)
    question = Question(f"line {line}", dict(annotations).get("id", ""))
    if text.startswith("::") and "::" in text[2:]:
        title, _, text = text[2:].partition("::")
        question.title = title.translate(_UNESCAPE_TABLE)
    moodle.set_tags(
        question, [value for kind, value in annotations if kind == "tag"], category, options
    )
    return QuestionSource(question, partial(_read_question, text))


def _read_question(text: str, question: Question) -> None:
    text_format, text = _split_format(text, "moodle")
    before, opened, rest = text.partition("{")
    answers, closed, after = rest.partition("}")
    if not opened and "}" not in text:
        raise build_unsupported_error("description")
    if not closed or "}" in before:
        raise Unsupported("The braces are unbalanced. A question cannot contain an empty line.")
    if "{" in rest:
        raise Unsupported(
            "The question has more than one pair of braces. Put an empty line between questions, "
            "and write a brace in the text as \\{."
        )
    question.stem = _build_html(before + BLANK + after if after.strip() else before, text_format)
    answers, _, feedback = answers.strip().partition("####")
    question.feedback = _build_html(feedback, text_format)
    _read_answers(question, answers.strip(), text_format)


def _read_answers(question: Question, answers: str, text_format: str) -> None:
    """Detect the question type with the same precedence as Moodle."""
    if answers.count("=") + answers.count("~") > 2 * MAX_KEY_ENTRIES:
        raise Unsupported(f"The question has more than {MAX_KEY_ENTRIES} answers.")
    first_answer, *comments = (part.strip() for part in answers.split("#", 3))
    if not answers:
        raise build_unsupported_error("essay")
    if answers.startswith("#"):
        _read_numbers(question, answers[1:].partition("~")[0])
    elif "~" in answers:
        choices = [
            moodle.Answer(
                _build_html(text, text_format), percent, _build_html(comment, text_format)
            )
            for text, percent, comment in _iterate_answers(answers)
        ]
        moodle.set_choices(question, choices, is_single_choice="=" in answers)
        question.flags["shuffle"] = True
    elif "=" in answers and "->" in answers:
        raise build_unsupported_error("matching")
    elif first_answer in _BOOLEANS:
        incorrect_feedback, correct_feedback = (
            _build_html(comment, text_format) for comment in [*comments, "", ""][:2]
        )
        is_key_by_value = {value: value == _BOOLEANS[first_answer] for value in (True, False)}
        choices = [
            moodle.Answer(
                Html(str(value)), 100 * is_key, correct_feedback if is_key else incorrect_feedback
            )
            for value, is_key in is_key_by_value.items()
        ]
        moodle.set_choices(question, choices, is_single_choice=True)
    else:
        if first_answer.upper() in _BOOLEANS:
            question.warnings.append(
                "As in Moodle, these are short answers; true/false needs capitals, as in {T}"
            )
        texts = [
            (_split_format(text, "")[1], percent) for text, percent, _ in _iterate_answers(answers)
        ]
        moodle.set_texts(
            question, [(text.translate(_UNESCAPE_TABLE), weight) for text, weight in texts]
        )


def _read_numbers(question: Question, answers: str) -> None:
    entries = []
    for text, percent, _ in _iterate_answers(answers):
        value, _, tolerance = text.translate(_UNESCAPE_TABLE).partition(":")
        entries.append((value, tolerance, percent))
    moodle.set_numbers(question, entries)


def _iterate_answers(answers: str) -> Iterator[tuple[str, float, str]]:
    """Yield each answer's text, weight in percent, and feedback."""
    # Authors who prefix every option with ~ write the correct one as ~=.
    for entry in filter(str.strip, re.split(r"(?=[=~])", answers.replace("~=", "="))):
        percent = 0.0 if entry[0] == "~" or ("~" in answers and entry[0] != "=") else 100.0
        entry = entry[1:] if entry[0] in "=~" else entry
        if weight := _WEIGHT.match(entry):
            percent, entry = require_number(weight[1]), entry[weight.end() :]
        text, _, feedback = entry.partition("#")
        if not text.strip():
            raise Unsupported("An answer is empty. Write = and ~ inside an answer as \\= and \\~.")
        yield text.strip(), percent, feedback


def _split_format(text: str, default: str) -> tuple[str, str]:
    marker = _FORMAT.match(text)
    return (marker[1], text[marker.end() :]) if marker else (default, text)


def _build_html(text: str, default_format: str) -> Html:
    text_format, text = _split_format(text, default_format)
    return Html(moodle.convert_to_html(text.translate(_UNESCAPE_TABLE), text_format))
