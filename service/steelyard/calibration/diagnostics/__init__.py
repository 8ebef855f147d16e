"""Checks of item parameters against responses."""
