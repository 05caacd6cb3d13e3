"""Periods of the local clock, numbered from 1970, and the time of each row."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.columns import date_codes
from gramless.columns.base import Style
from gramless.columns.date_codes import DAY, HOUR
from gramless.columns.number import Numbers
from gramless.columns.parser import ColumnParser
from gramless.columns.time import Times, in_seconds
from gramless.common.errors import InputError
from gramless.common.types import Array, Floats, Ints
from gramless.common.wording import counted, listed
from gramless.sources import arrow, names
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

MOST_PERIODS, MOST_COLUMNS, MOST_CELLS = 20_000, 1000, 500_000
"""The limits on periods, on columns, and on their product. The last is about 2 GB of memory."""
_OFFSET = r"(?P<clock>\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|[-+]\d\d(?::?\d\d)?)$"
_PATHS = ""
"""The name under which the style of the dates in files' names is kept. No column has it."""


class Rhythm(NamedTuple):
    """What a length of period implies."""

    seasons: tuple[int, ...]
    """The lengths of the cycles that are learnt, in periods."""
    warm_up: int
    """The periods that must pass before one is judged: each cycle once, and then enough errors
    of the forecast to know their size."""
    memory: int
    """The periods from which a forecast is made."""
    look_back: int
    """The latest periods, for which rows may well come late or be corrected."""
    dates: int
    """How many dates recur, as the days of the month or the hours of the week do."""
    form: str


RHYTHMS = {
    "hour": Rhythm((24, 168), 216, 504, 48, 168, "%Y-%m-%d %H:00"),
    "day": Rhythm((7,), 21, 63, 3, 32, "%Y-%m-%d"),
    "week": Rhythm((), 12, 26, 2, 0, "%Y-%m-%d"),
    "month": Rhythm((12,), 10, 36, 2, 0, "%Y-%m"),
    "run": Rhythm((7,), 21, 63, 1, 0, "%Y-%m-%d %H:%M"),
}
"""A table without times is a snapshot, and each run on it is a period. Most runs are nightly."""


class RowTimes(NamedTuple):
    """The time of each row, in seconds from 1970. It is NaN where a row has none."""

    local: Floats
    """What the clock showed."""
    earliest: Floats
    latest: Floats
    """The instant in UTC. The two differ only in an hour that the clock shows twice."""


