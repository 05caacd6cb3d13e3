"""Which rows are held out to judge a model, so that they are as new to it as later rows will be."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from gramless.columns import key
from gramless.columns.kinds import kind_of
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Roles
from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints, Seed
from gramless.models.observations import Observations
from gramless.models.series.time_axis import TimeAxis
from gramless.resampling.units import group_codes
from gramless.sources.table import Table

_MOST_HELD_OUT = 5000
"""A round figure, at which a coverage of 95% has a standard error of 0.3 points."""
_FEWEST_GROUPS, _MANY_GROUPS = 5, 20
"""A fifth of fewer groups is none. Under twenty may be all that there will ever be, as with a
firm's stores, so then only a column's name makes them groups, and a time comes before them."""
_LEAST_REPEATED_SHARE = 0.2
"""If fewer rows have a fellow in their group, those hardly flatter the error."""
_NAME = re.compile(
    r"(?i)^(subj(ect)?|patient|participant|person|individual|respondent|student|animal|household"
    r"|family|school|customer|user|account|device)(.?(id|no|nr|num|number|code))?$"
)
_SERIAL_LABEL = re.compile(r"\D*\d+|[\da-fA-F-]{8,}")
"""A label such as S017 or a hash, which names one of many and describes none."""


@dataclass(frozen=True)
class Request:
    """What the user said of the rows. Whatever is left open is looked for."""

    groups: str | None = None
    ordered: bool = False
    independent: bool = False

    def __post_init__(self) -> None:
        if (self.groups is not None) + self.ordered + self.independent > 1:
            raise InputError("Give only one of `groups`, `ordered` and `independent`.")


@dataclass(frozen=True, eq=False)
class Holdout:
    """The rows to learn from, in their order, and those to judge by."""

    known: Ints
    new: Ints
    ordered: bool = False
    time: str | None = None
    """The column by which the last rows were taken, if not by their place."""
    groups: str | None = None
    notice: str | None = None

    @classmethod
    def choose(
        cls,
        request: Request,
        seen: Observations,
        inputs: Table | None,
        roles: Roles,
        time: TimeAxis | None,
        seed: Seed,
    ) -> Holdout:
        """Hold out a fifth: whole groups, the latest rows, or else random ones.

        `inputs` are the table's own columns for the rows `seen`, or None for bags.
        """
        count = len(seen)
        size, rng = min(count // 5, _MOST_HELD_OUT), np.random.default_rng(seed)
        if request.ordered:
            return cls(*_last_whole(np.arange(count), size), ordered=True)
        groups = request.groups
        if inputs is not None and groups is None and not request.independent:
            groups = _identifier(inputs, roles, _MANY_GROUPS if time else _FEWEST_GROUPS)
        if inputs is not None and groups is not None:
            codes = np.unique(group_codes(groups, inputs, lenient=True), return_inverse=True)[1]
            if not codes.any():
                raise InputError(f"`groups` needs two or more groups, but {groups!r} has one.")
            notice = (
                f"Rows with one value of {groups!r} were held out together, so the figures are "
                "those for new values. `independent` holds out random rows."
            )
            parts = _last_whole(rng.permutation(codes.max() + 1)[codes], size)
            return cls(*parts, groups=groups, notice=None if request.groups else notice)
        if time and not request.independent:
            return cls(*_last_whole(time.times(seen), size), ordered=True, time=time.name)
        known, new = np.split(rng.permutation(count), [-size])
        return cls(np.sort(known), new)


def _last_whole(keys: Floats | Ints, size: int) -> tuple[Ints, Ints]:
    """Split off about `size` rows with the greatest keys. Rows of one key stay together."""
    order = keys.argsort(kind="stable")
    starts = 1 + np.flatnonzero(np.diff(keys[order]))
    known, new = np.split(order, [starts[np.abs(len(keys) - size - starts).argmin()]])
    return np.sort(known), new


def _identifier(table: Table, roles: Roles, fewest_if_named: int) -> str | None:
    """Return the coarsest column that names things with several rows each.

    One that the user excluded counts too, as the other columns may still give its groups away.
    """
    found = []
    for name in table.columns:
        side = ColumnParser.of(table, name)
        is_named = key.is_named_as_key(name) or bool(_NAME.search(name))
        if side.kind not in ("number", "category") or key.is_unnamed_index(name):
            continue
        if not is_named and (name in roles.categorical or not _has_serial_labels(side)):
            continue
        sizes = np.bincount(codes := group_codes(name, table, lenient=True))
        count, repeats = np.count_nonzero(sizes), np.mean(sizes[codes] > 1) >= _LEAST_REPEATED_SHARE
        if repeats and count >= (fewest_if_named if is_named else _MANY_GROUPS):
            found.append((count, name))
    # Nested identifiers leak unless the outer one is held out, but a handful of groups says little.
    return min(found, key=lambda one: (one[0] < _MANY_GROUPS, one[0]))[1] if found else None


def _has_serial_labels(side: ColumnParser) -> bool:
    if side.kind != "category" or kind_of([side]).kind in ("number", "time", "duration"):
        return False
    return all(_SERIAL_LABEL.fullmatch(label) for label in side.strings.levels[:100])
