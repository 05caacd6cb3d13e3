"""Leaving the old rows of a growing table unread, in a database or in a folder of dated files."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias

from gramless.sources import duck, names

Storage: TypeAlias = Literal["time", "number", "text"]
"""How a database stores a column, as far as that matters for a comparison."""

_ZONES = timedelta(days=1)
"""A date in a text or a path may follow another clock than the periods do, by up to this much."""


@dataclass(frozen=True, eq=False)
class Cutoff:
    """A time before which rows aren't needed. A source may still give any of those."""

    columns: Sequence[str]
    """One column of times, or those of a year, a month, a day and an hour."""
    moment: datetime
    """It has no zone. For a column that has one, it is in UTC."""
    codes: Sequence[int]
    """The moment in each way that a number can hold it, such as 20260105."""
    date_in: Callable[[str], float | None]
    """Returns the time in a path, in seconds from 1970, or None if it has none."""

    def select(
        self,
        query: str,
        stored: Mapping[str, Storage | None],
        bind: Callable[[Any], str],
        first_row: Callable[[str], Sequence[Any] | None],
    ) -> str:
        """Return a query without the rows that are sure to be old, or as it is if none can be.

        `stored` has the columns of the query. `bind` hands a value to the database, and returns
        the SQL that stands for it. `first_row` runs a query.
        """
        spelt = {names.plain_name(name): name for name in stored}
        found = [spelt.get(names.as_spelt(name, spelt)) for name in self.columns]
        quoted = [duck.identifier(name) for name in found if name]
        kinds = {stored[name] if name else None for name in found}
        rows = f"FROM ({query}) AS dated WHERE"
        if len(found) > 1 and kinds == {"number"}:
            parts = map(bind, self.moment.timetuple()[: len(quoted)])
            return f"SELECT * {rows} ({', '.join(quoted)}) >= ({', '.join(parts)})"
        if len(found) != 1 or None in kinds:
            return query
        (column,) = quoted
        if kinds == {"time"}:
            return f"SELECT * {rows} {column} >= {bind(self.moment)}"
        if kinds == {"text"}:  # Only ISO 8601 sorts by time, so any other spelling is read.
            day = bind((self.moment - _ZONES).date().isoformat())
            recent = f"substr({column}, 1, 10) >= {day} OR {column} NOT LIKE '____-__-__%'"
            return f"SELECT * {rows} {recent}"
        example = first_row(f"SELECT {column} {rows} {column} > 0 LIMIT 1")
        if example is None:
            return query
        code = min(self.codes, key=lambda code: abs(math.log(max(code, 1) / float(example[0]))))
        # A far smaller number is in another code, as when milliseconds have become seconds.
        return f"SELECT * {rows} {column} >= {bind(code)} OR {column} < {bind(code // 10)}"

    def old_files(self, paths: Collection[str]) -> set[str]:
        """Return the paths that are dated too early to hold recent rows. Each must have a date.

        A file may hold a week or a month from its date on, so the last of the early dates stays.
        """
        dates = {path: date for path in paths if (date := self.date_in(path)) is not None}
        if len(dates) < len(paths):
            return set()
        limit = (self.moment - _ZONES - datetime(1970, 1, 1)).total_seconds()
        first = max((date for date in dates.values() if date <= limit), default=-math.inf)
        return {path for path, date in dates.items() if date < first}
