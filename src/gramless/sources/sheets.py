"""The reader of Excel and OpenDocument workbooks."""

import re
import warnings
import zipfile
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from gramless.common.errors import InputError, import_extra
from gramless.common.wording import listed
from gramless.sources import grids, memory, names
from gramless.sources.grids import without_totals
from gramless.sources.locations import Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.table import Table

_MOST_CELLS_OF_A_COVER = 100
"""A sheet with this many cells is never passed over as a cover. It is set by judgement."""
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
"""A cell with a formula and no value. A formula that gave an empty string has the type str."""


def read(file: Location, options: ReadOptions) -> Table:
    calamine = import_extra("python_calamine", "excel", f"The spreadsheet {file}")
    try:
        with readable(file), file.open() as raw:
            book = calamine.CalamineWorkbook.from_filelike(raw)
            sheet = _sheet(book, _chosen(book, file, options.sheet))
    except calamine.CalamineError as error:
        raise InputError(f"{file} can't be read as a spreadsheet: {error}.") from None
    rows = sheet.to_python(skip_empty_area=False)[options.skip :]
    head = [[str(cell).removesuffix(".0") for cell in row] for row in rows[: grids.HEAD]]
    header = grids.find_header(head, file, titles=options.skip is None)
    cells = [
        memory.as_array([None if row[k] == "" else row[k] for row in rows[header.length :]], "")
        for k in range(len(header.names))
    ]
    if any(array.null_count for array in cells) or not len(cells[0]):
        _refuse_formulas_without_values(file, sheet.name)
    table = replace(grids.as_table(str(file), header, cells, options), point_is_usual=False)
    table = without_totals(table)
    others = [name for name in book.sheet_names if name != sheet.name]
    if others and options.sheet is None:
        return table.noting(
            f"Sheet {sheet.name!r} of {file} is read, and not {listed(others)}. `sheet` chooses."
        )
    return table


def _sheet(book: Any, name: str) -> Any:
    """Calamine 0.12 asks whether to load merged cells, which earlier releases can't be told.

    They aren't used here, so either default will do.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The default load_merged_cells", DeprecationWarning)
        return book.get_sheet_by_name(name)


def _chosen(book: Any, file: Location, wanted: str | int | None) -> str:
    """Return the sheet that is named or numbered, or the first visible one that isn't a cover."""
    every: list[str] = book.sheet_names
    if wanted is not None:
        numbered = {str(place): name for place, name in enumerate(every, 1)}
        name = str(wanted) if str(wanted) in every else numbered.get(str(wanted), str(wanted))
        names.require(name, every, "`sheet`", str(file), "sheet")
        return name
    shown = [one.name for one in book.sheets_metadata if str(one.visible).endswith(".Visible")]
    sheets = [_sheet(book, name) for name in shown or every]
    least = min(max(one.height * one.width for one in sheets) / 4, _MOST_CELLS_OF_A_COVER)
    return str(next(one.name for one in sheets if one.height * one.width >= least))


def _refuse_formulas_without_values(file: Location, sheet: str) -> None:
    """A program that writes a formula may leave it to Excel to work out, and the cell is empty."""
    with readable(file), file.open() as raw:
        book = zipfile.ZipFile(raw) if zipfile.is_zipfile(raw) else None
        if book is None or "xl/workbook.xml" not in book.namelist():
            return
        sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        own = next(one.attrib for one in sheets if one.get("name") == sheet)
        link = next(value for key, value in own.items() if key.endswith("}id"))
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        path = next(one.attrib["Target"] for one in links if one.get("Id") == link)
        found = _UNCALCULATED.search(book.read(path[1:] if path.startswith("/") else f"xl/{path}"))
    if found:
        raise InputError(
            f"Cell {found[1].decode()} of {file} has a formula, but no value is stored for it. "
            "Open the file in a spreadsheet program and save it, or write values in its place."
        )
