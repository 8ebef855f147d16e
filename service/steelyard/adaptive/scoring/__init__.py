"""The reported result: scaled scores, grades and subscores."""
