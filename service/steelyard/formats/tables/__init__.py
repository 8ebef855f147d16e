"""CSV and xlsx tables."""
