"""The two-variable text measure: difficulty from sentence length and word frequency."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.prediction.text.passage import parse_passage, require_english
from steelyard.prediction.text.text_features import compute_mean

COMPREHENSION_OFFSET_LOGITS = math.log(3)
"""A reader whose ability equals a text's difficulty comprehends 75% of it."""
SUITABLE_COMPREHENSION = (0.65, 0.85)
MIN_TEXTS_TO_LINK = 5
MIN_TEXTS_TO_FIT = 10

# Words are deduplicated per window of content words, so that length does not bias frequency.
_WINDOW_WORDS = 100


class TextVariables(NamedTuple):
    """Logs are natural: of mean words per sentence, and of content word uses per billion words."""

    words: int
    sentences: int
    log_sentence_length: float
    log_word_frequency: float


def text_variables(text: str) -> TextVariables:
    require_english(text)
    passage = parse_passage(text)
    if not passage.content_words:
        raise InvalidInput("The text has no words to measure.")
    word_count, sentence_count = len(passage.words), len(passage.sentences)
    # Proper names are rare in a corpus but easy to read, and a repeated word counts only once.
    content = [w for w in passage.content_words if not w.tag.startswith("NNP")]
    content = content or passage.content_words
    windows = (
        content[index : index + _WINDOW_WORDS] for index in range(0, len(content), _WINDOW_WORDS)
    )
    distinct_zipfs = (
        zipf for window in windows for zipf in {w.lower: w.zipf for w in window}.values()
    )
    frequency = compute_mean(distinct_zipfs) * math.log(10)
    return TextVariables(
        word_count, sentence_count, math.log(word_count / sentence_count), frequency
    )


@dataclass(frozen=True)
class TextMeasure:
    """difficulty = a log_sentence_length - b log_word_frequency - c, after Kyngdon.

    The default constants were fitted to OneStopEnglish (Vajjala and Lučić, 2018), with its
    elementary, intermediate and advanced texts at -1, 0 and 1. That unit is not a logit of any
    bank: `linked` and `fitted` return a measure in a bank's logits. `sd` is the prediction error.
    """

    a: float = 1.646
    b: float = 1.157
    c: float = -8.174
    sd: float = 0.573

    def difficulty(self, text: str | TextVariables) -> float:
        variables = text_variables(text) if isinstance(text, str) else text
        return (
            self.a * variables.log_sentence_length - self.b * variables.log_word_frequency - self.c
        )

    def linked(self, texts: Sequence[TextVariables], difficulties: Sequence[float]) -> Self:
        """Return this measure linearly transformed to the scale of `difficulties`."""
        measures = [[self.difficulty(text)] for text in texts]
        (intercept, slope), sd = _fit_least_squares(measures, difficulties, MIN_TEXTS_TO_LINK)
        if slope <= 0:
            raise InvalidInput(
                "Cannot link: difficulties do not increase with the text measure "
                f"(slope={slope:.3g}). A higher value must mean a harder text."
            )
        return type(self)(slope * self.a, slope * self.b, slope * self.c - intercept, sd)

    @classmethod
    def fitted(cls, texts: Sequence[TextVariables], difficulties: Sequence[float]) -> Self:
        """Estimate `a`, `b` and `c` by least squares."""
        variables = [[text.log_sentence_length, -text.log_word_frequency] for text in texts]
        (intercept, a, b), sd = _fit_least_squares(variables, difficulties, MIN_TEXTS_TO_FIT)
        if a <= 0 and b <= 0:
            raise InvalidInput(
                "The difficulties decrease with longer sentences and rarer words "
                f"(a={a:.3g}, b={b:.3g}). A higher value must mean a harder text."
            )
        return cls(a, b, -intercept, sd)


def _fit_least_squares(
    variables: list[list[float]], difficulties: Sequence[float], min_texts: int
) -> tuple[list[float], float]:
    if len(variables) != len(difficulties) or not np.isfinite(difficulties).all():
        raise InvalidInput(f"difficulties must have one finite number per text ({len(variables)}).")
    if (text_count := len(variables)) < min_texts:
        raise InvalidInput(f"At least {min_texts} calibrated texts are required, not {text_count}.")
    design_matrix = np.column_stack([np.ones(text_count), variables])
    coefficients, residual_squares, rank, _ = np.linalg.lstsq(
        design_matrix, np.array(difficulties), rcond=1e-9
    )
    if rank < design_matrix.shape[1] or np.ptp(difficulties) == 0:
        raise InvalidInput(
            "Cannot fit a scale: the text variables are collinear or difficulties is constant."
        )
    # The prediction error for a new text includes the sampling error of the coefficients.
    return coefficients.tolist(), math.sqrt(
        residual_squares[0] / (text_count - rank) * (1 + rank / text_count)
    )


def comprehension(ability: float, difficulty: float) -> float:
    """Return the expected comprehension rate, logistic(ability - difficulty + ln 3)."""
    return (1 + math.tanh((ability - difficulty + COMPREHENSION_OFFSET_LOGITS) / 2)) / 2


def suitable_range(ability: float) -> tuple[float, float]:
    """Return the text difficulties at which comprehension at `ability` is 85% and 65%."""
    hardest, easiest = (
        ability + COMPREHENSION_OFFSET_LOGITS - math.log(rate / (1 - rate))
        for rate in SUITABLE_COMPREHENSION
    )
    return easiest, hardest
