"""Training and model selection."""
