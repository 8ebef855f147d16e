"""LTI 1.3 Advantage, the tool's side, built on PyJWT."""
