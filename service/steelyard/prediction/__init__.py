"""Predicting an item's difficulty, or a person's ability, from features and text."""

from steelyard.prediction.features.extraction import Encoder
from steelyard.prediction.features.rows import Rows
from steelyard.prediction.models.anfis import AnfisSettings, fit_anfis
from steelyard.prediction.models.fuzzy import FuzzySystem
from steelyard.prediction.predictor import Prediction, Predictor
from steelyard.prediction.text.text_features import extract_text_features
from steelyard.prediction.text.text_measure import (
    TextMeasure,
    TextVariables,
    comprehension,
    suitable_range,
    text_variables,
)
from steelyard.prediction.training.options import Options
from steelyard.prediction.training.trainer import train

__all__ = [
    "AnfisSettings",
    "Encoder",
    "FuzzySystem",
    "Options",
    "Prediction",
    "Predictor",
    "Rows",
    "TextMeasure",
    "TextVariables",
    "comprehension",
    "extract_text_features",
    "fit_anfis",
    "suitable_range",
    "text_variables",
    "train",
]
