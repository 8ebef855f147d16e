"""ANFIS and the baseline models."""
