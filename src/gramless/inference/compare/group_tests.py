"""The comparison of each of a table's groups with some of the other groups."""

import threading
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from gramless.columns.schema import Roles, Schema
from gramless.common import checks
from gramless.common.types import Seed
from gramless.engine.schedule import in_parallel
from gramless.inference.compare import screen
from gramless.inference.compare.api import compare
from gramless.inference.compare.describing import copies
from gramless.inference.compare.division import Division, InMemory
from gramless.inference.compare.pooling import encode
from gramless.inference.compare.result import Comparison
from gramless.inference.compare.whole_table import Rest, WholeTable
from gramless.sources.names import plain_names

Results: TypeAlias = dict[str, Comparison]

_GROUPS_AT_ONCE = 4
"""Each group's test has memory of its own, so this round limit keeps that from growing further."""


class _Glance:
    """What one reading of a whole table shows of its groups, without any test."""

    def __init__(self, parts: InMemory, options: Mapping[str, Any]) -> None:
        rows, self._names = parts.rows_of(parts.groups), list(parts.groups)
        roles = Roles.of(*(options.get(role, ()) for role in ("include", "exclude", "categorical")))
        read = Schema.fit([rows], roles.spelt_as(rows.columns)).apply(rows)
        self._columns = encode(read, constant_too=True)
        self._groups, self._lock = parts.places(), threading.Lock()
        self._copying: list[int] | None = None

    def suspects(self) -> list[str]:
        """Return a few groups that look broken, the worst first, or none if many do."""
        found = screen.standing_out(self._columns, self._groups)
        return [self._names[k] for k in found] if 4 * len(found) <= len(self._names) else []

    def may_hold_copies(self, name: str) -> bool:
        with self._lock:
            if self._copying is None:
                self._copying = copies.likely_groups(self._columns, self._groups)
        return self._names.index(name) in self._copying


class GroupTests:
    """Compares groups at one `level`, with the other `options` of `compare`."""

    def __init__(
        self, parts: Division, level: float, rng: Seed, options: Mapping[str, Any]
    ) -> None:
        self.parts, self._level, self._rng, self._options = parts, level, rng, options
        count = len(parts.tested)
        seeds = rng.spawn(count) if isinstance(rng, np.random.Generator) else [rng] * count
        self._seeds = dict(zip(parts.tested, seeds, strict=True))
        self._in_memory = parts if isinstance(parts, InMemory) and count > 2 else None
        """The table, if its groups' tests can share work."""
        named = (plain_names(options.get(role)) for role in ("given", "target", "groups"))
        is_plain = not (any(named) or options.get("ordered") or options.get("exact"))
        self._glance = _Glance(self._in_memory, options) if self._in_memory and is_plain else None
        """It only serves where the question is whether independent rows are alike."""

    def suspects(self) -> list[str]:
        """Return the groups that can leave the rest at once, if the first of them differs."""
        is_tolerant = self._options.get("tolerance") or self._options.get("tolerances")
        return self._glance.suspects() if self._glance and not is_tolerant else []

    def against(self, healthy: Collection[str], names: Collection[str]) -> Results:
        """Compare each of some groups with the healthy ones other than itself."""
        seed, whole = int(checks.generator(self._rng).integers(2**63)), None
        if self._in_memory is not None and len(names) > 1:
            whole = WholeTable(partial(self._in_memory.rows_of, healthy), seed)

        def of_group(name: str) -> Comparison:
            shared = whole if name in healthy else None
            if shared and (found := self._screened(name, healthy, shared, seed)):
                return found
            rest, own = self.parts.sides(name, healthy)
            return compare(Rest(rest, shared), own, self._level, self._seeds[name], **self._options)

        results = in_parallel(of_group, list(names), most_threads=_GROUPS_AT_ONCE)
        return dict(zip(names, results, strict=True))

    def _screened(
        self, name: str, healthy: Collection[str], whole: WholeTable, seed: int
    ) -> Comparison | None:
        """Return a group's comparison with a sample of the rest, if that leaves no doubt."""
        count = screen.rows_of_the_rest(self.parts.size(name))
        available = sum(self.parts.size(other) for other in healthy if other != name)
        if self._in_memory is None or self._glance is None or count >= available:
            return None
        rng = np.random.default_rng([seed, self.parts.groups[name]])
        rest, own = self._in_memory.sampled_sides(name, healthy, count, rng)
        found = compare(Rest(rest, whole, coarse=True), own, self._level, rng, **self._options)
        if not screen.settles(found.pvalue, self._level):
            return None
        # A sample says less than all rows do of problems, of rows that follow each other, and of
        # copies.
        is_doubtful = found.problems or found._explanation.dependent
        return None if is_doubtful or self._glance.may_hold_copies(name) else found
