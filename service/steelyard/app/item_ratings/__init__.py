"""Live item ratings, and the promotion of pretest items."""
