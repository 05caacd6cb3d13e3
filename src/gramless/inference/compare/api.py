"""`compare`: did this table change, where, and by how much?"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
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
from gramless.inference.compare.in_memory import ComparisonRun
from gramless.inference.compare.pooling import Pooled, pool
from gramless.inference.compare.result import Comparison, decided
from gramless.resampling import evidence, units
from gramless.resampling.permutation import Labellings
from gramless.sources import entrance, names
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

LEAST_ALPHA = 1e-4
"""The smallest p-value that 9,999 permutations give, which is the most that `compare` draws."""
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
    strict: bool = False,
    tolerances: Mapping[str, float] | None = None,
) -> Comparison:
    """Test whether two tables come from one distribution, and explain how they differ.

    Columns are matched by name. Numbers, categories, text, embeddings and missing values need no
    preparation. If nothing changed, the chance of `reject` is at most `alpha`, at any sizes.

    Parameters
    ----------
    before, after : table
        Each is a pandas, Polars, Arrow or Dask frame, an array, a dict of columns, or an address: a
        file (CSV, JSON Lines, Parquet, a spreadsheet, .npy, SQLite or DuckDB), a folder, a Delta
        table, a glob, or an s3:// or postgresql:// URL.
    alpha : float, default 0.05
        The chance of a false alarm, from 0.0001 up.
    rng : int or numpy.random.Generator, optional
        The source of randomness. With None, each call differs.
    groups : str or pair of arrays, optional
        For rows that come in groups, the column that names each row's group, or an array of labels
        for each table. Whole groups are then permuted.
    ordered : bool, default False
        Whether the rows are in time order, so that neighbours may be alike. Stretches of rows are
        then permuted, and the level is approximate. It can't be combined with `groups`.
    tolerance : float, optional
        Reject only if more than this share of rows surely differs. 0.02 means 2%. A difference
        isn't excused if there are too few rows or groups to have shown a larger one.
    include : list of str, optional
        Row keys, dates or times to compare, which are otherwise set aside.
    exclude : list of str, optional
        Columns to leave out.
    categorical : list of str, optional
        Columns to compare as categories, whatever they hold.
    exact : bool, default False
        Whether to visit every pair of rows even past 20,000 rows in all, in quadratic time. The
        p-value is valid either way.
    decimal, encoding : str, optional
        A file's decimal mark ("." or ",") and its encoding. Both are detected by default.
    skip : int, optional
        The number of lines above a file's header, which is detected by default.
    sheet : str or int, optional
        The sheet of a spreadsheet, by name or by number from 1. The default is the first visible
        one that isn't a small cover sheet.
    table_name, query : str, optional
        The table to read from a database, or else a SELECT statement. A database with a single
        table needs neither.
    na : list of str, optional
        The spellings of a missing value in a text file or a sheet, in any case. They replace the
        usual ones, such as NA and null. Numbers match by value. An empty cell is always missing.
    backend : {"auto", "numba", "numpy", "triton", "dask"}, default "auto"
        Where kernel sums run: compiled on all cores, in plain NumPy, on an NVIDIA GPU, or on the
        current Dask cluster. "auto" chooses among the first three by the size of the job.
    strict : bool, default False
        Whether to reject also for a changed schema, a collapsed number of rows, repeated rows or
        keys, and dates that became constant or implausible.
    tolerances : dict, optional
        A tolerance for each of some columns, which takes the place of `tolerance` for them.

    Returns
    -------
    Comparison
        The verdict, what changed, and by how much. Print it for a summary.

    Raises
    ------
    InputError
        If a table can't be read or has under 2 rows, no column is left to compare, or an argument
        is invalid.

    Notes
    -----
    Each of `decimal`, `encoding`, `skip`, `sheet`, `table_name` and `query` is one value for both
    tables, or a pair with one for each.

    Time and memory are linear in the number of cells, past 20,000 rows. Folders, globs, databases,
    Dask frames and files over 200 MB are streamed, and need not fit in memory, unless `groups` or
    `exact` is set.

    Examples
    --------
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
    own = _checks.tolerances(tolerances)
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
    reading[0].refuse_unused()
    by_arrays = groups is not None and not isinstance(groups, str | int)
    roles = Roles.of(include, exclude, categorical, units.GROUPS if by_arrays else groups)
    count = min(max(999, ceil(5 / alpha) - 1), 9999)

    def run(sides: list[Table | Dataset], roles: Roles, labels: Any) -> ComparisonRun:
        with serial_blas():
            if groups is None and not exact and (large := _if_large(sides)):
                return streamed.test(large, roles, ordered, count, generator, backend)
            pooled = _pooled(sides, roles, labels)
            entrance.release(sides)
            return in_memory.test(pooled, ordered, exact, count, generator, backend)

    def explained(found: ComparisonRun) -> Comparison:
        dependent = ordered or groups is not None
        return _explained(found, alpha, tolerance, dependent, int(generator.integers(2**63)))

    result = explained(found := run(sides, roles, groups if by_arrays else None))
    for name in own:
        names.require(name, found.pooled.compared, "`tolerances`", "the comparison")

    def without_them() -> Comparison:
        rest = Roles(
            [n for n in roles.include if n not in own],
            [*roles.exclude, *own],
            [n for n in roles.categorical if n not in own],
            roles.groups,
        )
        return explained(run(sides or list(found.pooled.tables), rest, None))

    tolerated = result.pvalue <= alpha and _is_tolerated(result, own, without_them)
    return decided(replace(result, strict=bool(strict), tolerances=own, tolerated=tolerated))


