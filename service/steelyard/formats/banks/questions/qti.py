"""Reader of QTI 2.x and 3.0 items. `parse_xml` normalizes both versions to the same names."""

import html
from functools import partial
from xml.etree.ElementTree import Element

from steelyard.formats.banks.bank_file import Unsupported
from steelyard.formats.banks.questions.kinds import build_unsupported_error
from steelyard.formats.banks.questions.media import FileResolver
from steelyard.formats.banks.questions.ordered_keys import TextEntry
from steelyard.formats.banks.questions.question import (
    BLANK,
    PARTIAL_CREDIT_WARNING,
    Html,
    Option,
    Question,
    QuestionSource,
    require_number,
)
from steelyard.formats.html_sanitizer import VOID_TAGS
from steelyard.formats.safe_xml import get_element_text

_CHOICE_TAGS = {"choiceInteraction": "simpleChoice", "inlineChoiceInteraction": "inlineChoice"}
_NON_RESPONSE_INTERACTIONS = ("mediaInteraction", "endAttemptInteraction")
_OMITTED_TAGS = {"feedbackInline", "feedbackBlock", "stylesheet", "catalogInfo", "param"}
_STANDARD_TEMPLATES = ("match_correct", "map_response")


def build_item_source(
    item: Element, location: str, resolve_file: FileResolver, passage: Html | None = None
) -> QuestionSource:
    question = Question(location, item.get("identifier", ""), item.get("title", ""))
    return QuestionSource(question, partial(_read_question, item, resolve_file, passage))


def _read_question(
    item: Element, resolve_file: FileResolver, passage: Html | None, question: Question
) -> None:
    if (body := item.find("itemBody")) is None:
        raise Unsupported("The item has no body, only scoring rules.")
    if item.find("templateProcessing") is not None:
        raise build_unsupported_error("calculated")
    if item.get("adaptive") == "true":
        raise Unsupported("Items with adaptive=true are not supported.")
    if passage is None and item.find("assessmentStimulusRef") is not None:
        raise Unsupported("The passage that assessmentStimulusRef references is missing.")
    interaction = _get_single_interaction(body)
    declarations = {entry.get("identifier"): entry for entry in item.findall("responseDeclaration")}
    if (declaration := declarations.get(interaction.get("responseIdentifier"))) is None:
        raise Unsupported("The interaction has no responseDeclaration, so it has no key.")
    rules = item.find("responseProcessing")
    template = "" if rules is None else rules.get("template", "")
    template = template.rpartition("/")[2].removesuffix(".xml")
    if rules is not None and template not in _STANDARD_TEMPLATES and (template or len(rules)):
        question.warnings.append("Custom responseProcessing is replaced by the declared key")
    is_mapped = template != "match_correct" and declaration.find("mapping/mapEntry") is not None
    correct_values = _find_correct_values(question, declaration, is_mapped)
    if interaction.tag in _CHOICE_TAGS:
        _read_choices(question, interaction, declaration, correct_values, resolve_file)
    else:
        _read_text_entry(question, declaration, correct_values, is_mapped, rules)
    question.language = body.get("lang") or item.get("lang", "")
    question.stem, question.passage = Html(serialize_content(body), resolve_file), passage or Html()
    for media_interaction in body.iter("mediaInteraction"):
        question.max_plays = int(require_number(media_interaction.get("maxPlays", "0")))


def _get_single_interaction(body: Element) -> Element:
    interactions = [
        element
        for element in body.iter()
        if element.tag.endswith("Interaction") and element.tag not in _NON_RESPONSE_INTERACTIONS
    ]
    if not interactions:
        raise build_unsupported_error("description")
    if len(interactions) > 1:
        raise Unsupported(f"The item has {len(interactions)} interactions; expected 1.")
    if interactions[0].tag not in (*_CHOICE_TAGS, "textEntryInteraction"):
        raise build_unsupported_error(interactions[0].tag.removesuffix("Interaction"))
    return interactions[0]


