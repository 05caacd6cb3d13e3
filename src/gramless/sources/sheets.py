"""The reader of Excel and OpenDocument workbooks."""

from dataclasses import replace
from typing import Any

from gramless._errors import InputError, import_extra
from gramless._wording import listed
from gramless.sources import grids, memory, names
from gramless.sources.locations import Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.table import Table

_MOST_CELLS_OF_A_COVER = 100
"""A sheet with this many cells is never passed over as a cover. It is set by judgement."""


def read(file: Location, options: ReadOptions) -> Table:
    calamine = import_extra("python_calamine", "excel", f"The spreadsheet {file}")
    try:
        with readable(file), file.open() as raw:
            book = calamine.CalamineWorkbook.from_filelike(raw)
            sheet = book.get_sheet_by_name(_chosen(book, file, options.sheet))
    except calamine.CalamineError as error:
        raise InputError(f"{file} can't be read as a spreadsheet: {error}.") from None
    rows = sheet.to_python(skip_empty_area=False)[options.skip :]
    head = [[str(cell).removesuffix(".0") for cell in row] for row in rows[: grids.HEAD]]
    header = grids.find_header(head, file, titles=options.skip is None)
    cells = [
        memory.as_array([None if row[k] == "" else row[k] for row in rows[header.length :]], "")
        for k in range(len(header.names))
    ]
    table = replace(grids.as_table(str(file), header, cells, options), point_is_usual=False)
    others = [name for name in book.sheet_names if name != sheet.name]
    if others and options.sheet is None:
        return table.noting(
            f"Sheet {sheet.name!r} of {file} is read, and not {listed(others)}. `sheet` chooses."
        )
    return table


def _chosen(book: Any, file: Location, wanted: str | int | None) -> str:
    """Return the sheet that is named or numbered, or the first visible one that isn't a cover."""
    every: list[str] = book.sheet_names
    if wanted is not None:
        numbered = {str(place): name for place, name in enumerate(every, 1)}
        name = str(wanted) if str(wanted) in every else numbered.get(str(wanted), str(wanted))
        names.require(name, every, "`sheet`", str(file), "sheet")
        return name
    shown = [one.name for one in book.sheets_metadata if str(one.visible).endswith(".Visible")]
    sheets = [book.get_sheet_by_name(name) for name in shown or every]
    least = min(max(one.height * one.width for one in sheets) / 4, _MOST_CELLS_OF_A_COVER)
    return str(next(one.name for one in sheets if one.height * one.width >= least))
