"""Stored sessions and learners, and their deletion."""