def _is_tolerated(
    result: Comparison, own: Mapping[str, float], without_them: Callable[[], Comparison]
) -> bool:
    """Judge each column that has a tolerance by it, and the others by a test of their own."""
    overall = result.tolerance or 0
    if not own:  # A witness that sees only one column may be the sharper one.
        plain = any(one.effect.total_variation > overall for one in result.column_changes)
        return bool(overall) and not plain and result.effect.is_within(overall)
    changed = [change for change in result.column_changes if change.column in own]
    if not all(change.effect.is_within(own[change.column]) for change in changed):
        return False
    # A broken relation shows in no column, so the whole must stay within the sum of its parts.
    if result.effect.total_variation > overall + sum(own.values()):
        return False
    if set(result._explanation.pooled.compared) <= own.keys():
        return result.effect.is_within(min(overall + sum(own.values()), 0.5))
    rest = without_them()
    return rest.pvalue > rest.alpha or _is_tolerated(rest, {}, without_them)


def _pooled(sides: Sequence[Table | Dataset], roles: Roles, groups: Any) -> Pooled:
    tables = [entrance.read(side, "") for side in sides]
    first, second = tables if groups is None else _with_groups(tables, groups)
    return pool(first, second, roles)


def _if_large(sides: Sequence[Table | Dataset]) -> list[Dataset] | None:
    """Return both sides as datasets if they should be streamed, and otherwise None."""
    if all(isinstance(side, Table) for side in sides) or min(map(len, sides)) < 2:
        return None
    both = list(map(Dataset.of, sides))
    return both if sum(map(len, both)) > streamed.sample_size(both) else None


def _explained(
    found: ComparisonRun, alpha: float, tolerance: float | None, dependent: bool, seed: int
) -> Comparison:
    pooled, design, order, unit_of_row, columns, panels, findings, exact, notices = found
    pvalue = evidence.pvalue(findings.statistics)
    bins = findings.counts, design.labels[0] > 0, dependent
    explanation = Explanation(
        pooled, order, columns, panels, unit_of_row[order], alpha, seed, *bins
    )
    level = alpha * (pvalue <= alpha)  # Nothing is named unless the whole test finds a change.
    named = {k: p for k, p in enumerate(findings.column_pvalues.tolist()) if p <= level}
    with serial_blas():
        changes = describe.columns(named, explanation)
        links = [link for link in findings.links if link.pvalue <= level]
        pairs = describe.pairs(links, explanation, [change.column for change in changes])
    return Comparison(
        statistic=float(findings.statistics[0]),
        pvalue=pvalue,
        reject=pvalue <= alpha,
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
        problems=pooled.problems,
    )


def _too_few(design: Labellings, alpha: float) -> list[str]:
    """Return a notice if there are so few distinct labellings that no p-value can reach `alpha`.

    Swapping the two samples changes no statistic, so it counts as the observed labelling.
    """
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
