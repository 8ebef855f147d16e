"""Time limits and test windows."""
