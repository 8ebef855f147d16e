"""Item selection: criteria, content constraints and shadow tests."""
