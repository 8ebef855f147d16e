"""API keys, sign-in and rate limits."""
