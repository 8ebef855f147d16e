"""Shared by Moodle XML and GIFT: text formats, weighted answers, categories and level tags."""

import html
import math
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from steelyard.formats.banks.bank_file import BankOptions, Unsupported, parse_tags
from steelyard.formats.banks.questions.ordered_keys import TextEntry
from steelyard.formats.banks.questions.question import (
    PARTIAL_CREDIT_WARNING,
    Html,
    Option,
    Question,
)
from steelyard.formats.html_sanitizer import TAGS

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

FULL_CREDIT_THRESHOLD = 99.9
_LEVEL = re.compile(r"adpq_(\d{1,6})")
_KNOWN_TAG = re.compile(
    rf"</?(?:{'|'.join(sorted(TAGS))}|a|audio|video|font)(?:/?>|\s+[\w-]+=|\s/>)"
)
_ENTITY = re.compile(r"&(?:\w{2,10}|#\w{2,8});")
_TEX = re.compile(r"\\[()\[\]]|\$\$")


class Answer(NamedTuple):
    text: Html
    percent: float
    feedback: Html


def convert_to_html(text: str, text_format: str) -> str:
    """Convert `text` to HTML. The default format, `moodle`, is text that may contain HTML."""
    text = text.strip()
    if text_format == "html":
        return text
    if text_format == "markdown":
        # Markdown would parse the backslash of TeX's \( as an escape.
        protected = _TEX.sub(lambda match: match[0].replace("\\", "\\\\"), text)
        return str(_get_markdown_parser().render(protected)).strip()
    if text_format.startswith("plain"):
        return Html.from_text(text).markup
    if _KNOWN_TAG.search(text):
        return re.sub(r"(?<![>\s])[ \t]*\n(?![\s<])", "<br>", text)
    return Html.from_text(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)).markup


@cache
def _get_markdown_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
    parser.render("a")  # The first call compiles the rules, which is not thread-safe.
    return parser


def set_choices(question: Question, answers: Sequence[Answer], is_single_choice: bool) -> None:
    """Unless `is_single_choice`, Moodle sums the selected options' weights, capped at 100%."""
    weights = sorted(answer.percent for answer in answers if answer.percent > 0)
    if not is_single_choice and sum(weights[1:]) > FULL_CREDIT_THRESHOLD:
        if sum(weights[:-1]) > FULL_CREDIT_THRESHOLD or weights[-1] <= FULL_CREDIT_THRESHOLD:
            raise Unsupported("Several different sets of options earn full credit.")
        is_single_choice = True
    # Moodle can round each weight to a listed grade, so three of 33% make 100%.
    if not is_single_choice and weights and sum(weights) + len(weights) <= 100:
        raise Unsupported(f"The correct options' weights sum to {sum(weights):g}%, not to 100%.")
    question.type = "choice" if is_single_choice else "multiple"
    for text, percent, feedback in answers:
        question.options.append(
            Option(text, percent > (FULL_CREDIT_THRESHOLD if is_single_choice else 0), feedback)
        )
        if is_single_choice and 0 < percent <= FULL_CREDIT_THRESHOLD:
            question.warnings.append(PARTIAL_CREDIT_WARNING)
    if not is_single_choice:
        question.warnings.append("With several correct options, scoring is all-or-nothing")


def set_texts(question: Question, answers: Sequence[tuple[str, float]]) -> None:
    question.type = "text"
    _warn_partial_credit(question, [percent for _, percent in answers])
    for text, percent in answers:
        question.text_entries.append(
            TextEntry.from_moodle_text(text, percent > FULL_CREDIT_THRESHOLD)
        )


def set_numbers(question: Question, answers: Sequence[tuple[str, str, float]]) -> None:
    """Each answer is a value or `low..high`, a tolerance and a percentage. `*` is any number."""
    question.type = "numeric"
    _warn_partial_credit(question, [percent for *_, percent in answers])
    correct_indices = [
        index for index, (*_, percent) in enumerate(answers) if percent > FULL_CREDIT_THRESHOLD
    ]
    for value, tolerance, percent in answers[: max(correct_indices, default=-1) + 1]:
        correct = percent > FULL_CREDIT_THRESHOLD
        if value.strip() == "*" and not correct:
            break
        if ".." in value:
            question.add_range(*value.split("..", 1), correct=correct)
        else:
            question.add_number(value, tolerance, correct=correct)


def _warn_partial_credit(question: Question, percentages: Sequence[float]) -> None:
    if any(0 < percent <= FULL_CREDIT_THRESHOLD for percent in percentages):
        question.warnings.append(PARTIAL_CREDIT_WARNING)


def parse_category(path: str) -> str:
    """Parse `$course$/top/Algebra/Linear` as `Algebra/Linear`."""
    return re.sub(r"^(?:\$\w+\$(?:/|$))?(?:top(?:/|$))?", "", path.strip()).replace("//", "/")


def set_tags(
    question: Question, labels: Sequence[str], category: str, options: BankOptions
) -> None:
    levels = [int(match[1]) for label in labels if (match := _LEVEL.fullmatch(label))]
    tags = {"category": category} if category else {}
    tags |= parse_tags(label for label in labels if not _LEVEL.fullmatch(label))
    if levels:
        tags["level"] = str(levels[0])
        _set_difficulty(question, levels[0], options.lowest_level, options.highest_level)
    if tags:
        question.fields["tags"] = tags


def _set_difficulty(question: Question, level: int, low: int | None, high: int | None) -> None:
    """Set b = logit((level - low) / (high - low)), clamped by half a level as in Moodle."""
    if low is None or high is None:
        question.warnings.append(
            "An adpq_ level becomes a difficulty only with the activity's range, in the options "
            "`lowest_level` and `highest_level`; without them the status is trial"
        )
    elif not low <= level <= high:
        question.warnings.append(f"A level outside {low} to {high} sets the status to trial")
    else:
        proportion = min(max(level - low, 0.5), high - low - 0.5) / (high - low)
        question.fields["b"] = math.log(proportion / (1 - proportion))
        question.fields.pop("status")
        question.warnings.append("Difficulties from adpq_ levels are provisional until calibrated")
