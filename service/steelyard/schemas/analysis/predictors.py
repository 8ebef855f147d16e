"""Training a predictor, what training found, and predictions."""

from collections.abc import Iterable
from typing import Any, ClassVar

from marshmallow import ValidationError, fields, post_load, pre_load, validate, validates_schema

from steelyard.schemas.bank_files import Names
from steelyard.schemas.base import Boolean, Integer, Number, Schema, doc, label, name
from steelyard.schemas.content import MAX_OPTIONS, ContentSchema
from steelyard.schemas.items import ItemSchema, TagValue

MAX_ROWS = 500_000
MAX_PREDICTED = 10_000
MAX_TEXT = 1_000_000
MODELS = ("anfis", "linear", "cart", "perceptron", "mean")

_CELLS = frozenset([int, float, bool, str, type(None)])
_CONTENT = ContentSchema()
ITEM_FIELDS = frozenset(ItemSchema().fields)


def usual_target(columns: Iterable[str]) -> str | None:
    """`b`, or else the one column that is called difficulty or target, in any letter case."""
    names = set(columns)
    for usual in (("b",), ("difficulty", "target")):
        if found := [name for name in names if name.lower() in usual]:
            return "b" if "b" in found else found[0] if len(found) == 1 else None
    return None


def text(**options: Any) -> fields.String:
    return fields.String(validate=validate.Length(max=MAX_TEXT), **options)


def _columns(description: str) -> fields.List[str]:
    return fields.List(label(), validate=validate.Length(max=2000), metadata=doc(description))


class TrainingRow(fields.Dict):
    """Checked by hand, as a field for each cell would take seconds over a large table."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not isinstance(value, dict):
            raise ValidationError("Must be a JSON object.")
        if _CELLS.issuperset(map(type, value.values())):
            return value
        faults: dict[str, Any] = {}
        is_item = dict in map(type, value.values())
        for column, cell in list(value.items()):
            if is_item and column == "content":
                try:
                    value[column] = _CONTENT.load(cell)
                except ValidationError as error:
                    faults[column] = error.messages
            elif is_item and column in ("features", "tags", "rating"):
                if not isinstance(cell, dict) or not _CELLS.issuperset(map(type, cell.values())):
                    faults[column] = "Must be an object of numbers, texts and nulls."
            elif not _CELLS.issuperset(map(type, cell if isinstance(cell, list) else [cell])):
                faults[column] = "Must be a number, a text, a list of options or null."
        if faults:
            raise ValidationError(faults)
        return value


class FeatureValues(fields.Dict):
    """Numbers, texts and nulls by name. The predictor checks each value that it reads."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not isinstance(value, dict) or not _CELLS.issuperset(map(type, value.values())):
            raise ValidationError("Must be an object of numbers, texts and nulls.")
        return value


