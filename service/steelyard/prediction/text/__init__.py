"""Features of English text."""
