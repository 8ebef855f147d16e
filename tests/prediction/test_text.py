import csv
import gzip
import math
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.errors import InvalidInput
from steelyard.prediction import (
    Options,
    Predictor,
    TextMeasure,
    comprehension,
    extract_text_features,
    suitable_range,
    text_variables,
    train,
)
from steelyard.prediction.text.language import detect_foreign_language
from steelyard.prediction.text.passage import parse_passage
from steelyard.prediction.text.text_features import (
    compute_spelling_similarity,
    extract_option_features,
)
from tests.datasets import dataset
from tests.prediction.samples import EASY, HARD, SPANISH, generate_passage_rows, get_predicted_means


def test_sentence_features_match_expected_counts():
    features = extract_text_features(
        "She might walk to the station in the rain because she can't find a can of oil to use."
    )
    assert features["word count"] == 19
    assert features["prepositional phrases"] == 3  # to the station, in the rain, of oil
    assert features["modal verbs"] == 2  # might, can't
    # walk, to, in, because, find, of; the lexicon has "use" as a noun
    assert features["propositional density"] == pytest.approx(6 / 19)


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("Dr. Smith paid $3.50 today. He left.", [5, 2]),
        ('"Stop!" she said. J. K. Lee did, e.g. twice.', [3, 6]),
        ("A title\n\nA line that is\nwrapped here.", [2, 6]),
        ("no capitals here. none at all.", [3, 3]),
        ("It\u2019s well-known\u2026 Isn\u2019t it?", [2, 2]),
    ],
)
def test_parse_passage_splits_sentences_and_words(text, lengths):
    assert [len(sentence) for sentence in parse_passage(text).sentences] == lengths


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (SPANISH, "Spanish"),
        ("¿Dónde está la biblioteca?", "Spanish"),
        ("Le chat est sur la table et il mange du poisson.", "French"),
        ("Die Kinder spielen heute im Garten mit dem Hund.", "German"),
        ("Het is een mooie dag en we gaan naar het strand.", "Dutch"),
        ("Сегодня хорошая погода, и мы идём гулять в парк.", "Russian"),
        ("今天天气很好我们去公园散步", "Chinese"),
        ("今日はいい天気ですね", "Japanese"),
        ("Watoto wanacheza mpira uwanjani kila siku baada ya masomo.", "a language that is not"),
    ],
)
def test_non_english_text_is_rejected_with_language_name(text, language):
    for extract in (extract_text_features, text_variables):
        with pytest.raises(InvalidInput, match=f"is in {language}"):
            extract(text)


@pytest.mark.parametrize(
    "text",
    [
        HARD,
        "Who painted La Gioconda?",
        "Solve for x: 3x + 2y = 11",
        "If \u03b1 + \u03b2 = \u03c0, find sin \u03b1.",
        "What does the French phrase 'la vie en rose' mean?",
        "Los Angeles, San Diego and El Paso are cities.",
        "THE DOG RAN HOME.",
        "Ponce de León",
    ],
)
def test_atypical_english_is_detected_as_english(text):
    assert detect_foreign_language(text) is None


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text() | st.text("ab I.!?'-\n1,\"", max_size=30))
def test_arbitrary_text_is_measured_or_rejected(text):
    try:
        difficulty = TextMeasure().difficulty(text)
    except InvalidInput:
        return
    assert math.isfinite(difficulty)


def test_option_features_compare_options_and_stem():
    stem = parse_passage("Which animal hunts mice?")
    options = [parse_passage(text) for text in ("A cat that hunts", "A cow", "A brown cow")]
    features = extract_option_features(options, 0, {"stem": stem})
    assert features["option overlap"] == pytest.approx(1 / 6)
    assert features["key overlap with stem over the other options"] == 0.5
    assert features["key length over the other options"] > 0


def test_cognates_have_high_spelling_similarity():
    assert (
        compute_spelling_similarity("nation", "nación")
        > 0.8
        > 0.3
        > compute_spelling_similarity("dog", "perro")
    )


def test_text_measure_orders_texts_independently_of_length():
    measure = TextMeasure()
    assert measure.difficulty(EASY) + 5 < measure.difficulty(HARD)
    long_text = " ".join(row["text"] for row in generate_passage_rows(20))
    assert measure.difficulty(" ".join([long_text] * 10)) == pytest.approx(
        measure.difficulty(long_text), abs=0.1
    )


def test_comprehension_is_three_quarters_when_matched():
    assert comprehension(1.2, 1.2) == pytest.approx(0.75)
    assert comprehension(0, math.log(3)) == pytest.approx(0.5)
    assert [comprehension(2, d) for d in suitable_range(2)] == pytest.approx([0.85, 0.65])


