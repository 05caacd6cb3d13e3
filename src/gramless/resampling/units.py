"""What was sampled independently: rows, groups of rows, or stretches of time.

`two_samples` and `grid` deal these units into bins, for two samples and for one.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from gramless._errors import InputError
from gramless._types import Ints
from gramless._wording import listed
from gramless.columns.category import Categories
from gramless.columns.parser import ColumnParser, read_as
from gramless.resampling.serial import MEMORIES_A_STRETCH
from gramless.sources import memory, names
from gramless.sources.table import Table

GROUPS = "the groups"
"""The name under which an array of groups joins its table."""


HISTORY = "To ask whether a period is unusual for a table that drifts, use gramless history."


def check_choice(groups: object, ordered: bool) -> None:
    if ordered and groups is not None:
        raise InputError("Use `groups` or `ordered`, not both. A group's rows may be in any order.")


def with_groups(table: Table, labels: Any, rows: int) -> Table:
    """Add a column of group labels to the table, after checking that there are `rows` of them."""
    if len(array := memory.as_array(labels, "groups")) != rows:
        raise InputError(f"{table.name} has {rows:,} rows, but `groups` has {len(array):,} labels.")
    return replace(table, columns={**table.columns, GROUPS: array})


def group_codes(name: str, *tables: Table) -> Ints:
    """Number the groups that a column names, through the rows of all the tables."""
    for table in tables:
        names.require(name, table.columns, "`groups`", table.name)
    sides, start = [ColumnParser.of(table, name) for table in tables], 0
    codes: Ints = read_as(Categories, sides).codes
    for side in sides:
        if (missing := codes[start : (start := start + len(side.table))] < 0).any():
            raise InputError(
                f"{side.where} is missing in {missing.sum():,} row(s), first in row "
                f"{missing.argmax() + 1:,}. `groups` needs a group for every row."
            )
    return codes


def neighbour_notices(following: Collection[str]) -> list[str]:
    """Warn a user who took the rows to be independent of columns that follow their neighbours."""
    if not following:
        return []
    return [
        f"Neighbouring rows are correlated in {listed(following, 3)}. If the rows are only sorted, "
        "that is harmless. If they are a time series, or several come from one source, the "
        "p-value is too small: use `ordered` or `groups`."
    ]


def stretch_notices(
    length: int, slowest: Collection[str], memory: float, stride: int = 1
) -> list[str]:
    """Say how long the stretches are, and whether that is short beside the columns' `memory`.

    The memory is in rows of a sample that has one row in `stride`.
    """
    notices = [f"Stretches of {length:,} consecutive rows are kept whole."]
    if length < MEMORIES_A_STRETCH * stride * memory / 2 and memory > 3:
        notices.append(
            f"The values of {listed(slowest)} wander too slowly for stretches that short, so the "
            "p-value may be too small. Longer samples would tell a finding from the wandering."
        )
    return notices
