"""The choices that a bank file may leave open, for the API's query and the command's flags."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from steelyard.formats.banks.bank_reader import DIALECTS
from steelyard.schemas.base import Schema, doc


class Names(fields.List[str]):
    """Column names: a list, or one text with commas between them."""

    def __init__(self, description: str) -> None:
        super().__init__(fields.String(), metadata=doc(description))

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> list[Any]:
        texts = super()._deserialize([value] if isinstance(value, str) else value, attr, data)
        return [name.strip() for text in texts for name in str(text).split(",") if name.strip()]


class ReadingSchema(Schema):
    """Values may be text, as they are in a query string."""

    dialect = fields.String(
        validate=validate.OneOf(DIALECTS),
        metadata=doc("The program that wrote the file, if it is not recognised."),
    )
    model = fields.String(
        validate=validate.OneOf(["rasch", "pcm", "gpcm", "grm"]),
        metadata=doc("The model that was fitted, where the columns do not show it."),
    )
    metric = fields.Float(
        metadata=doc("The constant D that the slopes assume: 1 (the default), 1.7 or 1.702.")
    )
    lowest_level = fields.Integer(
        validate=validate.Range(0, 10**6),
        metadata=doc("The lowest level of the Moodle adaptive quiz, to read adpq_ tags."),
    )
    highest_level = fields.Integer(
        validate=validate.Range(0, 10**6), metadata=doc("The highest level of that quiz.")
    )
    umean = fields.Float(metadata=doc("Winsteps' UMEAN, if measures were rescaled."))
    uscale = fields.Float(
        validate=validate.NoneOf([0], error="Must not be 0."),
        metadata=doc("Winsteps' USCALE, if measures were rescaled."),
    )
    id_column = fields.String(metadata=doc("The column of item ids, if it has an unusual name."))
    tags = Names("Columns to keep as tags.")
    features = Names("Columns to keep as features.")
    ignore = Names("Columns not to read.")
    encoding = fields.String(metadata=doc("If not UTF-8, UTF-16 or Windows-1252: cp1251, gbk..."))
    sheet = fields.String(metadata=doc("The sheet of a workbook. Default: the first table."))

    @validates_schema
    def levels_make_a_range(self, options: dict[str, Any], **_: Any) -> None:
        low, high = options.get("lowest_level"), options.get("highest_level")
        if (low is None) != (high is None):
            absent = "lowest_level" if low is None else "highest_level"
            raise ValidationError("Give both the lowest and the highest level.", absent)
        if low is not None and high is not None and high <= low:
            raise ValidationError("Must be above the lowest level.", "highest_level")
