"""The distinct values of one column of a dataset, which one pass finds without holding the rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.common.types import Array, Ints
from gramless.sources import arrow
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset, changed
from gramless.sources.table import Table

_FIELDS = ["value", "count", "first"]


class _CountsOfARun(NamedTuple):
    start: int
    values: Any
    """An Arrow table of each `value`, its `count` and its `first` row."""
    options: ReadOptions
    types: frozenset[Any]
    """The types in which sources with types stored the column."""


@dataclass(frozen=True, eq=False)
class Distinct:
    """The values are spelt as text, so that files which store them in unlike types agree."""

    name: str
    table: Table
    """A table of that one column, with a row for each value, in the order of their first rows."""
    texts: Array
    counts: Ints
    firsts: Ints
    runs: Mapping[int, tuple[Ints, Ints]]
    """For the run of `Dataset.map` that starts at each position, its values and their counts."""

    @classmethod
    def of(cls, source: Dataset, name: str) -> Distinct:
        runs = [run for run in source.map(partial(_of_run, name)) if run]
        whole = _merged([run.values for run in runs]).sort_by("first")
        shown = values = arrow.whole(whole["value"])
        types = list({kind for run in runs for kind in run.types})
        if len(types) == 1 and pa.types.is_timestamp(types[0]):  # Midnights are then shown as days.
            with suppress(pa.ArrowInvalid):
                shown = values.cast(types[0])
        untyped = not any(arrow.is_text(pa.nulls(0, kind)) for kind in types)
        table = Table(source.name, {name: shown}, runs[0].options, [name] * untyped)
        each = {
            run.start: (_places(run.values["value"], values), arrow.to_numpy(run.values["count"]))
            for run in runs
        }
        counts, firsts = (arrow.to_numpy(whole[key]) for key in ("count", "first"))
        return cls(name, table, values, counts, firsts, each)

    def place(self, batch: Table) -> Ints:
        """Return the number of each row's value."""
        places = _places(_spelt(batch, self.name), self.texts)
        if places.dtype.kind == "f":  # A value that is new has no place.
            raise changed(self.table.name)
        return places

    def counts_before(self, start: int) -> Ints:
        """Return how often each value comes before the run that starts at this position."""
        counts = np.zeros(len(self.counts), np.int64)
        for places, own in (run for first, run in self.runs.items() if first < start):
            counts[places] += own
        return counts


def _of_run(name: str, batches: Iterable[tuple[int, Table]]) -> _CountsOfARun | None:
    found = None
    for start, batch in (pair for pair in batches if len(pair[1])):
        rows = batch.starting_at(start).positions
        own = _merged([pa.table([_spelt(batch, name), np.ones(len(batch), int), rows], _FIELDS)])
        stored = batch.with_columns([name], fill=True)
        types = (
            set()
            if name in stored.untyped
            else {arrow.undictionaried(stored.columns[name][:0]).type}
        )
        found = found or _CountsOfARun(start, own[:0], batch.options, frozenset())
        values = pa.concat_tables([found.values, own])
        # Merging only when the parts outgrow the whole keeps the time linear.
        if len(values) > 2 * len(values["value"].chunk(0)):
            values = _merged([values])
        found = found._replace(values=values, types=found.types | types)
    return found and found._replace(values=_merged([found.values]))


def _merged(parts: list[Any]) -> Any:
    groups = pa.concat_tables(parts).group_by("value", use_threads=False)
    found = groups.aggregate([("count", "sum"), ("first", "min")])
    return (
        found.select(["value", "count_sum", "first_min"]).rename_columns(_FIELDS).combine_chunks()
    )


def _spelt(batch: Table, name: str) -> Array:
    return arrow.as_text(batch.with_columns([name], fill=True).columns[name])


def _places(texts: Array, among: Array) -> Ints:
    return np.asarray(arrow.to_numpy(pc.index_in(texts, among)))
