"""The format-independent representation of a question, and its conversion to an item."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from string import ascii_lowercase
from typing import NamedTuple

from steelyard.errors import FieldError, InvalidInput
from steelyard.formats.banks.bank_file import (
    MAX_LISTED_ERRORS,
    BankFile,
    Item,
    Skipped,
    Unsupported,
)
from steelyard.formats.banks.generated_ids import compute_option_ids
from steelyard.formats.banks.questions.media import FileResolver, MediaInliner
from steelyard.formats.banks.questions.ordered_keys import (
    NumericEntry,
    TextEntry,
    build_numeric_key,
    build_text_key,
)
from steelyard.formats.html_sanitizer import extract_plain_text, sanitize_html
from steelyard.formats.languages import parse_language_tag
from steelyard.formats.tables.cells import DecimalSeparators, parse_number
from steelyard.formats.tables.table_reader import truncate_text
from steelyard.formats.text import normalize_text
from steelyard.pacing import yielding

MAX_UNUSABLE_QUESTIONS = 20_000
BLANK = "_____"
OPTION_IDS = [*ascii_lowercase, *(letter * 2 for letter in ascii_lowercase)][:50]
PARTIAL_CREDIT_WARNING = "Scoring is dichotomous, so partial credit is scored as incorrect"


class Html(NamedTuple):
    """Markup, and the resolver of the files that it references."""

    markup: str = ""
    resolve_file: FileResolver = lambda reference: None

    @classmethod
    def from_text(cls, text: str) -> Html:
        return cls(html.escape(text.strip(), quote=False).replace("\n", "<br>"))


class Option(NamedTuple):
    text: Html
    correct: bool
    feedback: Html = Html()


@dataclass(slots=True)
class Question:
    """Populated by a reader, which raises `Unsupported` if the question cannot be imported."""

    location: str
    id: str = ""
    title: str = ""
    type: str = "choice"
    stem: Html = field(default_factory=Html)
    passage: Html = field(default_factory=Html)
    feedback: Html = field(default_factory=Html)
    options: list[Option] = field(default_factory=list)
    text_entries: list[TextEntry] = field(default_factory=list)
    numeric_entries: list[NumericEntry] = field(default_factory=list)
    """Both in the file's order, incorrect answers included: the first match decides."""
    units: list[str] = field(default_factory=list)
    language: str = ""
    flags: dict[str, bool] = field(default_factory=dict)
    max_plays: int = 0
    fields: Item = field(default_factory=lambda: {"status": "trial"})
    """The item's fields other than `id` and `content`."""
    warnings: list[str] = field(default_factory=list)
    numerals: list[str] = field(default_factory=list)
    """The key's numbers as text. `1,000` is disambiguated using all numerals in the file."""

    def parse_key_number(self, text: str) -> float:
        self.numerals.append(text.strip())
        return require_number(text)

    def add_number(self, value: str, tolerance: str = "0", *, correct: bool = True) -> None:
        margin = abs(self.parse_key_number(tolerance.strip() or "0"))
        self.numeric_entries.append(NumericEntry(self.parse_key_number(value), margin, correct))

    def add_range(self, low: str, high: str, *, correct: bool = True) -> None:
        self.add_interval(self.parse_key_number(low), self.parse_key_number(high), correct=correct)

    def add_interval(self, low: float, high: float, *, correct: bool = True) -> None:
        """Add the range in Decimal arithmetic, so that 3.141..3.142 includes its endpoints."""
        start, end = Decimal(repr(low)), Decimal(repr(high))
        if not (start.is_finite() and end.is_finite()):
            raise Unsupported("The key is an unbounded range.")
        midpoint, margin = float((start + end) / 2), float(abs(end - start) / 2)
        self.numeric_entries.append(NumericEntry(midpoint, margin, correct))


class QuestionSource(NamedTuple):
    """A question with only its id and title set, and the function that reads the other fields."""

    question: Question
    read: Callable[[Question], None]


