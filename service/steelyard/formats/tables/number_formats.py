"""Read the number formats of a sheet. Calamine returns only values: 25% is read as 0.25."""

import re

from steelyard.errors import InvalidInput
from steelyard.formats.safe_xml import parse_xml
from steelyard.formats.tables.cells import parse_number
from steelyard.formats.zip_archive import Archive

_WORKBOOK_PATH, _STYLES_PATH, _RELATIONSHIPS_PATH = (
    "xl/workbook.xml",
    "xl/styles.xml",
    "xl/_rels/workbook.xml.rels",
)
# Of the built-in formats, only these can display a number as it is stored.
_BUILT_IN_FORMATS = {
    "0": "General",
    "1": "0",
    "2": "0.00",
    "3": "#,##0",
    "4": "#,##0.00",
    "49": "@",
}
_FIXED_POINT_FORMAT = re.compile(r"(#,##)?0(?:\.(0{1,30}))?")
_COLUMN_LETTERS = re.compile(r"[A-Za-z]{0,3}")


def read_number_formats(
    data: bytes, sheet: str, *, include_general: bool = False
) -> dict[tuple[int, int], str]:
    """Return the format code of each number, by 1-based row and 0-based column."""
    archive = Archive(data)
    if not (styles := _read_style_formats(archive)) and not include_general:
        return {}
    formats, line = {}, 0
    for row in parse_xml(archive.read(_find_sheet_member(archive, sheet)), "The sheet").iter("row"):
        line, column = int(parse_number(row.get("r", "")) or line + 1), -1
        for cell in row.iter("c"):
            letters = _COLUMN_LETTERS.findall(cell.get("r", ""))[0]
            column = parse_column_letters(letters.encode()) - 1 if letters else column + 1
            code = styles.get(cell.get("s", "0"), "General" if include_general else None)
            if code is not None and cell.get("t", "n") in ("n", "d"):
                formats[line, column] = code
    return formats


def is_displayed_unchanged(code: str, cell: str, *, value_only: bool = False) -> bool:
    """Whether the format `code` displays `cell` unchanged.

    With `value_only`, 1000 may be displayed as `1,000.00`, but 0.25 not as `0.3` or `25%`.
    """
    fixed, value = _FIXED_POINT_FORMAT.fullmatch(code), parse_number(cell)
    if not fixed or value is None:
        return False
    formatted = f"{value:{',' if fixed[1] else ''}.{len(fixed[2] or '')}f}"
    return float(formatted.replace(",", "")) == value if value_only else formatted == cell


def parse_column_letters(letters: bytes) -> int:
    return sum(
        (letter - 64) * 26**exponent for exponent, letter in enumerate(letters.upper()[::-1])
    )


def _read_style_formats(archive: Archive) -> dict[str, str]:
    """Return the format code of each formatted style. Unlisted built-in formats map to `?`."""
    if _STYLES_PATH not in archive.members:
        return {}
    root = parse_xml(archive.read(_STYLES_PATH), _STYLES_PATH)
    custom_formats = root.findall("numFmts/numFmt")
    codes_by_id = _BUILT_IN_FORMATS | {
        entry.get("numFmtId", ""): entry.get("formatCode", "") for entry in custom_formats
    }
    codes = (
        codes_by_id.get(style.get("numFmtId", "0"), "?") for style in root.findall("cellXfs/xf")
    )
    return {
        str(index): code for index, code in enumerate(codes) if code.lower() not in ("general", "@")
    }


def _find_sheet_member(archive: Archive, sheet: str) -> str:
    if _RELATIONSHIPS_PATH in archive.members:
        workbook, relationships = (
            parse_xml(archive.read(name), name) for name in (_WORKBOOK_PATH, _RELATIONSHIPS_PATH)
        )
        ids = {entry.get("id") for entry in workbook.iter("sheet") if entry.get("name") == sheet}
        for target in (
            relationship.get("Target", "")
            for relationship in relationships
            if relationship.get("Id") in ids
        ):
            if member := archive.find(target, _WORKBOOK_PATH) or archive.find(target.lstrip("/")):
                return member
    raise InvalidInput(f"The workbook is corrupt: the sheet {sheet!r} cannot be found in it.")
