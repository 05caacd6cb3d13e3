"""`compare`: did this table change, where, and by how much?"""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

import numpy as np

from gramless import _checks
from gramless._errors import InputError
from gramless._types import Seed
from gramless.columns.schema import Roles
from gramless.engine.backends import check_backend
from gramless.engine.schedule import serial_blas
from gramless.inference.compare import in_memory, streamed
from gramless.inference.compare.explain import describe
from gramless.inference.compare.explain.explanation import Explanation
from gramless.inference.compare.in_memory import Tested
from gramless.inference.compare.pooling import pool
from gramless.inference.compare.result import Comparison
from gramless.resampling import evidence, units
from gramless.resampling.permutation import Labellings
from gramless.sources import entrance
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

LEAST_ALPHA = 1e-4
TOO_FEW = "There are too few independent rows or groups"


def compare(
    before: Any,
    after: Any,
    alpha: float = 0.05,
    rng: Seed = None,
    *,
    groups: Any = None,
    ordered: bool = False,
    tolerance: float | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    categorical: Iterable[str] = (),
    exact: bool = False,
    decimal: str | Sequence[str] | None = None,
    encoding: str | Sequence[str] | None = None,
    skip: int | Sequence[int] | None = None,
    sheet: str | int | Sequence[str | int] | None = None,
    table_name: str | Sequence[str] | None = None,
    query: str | Sequence[str] | None = None,
    na: Iterable[str] | None = None,
    backend: str = "auto",
) -> Comparison:
    """Test whether two tables come from one distribution, and explain how they differ.

    Each table is a pandas, Polars or Arrow frame, an array, a dict of columns or a file's path.
    A folder, a glob or a Dask data frame is streamed, and need not fit in memory.
    Columns are matched by name. Numbers, categories, text, embeddings and missing values need no
    preparation. If nothing changed, the chance of `reject` is at most `alpha`, at any sizes.

    Args:
        groups: For rows that come in groups, the column that names the group, or a pair of arrays.
        ordered: The rows are in time order, and neighbours may be alike.
        tolerance: Reject only if more than this share of rows surely differs.
        include: Row keys, dates or times to compare, which are otherwise set aside.
        exclude: Columns to leave out.
        categorical: Columns to compare as categories, whatever they hold.
        exact: Visit every pair of rows even in large tables, in quadratic time.
        decimal, encoding, skip: A file's decimal mark, encoding, and lines above its header.
            Each is one value, or a pair with one for each table.

    Time and memory are linear in the number of cells, past 20,000 rows.

    >>> import numpy as np
    >>> age, pay = np.random.default_rng(0).normal(size=(2, 2, 300))
    >>> compare({"age": age[0], "pay": pay[0]}, {"age": age[1], "pay": pay[1] + 1}, rng=0)
    Comparison(pvalue=0.001, reject=True, changed_columns=['pay'])
    """
    alpha, generator = _checks.share("alpha", alpha), _checks.generator(rng)
    if alpha < LEAST_ALPHA:
        raise InputError(f"alpha must be at least {LEAST_ALPHA:g}, but is {alpha:g}.")
    if tolerance is not None:
        tolerance = _checks.share("tolerance", tolerance, or_zero=True)
    units.check_choice(groups, ordered)
    check_backend(backend)

    reading = ReadOptions.each(
        2,
        na,
        decimal=decimal,
        encoding=encoding,
        skip=skip,
        sheet=sheet,
        table_name=table_name,
        query=query,
    )
    sides = [
        entrance.open_source(data, name, options, backend)
        for data, name, options in zip((before, after), ("before", "after"), reading, strict=True)
    ]
    by_arrays = groups is not None and not isinstance(groups, str | int)
    roles = Roles.of(include, exclude, categorical, units.GROUPS if by_arrays else groups)
    count = min(max(999, ceil(5 / alpha) - 1), 9999)
    with serial_blas():
        if groups is None and not exact and (large := _if_large(sides)):
            found = streamed.test(large, roles, ordered, count, generator, backend)
        else:
            tables = [entrance.read(side, "") for side in sides]
            first, second = _with_groups(tables, groups) if by_arrays else tables
            pooled = pool(first, second, roles)
            found = in_memory.test(pooled, ordered, exact, count, generator, backend)
    return _explained(found, alpha, tolerance, int(generator.integers(2**63)))


def _if_large(sides: Sequence[Table | Dataset]) -> list[Dataset] | None:
    if all(isinstance(side, Table) for side in sides) or min(map(len, sides)) < 2:
        return None
    both = list(map(Dataset.of, sides))
    return both if sum(map(len, both)) > streamed.sample_size(both) else None


def _explained(found: Tested, alpha: float, tolerance: float | None, seed: int) -> Comparison:
    pooled, design, order, unit_of_row, columns, panels, findings, exact, notices = found
    pvalue = evidence.pvalue(findings.statistics)
    explanation = Explanation(pooled, order, columns, panels, unit_of_row[order], alpha, seed)
    level = alpha * (pvalue <= alpha)  # Nothing is named unless the whole test finds a change.
    named = zip(columns, findings.column_pvalues.tolist(), strict=True)
    with serial_blas():
        changes = describe.columns(
            [(c, p) for c, p in named if p <= level], explanation.second, pooled.owners
        )
        links = [link for link in findings.links if link.pvalue <= level]
        pairs = describe.pairs(links, columns, explanation.second, [c.column for c in changes])
    tolerated = bool(tolerance and level and explanation.effect.total_variation <= tolerance)
    return Comparison(
        statistic=float(findings.statistics[0]),
        pvalue=pvalue,
        reject=pvalue <= alpha and not tolerated,
        alpha=alpha,
        tolerance=tolerance,
        exact=exact,
        column_changes=changes,
        changed_pairs=pairs,
        added_columns=pooled.added,
        removed_columns=pooled.removed,
        retyped_columns=pooled.retyped,
        set_aside_columns=list(pooled.schema.set_aside),
        notices=[*pooled.schema.notices, *notices, *_too_few(design, alpha)],
        null_distribution=findings.statistics[1:],
        _explanation=explanation,
    )


def _too_few(design: Labellings, alpha: float) -> list[str]:
    """Swapping the two samples changes no statistic, so it counts as the observed labelling."""
    agreeing = (design.labels == design.labels[0]).mean(axis=1)
    if np.mean((agreeing == 1) | (agreeing == 0)) <= alpha:
        return []
    return [f"{TOO_FEW} for any p-value to reach {alpha:g}."]


def _with_groups(tables: list[Table], groups: Any) -> list[Table]:
    if not isinstance(groups, tuple | list) or len(groups) != 2 or any(map(np.isscalar, groups)):
        raise InputError(
            "groups must be one column's name, or a pair of arrays: one for each table."
        )
    return [units.with_groups(t, own, len(t)) for t, own in zip(tables, groups, strict=True)]