def require_number(text: str) -> float:
    if (value := parse_number(text.strip())) is None:
        raise Unsupported(f"{truncate_text(text.strip())!r} is not a number.")
    return value


def collect_items(bank: BankFile, sources: Iterable[QuestionSource]) -> BankFile:
    """Add each question to `bank` as an item or as skipped. Ids are read after all `sources`."""
    questions, contents = _read_contents(sources, bank.dialect)
    ids = _assign_ids(questions, bank)
    decimal_symbols = DecimalSeparators.from_keys(
        text for question in questions for text in question.numerals
    )
    for item_id, content, question in zip(ids, contents, yielding(questions), strict=True):
        if isinstance(content, str):
            bank.skipped.append(Skipped(question.location, item_id, content))
            continue
        if ambiguity := decimal_symbols.find_first_ambiguity(question.numerals):
            bank.skipped.append(Skipped(question.location, item_id, f"In the key, {ambiguity}."))
            continue
        bank.add_item(question.location, {"id": item_id, **question.fields, "content": content})
        if question.fields.get("status") == "trial":
            bank.default_status_ids.add(item_id)
        for warning in dict.fromkeys(question.warnings):
            bank.add_item_warning(warning, item_id)
    return bank


def _read_contents(
    sources: Iterable[QuestionSource], dialect: str
) -> tuple[list[Question], list[Item | str]]:
    """Return the questions, and for each its content or the reason why it is unusable."""
    inliner = MediaInliner()
    questions: list[Question] = []
    contents: list[Item | str] = []
    errors: list[FieldError] = []
    for question, read in yielding(sources):
        questions.append(question)
        try:
            read(question)
            contents.append(_build_content(question, inliner))
        except (Unsupported, InvalidInput) as reason:
            contents.append(str(reason))
            errors.append(FieldError(question.location, str(reason)))
        # An empty question takes a few bytes of the file, but kilobytes of memory.
        if len(errors) > max(MAX_UNUSABLE_QUESTIONS, 0.9 * len(questions)):
            raise InvalidInput(
                f"The file, read as {dialect}, has more than {MAX_UNUSABLE_QUESTIONS:,} unusable "
                f"questions among its first {len(questions):,}. Export it without them.",
                errors[:MAX_LISTED_ERRORS],
            )
    return questions, contents


def _assign_ids(questions: list[Question], bank: BankFile) -> list[str]:
    """Use the question's own id; else its title, if unique; else its position."""
    stated_ids = [normalize_text(question.id) for question in questions]
    titles = [" ".join(normalize_text(question.title).split())[:240] for question in questions]
    name_counts = Counter(stated or title for stated, title in zip(stated_ids, titles, strict=True))
    ids = []
    for position, (stated_id, title) in enumerate(zip(stated_ids, titles, strict=True), 1):
        if stated_id:
            ids.append(stated_id)
        elif title and name_counts[title] == 1:
            ids.append(title)
            bank.id_origins[title] = "title"
        else:
            generated_id = f"{title} ({position})" if title else str(position)
            while generated_id in name_counts:
                generated_id += "'"
            ids.append(generated_id)
            bank.id_origins[generated_id] = "generated"
    if generated_count := list(bank.id_origins.values()).count("generated"):
        bank.warnings.append(
            f"Questions with no id and no unique title: {generated_count:,}. "
            "The id of each is a hash of its text."
        )
    return ids


