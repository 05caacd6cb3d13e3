"""The reader of text with commas, semicolons, tabs or bars between its fields."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.sources import arrow, grids
from gramless.sources.dialect import LONGEST_LINE, BadRecord, Dialect
from gramless.sources.grids import without_totals
from gramless.sources.locations import Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.parse_numbers import are_numbers
from gramless.sources.partitions import Partition
from gramless.sources.table import Table

_CHARACTERS_A_BATCH = 2**22
"""This much text is parsed at once. It is a round figure that trades memory against overhead."""
_USUAL_SHORT_SHARE = 0.05
"""If more lines lack their last fields, the file is written so, and isn't damaged. The share is
set by judgement.
"""


def partitions(file: Location, options: ReadOptions) -> list[Partition]:
    read = partial(_batches, file, options)
    return [Partition(read, outlines=partial(read, outline=True))]


def _batches(file: Location, options: ReadOptions, outline: bool = False) -> Iterator[Table]:
    """Yield the file's rows. In an `outline`, rows that can be counted unread have no values."""
    with readable(file, options), file.open_text(options, newline="") as stream:
        dialect, header, above, first = _read_head(stream, file, options)
        width, padded = len(header.names), False
        outline = outline and all(map(str.strip, header.names))
        parts = chain(_parts(first, stream, dialect), [None])
        for turn, (text, following) in enumerate(pairwise(parts)):
            assert text is not None
            rows = dialect.count_rows(text) if outline and following is not None else None
            if rows:
                yield Table.of(str(file), ((name, pa.nulls(rows)) for name in header.names))
                above += rows
                continue
            cells, bad = dialect.parse(text, width, file)
            table = grids.as_table(str(file), header, cells.columns, options)
            short = 0 if bad else _short_rows(cells)
            if short:
                padded = padded or _is_a_habit(short, cells)
                bad = None if padded else _first_short_record(text, dialect, width)
                table = table.noting(short_notice(file, header.names[-1]))
            if bad:
                raise InputError(
                    f"Line {above + dialect.line_of(bad.number, text):,} of {file} doesn't fit its "
                    f"header of {width} column(s): {bad.reason}. Mend the line, or if the header "
                    "is further down, say how many lines lie above it with `skip`."
                )
            above += _lines(text)
            if following is None:
                table = without_totals(table, partial(islice, _batches(file, options), turn))
            yield replace(table, point_is_usual=dialect.delimiter != ";")


def _read_head(
    stream: IO[str], file: Location, options: ReadOptions
) -> tuple[Dialect, grids.Header, int, str]:
    """Return the dialect, the header, the number of lines above the rows, and any rows read."""
    skip = options.skip or 0
    lines = list(islice(stream, skip, skip + grids.HEAD))
    if "\0" in "".join(lines):
        raise UnicodeError
    dialect = Dialect.find(lines)
    header = grids.find_header(list(dialect.split(lines)), file, titles=options.skip is None)
    reader = dialect.split(lines)
    list(islice(reader, header.length))  # A name may span lines.
    return dialect, header, skip + reader.line_num, "".join(lines[reader.line_num :])


def _lines(text: str) -> int:
    """Count the line feeds, several times as fast as `str.count` does."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def short_notice(source: object, last: str) -> str:
    return f"Some lines of {source} end before {listed([last])}. Those cells count as missing."


def _parts(first: str, stream: IO[str], dialect: Dialect) -> Iterator[str]:
    """Yield the rest of the file in parts of whole records."""
    text = first + stream.read(_CHARACTERS_A_BATCH)
    while True:
        text += stream.readline()
        opened = dialect.open_quote(text)
        while opened is not None and len(text) - opened < LONGEST_LINE:
            more = stream.read(LONGEST_LINE // 64) + stream.readline()
            if not more:
                break
            text += more
            opened = dialect.open_quote(text)
        yield dialect.with_plain_line_ends(text)
        text = stream.read(_CHARACTERS_A_BATCH)
        if not text:
            return


def _short_rows(cells: Any) -> int:
    """Count the rows that lack their last field, and aren't blank."""
    if cells.num_columns == 1 or not cells.columns[-1].null_count:
        return 0
    short = cells.filter(pc.is_null(cells.columns[-1]))
    filled = (pc.utf8_length(pc.utf8_trim_whitespace(column)) for column in short.columns)
    return int(np.any([arrow.to_numpy(lengths) > 0 for lengths in filled], axis=0).sum())


def _is_a_habit(short: int, cells: Any) -> bool:
    """Return whether lines are short because the writer leaves out empty fields at their end."""
    if short == len(cells):  # The header may be a title, and the first row the real header.
        return any(text and are_numbers([text]) for text in cells.to_pylist()[0].values())
    return short > max(2, _USUAL_SHORT_SHARE * len(cells)) or 2 * short > len(cells)


def _first_short_record(text: str, dialect: Dialect, width: int) -> BadRecord:
    blank = dialect.delimiter + " \t"
    short = (
        number
        for number, record in enumerate(dialect.masked(text).split("\n"), 1)
        if record.strip(blank) and record.count(dialect.delimiter) < width - 1
    )
    return BadRecord(next(short, 1), "missing columns")
