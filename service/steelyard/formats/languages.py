"""Parse the language tags and language names in question files and tables."""

import re
from functools import cache, lru_cache

from babel import Locale, UnknownLocaleError, localedata

_NAMING_LOCALES = ("ar", "zh", "es", "fr", "de", "en")  # On a name collision the last wins.
_TAG = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}")


@lru_cache(maxsize=256)
def parse_language_tag(text: str) -> str | None:
    """Return the BCP 47 tag of a CLDR locale, or None. `pt_BR` gives `pt-BR`."""
    tag = text.strip().replace("_", "-")
    if not _TAG.fullmatch(tag):
        return None
    try:
        Locale.parse(tag, sep="-")
    except ValueError, UnknownLocaleError:
        return None
    return tag


def find_language_tag(text: str) -> str | None:
    """Accept a language's name, such as `French` or `Deutsch`, as well as a tag."""
    if len(text) <= 2 and text.isascii():
        return parse_language_tag(text)
    return parse_language_tag(_index_language_names().get(text.casefold(), text))


@cache
def _index_language_names() -> dict[str, str]:
    return {
        name.casefold(): code
        for locale in _NAMING_LOCALES
        for code, name in Locale(locale).languages.items()
        if localedata.exists(code)
    }
