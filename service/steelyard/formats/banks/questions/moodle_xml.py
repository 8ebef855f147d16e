"""Moodle's XML question export."""

import base64
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from steelyard.formats.banks.bank_file import BankFile, BankOptions, Unsupported, check_item_count
from steelyard.formats.banks.questions import moodle
from steelyard.formats.banks.questions.kinds import build_unsupported_error
from steelyard.formats.banks.questions.question import (
    Html,
    Question,
    QuestionSource,
    collect_items,
    require_number,
)
from steelyard.formats.safe_xml import get_element_text

_TRUE_VALUES = ("1", "true")


def read_moodle_xml(quiz: Element, options: BankOptions) -> BankFile:
    check_item_count(quiz.iterfind("question"))
    return collect_items(BankFile("moodle-xml"), _iterate_sources(quiz, options))


def _iterate_sources(quiz: Element, options: BankOptions) -> Iterator[QuestionSource]:
    category, question_count = "", 0
    for element in quiz.findall("question"):
        if element.get("type") == "category":
            category = moodle.parse_category(get_element_text(element.find("category")))
            continue
        question_count += 1
        item_id, name = (
            get_element_text(element.find("idnumber")),
            get_element_text(element.find("name")),
        )
        question = Question(f"question {question_count}", item_id, name)
        yield QuestionSource(question, partial(_read_question, element, category, options))


def _read_question(
    element: Element, category: str, options: BankOptions, question: Question
) -> None:
    question_type = element.get("type", "")
    answers = element.findall("answer")
    stem = element.find("questiontext")
    text_format = "moodle" if stem is None else stem.get("format", "moodle")
    if question_type in ("multichoice", "truefalse"):
        choices = [_parse_choice(answer, question_type, text_format) for answer in answers]
        moodle.set_choices(question, choices, _parse_flag(element, "single", True))
    elif question_type == "shortanswer":
        moodle.set_texts(
            question, [(_get_text(answer), _parse_percent(answer)) for answer in answers]
        )
        question.flags["case_sensitive"] = _parse_flag(element, "usecase", False)
    elif question_type == "numerical":
        _set_numbers(question, element)
    else:
        raise build_unsupported_error(question_type)
    question.stem = _build_html(stem, text_format)
    if image := get_element_text(element.find("image")):
        raise Unsupported(f"The image {image[:60]} is in Moodle 1.9's format. Export it again.")
    question.feedback = _build_html(element.find("generalfeedback"), text_format)
    question.flags["shuffle"] = question_type == "multichoice" and _parse_flag(
        element, "shuffleanswers", True
    )
    labels = [get_element_text(tag) for tags in element.findall("tags") for tag in tags]
    moodle.set_tags(question, labels, category, options)
    if _parse_flag(element, "hidden", False):
        question.fields["status"] = "retired"


def _parse_choice(answer: Element, question_type: str, text_format: str) -> moodle.Answer:
    text = (
        Html(_get_text(answer).capitalize())
        if question_type == "truefalse"
        else _build_html(answer, text_format)
    )
    return moodle.Answer(
        text, _parse_percent(answer), _build_html(answer.find("feedback"), text_format)
    )


def _set_numbers(question: Question, element: Element) -> None:
    if get_element_text(element.find("unitgradingtype")) not in ("", "0"):
        raise Unsupported("Unit grading (unitgradingtype other than 0) is not supported.")
    for unit in element.findall("units/unit"):
        if require_number(get_element_text(unit.find("multiplier")) or "1") != 1:
            question.warnings.append("Units with a multiplier other than 1 are not accepted")
        elif name := get_element_text(unit.find("unit_name")):
            question.units.append(name)
    answers = [
        (_get_text(answer), get_element_text(answer.find("tolerance")), _parse_percent(answer))
        for answer in element.findall("answer")
    ]
    moodle.set_numbers(question, answers)


def _parse_flag(element: Element, name: str, default: bool) -> bool:
    text = get_element_text(element.find(name)).lower()
    return text in _TRUE_VALUES if text else default


def _parse_percent(answer: Element) -> float:
    return require_number(answer.get("fraction") or "0")


def _get_text(element: Element) -> str:
    inner = element.find("text")
    return (element.text or "").strip() if inner is None else get_element_text(inner)


def _build_html(element: Element | None, text_format: str) -> Html:
    if element is None or not (text := _get_text(element)):
        return Html()
    return Html(
        moodle.convert_to_html(text, element.get("format", text_format)),
        partial(_read_attachment, element),
    )


def _read_attachment(element: Element, reference: str) -> bytes | None:
    path = unquote(reference.partition("?")[0]).removeprefix("@@PLUGINFILE@@")
    for file in element.findall("file"):
        if file.get("path", "/") + file.get("name", "") == path:
            try:
                return base64.b64decode(file.text or "")
            except ValueError:
                raise Unsupported(f"The file {file.get('name')!r} is not valid base64.") from None
    return None
