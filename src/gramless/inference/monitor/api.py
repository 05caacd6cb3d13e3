"""`Monitor`: has this stream stopped being like its reference?"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from gramless.columns.base import Column
from gramless.columns.schema import Roles, Schema
from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Ints, Seed
from gramless.common.wording import listed
from gramless.engine.schedule import in_parallel, serial_blas
from gramless.features import hashing
from gramless.inference.monitor import alarm, reading, state, wealth
from gramless.inference.monitor.alarm import Alarm, Diagnosis
from gramless.inference.monitor.bets import Bets
from gramless.inference.monitor.margins import Margins
from gramless.inference.monitor.relations import RelationEncoder
from gramless.inference.monitor.watched import FORMS
from gramless.inference.monitor.wealth import Wealth
from gramless.resampling import serial, sorting, units, wandering
from gramless.sources import entrance
from gramless.sources.options import ReadOptions, spell_out_reading
from gramless.sources.table import Table

RUN_LENGTH = 10_000
"""The default run length, a round figure. `benchmarks/monitor.py` measures its delays."""
FEWEST_ROWS = 30
MAX_COLUMNS = 1000
"""Round limits on the reference. A third of its rows must be enough to choose the bets, and the
time for each row grows with the columns.
"""
_MOST_TRAINING_ROWS = 4096
"""The most rows that choose the bets. It is a round figure that bounds the time to start."""
_ROWS_AT_ONCE = 2048
"""The rows whose features are computed together. It is a round figure that bounds memory."""
_MEMORIES_A_STRIDE = 2
"""In an AR(1) series, rows from successive runs this long have a mean correlation of 0.06."""
_KEPT_ALARMS = 1000
"""A round limit, which keeps the state from growing with the stream."""


@dataclass(frozen=True)
class MonitorUpdate:
    """The outcome of `Monitor.update`.

    Attributes
    ----------
    alarm : bool
        Whether these rows raised an alarm.
    alarms : list of Alarm
        The alarms that these rows raised, in order.
    rows : int
        The number of rows that the monitor has watched so far, these included.
    notices : list of str
        Anything that you should know about how these rows were read.
    diagnosed : list of Alarm
        The alarms, of these rows or of earlier ones, whose `faults` these rows have settled.

    Examples
    --------
    >>> ages = np.random.default_rng(0).normal(40, 10, 300)
    >>> Monitor({"age": ages}, rng=0).update({"age": 35})
    MonitorUpdate(alarm=False, alarms=[], rows=1, notices=[], diagnosed=[])
    """

    alarm: bool
    alarms: list[Alarm]
    rows: int
    notices: list[str]
    diagnosed: list[Alarm]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a dict of plain values, ready for JSON."""
        return asdict(self)