@dataclass(frozen=True)
class Calendar:
    """Says where the time of a row comes from, and which period it falls in."""

    every: str
    columns: Sequence[str]
    """One column of times, or those of a year, a month, a day and an hour. If there are none, the
    time is in the name of each file."""
    timezone: str | None
    runs: Sequence[int] = ()
    """If each run is a period, the time at which each was made. New rows belong to the last."""

    def __post_init__(self) -> None:
        if self.every not in RHYTHMS:
            raise InputError(
                f"`every` must be hour, day, week or month, or else run, but is {self.every!r}."
            )
        if self.takes_snapshots and self.columns:
            raise InputError("`every` is run, which is for a table without `time`.")
        if len(self.columns) > 4:
            raise InputError("`time` names one column, or a year, a month, a day and an hour.")
        try:
            _ = self.timezone is None or ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
            raise InputError(
                f"`timezone` must be a name such as Europe/Berlin, but is {self.timezone!r}."
            ) from None

    @property
    def rhythm(self) -> Rhythm:
        return RHYTHMS[self.every]

    @property
    def takes_snapshots(self) -> bool:
        return self.every == "run"

    def period_of(self, local: Any) -> Ints:
        """Return the number of the period that holds each time. Weeks start on Monday."""
        seconds = np.floor(local).astype(np.int64)
        if self.takes_snapshots:
            return np.asarray(np.searchsorted(self.runs, seconds, "right") - 1)
        if self.every == "month":
            return np.asarray(seconds.astype("M8[s]").astype("M8[M]").astype(np.int64))
        if self.every == "week":  # 1970 began on a Thursday.
            return np.asarray((seconds // DAY + 3) // 7)
        return np.asarray(seconds // (HOUR if self.every == "hour" else DAY))

    def start(self, period: int) -> int:
        """Return the time on the local clock at which a period starts, in seconds."""
        if self.takes_snapshots:
            return self.runs[period] if period < len(self.runs) else self.runs[-1] + 1
        if self.every == "month":
            return int(np.datetime64(period, "M").astype("M8[s]").astype(np.int64))
        return {"hour": period * HOUR, "day": period * DAY}.get(self.every, (7 * period - 3) * DAY)

    def seconds(self, period: int) -> int:
        """Return how long a period lasts on the local clock."""
        return self.start(period + 1) - self.start(period)

    def moment(self, period: int) -> datetime:
        found: datetime = np.datetime64(self.start(period), "s").item()
        return found

    def count(self, periods: int) -> str:
        return counted(periods, self.every)

    def check_size(self, periods: int, columns: int) -> None:
        if columns > MOST_COLUMNS:
            raise InputError(
                f"The table has {columns:,} columns, and a history can follow {MOST_COLUMNS:,}. "
                "Leave some out with `exclude`."
            )
        if periods > (most := min(MOST_PERIODS, MOST_CELLS // max(columns, 1))):
            raise InputError(
                f"The rows cover at least {self.count(periods)}, and a history of {columns:,} "
                f"column(s) can hold {most:,}. Use a longer `every`, or start from later rows."
            )

    def clock(self, as_of: Any = None) -> float:
        """Return what the clock shows at a time, or else now, in seconds.

        With no time zone, it is this machine's clock, or the one that `as_of` is written in.
        """
        zone = ZoneInfo(self.timezone) if self.timezone else None
        try:
            shown = datetime.now(zone) if as_of is None else datetime.fromisoformat(str(as_of))
        except ValueError:
            raise InputError(
                f"`as_of` needs a time such as 2026-12-25T06:00, or a date, but is {as_of!r}."
            ) from None
        shown = shown.astimezone(zone) if zone and shown.tzinfo else shown
        return shown.replace(tzinfo=UTC).timestamp()

    def earlier_like(self, period: int, among: Container[int]) -> list[int]:
        """Return up to eight earlier periods, at the same point of a cycle if enough are."""
        for step in (*self.rhythm.seasons[::-1], 1):
            found = [k for k in range(period - step, period - 9 * step, -step) if k in among]
            if len(found) >= 3:
                break
        return found

    def recurring_date(self, period: int) -> int | None:
        """Return the day of the month or the hour of the week. A month's last day is always 0."""
        if self.every == "day":
            return self.moment(period).day * (self.moment(period + 1).day > 1)
        return period % 168 if self.every == "hour" else None

    def write(self, period: int) -> str:
        return format(self.moment(period), self.rhythm.form)

    def periods_named(self, when: Any, argument: str) -> range:
        """Return the periods of a date, a time, or a range such as "2026-12-24..2026-12-26"."""
        if isinstance(when, datetime):
            when = when.replace(tzinfo=None).isoformat()
        ends = (when.isoformat() if isinstance(when, date) else str(when)).split("..", 1)
        try:
            if not all(re.match(r"\s*\d{4}-\d\d", end) for end in ends):
                raise ValueError
            first, last = np.datetime64(ends[0].strip()), np.datetime64(ends[-1].strip())
            if last < first:
                raise ValueError
        except ValueError:
            raise InputError(
                f"`{argument}` needs a date such as 2026-12-25, or a range such as "
                f"2026-12-24..2026-12-26, but has {when!r}."
            ) from None
        after = last + np.timedelta64(1, np.datetime_data(last.dtype)[0])  # type: ignore[call-overload]
        seconds = np.array([first, after - np.timedelta64(1, "ms")], "M8[ms]").astype(int) / 1e3
        low, high = self.period_of(seconds).tolist()
        return range(low, high + 1)

    def times(self, batch: Table, styles: Mapping[str, Style]) -> RowTimes:
        """Read the time of each row. `styles` say how earlier rows wrote their dates."""
        if self.takes_snapshots:  # A row that is in two snapshots has the same hash in both.
            return RowTimes(np.full(len(batch), float(self.runs[-1])), *np.zeros((2, len(batch))))
        if not (self.columns and all(name in batch.columns for name in self.columns)):
            return self._of_the_clock(np.full(len(batch), self._in_the_path(batch, styles)))
        if len(self.columns) > 1:
            parts = [ColumnParser.of(batch, name).measurements() for name in self.columns]
            where = f"{listed(self.columns)} of {batch.name}"
            return self._of_the_clock(date_codes.from_parts(parts, where))
        side = ColumnParser.of(batch, self.columns[0])
        if side.kind == "number":
            numbers = Numbers.convert(side, {}).values.astype(float)
            seconds, in_utc = date_codes.from_numbers(numbers, side.where)
            return self._of_instants(seconds, "UTC") if in_utc else self._of_the_clock(seconds)
        if side.kind not in ("time", None) or pa.types.is_time(side.array.type):
            example = side.strings.levels[~side.blank][:1]
            raise InputError(f"{side.where} holds no dates, but values such as {listed(example)}.")
        seconds = Times.convert(side, styles.get(side.name, {})).values
        seconds = np.where((seconds > -6e10) & (seconds < 2.5e11), seconds, np.nan)
        if zone := getattr(side.array.type, "tz", None):
            return self._of_instants(seconds, zone)
        if not side.has_text or (written := _without_offsets(side.array)) is None:
            return self._of_the_clock(seconds)
        if self.timezone:
            return self._of_instants(seconds, self.timezone)
        clock = ColumnParser(
            Table(batch.name, {side.name: written}, untyped=[side.name]), side.name
        )
        return RowTimes(Times.convert(clock, styles.get(side.name, {})).values, seconds, seconds)

    def of_an_empty_file(self, batch: Table, styles: Mapping[str, Style]) -> list[int]:
        """Return the period in a file's path, if that is where its time would come from."""
        if self.takes_snapshots:
            return []
        try:
            local = self._in_the_path(batch, styles)
        except InputError:
            return []
        return [int(self.period_of(local))] if local == local else []

    def _of_instants(self, seconds: Floats, zone: str) -> RowTimes:
        local = pc.local_timestamp(_timestamps(seconds, self.timezone or zone))
        return RowTimes(in_seconds(local), seconds, seconds)

    def _of_the_clock(self, local: Floats) -> RowTimes:
        if not self.timezone:
            return RowTimes(local, local, local)
        earliest, latest = (
            pc.assume_timezone(_timestamps(local), self.timezone, ambiguous=way, nonexistent=way)
            for way in ("earliest", "latest")
        )
        return RowTimes(local, in_seconds(earliest), in_seconds(latest))

    def _in_the_path(self, batch: Table, styles: Mapping[str, Style]) -> float:
        """Return the date in a file's path, which may be in a partition that `time` names."""
        path = batch.name.replace("\\", "/")
        if self.columns:
            found = [re.search(rf"(?:^|/){re.escape(name)}=([^/]+)", path) for name in self.columns]
            for name, match in zip(self.columns, found, strict=True):
                if not match:
                    names.require(name, batch.columns, "`time`", batch.name)
            path = "-".join(match[1].zfill(2) for match in found if match)
        order, where = batch.options.date_order, f"The name of {batch.name}"
        day_first = order == "dmy" if order else styles.get(_PATHS, {}).get("day_first")
        parts = date_codes.parts_in_path(path, day_first, where)
        if len(parts) < {"month": 2, "hour": 4}.get(self.every, 3):
            raise InputError(f"The date in the name of {batch.name} doesn't show the {self.every}.")
        return float(date_codes.from_parts(parts, where)[0])


def style_of_paths(source: Table | Dataset) -> dict[str, Style]:
    """Learn whether the day comes first in names such as 01-02-2026.csv, if any name shows it."""
    paths = source.files if isinstance(source, Dataset) and source.files else [source.name]
    day_first = date_codes.day_comes_first_in_paths(paths)
    return {} if day_first is None else {_PATHS: {"day_first": day_first}}


def _timestamps(seconds: Floats, zone: str | None = None) -> Array:
    ticks = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
    return pa.array(ticks, pa.timestamp("us", zone), mask=np.isnan(seconds))


def _without_offsets(texts: Array) -> Array | None:
    """Return times as the clock showed them, or None if none says how far it is from UTC."""
    found = pc.any(pc.match_substring_regex(texts, _OFFSET)).as_py()
    return arrow.whole(pc.replace_substring_regex(texts, _OFFSET, r"\1")) if found else None
