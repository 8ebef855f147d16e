"""Schemas of webhooks, LTI and the 1EdTech CAT binding."""