class Grid(fields.Field[Any]):
    """A number of memberships for all inputs, or a list with one for each."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        count = Integer(validate=validate.Range(1, 50))
        counts = fields.List(count, validate=validate.Length(1, 100))
        return (counts if isinstance(value, list) else count).deserialize(value)


class AnfisSchema(Schema):
    membership = fields.String(validate=validate.OneOf(["gaussian", "bell"]))
    rules = Integer(validate=validate.Range(1, 256), metadata=doc("Clustered rules."))
    grid = Grid(metadata=doc("Memberships on a grid: one number, or one for each input."))
    steps = Integer(validate=validate.Range(0, 1000), metadata=doc("Steps of membership tuning."))


class TrainingSchema(Schema):
    rows = fields.List(
        TrainingRow(),
        validate=validate.Length(1, MAX_ROWS),
        metadata=doc("Values by column. A row may also have an item's features, tags and content."),
    )
    items = fields.List(
        TrainingRow(),
        validate=validate.Length(1, MAX_ROWS),
        metadata=doc("Another name for rows, so that a bank's items can be sent as they are."),
    )
    bank = name(metadata=doc("Learn from this bank's calibrated, active items, in place of rows."))
    target = label(metadata=doc("The column to predict. Default: b, difficulty or target."))
    model = fields.String(validate=validate.OneOf(MODELS), metadata=doc("Default: anfis."))
    features = _columns("Use only these columns.")
    ignore = _columns("Leave these columns out.")
    categorical = _columns("Take these columns as categories.")
    text = _columns("Measure these columns as English text.")
    group = label(metadata=doc("Rows with one value of this column are held out together."))
    moderator = label(metadata=doc("A column that changes the linear model's slopes."))
    search = Boolean(metadata=doc("Rank subsets of the features and keep the best."))
    folds = Integer(validate=validate.Range(2, 100))
    cuts = fields.List(Number(), validate=validate.Length(1, 49), metadata=doc("They make levels."))
    levels = fields.List(label(), validate=validate.Length(2, 50), metadata=doc("Lowest first."))
    anfis = fields.Nested(AnfisSchema)
    embedding = Boolean(metadata=doc("Also read texts with the operator's sentence encoder."))
    seed = Integer(validate=validate.Range(0, 2**63 - 1))

    @validates_schema
    def has_one_source(self, asked: dict[str, Any], **_: Any) -> None:
        if len(asked.keys() & {"rows", "items", "bank"}) != 1:
            raise ValidationError("Give one of rows, items and bank.", "rows")
        if "bank" in asked and asked.get("target", "b") not in ("b", "difficulty"):
            raise ValidationError("A bank's target is its items' b. Leave target out.", "target")

    @post_load
    def name_target(self, asked: dict[str, Any], **_: Any) -> dict[str, Any]:
        if "bank" in asked:
            asked.pop("target", None)
            return asked
        rows = asked.pop("items", None) or asked["rows"]
        inner = (row["features"] for row in rows if isinstance(row.get("features"), dict))
        columns = set().union(*rows, *inner)
        if "steps" in columns and "model" in columns:
            columns.add("b")
        if (target := asked.get("target") or usual_target(columns)) not in columns:
            fault = f"No row has {target!r}." if target else "The column to predict is not clear."
            known = ", ".join(sorted(name[:60] for name in columns)[:20])
            raise ValidationError(f'{fault} Set "target" to one of: {known}.', "target")
        return asked | {"rows": rows, "target": target}


class TrainingQuerySchema(Schema):
    """For a table file or a bare array of rows. A JSON object holds its own options."""

    target = label(metadata=doc("The column to predict. Default: b, difficulty or target."))
    model = fields.String(validate=validate.OneOf(MODELS))
    features = fields.String(metadata=doc("For a file: columns to use, with commas between."))
    ignore = fields.String(metadata=doc("For a file: columns to leave out, with commas between."))
    group = label()
    encoding = label(metadata=doc("For a file: its encoding, if it is misread."))
    sheet = label(metadata=doc("For a workbook: its sheet. Default: the first table."))
    missing = Names("For a file: codes for a missing value. `none` turns off their detection.")
    search = fields.Boolean()
    embedding = fields.Boolean()

    @post_load
    def split_lists(self, asked: dict[str, Any], **_: Any) -> dict[str, Any]:
        for option in asked.keys() & {"features", "ignore"}:
            asked[option] = [column.strip() for column in asked[option].split(",") if column]
        return asked


class PredictorQuerySchema(Schema):
    version = fields.Integer(validate=validate.Range(1), metadata=doc("Default: the newest."))


class FitSchema(Schema):
    efficiency = Number(required=True, metadata=doc("1 - MSE / variance; 0 equals the mean."))
    r = Number()
    r2 = Number(required=True)
    rmse = Number(required=True)
    mae = Number(required=True)


class PredictorSummarySchema(FitSchema):
    id = fields.String(required=True)
    version = fields.Integer(required=True)
    versions = fields.List(fields.Integer(), required=True, metadata=doc("Those that are kept."))
    trained_at = fields.DateTime(required=True)
    bank = fields.String(required=True, allow_none=True)
    target = fields.String(required=True)
    model = fields.String(required=True, validate=validate.OneOf(MODELS))
    rows = fields.Integer(required=True)
    beats_mean = fields.Boolean(required=True)


class ConditionSchema(Schema):
    input = fields.String(required=True)
    term = fields.String(required=True)
    centre = Number(required=True)
    width = Number(required=True)
    slope = Number(required=True, allow_none=True, metadata=doc("A bell's; null for a Gaussian."))


class FuzzyRuleSchema(Schema):
    text = fields.String(required=True)
    share = Number(required=True)
    value = Number(required=True)
    conditions = fields.List(fields.Nested(ConditionSchema), required=True)
    intercept = Number(required=True)
    slopes = fields.Dict(fields.String(), Number(), required=True)


class SubsetSchema(FitSchema):
    features = fields.List(fields.String(), required=True)


class LevelAgreementSchema(Schema):
    cuts = fields.List(Number(), required=True)
    names = fields.List(fields.String(), required=True)
    accuracy = Number(required=True)
    accuracy_of_commonest = Number(required=True)
    confusion = fields.List(
        fields.List(fields.Integer()), required=True, metadata=doc("Observed by predicted.")
    )


class PredictorSchema(PredictorSummarySchema):
    summary = fields.String(required=True)
    notes = fields.List(fields.String(), required=True)
    columns = fields.Dict(fields.String(), fields.String(), metadata=doc("How each is read."))
    identifier = fields.String(allow_none=True)
    group = fields.String(allow_none=True)
    folds = fields.Integer(required=True)
    repeats = fields.Integer(required=True)
    models = fields.Dict(fields.String(), fields.Nested(FitSchema), required=True)
    importance = fields.Dict(fields.String(), Number(), required=True)
    rules = fields.List(fields.Nested(FuzzyRuleSchema), required=True)
    subsets = fields.List(fields.Nested(SubsetSchema), required=True)
    levels = fields.Nested(LevelAgreementSchema, required=True, allow_none=True)


class NewItemSchema(Schema):
    """A bank's item can be sent as it is: its parameters, status and the like are ignored."""

    error_messages: ClassVar[dict[str, str]] = {  # type: ignore[misc]
        "unknown": 'Unknown field. A feature goes inside "features".'
    }

    id = label(metadata=doc("Returned with the prediction."))
    features = FeatureValues(metadata=doc("Numbers, texts or nulls by name."))
    tags = fields.Dict(label(), TagValue(), validate=validate.Length(max=100))
    passage = text()
    stem = text()
    options = fields.List(text(), validate=validate.Length(2, MAX_OPTIONS))
    key = fields.String(metadata=doc("The right option's letter or text."))
    content = fields.Nested(ContentSchema)
    text = text(metadata=doc("For the predictor's main text column."))

    @pre_load
    def drop_bank_fields(self, item: Any, **_: Any) -> Any:
        if not isinstance(item, dict) or item.keys() <= self.fields.keys():
            return item
        return {k: value for k, value in item.items() if k in self.fields or k not in ITEM_FIELDS}