def test_refitting_and_linking_recover_a_scale():
    texts = [text_variables(row["text"]) for row in generate_passage_rows(30)]
    true_measure = TextMeasure(0.8, 0.5, -3)
    fitted = TextMeasure.fitted(texts, [true_measure.difficulty(text) for text in texts])
    assert (fitted.a, fitted.b, fitted.c, fitted.sd) == pytest.approx((0.8, 0.5, -3, 0), abs=1e-6)
    default_difficulties = np.array([TextMeasure().difficulty(text) for text in texts])
    linked = TextMeasure().linked(texts, 2 * default_difficulties + 1)
    assert linked.difficulty(EASY) == pytest.approx(2 * TextMeasure().difficulty(EASY) + 1)
    with pytest.raises(InvalidInput, match="harder text"):
        TextMeasure().linked(texts, -default_difficulties)
    with pytest.raises(InvalidInput, match="collinear"):
        TextMeasure.fitted(texts[:1] * 30, default_difficulties)


def test_default_measure_correlates_with_teacher_ratings():
    with gzip.open(dataset("difficulty/clear_passages.csv.gz"), "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[::2]
    difficulties = [TextMeasure().difficulty(row["text"]) for row in rows]
    assert np.corrcoef(difficulties, [-float(row["bt_easiness"]) for row in rows])[0, 1] > 0.56


def test_text_predictor_round_trips_through_serialization():
    predictor, new_rows = train(generate_passage_rows(210), "b"), generate_passage_rows(30, seed=1)
    assert predictor.evidence["efficiency"] > 0.8
    assert {"word frequency", "sentence length", "wording"} <= set(predictor.evidence["importance"])
    assert Predictor.from_data(predictor.to_data()).predict(new_rows) == predictor.predict(new_rows)
    assert predictor.predict([{"text": ""}])[0]["flags"][0]["feature"] == "text"


def test_word_scores_do_not_leak_the_target():
    rng = np.random.default_rng(0)
    words = sorted(
        set(parse_passage(" ".join(row["text"] for row in generate_passage_rows(9))).vocabulary)
    )
    pairs = [f"{first}-{second}" for first in words for second in words]
    rows = [{"text": " and the ".join(rng.choice(pairs, 9)), "b": rng.normal()} for _ in range(210)]
    evidence = train(rows, "b").evidence
    assert "wording" in evidence["importance"]
    assert not evidence["beats_mean"]


def test_option_and_key_columns_form_one_source():
    rng, rows = np.random.default_rng(0), []
    for index in range(150):
        long_index, key_index = rng.integers(3), rng.integers(3)
        options = {
            f"option_{'abc'[n]}": "a very big old dog" if n == long_index else "a cat"
            for n in range(3)
        }
        b = rng.normal(-float(long_index == key_index), 0.1)
        rows.append(
            {
                "stem": f"Which one ran home on day {index}?",
                **options,
                "key": "ABC"[key_index],
                "b": b,
            }
        )
    predictor = train(rows, "b")
    assert predictor.evidence["columns"] == {"stem": "text", "options": "options"}
    assert predictor.evidence["efficiency"] > 0.9


class FirstWordEncoder:
    """A fake encoder whose vector depends only on the first word of a text."""

    name, fingerprint = "first-word", "1"

    def encode(self, texts):
        seeds = (zlib.crc32(text.split()[0].encode()) for text in texts)
        return np.array([np.random.default_rng(seed).normal(size=12) for seed in seeds])


def test_encoder_supports_non_english_text():
    rng, difficulty_by_word = np.random.default_rng(0), {"Hoy": -1, "Ayer": 0, "Siempre": 1}
    rows = [
        {"text": f"{word} {SPANISH} {index}", "b": rng.normal(difficulty_by_word[word], 0.1)}
        for index, word in enumerate(rng.choice(list(difficulty_by_word), 150))
    ]
    predictor = train(rows, "b", Options(), encoder=FirstWordEncoder())
    new_rows = [{"text": f"{word} llueve."} for word in difficulty_by_word]
    assert get_predicted_means(predictor.predict(new_rows, FirstWordEncoder())) == pytest.approx(
        [-1, 0, 1], abs=0.1
    )
    other_encoder = FirstWordEncoder()
    other_encoder.fingerprint = "2"
    for encoder in (None, other_encoder):
        with pytest.raises(InvalidInput, match="'first-word'"):
            predictor.predict(new_rows, encoder)