def _build_content(question: Question, inliner: MediaInliner) -> Item:
    content: Item = {"type": question.type}
    inliner.audio_uris.clear()
    inliner.link_count = 0
    content["stem"] = inliner.inline_media(*question.stem)
    if passage := inliner.inline_media(*question.passage):
        content["passage"] = passage
    audio_uris = list(dict.fromkeys(inliner.audio_uris))
    inliner.audio_uris.clear()
    if question.type in ("choice", "multiple"):
        content |= _build_options(question, inliner)
    elif question.type == "text":
        case_sensitive = question.flags.get("case_sensitive", False)
        content |= build_text_key(question.text_entries, case_sensitive)
    else:
        content |= build_numeric_key(question.numeric_entries)
    if question.units:
        content["units"] = question.units
    if language := parse_language_tag(question.language):
        content["language"] = language
    if len(audio_uris) > 1:
        raise Unsupported(f"The question has {len(audio_uris)} audio files; the limit is 1.")
    if audio_uris:
        play_limit = {"max_plays": min(question.max_plays, 100)} if question.max_plays > 0 else {}
        content["audio"] = {"source": audio_uris[0], **play_limit}
    elif _is_blank(content["stem"]):
        raise Unsupported("The question text is empty.")
    if inliner.link_count:
        question.warnings.append("Links are reduced to their text")
    content |= _build_feedback(question.feedback, question, inliner)
    return _normalize_format(
        content | {flag: True for flag, is_set in question.flags.items() if is_set}
    )


def _build_options(question: Question, inliner: MediaInliner) -> Item:
    if not 2 <= len(question.options) <= len(OPTION_IDS):
        count = len(question.options)
        raise Unsupported(f"A question needs 2 to {len(OPTION_IDS)} options; this has {count}.")
    options_by_id = dict(zip(_generate_option_ids(question), question.options, strict=False))
    correct_ids = [option_id for option_id, option in options_by_id.items() if option.correct]
    if not correct_ids:
        raise Unsupported("No option earns full credit.")
    if question.type == "choice" and len(correct_ids) > 1:
        raise Unsupported(f"A single-choice question has {len(correct_ids)} correct options.")
    options = [
        {"id": key, "text": inliner.inline_media(*option.text)}
        for key, option in options_by_id.items()
    ]
    if inliner.audio_uris:
        raise Unsupported(
            "An option contains audio, which is supported only in the stem or passage."
        )
    for stored_option, option in zip(options, question.options, strict=True):
        stored_option |= _build_feedback(option.feedback, question, inliner)
    return {"options": options, "key": correct_ids[0] if question.type == "choice" else correct_ids}


def _generate_option_ids(question: Question) -> list[str]:
    """Return ids that reveal neither source identifiers nor, if shuffled, the source order."""
    if not question.flags.get("shuffle"):
        return OPTION_IDS
    return compute_option_ids(option.text.markup.strip() for option in question.options)


def _build_feedback(feedback: Html, question: Question, inliner: MediaInliner) -> dict[str, str]:
    """Inline the feedback's media. Unsupported feedback is omitted with a warning."""
    try:
        markup = inliner.inline_media(*feedback)
    except Unsupported:
        question.warnings.append("Feedback with a missing or unsupported file is omitted")
        return {}
    return {} if _is_blank(markup) else {"feedback": markup}


def _is_blank(markup: str) -> bool:
    if "<" not in markup:
        return not markup.strip()
    if re.search(r"<p(?: [^<>]*)?>\w", markup):
        return False
    return "<img" not in markup and not extract_plain_text(markup)


def _normalize_format(content: Item) -> Item:
    """Convert all parts to plain text, or to sanitized HTML if any part has markup."""
    names = ("stem", "passage", "text", "feedback")
    parts = [
        (p, name) for p in (content, *content.get("options", ())) for name in names if name in p
    ]
    has_markup = any(re.search(r"<(?!br>)", part[name]) for part, name in parts)
    for part, name in parts:
        text = part[name].strip()
        part[name] = sanitize_html(text) if has_markup else _convert_to_text(text)
    return content | ({"format": "html"} if has_markup else {})


def _convert_to_text(markup: str) -> str:
    """Convert `markup` to text. Source newlines become spaces, and `<br>` a newline."""
    single_line = " ".join(line.strip(" \t") for line in markup.split("\n"))
    return html.unescape(single_line.replace("<br>", "\n"))
