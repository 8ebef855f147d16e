"""Bank files: questions and item parameters."""
