"""One fit and one pass over a table's rows, which the tests of all its groups share.

Set against the rest, a small group leaves most rows in one bin that never moves. The sums of that
bin are the table's less those of the other bins, so a group's test visits few rows besides its own.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.cached import cached_property
from gramless.features.bins import Bins, Probe, Tally
from gramless.features.landmarks import LandmarkProbe
from gramless.features.panels import Panel
from gramless.inference.compare.families import whole_rows
from gramless.inference.compare.families.base import Context
from gramless.inference.compare.families.battery import Battery, Findings
from gramless.inference.compare.pooling import Pooled, fitted
from gramless.inference.compare.settings import Settings
from gramless.resampling.permutation import Layout
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

_ROWS_A_BIN = 4096
"""The table is added up in bins of this many rows, as longer sums lose digits in float32."""


class WholeTable:
    """The shared fit. It sees the rows shuffled, so it can't depend on their groups."""

    def __init__(self, rows: Callable[[], Table], seed: int) -> None:
        self._rows, self._seed, self._lock = rows, seed, threading.Lock()
        self._fit: _Fit | None = None

    def examine(
        self, pooled: Pooled, design: Layout, settings: Settings
    ) -> tuple[list[Encoded], list[Panel], Findings, bool] | None:
        """Do as `in_memory.examine` does, or return None if this test can share nothing."""
        sizes, fields = np.diff(design.edges), pooled.schema.fields
        additive = all(field.form in ("scalar", "label") for field in fields)
        alike = all(field.styles[0] == field.styles[1] for field in fields)
        exact = settings.exact or sizes.sum() <= whole_rows.MOST_EXACT_ROWS
        can_share = settings.coarse or (additive and not exact)
        if settings.dependent or settings.given or not (can_share and alike):
            return None
        with self._lock:
            fit = self._fit = self._fit or _Fit(self._rows(), settings, self._seed)
        if fit.kinds != _kinds(pooled):  # This division of the rows is read in another way.
            return None
        columns = pooled.encoded_as(fit.columns, design.order)
        if settings.coarse:
            every = Bins(design.edges)
            findings = fit.battery.examine(lambda probe: probe.tally(columns, every), design)
            return columns, fit.panels, findings, False
        if not all(map(_has_the_fitted_counts, columns)):
            return None
        with self._lock:
            totals = fit.totals
        largest = int(sizes.argmax())
        rows, sizes[largest] = np.flatnonzero(design.bins != largest), 0
        others, bins = [column.take(rows) for column in columns], Bins(np.r_[0, sizes.cumsum()])

        def tally(probe: Probe) -> Tally:
            found = {
                name: sums.astype(float if sums.dtype.kind == "f" else np.int32)
                for name, sums in probe.tally(others, bins).items()
            }
            for name, sums in _by_bin(probe, found).items():
                sums[largest] = totals[probe][name] - sums.sum(axis=0)
            if isinstance(probe, LandmarkProbe):  # Rounding must not take a sum of kernels below 0.
                found["near"] = found["near"].clip(0)
            return found

        return columns, fit.panels, fit.battery.examine(tally, design), False


class Rest(NamedTuple):
    """A table without one of its groups, and what that group's test can share with the others."""

    rows: Table | Dataset
    whole: WholeTable | None
    coarse: bool = False
    """Whether the rows are a sample, for the first look that `screen` takes."""


class _Fit:
    def __init__(self, table: Table, settings: Settings, seed: int) -> None:
        rng = np.random.default_rng(seed)
        halves = np.array_split(rng.permutation(len(table)), 2)
        pooled = settings.pooled(*(table.take(np.sort(half)) for half in halves))
        self.kinds, self._rows = _kinds(pooled), len(table)
        self.columns, self.panels = fitted(pooled, rng.permutation(len(table)))
        context = Context(self.columns, self.panels, len(table), True, False, settings.backend)
        self.battery = Battery(context)

    @cached_property
    def totals(self) -> dict[Probe, Tally]:
        bins, found = Bins(np.r_[: self._rows : _ROWS_A_BIN, self._rows]), {}
        for probe in self.battery.probes:
            tally = _by_bin(probe, probe.tally(self.columns, bins))
            found[probe] = {name: sums.sum(axis=0, dtype=float) for name, sums in tally.items()}
        return found


def _kinds(pooled: Pooled) -> dict[str, str]:
    return {field.label: field.kind for field in pooled.schema.fields}


def _by_bin(probe: Probe, tally: Tally) -> Tally:
    """Return views of the sums that have the bins on their first axis."""
    axis = int(isinstance(probe, LandmarkProbe))
    return {name: np.moveaxis(sums, axis, 0) for name, sums in tally.items()}


def _has_the_fitted_counts(column: Encoded) -> bool:
    counts = column.encoder.cells.counts
    return np.array_equal(np.bincount(column.cells, minlength=len(counts)), counts)
