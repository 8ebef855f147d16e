"""QTI 1.2, as Canvas exports quizzes and banks."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from html import escape
from xml.etree.ElementTree import Element

from steelyard.formats.banks.bank_file import Unsupported
from steelyard.formats.banks.questions.canvas_copies import iterate_distinct_items
from steelyard.formats.banks.questions.kinds import build_unsupported_error
from steelyard.formats.banks.questions.media import FileResolver
from steelyard.formats.banks.questions.ordered_keys import TextEntry
from steelyard.formats.banks.questions.question import (
    PARTIAL_CREDIT_WARNING,
    Html,
    Option,
    Question,
    QuestionSource,
    require_number,
)
from steelyard.formats.safe_xml import get_element_text

MISSING_BANKS_WARNING = "A quiz draws from banks that are not in the file: {}."
_TYPES = {
    **dict.fromkeys(["multiple_choice", "true_false"], "choice"),
    **dict.fromkeys(["multiple_answers", "multiple_response"], "multiple"),
    **dict.fromkeys(["short_answer", "fib"], "text"),
    "numerical": "numeric",
}


def iterate_sources(
    documents: Mapping[str, Element], read_file: Callable[[str, str], bytes | None]
) -> Iterator[QuestionSource]:
    """`documents` maps a path to its root. `read_file` takes that path and a link."""
    first_questions: dict[str, Question] = {}
    for path, position, element, item_id in iterate_distinct_items(documents):
        location = f"{path}, question {position}".removeprefix(", ")
        question = Question(location, item_id, element.get("title", ""))
        # An ident that different questions share identifies none of them.
        if (first := first_questions.setdefault(item_id, question)) is not question:
            first.id = question.id = ""
        yield QuestionSource(question, partial(_read_question, element, partial(read_file, path)))


def find_referenced_banks(root: Element) -> set[str]:
    """Return the ids of the banks from which a quiz's groups draw questions."""
    return {get_element_text(reference) for reference in root.iter("sourcebank_ref")}


def _read_question(item: Element, resolve_file: FileResolver, question: Question) -> None:
    presentation = item.find("presentation")
    if presentation is None:
        raise Unsupported("The question text is empty.")
    responses = [
        element
        for element in presentation.iter()
        if element.tag.startswith("response_") and element.tag != "response_label"
    ]
    question.type = _detect_question_type(item, responses)
    if len(responses) != 1:
        raise Unsupported(f"The question has {len(responses)} responses; expected 1.")
    labels = list(responses[0].iter("response_label"))
    option_materials = {material for label in labels for material in label.iter("material")}
    materials = [
        material for material in presentation.iter("material") if material not in option_materials
    ]
    question.stem = _build_html(materials, resolve_file)
    feedback_elements = {entry.get("ident"): entry for entry in item.findall("itemfeedback")}

    def get_feedback(name: str) -> Html:
        return (
            _build_html(list(feedback_elements[name].iter("material")), resolve_file)
            if name in feedback_elements
            else Html()
        )

    question.feedback = get_feedback("general_fb")
    question.language = presentation.get("lang") or item.get("lang", "")
    conditions = _list_scoring_conditions(item, question)
    if question.type == "numeric":
        _read_numbers(question, conditions)
        return
    comparisons = [
        comparison
        for condition, correct in conditions
        if correct
        for comparison in _iterate_positive_matches(condition)
    ]
    correct_values = list(dict.fromkeys(filter(None, map(get_element_text, comparisons))))
    if question.type == "text":
        question.text_entries += dict.fromkeys(
            TextEntry(get_element_text(comparison), correct)
            for condition, correct in conditions
            for comparison in _iterate_positive_matches(condition)
        )
        question.flags["case_sensitive"] = any(
            comparison.get("case") == "Yes" for comparison in comparisons
        )
        return
    if not set(correct_values) <= {label.get("ident") for label in labels}:
        raise Unsupported("The key references an undefined response_label.")
    for label in labels:
        text, ident = _build_html(list(label.iter("material")), resolve_file), label.get("ident")
        question.options.append(Option(text, ident in correct_values, get_feedback(f"{ident}_fb")))
    question.flags["shuffle"] = any(
        element.get("shuffle") == "Yes" for element in item.iter("render_choice")
    )


def _detect_question_type(item: Element, responses: list[Element]) -> str:
    fields = {
        get_element_text(field.find("fieldlabel")): get_element_text(field.find("fieldentry"))
        for field in item.iter("qtimetadatafield")
    }
    profile = fields.get("cc_profile", "").removeprefix("cc.").partition(".")[0]
    if kind := fields.get("question_type", "").removesuffix("_question") or profile:
        if kind not in _TYPES:
            raise build_unsupported_error(kind)
        return _TYPES[kind]
    if not responses:
        raise build_unsupported_error("description")
    if responses[0].tag == "response_lid":
        return "multiple" if responses[0].get("rcardinality") == "Multiple" else "choice"
    return "numeric" if responses[0].tag == "response_num" else "text"


def _list_scoring_conditions(item: Element, question: Question) -> list[tuple[Element, bool]]:
    """List the scoring conditions in order, each with whether it earns full credit.

    One that earns less matters only if it precedes a correct one and ends the processing.
    """
    scored_conditions = [
        (require_number(get_element_text(setting)), condition, rule.get("continue") != "Yes")
        for rule in item.iter("respcondition")
        for condition in rule.findall("conditionvar")[:1]
        for setting in rule.findall("setvar")
        if setting.get("varname", "SCORE") == "SCORE"
        and setting.get("action", "Set") in ("Set", "Add")
    ]
    positive_scores = [points for points, _, _ in scored_conditions if points > 0]
    threshold = (min if question.type == "multiple" else max)(positive_scores, default=math.inf)
    if any(points < threshold for points in positive_scores):
        question.warnings.append(PARTIAL_CREDIT_WARNING)
    while scored_conditions and scored_conditions[-1][0] < threshold:
        scored_conditions.pop()
    return [
        (condition, points >= threshold)
        for points, condition, is_final in scored_conditions
        if is_final or points >= threshold
    ]


def _iterate_positive_matches(condition: Element) -> Iterator[Element]:
    for comparison in condition:
        if comparison.tag == "varequal":
            yield comparison
        elif comparison.tag != "not":
            yield from _iterate_positive_matches(comparison)


def _read_numbers(question: Question, conditions: list[tuple[Element, bool]]) -> None:
    for condition, correct in conditions:
        lows = [
            get_element_text(element)
            for element in condition.iter()
            if element.tag in ("vargte", "vargt")
        ]
        highs = [
            get_element_text(element)
            for element in condition.iter()
            if element.tag in ("varlte", "varlt")
        ]
        if len(lows) != len(highs):
            raise Unsupported("The key is an unbounded range.")
        for start, end in zip(lows, highs, strict=True):
            question.add_range(start, end, correct=correct)
        for exact in map(get_element_text, _iterate_positive_matches(condition)):
            if not lows or not (
                require_number(lows[0]) <= require_number(exact) <= require_number(highs[0])
            ):
                question.add_number(exact, correct=correct)


def _build_html(materials: list[Element], resolve_file: FileResolver) -> Html:
    parts = []
    for part in (part for material in materials for part in material):
        if part.tag in ("mattext", "matemtext"):
            is_html = part.get("texttype") == "text/html"
            parts.append(
                get_element_text(part) if is_html else Html.from_text(get_element_text(part)).markup
            )
        elif part.tag in ("matimage", "mataudio", "matvideo"):
            parts.append(f'<embed src="{escape(part.get("uri", part.tag))}">')
    return Html("<br>".join(parts), resolve_file)
