"""Comparisons between the groups into which one column divides a table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gramless import _checks
from gramless._errors import InputError
from gramless._types import Seed
from gramless._wording import listed
from gramless.columns.category import Categories
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Field, na_notices
from gramless.inference.compare.api import LEAST_ALPHA, compare
from gramless.inference.compare.gate import decided
from gramless.inference.compare.result import Comparison
from gramless.sources import entrance
from gramless.sources.names import plain_name, plain_names, require
from gramless.sources.options import PER_TABLE, ReadOptions
from gramless.sources.table import Table

MAX_GROUPS = 50
"""A round limit, chosen by judgement: each group costs a comparison of the whole table."""


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison:
    """The outcome of `compare_by`. Print it for a summary.

    Attributes
    ----------
    by : str
        The column that divides the table.
    groups : dict
        The `Comparison` of each group, as `after`, with the rest of the table, as `before`. Of two
        groups, only the second is there.
    pvalue : float
        The p-value for the hypothesis that all the groups come from one distribution.
    reject : bool
        Whether any group's comparison rejects.
    notices : list of str
        The notices of all the comparisons.

    Examples
    --------
    >>> import gramless as gl
    >>> table = {"shop": ["a", "b"] * 50, "sales": [1, 9, 2, 8] * 25}
    >>> gl.compare_by(table, "shop", rng=0).groups["b"].changed_columns
    ['sales']
    """

    by: str
    groups: dict[str, Comparison]

    @property
    def pvalue(self) -> float:
        """The least p-value of any group, times the number of groups."""
        return min(1.0, len(self.groups) * min(one.pvalue for one in self.groups.values()))

    @property
    def reject(self) -> bool:
        """Whether any group's comparison rejects."""
        return any(one.reject for one in self.groups.values())

    @property
    def notices(self) -> list[str]:
        """The notices of all the comparisons, each given once."""
        return list(dict.fromkeys(n for one in self.groups.values() for n in one.notices))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON of the group that stands out most, with a verdict for all the groups."""
        each = {name: result.to_dict() for name, result in self.groups.items()}
        first = min(each, key=lambda name: (each[name]["pvalue"], -each[name]["effect"]["auc"]))
        named = (name for group in (first, *each) for name in each[group]["changed_columns"])
        return each[first] | {
            "pvalue": self.pvalue,
            "alpha": len(each) * each[first]["alpha"],
            "reject": self.reject,
            "changed_columns": list(dict.fromkeys(named)),
            "by": self.by,
            "group": first,
            "groups": each,
        }

    def to_html(self) -> str:
        """Return the report as the text of one offline page, which opens with a table of groups."""
        from gramless.report.compare.html import page

        return page(list(self.groups.values()))

    def to_markdown(self) -> str:
        """Return the table of the groups as Markdown."""
        from gramless.report.compare.markdown import of_groups

        return of_groups(self)

    def _repr_html_(self) -> str:
        from gramless.report.compare.html import in_notebook

        return in_notebook(*self.groups.values())

    def __str__(self) -> str:
        from gramless.report.compare.text import of_all
        from gramless.report.lines import plain

        return plain(of_all(list(self.groups.values())), self.notices)

    def __repr__(self) -> str:
        differing = [name for name, one in self.groups.items() if one.reject]
        verdict = f"pvalue={self.pvalue:.3g}, reject={self.reject}"
        return f"GroupComparison({verdict}, differing={differing})"


def compare_by(
    table: Any, by: str, alpha: float = 0.05, rng: Seed = None, **options: Any
) -> GroupComparison:
    """Compare each group of a table with the rest of it.

    Of two groups only the second is compared. More groups share `alpha` equally (Bonferroni).

    Parameters
    ----------
    table : table
        Any table that `compare` takes. It is read into memory.
    by : str
        A column with 2 to 50 values, which divides the rows into groups.
    alpha : float, default 0.05
        The chance of a false alarm in any group.
    rng : int or numpy.random.Generator, optional
        The source of randomness. With None, each call differs.
    **options
        Any other arguments of `compare`. `groups` must be the name of a column.

    Returns
    -------
    GroupComparison
        The comparison of each group, and a verdict for all of them.

    Raises
    ------
    InputError
        If `by` has too few or too many values, or for any of the reasons of `compare`.

    Examples
    --------
    >>> table = {"shop": ["a", "b"] * 50, "sales": [1, 9, 2, 8] * 25}
    >>> compare_by(table, "shop", rng=0)
    GroupComparison(pvalue=0.001, reject=True, differing=['b'])
    """
    reading = {name: options.pop(name) for name in (*PER_TABLE, "na") if name in options}
    loaded = entrance.read(table, "table", ReadOptions.each(1, **reading)[0])
    alpha, by = _checks.share("alpha", alpha), plain_name(by)
    return GroupComparison(by, _each_group(loaded, by, alpha, rng=rng, **options))


def _each_group(table: Table, by: str, alpha: float, **options: Any) -> dict[str, Comparison]:
    require(by, table.columns, "`by`", table.name)
    sides = [ColumnParser.of(table, by)]
    column: Any = (field := Field.fit(Categories, sides)).read(table)
    codes, first = np.unique(column.codes, return_index=True)
    groups = {
        column.levels[code] if code >= 0 else "(missing)": code for code in codes[first.argsort()]
    }
    if not 2 <= len(groups) <= MAX_GROUPS:
        raise InputError(
            f"`by` needs a column with 2 to {MAX_GROUPS} different values, but {by!r} has "
            f"{len(groups):,}."
        )
    rest = table.without(by)
    if not rest.columns:
        raise InputError(f"{table.name} has no column to compare besides {by!r}.")
    options["exclude"] = [name for name in plain_names(options.get("exclude", ())) if name != by]
    notices = [*table.notices, *na_notices(table, [field])]
    if lone := [name for name, code in groups.items() if np.sum(column.codes == code) < 2]:
        groups = {name: code for name, code in groups.items() if name not in lone}
        notices.append(f"Left out, for having a single row: {by} = {listed(lone)}.")
        if len(groups) < 2:
            raise InputError(f"`by` needs two groups of at least 2 rows. {notices[-1]}")
    tested = list(groups)[1:] if len(groups) == 2 else list(groups)
    if alpha / len(tested) < LEAST_ALPHA <= alpha:
        raise InputError(
            f"With {len(tested)} groups, `alpha` must be at least {LEAST_ALPHA * len(tested):g}."
        )

    def part(names: list[str], label: str) -> Table:
        rows = np.isin(column.codes, [groups[name] for name in names])
        return replace(
            rest.take(np.flatnonzero(rows)),
            name=label,
            notices=notices,
            positions=np.flatnonzero(rows),
        )

    results = {}
    for name in tested:
        others = [other for other in groups if other != name]
        before = part(others, f"{by} = {others[0]}" if len(others) == 1 else f"{by} ≠ {name}")
        found = compare(before, part([name], f"{by} = {name}"), alpha / len(tested), **options)
        # A group is smaller than the rest by nature.
        problems = [problem for problem in found.problems if problem.kind != "rows"]
        results[name] = decided(replace(found, problems=problems))
    return results
