"""Question and answer logic that is independent of storage and file formats."""
