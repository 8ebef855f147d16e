"""Processes: gunicorn, the background workers and what supervises them."""
