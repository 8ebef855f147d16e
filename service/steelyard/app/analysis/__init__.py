"""Calibration, health checks, simulation and text measurement."""
