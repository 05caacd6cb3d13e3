"""One run of a monitor over a file or a pipe, which a later run can take up where it stopped."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from io import BufferedReader
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias, cast

from gramless.common.errors import InputError
from gramless.common.secrets import redacted
from gramless.inference.monitor.alarm import Alarm
from gramless.inference.monitor.api import Monitor, MonitorUpdate
from gramless.inference.monitor.reading import of_table
from gramless.sources import entrance, formats, json_lines, stream
from gramless.sources.locations import Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset
from gramless.sources.stream import Bookmark, Record, Records, Trail
from gramless.sources.table import Table

_CELLS_AT_ONCE = 2**18
"""The cells in a batch of lines. It is a round figure that trades memory against overhead."""


class Malformed(NamedTuple):
    """The event that a line couldn't be read, and was skipped."""

    line: int
    problem: str


class Unfinished(NamedTuple):
    """The event that a line may be half written, and was left for the next run."""

    line: int


class Diagnosed(NamedTuple):
    """The event that the rows after the alarm at `row` show a usual fault in a column."""

    row: int
    column: str
    kind: str
    summary: str

    @classmethod
    def of(cls, alarms: Sequence[Alarm]) -> list[Diagnosed]:
        return [
            cls(alarm.row, column, finding.kind, finding.summary)
            for alarm in alarms
            for column, finding in alarm.faults.items()
        ]


class Saved(NamedTuple):
    """The event that the state file now covers this many rows."""

    rows: int


Event: TypeAlias = Alarm | Diagnosed | Malformed | Unfinished | Saved | str | None
"""What a job yields as it runs. A string is a notice, and None ends a batch. An alarm comes before
the save that covers it, so killing the process can't hide it.
"""


