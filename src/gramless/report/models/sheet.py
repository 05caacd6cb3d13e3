"""Results with a row for each of a table's, beside some of that table's columns."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats
from gramless.report.lines import printable
from gramless.tables import spelling
from gramless.tables.columns import Strings, Table
from gramless.tables.kinds import Reading
from gramless.tables.pooling import require_column

Sheet: TypeAlias = dict[str, list[Any]]


def kept(table: Table, names: Sequence[str], taken: Sequence[str]) -> Sheet:
    """The columns as text, with None where they are missing."""
    found = {}
    for name in names:
        require_column(name, table.columns, "--keep", table.name)
        if name in taken:
            raise InputError(f"--keep names {name!r}, and so is a column of the output. Rename it.")
        column = Reading(name, table).convert("category")
        assert isinstance(column, Strings)
        found[name] = np.array([*column.levels, None], object)[column.codes].tolist()
    return found


def beside(own: Sheet, results: Mapping[str, Floats]) -> Sheet:
    return own | {name: values.tolist() for name, values in results.items()}


def as_csv(sheet: Sheet) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(_cell, sheet))
    writer.writerows(map(_cell, row) for row in zip(*sheet.values(), strict=True))
    return text.getvalue()


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    formula = value.startswith(("=", "+", "-", "@")) and np.isnan(spelling.numbers([value])).all()
    return "'" * bool(formula) + printable(value)
