"""One pass over a table, which adds up each period in memory that doesn't grow with its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gramless.columns.base import Style
from gramless.columns.calendar import Calendar, RowTimes
from gramless.columns.date_codes import DAY
from gramless.columns.schema import Roles, Schema
from gramless.common.types import Bools, Floats, Ints
from gramless.explain.impact.scorer import ModelScorer
from gramless.features import hashing, sketches
from gramless.features.bins import Bins
from gramless.features.profile import Profile
from gramless.features.sketches import DistinctSample, Hashes, Histogram
from gramless.inference.history.summaries import values
from gramless.inference.history.summaries.values import Values
from gramless.sources.table import Table

_SAMPLED_ROWS = {"hour": 512, "other": 2048}
"""Relations are measured on this many rows of a period. With more, a correlation's sampling error
(0.02) would still be lost in the variation between periods. Hours are many, so they get fewer."""


@dataclass(frozen=True, eq=False)
class Span:
    """The first and the last time of some rows, each on the local clock and in UTC."""

    first: float
    last: float
    first_instant: float
    last_instant: float

    @classmethod
    def of(cls, times: RowTimes, rows: Ints) -> Span:
        local = times.local[rows]
        instants = float(times.earliest[rows].min()), float(times.latest[rows].max())
        return cls(float(local.min()), float(local.max()), *instants)

    def __add__(self, other: Span) -> Span:
        return Span(
            min(self.first, other.first),
            max(self.last, other.last),
            min(self.first_instant, other.first_instant),
            max(self.last_instant, other.last_instant),
        )


@dataclass(frozen=True, eq=False)
class Totals:
    """All that is added up over every row of a period."""

    rows: int
    span: Span
    distinct: DistinctSample
    """The sample of distinct rows."""
    checksum: int
    """The sum of the rows' hashes, by which rows that come again are known."""
    columns: Mapping[str, Profile]
    times: DistinctSample = sketches.NO_VALUES
    """The sample of distinct times, from the period's start. States before version 4 have none."""

    def __add__(self, other: Totals) -> Totals:
        rows, columns = self.rows + other.rows, dict(self.columns)
        for name, profile in other.columns.items():
            columns[name] = columns[name] + profile if name in columns else profile
        for name in self.columns.keys() ^ other.columns.keys():
            columns[name] = replace(columns[name], rows=rows)
        checksum = (self.checksum + other.checksum) % 2**64
        distinct, times = self.distinct + other.distinct, self.times + other.times
        return Totals(rows, self.span + other.span, distinct, checksum, columns, times)


@dataclass(frozen=True, eq=False)
class RowSample:
    """The distinct rows of a period that have the least hashes. It is never stored."""

    hashes: Hashes
    counts: Ints
    local: Floats
    columns: Mapping[str, Values]
    scored: Floats
    """Each row's outcomes, and then its prediction. It has no columns if no model is followed."""

    @property
    def is_scored(self) -> Bools:
        """Whether each row has both a target and a prediction."""
        return np.asarray(~np.isnan(self.scored).any(axis=1))

    def least(self, most: int) -> RowSample:
        # If rows hardly repeat, the least are all among a few that needn't be sorted to be found.
        for ceiling in 2 * most * 2**hashing.HASH_BITS // len(self.hashes), 2**hashing.HASH_BITS:
            order = np.flatnonzero(self.hashes <= min(ceiling, 2**hashing.HASH_BITS))
            order = order[self.hashes[order].argsort()]
            starts, counts = sketches.counted(self.hashes[order], self.counts[order])
            if len(starts) >= most or len(order) == len(self.hashes):
                break
        return replace(self.take(order[starts[:most]]), counts=counts[:most].copy())

    def take(self, rows: Ints) -> RowSample:
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return RowSample(
            self.hashes[rows], self.counts[rows], self.local[rows], columns, self.scored[rows]
        )

    def followed_by(self, other: RowSample) -> RowSample:
        columns = {}
        for name, like in {**other.columns, **self.columns}.items():
            first, second = (
                s.columns.get(name) or like.absent(len(s.hashes)) for s in (self, other)
            )
            columns[name] = first.followed_by(second)
        hashes, counts = np.r_[self.hashes, other.hashes], np.r_[self.counts, other.counts]
        local, scored = np.r_[self.local, other.local], np.r_[self.scored, other.scored]
        return RowSample(hashes, counts, local, columns, scored)

    def with_repeats(self, most: int) -> RowSample:
        """Return up to `most` rows, in which each distinct row is as common as in the period."""
        ends = self.counts.cumsum()
        if ends[-1] == len(ends):
            return self
        size = min(int(ends[-1]), most)
        rows = ends.searchsorted((np.arange(size) + 0.5) * ends[-1] / size)
        return self.take(rows[hashing.mixed(np.arange(size, dtype=np.uint64)).argsort()])


