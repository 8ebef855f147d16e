"""Feature extraction: from table cells to named features, bags of words and embeddings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import Any, Protocol
from unicodedata import normalize

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.prediction.arrays import Floats
from steelyard.prediction.features.column_types import FeatureSource
from steelyard.prediction.features.rows import CellErrors, Rows, format_cell
from steelyard.prediction.text.lexicon import get_zipf
from steelyard.prediction.text.passage import Passage, parse_passage, require_english
from steelyard.prediction.text.text_features import (
    Features,
    compute_spelling_similarity,
    extract_character_ngrams,
    extract_option_features,
    extract_passage_features,
    extract_word_features,
)

MAX_OPTIONS = 50
_MAX_COMPARED_SOURCES = 4
_ENCODER_BATCH_SIZE = 50

ProgressCallback = Callable[[float], None]


class Encoder(Protocol):
    """A sentence encoder. Encoders with the same `fingerprint` return the same vectors."""

    name: str
    fingerprint: str

    def encode(self, texts: Sequence[str]) -> Floats: ...


@dataclass
class ExtractedFeatures:
    """Feature values by feature name. `source_names` maps each feature to its source.

    `cell_errors` lists the invalid cells by column. Their features are missing.
    """

    row_count: int
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    bags: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)
    vectors: dict[str, Floats] = field(default_factory=dict)
    source_names: dict[str, str] = field(default_factory=dict)
    cell_errors: dict[str, CellErrors] = field(default_factory=dict)

    def add_features(
        self, source: FeatureSource, row: int, features: Features, prefix: str = ""
    ) -> None:
        for feature, value in features.items():
            name = prefix + feature
            if name not in self.source_names:
                self.numbers[name] = np.full(self.row_count, math.nan)
                self.source_names[name] = source.name
            self.numbers[name][row] = value


def extract_features(
    sources: Sequence[FeatureSource],
    rows: Rows,
    encoder: Encoder | None,
    progress: ProgressCallback,
) -> ExtractedFeatures:
    extracted = ExtractedFeatures(rows.row_count)
    for source in sources:
        if source.kind == "number":
            extracted.numbers[source.name], cell_errors = rows.parse_numbers(source.name)
            if cell_errors:
                extracted.cell_errors[source.name] = cell_errors
        elif source.kind == "category":
            extracted.categories[source.name] = list(
                map(normalize_category, rows.get_texts(source.name))
            )
    text_sources = [source for source in sources if source.kind not in ("number", "category")]
    if text_sources:
        progress_weight = 0.05 if encoder else 1
        _TextFeatureExtractor(text_sources, rows, extracted).extract_rows(
            lambda fraction: progress(fraction * progress_weight)
        )
    if encoder and text_sources:
        _add_embeddings(text_sources, rows, extracted, encoder, progress)
    return extracted


@lru_cache(maxsize=4096)
def normalize_category(text: str) -> str:
    """Normalize case, character width, a trailing period and the format of an integer."""
    text = normalize("NFKC", text).removesuffix(".") or text
    integer_part = text.removesuffix(".0")
    return (integer_part.lstrip("0") or "0") if integer_part.isdecimal() else text.casefold()[:200]


class _TextFeatureExtractor:
    """Processes all texts of an item together, because option features depend on the others."""

    def __init__(
        self, sources: Sequence[FeatureSource], rows: Rows, extracted: ExtractedFeatures
    ) -> None:
        self.rows, self.extracted = rows, extracted
        self.text_sources = [source for source in sources if source.kind == "text"]
        self.word_sources = [source for source in sources if source.kind == "word"]
        self.option_source = next((source for source in sources if source.kind == "options"), None)
        column_names = [
            name for source in sources for name in (*source.columns, source.key) if name
        ]
        self.cells = {name: rows.get_cells(name) for name in column_names}
        # A feature whose name collides with a column's gets a suffix, so that both are kept.
        self.reserved_names = {*extracted.numbers, *extracted.categories}

    def extract_rows(self, progress: ProgressCallback) -> None:
        cell_errors = self.extracted.cell_errors
        for row in range(self.rows.row_count):
            passages = {}
            for source in self.text_sources:
                try:
                    passages[source.name] = self._extract_passage(source, row)
                except InvalidInput as error:
                    cell_errors.setdefault(source.name, []).append((row, str(error)))
            if self.option_source:
                try:
                    self._extract_options(self.option_source, row, passages)
                except InvalidInput as error:
                    cell_errors.setdefault(self.option_source.columns[0], []).append(
                        (row, str(error))
                    )
            self._extract_words(row)
            if row % 200 == 199:
                progress(row / self.rows.row_count)

    def _add_features(
        self, source: FeatureSource, row: int, features: Features, prefix: str
    ) -> None:
        if self.reserved_names:
            features = {
                f"{name} (measured)" if prefix + name in self.reserved_names else name: value
                for name, value in features.items()
            }
        self.extracted.add_features(source, row, features, prefix)

    def _add_bag(self, source: FeatureSource, name: str, row: int, tokens: set[str]) -> None:
        name += " (measured)" if name in self.reserved_names else ""
        if name not in self.extracted.bags:
            self.extracted.bags[name] = [()] * self.rows.row_count
            self.extracted.source_names[name] = source.name
        self.extracted.bags[name][row] = tuple(sorted(tokens))

    def _extract_passage(self, source: FeatureSource, row: int) -> Passage:
        text = format_cell(self.cells[source.name][row])
        require_english(text)
        passage = parse_passage(text)
        prefix = "" if source.name == "text" else f"{source.name} "
        self._add_features(source, row, extract_passage_features(passage), prefix)
        self._add_bag(source, f"{prefix}wording", row, {word.lower for word in passage.words})
        return passage

    def _extract_options(
        self, source: FeatureSource, row: int, passages: dict[str, Passage]
    ) -> None:
        texts = _get_option_texts([self.cells[name][row] for name in source.columns])
        if len(texts) > MAX_OPTIONS:
            raise InvalidInput(f"The item has {len(texts)} options; the maximum is {MAX_OPTIONS}.")
        key = (
            _find_key_index(format_cell(self.cells[source.key][row]), texts) if source.key else None
        )
        if key is not None:
            key = sum(map(bool, texts[:key]))
        if options := [parse_passage(text) for text in texts if text]:
            contexts = sorted(passages.items(), key=lambda entry: len(entry[1].words))
            # Include the stem, because an English question may have non-English options.
            require_english(" ".join([*(passage.text for _, passage in contexts[:1]), *texts]))
            nonempty_contexts = {name: passage for name, passage in contexts if passage.words}
            self._add_features(
                source, row, extract_option_features(options, key, nonempty_contexts), ""
            )

    def _extract_words(self, row: int) -> None:
        source_words = [
            (s, word) for s in self.word_sources if (word := format_cell(self.cells[s.name][row]))
        ]
        for source, word in source_words:
            features = extract_word_features(word, source.language)
            self._add_features(source, row, features, f"{source.name} ")
            self._add_bag(source, f"{source.name} spelling", row, extract_character_ngrams(word))
        for (source, word), (other, other_word) in combinations(
            source_words[:_MAX_COMPARED_SOURCES], 2
        ):
            features = {
                f"likeness to {other.name}": compute_spelling_similarity(word, other_word),
                f"first letter shared with {other.name}": word[0].lower() == other_word[0].lower(),
            }
            if source.language != other.language:
                features[f"frequency in {other.language}"] = get_zipf(word.lower(), other.language)
            self._add_features(source, row, features, f"{source.name} ")


def _get_option_texts(cells: list[Any]) -> list[str]:
    option_cells = cells[0] if isinstance(cells[0], list | tuple) else cells
    return [format_cell(cell) for cell in option_cells]


def _find_key_index(key: str, options: list[str]) -> int | None:
    """Match `key` as a letter, an option's text or a one-based position, in that order."""
    letters = [chr(ord("a") + index) for index in range(len(options))]
    ordinals = [str(index + 1) for index in range(len(options))]
    for candidates in (letters, [option.casefold() for option in options], ordinals):
        if (
            key
            and key.casefold() in candidates
            and options[index := candidates.index(key.casefold())]
        ):
            return index
    return None


