"""`history`: is this period unusual, given how the table usually varies, and since when?"""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self

from gramless.columns.schema import Roles
from gramless.common import privacy
from gramless.common.types import Seed
from gramless.engine.backends import check_backend
from gramless.engine.schedule import serial_blas
from gramless.inference.history import news, night, page, settings, storage
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.describing import command
from gramless.inference.history.incident import Incident, Period
from gramless.inference.history.result import Outcome
from gramless.inference.history.settings import ALARM_RATE
from gramless.inference.history.state import State
from gramless.report.described import Described
from gramless.report.document import Document
from gramless.sources import entrance, names
from gramless.sources.options import ReadOptions, spell_out_reading
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table


class History(Described):
    """The periods of a table, each judged by those before it. `history` makes one.

    It holds summaries and no rows. Print it for a list of the incidents.

    Attributes
    ----------
    periods : list of Period
        Every period from the first to the last, empty ones included. Each has its `start`, `rows`,
        `score`, `unusual`, `columns`, `summary`, `status` and `new`. `score` and `unusual` are None
        if it wasn't judged. With a model, it also has its `metric` and `expected_metric`.
    incidents : list of Incident
        The changes that raised an alarm, oldest first. Each has its `id`, `severity`, `status`,
        `start`, `end`, `columns`, `summary`, `latest`, `worst`, `changes`, `command` and `new`.
    notices : list of str
        Anything else that you should know about how the latest rows were read and judged.

    Examples
    --------
    >>> import numpy as np
    >>> import gramless as gl
    >>> days = np.datetime64("2026-01-01") + np.arange(40).repeat(200)
    >>> pay = np.random.default_rng(0).lognormal(3, 0.3, len(days))
    >>> h = gl.history({"day": days, "pay": pay}, "day")
    >>> today = h.update({"day": days[-200:] + 1, "pay": 100 * pay[-200:]}).periods[-1]
    >>> today.unusual, today.columns
    (True, ['pay'])
    """

    def __init__(self, state: State) -> None:
        self._state = self._baseline = state
        """What is new is told by the baseline, which is the state before the latest run."""
        self._notices = list[str]()
        self._judged: Outcome | None = None

    @property
    def periods(self) -> list[Period]:
        """Every period from the first to the last."""
        return self._outcome.periods

    @property
    def incidents(self) -> list[Incident]:
        """The changes that raised an alarm, oldest first."""
        return self._outcome.incidents

    @property
    def notices(self) -> list[str]:
        """What else you should know about how the latest rows were read and judged."""
        return [*self._notices, *self._outcome.notices]

    @spell_out_reading
    def update(
        self,
        rows: Any,
        *,
        replace: bool = False,
        as_of: str | date | None = None,
        backend: str = "auto",
        **reading: Any,
    ) -> Self:
        """Add rows, and judge the periods that they bring. If it fails, nothing changes.

        Rows that were seen before change nothing. A known period's own rows replace it, as a
        correction, and other rows are added to it. A notice says which of these was done. A period
        that usually has arrived by now, and hasn't, is an incident.

        Parameters
        ----------
        rows : table or None
            Any table that `history` takes. One with no rows stands for a period that is missing.
            With None, it is only checked whether a period is overdue.
        replace : bool, default False
            Whether the rows are all that their periods have, whatever those had before.
        as_of : str, datetime.date or datetime.datetime, optional
            The time of this run. The default is now.
        backend : str, default "auto"
            With "dask", the rows are read on the current Dask cluster.
        decimal, date_order, encoding, skip, sheet, table_name, query, na : optional
            How to read a file or a database, as for `compare`. The history keeps `decimal`,
            `date_order` and `na` for later rows.

        Returns
        -------
        History
            This history. The periods that the rows brought or changed are marked as `new`.

        Raises
        ------
        InputError
            If the rows can't be read, or they correct only a part of a period.
        """
        check_backend(backend)
        if rows is None and self._state.entries:
            return self._run(None, None, ReadOptions(), replace, as_of, self._state)
        options = settings.reading(self._state, ReadOptions.each(1, **reading)[0])
        levels = getattr(getattr(rows, "index", None), "names", ())
        time = set(map(names.loose, self._state.calendar.columns))
        if named := [n for n in levels if names.loose(str(n)) in time and n not in rows]:
            rows = rows.reset_index(named)  # In pandas, the time is often the index.
        source = entrance.open_source(rows, "table", options, backend)
        return self._run(source, rows, options, replace, as_of, self._state)

    def accept(self, what: str) -> Self:
        """Say that a change is meant, which closes its incident and makes it the new normal.

        Parameters
        ----------
        what : str
            The `id` of an incident, or a column. A column's open incidents stay open if they also
            have a fault in another column.

        Returns
        -------
        History
            This history.

        Raises
        ------
        InputError
            If no incident has that id or that column.
        """
        return self._revise(night.accepting(self._outcome, str(what)))

    def expect(self, *when: str | date) -> Self:
        """Mark periods as expected, so that only a fault raises an alarm in them.

        They aren't learnt from.

        Parameters
        ----------
        *when : str, datetime.date or datetime.datetime
            Dates, times, or ranges such as "2026-12-24..2026-12-26". They may lie in the future.
            Days without a year, as in "12-24..12-26", recur every year.

        Returns
        -------
        History
            This history.
        """
        return self._revise(settings.adjusted(self._state, expect=when))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the history to a file, which is replaced whole or not at all.

        Parameters
        ----------
        path : str or path
            The file. It holds summaries, with the names of common values, and no rows or code.
        """
        storage.save(self._outcome.state, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file that `save` or `gramless history --state` wrote.

        Parameters
        ----------
        path : str or path
            The file.

        Returns
        -------
        History
            The history as it was saved. None of its periods is `new`.

        Raises
        ------
        InputError
            If the file is damaged, is something else, or comes from a later release.
        """
        return cls(storage.load(Path(path)))

    def to_dict(self) -> dict[str, Any]:
        """Return the history as a dict of plain values for JSON, with times in ISO 8601."""

        def plain(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
            return {k: v.isoformat() if isinstance(v, datetime) else v for k, v in fields}

        calendar, conditions = self._state.calendar, self._state.conditions
        return {
            "alarm": bool(self._outcome.open),
            "time": list(calendar.columns),
            "every": calendar.every,
            "timezone": calendar.timezone,
            "alarm_rate": self._state.alarm_rate,
            "given": list(conditions.given),
            "metric": conditions.metric,
            "incidents": [asdict(one, dict_factory=plain) for one in self.incidents],
            "periods": [asdict(one, dict_factory=plain) for one in self.periods],
            "notices": list(map(privacy.discreet, self.notices)),
        }

    def _document(self) -> Document:
        return page.document(self._outcome, self.notices)

    def _summary(self) -> Document:
        return news.document(self._outcome, self.notices)

    def __repr__(self) -> str:
        return f"History(periods={len(self.periods)}, incidents={len(self.incidents)})"

    @property
    def _outcome(self) -> Outcome:
        if self._judged is None:
            self._judged = Outcome(self._state)
            self._state = self._judged.state
        return self._judged

    def _revise(self, state: State) -> Self:
        """Judge the periods under other options. What that changes is news of the latest run."""
        if state is not self._state:
            self._judged = Outcome(state, self._state, self._baseline)
            self._state = self._judged.state
        return self

    @serial_blas()
    def _run(
        self,
        rows: Table | Dataset | None,
        address: Any,
        how: ReadOptions,
        replace: bool,
        as_of: Any,
        baseline: State | None = None,
        for_a_page: bool = False,
    ) -> Self:
        """Make a run. Without a new `baseline`, earlier revisions are news along with it."""
        baseline, cells = baseline or self._baseline, self._state.reading
        state = dataclasses.replace(self._state, reading={**cells, **settings.about_cells(how)})
        state, notices = night.run(state, rows, command.source_of(address, how), replace, as_of)
        self._judged = Outcome(state, self._state, baseline, for_a_page)
        self._state, self._baseline, self._notices = self._judged.state, baseline, notices
        return self


@spell_out_reading
def history(
    table: Any,
    time: str | Sequence[str] | None = None,
    every: str = "day",
    alarm_rate: float = ALARM_RATE,
    rng: Seed = None,
    *,
    timezone: str | None = None,
    expect: str | date | Iterable[str | date] = (),
    holidays: str | None = None,
    as_of: str | date | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    categorical: Iterable[str] = (),
    tolerances: Mapping[str, float] | None = None,
    given: Iterable[str] = (),
    target: str | None = None,
    prediction: str | None = None,
    metric: str | None = None,
    backend: str = "auto",
    **reading: Any,
) -> History:
    """Find the periods of a table that are unusual, given how it varied before them.

    Each period is summarised, and each statistic is forecast from earlier periods by Gaussian
    processes with trend and cycles. Rows may be in any order, and needn't be independent.

    Parameters
    ----------
    table : table
        Any table that `compare` takes. Folders, globs and databases are streamed in one pass.
    time : str or list of str, optional
        The column, the index or the partition that holds each row's time, or the columns of its
        year, month, day and hour. By default, the time is the date in the name of each file.
    every : {"hour", "day", "week", "month", "run"}, default "day"
        The length of a period. Weeks start on Monday. The first 216 hours, 21 days, 12 weeks or 10
        months are only checked for plain faults. With "run", the table has no times, and is a
        snapshot: this call and each `update` make one period.
    alarm_rate : float, default 0.02
        The share of ordinary periods that may raise an alarm, from 0.0001 to 0.25. It is an aim and
        no guarantee, as it is extrapolated from the table's own past.
    rng : int or numpy.random.Generator, optional
        It picks the rows of a large period on which relations are measured. With None, every call
        picks the same rows.
    timezone : str, optional
        The zone whose clock divides the periods, such as "Europe/Berlin". The default is the zone
        of the column, or the clock as it is written.
    expect : list of str or dates, optional
        Periods that are known to be unusual, as for `History.expect`.
    holidays : str, optional
        A country or a region by its ISO 3166 code, such as "US" or "DE-BY". Its public holidays,
        with the day before and after each and any weekend that those touch, are expected.
    as_of : str, datetime.date or datetime.datetime, optional
        The time of this run, from which it is learnt when periods usually arrive. The rows of later
        periods wait for their time. The default is now.
    include : list of str, optional
        Row keys and calendar columns whose values to follow, which are otherwise set aside.
    exclude : list of str, optional
        Columns to leave out.
    categorical : list of str, optional
        Columns to read as categories, whatever they hold.
    tolerances : dict, optional
        For each of some columns, the share of its rows that may differ from the period before
        without an alarm. Broken relations still raise one.
    given : list of str, optional
        Columns whose mix is expected to change. Each period is thinned to the mix of the first
        ones before it is judged, which takes a second pass over the rows.
    target, prediction, metric : str, optional
        A model's target, its predictions and its metric, as for `compare`. Each period then has a
        real and an expected metric, and is unusual if the real one falls far behind.
    backend : str, default "auto"
        With "dask", the rows are read on the current Dask cluster.
    decimal, date_order, encoding, skip, sheet, table_name, query, na : optional
        How to read a file or a database, as for `compare`.

    Returns
    -------
    History
        The periods and the incidents. It can be saved, and updated with new rows.

    Raises
    ------
    InputError
        If the table can't be read, has no rows with a time, or has over 1,000 columns, over 20,000
        periods, or over 500,000 in their product.

    Notes
    -----
    Time is linear in the number of cells. Memory grows with the periods and the columns, and not
    with the rows of a streamed table.

    References
    ----------
    .. [1] D. Tu and others, "Auto-Validate by-History: Auto-program data quality constraints to
       validate recurring data pipelines", KDD, 2023. It is the closest published method.

    Examples
    --------
    >>> import numpy as np
    >>> days = np.datetime64("2026-01-01") + np.arange(40).repeat(200)
    >>> pay = np.random.default_rng(0).lognormal(3, 0.3, len(days))
    >>> pay[6000:6100] = np.nan
    >>> history({"day": days, "pay": pay}, "day").incidents[0].changes
    {'pay': 'missing 50% (usually 0%)'}
    """
    conditions = Conditions.of(given, target, prediction, metric)
    roles = Roles.of(include, exclude, categorical)
    state = settings.start(time, every, timezone, roles, rng, conditions)
    marks = [expect] if isinstance(expect, str | date) else expect
    state = settings.adjusted(state, alarm_rate, tolerances, holidays, marks)
    return History(state).update(table, as_of=as_of, backend=backend, **reading)
