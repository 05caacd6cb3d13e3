"""Reading only the recent periods of a source that holds a table's whole past.

The last known period before those is read too, as a *control*. If its rows are there, the source
keeps its past, and so what it has for a later period is all of that period. If they aren't, the
source holds only new rows, as a file does that is overwritten each night.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np

from gramless.columns import date_codes
from gramless.columns.calendar import Calendar, style_of_paths
from gramless.common.errors import InputError
from gramless.inference.history.api import History
from gramless.inference.history.state import State
from gramless.inference.history.timeline import period_at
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


def rows_for(
    history: History | None, address: str, options: ReadOptions, look_back: int | None, backend: str
) -> Table | Dataset:
    """Return tonight's rows. A new table and a snapshot are read whole.

    The history forgets any recent period that has been deleted from the source.
    """
    if history is None or history._state.calendar.takes_snapshots:
        return entrance.open_source(address, address, options, backend)
    state = history._state
    rows, gone = read(address, options, state, _first_period(state, look_back), backend)
    if gone:
        kept = [one for one in state.entries.index if one.period not in gone]
        history._revise(replace(state, entries=replace(state.entries, index=kept)))
    return rows


def _first_period(state: State, look_back: int | None) -> int:
    """Return the first period to read again, for late rows and for a correction of an incident."""
    calendar, last = state.calendar, min(state.schedule.reached, state.schedule.finished)
    opened = (period_at(calendar, one.start) for one in state.incidents if one.status == "open")
    return min([last + 1 - (look_back or calendar.rhythm.look_back), *opened])


def read(
    address: str, options: ReadOptions, state: State, first: int, backend: str
) -> tuple[Table | Dataset, list[int]]:
    """Return the rows from the period `first` on, and the known periods that they skip.

    A source that holds only new rows is returned whole.
    """
    headings = state.entries.headings
    control = max((period for period in headings if period < first), default=min(headings))
    first, expected = min(first, control + 1), headings[control].rows
    cutoff = cutoff_at(state.calendar, control, options)
    source = entrance.open_source(address, address, replace(options, cutoff=cutoff), backend)
    excerpt, counts = _trimmed(source, state, first)
    # A source that comes as a table is one small file, of which nothing was left unread.
    if counts[control] < _NEARLY_ALL * expected and isinstance(source, Dataset):
        source = entrance.open_source(address, address, options, backend)
        excerpt, counts = _trimmed(source, state, first)
    if counts[control] < _MANY * expected:
        return source, []
    skipped = range(first, max(counts))
    return excerpt, [period for period in headings if period in skipped and not counts[period]]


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


def _trimmed(source: Table | Dataset, state: State, first: int) -> tuple[Dataset, Counter[int]]:
    """Return the rows that aren't before the period `first`, and how many each period has."""
    calendar, spool = state.calendar, Spool()
    dataset = replace(Dataset.of(source), on_cluster=False)  # The spool is on this machine.
    styles = {**style_of_paths(source), **state.path_styles, **state.schema.styles}

    def trim(batches: Iterator[Table]) -> tuple[list[Partition], Counter[int]]:
        kept, counts = list[Partition](), Counter[int]()
        for batch in (one.spelt_as(calendar.columns) for one in batches):
            if not len(batch):  # An empty file says that its period is empty.
                kept.append(Partition.holding(batch))
                continue
            times = calendar.times(batch, styles).local
            periods, sizes = np.unique_counts(calendar.period_of(times[~np.isnan(times)]))
            counts.update(dict(zip(periods.tolist(), sizes.tolist(), strict=True)))
            rows = np.flatnonzero(times >= calendar.start(first))
            # Rows with no time are only known to be recent if they lie in a recent file.
            is_a_recent_file = bool(dataset.files) and len(rows) == sizes.sum()
            if len(rows):
                kept.append(spool.keep(batch if is_a_recent_file else batch.take(rows)))
        return kept, counts

    runs = list(dataset.scan(trim))
    parts = [part for kept, _ in runs for part in kept]
    parts = parts or [Partition.holding(dataset.head().take(slice(0)))]
    excerpt = replace(dataset, partitions=parts, is_excerpt=True)
    return excerpt, sum((counts for _, counts in runs), Counter[int]())
