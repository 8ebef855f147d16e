"""A bank: its settings, its uploads, and corrections to it."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from steelyard.schemas.bank_files import ReadingSchema
from steelyard.schemas.base import Integer, Number, Schema, doc, label, name
from steelyard.schemas.common import PageQuerySchema
from steelyard.schemas.items import STATUSES, ItemSchema
from steelyard.schemas.measurement import EstimatorSchema
from steelyard.schemas.trials import FieldTestSchema

MAX_SCORED_RESPONSES = 5000


class PopulationSchema(Schema):
    mean = Number(required=True, validate=validate.Range(-20, 20))
    sd = Number(required=True, validate=validate.Range(0.05, 10))


class BankSettingsSchema(Schema):
    """A setting stays until it is named again. Null restores its default."""

    metric = Number(
        allow_none=True,
        validate=validate.OneOf([1, 1.7, 1.702]),
        metadata=doc("The constant D that multiplies every slope. Default: 1."),
    )
    population = fields.Nested(
        PopulationSchema,
        allow_none=True,
        metadata=doc("Examinees' abilities, and so the default prior. Default: mean 0, SD 1."),
    )
    predictor = name(allow_none=True, metadata=doc("Fills in the difficulty of new trial items."))
    field_test = fields.Nested(FieldTestSchema, allow_none=True)


class BankUploadSchema(BankSettingsSchema):
    items = fields.List(fields.Nested(ItemSchema), required=True)


class SkippedSchema(Schema):
    place = fields.String(required=True)
    id = fields.String(required=True, allow_none=True)
    reason = fields.String(required=True)


class ItemCountsSchema(Schema):
    active = fields.Integer(required=True)
    trial = fields.Integer(required=True)
    retired = fields.Integer(required=True)


class BankSchema(BankSettingsSchema):
    id = fields.String(required=True)
    version = fields.Integer(required=True)
    item_count = fields.Integer(required=True)
    counts = fields.Nested(ItemCountsSchema, required=True)
    updated_at = fields.DateTime(required=True)


class BankVersionSchema(BankSchema):
    updated_by = fields.String(required=True, metadata=doc("The id of the key that saved it."))
    action = fields.String(required=True, allow_none=True, metadata=doc("As in the audit log."))
    restored_from = fields.Integer(required=True, allow_none=True)
    expires_at = fields.DateTime(
        required=True,
        allow_none=True,
        metadata=doc("Null for the newest version, and for one kept only because it is in use."),
    )


class RestoreSchema(Schema):
    version = Integer(required=True, validate=validate.Range(1, 2**31))


class RestoreReportSchema(BankSchema):
    restored_from = fields.Integer(required=True)
    kept = fields.List(
        fields.String(),
        required=True,
        metadata=doc("Items left as they are, because they were withdrawn or corrected since."),
    )
    removed = fields.List(
        fields.String(), required=True, metadata=doc("Items that the restored version lacks.")
    )


class DeletedVersionsSchema(Schema):
    deleted = fields.List(fields.Integer(), required=True)


class MergeNoticeSchema(Schema):
    id = fields.String(
        required=True, allow_none=True, metadata=doc("Null for a setting or the scale.")
    )
    field = fields.String(required=True)
    detail = fields.String(required=True)


class QuestionTextSchema(Schema):
    """Plain text, truncated around its first difference. Lists are joined with " | "."""

    stem = fields.String(required=True)
    options = fields.String(required=True)
    key = fields.String(required=True)


class QuestionChangeSchema(Schema):
    id = fields.String(required=True)
    old = fields.Nested(QuestionTextSchema, required=True)
    new = fields.Nested(QuestionTextSchema, required=True)


def _build_id_list(description: str) -> fields.List[str]:
    return fields.List(fields.String(), required=True, metadata=doc(description))


class UploadReportSchema(BankSettingsSchema):
    """The bank as stored. A dry run stores nothing, and gives the items in place of a version."""

    id = fields.String(required=True)
    version = fields.Integer()
    item_count = fields.Integer(required=True)
    counts = fields.Nested(ItemCountsSchema)
    updated_at = fields.DateTime()
    dialect = fields.String(required=True, metadata=doc("How the upload was read."))
    skipped = fields.List(fields.Nested(SkippedSchema), required=True)
    warnings = fields.List(fields.String(), required=True)
    added = _build_id_list("Ids of the new items.")
    changed = _build_id_list("Ids of the items that the file changes.")
    unchanged = _build_id_list("Ids of the file's other items.")
    removed = _build_id_list("Ids of the items that a PUT omits.")
    changed_fields = fields.Dict(fields.String(), fields.List(fields.String()), required=True)
    changed_questions = fields.List(
        fields.Nested(QuestionChangeSchema),
        required=True,
        metadata=doc("The first 100 items whose stem, options or key change."),
    )
    renamed = fields.Dict(
        fields.String(),
        fields.String(),
        required=True,
        metadata=doc("The bank's id for a title or a generated id, where the two differ."),
    )
    kept = fields.List(
        fields.Nested(MergeNoticeSchema),
        required=True,
        metadata=doc("Stored values that stay, because the file has an earlier one."),
    )
    conflicts = fields.List(
        fields.Nested(MergeNoticeSchema),
        required=True,
        metadata=doc("What force discards. Without force, only a dry run gives any."),
    )
    items = fields.List(fields.Nested(ItemSchema))


class UploadQuerySchema(ReadingSchema):
    dry_run = fields.Boolean(metadata=doc("Show what would be stored, and store nothing."))
    force = fields.Boolean(metadata=doc("Go ahead although content or calibration is discarded."))


class VersionQuerySchema(Schema):
    version = fields.Integer(
        load_default=None,
        allow_none=False,
        validate=validate.Range(1, 2**31),
        metadata=doc("Default: the newest."),
    )


class ItemsQuerySchema(PageQuerySchema, VersionQuerySchema):
    status = fields.String(load_default=None, allow_none=False, validate=validate.OneOf(STATUSES))


class ExportQuerySchema(VersionQuerySchema):
    format = fields.String(load_default="json", validate=validate.OneOf(["json", "csv"]))


class ItemChangesSchema(Schema):
    """Fields of an item to change. Null removes one. The changed item must be valid as a whole."""

    class Meta:
        unknown = "include"


class ScoredResponseSchema(Schema):
    item = label(required=True)
    score = Integer(required=True, validate=validate.Range(0, 127))


class ScoringSchema(Schema):
    estimator = fields.Nested(EstimatorSchema)
    responses = fields.List(
        fields.Nested(ScoredResponseSchema),
        required=True,
        validate=validate.Length(max=MAX_SCORED_RESPONSES),
    )


class ScoreSchema(Schema):
    theta = fields.Float(required=True, allow_none=True, metadata=doc("Null with no responses."))
    se = fields.Float(required=True, allow_none=True)
    extreme = fields.Boolean(required=True, metadata=doc("All answers were right, or all wrong."))
    unscored = fields.List(
        fields.String(), required=True, metadata=doc("Trial and withdrawn items.")
    )


class WithdrawalSchema(Schema):
    item = label(required=True)


class CorrectionSchema(WithdrawalSchema):
    action = fields.String(required=True, validate=validate.OneOf(["rekey", "drop"]))
    key = fields.Raw(metadata=doc("The right key, for rekey."))
    reason = fields.String(load_default="", validate=validate.Length(max=1000))
    from_version = Integer(
        validate=validate.Range(1, 2**31),
        metadata=doc(
            "Leave alone sessions that began on earlier versions of the bank. Default: the first "
            "version in which the id meant this question."
        ),
    )

    @validates_schema
    def key_goes_with_rekey(self, asked: dict[str, Any], **_: Any) -> None:
        if ("key" in asked) != (asked["action"] == "rekey"):
            raise ValidationError("Give a key with rekey, and none with drop.", "key")
