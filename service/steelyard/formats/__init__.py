"""Parsers and writers for tables, responses, item parameters and questions. No file I/O."""
