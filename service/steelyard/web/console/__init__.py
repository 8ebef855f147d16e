"""The test owner's pages. Each module adds its routes to the one blueprint."""

from steelyard.web.console import banks, jobs, predictors, sessions, sign_in, tests
from steelyard.web.console.frame import routes

__all__ = ["banks", "jobs", "predictors", "routes", "sessions", "sign_in", "tests"]
