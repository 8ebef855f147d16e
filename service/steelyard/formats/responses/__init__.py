"""Response files."""

from steelyard.formats.responses.response_reader import read_responses

__all__ = ["read_responses"]
