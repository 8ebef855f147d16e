"""Schemas of calibration, simulation and prediction."""
