"""The reader of text with commas, semicolons, tabs or bars between its fields."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice, pairwise
from statistics import mode
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.sources import arrow, duck, grids
from gramless.sources.locations import Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.parse_numbers import are_numbers
from gramless.sources.partitions import Partition
from gramless.sources.table import Table
from gramless.sources.totals import without_totals

LONGEST_LINE = 2**23
"""The most characters in a record. It is a round figure, with room for the longest vector."""
DELIMITERS = "\t;,|"
NO_DELIMITER = "\x1f"
_CHARACTERS_A_BATCH = 2**22
"""This much text is parsed at once. It is a round figure that trades memory against overhead."""
_USUAL_SHORT_SHARE = 0.05
"""If more lines lack their last fields, the file is written so, and isn't damaged. The share is
set by judgement.
"""


@dataclass(frozen=True)
class Dialect:
    """How the lines of one file are cut into fields."""

    delimiter: str

    @cached_property
    def quoted(self) -> re.Pattern[str]:
        """The pattern of a quoted field, whose inner quotation marks are doubled or escaped."""
        return re.compile(rf'{self._opening}(?:[^"]++|(?<=\\)"(?![{self._ends}])|"")*+"')

    def open_quote(self, text: str) -> int | None:
        """Return the position of a quotation mark that opens a field and is never closed."""
        if '"' not in text:
            return None
        closed = re.match(rf'(?:[^"]++|{self.quoted.pattern}|(?!{self._opening})")*+', text)
        return closed.end() if closed and closed.end() < len(text) else None

    def split(self, lines: Sequence[str]) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)

    def with_plain_line_ends(self, text: str) -> str:
        """Make every line end a line feed, as DuckDB needs, but leave those within cells."""
        if "\r" not in text:
            return text
        if '"' not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
        records = re.findall(rf'(?!\Z)((?:[^"\r]++|{self.quoted.pattern}|")*+)(?:\r\n?|\Z)', text)
        return "\n".join(records).removesuffix("\n") + "\n"

    def count(self, text: str) -> int | None:
        """Return the number of rows, if it is plain that each line is one, and none is blank."""
        if '"' in text or not text.endswith("\n"):
            return None
        data = np.frombuffer(text.encode(), np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        outer = data[np.stack([np.r_[0, ends[:-1] + 1], ends - 1])]
        filled = (outer > ord(" ")) & (outer < 128) & (outer != ord(self.delimiter))
        return len(ends) if filled.any(axis=0).all() else None

    def parse(self, text: str, width: int, source: object) -> tuple[Any, tuple[int, str] | None]:
        """Return the cells as strings, and the number and the fault of the first bad line.

        A cell is null only where its line has too few fields.
        """
        if (cells := self._parse_if_regular(text, width)) is not None:
            return cells, None
        cells, fault = self._parse(text, width, source)
        if fault and (trimmed := self._without_empty_surplus(text, width)) != text:
            cells, fault = self._parse(text := trimmed, width, source)
        if not fault and (opened := self.open_quote(text)) is not None:  # DuckDB lets it pass.
            fault = (
                self.quoted.sub("", text[:opened]).count("\n") + 1,
                "a quotation mark is never closed",
            )
        if fault and '\\"' in text:  # Spark and MySQL escape with a backslash.
            other, its_fault = self._parse(self._with_doubled_quotes(text), width, source)
            if not its_fault or its_fault > fault:
                return other, its_fault
        return cells, fault

    def _parse_if_regular(self, text: str, width: int) -> Any:
        """Parse text that keeps to RFC 4180. Arrow is the quicker, but can't say what is amiss."""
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
        field = rf'(?:[^"{cut}\n]++|{self.quoted.pattern}|")*+'
        record = rf"({field}(?:{cut}{field}){{0,{width - 1}}}+)(?:[{cut} ]*+$|((?:{cut}{field})*))"
        return re.sub(record + r"(\n?)", r"\1\2\3", text, flags=re.MULTILINE)

    def _with_doubled_quotes(self, text: str) -> str:
        """Rewrite the escapes of quoted fields as RFC 4180 has them. Other backslashes stay."""

        def rewritten(field: re.Match[str]) -> str:
            return re.sub(r'\\([\\"])', lambda pair: pair[1].replace('"', '""'), field[0])

        return re.sub(rf'{self._opening}(?:[^"\\]++|\\.|"")*+"', rewritten, text, flags=re.DOTALL)

    def _parse(self, text: str, width: int, source: object) -> tuple[Any, tuple[int, str] | None]:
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
        return pa.table(copies, cells.column_names), next(iter(rejected), None)

    @property
    def _ends(self) -> str:
        return re.escape(self.delimiter) + r"\r\n"

    @property
    def _opening(self) -> str:
        return rf'(?:(?<![^{self._ends}])|(?<=[{self._ends}] ))"'


def partitions(file: Location, options: ReadOptions) -> list[Partition]:
    read = partial(_batches, file, options)
    return [Partition(read, outlines=partial(read, outline=True))]