@dataclass(frozen=True)
class Job:
    """A monitor, and the file, if any, to which its state is saved as the stream is read."""

    monitor: Monitor
    state: Path | None
    _said: set[str] = field(default_factory=set)
    """The notices that have been given, and the columns whose stray words have had theirs."""

    def run(self, address: str | None, options: ReadOptions) -> Iterator[Event]:
        """Watch any source, or standard input if `address` is None."""
        yield from self._of_any(address, options)
        if not self.state and self.monitor._state.diagnosis.rows_wanted:
            yield from Diagnosed.of(self.monitor.alarms[-1:])  # No later run will bring more rows.

    def _of_any(self, address: str | None, options: ReadOptions) -> Iterator[Event]:
        file = None if address is None else entrance.file_at(address)
        with readable(file or redacted(address or "standard input"), options):
            if address is not None and not (file and _has_records(file, options)):
                yield from self._of_source(address, options)
                return
            options.refuse_unused()
            if file and file.is_regular:
                yield from self._of_file(file, options)
            else:  # Closing a pipe would wait for the thread that is reading it.
                pipe = stream.open_pipe(file.path if file else None, options)
                yield from self._of_text(pipe, str(file or "standard input"), options)

    def _of_source(self, address: str, options: ReadOptions) -> Iterator[Event]:
        source = Dataset.of(entrance.open_source(address, "", options))
        options.refuse_unused()
        mark = Bookmark(0, digest(address, source) if self.state else "")
        if self.state and _matches(self._bookmark.digest, mark.digest, address, options):
            yield f"{source.name} has been watched already."
            return
        yield from source.notices
        names = [source.name for source in self.monitor._state.watched]
        Table(source.name, dict.fromkeys(source.columns, ())).with_columns(names)
        for batch in source.batches():
            update = self.monitor.update(batch.with_columns(names, fill=True))
            yield from self._new(update.notices)
            yield from [*_events(update), None]
        yield from self._save(mark)

    def _of_file(self, file: Location, options: ReadOptions) -> Iterator[Event]:
        """Watch a file from where the last run stopped, if it still starts as it did then."""
        with file.open_text(options, errors="surrogateescape") as text:
            mark = self._bookmark
            done = mark.characters if mark.characters and mark.is_in(text) else 0
        with file.open_text(options, errors="surrogateescape") as text:
            yield from self._of_text(text, str(file), options, done)

    def _of_text(
        self, text: IO[str], name: str, options: ReadOptions, done: int | None = None
    ) -> Iterator[Event]:
        """Watch the records past the first `done` characters of a file, or all those of a pipe."""
        margins, trail, is_file = self.monitor._state.bets.margins, Trail(), done is not None
        wanted = [source.name for source in margins.sources]
        required = [name for place, name in enumerate(wanted) if place not in margins.holed]
        growing = is_file and self.state is not None
        records = Records(stream.lines(text), name, options, wanted, required, growing)
        trail.add("".join(records.head))
        size = max(64, _CELLS_AT_ONCE // sum(1 + len(one.centre) for one in margins.sources))
        for batch in (stream.in_batches if is_file else stream.as_they_come)(records, size):
            fresh = list(_after(done or 0, batch, trail))
            if fresh:
                yield from (Malformed(one.line, one.problem) for one in fresh if one.problem)
                yield from self._watch(records, [record for record in fresh if record.is_row])
                yield None
                yield from self._save(trail.bookmark if is_file else self._bookmark)
        if records.unfinished:
            yield Unfinished(records.unfinished)

    def _watch(self, records: Records, rows: Sequence[Record]) -> Iterator[Event]:
        """Watch the rows. If they are refused, halve them until the faulty ones are found."""
        if not rows:
            return
        try:
            table = records.table(rows)
            columns, strays, _ = of_table(table, self.monitor._state.watched)
            if len(rows) > 1 and any(stray.text.startswith("[") for stray in strays):
                raise InputError  # Beside numbers, a list would pass for a word.
        except InputError as error:
            if len(rows) == 1:
                yield Malformed(rows[0].line, str(error).removesuffix("."))
            else:
                for half in rows[: len(rows) // 2], rows[len(rows) // 2 :]:
                    yield from self._watch(records, half)
            return
        yield from self._new(table.notices)
        for stray in strays:
            if self._new([stray.column]):
                yield stray.notice(f"Line {rows[stray.row].line:,}")
        yield from _events(self.monitor._watch(columns))

    def _new(self, notices: Iterable[str]) -> list[str]:
        new = [notice for notice in notices if notice not in self._said]
        self._said.update(new)
        return new

    @property
    def _bookmark(self) -> Bookmark:
        return Bookmark(*self.monitor._state.bookmarks.get("stream", ()))

    def _save(self, mark: Bookmark) -> Iterator[Saved]:
        if self.state is not None:
            self.monitor._state.bookmarks["stream"] = mark
            self.monitor.save(self.state)
            yield Saved(self.monitor.rows)


def start(
    reference: str,
    state: Path | None,
    reading: ReadOptions,
    roles: Callable[[Table | None], dict[str, Any]],
    **options: Any,
) -> tuple[Job, bool]:
    """Return the job, and whether it resumes `state`. `roles` gets the reference, if it's read."""
    if state is not None and state.exists():
        monitor = Monitor.load(state)
        held = monitor._state
        stored = held.bookmarks.get("origin", {}) | {
            "run_length": held.run_length,
            "alpha": held.alpha,
        }
        asked = {"reference": digest(reference, None, reading), **roles(None), **options}
        if _matches(stored.get("reference"), asked["reference"], reference, reading):
            del stored["reference"]
        if odd := [name for name, value in stored.items() if asked[name] and asked[name] != value]:
            what = odd[0] if odd[0] == "reference" else f"`{odd[0]}`"
            raise InputError(
                f"{state} was made with another {what}. To start afresh, name a new one."
            )
        return Job(monitor, state), True
    table = entrance.read(reference, "", reading)
    monitor = Monitor(table, **roles(table), **options)
    if state is not None:
        monitor._state.bookmarks["origin"] = {
            "reference": digest(reference, table, reading),
            **roles(None),
        }
        monitor.save(state)
    return Job(monitor, state), False


def digest(
    address: str, source: Table | Dataset | None = None, options: ReadOptions | None = None
) -> str:
    """Return a digest of the bytes of a file that holds one table, or else of a source's rows."""
    options = options or ReadOptions()
    file = entrance.file_at(address)
    if file and file.is_regular:
        its = formats.format_of(file) or formats.DELIMITED
        if its.portable and its is not formats.SHEET:
            return _digest_of_bytes(file)
    source = entrance.open_source(address, "", options) if source is None else source
    # A database gives its rows in any order, so theirs are added up.
    rows = (
        row
        for batch in Dataset.of(source).batches()
        for row in zip(*(a.to_pylist() for a in batch.columns.values()), strict=True)
    )
    return f"{sum(int.from_bytes(hashlib.sha256(repr(row).encode()).digest()) for row in rows):x}"


def _digest_of_bytes(file: Location) -> str:
    with readable(file), file.open() as raw:
        return hashlib.file_digest(cast(BufferedReader, raw), "sha256").hexdigest()


def _matches(stored: str | None, found: str, address: str, options: ReadOptions) -> bool:
    """Return whether a stored digest stands for the source whose digest is `found`.

    Version 1 read only a workbook's default sheet, and stored the digest of the file's bytes.
    """
    file = entrance.file_at(address)
    if file and formats.named_format(file) is formats.SHEET and stored == _digest_of_bytes(file):
        return found == digest(address, None, replace(options, sheet=None))
    return found == stored


def _has_records(file: Location, options: ReadOptions) -> bool:
    """Return whether the file can be read a line at a time."""
    if (found := formats.format_of(file)) is formats.JSON and file.is_regular:
        return json_lines.holds_lines(file, options)
    return found in (formats.DELIMITED, formats.JSON, None)


def _after(done: int, batch: Iterable[Record], trail: Trail) -> Iterator[Record]:
    """Yield the records past the first `done` characters, and add all of them to the trail."""
    for record in batch:
        trail.add(record.text)
        if trail.characters > done:
            yield record


def _events(update: MonitorUpdate) -> list[Alarm | Diagnosed]:
    """Return the alarms of an update in order, each followed by any faults that it settled."""
    events: list[Alarm | Diagnosed] = [*update.alarms, *Diagnosed.of(update.diagnosed)]
    return sorted(events, key=lambda event: event.row)