@dataclass(eq=False)
class Tally:
    """What has been read so far, by the number of each period."""

    most: int
    periods: dict[int, tuple[Totals, RowSample]] = field(default_factory=dict)
    undated: int = 0
    notices: dict[str, None] = field(default_factory=dict)
    empty: set[int] = field(default_factory=set)
    """The periods of files that have a date in their path, and no rows."""
    names: dict[str, None] = field(default_factory=dict)
    """The names of all the columns, those that are left out included."""
    metrics: dict[int, Floats] = field(default_factory=dict)
    """The sums of a model's metric, over the rows that have a target and a prediction."""

    def add(self, period: int, totals: Totals, sample: RowSample) -> None:
        if period in self.periods:
            earlier, kept = self.periods[period]
            totals, sample = earlier + totals, kept.followed_by(sample).least(self.most)
        self.periods[period] = totals, sample

    def add_metric(self, period: int, sums: Floats) -> None:
        self.metrics[period] = self.metrics.get(period, 0) + sums

    def absorb(self, other: Tally) -> None:
        self.undated += other.undated
        self.notices |= other.notices
        self.names |= other.names
        self.empty |= other.empty
        for period, parts in other.periods.items():
            self.add(period, *parts)
        for period, sums in other.metrics.items():
            self.add_metric(period, sums)


