"""CSV or JSON Lines that arrive through a pipe, or in a file that grows.

The text is cut into records, so that a bad one spoils only itself. Those are then parsed by the
same readers as files are. A bookmark says how far a file has been read.
"""

import csv
import hashlib
import json
import os
import queue
import threading
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import IO, Any, NamedTuple, TypeVar

from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.sources import delimited, grids, json_lines
from gramless.sources.dialect import DELIMITERS, LONGEST_LINE, NEVER_CLOSED, Dialect
from gramless.sources.locations import codec
from gramless.sources.names import column_names, loose, plain_name
from gramless.sources.options import ReadOptions
from gramless.sources.table import Table

Item = TypeVar("Item")

_BATCH = 8192
"""The most records in a batch. It is a round figure that bounds the work between two saves."""
_MOST_LINES_A_RECORD = 200
"""Past this many lines, a round figure, a quotation mark is taken never to close."""


class Record(NamedTuple):
    line: int
    """The number of its first line, from 1."""
    text: str
    """Its lines as they were read."""
    problem: str | None = None
    is_row: bool = False


class Records:
    """The records below the header, which is the first line that names most `wanted` columns.

    A line may end before columns that aren't `required`. If the file is `growing`, a last record
    that may be half written is left `unfinished`.
    """

    def __init__(
        self,
        lines: Iterable[str],
        name: str,
        options: ReadOptions,
        wanted: Collection[str],
        required: Collection[str],
        growing: bool,
    ) -> None:
        self.name, self._options, self._growing = name, options, growing
        self._wanted, self._names, self._header = wanted, list(wanted), ""
        self._loose = set(map(loose, wanted))
        self._dialect: Dialect | None = None
        self.unfinished: int | None = None
        self._lines, self._put_back = self._numbered(lines), deque[tuple[int, str]]()
        self.head = [text for _, text in islice(self._lines, options.skip or 0)]
        """The lines above the first record."""
        self._find_header()
        needed = set(map(loose, required))
        self._fewest = max(
            (k for k, n in enumerate(self._names, 1) if loose(n) in needed), default=1
        )

    def __iter__(self) -> Iterator[Record]:
        blank = " \t\n" + (self._dialect.delimiter if self._dialect else "")
        while found := self._next():
            number, text = found
            if len(text) >= LONGEST_LINE:
                yield Record(number, text, f"it is longer than {LONGEST_LINE:,} characters")
            elif text == self._header:  # As when files are joined.
                yield Record(number, text)
            elif not text.strip(blank):
                yield Record(number, text, is_row=bool(self._dialect) and len(self._names) == 1)
            elif not _is_decoded(text):
                yield Record(number, text, "it is in another encoding, which `encoding` can name")
            elif self._dialect is None:
                yield self._of_json(number, text)
            elif record := self._of_csv(number, text, self._dialect):
                yield record

    def table(self, rows: Sequence[Record]) -> Table:
        """Parse records that are rows."""
        text = "".join(row.text.removesuffix("\n") + "\n" for row in rows)
        if self._dialect is None:
            found = json_lines.parse([text], self.name, self._options)
            return found.with_columns(self._wanted, fill=True)
        cells, bad = self._dialect.parse(text, len(self._names), self.name)
        if bad or len(cells) != len(rows):
            raise InputError("its quotation marks are out of place")
        short = len(self._names) > 1 and cells.columns[-1].null_count
        notices = [delimited.short_notice(self.name, self._names[-1])] if short else []
        columns = dict(zip(self._names, cells.columns, strict=True))
        return Table(self.name, columns, self._options, set(columns), notices=notices)

    def _numbered(self, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
        for number, text in enumerate(lines, 1):
            if self._growing and not text.endswith("\n"):
                self.unfinished = number
            else:
                yield number, text

    def _next(self) -> tuple[int, str] | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def _find_header(self) -> None:
        """Find the header and the delimiter. A pipe may stall, so no later line is looked at."""
        # Columns that are named by position have no header to look for.
        by_position, has_text = all(map(str.isdecimal, self._loose)), False
        for number, text in islice(self._lines, grids.HEAD):
            if text.lstrip().startswith("{"):
                return self._put_back.append((number, text))
            has_text |= bool(text.strip())
            if text.strip().strip(DELIMITERS):
                with suppress(csv.Error):
                    dialect = Dialect.find([text], self._loose)
                    if by_position or dialect.count_names(text, self._loose):
                        return self._take_header(number, text, dialect)
            self.head.append(text)
        if has_text:
            raise InputError(f"{self.name} has no header that names {listed(self._wanted)}.")
        return None

    def _take_header(self, number: int, text: str, dialect: Dialect) -> None:
        header = grids.find_header(list(dialect.split([text])), self.name, titles=False)
        self._names, self._dialect = column_names(header.names, self.name), dialect
        if header.length:
            self.head.append(text)
            self._header = text
        else:
            self._put_back.append((number, text))
        present = set(map(loose, self._names))
        if absent := [name for name in self._wanted if loose(name) not in present]:
            raise InputError(f"{self.name} lacks column(s): {listed(absent)}.")

    def _of_csv(self, number: int, first: str, dialect: Dialect) -> Record | None:
        """Return the record that starts with a line, or None if it is still being written."""
        text, more = first, list[tuple[int, str]]()
        is_open = dialect.open_quote(text) is not None
        while is_open and len(more) < _MOST_LINES_A_RECORD:
            found = self._next()
            if found is None and self._growing:
                self.unfinished = number
                return None
            if found is None:
                break
            more.append(found)
            text += found[1]
            is_open = dialect.open_quote(text) is not None
        problem = NEVER_CLOSED if is_open else self._problem(text, dialect, bool(more))
        if problem is None:
            return Record(number, text, is_row=True)
        self._put_back.extendleft(reversed(more))
        return Record(number, first, problem)

    def _problem(self, text: str, dialect: Dialect, spans_lines: bool) -> str | None:
        """Return why a record whose quotation marks are all closed is no row, if it isn't one."""
        masked, width = dialect.masked(text), len(self._names)
        fields = masked.count(dialect.delimiter) + 1
        if fields > width:  # Empty fields at the end do no harm.
            filled = masked.rstrip(f"{dialect.delimiter} \n")
            fields = max(width, filled.count(dialect.delimiter) + 1)
        fits = self._fewest <= fields <= width
        if not spans_lines:
            return None if fits else f"it has {fields} field(s), and the header has {width}"
        # Otherwise the mark that seemed to close the field belongs to a later record.
        return None if fits and '"' not in masked and masked.count("\n") <= 1 else NEVER_CLOSED

    def _of_json(self, number: int, text: str) -> Record:
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(text), dict):
                if self._loose.isdisjoint(_paths(found, "")):
                    return Record(number, text, "it has none of the reference's columns")
                return Record(number, text, is_row=True)
        return Record(number, text, "it is not one JSON object")


