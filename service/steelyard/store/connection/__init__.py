"""Connections to Redis, in any topology."""
