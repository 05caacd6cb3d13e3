"""Reading only the recent periods of a source that holds a table's whole past.

The last known period before those is read too, as a *control*. If its rows are there, the source
keeps its past, and so what it has for a later period is all of that period. If they aren't, the
source holds only new rows, as a file does that is overwritten each night.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from gramless.columns import date_codes
from gramless.columns.calendar import Calendar, style_of_paths
from gramless.common.errors import InputError
from gramless.inference.history.state import State
from gramless.sources import entrance
from gramless.sources.cutoff import Cutoff
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset, Partition, Spool
from gramless.sources.table import Table

_NEARLY_ALL = 0.95
"""If the cutoff leaves less of the control, it may be wrong, as when a folder's dates aren't those
of its rows. With 1, a single deleted row would have the whole source read."""
_MANY = 1 / 3
"""A source that has this much of the control keeps its past. Late rows are fewer, and a period that
was loaded twice and then mended still has a half."""


class Delivery(NamedTuple):
    """The rows that a night has for a history."""

    rows: Table | Dataset
    whole: bool
    """Whether these are all the rows of their periods, and so replace any that were seen before."""


def read(address: str, options: ReadOptions, state: State, first: int, backend: str) -> Delivery:
    """Return the rows from the period `first` on, or all if the source holds only new rows."""
    headings = state.entries.headings
    control = max((period for period in headings if period < first), default=min(headings))
    after = min(first, control + 1)
    cutoff = cutoff_at(state.calendar, control, options)
    source = entrance.open_source(address, address, replace(options, cutoff=cutoff), backend)
    recent, found = _trimmed(source, state, after, control)
    # A source that comes as a table is one small file, of which nothing was left unread.
    if found < _NEARLY_ALL * headings[control].rows and isinstance(source, Dataset):
        source = entrance.open_source(address, address, options, backend)
        recent, found = _trimmed(source, state, after, control)
    if found < _MANY * headings[control].rows:
        return Delivery(source, whole=False)
    return Delivery(recent, whole=True)


def cutoff_at(calendar: Calendar, period: int, options: ReadOptions) -> Cutoff:
    """Return a cutoff that leaves all the rows of a period, whether or not times have a zone."""
    moment = calendar.moment(period)
    if calendar.timezone:
        instant = moment.replace(tzinfo=ZoneInfo(calendar.timezone)).astimezone(UTC)
        moment = min(moment, instant.replace(tzinfo=None))
    day_first = options.date_order == "dmy" if options.date_order else None
    date_in = partial(_date_in, day_first)
    return Cutoff(calendar.columns, moment, date_codes.as_numbers(moment), date_in)


def _date_in(day_first: bool | None, path: str) -> float | None:
    """Return the date of a file or of its folder, whichever is later.

    The random digits in the name of a part can look like a date of long ago.
    """
    padded, dates = re.sub(r"=(\d)(?=/)", r"=0\1", path), []
    for text in padded, padded.rpartition("/")[0]:
        with suppress(InputError):
            parts = date_codes.parts_in_path(text, day_first, path)
            dates.append(float(date_codes.from_parts(parts, path)[0]))
    return max(dates, default=None)


def _trimmed(
    source: Table | Dataset, state: State, first: int, control: int
) -> tuple[Dataset, int]:
    """Return the rows that aren't before the period `first`, and how many the control has."""
    calendar, spool = state.calendar, Spool()
    styles = {**style_of_paths(source), **state.path_styles, **state.schema.styles}

    def trim(batches: Iterator[Table]) -> tuple[list[Partition], int]:
        kept, found = list[Partition](), 0
        for batch in (one.spelt_as(calendar.columns) for one in batches):
            if not len(batch):  # An empty file says that its period is empty.
                kept.append(Partition.holding(batch))
                continue
            times = calendar.times(batch, styles).local
            found += int(np.sum(calendar.period_of(times[~np.isnan(times)]) == control))
            if len(rows := np.flatnonzero(~(times < calendar.start(first)))):
                kept.append(spool.keep(batch if len(rows) == len(batch) else batch.take(rows)))
        return kept, found

    dataset = replace(Dataset.of(source), on_cluster=False)  # The spool is on this machine.
    runs = list(dataset.scan(trim))
    parts = [part for kept, _ in runs for part in kept]
    parts = parts or [Partition.holding(dataset.head().take(slice(0)))]
    return replace(dataset, partitions=parts, is_excerpt=True), sum(found for _, found in runs)
