"""The HTTP worker and its companion process."""
