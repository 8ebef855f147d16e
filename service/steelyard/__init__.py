"""Steelyard: computerized adaptive testing as a service and as a library."""
