"""Turning an argument, from one array to a mixed table, into a variable's columns or points."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gramless.columns.base import Column, Encoded, Role
from gramless.columns.number import NumberEncoder, Numbers
from gramless.columns.schema import Roles, Schema
from gramless.columns.vector import VectorEncoder
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.kernels import Gaussian, Kernel
from gramless.kernels._expression import Expr
from gramless.kernels._parse import read_kernel
from gramless.kernels._pullback import Pullback, pullbacks
from gramless.kernels._rows import Rows, as_rows
from gramless.sources.memory import from_memory

VALUES = {Role.RANK: 0.0, Role.VALUE: 1.0, Role.FLAG: 1.0, Role.AXIS: 1.0}
"""The weight of each sort of feature in a distance that keeps the data's shape. Ranks get 0."""


def read(data: Any, name: str) -> tuple[Schema, dict[str, Column]]:
    """Read a variable in memory as a table, with no column set aside."""
    table = from_memory(data, name)
    if not table.columns:
        raise InputError(f"{name} has no columns.")
    schema = Schema.fit([table], Roles(include=table.columns))
    return schema, schema.apply(table)


def check_rows(lengths: Mapping[str, int], least: int) -> int:
    """Return the number of rows, which all the named variables must share."""
    (first, rows), *others = lengths.items()
    for name, length in others:
        if length != rows:
            raise InputError(
                f"{first} has {rows:,} rows, and {name} has {length:,}. Each row must be one "
                "observation of them all, so pass several columns as a dict or with np.c_."
            )
    if rows < least:
        raise InputError(f"{first} has {rows} row(s), and this needs at least {least}.")
    return rows


def encode(name: str, column: Column, rng: np.random.Generator) -> Encoded:
    """Encode a column, with an encoder that is fitted to its own shuffle of the rows.

    Encoders learn from some of the rows. Were those the same rows in two variables, both would be
    encoded a little differently there, and that would be a dependence.
    """
    shuffle = rng.permutation(len(column))
    fitted = column.take(shuffle).encoded(name)
    cells = np.empty_like(fitted.cells)
    cells[shuffle] = fitted.cells
    return Encoded(name, column, fitted.encoder, cells)


def coordinates(column: Any, prefix: str = "") -> dict[str, Column]:
    """Return each coordinate of a column of vectors as a column, and nothing for other kinds."""
    parts = column.values.T if column.form == "vector" else ()
    return {f"{prefix}{place}": Numbers(values) for place, values in enumerate(parts)}


def points(columns: Sequence[Encoded], scales: Mapping[Role, float]) -> Floats:
    """Return a point for each row, in a space where the columns count alike in distances."""
    parts = []
    for column in columns:
        features, roles = column.features(), column.encoder.roles
        weights = np.array([scales[role] for role in roles], np.float32)
        if column.column.form == "vector":
            weights[np.equal(roles, Role.AXIS)] = 0  # They would leave out most directions.
            parts.append(2 * np.asarray(column.encoder.points(column.column)))
        parts.append(features[:, weights > 0] * weights[weights > 0])
    return np.hstack(parts)


@dataclass(frozen=True, eq=False)
class KernelVariable:
    """A variable's rows as one kernel reads them, and that kernel."""

    name: str
    rows: Rows
    kernel: Kernel
    schema: Schema | None = None
    columns: Sequence[Encoded] = ()

    @classmethod
    def of(cls, data: Any, kernel: Any, name: str, rng: np.random.Generator) -> KernelVariable:
        """Fit the kernel to the data. Without one, any table gets a Gaussian on its columns."""
        schema, columns = None, []
        if kernel is None:
            schema, found = read(data, name)
            check_rows({name: len(next(iter(found.values())))}, 2)
            columns = [encode(label, column, rng) for label, column in found.items()]
            data, kernel = points(columns, VALUES), Gaussian()
        rows = as_rows(data, name, stay=True)
        shuffled = rows.take(rng.permutation(len(rows)))  # For the reason given in `encode`.
        kernel = read_kernel(kernel)._fitted(shuffled)._centred(shuffled)
        return cls(name, rows, kernel, schema, columns)

    def pullbacks(self, expression: Expr) -> dict[Expr, Pullback]:
        """Return the ways back from the leaves of the kernel's expression to the data as given."""
        found = pullbacks(self.kernel, self.rows, expression)
        if not self.columns:
            return found
        slopes = np.hstack([self._slopes(column) for column in self.columns])
        ((leaf, to_points),) = found.items()
        return {leaf: lambda pair, gradient: to_points(pair, gradient) * slopes}

    def _slopes(self, column: Encoded) -> Floats:
        """Return the slopes of a column's `points` in its values, which are 0 where they're cut."""
        values: Any = column.column
        encoder = column.encoder
        if (
            not isinstance(encoder, NumberEncoder | VectorEncoder)
            or not np.isfinite(values.values).all()
        ):
            raise InputError(
                f"{self.name} requires a gradient, so all its values must be finite numbers."
            )
        if isinstance(encoder, VectorEncoder):
            return np.asarray(2 * (np.abs(encoder.points(values)) < 4) / encoder.scale)
        halves = values.values[:, None] / 2
        within = (encoder.low <= halves) & (halves <= encoder.high)
        return np.asarray(within / (2 * (encoder.high - encoder.low or 1.0) * encoder.spread))

    def like(self, data: Any) -> Rows:
        """Read other rows of the same variable, in the way that its own were read."""
        data = [data] if np.isscalar(data) else data
        if self.schema is None:
            return as_rows(data, "points")
        found = self.schema.apply(from_memory(data, "points"))
        columns = [Encoded.of(c.name, found[c.name], c.encoder) for c in self.columns]
        return as_rows(points(columns, VALUES), "points")


def pair(
    x: Any, y: Any, kernel_x: Any, kernel_y: Any, least: int
) -> tuple[KernelVariable, KernelVariable]:
    """Read two variables with fixed seeds, so that an estimate is the same every time."""
    first = KernelVariable.of(x, kernel_x, "x", np.random.default_rng(0))
    second = KernelVariable.of(y, kernel_y, "y", np.random.default_rng(0))
    check_rows({"x": len(first.rows), "y": len(second.rows)}, least)
    return first, second
