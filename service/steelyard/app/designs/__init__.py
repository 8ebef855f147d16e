"""Test definitions, and their compiled form."""
