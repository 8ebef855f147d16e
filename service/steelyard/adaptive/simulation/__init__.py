"""Simulation of a design on many examinees."""
