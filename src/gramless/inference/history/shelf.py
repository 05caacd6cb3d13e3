"""The summaries of a history's periods, kept so that a night only unpacks the latest of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from gramless.common.archive import Lazy
from gramless.common.types import Floats
from gramless.inference.history.summaries import concealing
from gramless.inference.history.summaries.summary import Summary
from gramless.inference.history.summaries.tally import Span

_VOLUME = 4
"""The periods that are packed together. More would compress better, and a night would take longer
to unpack the last of them and to pack it again. It is part of the stored format."""


@dataclass(frozen=True, eq=False)
class Entry:
    """All that is kept of one period."""

    period: int
    summary: Summary
    thinned: Summary | None = None
    """The summary of rows that have the usual mix of the given columns, if there is one."""
    metric: Floats | None = None
    """The sums from which a model's real and expected metrics follow."""
    unmatched: int = 0
    """About how many rows have a value in a given column that the first periods lack."""
    undated: float | None = None
    """The share of the rows that came with it which had no time, if that is known."""

    @property
    def judged(self) -> Summary:
        """The summary of the thinned rows or, if there is none, of all the rows."""
        if self.thinned is None:
            return self.summary
        return replace(self.thinned, repeated=self.summary.repeated)


@dataclass(frozen=True, eq=False)
class Heading:
    """The little that is known of a period without unpacking its entry."""

    period: int
    rows: int
    columns: int
    span: Span
    checksum: int
    source: list[str]
    """The address that its rows came from, and the flags that read it. It is empty if unknown."""
    calendar_columns: list[str]
    kept: int
    """The rows that are left once it is thinned to the usual mix, or 0 if it wasn't thinned."""
    metric: Floats | None
    unmatched: int

    @classmethod
    def of(cls, entry: Entry) -> Heading:
        totals, details = entry.summary.totals, entry.summary.details
        return cls(
            entry.period,
            totals.rows,
            len(totals.columns),
            totals.span,
            totals.checksum,
            [],
            [name for name, own in details.items() if own.role == "calendar"],
            entry.thinned.totals.rows if entry.thinned else 0,
            entry.metric,
            entry.unmatched,
        )


@dataclass(frozen=True, eq=False)
class Shelf(Mapping[int, Entry]):
    """The entries by the numbers of their periods, in order of time."""

    index: list[Heading] = field(default_factory=list)
    volumes: Mapping[str, Lazy[list[Entry]]] = field(default_factory=dict)

    @cached_property
    def headings(self) -> dict[int, Heading]:
        return {one.period: one for one in self.index}

    def __getitem__(self, period: int) -> Entry:
        if period not in self.headings:
            raise KeyError(period)
        return next(one for one in self.volumes[_volume(period)].value if one.period == period)

    @property
    def is_whole(self) -> bool:
        return all(one.rows > 0 and _volume(one.period) in self.volumes for one in self.index)

    def __contains__(self, period: object) -> bool:
        return period in self.headings

    def __iter__(self) -> Iterator[int]:
        return iter(self.headings)

    def __len__(self) -> int:
        return len(self.index)

    def changed_since(self, earlier: Shelf) -> set[int]:
        """Return the periods whose rows have come, gone or changed."""
        old, new = ({(one.period, one.checksum) for one in own.index} for own in (earlier, self))
        return {period for period, _ in old ^ new}

    def with_entries(self, entries: Iterable[Entry]) -> Shelf:
        """Return the shelf with some entries added or replaced, less what is private in them."""
        new = {one.period: one for one in entries}
        periods = sorted({*self, *new})
        for place, period in enumerate(periods):
            if period in new:
                before = periods[max(place - concealing.PERIODS, 0) : place]
                new[period] = _concealed(new[period], [new.get(k) or self[k] for k in before])
        changed = {_volume(period): list[Entry]() for period in new}
        for period in (period for period in periods if _volume(period) in changed):
            changed[_volume(period)].append(new.get(period) or self[period])
        return Shelf(
            [Heading.of(new[k]) if k in new else self.headings[k] for k in periods],
            {**self.volumes, **{name: Lazy.of(own) for name, own in changed.items()}},
        )

    def with_sources(self, sources: Mapping[int, list[str]]) -> Shelf:
        index = [
            replace(one, source=sources[one.period]) if one.period in sources else one
            for one in self.index
        ]
        return Shelf(index, self.volumes)


def _volume(period: int) -> str:
    return str(period // _VOLUME)


def _concealed(entry: Entry, earlier: list[Entry]) -> Entry:
    conceal = concealing.concealer(entry.summary, [one.summary for one in earlier])
    return replace(
        entry, summary=conceal(entry.summary), thinned=entry.thinned and conceal(entry.thinned)
    )
