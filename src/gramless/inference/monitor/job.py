"""One run of a monitor over a file or a pipe, which a later run can take up where it stopped."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from gramless._errors import InputError
from gramless.inference.monitor.alarm import Alarm
from gramless.inference.monitor.api import Monitor
from gramless.tables import feed, files
from gramless.tables.dialect import Dialect
from gramless.tables.feed import Bookmark, Trail
from gramless.tables.records import Record, Records

_CELLS_AT_ONCE = 2**18


class Malformed(NamedTuple):
    line: int
    problem: str


class Unfinished(NamedTuple):
    line: int


class Saved(NamedTuple):
    rows: int


Event: TypeAlias = Alarm | Malformed | Unfinished | Saved | str
"""A string is a notice. An alarm comes before the save that covers it, so no kill can hide it."""


@dataclass(frozen=True)
class Job:
    monitor: Monitor
    state: Path | None
    _strayed: set[str] = field(default_factory=set)
    """The columns whose stray words have had their notice."""

    def run(self, stream: Path | None, dialect: Dialect) -> Iterator[Event]:
        """Without a `stream`, it reads standard input."""
        with files.readable(stream or "standard input", dialect):
            if stream is not None and not _has_records(stream, dialect):
                yield from self._of_whole_file(stream, dialect)
            else:
                yield from self._of_lines(stream, dialect)

    def _of_whole_file(self, path: Path, dialect: Dialect) -> Iterator[Event]:
        mark = Bookmark(0, digest(path))
        if mark == self._bookmark:
            yield f"{path} has been watched already."
            return
        update = self.monitor.update(files.read(path, dialect))
        yield from update.notices
        yield from update.alarms
        yield from self._save(mark)

    def _of_lines(self, path: Path | None, dialect: Dialect) -> Iterator[Event]:
        regular, done = path is not None and path.is_file(), 0
        if path is not None and regular and self._bookmark.characters:
            with dialect.open(path, "surrogateescape") as file:
                done = self._bookmark.characters * self._bookmark.is_in(file)
        file = dialect.open(path, "surrogateescape")
        # Closing a pipe would wait for the thread that is reading it.
        with file if regular else nullcontext():
            sources, trail = self.monitor._state.bets.margins.sources, Trail()
            name, wanted = str(path or "standard input"), [source.name for source in sources]
            growing = regular and self.state is not None
            records = Records(feed.lines(file), name, wanted, dialect.skip or 0, growing)
            trail.add("".join(records.head))
            size = max(64, _CELLS_AT_ONCE // sum(1 + len(source.centre) for source in sources))
            for batch in (feed.in_batches if regular else feed.as_they_come)(records, size):
                if fresh := list(_after(done, batch, trail)):
                    yield from self._watch(records, fresh, dialect)
                    yield from self._save(trail.bookmark if regular else self._bookmark)
        if records.unfinished:
            yield Unfinished(records.unfinished)

    def _watch(
        self, records: Records, batch: Sequence[Record], dialect: Dialect
    ) -> Iterator[Event]:
        yield from (Malformed(record.line, record.problem) for record in batch if record.problem)
        if not (rows := [record for record in batch if record.cells is not None]):
            return
        numbers = [
            source.name
            for source in self.monitor._state.bets.margins.sources
            if source.kind == "number" and (dialect.decimal or source.style.decimal) != ","
        ]
        try:
            table = files.load(records.table(rows, numbers), records.name, dialect)
            columns, strays = self.monitor._read(table)
        except InputError as error:
            if len(rows) == 1:
                yield Malformed(rows[0].line, str(error).removesuffix("."))
            else:
                for half in rows[: len(rows) // 2], rows[len(rows) // 2 :]:
                    yield from self._watch(records, half, dialect)
        else:
            for stray in strays:
                if stray.column not in self._strayed:
                    self._strayed.add(stray.column)
                    yield stray.notice(f"Line {rows[stray.row].line:,}")
            yield from self.monitor._watch(columns)

    @property
    def _bookmark(self) -> Bookmark:
        return Bookmark(*self.monitor._state.bookmarks.get("stream", ()))

    def _save(self, mark: Bookmark) -> Iterator[Saved]:
        if self.state is not None:
            self.monitor._state.bookmarks["stream"] = mark
            self.monitor.save(self.state)
            yield Saved(self.monitor.rows)


def start(
    reference: Path,
    state: Path | None,
    dialect: Dialect,
    roles: Callable[[Collection[str]], dict[str, Any]],
    **options: Any,
) -> tuple[Job, bool]:
    """The job, and whether it carries on from `state`. `roles` takes the reference's columns."""
    if state is not None and state.exists():
        monitor = Monitor.load(state)
        held = monitor._state
        stored = held.bookmarks.get("origin", {}) | {
            "run_length": held.run_length,
            "alpha": held.alpha,
        }
        asked = {"reference": digest(reference), **roles(()), **options}
        if odd := [name for name, value in stored.items() if asked[name] and asked[name] != value]:
            what = odd[0] if odd[0] == "reference" else "--" + odd[0].replace("_", "-")
            raise InputError(
                f"{state} was made with another {what}. To start afresh, name a new one."
            )
        return Job(monitor, state), True
    table = files.read(reference, dialect)
    monitor = Monitor(table, **roles(table.columns), **options)
    if state is not None:
        monitor._state.bookmarks["origin"] = {"reference": digest(reference), **roles(())}
        monitor.save(state)
    return Job(monitor, state), False


def digest(path: Path) -> str:
    with files.readable(path, Dialect()), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _has_records(path: Path, dialect: Dialect) -> bool:
    """Whether it can be read a line at a time. One JSON array can't."""
    if files.format_of(path) == "json" and path.is_file():
        with dialect.open(path, "replace") as file:
            return not file.read(100).lstrip().startswith("[")
    return files.format_of(path) in ("delimited", "json", None)


def _after(done: int, batch: Iterable[Record], trail: Trail) -> Iterator[Record]:
    """The records past the first `done` characters. All of them go on the trail."""
    for record in batch:
        trail.add(record.text)
        if trail.characters > done:
            yield record