@dataclass(frozen=True, eq=False)
class PeriodCounter:
    """All that a thread or a worker needs to add up batches by period."""

    calendar: Calendar
    roles: Roles
    schema: Schema
    styles: Mapping[str, Style]
    """How the times of the rows are written."""
    seed: int
    scorer: ModelScorer | None = None
    thinnings: Mapping[int, Callable[[Mapping[str, Values], Hashes], Bools]] | None = None
    """If they are given, only the rows that they keep are added up."""

    def empty(self) -> Tally:
        return Tally(_SAMPLED_ROWS.get(self.calendar.every, _SAMPLED_ROWS["other"]))

    def tally(self, batches: Iterable[Table]) -> Tally:
        found = self.empty()
        for batch in (one.spelt_as(self.calendar.columns) for one in batches):
            found.notices |= dict.fromkeys(batch.notices)
            found.names |= dict.fromkeys(batch.columns)
            if not len(batch):
                found.empty.update(self.calendar.of_an_empty_file(batch, self.styles))
            else:
                times = self.calendar.times(batch, self.styles)
                found.undated += int(np.isnan(times.local).sum())
                for period, totals, rows in self._by_period(batch, times):
                    found.notices |= dict.fromkeys(_infinity_notices(rows))
                    found.add(period, totals, rows.least(found.most))
                    if self.scorer:
                        known = rows.scored[rows.is_scored]
                        found.add_metric(period, self.scorer.sums(known[:, :-1], known[:, -1]))
        return found

    def _by_period(self, batch: Table, times: RowTimes) -> Iterator[tuple[int, Totals, RowSample]]:
        dated = np.flatnonzero(~np.isnan(times.local))
        columns = dict(values.read(batch.without(*self.calendar.columns), self.roles, self.schema))
        hashes = self._row_hashes(columns, times)
        vectors = [name for name, cells in columns.items() if cells.vectors is not None]
        scored = np.empty((len(batch), 0))
        if self.scorer:
            scored = np.column_stack(self.scorer.read(batch, strict=False))
        periods = self.calendar.period_of(times.local[dated])
        numbers = np.unique(periods[sketches.counted(periods)[0]])
        self.calendar.check_size(len(numbers), len(columns))
        order, bins = Bins.sorting(numbers.searchsorted(periods), len(numbers))
        for period, rows in zip(numbers.tolist(), bins.parts(dated[order]), strict=False):
            run = _as_a_slice_if_unbroken(rows)
            own = {name: self._within(cells.take(run), period) for name, cells in columns.items()}
            if self.thinnings is not None:
                keeps = self.thinnings.get(period)
                if not (keeps and (kept := keeps(own, hashes[rows])).any()):
                    continue
                rows, own = rows[kept], {name: cells.take(kept) for name, cells in own.items()}
            since = sketches.of_numbers(times.local[rows] - self.calendar.start(period))
            distinct, distinct_times = DistinctSample.of_each([hashes[rows], since])
            profiles = dict(zip(own, _sums(list(own.values())), strict=True))
            span, checksum = Span.of(times, rows), int(hashes[rows].sum())
            totals = Totals(len(rows), span, distinct, checksum, profiles, distinct_times)
            plain = own | {name: own[name]._replace(vectors=None) for name in vectors}
            each = hashes[rows], np.ones(len(rows), int), times.local[rows], plain, scored[rows]
            yield period, totals, RowSample(*each)

    def _within(self, cells: Values, period: int) -> Values:
        """A date moves on with every period, so it is measured from the start of its own."""
        if cells.kind != "time" or _are_times_of_day(cells.numbers):
            return cells
        return cells._replace(numbers=cells.numbers - self.calendar.start(period))

    def _row_hashes(self, columns: Mapping[str, Values], times: RowTimes) -> Hashes:
        """Neither the order of the columns nor a column that is all missing changes a hash."""
        total = sketches.of_numbers(times.earliest) + np.uint64(self.seed)
        for salt, cells in zip(sketches.of_texts(columns), columns.values(), strict=True):
            hashing.add_salted(total, cells.hashes, salt)
        return np.asarray(hashing.short(total))


def _sums(columns: Sequence[Values]) -> Iterator[Profile]:
    """Yield the parts of each profile that are added up over all rows. A sample gives the rest."""
    samples = DistinctSample.of_each([cells.hashes for cells in columns])
    histograms = Histogram.of_each([cells.numbers for cells in columns])
    for cells, distinct, numbers in zip(columns, samples, histograms, strict=True):
        moments = None
        if (vectors := cells.vectors) is not None:
            moments = np.stack([vectors.sum(axis=0), np.square(vectors).sum(axis=0)])
        rows, present = len(cells.hashes), int(np.count_nonzero(cells.hashes))
        yield Profile(cells.column, cells.kind, rows, present, distinct, numbers, moments)


def _infinity_notices(rows: RowSample) -> Iterator[str]:
    for name in (name for name, cells in rows.columns.items() if cells.has_infinities):
        yield f"Column {name!r} has infinite values, which are counted as words and not as numbers."


def _as_a_slice_if_unbroken(rows: Ints) -> Ints | slice:
    """Rising rows with no gap are a slice, which spares copying them."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows


def _are_times_of_day(seconds: Floats) -> bool:
    """Zeros alone are taken for 1970-01-01, which is a far commoner stand-in than midnight."""
    return not (np.abs(seconds) > DAY).any() and bool((seconds > 0).any())
