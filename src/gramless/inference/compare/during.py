"""The rows of a table that lie in a range of time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gramless.columns.calendar import Calendar, style_of_paths
from gramless.columns.schema import Roles, Schema
from gramless.common import wording
from gramless.common.errors import InputError
from gramless.common.types import Ints
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table, concat


def rows_during(
    source: Table | Dataset, when: str, time: Sequence[str], timezone: str | None
) -> Table:
    """Return the rows whose time lies in a range, without the columns that hold the time."""
    longest = max(len(end.strip()) for end in when.split(".."))
    calendar = Calendar(
        "hour" if longest > 10 else "day" if longest > 7 else "month", time, timezone
    )
    periods = calendar.periods_named(when, "during")
    head = source.head().spelt_as(time)
    others = [name for name in head.columns if name not in time]
    styles = Schema([], []).extended(head, Roles(exclude=others)).styles | style_of_paths(source)

    def chosen(batch: Table) -> tuple[Table, Ints, int, list[int]]:
        batch = batch.spelt_as(time)
        local = calendar.times(batch, styles).local if len(batch) else np.empty(0)
        rows = np.flatnonzero(
            (local >= calendar.start(periods.start)) & (local < calendar.start(periods.stop))
        )
        seen = np.unique(calendar.period_of(local[rows])).tolist()
        return batch.without(*time).take(rows), rows, len(batch), seen

    runs = (
        [[chosen(source)]]
        if isinstance(source, Table)
        else source.scan(lambda own: list(map(chosen, own)))
    )
    parts, rows, sizes, seen = zip(*(part for run in runs for part in run), strict=True)
    positions = np.concatenate(
        [own + start for own, start in zip(rows, np.cumsum([0, *sizes]), strict=False)]
    )
    if not len(positions):
        raise InputError(f"{source.name} has no rows during {when}.")
    table = concat(f"{source.name}, {when}", [part for part in parts if len(part)])
    notices = list(dict.fromkeys([*source.notices, *table.notices]))
    if empty := sorted(set(periods).difference(*seen)):
        named = wording.listed(list(map(calendar.write, empty)), 3).replace("'", "")
        notices.append(f"{source.name} has no rows for {named}.")
    return replace(table, positions=positions, notices=notices, periods=(periods, calendar.every))
