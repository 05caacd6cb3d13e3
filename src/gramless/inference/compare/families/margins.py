"""Evidence from each column alone."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramless.columns.cells import Cells, Intervals
from gramless.common.types import Floats
from gramless.engine.schedule import in_parallel
from gramless.features.bins import CellCounts
from gramless.inference.compare.families.base import (
    Context,
    Family,
    FamilyEvidence,
    Tallies,
    by_way,
    weighted,
)
from gramless.resampling import evidence
from gramless.resampling.contrast import Contrast, log_odds

_WAVES = 16
"""The highest order of Neyman's smooth tests, a round figure. More see finer detail, and noise."""
_WEIGHTS = {
    "missing": 3, "outliers": 2, "value": 2, "middle": 2, "location": 0.7, "tails": 0.7,
    "waves": 0.7, "spread": 0.5, "histogram": 0.5, "heaping": 0.5, "length": 1,
    "all location": 1, "all spread": 0.3, "all histogram": 0.3,
}  # fmt: skip
"""The prior weight of each way in which a column can change, tuned on `benchmarks/power.py`."""


class Marginal(NamedTuple):
    signals: dict[str, Floats]
    """For each way in which the column could change, the surprise of each labelling."""
    trends: dict[str, Floats]
    """Signed scores of changes that may be too slight to see unless many columns share them."""


class MarginFamily(Family):
    """Finds shifts, changes of scale and shape, fill-in values, new categories and lost data."""

    only_counts = True

    def __init__(self, context: Context) -> None:
        self._cells = [column.encoder.cells for column in context.columns]
        self._of_lengths = [c.column.form in ("vector", "document") for c in context.columns]
        self.probes: list[CellCounts] = list(map(CellCounts, range(len(self._cells))))
        # With few columns, fine structure can be resolved.
        self.weights = _WEIGHTS | {"waves": max(_WEIGHTS["waves"], 5 / len(self._cells) ** 2)}

    def examine(self, tally: Tallies, contrast: Contrast) -> FamilyEvidence:
        def of_column(probe: CellCounts) -> Marginal:
            counts = tally(probe)["counts"]
            # Cells that were fitted to a sample may have missed what is rare.
            cells = replace(self._cells[probe.place], counts=counts.sum(axis=0).astype(int))
            found = _of_cells(cells, counts, contrast)
            if not self._of_lengths[probe.place]:
                return found
            missing = {way: s for way, s in found.signals.items() if way == "missing"}
            return found._replace(signals=missing | {"length": weighted(found.signals, _WEIGHTS)})

        margins, together = list(in_parallel(of_column, self.probes)), {}
        for way, z in by_way(margin.trends for margin in margins if len(margins) > 1).items():
            # Columns may move either way, but noise or a new source widens them all alike.
            total = (z * z if way == "location" else z).sum(axis=1)
            together[f"all {way}"] = total**2 if way == "spread" else total
        return FamilyEvidence(together, dict(enumerate(margin.signals for margin in margins)))


def _of_cells(cells: Cells, counts: Floats, contrast: Contrast) -> Marginal:
    found = Marginal({}, {})
    if cells.counts[0]:
        found.signals["missing"] = contrast.z_of_counts(counts[:, :1])[:, 0] ** 2
    if np.count_nonzero(cells.counts[1:]) > 1:
        sums = counts.astype(np.float32)
        smooth = contrast.z(sums @ _smooth_functions(cells))
        found.signals.update(_frequencies(cells, counts, smooth[:, 0], contrast, found.trends))
        if cells.ordered:
            found.signals.update(_shape(smooth[:, 1:], found.trends))
            found.signals.update(_tails(cells, sums, contrast))
    if not found.signals:  # No value occurs often enough to tell anything.
        found.signals["histogram"] = np.zeros(len(contrast.design.labels))
    surprises = evidence.surprise(np.array(list(found.signals.values())).T).T
    return Marginal(dict(zip(found.signals, surprises, strict=True)), found.trends)


def _smooth_functions(cells: Cells) -> Floats:
    """Return functions of the cell: its heaping and, for numbers, two moments and some waves.

    They are centred, so that a change in the missing rate doesn't move them.
    """
    # Rounding, noise and new categories all move rows between common values and rare ones.
    functions = np.log(np.where(cells.single, np.maximum(cells.counts, 1), 1))[:, None]
    if cells.ordered:
        functions = np.column_stack([functions, cells.scores, cells.scores**2, cells.waves(_WAVES)])
    functions -= cells.counts[1:] @ functions[1:] / cells.counts[1:].sum()
    functions[0] = 0
    return functions


def _frequencies(
    cells: Cells, counts: Floats, heaping: Floats, contrast: Contrast, trends: dict[str, Floats]
) -> Iterator[tuple[str, Floats]]:
    """Yield statistics for changes in how often single values or categories occur."""
    used = np.flatnonzero(cells.counts[1:] > 2) + 1
    if not len(used):
        return
    z = contrast.z_of_counts(counts[:, used])
    yield "histogram", trends.setdefault("histogram", _unit(np.einsum("pk,pk->p", z, z)))
    single = cells.single[used]
    if single.any():
        yield "value", evidence.mixture(log_odds(z[:, single]), _prominence(cells)[used[single]])
    if cells.ordered and (central := np.isin(used, cells.central)).any():
        yield "middle", evidence.mixture(log_odds(z[:, central]))
    yield "heaping", heaping**2


def _prominence(cells: Cells) -> Floats:
    """Return each cell's prior weight of being a fill-in value.

    Such a value is more common than its neighbours, whichever side has it.
    """
    counts: Floats = cells.counts.astype(float)
    if not cells.ordered:
        return np.sqrt(counts)
    alone = np.where(cells.single, counts, 1)
    around = (np.convolve(alone, [1, 1, 0, 1, 1])[2:-2] + 1) / 4
    return np.asarray(counts * np.minimum(counts / around, 8) ** 2)


def _shape(z: Floats, trends: dict[str, Floats]) -> Iterator[tuple[str, Floats]]:
    """Yield statistics for changes in the moments and the waves of the rank."""
    trends["location"], trends["spread"] = z[:, 0], z[:, 1]
    yield "location", z[:, 0] ** 2
    yield "spread", z[:, 1] ** 2
    # Neyman's smooth tests, of growing order.
    orders = np.cumsum(z[:, 2:] ** 2, axis=1)[:, [3, 5, 8, _WAVES - 1]]
    yield "waves", evidence.mixture(evidence.surprise(orders))


def _tails(cells: Intervals, counts: Floats, contrast: Contrast) -> Iterator[tuple[str, Floats]]:
    """Yield statistics for changes in how many rows lie far out."""
    below = cells.counts[1:].cumsum()
    tail = np.geomspace(min(4, below[-1] / 2), below[-1] / 2, 14)
    cuts = np.unique(np.searchsorted(below, np.r_[tail, below[-1] - tail]).clip(0, len(below) - 2))
    present = counts[:, 1:]
    for way, last in ("tails", cuts), ("outliers", cells.gaps - 2):
        if len(last):
            under = np.arange(len(below))[:, None] <= last
            beyond = present @ (under != (2 * below[last] > below[-1])).astype(np.float32)
            yield way, evidence.mixture(log_odds(contrast.z_of_counts(beyond)))


def _unit(statistic: Floats) -> Floats:
    return np.asarray((statistic - statistic.mean()) / max(statistic.std(), 1e-6))
