"""CSV or JSON Lines as they arrive, a record at a time. A bad line spoils only itself."""

import csv
import json
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gramless._errors import InputError
from gramless.tables import header
from gramless.tables.columns import (
    Column,
    Numbers,
    Strings,
    Table,
    column_names,
    listed,
    loose,
    plain_name,
)
from gramless.tables.duck import LONGEST_LINE
from gramless.tables.frames import as_column

_HEAD = 200
_MOST_LINES_A_RECORD = 200


class Record(NamedTuple):
    line: int
    """The number of its first line, from 1."""
    text: str
    """Its lines as they were read."""
    cells: Any = None
    """None for a blank or a malformed line."""
    problem: str | None = None


class Records:
    """Reads up to the header, which is the first line that names most of the `wanted` columns.

    If the file is `growing`, a last record that may be half written is left `unfinished`.
    """

    def __init__(
        self, lines: Iterable[str], name: str, wanted: Collection[str], skip: int, growing: bool
    ) -> None:
        self.name, self._growing, self._names, self._delimiter = name, growing, list(wanted), ""
        self._loose, self._header = set(map(loose, wanted)), ""
        self.unfinished: int | None = None
        self._lines, self._put_back = self._numbered(lines), deque[tuple[int, str]]()
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        self.head = [text for _, text in islice(self._lines, skip)]
        """The lines above the first record."""
        self._find_header(wanted)

    def __iter__(self) -> Iterator[Record]:
        while found := self._next():
            number, text = found
            if len(text) >= LONGEST_LINE:
                yield Record(number, text, problem=f"it is longer than {LONGEST_LINE:,} characters")
            elif text == self._header:  # As when files are joined.
                yield Record(number, text)
            elif not text.strip(self._delimiter + " \t\n"):
                lone = self._delimiter and len(self._names) == 1
                yield Record(number, text, [""] if lone else None)
            elif not text.isascii() and not _is_decoded(text):
                yield Record(number, text, problem="it is in another encoding. See --encoding")
            elif not self._delimiter:
                yield _of_json(number, text, self._loose)
            elif record := self._of_csv(number, text):
                yield record

    def table(self, records: Sequence[Record], numbers: Collection[str]) -> Table:
        """Of records that have cells. `numbers` are the columns with a decimal point."""
        if not self._delimiter:
            rows = [record.cells for record in records]
            cells = {name: [row.get(loose(name)) for row in rows] for name in self._names}
            return Table(self.name, {n: as_column(c, f"Field {n!r}") for n, c in cells.items()})
        plain = set(map(loose, numbers))
        texts = zip(
            self._names, zip(*(record.cells for record in records), strict=True), strict=True
        )
        columns = {name: _column(cells, loose(name) in plain) for name, cells in texts}
        return Table(self.name, columns, typed=False, point_is_usual=self._delimiter != ";")

    def _numbered(self, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
        for number, text in enumerate(lines, 1):
            if self._growing and not text.endswith("\n"):
                self.unfinished = number
            else:
                yield number, text

    def _next(self) -> tuple[int, str] | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def _find_header(self, wanted: Collection[str]) -> None:
        known, first = self._loose, None
        for number, text in islice(self._lines, _HEAD):
            if text.strip():
                first = first or number
                if text.lstrip().startswith("{"):
                    return self._put_back.append((number, text))
                delimiter = header.delimiter([text])
                with suppress(csv.Error):
                    (cells,) = header.split([text], delimiter)
                    if 2 * len(known & {loose(plain_name(c)) for c in cells}) > len(known) or (
                        number == first and all(map(str.isdecimal, known))
                    ):
                        return self._take_header(number, text, delimiter, wanted)
            self.head.append(text)
        if first:
            raise InputError(f"{self.name} has no header that names {listed(wanted)}.")
        return None

    def _take_header(self, number: int, text: str, delimiter: str, wanted: Collection[str]) -> None:
        found = header.find(header.split([text], delimiter), self.name, titles=False)
        self._names, self._delimiter = column_names(found.names, self.name), delimiter
        if found.length:
            self.head.append(text)
            self._header = text
        else:
            self._put_back.append((number, text))
        present = set(map(loose, self._names))
        if absent := [name for name in wanted if loose(name) not in present]:
            raise InputError(f"{self.name} lacks column(s): {listed(absent)}.")

    def _of_csv(self, number: int, text: str) -> Record | None:
        more: list[tuple[int, str]] = []
        ended = False

        def lines() -> Iterator[str]:
            """The reader asks for further lines only within quotes."""
            nonlocal ended
            yield text
            while len(more) < _MOST_LINES_A_RECORD:
                if (found := self._next()) is None:
                    ended = True
                    break
                more.append(found)
                yield found[1]
            raise csv.Error

        try:
            cells = text.rstrip("\n").split(self._delimiter)
            if '"' in text:
                cells = next(csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True))
            if len(cells) == len(self._names):
                return Record(number, "".join([text, *(line for _, line in more)]), cells)
            problem = f"it has {len(cells)} field(s), and the header has {len(self._names)}"
        except csv.Error:
            if ended and self._growing:
                self.unfinished = number
                return None
            problem = "a quotation mark is never closed"
        self._put_back.extendleft(reversed(more))
        return Record(number, text, problem=problem)


def _of_json(number: int, text: str, wanted: Collection[str]) -> Record:
    try:
        found = json.loads(text)
        if isinstance(found, dict):
            cells = dict(_leaves(found, ""))
            if cells.keys().isdisjoint(wanted):
                return Record(number, text, problem="it has none of the reference's columns")
            return Record(number, text, cells)
    except (ValueError, RecursionError):
        pass
    return Record(number, text, problem="it is not one JSON object")


def _leaves(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield loose(plain_name(prefix + name)), value


def _column(cells: Sequence[str], plain: bool) -> Column:
    if plain and "_" not in "".join(cells):  # Python would read 1_000 as a number.
        with suppress(ValueError):
            return Numbers(np.array([cell or "nan" for cell in cells], float))
    return Strings.of(cells)


def _is_decoded(text: str) -> bool:
    """Bytes that couldn't be decoded come as lone surrogates."""
    return text.encode(errors="replace").decode() == text
