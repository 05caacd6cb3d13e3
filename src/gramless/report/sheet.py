"""Tables of output, such as predictions, beside the input columns that the user keeps."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.report.document import printable
from gramless.sources import arrow
from gramless.sources.names import require
from gramless.sources.parse_numbers import both_ways
from gramless.sources.table import Table

Sheet: TypeAlias = dict[str, list[Any]]
_FORMULA = re.compile(r"(?!-+\Z)[-=+@\t\r]")
"""Dashes alone are no formula. They often mean missing, and wouldn't with an apostrophe."""
_CONTROLS = re.compile(r"(?:(?!\r\n)[^\n\t -~])+")


def kept(table: Table, names: Sequence[str], taken: Sequence[str]) -> Sheet:
    """Return the columns as they were written, with None where a cell is empty."""
    found = {}
    for name in names:
        require(name, table.columns, "`keep`", table.name)
        if name in taken:
            raise InputError(f"`keep` names {name!r}, which the output has already. Rename it.")
        array = arrow.undictionaried(table.columns[name])
        cells = (
            array.cast(arrow.TEXT) if array.type == "bool" else arrow.as_text(array)
        ).to_pylist()
        found[name] = [cell or None for cell in cells]
    return found


def beside(own: Sheet, results: Mapping[str, Floats]) -> Sheet:
    return own | {name: values.tolist() for name, values in results.items()}


def as_csv(sheet: Sheet, to_terminal: bool, header: bool = True) -> str:
    """Write CSV. For a terminal, all control characters but line breaks and tabs are spelt out."""
    lines: list[str] = []
    # With \r\n as its line end, the writer quotes a cell that holds either character.
    writer = csv.writer(SimpleNamespace(write=lines.append))
    writer.writerows([_harmless(list(sheet), to_terminal)] * header)
    writer.writerows(zip(*(_harmless(cells, to_terminal) for cells in sheet.values()), strict=True))
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def _harmless(cells: list[Any], to_terminal: bool) -> Iterator[Any]:
    """Escape the cells that are text. Each distinct one is looked at once."""
    escaped = {cell: _escaped(cell, to_terminal) for cell in set(cells) if isinstance(cell, str)}
    return map(escaped.get, cells, cells)


def _escaped(cell: str, to_terminal: bool) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = _CONTROLS.sub(lambda match: printable(match[0]), cell) if to_terminal else cell
    is_formula = _FORMULA.match(cell) and np.isnan(both_ways([cell])).all()
    return f"'{text}" if is_formula else text
