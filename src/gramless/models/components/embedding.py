"""Components of every row of a table, in time linear in its rows."""

import numpy as np

from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.kinds import kind_of
from gramless.columns.parser import ColumnParser, read_as
from gramless.columns.schema import Roles
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.models.components.kernel_pca import KernelPCA
from gramless.models.relevance import changes
from gramless.sources.names import require
from gramless.sources.table import Table

_MOST_FITTED_ROWS = 20_000
"""A round figure that bounds the fit's quadratic time. Further rows are only projected."""


def embed(model: KernelPCA, table: Table, roles: Roles) -> Floats:
    """Fit the model on a sample of the table, and return the components of every row."""
    roles.check(table.columns, table.name)
    model._roles = roles
    rows, kernel = model._first_rows(table, least=max(2, model.n_components))
    if len(rows) <= _MOST_FITTED_ROWS:
        return model._decompose(rows, kernel)
    some = np.random.default_rng(model.rng).permutation(len(rows))[:_MOST_FITTED_ROWS]
    model._decompose(rows.take(some), kernel)
    return model._project(rows)[0]


def drivers_of(model: KernelPCA) -> list[dict[str, float]]:
    """Return each column's share of how much each component moves, the greatest first."""
    assert model._design is not None
    names = [field.name for field in model._design.fields]
    each = changes(model._function, names).T[:-1]  # The last output is a row's mean similarity.
    shares = (zip(names, (own / (own.sum() or 1)).tolist(), strict=True) for own in each)
    return [dict(sorted(own, key=lambda pair: -pair[1])) for own in shares]


def colours(table: Table, name: str) -> Column:
    """Read the column that colours a plot: as numbers if it has many, or else as categories."""
    require(name, table.columns, "`color`", table.name)
    sides = [ColumnParser.of(table, name)]
    if (kind := kind_of(sides)).form == "vector":
        raise InputError(f"{sides[0].where} holds {kind.kind}s, which can't be colours.")
    column: Column = read_as(
        kind if kind.form == "scalar" and sides[0].distinct > 10 else Categories, sides
    )
    return column
