"""Webhooks, LTI and the 1EdTech CAT binding."""
