"""Session records, and their export, correction, archiving and deletion."""
