"""What an item shows, and its key."""

from typing import Any

from marshmallow import ValidationError, fields, post_load, validate, validates_schema

from steelyard.formats.html_sanitizer import sanitize_html
from steelyard.formats.languages import parse_language_tag
from steelyard.schemas.base import Boolean, Integer, Number, Pattern, Schema, doc, label

MAX_TEXT = 8_000_000  # room for images and sound, which are held inline
MAX_OPTIONS = 50


def _text(**options: Any) -> fields.String:
    return fields.String(validate=validate.Length(max=MAX_TEXT), **options)


class LanguageTag(fields.String):
    """A BCP 47 tag of a locale in the Unicode CLDR. `pt_BR` is stored as `pt-BR`."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        text = super()._deserialize(value, attr, data, **kwargs)[:40]
        if (tag := parse_language_tag(text)) is None:
            raise ValidationError(
                f"{text!r} is not a known BCP 47 language tag, such as en, de-CH or zh-Hant."
            )
        return tag


class OptionSchema(Schema):
    id = label(required=True)
    text = _text(required=True)
    feedback = _text()


class AudioSchema(Schema):
    source = fields.String(
        required=True,
        validate=[
            validate.Length(max=MAX_TEXT),
            Pattern(
                r"^data:audio/[a-z0-9.+-]+;base64,[A-Za-z0-9+/]+={0,2}$",
                error="Give the sound as a base64 data URI of an audio type.",
            ),
        ],
    )
    max_plays = Integer(validate=validate.Range(1, 100))


class NumericKeySchema(Schema):
    value = Number(required=True, validate=validate.Range(-1e300, 1e300))
    tolerance = Number(load_default=0.0, validate=validate.Range(0, 1e300))
    correct = Boolean()

    @post_load
    def omit_default(self, entry: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {k: v for k, v in entry.items() if (k, v) != ("correct", True)}


_KEY_TEXT = fields.String(validate=validate.Length(1, 1000))


class TextKeySchema(Schema):
    text = fields.String(required=True, validate=validate.Length(1, 1000))
    correct = Boolean(load_default=True)


class TextKeyEntry(fields.Field[Any]):
    """A correct entry is stored as its text, an incorrect one as `{"text", "correct"}`."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not isinstance(value, dict):
            return _KEY_TEXT.deserialize(value)
        entry = TextKeySchema().load(value)
        return entry["text"] if entry["correct"] else entry


_KEY_LENGTH = validate.Length(1, 200)
_KEYS: dict[str, fields.Field[Any]] = {
    "choice": label(),
    "multiple": fields.List(label(), validate=_KEY_LENGTH),
    "text": fields.List(TextKeyEntry(), validate=_KEY_LENGTH),
    "numeric": fields.List(fields.Nested(NumericKeySchema), validate=_KEY_LENGTH),
}


def _load_key(kind: str, key: Any) -> Any:
    """A key in full form. One accepted text or number may be given bare."""
    if kind in ("text", "numeric") and not isinstance(key, list):
        key = [key]
    if kind == "numeric":
        key = [entry if isinstance(entry, dict) else {"value": entry} for entry in key]
    try:
        return _KEYS[kind].deserialize(key)
    except ValidationError as error:
        raise ValidationError({"key": error.messages}) from None


class ShownContentSchema(Schema):
    """The part of an item's content that an examinee may see."""

    type = fields.String(required=True, validate=validate.OneOf(list(_KEYS)))
    format = fields.String(
        validate=validate.OneOf(["text", "html"]),
        metadata=doc("How every text here is written. HTML is sanitised. Default: text."),
    )
    stem = _text(required=True)
    passage = _text()
    options = fields.List(fields.Nested(OptionSchema), validate=validate.Length(2, MAX_OPTIONS))
    audio = fields.Nested(AudioSchema)
    language = LanguageTag(
        metadata=doc("A BCP 47 tag. It sets the text's direction and how numbers are read.")
    )
    units = fields.List(
        fields.String(validate=validate.Length(1, 40)),
        validate=validate.Length(1, 20),
        metadata=doc("Spellings of a numeric item's unit. The first is shown; any may be typed."),
    )


class ContentSchema(ShownContentSchema):
    key = fields.Raw(
        required=True,
        metadata=doc(
            "choice: an option's id. multiple: the ids of all right options. text: the accepted "
            "answers. numeric: the accepted numbers, each bare or as {value, tolerance}. The "
            "first entry that matches decides, and {text or value, correct: false} is wrong."
        ),
    )
    shuffle = Boolean(metadata=doc("Show the options in an order drawn for each session."))
    case_sensitive = Boolean()
    wildcards = Boolean(metadata=doc("Whether * in a text key stands for any characters."))
    feedback = _text()

    @validates_schema
    def key_fits_options(self, content: dict[str, Any], **_: Any) -> None:
        kind = content["type"]
        key = _load_key(kind, content["key"])
        if "units" in content and kind != "numeric":
            raise ValidationError(f"A {kind} item has no units.", "units")
        if kind in ("text", "numeric"):
            if not any(isinstance(entry, str) or entry.get("correct", True) for entry in key):
                raise ValidationError("Every entry of the key has correct=false.", "key")
            if "options" in content:
                raise ValidationError(f"A {kind} item has no options.", "options")
            return
        ids = [option["id"] for option in content.get("options", [])]
        if not ids:
            raise ValidationError(f"A {kind} item needs options.", "options")
        if len(set(ids)) < len(ids):
            raise ValidationError("Two options have the same id.", "options")
        for chosen in [key] if kind == "choice" else key:
            if chosen not in ids:
                raise ValidationError(f"No option has the id {chosen!r}.", "key")

    @post_load
    def normalise(self, content: dict[str, Any], **_: Any) -> dict[str, Any]:
        content["key"] = _load_key(content["type"], content["key"])
        if content.get("format") == "html":
            for part in (content, *content.get("options", ())):
                for field in part.keys() & {"stem", "passage", "text", "feedback"}:
                    part[field] = sanitize_html(part[field])
        return content
