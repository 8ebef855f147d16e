"""Choosing a session's next item: adaptive, pretest and practice."""
