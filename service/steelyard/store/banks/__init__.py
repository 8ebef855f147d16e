"""Data stored under a bank's hash tag, except sessions."""