class Monitor:
    """Watch rows as they arrive, and raise an alarm when they stop being like a reference.

    After an alarm, the monitor starts afresh, and compares rows with those since the alarm. Its
    memory and its time for a row don't grow with the stream. Where neighbouring rows of the
    reference are correlated, only rows that lie far enough apart to be independent are bet on.

    Parameters
    ----------
    reference : table
        Rows from before any change, from any source that `compare` takes. It is read whole, and
        needs at least 30 rows and at most 1,000 columns.
    run_length : int, default 10,000
        If nothing changes, the mean number of rows before a false alarm is at least this.
    rng : int or numpy.random.Generator, optional
        The source of randomness for learning from the reference. With None, each monitor differs.
    alpha : float, optional
        In place of `run_length`, a bound on the chance of ever raising a false alarm.
    ordered : bool, optional
        Whether the rows are in time order, so that neighbours may be alike. By default the
        reference shows whether they are. The bounds on false alarms are then approximate.
    include, exclude, categorical : list of str, optional
        Row keys, dates or times to watch, columns to leave out, and columns to read as categories.
    decimal, date_order, encoding, skip, sheet, table_name, query, na : optional
        How to read the reference from a file or a database, as for `compare`.

    Attributes
    ----------
    alarm : bool
        Whether an alarm has ever been raised.
    alarms : list of Alarm
        The last 1,000 alarms, the oldest first.
    rows : int
        The number of rows watched so far, without those of the reference.
    notices : list of str
        Anything that you should know about how the reference was read.

    Raises
    ------
    InputError
        If the reference can't be used, as when it wanders too slowly for its length, or both
        `run_length` and `alpha` are given.

    References
    ----------
    .. [1] V. Vovk, I. Nouretdinov and A. Gammerman, "Conformal e-testing", arXiv:2006.02329. The
       bounds on false alarms hold because each bet pays a conformal e-value.

    Examples
    --------
    >>> ages = np.random.default_rng(0).normal(40, 10, 1500)
    >>> monitor = Monitor({"age": ages[:1000]}, rng=0)
    >>> monitor.update({"age": ages[1000:1400]}).alarm
    False
    >>> monitor.update({"age": ages[1400:] + 15}).alarms[0].columns
    ['age']
    """

    @spell_out_reading
    def __init__(
        self,
        reference: Any,
        run_length: int | None = None,
        rng: Seed = None,
        *,
        alpha: float | None = None,
        ordered: bool | None = None,
        include: Iterable[str] = (),
        exclude: Iterable[str] = (),
        categorical: Iterable[str] = (),
        **reading: Any,
    ) -> None:
        if alpha is None:
            given: object = RUN_LENGTH if run_length is None else run_length
            given = int(given) if isinstance(given, float) and given.is_integer() else given
            run_length = checks.whole("run_length", given, most=10**15)
        elif run_length is not None:
            raise InputError("Give `run_length` or `alpha`, not both.")
        elif (alpha := checks.share("alpha", alpha)) < 1e-9:
            raise InputError(f"alpha must be at least 1e-9, but is {alpha:g}.")
        generator = checks.generator(rng)
        (options,) = ReadOptions.each(1, **reading)
        table = entrance.read(reference, "the reference", options)
        roles = Roles.of(include, exclude, categorical).spelt_as(table.columns)
        with serial_blas():
            self._hold(_learn(table, roles, ordered, generator, run_length, alpha))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved monitor.

        Parameters
        ----------
        path : str or path-like
            A file that `save` wrote.

        Returns
        -------
        Monitor
            A monitor that carries on exactly as the saved one would have.
        """
        monitor = cls.__new__(cls)
        monitor._hold(state.load(Path(path)))
        return monitor

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state, atomically. It names only values that many rows share.

        Parameters
        ----------
        path : str or path-like
            The file to write or replace.
        """
        state.save(self._state, Path(path))

    @property
    def alarm(self) -> bool:
        """Whether an alarm has ever been raised."""
        return bool(self._state.alarms)

    @property
    def alarms(self) -> list[Alarm]:
        """The last 1,000 alarms, the oldest first."""
        alarms, diagnosis = self._state.alarms, self._state.diagnosis
        return [*alarms[:-1], diagnosis.of_alarm(alarms[-1])] if diagnosis.since else list(alarms)

    @property
    def rows(self) -> int:
        """The number of rows watched so far."""
        return self._state.rows

    @property
    def notices(self) -> list[str]:
        """What you should know of how the reference was read."""
        return list(self._state.notices)

    def update(self, rows: Any) -> MonitorUpdate:
        """Watch the next rows. How the stream is cut into updates changes no alarm.

        Parameters
        ----------
        rows : table or dict
            A table with the watched columns, or a dict that is one row. Other columns are ignored.
            Batches are far faster than single rows.

        Returns
        -------
        MonitorUpdate
            The alarms and notices that these rows gave.

        Raises
        ------
        InputError
            If the rows can't be read like the reference. The monitor is then unchanged.
        """
        held = self._state
        columns, strays, notices = reading.of_anything(rows, held.schema, held.watched)
        notices += [stray.notice(f"Row {self.rows + stray.row + 1:,}") for stray in strays]
        return replace(self._watch(columns), notices=notices)

    def __repr__(self) -> str:
        return f"Monitor({self.rows:,} rows, {len(self._state.alarms):,} alarm(s))"

    def _hold(self, held: state.MonitorState) -> None:
        self._state, self._tables = held, held.wealth.tables(held.bets)

    def _watch(self, columns: Sequence[Column]) -> MonitorUpdate:
        held, count = self._state, len(columns[0]) if columns else 0
        first, rows = held.rows, _spaced(held.rows, held.rows + count, held.stride)
        if held.stride > 1:
            columns = [column.take(rows - first) for column in columns]
        parts, raised, diagnosed = list(_parts(columns)), list[Alarm](), list[Alarm]()
        # Features don't depend on the bets, so other threads work ahead on them. Their products
        # are exact, so one row alone is spared the time to limit the threads of BLAS.
        apply = map if count == 1 else in_parallel
        for part, features in zip(parts, apply(held.bets.evaluate, parts), strict=True):
            start = 0
            for stop, one in self._watch_part(part, rows, *features):
                diagnosed += self._diagnose(part, start, stop, one)
                raised, start = [*raised, one], stop
            diagnosed += self._diagnose(part, start, len(part[0]), None)
            rows = rows[len(part[0]) :]
        held.rows = first + count
        if raised:
            known = {one.row: one for one in (*diagnosed, *self.alarms[-1:])}
            raised = [known[one.row] for one in raised]
        return MonitorUpdate(bool(raised), raised, held.rows, [], diagnosed)

    def _diagnose(
        self, columns: Sequence[Column], start: int, stop: int, raised: Alarm | None
    ) -> list[Alarm]:
        """Take in some rows, which may have `raised` an alarm. Return any that they settle."""
        held, settled = self._state, []
        if wanted := held.diagnosis.rows_wanted:
            rows = slice(start, min(stop, start + wanted))
            held.diagnosis = held.diagnosis.with_rows([column.take(rows) for column in columns])
            if raised or not held.diagnosis.rows_wanted:
                settled = self.alarms[-1:]
                held.alarms = [*held.alarms[:-1], *settled]
                held.diagnosis = held.diagnosis.settled()
        if raised:
            names = [source.name for source in held.watched]
            held.alarms = [*held.alarms[1 - _KEPT_ALARMS :], raised]
            held.diagnosis = held.diagnosis.started(names, columns)
        return settled

    def _watch_part(
        self, columns: Sequence[Column], rows: Ints, scores: Any, cells: Ints
    ) -> Iterator[tuple[int, Alarm]]:
        """Bet on some rows, and yield each alarm with the number of them that it took.

        Their positions in the stream are the first of `rows`.
        """
        held, done = self._state, 0
        shares = wealth.shares(
            int(rows[0]) // held.stride, len(scores), held.run_length, held.alpha
        )
        while done < len(scores):
            place = held.wealth.play(self._tables, scores[done:], cells[done:], shares[done:])
            if place is None:
                return
            done += place + 1
            last = [column.take(slice(done - 1, done)) for column in columns]
            row, standing = int(rows[done - 1]) + 1, held.wealth.standing(held.bets)
            raised = alarm.explain(held.bets, standing, row, held.stride, last)
            held.wealth = Wealth.empty(held.bets)
            self._hold(held)
            yield done, raised


