"""The cells of an xlsx workbook."""

import io
import re
import zipfile
from functools import partial

from steelyard.errors import InvalidInput
from steelyard.formats.tables.grid import MAX_ROWS, Grid, build_grid
from steelyard.formats.tables.number_formats import read_number_formats
from steelyard.formats.tables.workbook_limits import check_workbook_size
from steelyard.formats.zip_archive import Archive

_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^<>]*)\bt="e"')
_UNCALCULATED_FORMULA = re.compile(
    rb'<c (?![^<>]*t="str")[^<>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def is_workbook(archive: Archive) -> bool:
    return "xl/workbook.xml" in archive.members


def read_workbook_grid(data: bytes, sheet: str | None = None, max_rows: int = MAX_ROWS) -> Grid:
    """Read `sheet`, or by default the first visible sheet that contains a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(_build_validated_copy(Archive(data), max_rows))
        if sheet is not None and sheet not in workbook.sheet_names:
            sheet_names = ", ".join(workbook.sheet_names)
            raise InvalidInput.at("/sheet", f"There is no sheet {sheet!r}, only {sheet_names}.")
        visible = [
            s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible
        ]
        names = [sheet] if sheet is not None else visible or workbook.sheet_names
        if not names:
            raise InvalidInput("The workbook has no sheets.")
        load_sheet = partial(workbook.get_sheet_by_name, load_merged_cells=False)
        tables = (
            candidate
            for candidate in map(load_sheet, names)
            if candidate.height > 1 and candidate.width > 1
        )
        selected_sheet = next(tables, None) or load_sheet(names[0])
        rows = selected_sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InvalidInput(f"The workbook is corrupt: {error}.") from error
    grid = build_grid([_format_cell(cell) for cell in row] for row in rows)
    grid.formats = partial(read_number_formats, data, selected_sheet.name)
    grid.number_cells = partial(
        read_number_formats, data, selected_sheet.name, include_general=True
    )
    if len(names) > 1:
        grid.notes.append(
            f"Read the sheet {selected_sheet.name!r}; the option `sheet` selects another."
        )
    return grid


def _build_validated_copy(archive: Archive, max_rows: int) -> io.BytesIO:
    """Validate and copy the XML, with errors such as #DIV/0! as text: calamine drops them."""
    if not is_workbook(archive):
        raise InvalidInput("This ZIP file is not an xlsx workbook. Save the table as xlsx or CSV.")
    names = [name for name in archive.members if name.lower().endswith((".xml", ".rels"))]
    members = {name: archive.read(name) for name in names}
    check_workbook_size(members, max_rows)
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for name in names:
            content = members.pop(name)
            if b"</f>" in content and _UNCALCULATED_FORMULA.search(content):
                raise InvalidInput(
                    "The workbook has formulas that were never calculated. "
                    "Open it in a spreadsheet and save it again."
                )
            target.writestr(zipfile.ZipInfo(name), _ERROR_CELL.sub(rb'\1t="str"', content))
    copy.seek(0)
    return copy


def _format_cell(cell: object) -> str:
    """Format a cell as Excel's General format does: the float 7.0 becomes `7`."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell)