def _add_embeddings(
    sources: Sequence[FeatureSource],
    rows: Rows,
    extracted: ExtractedFeatures,
    encoder: Encoder,
    progress: ProgressCallback,
) -> None:
    texts = {
        source.name: [
            "\n\n".join(filter(None, cells))
            for cells in zip(*map(rows.get_texts, source.columns), strict=True)
        ]
        for source in sources
    }
    distinct = list(dict.fromkeys(text for column in texts.values() for text in column))
    vectors: dict[str, Floats] = {}
    for start in range(0, len(distinct), _ENCODER_BATCH_SIZE):
        batch = distinct[start : start + _ENCODER_BATCH_SIZE]
        vectors.update(zip(batch, encoder.encode(batch), strict=True))
        progress(0.05 + 0.95 * len(vectors) / len(distinct))
    unit_vectors = {}
    for name, column in texts.items():
        matrix = np.array([vectors[text] for text in column])
        unit_vectors[name] = matrix / np.maximum(
            np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12
        )
        extracted.vectors[f"{name} embedding"] = matrix
        extracted.source_names[f"{name} embedding"] = name
    for first, second in combinations(list(texts)[:_MAX_COMPARED_SOURCES], 2):
        name = f"{first} closeness in meaning to {second}"
        both_present = [bool(a and b) for a, b in zip(texts[first], texts[second], strict=True)]
        cosines = (unit_vectors[first] * unit_vectors[second]).sum(axis=1)
        extracted.numbers[name] = np.where(both_present, cosines, math.nan)
        extracted.source_names[name] = first