def _find_correct_values(question: Question, declaration: Element, is_mapped: bool) -> list[str]:
    declared_keys = [
        get_element_text(value) for value in declaration.findall("correctResponse/value")
    ]
    if not is_mapped:
        return declared_keys
    entries = declaration.findall("mapping/mapEntry")
    points_by_key: dict[str, float] = {}
    for entry in entries:
        points_by_key.setdefault(
            entry.get("mapKey", ""), require_number(entry.get("mappedValue", "0"))
        )
    credited_keys = [key for key, points in points_by_key.items() if points > 0]
    if declaration.get("cardinality") == "multiple":
        question.warnings.append(PARTIAL_CREDIT_WARNING)
        return declared_keys or credited_keys
    max_points = max(points_by_key.values())
    best_keys = [key for key in credited_keys if points_by_key[key] == max_points]
    question.warnings += [PARTIAL_CREDIT_WARNING] if best_keys != credited_keys else []
    return best_keys


def _read_choices(
    question: Question,
    interaction: Element,
    declaration: Element,
    correct_values: list[str],
    resolve_file: FileResolver,
) -> None:
    question.type = "multiple" if declaration.get("cardinality") == "multiple" else "choice"
    choices = interaction.findall(_CHOICE_TAGS[interaction.tag])
    if not set(correct_values) <= {choice.get("identifier") for choice in choices}:
        raise Unsupported("The key references an undefined choice identifier.")
    for choice in choices:
        text = Html(serialize_content(choice), resolve_file)
        question.options.append(Option(text, choice.get("identifier") in correct_values))
    has_fixed_choice = any(choice.get("fixed") == "true" for choice in choices)
    question.flags["shuffle"] = interaction.get("shuffle") == "true" and not has_fixed_choice


def _read_text_entry(
    question: Question,
    declaration: Element,
    correct_values: list[str],
    is_mapped: bool,
    rules: Element | None,
) -> None:
    custom_rules = [] if rules is None else list(rules.iter())
    if declaration.get("baseType") in ("float", "integer"):
        question.type = "numeric"
        equal_rule = next((rule for rule in custom_rules if rule.get("tolerance")), None)
        for value in correct_values:
            question.add_interval(*_compute_interval(question, value, equal_rule))
        return
    question.type = "text"
    texts = [entry.get("mapKey", "") for entry in declaration.findall("mapping/mapEntry")]
    question.text_entries += (
        TextEntry(text, text in correct_values) for text in (texts if is_mapped else correct_values)
    )
    matchers = declaration.findall("mapping/mapEntry") if is_mapped else custom_rules
    case_settings = [
        matcher.get("caseSensitive") for matcher in matchers if matcher.get("caseSensitive")
    ]
    question.flags["case_sensitive"] = (
        "false" not in case_settings if case_settings else not is_mapped
    )


def _compute_interval(
    question: Question, key: str, equal_rule: Element | None
) -> tuple[float, float]:
    """A tolerance is one margin, or one below and one above; a relative one is in percent."""
    value, lower_margin, upper_margin = question.parse_key_number(key), 0.0, 0.0
    if equal_rule is not None and equal_rule.get("toleranceMode") in ("absolute", "relative"):
        margins = list(
            map(question.parse_key_number, equal_rule.get("tolerance", "").split() or ["0"])
        )
        scale = abs(value) / 100 if equal_rule.get("toleranceMode") == "relative" else 1
        lower_margin, upper_margin = margins[0] * scale, margins[-1] * scale
    return float(f"{value - lower_margin:.15g}"), float(f"{value + upper_margin:.15g}")


def serialize_content(element: Element) -> str:
    """Return the content of `element` as HTML, without feedback and scorer-only rubrics."""
    parts = [html.escape(element.text or "", quote=False)]
    for child in element:
        parts += [_serialize_element(child), html.escape(child.tail or "", quote=False)]
    return "".join(parts)


def _serialize_element(element: Element) -> str:
    tag = element.tag
    if tag in _OMITTED_TAGS or tag == "endAttemptInteraction":
        return ""
    if tag in ("include", "printedVariable"):
        raise Unsupported(f"The text contains the unsupported element {tag}.")
    if tag in ("textEntryInteraction", "inlineChoiceInteraction"):
        return BLANK
    if tag == "choiceInteraction":
        return "".join(
            f"<div>{serialize_content(prompt)}</div>" for prompt in element.findall("prompt")
        )
    if tag == "rubricBlock" and "candidate" not in element.get("view", "").split():
        return ""
    if tag in ("rubricBlock", "contentBody", "mediaInteraction", "prompt"):
        return f"<div>{serialize_content(element)}</div>"
    tag = "annotation-xml" if tag == "annotationXml" else tag
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in element.items())
    closing = "" if tag in VOID_TAGS else f"{serialize_content(element)}</{tag}>"
    return f"<{tag}{attributes}>{closing}"