class Bookmark(NamedTuple):
    """The length and the digest of the text that has been read."""

    characters: int = 0
    digest: str = ""

    def is_in(self, file: IO[str]) -> bool:
        """Return whether the file starts with the text that was read."""
        trail = Trail()
        for line in lines(file):
            if trail.characters >= self.characters:
                break
            trail.add(line)
        return trail.bookmark == self


class Trail:
    """A running length and digest of the text that has been read."""

    def __init__(self) -> None:
        self.characters, self._hash = 0, hashlib.sha256()

    def add(self, text: str) -> None:
        self.characters += len(text)
        self._hash.update(text.encode(errors="surrogatepass"))

    @property
    def bookmark(self) -> Bookmark:
        return Bookmark(self.characters, self._hash.hexdigest())


def open_pipe(path: str | None, options: ReadOptions) -> IO[str]:
    """Open a named pipe, or standard input. Bytes that can't be decoded spoil only their line."""
    pipe = 0 if path is None else os.open(path, os.O_RDONLY)
    return open(pipe, encoding=codec(options), errors="surrogateescape", closefd=False)


def lines(file: IO[str]) -> Iterator[str]:
    """Yield the file's lines. Of a line that is too long, only the start is kept."""
    while line := file.readline(LONGEST_LINE):
        rest = line
        while len(rest) == LONGEST_LINE and not rest.endswith("\n"):
            rest = file.readline(LONGEST_LINE)
        yield line if rest is line else line + "\n"
        if not rest.endswith("\n"):  # What a writer adds from here on is the rest of this line.
            return


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, min(size, _BATCH))):
        yield batch


def as_they_come(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield batches of what has arrived since the last one, so that no item waits for others."""
    waiting: queue.Queue[Item | BaseException] = queue.Queue(min(size, _BATCH))

    def read() -> None:
        try:
            for item in items:
                waiting.put(item)
            waiting.put(StopIteration())
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        arrived = [waiting.get(), *(waiting.get() for _ in range(waiting.qsize()))]
        if batch := [item for item in arrived if not isinstance(item, BaseException)]:
            yield batch
        if isinstance(end := arrived[-1], StopIteration):
            return
        if isinstance(end, BaseException):
            raise end


def _key(name: str) -> str:
    return loose(plain_name(name))


def _paths(record: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, value in record.items():
        nested = isinstance(value, dict)
        yield from _paths(value, f"{prefix}{name}.") if nested else [_key(prefix + name)]


def _is_decoded(text: str) -> bool:
    """Return whether the text is free of lone surrogates, which stand for undecodable bytes."""
    return text.isascii() or text.encode(errors="replace").decode() == text
