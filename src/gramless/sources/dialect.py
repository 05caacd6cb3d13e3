"""How CSV text is cut into records and cells, for files and for streams alike.

Three libraries cut cells, each where the others can't. Python's `csv` reads the first lines, before
the number of columns is known. Arrow, which is the quickest, reads text that keeps to RFC 4180.
DuckDB reads any other text, as it pads short lines and names the first bad one. Only the ends of
records are found here, by the pattern of a quoted field.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from gramless.common.errors import InputError
from gramless.sources import duck, grids
from gramless.sources.names import loose, plain_name
from gramless.sources.parse_numbers import are_numbers

LONGEST_LINE = 2**23
"""The most characters in a record. It is a round figure, with room for the longest vector."""
NEVER_CLOSED = "a quotation mark is never closed"
DELIMITERS = "\t;,|"
"""Of two that fit equally well the earlier one wins, as cells more often hold the later one."""
_NO_DELIMITER = "\x1f"


class BadRecord(NamedTuple):
    number: int
    """Records are counted from 1. One may span several lines."""
    reason: str


@dataclass(frozen=True)
class Dialect:
    """How the lines of one file are cut into fields."""

    delimiter: str

    @classmethod
    def find(cls, lines: Sequence[str], names: Collection[str] = ()) -> Dialect:
        """Choose the delimiter for a table's first lines.

        If the `names` of its columns are known, it is the one that shows the most of them in the
        first line. Among equals, it cuts the most lines into no more fields than the header has.
        DuckDB's sniffer can't stand in for this. It cuts ``1,5;2,5`` at the commas, and it reads a
        file with one bad line as a single column.
        """
        single = cls(_NO_DELIMITER)
        scores = {single: (single.count_names(lines[0], names) if names else 0, 0.0, 0.0)}
        for delimiter in (one for one in DELIMITERS if any(one in line for line in lines)):
            with suppress(csv.Error, InputError):
                dialect = cls(delimiter)
                named = dialect.count_names(lines[0], names) if names else 0
                scores[dialect] = named, *dialect._fit(lines)
        return max(scores, key=scores.__getitem__)

    def count_names(self, line: str, names: Collection[str]) -> int:
        """Return how many of the names are cells of the line, or 0 unless most of them are."""
        cells = {loose(plain_name(cell)) for cell in next(self.split([line]))}
        found = len(cells.intersection(map(loose, names)))
        return found if 2 * found > len(names) else 0

    def _fit(self, lines: Sequence[str]) -> tuple[float, float]:
        """Return the shares of the lines that fit under the header, and of those of usual width."""
        rows = [row for row in self.split(lines) if "".join(row).strip()]
        width = len(grids.find_header(rows, "").names)
        widths = np.array([len(row) for row in rows])
        usual = mode(widths[len(widths) // 2 :])
        # One column of decimal commas also cuts in two, everywhere but in its header.
        if widths[0] == 1 < usual and are_numbers(rows[int(np.argmax(widths == usual))]):
            return 0, 0
        if width == 1 or (usual == 1 and np.sum(widths == width) <= 1):
            return 0, 0
        fitting = (widths > 1) & (widths <= max(width, usual))
        return float(fitting.mean()), float(np.mean(widths == usual))

    @cached_property
    def _quoted(self) -> re.Pattern[str]:
        """The pattern of a quoted field, whose inner quotation marks are doubled or escaped."""
        return re.compile(rf'{self._opening}(?:[^"]++|(?<=\\)"(?![{self._ends}])|"")*+"')

    def open_quote(self, text: str) -> int | None:
        """Return the position of a quotation mark that opens a field and is never closed."""
        if '"' not in text:
            return None
        closed = re.match(rf'(?:[^"]++|{self._quoted.pattern}|(?!{self._opening})")*+', text)
        return closed.end() if closed and closed.end() < len(text) else None

    def masked(self, text: str) -> str:
        """Put an x for each quoted field, so that only real delimiters and line ends are left."""
        return self._quoted.sub("x", text) if '"' in text else text

    def line_of(self, record: int, text: str) -> int:
        """Return the line on which a record starts. Both are counted from 1."""
        joined = self._quoted.sub(lambda match: "\0" * match[0].count("\n"), text)
        return record + sum(line.count("\0") for line in joined.split("\n")[: record - 1])

    def split(self, lines: Sequence[str]) -> Any:
        """Return a reader of each record's cells, for lines of any width."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)

    def with_plain_line_ends(self, text: str) -> str:
        """Make every line end a line feed, as DuckDB needs, but leave those within cells."""
        if "\r" not in text:
            return text
        if '"' not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
        records = re.findall(rf'(?!\Z)((?:[^"\r]++|{self._quoted.pattern}|")*+)(?:\r\n?|\Z)', text)
        return "\n".join(records).removesuffix("\n") + "\n"

    def count_rows(self, text: str) -> int | None:
        """Return the number of rows, if it is plain that each line is one, and none is blank."""
        if '"' in text or not text.endswith("\n"):
            return None
        data = np.frombuffer(text.encode(), np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        outer = data[np.stack([np.r_[0, ends[:-1] + 1], ends - 1])]
        filled = (outer > ord(" ")) & (outer < 128) & (outer != ord(self.delimiter))
        return len(ends) if filled.any(axis=0).all() else None

    def parse(self, text: str, width: int, source: object) -> tuple[Any, BadRecord | None]:
        """Return the cells as strings, and the first record that doesn't fit `width` columns.

        A cell is null only where its line has too few fields.
        """
        cells = self._by_arrow(text, width)
        if cells is not None:
            return cells, None
        cells, bad = self._by_duckdb(text, width, source)
        trimmed = self._without_empty_surplus(text, width) if bad else text
        if trimmed != text:
            text = trimmed
            cells, bad = self._by_duckdb(text, width, source)
        bad = bad or self._unclosed(text)  # DuckDB lets that pass.
        if bad and '\\"' in text:  # Spark and MySQL escape with a backslash.
            other, its_bad = self._by_duckdb(self._with_doubled_quotes(text), width, source)
            if not its_bad or its_bad > bad:
                return other, its_bad
        return cells, bad

    def _unclosed(self, text: str) -> BadRecord | None:
        opened = self.open_quote(text)
        if opened is None:
            return None
        return BadRecord(self.masked(text[:opened]).count("\n") + 1, NEVER_CLOSED)

    def _by_arrow(self, text: str, width: int) -> Any:
        """Parse text that keeps to RFC 4180, and return None for any other."""
        data, names = text.encode(), [f"c{place}" for place in range(width)]
        if width == 1 or len(text) >= 2 * LONGEST_LINE or not self._is_well_quoted(data):
            return None
        with suppress(pa.ArrowInvalid):
            return arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=b'"' in data),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
        return None

    def _is_well_quoted(self, data: bytes) -> bool:
        cut = rf"\x{ord(self.delimiter):02x}\n"
        field = rf'(?:"(?:[^"]|"")*"|[^"{cut}]*)'
        pattern = rf"\A(?:{field}[{cut}])*{field}\z"
        return b'"' not in data or pc.match_substring_regex(pa.array([data]), pattern)[0].as_py()

    def _without_empty_surplus(self, text: str, width: int) -> str:
        """Drop the empty fields past the header's last, which some programs end each line with."""
        cut = re.escape(self.delimiter)
        field = rf'(?:[^"{cut}\n]++|{self._quoted.pattern}|")*+'
        record = rf"({field}(?:{cut}{field}){{0,{width - 1}}}+)(?:[{cut} ]*+$|((?:{cut}{field})*))"
        return re.sub(record + r"(\n?)", r"\1\2\3", text, flags=re.MULTILINE)

    def _with_doubled_quotes(self, text: str) -> str:
        """Rewrite the escapes of quoted fields as RFC 4180 has them. Other backslashes stay."""

        def rewritten(field: re.Match[str]) -> str:
            return re.sub(r'\\([\\"])', lambda pair: pair[1].replace('"', '""'), field[0])

        return re.sub(rf'{self._opening}(?:[^"\\]++|\\.|"")*+"', rewritten, text, flags=re.DOTALL)

    def _by_duckdb(self, text: str, width: int, source: object) -> tuple[Any, BadRecord | None]:
        columns = ", ".join(f"c{place}: 'VARCHAR'" for place in range(width))
        with duck.with_text([text], source) as (connection, path):
            cells = duck.fetch(
                connection,
                f"""FROM read_csv({path}, columns = {{{columns}}}, delim = '{self.delimiter}',
                    header = false, auto_detect = false, quote = '"', escape = '"',
                    new_line = '\\n', nullstr = {"chr(30)" if width > 1 else duck.literal("")},
                    allow_quoted_nulls = false, null_padding = {width > 1}, parallel = false,
                    max_line_size = {LONGEST_LINE}, buffer_size = {2 * LONGEST_LINE},
                    store_rejects = true)""",
            )
            rejected = connection.execute(
                f"""SELECT line, lower(error_type::VARCHAR) FROM reject_errors
                WHERE trim(csv_line, '{self.delimiter} \t\n') != '' ORDER BY line LIMIT 1"""
            ).fetchall()
        # DuckDB frees a batch only as a whole, so each column is copied to be freed on its own.
        copies = [pa.concat_arrays(one.chunks) if len(one) else one for one in cells.columns]
        return pa.table(copies, cells.column_names), BadRecord(*rejected[0]) if rejected else None

    @property
    def _ends(self) -> str:
        return re.escape(self.delimiter) + r"\r\n"

    @property
    def _opening(self) -> str:
        return rf'(?:(?<![^{self._ends}])|(?<=[{self._ends}] ))"'