def _batches(file: Location, options: ReadOptions, outline: bool = False) -> Iterator[Table]:
    skip, padded = options.skip or 0, False
    with readable(file, options), file.open_text(options, newline="") as stream:
        lines = list(islice(stream, skip, skip + grids.HEAD))
        if "\0" in "".join(lines):
            raise UnicodeError
        dialect = Dialect(_delimiter(lines))
        header = grids.find_header(list(dialect.split(lines)), file, titles=options.skip is None)
        list(islice(reader := dialect.split(lines), header.length))  # A name may span lines.
        above, width = skip + reader.line_num, len(header.names)
        parts = chain(_parts("".join(lines[reader.line_num :]), stream, dialect), [None])
        for turn, (text, following) in enumerate(pairwise(parts)):
            assert text is not None
            counted = outline and following is not None and all(map(str.strip, header.names))
            if counted and (rows := dialect.count(text)):
                yield Table.of(str(file), ((name, pa.nulls(rows)) for name in header.names))
                above += rows
                continue
            cells, fault = dialect.parse(text, width, file)
            table = grids.as_table(str(file), header, cells.columns, options)
            if not fault and (short := _short_rows(cells)):
                if not (padded := padded or _is_a_habit(short, cells)):
                    fault = _first_short_record(text, dialect, width), "missing columns"
                table = table.noting(short_notice(file, header.names[-1]))
            if fault:
                raise InputError(
                    f"Line {above + _line_of(fault[0], text, dialect):,} of {file} doesn't fit its "
                    f"header of {width} column(s): {fault[1]}. Mend the line, or if the header is "
                    "further down, say how many lines lie above it with `skip`."
                )
            above += _lines(text)
            if following is None:
                table = without_totals(table, partial(islice, _batches(file, options), turn))
            yield replace(table, point_is_usual=dialect.delimiter != ";")


def _lines(text: str) -> int:
    """Count the line feeds, several times as fast as `str.count` does."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def short_notice(source: object, last: str) -> str:
    return f"Some lines of {source} end before {listed([last])}. Those cells count as missing."


def _delimiter(lines: Sequence[str]) -> str:
    """Return the character that cuts the most lines into no more fields than the header has.

    DuckDB's sniffer can't stand in for this. It cuts ``1,5;2,5`` at the commas, and it reads a
    file with one bad line as a single column.
    """
    scores: dict[str, Any] = {NO_DELIMITER: (0.0, 0.0, 0)}
    for rank, candidate in enumerate(DELIMITERS):
        with suppress(csv.Error, InputError):
            rows = [row for row in Dialect(candidate).split(lines) if "".join(row).strip()]
            width = len(grids.find_header(rows, "").names)
            widths = np.array([len(row) for row in rows])
            usual = mode(widths[len(widths) // 2 :])
            # One column of decimal commas also cuts in two, everywhere but in its header.
            if widths[0] == 1 < usual and are_numbers(rows[int(np.argmax(widths == usual))]):
                continue
            if width > 1 and (usual > 1 or np.sum(widths == width) > 1):
                fitting = np.mean((widths > 1) & (widths <= max(width, usual)))
                scores[candidate] = fitting, np.mean(widths == usual), -rank
    return max(scores, key=scores.__getitem__)


def _parts(first: str, stream: IO[str], dialect: Dialect) -> Iterator[str]:
    """Yield the rest of the file in parts of whole records."""
    text = first + stream.read(_CHARACTERS_A_BATCH)
    while True:
        text += stream.readline()
        while (opened := dialect.open_quote(text)) is not None and len(
            text
        ) - opened < LONGEST_LINE:
            if not (more := stream.read(LONGEST_LINE // 64) + stream.readline()):
                break
            text += more
        yield dialect.with_plain_line_ends(text)
        if not (text := stream.read(_CHARACTERS_A_BATCH)):
            return


def _short_rows(cells: Any) -> int:
    """Count the rows that lack their last field, and aren't blank."""
    if cells.num_columns == 1 or not cells.columns[-1].null_count:
        return 0
    short = cells.filter(pc.is_null(cells.columns[-1]))
    filled = (pc.utf8_length(pc.utf8_trim_whitespace(column)) for column in short.columns)
    return int(np.any([arrow.to_numpy(lengths) > 0 for lengths in filled], axis=0).sum())


def _is_a_habit(short: int, cells: Any) -> bool:
    if short == len(cells):  # The header may be a title, and the first row the real header.
        return any(text and are_numbers([text]) for text in cells.to_pylist()[0].values())
    return short > max(2, _USUAL_SHORT_SHARE * len(cells)) or 2 * short > len(cells)


def _first_short_record(text: str, dialect: Dialect, width: int) -> int:
    records = enumerate(dialect.quoted.sub("x", text).split("\n"), 1)
    blank, fields = dialect.delimiter + " \t", dialect.delimiter
    return next((k for k, r in records if r.strip(blank) and r.count(fields) < width - 1), 1)


def _line_of(record: int, text: str, dialect: Dialect) -> int:
    """Return the line on which a record starts. Both are counted from 1."""
    joined = dialect.quoted.sub(lambda match: "\0" * match[0].count("\n"), text)
    return record + sum(line.count("\0") for line in joined.split("\n")[: record - 1])
