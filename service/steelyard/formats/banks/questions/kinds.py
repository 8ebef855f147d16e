"""Skip reasons for unsupported question types, shared by all formats."""

from steelyard.formats.banks.bank_file import Unsupported
from steelyard.formats.tables.table_reader import truncate_text

_REASONS = {
    "essay upload file_upload extendedText": "The question needs a person to score it.",
    "description text_only": "The entry is a description, which has no response.",
    "match matching randomsamatch": "Matching questions are not supported.",
    "cloze multianswer fill_in_multiple_blanks multiple_dropdowns gapselect ddwtos": (
        "Questions with several gaps (cloze) are not supported."
    ),
    "calculated calculatedsimple calculatedmulti": "Calculated questions are not supported.",
    "random": "The entry is a placeholder for a random question from a category.",
}


def build_unsupported_error(question_type: str) -> Unsupported:
    reasons = (reason for types, reason in _REASONS.items() if question_type in types.split())
    return Unsupported(
        next(reasons, f"Questions of the type {truncate_text(question_type)!r} are not supported.")
    )
