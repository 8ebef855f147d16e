"""Editing items, and merging uploaded files into a bank."""
