"""Column type inference: number, category, text, options, identifier or constant."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from steelyard.errors import InvalidInput
from steelyard.prediction.features.rows import Rows, format_cell, is_number
from steelyard.prediction.text.language import detect_foreign_language, identify_language
from steelyard.prediction.text.lexicon import get_zipf

Kind = Literal["number", "category", "text", "word", "options", "foreign"]

_ID_PATTERN = re.compile(r"(?i:(.*[\W_])?(id|uuid|identifier)|unnamed\W*\d*|)|.*[a-z]I[dD]")
_LABEL_PATTERN = re.compile(
    r"(item|question|row|person|student|examinee|candidate|learner|participant|subject|case)"
    r"[\W_]?(id|no|nr|num|number|name|code|label)?\.?"
    r"|name|label|code|index|idx|serial|seq|number|(no|nr)\.?|#|url|[pqsu]id",
    re.IGNORECASE,
)
_OPTION_PATTERN = re.compile(
    r"(option|choice|opt|distractor|answer)[\W_]?([a-j]|\d)", re.IGNORECASE
)
_KEY_PATTERN = re.compile(
    r"key|answer|correct|(answer|correct)[\W_]?(key|answer|option)", re.IGNORECASE
)
_TEXT_COLUMN_NAMES = ("text", "passage", "stem", "question", "prompt")
_SAMPLE_SIZE = 200
NUMERIC_RATIO_THRESHOLD = 0.8


@dataclass(frozen=True)
class FeatureSource:
    """The columns that features are extracted from. Options may span several columns.

    `key` is the answer key column. The kind `foreign` is non-English text, which requires a
    sentence encoder. A `lenient` source had invalid cells in training, and treats invalid cells as
    missing in prediction too. The field names are keys of stored model files.
    """

    name: str
    kind: Kind
    columns: Sequence[str]
    language: str = "en"
    key: str | None = None
    lenient: bool = False


@dataclass
class ColumnSchema:
    """`identifier` is the row id column; `foreign_languages` maps columns to languages."""

    sources: list[FeatureSource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    identifier: str | None = None
    foreign_languages: dict[str, str] = field(default_factory=dict)


def infer_column_schema(
    rows: Rows,
    columns: Sequence[str],
    *,
    explicit_features: bool,
    categorical: Collection[str],
    text: Collection[str],
    has_encoder: bool,
) -> ColumnSchema:
    """Infer the type of each of `columns`. With `explicit_features`, none is an identifier."""
    schema = ColumnSchema()
    options = _detect_options(rows, [name for name in columns if name not in categorical])
    for name in columns:
        if options and (name in options.columns or name == options.key):
            continue
        cells = [cell for cell in rows.get_cells(name) if cell is not None and cell == cell != ""]
        kind: str | None = "text" if name in text else "category" if name in categorical else None
        kind = kind or _infer_kind(name, cells, rows.row_count, explicit_features)
        _add_column(schema, name, cells, kind, has_encoder)
    if options:
        cells = list(zip(*map(rows.get_texts, options.columns), strict=True))
        sample = [" ".join(texts) for texts in _sample_cells(cells) if any(texts)]
        if language := _detect_majority_language(sample):
            _add_foreign_source(schema, options, language, has_encoder)
        else:
            schema.sources.append(options)
    rejected_columns = [
        name
        for name in schema.foreign_languages
        if explicit_features or name in text or not schema.sources
    ]
    if rejected_columns and not has_encoder:
        name = rejected_columns[0]
        raise InvalidInput(
            f"The column {name!r} is in {schema.foreign_languages[name]}, and text features "
            "are for English only. Exclude it, or use a multilingual sentence encoder."
        )
    return schema


def _add_column(
    schema: ColumnSchema, name: str, cells: list[Any], kind: str, has_encoder: bool
) -> None:
    sample = list(map(format_cell, _sample_cells(cells)))
    if kind == "identifier":
        schema.identifier = name if schema.identifier is None else schema.identifier
        schema.notes.append(f"{name or 'The unnamed column'!r} is an identifier and is excluded.")
    elif kind == "constant":
        schema.notes.append(f"{name!r} is constant and is excluded.")
    elif kind == "word":
        language = identify_language([word.lower() for word in sample])
        schema.sources.append(FeatureSource(name, "word", [name], language))
    elif kind == "text" and (foreign := _detect_majority_language(sample)):
        _add_foreign_source(schema, FeatureSource(name, "text", [name]), foreign, has_encoder)
    else:
        schema.sources.append(FeatureSource(name, kind, [name]))  # type: ignore[arg-type]


def _add_foreign_source(
    schema: ColumnSchema, source: FeatureSource, language: str, has_encoder: bool
) -> None:
    schema.foreign_languages[source.name] = language
    consequence = "only the encoder uses it" if has_encoder else "it is excluded"
    schema.notes.append(f"{source.name!r} is in {language}, not English, so {consequence}.")
    if has_encoder:
        schema.sources.append(FeatureSource(source.name, "foreign", source.columns))


def _sample_cells(cells: list[Any]) -> list[Any]:
    return cells[:: max(1, len(cells) // _SAMPLE_SIZE)]


def _detect_majority_language(texts: list[str]) -> str | None:
    language_counts = Counter(filter(None, map(detect_foreign_language, texts)))
    return (
        language_counts.most_common(1)[0][0] if language_counts.total() > len(texts) / 2 else None
    )


def _infer_kind(name: str, cells: list[Any], row_count: int, explicit_features: bool) -> str:
    number_count = sum(map(is_number, cells))
    is_numeric = number_count == len(cells) or (
        number_count > NUMERIC_RATIO_THRESHOLD * len(cells) and not are_category_codes(cells)
    )
    distinct = set(cells if number_count == len(cells) else map(format_cell, cells))
    if len(distinct) < (2 if len(cells) == row_count else 1):
        return "constant"
    mostly_distinct = len(distinct) > len(cells) / 2
    has_id_name = not explicit_features and bool(_ID_PATTERN.fullmatch(name))
    if has_id_name and (name or not is_numeric or all(map(_is_integer, distinct))):
        return "identifier" if mostly_distinct else "category"
    if is_numeric:
        is_unique = len(distinct) == row_count and not explicit_features
        is_row_number = (
            is_unique and _LABEL_PATTERN.fullmatch(name) and all(map(_is_integer, distinct))
        )
        return "identifier" if is_row_number else "number"
    sample = list(map(format_cell, _sample_cells(cells)))
    mean_word_count = sum(len(text.split()) for text in sample) / len(sample)
    mean_length = sum(map(len, sample)) / len(sample)
    is_prose = (
        mean_word_count >= 12
        or mean_length >= 80
        or (name.lower() in _TEXT_COLUMN_NAMES and mean_length >= 15)
    )
    if (is_prose and name.lower() != "url") or (mean_word_count >= 3 and mostly_distinct):
        return "text"
    if not mostly_distinct:
        return "category"
    if _are_words(sample) and (
        explicit_features or name.lower() == "item" or not _LABEL_PATTERN.fullmatch(name)
    ):
        return "word"
    if name.lower() in _TEXT_COLUMN_NAMES and mean_word_count >= 2:
        return "text"
    return (
        "identifier" if len(distinct) > 0.8 * len(cells) and not explicit_features else "category"
    )


def _is_integer(cell: Any) -> bool:
    return is_number(cell) and cell % 1 == 0


def _are_words(sample: list[str]) -> bool:
    alphabetic = [text.lower() for text in sample if not any(map(str.isdigit, text))]
    if len(alphabetic) < 0.9 * len(sample):
        return False
    language = identify_language(alphabetic)
    return sum(get_zipf(word, language) > 2 for word in alphabetic) > 0.4 * len(sample)


def _detect_options(rows: Rows, columns: Sequence[str]) -> FeatureSource | None:
    def contains_type(name: str, cell_type: type | tuple[type, ...]) -> bool:
        return any(
            isinstance(cell, cell_type) for cell in rows.get_cells(name)[: 50 * _SAMPLE_SIZE]
        )

    option_columns = [name for name in columns if contains_type(name, (list, tuple))][:1]
    if not option_columns:
        option_columns = [name for name in columns if _OPTION_PATTERN.fullmatch(name)]
        if len(option_columns) < 2 or not any(contains_type(name, str) for name in option_columns):
            return None
    key = next(
        (name for name in columns if _KEY_PATTERN.fullmatch(name) and name not in option_columns),
        None,
    )
    return FeatureSource("options", "options", option_columns, key=key)


def are_category_codes(cells: Sequence[Any]) -> bool:
    """Whether `cells` has few distinct values that all recur (grades K, 1, 2), unlike typos."""
    counts = Counter(filter(None, map(format_cell, cells)))
    return len(counts) <= 20 and min(counts.values(), default=0) >= 3


def may_contain_labels(column: str) -> bool:
    """Whether `column` may mix text with numbers, as id, option and key columns do."""
    return any(
        pattern.fullmatch(column)
        for pattern in (_ID_PATTERN, _LABEL_PATTERN, _OPTION_PATTERN, _KEY_PATTERN)
    )
