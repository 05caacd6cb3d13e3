"""One fit and one pass over a table's rows, which the tests of all its groups share.

Set against the rest, a small group leaves most rows in one bin that never moves. The sums of that
bin are the table's less those of the other bins, so a group's test visits few rows besides its own.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Encoded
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

    def __init__(self, seed: int) -> None:
        self._seed, self._lock, self._fits = seed, threading.Lock(), dict[str, _Fit]()

    def examine(
        self, pooled: Pooled, design: Layout, settings: Settings
    ) -> tuple[list[Encoded], list[Panel], Findings, bool] | None:
        """Do as `in_memory.examine` does, or return None if this test can share nothing."""
        sizes, fields = np.diff(design.edges), pooled.schema.fields
        additive = all(field.form in ("scalar", "label") for field in fields)
        alike = all(field.styles[0] == field.styles[1] for field in fields)
        exact = settings.exact or sizes.sum() <= whole_rows.MOST_EXACT_ROWS
        if exact or settings.dependent or settings.given or not (additive and alike):
            return None
        # Another division of the rows might be read in another way, which then gets its own fit.
        with self._lock:
            if (key := repr(fields)) not in self._fits:
                self._fits[key] = _Fit.of(pooled, settings.backend, self._seed)
        fit = self._fits[key]
        columns = pooled.encoded_as(fit.columns, design.order)
        if not all(map(_has_the_fitted_counts, columns)):
            return None
        largest = int(sizes.argmax())
        rows, sizes[largest] = np.flatnonzero(design.bins != largest), 0
        others, bins = [column.take(rows) for column in columns], Bins(np.r_[0, sizes.cumsum()])

        def tally(probe: Probe) -> Tally:
            found = {
                name: sums.astype(float if sums.dtype.kind == "f" else np.int32)
                for name, sums in probe.tally(others, bins).items()
            }
            for name, sums in _by_bin(probe, found).items():
                sums[largest] = fit.totals[probe][name] - sums.sum(axis=0)
            if isinstance(probe, LandmarkProbe):  # Rounding must not take a sum of kernels below 0.
                found["near"] = found["near"].clip(0)
            return found

        return columns, fit.panels, fit.battery.examine(tally, design), False


class Rest(NamedTuple):
    """A table without one of its groups, and what that group's test can share with the others."""

    rows: Table | Dataset
    whole: WholeTable | None


class _Fit(NamedTuple):
    columns: Sequence[Encoded]
    panels: list[Panel]
    battery: Battery
    totals: dict[Probe, Tally]

    @classmethod
    def of(cls, pooled: Pooled, backend: str, seed: int) -> _Fit:
        # In the table's own order first, so that it doesn't matter which group's test came first.
        positions = np.concatenate([np.asarray(table.positions) for table in pooled.tables])
        order = np.random.default_rng(seed).permutation(positions.argsort())
        columns, panels = fitted(pooled, order)
        battery = Battery(Context(columns, panels, len(order), True, False, backend))
        bins = Bins(np.r_[: len(order) : _ROWS_A_BIN, len(order)])
        each = {probe: _by_bin(probe, probe.tally(columns, bins)) for probe in battery.probes}
        totals = {
            probe: {name: sums.sum(axis=0, dtype=float) for name, sums in tally.items()}
            for probe, tally in each.items()
        }
        return cls(columns, panels, battery, totals)


def _by_bin(probe: Probe, tally: Tally) -> Tally:
    """Return views of the sums that have the bins on their first axis."""
    axis = int(isinstance(probe, LandmarkProbe))
    return {name: np.moveaxis(sums, axis, 0) for name, sums in tally.items()}


def _has_the_fitted_counts(column: Encoded) -> bool:
    counts = column.encoder.cells.counts
    return np.array_equal(np.bincount(column.cells, minlength=len(counts)), counts)
