"""Bags as a model takes them: a list of arrays or of tables, or one table with a column of bags."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gramless.columns.category import Categories
from gramless.columns.parser import ColumnParser, read_as
from gramless.columns.schema import Roles
from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints
from gramless.common.wording import listed
from gramless.kernels._rows import Rows, as_bags
from gramless.models import inputs
from gramless.models.design import Design
from gramless.sources.memory import from_memory
from gramless.sources.names import require
from gramless.sources.table import Table, concat


@dataclass(frozen=True, eq=False)
class Grouped:
    """A table whose rows are in the order of their bags."""

    table: Table
    edges: Ints
    labels: list[str]

    @classmethod
    def by(cls, table: Table, name: str) -> Grouped:
        """Group by the column `name`, and drop it. Bags are in the order of their first rows."""
        require(name, table.columns, "`bag`", table.name)
        column = read_as(Categories, [reading := ColumnParser.of(table, name)])
        if not len(table):
            raise InputError(f"{table.name} has no rows.")
        if column.missing.any():
            raise InputError(
                f"{reading.where} names no bag in row {column.missing.argmax() + 1:,}."
            )
        _, firsts, bags = np.unique(column.codes, return_index=True, return_inverse=True)
        starts, sizes = np.unique(firsts[bags], return_counts=True)
        table = table.without(name).take(np.argsort(firsts[bags], kind="stable"))
        return cls(table, np.r_[0, sizes.cumsum()], list(column.levels[column.codes[starts]]))

    def take(self, bags: Ints) -> Grouped:
        rows = [np.arange(self.edges[bag], self.edges[bag + 1]) for bag in bags]
        edges, labels = np.cumsum([0, *map(len, rows)]), [self.labels[bag] for bag in bags]
        return Grouped(self.table.take(np.concatenate(rows)), edges, labels)

    def one_each(self, name: str) -> Floats:
        """Return the one number that a column has for each bag. Some rows may leave it out."""
        values = (reading := ColumnParser.of(self.table, name)).measurements()
        low, high = (ufunc.reduceat(values, self.edges[:-1]) for ufunc in (np.fmin, np.fmax))
        if len(varied := np.flatnonzero(low < high)):
            raise InputError(
                f"{reading.where} varies within bag(s) {listed([self.labels[b] for b in varied])}. "
                "A bag has one target."
            )
        return np.asarray(low)

    def split(self, points: Rows) -> Rows:
        runs = map(slice, self.edges, self.edges[1:])
        return as_bags([points.take(run) for run in runs], "X")


def first_bags(data: Any, roles: Roles) -> tuple[Rows, Design | None]:
    if (grouped := _grouped(data := _listed(data))) is None:
        return as_bags(data, "X"), None
    design = Design.fit(grouped.table, roles)
    return grouped.split(design.encode(grouped.table, [])), design


def more_bags(data: Any, design: Design | None, width: int) -> Rows:
    data = _listed(data)
    if design is None:
        rows = as_bags(data, "X")
        if odd := {bag.rows.width for bag in rows.bags()} - {width}:
            raise InputError(f"A bag has {odd.pop()} column(s), and the fitted ones had {width}.")
        return rows
    if (grouped := _grouped(data)) is None:
        raise InputError("The model was fitted on data frames, so each bag must be one too.")
    return grouped.split(inputs.table_rows(grouped.table, design))


def _listed(data: Any) -> Grouped | list[Any]:
    if isinstance(data, Grouped):
        return data
    table = isinstance(data, Mapping | str) or hasattr(data, "columns") or hasattr(data, "groups")
    if table or not isinstance(data, Iterable):
        raise InputError(
            "X must be a list of bags, each an array or a data frame. From one data frame, make it "
            "with [rows.drop(columns=[bag, target]) for _, rows in table.groupby(bag)]."
        )
    return list(data)


def _grouped(data: Grouped | list[Any]) -> Grouped | None:
    """Return the bags as one table, or None if they are arrays of numbers."""
    if isinstance(data, Grouped):
        return data
    if not any(map(inputs.is_table, data)):
        return None
    tables = [from_memory(bag, f"bag {place} of X") for place, bag in enumerate(data)]
    for table in tables:
        if not len(table):
            raise InputError(f"{table.name} has no rows.")
    labels = list(map(str, range(len(tables))))
    return Grouped(concat("X", tables), np.cumsum([0, *map(len, tables)]), labels)
