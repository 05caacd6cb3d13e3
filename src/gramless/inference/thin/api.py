"""`thin`: which few rows best stand for a table?"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gramless.columns.base import Column, Encoded
from gramless.columns.category import CategoryEncoder
from gramless.columns.schema import Roles, Schema
from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Ints, Seed
from gramless.engine.backends import check_backend
from gramless.engine.schedule import in_parallel, serial_blas
from gramless.features.landmarks import points_of
from gramless.inference.thin.herding import Herd, herd
from gramless.inference.thin.result import Coreset
from gramless.sources import entrance
from gramless.sources.options import ReadOptions, spell_out_reading
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table, concat

_LEAST_SAMPLE, _SAMPLE_A_PICK = 2**16, 64
"""A large table is stood for by a random sample of at least this many rows, and of this many for
each that is picked. The sample's own error then adds at most 1/64 of that of random picks."""


@spell_out_reading
def thin(
    table: Any,
    rows: int,
    rng: Seed = None,
    *,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    categorical: Iterable[str] = (),
    backend: str = "auto",
    **reading: Any,
) -> Coreset:
    """Choose the rows that best stand for a table, by kernel herding.

    The chosen rows have a far smaller MMD to the table than a random sample has, so their means,
    shares and relations are closer to the table's. A large table is streamed, and only a random
    sample of it is kept: 65,536 rows, or 64 for each that is asked for. Beyond that reading, time
    and memory are linear in `rows`.

    Parameters
    ----------
    table : table
        Any source that `compare` takes. Row keys are set aside, and dates count as numbers.
    rows : int
        How many rows to choose, up to all of them.
    rng : int or numpy.random.Generator, optional
        The source of randomness. With None, each call differs.
    include, exclude, categorical : list of str, optional
        Row keys to use, columns to leave out of the choice, and columns to read as categories.
    decimal, date_order, encoding, skip, sheet, table_name, query, na : optional
        How to read a file or a database, as for `compare`.
    backend : {"auto", "numba", "numpy", "triton", "dask"}, default "auto"
        Where kernel sums run, as for `mmd`.

    Returns
    -------
    Coreset
        Its `indices` are the positions of the rows, as for ``frame.iloc[indices]``.

    Raises
    ------
    InputError
        If the table can't be read, has fewer than `rows` rows, or has no column to choose by.

    References
    ----------
    .. [1] Y. Chen, M. Welling and A. Smola, "Super-samples from kernel herding", UAI, 2010.
    .. [2] R. Dwivedi and L. Mackey, "Kernel thinning", JMLR 25, 2024. The exchange of single rows
       is the last step of its method.

    Examples
    --------
    >>> plans = np.array(["basic"] * 600 + ["pro"] * 300 + ["team"] * 100)
    >>> chosen = thin({"plan": plans}, 10, rng=0)
    >>> np.unique(plans[chosen.indices], return_counts=True)[1]
    array([6, 3, 1])
    """
    count, generator = checks.whole("`rows`", rows), checks.generator(rng)
    check_backend(backend)
    (options,) = ReadOptions.each(1, **reading)
    source = entrance.open_source(table, "the table", options, backend)
    if count > (total := len(source)):
        raise InputError(f"`rows` is {count:,}, but {source.name} has only {total:,}.")
    size = min(total, max(_LEAST_SAMPLE, _SAMPLE_A_PICK * count))
    positions = np.sort(generator.choice(total, size, replace=False))
    sample = _rows_at(source, positions)
    roles = Roles.of(include, exclude, categorical).spelt_as(sample.columns)
    roles.check(sample.columns, sample.name)
    schema = Schema.fit([sample], roles, times=True)
    if not schema.fields:
        raise InputError(" ".join(["No column is left to choose rows by.", *schema.notices]))

    order, columns = generator.permutation(size), schema.apply(sample)
    with serial_blas():
        encoded = in_parallel(lambda name: _encoded(name, columns[name]), sorted(columns))
        if varying := [column for column in encoded if column.encoder.varies]:
            found = herd(points_of(varying)[order], count, backend)
        else:
            found = Herd(np.arange(count), 0.0, 0.0)
    chosen = np.sort(order[found.picks])
    return Coreset(
        indices=positions[chosen],
        table_rows=total,
        mmd=found.mmd + found.variance * (1 / size - 1 / total),
        random_mmd=found.variance * (1 / count - 1 / total),
        columns=list(columns),
        notices=schema.notices,
        _chosen=sample.take(chosen),
    )


def _encoded(name: str, column: Column) -> Encoded:
    """Encode a column with a flag for every common label, so that each keeps its share."""
    encoder = column.fit_encoder()
    if isinstance(encoder, CategoryEncoder):
        encoder = replace(encoder, flags=encoder.cells.common or 1)
    return Encoded.of(name, column, encoder)


def _rows_at(source: Table | Dataset, positions: Ints) -> Table:
    """Return the rows at some rising positions. A dataset is read a batch at a time."""
    if isinstance(source, Table):
        return source.take(positions)

    def of_run(batches: Iterator[tuple[int, Table]]) -> list[Table]:
        parts = []
        for start, batch in batches:
            first, last = positions.searchsorted([start, start + len(batch)])
            parts.append(batch.take(positions[first:last] - start))
        return parts

    parts = [part for run in source.map(of_run) for part in run]
    return concat(source.name, parts).noting(*source.notices)