def _learn(
    table: Table,
    roles: Roles,
    ordered: bool | None,
    rng: np.random.Generator,
    run_length: int | None,
    alpha: float | None,
) -> state.MonitorState:
    """Choose the bets on a third of the reference, and keep the rest to compare new rows with."""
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
    stride = 1 if ordered is False else _stride(table, columns, bool(ordered), schema.notices)
    each = (
        np.split(order, [cut])
        if stride == 1
        else (np.r_[:cut], _spaced(cut + stride, len(table), stride))
    )
    training, others = ([column.take(rows) for column in columns.values()] for rows in each)
    pairs = zip(schema.fields, training, strict=True)
    sources = [FORMS[field.form].fit(field, column) for field, column in pairs]
    margins = Margins.fit(sources, training)
    bets = Bets(margins, RelationEncoder.fit(margins, margins.apply(training), rng))
    start = Wealth.empty(bets)
    for part in _parts(others):
        start.learn(*bets.evaluate(part))
    return state.MonitorState(
        run_length,
        alpha,
        bets,
        start,
        schema.notices,
        columns=list(table.columns),
        stride=stride,
        diagnosis=Diagnosis.of(list(columns), list(columns.values())),
    )


def _spaced(start: int, stop: int, stride: int) -> Ints:
    """Return one row of each run of `stride`, at a place that can't keep step with any cycle."""
    if stride == 1:
        return np.arange(start, stop)
    runs = np.arange(start // stride, stop // stride + 1)
    rows = runs * stride + (hashing.mixed(runs.astype(np.uint64)) % np.uint64(stride)).astype(int)
    return np.asarray(rows[(rows >= start) & (rows < stop)])


def _stride(table: Table, columns: Mapping[str, Column], ordered: bool, notices: list[str]) -> int:
    """Return how many rows apart two rows must lie to count as independent, and say so."""
    if not (following := list(columns) if ordered else sorting.following_in_one(table, columns)):
        return 1
    if slow := [name for name in following if wandering.wanders([columns[name]])]:
        raise InputError(
            f"The rows of {table.name} are a series, and the values of {listed(slow, 4)} wander "
            f"too slowly for any alarm to be trusted. {units.HISTORY} If the rows are independent, "
            "and only seem to be in order, say so with `ordered=False`."
        )
    stride = round(_MEMORIES_A_STRIDE * max(serial.memory([columns[n]]) for n in following))
    notices += [units.order_notice(following)] * (not ordered)
    notices += [f"One row in {stride:,} is bet on, as those are independent."] * (stride > 1)
    return stride


def _parts(columns: Sequence[Column]) -> Iterator[list[Column]]:
    for start in range(0, rows := len(columns[0]) if columns else 0, _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        yield [column.take(part) if rows > _ROWS_AT_ONCE else column for column in columns]