class NewItemsSchema(Schema):
    items = fields.List(
        fields.Nested(NewItemSchema),
        required=True,
        validate=validate.Length(1, MAX_PREDICTED),
        error_messages={"required": 'Give a list: {"items": [{"features": {...}}]}.'},
    )

    @pre_load
    def name_bare_list(self, body: Any, **_: Any) -> Any:
        return {"items": body} if isinstance(body, list) else body


class ReasonSchema(Schema):
    feature = fields.String(required=True)
    effect = Number(required=True, metadata=doc("Against this feature being at its average."))


class PredictionFlagSchema(Schema):
    kind = fields.String(
        required=True,
        validate=validate.OneOf(
            ["out_of_range", "unseen_category", "missing", "no_better_than_mean"]
        ),
    )
    feature = fields.String(required=True, allow_none=True)
    detail = fields.String(required=True)


class PredictionSchema(Schema):
    id = fields.String()
    mean = Number(required=True)
    sd = Number(required=True, metadata=doc("The mean give or take 1.645 SD is a 90% interval."))
    extrapolated = fields.Boolean(required=True)
    flags = fields.List(fields.Nested(PredictionFlagSchema), required=True)
    reasons = fields.List(fields.Nested(ReasonSchema), required=True)
    level = fields.String()
    level_probability = Number()


class PredictionsSchema(Schema):
    predictor = fields.String(required=True)
    version = fields.Integer(required=True)
    predictions = fields.List(fields.Nested(PredictionSchema), required=True)
