"""Parse untrusted XML: no entities, no external resources, bounded size and depth."""

import re
from functools import lru_cache
from typing import NoReturn
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

from steelyard.errors import InvalidInput, TooLarge
from steelyard.formats.text import decode_text

MAX_DEPTH = 100
MAX_TAGS = 10_000_000
MAX_CHILDREN = 1_100_000
_CHUNK_CHARACTERS = 2**18
_ENCODING_DECLARATION = re.compile(
    rb"""\s*<\?xml[^>]{1,60}encoding=["'](?!utf|UTF)([\w-]{1,40})["']"""
)


def get_declared_encoding(data: bytes) -> str | None:
    """Return the non-Unicode encoding in the XML declaration. Unicode is detected from bytes."""
    match = _ENCODING_DECLARATION.match(data)
    return match[1].decode() if match else None


def count_tags(text: str) -> int:
    """Count an empty or unclosed element as two tags, since it takes as much memory as a pair."""
    return 2 * (text.count("<") - text.count("</"))


def decode_xml(source: bytes) -> str:
    return decode_text(source, get_declared_encoding(source))


def parse_xml(source: bytes | str, name: str = "The file") -> Element:
    """Return the root with normalized names: `{ns}qti-item-body` becomes `itemBody`."""
    text = source if isinstance(source, str) else decode_xml(source)
    text = text.lstrip()
    if count_tags(text) > MAX_TAGS:
        raise TooLarge(f"{name} has more than {MAX_TAGS:,} XML tags.")
    try:
        if "<!DOCTYPE" in text:
            _reject_dtd_declarations(text, name)
        root = _build_tree(text, name)
    except (ParseError, expat.ExpatError, ValueError) as error:
        if isinstance(error, InvalidInput):
            raise
        raise InvalidInput(f"{name} is not well-formed XML: {error}.") from error
    level = [root]
    for _ in range(MAX_DEPTH):
        for element in level:
            element.tag = _normalize_name(element.tag)
            if names := element.keys():
                element.attrib = {_normalize_name(key): element.attrib[key] for key in names}
        if not (level := [child for element in level for child in element]):
            return root
    raise InvalidInput(f"{name} nests elements more than {MAX_DEPTH} deep.")


def get_element_text(element: Element | None) -> str:
    return "" if element is None else "".join(element.itertext()).strip()


def _build_tree(text: str, name: str) -> Element:
    """Parse in chunks, so that excess siblings or nesting depth are rejected early."""
    builder = TreeBuilder()
    # An enclosing element gives access to the tree while it is being built.
    document = builder.start("document", {})
    parser = XMLParser(target=builder)
    for start in range(0, len(text), _CHUNK_CHARACTERS):
        parser.feed(text[start : start + _CHUNK_CHARACTERS])
        element = document
        for _ in range(MAX_DEPTH + 1):
            if len(element) > MAX_CHILDREN:
                raise TooLarge(f"{name} has an element with over {MAX_CHILDREN:,} children.")
            if not len(element):
                break
            element = element[-1]
        else:
            raise InvalidInput(f"{name} nests elements more than {MAX_DEPTH} deep.")
    parser.close()
    return document[0]


def _reject_dtd_declarations(text: str, name: str) -> None:
    """Reject entities and attribute defaults: both allow unbounded expansion of a small file."""

    def reject_declaration(*_: object) -> NoReturn:
        raise InvalidInput(
            f"{name} defines XML entities or attribute defaults, which are forbidden."
        )

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = parser.AttlistDeclHandler = reject_declaration
    parser.Parse(text, True)


@lru_cache(maxsize=1024)
def _normalize_name(name: str) -> str:
    first, *rest = name.rpartition("}")[2].removeprefix("qti-").split("-")
    return first + "".join(word.capitalize() for word in rest)
