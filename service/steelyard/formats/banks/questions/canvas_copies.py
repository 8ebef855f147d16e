"""The distinct questions of a Canvas export, which repeats questions and reuses `ident` values.

A course contains each quiz in full (`non_cc_assessments/QUIZ.xml.qti`) and as a lossy Common
Cartridge copy (`assessment_qti.xml`). A question drawn from a bank is in that bank's file too.
"""

import html
import re
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from steelyard.formats.banks.bank_file import check_item_count
from steelyard.formats.safe_xml import get_element_text

_HTML_TAG = re.compile(r"<[^<>]*>")
_COMPARISONS = ("varequal", "vargte", "vargt", "varlte", "varlt")


class CanvasItem(NamedTuple):
    path: str
    position: int
    element: Element
    id: str


def iterate_distinct_items(documents: Mapping[str, Element]) -> Iterator[CanvasItem]:
    """`documents` maps a path to its root. A question keeps the `ident` of its bank's copy."""
    check_item_count(item for root in documents.values() for item in root.iter("item"))
    first_copies: dict[Hashable, CanvasItem] = {}
    full_copy_texts: set[Hashable] = set()
    has_full_copies = any(path.endswith(".xml.qti") for path in documents)

    def is_cartridge_copy(path: str) -> bool:
        return has_full_copies and not path.endswith(".xml.qti")

    def get_priority(path: str) -> tuple[bool, bool]:
        return is_cartridge_copy(path), documents[path].find("objectbank") is None

    for path in sorted(documents, key=get_priority):
        for position, element in enumerate(documents[path].iter("item"), 1):
            item = CanvasItem(path, position, element, element.get("ident", ""))
            markup = _list_displayed_markup(element)
            if has_full_copies:
                texts = frozenset(map(_strip_markup, markup))
                if not is_cartridge_copy(path):
                    full_copy_texts.add(texts)
                elif texts in full_copy_texts:
                    continue
            first = first_copies.setdefault((markup, _list_key_comparisons(element)), item)
            # Within one file, a duplicate with another ident is intentional.
            if first is item or (first.path == path and (first.id != item.id or not item.id)):
                yield item


def _list_displayed_markup(item: Element) -> tuple[str, ...]:
    materials = item.iterfind("presentation//material/*")
    return tuple(get_element_text(part) or part.get("uri", "") for part in materials)


def _strip_markup(markup: str) -> str:
    return "".join(html.unescape(_HTML_TAG.sub("", markup)).split())


def _list_key_comparisons(item: Element) -> tuple[tuple[str, str | int], ...]:
    """Options are identified by index, because each copy gives them other idents."""
    indices = {label.get("ident"): index for index, label in enumerate(item.iter("response_label"))}
    return tuple(
        (comparison.tag, indices.get(get_element_text(comparison), get_element_text(comparison)))
        for rule in item.iter("respcondition")
        if rule.find("setvar") is not None
        for comparison in rule.iter()
        if comparison.tag in (*_COMPARISONS, "not", "setvar")
    )
