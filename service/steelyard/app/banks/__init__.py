"""Bank versions: reading, editing, history and the checks on an edit."""
