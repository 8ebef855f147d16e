"""Stored predictors: their versions, training and inference."""
