"""The language of the current page, and its gettext catalogue."""

from datetime import datetime
from functools import cache, lru_cache
from gettext import GNUTranslations, NullTranslations
from importlib.resources import files
from io import BytesIO

from babel import Locale
from babel.dates import format_datetime
from babel.lists import format_list
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.units import format_unit
from flask import g, has_request_context, request

SOURCE_LANGUAGE = "en"
CATALOG_DIRECTORY = files("steelyard.web") / "locales"
LANGUAGES = (
    SOURCE_LANGUAGE,
    *sorted(entry.name for entry in CATALOG_DIRECTORY.iterdir() if entry.is_dir()),
)


def select_language(locale: str | None = None) -> None:
    """Use the language of `locale` if it has a catalogue, else the browser's first that has."""
    tags = [locale or "", *(tag for tag, quality in request.accept_languages if quality > 0)]
    languages = (tag.replace("_", "-").partition("-")[0].lower() for tag in tags)
    g.language = next((code for code in languages if code in LANGUAGES), SOURCE_LANGUAGE)


def get_language() -> str:
    """Pages that do not call `select_language`, such as the console's, are in English."""
    language: str = g.get("language", SOURCE_LANGUAGE) if has_request_context() else SOURCE_LANGUAGE
    return language


@lru_cache(maxsize=256)
def get_direction(locale: str) -> str:
    return Locale.parse(locale, sep="-").text_direction


def gettext(message: str) -> str:
    return _load_catalog(get_language()).gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _load_catalog(get_language()).ngettext(singular, plural, count)


def format_duration(seconds: float) -> str:
    """Return whole hours, minutes and seconds in words, such as "1 hour, 30 minutes"."""
    total = max(round(seconds), 1)
    parts = {"hour": total // 3600, "minute": total % 3600 // 60, "second": total % 60}
    language = get_language()
    texts = [
        format_unit(count, f"duration-{unit}", locale=language)
        for unit, count in parts.items()
        if count
    ]
    return format_list(texts, "unit", locale=language)


def format_timestamp(timestamp: str) -> str:
    """Return an ISO 8601 `timestamp` in words, with its own UTC offset."""
    return format_datetime(datetime.fromisoformat(timestamp), "long", locale=get_language())


@cache
def _load_catalog(language: str) -> NullTranslations:
    """Compile the PO file in memory, so that no MO file can be out of date."""
    if language == SOURCE_LANGUAGE:
        return NullTranslations()
    compiled = BytesIO()
    with (CATALOG_DIRECTORY / language / "LC_MESSAGES" / "messages.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return GNUTranslations(compiled)
