"""The language and direction of an item's texts.

`dir="auto"` follows the first letter, which is wrong for an Arabic sentence that starts with a
variable or a Latin term. The direction therefore comes from the item's language or its words.
"""

import html
import re
import unicodedata
from typing import Any, NamedTuple

from markupsafe import Markup

from steelyard.web.item_text import TEX_PATTERN, rich
from steelyard.web.translations import get_direction

_SAMPLE_LENGTH = 4_000
_MIN_RTL_SHARE = 0.4
_TAG = re.compile(r"<[^<>]*>")
_LITERAL_ELEMENT = re.compile(r"<(math|code|pre)\b(?:(?!<\1\b).)*?</\1>", re.DOTALL)
_IMAGE = re.compile(r"<img\b[^<>]*>")
_WORD = re.compile(r"\w+")


class ItemLanguage(NamedTuple):
    """`tag` is empty if the language is unknown. `format` is that of the item's texts."""

    tag: str
    direction: str
    format: str | None

    @property
    def attributes(self) -> Markup:
        return Markup('lang="{}" dir="{}"').format(self.tag, self.direction)

    def render_text(self, text: str) -> Markup:
        """Isolate a text that has no word in the item's direction, such as `-5` in Arabic."""
        rtl_count, ltr_count = _count_words(text, self.format)
        is_rtl = rtl_count > 0 and (self.direction == "rtl" or ltr_count == 0)
        direction, markup = "rtl" if is_rtl else "ltr", rich(text, self.format)
        if direction == self.direction:
            return markup
        return Markup('<bdi dir="{}">{}</bdi>').format(direction, markup)


def detect_item_language(content: dict[str, Any], locale: str | None = None) -> ItemLanguage:
    """An item with no `language` takes the test's `locale`, unless its script contradicts that."""
    text_format = content.get("format")
    if language := content.get("language"):
        return ItemLanguage(language, get_direction(language), text_format)
    options = (option["text"] for option in content.get("options", ()))
    directions = (
        estimate_direction(text, text_format)
        for text in (content["stem"], content.get("passage", ""), *options)
    )
    locale_direction = get_direction(locale) if locale else "ltr"
    direction = next(filter(None, directions), locale_direction)
    tag = locale if locale and direction == locale_direction else ""
    return ItemLanguage(tag, direction, text_format)


def estimate_direction(text: str, text_format: str | None = None) -> str | None:
    """Return the direction of the words in `text`, or None if it has none."""
    rtl_count, ltr_count = _count_words(text, text_format)
    if not rtl_count + ltr_count:
        return None
    return "rtl" if rtl_count >= _MIN_RTL_SHARE * (rtl_count + ltr_count) else "ltr"


def _count_words(text: str, text_format: str | None) -> tuple[int, int]:
    """Count right-to-left and left-to-right words, without formulas, code and single letters."""
    if text_format == "html":
        sample = _IMAGE.sub(" ", text)[: 5 * _SAMPLE_LENGTH]
        text = html.unescape(_TAG.sub(" ", _LITERAL_ELEMENT.sub(" ", sample)))
    rtl_count = ltr_count = 0
    for word in _WORD.findall(TEX_PATTERN.sub(" ", text[:_SAMPLE_LENGTH])):
        classes = [unicodedata.bidirectional(character) for character in word]
        if not {"R", "AL", "AN"}.isdisjoint(classes):
            rtl_count += 1
        elif classes.count("L") > 1:
            ltr_count += 1
    return rtl_count, ltr_count
