"""Comparisons between the groups into which one column divides a table."""

from dataclasses import replace
from typing import Any

import numpy as np

from gramless._errors import InputError
from gramless._wording import listed
from gramless.columns.category import Categories
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Field, na_notices
from gramless.inference.compare.api import LEAST_ALPHA, compare
from gramless.inference.compare.result import Comparison
from gramless.sources.names import require
from gramless.sources.table import Table

MAX_GROUPS = 50
"""A round limit, chosen by judgement: each group costs a comparison of the whole table."""


def compare_by(table: Table, by: str, alpha: float, **options: Any) -> dict[str, Comparison]:
    """Compare each group, as `after`, with the rest of the table, as `before`.

    Of two groups only the second is compared. More groups share `alpha` equally (Bonferroni).
    """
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
    options["exclude"] = [name for name in options.get("exclude", ()) if name != by]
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
        results[name] = compare(
            before, part([name], f"{by} = {name}"), alpha / len(tested), **options
        )
    return results


def to_dict(by: str, results: dict[str, Comparison]) -> dict[str, Any]:
    """Return the JSON of the group that stands out most, with a verdict for all the groups."""
    each = {name: result.to_dict() for name, result in results.items()}
    first = min(each, key=lambda name: (each[name]["pvalue"], -each[name]["effect"]["auc"]))
    named = (name for group in (first, *each) for name in each[group]["changed_columns"])
    return each[first] | {
        "pvalue": min(1.0, len(each) * each[first]["pvalue"]),
        "alpha": len(each) * each[first]["alpha"],
        "reject": any(result.reject for result in results.values()),
        "changed_columns": list(dict.fromkeys(named)),
        "by": by,
        "group": first,
        "groups": each,
    }
