"""Readers of item parameter tables, in Steelyard's format and those of other programs."""
