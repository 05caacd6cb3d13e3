"""`Monitor`: has this stream stopped being like its reference?"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from gramless import _checks
from gramless._device import on_host
from gramless._errors import InputError
from gramless._types import Ints, Seed
from gramless._wording import listed
from gramless.columns.base import Column
from gramless.columns.kinds import KINDS
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Roles, Schema
from gramless.engine.schedule import in_parallel, serial_blas
from gramless.inference.monitor import alarm, state, wealth
from gramless.inference.monitor.alarm import Alarm
from gramless.inference.monitor.bets import Bets
from gramless.inference.monitor.margins import Margins
from gramless.inference.monitor.relations import Relations
from gramless.inference.monitor.watched import FORMS
from gramless.inference.monitor.wealth import Wealth
from gramless.resampling import serial
from gramless.sources import entrance
from gramless.sources.options import ReadOptions
from gramless.sources.table import Table

RUN_LENGTH = 10_000
FEWEST_ROWS = 30
MAX_COLUMNS = 1000
_MOST_TRAINING_ROWS = 4096
_ROWS_AT_ONCE = 2048
_KEPT_ALARMS = 1000


class Stray(NamedTuple):
    """The first word in a column of numbers that had to count as missing."""

    row: int
    column: str
    text: str

    def notice(self, where: str) -> str:
        return (
            f"{where} has {self.text!r} in column {self.column!r}, which is not of the reference's "
            "kind. Such cells count as missing."
        )


@dataclass(frozen=True)
class MonitorUpdate:
    """The outcome of `Monitor.update`."""

    alarm: bool
    """Whether these rows raised any."""
    alarms: list[Alarm]
    rows: int
    """All that the monitor has watched."""
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        alarms = [one.to_dict() for one in self.alarms]
        return {"alarm": self.alarm, "alarms": alarms, "rows": self.rows, "notices": self.notices}


class Monitor:
    """Watches rows as they arrive, and raises an alarm when they stop being like the `reference`.

    It takes the tables that `compare` takes. If all rows are independent and alike, the mean number
    before a false alarm is at least `run_length`, which is 10,000 by default. With `alpha` instead,
    the chance of ever raising one is at most that. After an alarm, it starts afresh, and compares
    rows with those since the alarm. Time for a row and memory don't grow with the stream.

    Args:
        include, exclude, categorical, decimal, encoding, skip: As for `compare`.

    >>> ages = np.random.default_rng(0).normal(40, 10, 1500)
    >>> monitor = Monitor({"age": ages[:1000]}, rng=0)
    >>> monitor.update({"age": ages[1000:1400]}).alarm
    False
    >>> monitor.update({"age": ages[1400:] + 15}).alarms[0].columns
    ['age']
    """

    def __init__(
        self,
        reference: Any,
        run_length: int | None = None,
        rng: Seed = None,
        *,
        alpha: float | None = None,
        include: Iterable[str] = (),
        exclude: Iterable[str] = (),
        categorical: Iterable[str] = (),
        decimal: str | None = None,
        encoding: str | None = None,
        skip: int | None = None,
        sheet: str | int | None = None,
        table_name: str | None = None,
        query: str | None = None,
        na: Iterable[str] | None = None,
    ) -> None:
        if alpha is None:
            given: object = RUN_LENGTH if run_length is None else run_length
            given = int(given) if isinstance(given, float) and given.is_integer() else given
            run_length = _checks.whole("run_length", given, most=10**15)
        elif run_length is not None:
            raise InputError("Give `run_length` or `alpha`, not both.")
        elif (alpha := _checks.share("alpha", alpha)) < 1e-9:
            raise InputError(f"alpha must be at least 1e-9, but is {alpha:g}.")
        generator = _checks.generator(rng)
        (reading,) = ReadOptions.each(
            1,
            na,
            decimal=decimal,
            encoding=encoding,
            skip=skip,
            sheet=sheet,
            table_name=table_name,
            query=query,
        )
        table = entrance.read(reference, "the reference", reading)
        with serial_blas():
            found = _learn(table, Roles.of(include, exclude, categorical), generator)
        self._hold(state.State(run_length, alpha, *found, columns=list(table.columns)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A monitor that carries on exactly as the saved one would have."""
        monitor = cls.__new__(cls)
        monitor._hold(state.load(Path(path)))
        return monitor

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state, atomically. It holds some values and words of the reference."""
        state.save(self._state, Path(path))

    @property
    def alarm(self) -> bool:
        """Whether one has ever been raised."""
        return bool(self._state.alarms)

    @property
    def alarms(self) -> list[Alarm]:
        """The last 1,000."""
        return list(self._state.alarms)

    @property
    def rows(self) -> int:
        return self._state.rows

    @property
    def notices(self) -> list[str]:
        """What you should know of how the reference was read."""
        return list(self._state.notices)

    def update(self, rows: Any) -> MonitorUpdate:
        """Watch the next rows: a table, or a dict that is one row. Other columns are ignored.

        How the rows are cut into updates changes no alarm. If they are refused, nothing changes.
        """
        schema = self._state.schema
        table = entrance.read(_as_table(rows, schema), "rows")
        columns, strays = self._read(table) if len(table) else ([], [])
        notices = [*table.notices, *_width_notices(table, schema)]
        notices += [stray.notice(f"Row {self.rows + stray.row + 1:,}") for stray in strays]
        alarms = self._watch(columns)
        return MonitorUpdate(bool(alarms), alarms, self.rows, notices)

    def __repr__(self) -> str:
        return f"Monitor({self.rows:,} rows, {len(self._state.alarms):,} alarm(s))"

    def _hold(self, held: state.State) -> None:
        self._state, self._tables = held, held.wealth.tables(held.bets)

    def _read(self, table: Table) -> tuple[list[Column], list[Stray]]:
        sources, strays = self._state.bets.margins.sources, []
        table = table.with_columns([source.name for source in sources])
        columns = self._state.schema.apply(table)
        for source, (name, column) in zip(sources, columns.items(), strict=True):
            source.check(column, (side := ColumnParser.of(table, name)).where)
            if (lost := side.lost_in(column)).any():
                strays.append(Stray(row := int(lost.argmax()), name, side.strings.show(row)[:60]))
        return list(columns.values()), strays

    def _watch(self, columns: Sequence[Column]) -> list[Alarm]:
        parts, alarms = list(_parts(columns)), list[Alarm]()
        # Features don't depend on the bets, so other threads work ahead on them.
        for part, features in zip(
            parts, in_parallel(self._state.bets.evaluate, parts), strict=True
        ):
            alarms += self._watch_part(part, *features)
        return alarms

    def _watch_part(self, columns: Sequence[Column], scores: Any, cells: Ints) -> Iterator[Alarm]:
        held, first = self._state, self.rows
        shares = wealth.shares(first, len(scores), held.run_length, held.alpha)
        while (done := held.rows - first) < len(scores):
            place = held.wealth.play(self._tables, scores[done:], cells[done:], shares[done:])
            if place is None:
                held.rows = first + len(scores)
                return
            held.rows += place + 1
            last = [column.take(slice(done + place, done + place + 1)) for column in columns]
            raised = alarm.explain(held.bets, held.wealth.standing(held.bets), held.rows, last)
            held.alarms = [*held.alarms[1 - _KEPT_ALARMS :], raised]
            held.wealth = Wealth.empty(held.bets)
            self._hold(held)
            yield raised


def _learn(table: Table, roles: Roles, rng: np.random.Generator) -> tuple[Bets, Wealth, list[str]]:
    """A third of the rows choose what to bet on. The rest are what the stream is compared with."""
    if len(table) < FEWEST_ROWS:
        raise InputError(f"{table.name} has {len(table)} row(s), and needs at least {FEWEST_ROWS}.")
    roles.check(table.columns, table.name)
    schema = Schema.fit([table], roles)
    if not (columns := schema.apply(table)):
        raise InputError(" ".join(["No column is left to watch.", *schema.notices]))
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"{table.name} has {len(columns):,} columns, and a monitor's limit is {MAX_COLUMNS:,}."
        )
    order, cut = rng.permutation(len(table)), min(len(table) // 3, _MOST_TRAINING_ROWS)
    training, others = ([c.take(rows) for c in columns.values()] for rows in np.split(order, [cut]))
    pairs = zip(schema.fields, training, strict=True)
    sources = [FORMS[field.form].fit(field, column) for field, column in pairs]
    margins = Margins.fit(sources, training)
    bets = Bets(margins, Relations.fit(margins, margins.apply(training), rng))
    start = Wealth.empty(bets)
    for part in _parts(others):
        start.learn(*bets.evaluate(part))
    if following := [name for name, column in columns.items() if serial.follows(column)]:
        schema.notices.append(
            f"Neighbouring rows of the reference are correlated in {listed(following, 3)}. If they "
            "are only sorted, that is harmless. A stream that wanders so will keep raising alarms."
        )
    return bets, start, schema.notices


def _parts(columns: Sequence[Column]) -> Iterator[list[Column]]:
    for start in range(0, len(columns[0]) if columns else 0, _ROWS_AT_ONCE):
        yield [column.take(slice(start, start + _ROWS_AT_ONCE)) for column in columns]


def _as_table(rows: Any, schema: Schema) -> Any:
    """Turn one row into a table of one row, and leave anything else as it is."""
    lists = {field.name for field in schema.fields if KINDS[field.kind].nested}
    rows, several = on_host(rows, "rows"), len(schema.fields) > 1
    if hasattr(rows, "index") and hasattr(rows, "to_dict") and rows.ndim == 1 and several:
        rows = rows.to_dict()
    if isinstance(rows, Mapping):
        lone = all(_depth(cell) <= (name in lists) for name, cell in rows.items())
        return [rows] if lone and rows else rows
    if isinstance(rows, Real | np.generic) or getattr(rows, "shape", None) == ():
        return np.reshape(rows, 1)
    if isinstance(rows, list | tuple | np.ndarray) and len(rows) and _depth(rows) == 1:
        return [rows] if (lists or several) and not isinstance(rows[0], Mapping) else rows
    return rows


def _width_notices(table: Table, schema: Schema) -> list[str]:
    """Columns without names can only be matched if there are as many as the reference had."""
    known = schema.columns or [field.name for field in schema.fields]
    if not all(map(str.isdecimal, table.columns)) or not (extra := table.columns.keys() - known):
        return []
    found = f"These rows have {len(table.columns)} columns, and the monitor {len(known)}."
    if schema.columns:
        raise InputError(f"{found} Give one observation a row, as the reference has.")
    return [f"{found} Columns {listed(sorted(extra))} are not watched."]


def _depth(cell: Any) -> int:
    """0 for a value, 1 for a list of values, and 2 for anything deeper."""
    if (
        isinstance(cell, str | bytes | Mapping)
        or not hasattr(cell, "__len__")
        or getattr(cell, "shape", 0) == ()
    ):
        return 0
    return 1 + min(1, _depth(next(iter(cell), 0)))
