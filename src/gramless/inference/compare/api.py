"""`compare`: did this table change, where, and by how much?"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from gramless import _checks
from gramless._errors import InputError
from gramless._types import Seed
from gramless.engine.backends import check_backend
from gramless.engine.schedule import serial_blas
from gramless.inference import evidence
from gramless.inference.compare import describe, streamed, tested
from gramless.inference.compare.explanation import Explanation
from gramless.inference.compare.result import Comparison
from gramless.inference.compare.tested import Tested
from gramless.inference.permutation import Labellings
from gramless.tables import datasets, frames, pooling
from gramless.tables.columns import Table, plain_name, plain_names
from gramless.tables.datasets import Dataset
from gramless.tables.dialect import Dialect

LEAST_ALPHA = 1e-4
TOO_FEW = "There are too few independent rows or groups"
_GROUPS = "the groups"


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
    if ordered and groups is not None:
        raise InputError("Use --groups or --ordered, not both. A group's rows may be in any order.")
    check_backend(backend)

    dialects = Dialect.each(2, decimal=decimal, encoding=encoding, skip=skip)
    sides = [
        datasets.load(data, name, dialect, backend)
        for data, name, dialect in zip((before, after), ("before", "after"), dialects, strict=True)
    ]
    by_arrays = groups is not None and not isinstance(groups, str | int)
    roles = pooling.Roles(
        plain_names(include),
        plain_names(exclude),
        plain_names(categorical),
        _GROUPS if by_arrays else _name(groups),
    )
    count = min(max(999, ceil(5 / alpha) - 1), 9999)
    with serial_blas():
        if groups is None and not exact and (large := _if_large(sides)):
            found = streamed.test(large, roles, ordered, count, generator, backend)
        else:
            tables = list(map(datasets.whole, sides))
            first, second = _with_groups(tables, groups) if by_arrays else tables
            pooled = pooling.pool(first, second, roles)
            found = tested.in_memory(pooled, ordered, exact, count, generator, backend)
    return _explained(found, alpha, tolerance, int(generator.integers(2**63)))


def _if_large(sides: Sequence[Table | Dataset]) -> list[Dataset] | None:
    if all(isinstance(side, Table) for side in sides) or min(map(len, sides)) < 2:
        return None
    both = list(map(Dataset.of, sides))
    return both if sum(map(len, both)) > streamed.sample_size(both) else None


def _explained(found: Tested, alpha: float, tolerance: float | None, seed: int) -> Comparison:
    pooled, design, order, units, columns, panels, findings, exact, notices = found
    pvalue = evidence.pvalue(findings.statistics)
    explanation = Explanation(pooled, order, columns, panels, units[order], alpha, seed)
    level = alpha * (pvalue <= alpha)  # Nothing is named unless the whole test finds a change.
    named = zip(columns, findings.column_pvalues.tolist(), strict=True)
    with serial_blas():
        changes = describe.columns([(c, p) for c, p in named if p <= level], explanation.second)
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
        set_aside_columns=list(pooled.set_aside),
        notices=[*pooled.notices, *notices, *_too_few(design, alpha)],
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
    grouped = []
    for table, labels in zip(tables, groups, strict=True):
        column = frames.as_column(labels, "groups")
        if len(column) != len(table):
            raise InputError(f"{table.name} has {len(table):,} rows, and {len(column):,} groups.")
        grouped.append(replace(table, columns={**table.columns, _GROUPS: column}))
    return grouped


def _name(column: object) -> str | None:
    return None if column is None else plain_name(column)
