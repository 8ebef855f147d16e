"""Numeric features of a passage, an item's options or a single word."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import combinations, pairwise
from unicodedata import combining, normalize

from steelyard.errors import InvalidInput
from steelyard.prediction.text.lexicon import count_syllables, get_zipf
from steelyard.prediction.text.passage import Passage, is_content, parse_passage, require_english

Features = dict[str, float]

_PROPOSITION_TAGS = ("VB", "JJ", "RB", "IN", "SC", "CC")
_TAGS_BY_WORD_CLASS = {
    "nouns": ("NN", "NNS"),
    "names": ("NNP", "NNPS"),
    "pronouns": ("PRP", "PRP$"),
    "adjectives": ("JJ", "JJR", "JJS"),
    "adverbs": ("RB", "RBR", "RBS"),
    "past verbs": ("VBD",),
    "participles": ("VBN",),
    "prepositions": ("IN",),
    "determiners": ("DT",),
    "conjunctions": ("CC",),
    "numbers": ("CD",),
}
_MAX_WORD_LENGTH = 60


def compute_mean(values: Iterable[float]) -> float:
    """Return the mean of `values`, or NaN (missing) if it is empty."""
    value_list = list(values)
    return sum(value_list) / len(value_list) if value_list else math.nan


def extract_text_features(text: str) -> Features:
    """Return the features of `text` by name. Raise InvalidInput if it is not English."""
    require_english(text)
    if not (features := extract_passage_features(parse_passage(text))):
        raise InvalidInput("The text has no words.")
    return features


def extract_passage_features(passage: Passage) -> Features:
    """Return the features of `passage` by name. Frequencies are Zipf values of content words.

    Propositional density is verbs, adjectives, adverbs, prepositions and conjunctions per word,
    after Brown et al. (2008).
    """
    words, content = passage.words, passage.content_words
    if not (word_count := len(words)):
        return {}
    tags = Counter(word.tag for word in words)
    distinct_zipfs = {word.lower: word.zipf for word in content}.values()
    zipfs_without_names = [word.zipf for word in content if not word.tag.startswith("NNP")]
    sentence_vocabularies = [
        {word.lower for word in words if is_content(word)} for words in passage.sentences
    ]
    return {
        "word count": word_count,
        "prepositional phrases": tags["IN"],
        "modal verbs": tags["MD"],
        "propositional density": _compute_propositional_density(tags),
        "sentence length": math.log(word_count / len(passage.sentences)),
        "word frequency": compute_mean(word.zipf for word in content),
        "frequency of distinct words": compute_mean(distinct_zipfs),
        "frequency without names": compute_mean(zipfs_without_names),
        "share of uncommon words": compute_mean(value < 4.5 for value in distinct_zipfs),
        "share of rare words": compute_mean(value < 3.5 for value in distinct_zipfs),
        "word length": compute_mean(len(word.lower) for word in words),
        "share of long words": sum(word.syllable_count > 2 for word in words) / word_count,
        "word variety": len({word.lower for word in words}) / math.sqrt(word_count),
        "sentence overlap": sum(bool(a & b) for a, b in pairwise(sentence_vocabularies))
        / max(len(sentence_vocabularies) - 1, 1),
        "commas per word": passage.text.count(",") / word_count,
        "semicolons per word": passage.text.count(";") / word_count,
        "quotation marks per word": passage.text.count('"') / word_count,
    } | {
        f"share of {name}": sum(tags[t] for t in class_tags) / word_count
        for name, class_tags in _TAGS_BY_WORD_CLASS.items()
    }


def _compute_propositional_density(tags: Counter[str]) -> float:
    propositions = sum(count for tag, count in tags.items() if tag.startswith(_PROPOSITION_TAGS))
    return propositions / tags.total() if tags else math.nan


def _compute_jaccard_index(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first | second), 1)


def extract_option_features(
    options: Sequence[Passage], key_index: int | None, contexts: dict[str, Passage]
) -> Features:
    """Return option features. `contexts` has the other texts by name, shortest (stem) first."""
    lengths = [len(option.words) for option in options]
    stem = list(contexts.values())[:1]
    item_tags = Counter(word.tag for text in (*stem, *options) for word in text.words)
    features = {
        "option count": len(options),
        "option length": compute_mean(lengths),
        "option word frequency": compute_mean(
            w.zipf for option in options for w in option.content_words
        ),
        "option overlap": compute_mean(
            _compute_jaccard_index(a.vocabulary, b.vocabulary) for a, b in combinations(options, 2)
        ),
        "item propositional density": _compute_propositional_density(item_tags),
    }
    if key_index is not None:
        features["key length over the other options"] = _subtract_mean_of_others(
            [math.log1p(n) for n in lengths], key_index
        )
    for name, context in contexts.items():
        overlaps = [
            len(option.vocabulary & context.vocabulary) / max(len(option.vocabulary), 1)
            for option in options
        ]
        features[f"option overlap with {name}"] = compute_mean(overlaps)
        if key_index is not None:
            features[f"key overlap with {name} over the other options"] = _subtract_mean_of_others(
                overlaps, key_index
            )
    return features


def _subtract_mean_of_others(values: list[float], index: int) -> float:
    return values[index] - compute_mean(values[:index] + values[index + 1 :])


def extract_word_features(word: str, language: str) -> Features:
    lowercase_word = word.lower()[:_MAX_WORD_LENGTH]
    features = {"frequency": get_zipf(lowercase_word, language), "length": len(lowercase_word)}
    if language == "en":
        stems = {
            lowercase_word[:end] + suffix
            for end in range(4, len(lowercase_word))
            for suffix in ("", "e", "y")
        }
        forms = [lowercase_word + suffix for suffix in ("s", "ed", "ing", "ly")]
        features["syllables"] = count_syllables(lowercase_word)
        features["stem frequency"] = max(map(get_zipf, [lowercase_word, *stems]))
        features["frequency of longer forms"] = max(map(get_zipf, forms))
    return features


def compute_spelling_similarity(first: str, second: str) -> float:
    """Return the spelling similarity (0 to 1), ignoring accents. Cognates are easier to learn."""
    first_normalized, second_normalized = (
        "".join(c for c in normalize("NFKD", word.lower()[:_MAX_WORD_LENGTH]) if not combining(c))
        for word in (first, second)
    )
    return SequenceMatcher(None, first_normalized, second_normalized).ratio()


def extract_character_ngrams(word: str) -> set[str]:
    padded = f"<{word.lower()[:_MAX_WORD_LENGTH]}>"
    return {
        padded[index : index + size]
        for size in (2, 3, 4)
        for index in range(len(padded) - size + 1)
    }
