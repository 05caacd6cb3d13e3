"""Components of every row of a table, in time linear in its rows."""

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats
from gramless.models.components.kernel_pca import KernelPCA
from gramless.tables.columns import Column, Numbers, Table
from gramless.tables.kinds import Reading, common_kind
from gramless.tables.pooling import Roles, require_column

_MOST_FITTED_ROWS = 20_000


def embed(model: KernelPCA, table: Table, roles: Roles) -> Floats:
    """The model is fitted on a sample, which settles its leading components."""
    roles.check(table.columns, table.name)
    model._roles = roles
    rows, kernel = model._first_rows(table, least=max(2, model.n_components))
    if len(rows) <= _MOST_FITTED_ROWS:
        return model._decompose(rows, kernel)
    some = np.random.default_rng(model.rng).permutation(len(rows))[:_MOST_FITTED_ROWS]
    model._decompose(rows.take(some), kernel)
    return model._project(rows)[0]


def colours(table: Table, name: str) -> Column:
    """Numbers if it has many, and otherwise categories."""
    require_column(name, table.columns, "--color", table.name)
    reading = Reading(name, table)
    if (kind := common_kind([reading])) == "vector":
        raise InputError(f"{reading.where} holds vectors, which can't be colours.")
    column = reading.convert(kind)
    many = isinstance(column, Numbers) and len(np.unique(column.values)) > 10
    return column if many else reading.convert("category")
