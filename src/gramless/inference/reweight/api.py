"""`reweight`: which weights make one table look like another?"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gramless.columns.base import Encoded
from gramless.columns.schema import Roles
from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats, Ints, Seed
from gramless.common.wording import listed, percent
from gramless.engine.backends import check_backend
from gramless.engine.gram import Gram
from gramless.engine.schedule import serial_blas
from gramless.explain.density_ratio import DensityRatio
from gramless.features.landmarks import points_of
from gramless.inference.compare.pooling import Pooled, pool
from gramless.inference.reweight import matching, overlap
from gramless.inference.reweight.result import Reweighting
from gramless.kernels import Gaussian
from gramless.kernels._rows import Rows
from gramless.sources import entrance
from gramless.sources.options import ReadOptions, spell_out_reading

_MEASURED_ROWS = 2**14
"""The rows of each table on which the MMD is measured, which then takes under a second."""
_LEAST_MATCHED = 0.05
"""If less of the target resembles the table, the two don't overlap. It is a round figure."""


@spell_out_reading
def reweight(
    table: Any,
    target: Any,
    rng: Seed = None,
    *,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    categorical: Iterable[str] = (),
    backend: str = "auto",
    **reading: Any,
) -> Reweighting:
    """Give the rows of a table weights that make it look like a target, by kernel mean matching.

    The weights start as the ratio of the two densities, which a kernel logistic regression
    estimates. They then move as little as they can, in relative entropy, to bring the table's mean
    embedding close to the target's. Time and memory are linear in the rows.

    Parameters
    ----------
    table, target : table
        Any sources that `compare` takes. Both are read whole, and the columns that both have are
        matched. Row keys, dates and times are set aside.
    rng : int or numpy.random.Generator, optional
        The source of randomness. With None, each call differs.
    include, exclude, categorical : list of str, optional
        Keys or dates to match too, columns to leave out, and columns to read as categories.
    decimal, date_order, encoding, skip, sheet, table_name, query, na : optional
        How to read a file or a database, as for `compare`.
    backend : {"auto", "numba", "numpy", "triton", "dask"}, default "auto"
        Where kernel sums run, as for `mmd`.

    Returns
    -------
    Reweighting
        The `weights`, the effective number of rows, and the MMD before and after. It also counts
        the rows of the target that nothing resembles, which the weights leave out.

    Raises
    ------
    InputError
        If a table can't be read, they share no column, or next to no rows of the two are alike.

    References
    ----------
    .. [1] J. Huang, A. Smola, A. Gretton, K. Borgwardt and B. Schölkopf, "Correcting sample
       selection bias by unlabeled data", NIPS 19, 2007.
    .. [2] J. Hainmueller, "Entropy balancing for causal effects", Political Analysis 20(1), 2012.

    Examples
    --------
    >>> sample = {"plan": ["basic"] * 800 + ["pro"] * 200}
    >>> result = reweight(sample, {"plan": ["basic", "pro"] * 500}, rng=0)
    >>> result.weights[[0, -1]].round(1), round(result.effective_rows, -1)
    (array([0.6, 2.5]), 640.0)
    """
    generator = checks.generator(rng)
    check_backend(backend)
    first, second = ReadOptions.each(2, **reading)
    tables = entrance.read(table, "the table", first), entrance.read(target, "the target", second)
    first.refuse_unused()
    known = {**tables[0].columns, **tables[1].spelt_as(tables[0].columns).columns}
    pooled = pool(*tables, Roles.of(include, exclude, categorical).spelt_as(known))
    old, new = np.flatnonzero(~pooled.second), np.flatnonzero(pooled.second)
    notices = list(pooled.schema.notices)
    if lone := [*pooled.removed, *pooled.added]:
        notices.append(f"Not matched, as only one table has them: {listed(lone)}.")
    if not (columns := pooled.encoded):
        return Reweighting(np.ones(len(old)), 0.0, 0.0, np.zeros(0, int), pooled.compared, notices)

    with serial_blas():
        ratio = DensityRatio.fit(columns, old, new, generator)
        unmatched = _unmatched(pooled, ratio, notices)
        weights = matching.matched(columns, ratio.weights, new[~unmatched], generator)
        before, after = _discrepancies(columns, weights, new, generator, backend)
    return Reweighting(weights, before, after, np.flatnonzero(unmatched), pooled.compared, notices)


def _unmatched(pooled: Pooled, ratio: DensityRatio, notices: list[str]) -> Bools:
    """Return which of the target's rows nothing resembles, and add a notice of them."""
    found = overlap.unmatched(pooled.encoded, ratio)
    if not found:
        return np.zeros(len(ratio.at_new), bool)
    rows: Bools = np.logical_or.reduce(list(found.values()))
    names = sorted(filter(None, found), key=lambda name: -found[name].sum())
    table, target = (own.name for own in pooled.tables)
    said = f"{rows.sum():,} rows of {target} ({percent(rows.mean())}) are like no row of {table}"
    if names:
        own = np.logical_or.reduce([found[name] for name in names]).sum()
        some = f"{own:,} of them " * bool(own < rows.sum())
        said += f", {some}for their values of {listed(names, 3)}"
    if rows.mean() > 1 - _LEAST_MATCHED:
        raise InputError(
            f"{said}. No weights can make up for that. Leave columns out with `exclude`."
        )
    notices.append(f"{said}. The weights match only the others.")
    return rows


def _discrepancies(
    columns: Sequence[Encoded], weights: Floats, new: Ints, rng: np.random.Generator, backend: str
) -> tuple[float, float]:
    """Return the squared MMD from the first rows to the `new`, without weights and with them."""
    old, new = (rng.permutation(own)[:_MEASURED_ROWS] for own in (len(weights), new))
    rows = Rows(points_of([column.take(np.r_[old, new]) for column in columns]).astype(float))
    shares = np.full(len(old), 1 / len(old)), weights[old] / weights[old].sum()
    signed = np.array([np.r_[own, np.full(len(new), -1 / len(new))] for own in shares])
    kernel = Gaussian()._fitted(rows)._express(rows)
    gram = Gram([kernel], slice(0, len(rows)), backend=backend, rough=True)
    witnesses = gram.bin_products([signed], np.array([0, len(rows)]))[0][0]
    before, after = (witnesses * signed).sum(axis=1).clip(0).tolist()
    return before, after
