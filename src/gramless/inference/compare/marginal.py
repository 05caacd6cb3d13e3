"""Evidence from each column alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gramless._types import Floats
from gramless.inference import evidence
from gramless.inference.compare.bins import Bins, Tally
from gramless.inference.compare.contrast import Contrast, log_odds
from gramless.tables.cells import Cells, Intervals
from gramless.tables.encoding import Encoded

_WAVES = 16


class Marginal(NamedTuple):
    signals: dict[str, Floats]
    """For each way in which the column could change, the surprise of each labelling."""
    trends: dict[str, Floats]
    """Signed scores of changes that may be too slight to see unless many columns share them."""


@dataclass(frozen=True, eq=False)
class Counts:
    """Of one column's cells."""

    place: int
    cells: Cells

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        return {"counts": bins.counts(columns[self.place].cells, len(self.cells.counts))}

    def evidence(self, tally: Tally, contrast: Contrast) -> Marginal:
        # Cells that were fitted to a sample may have missed what is rare.
        cells = replace(self.cells, counts=tally["counts"].sum(axis=0).astype(int))
        return _of_cells(cells, tally["counts"].astype(np.float32), contrast)


def _of_cells(cells: Cells, counts: Floats, contrast: Contrast) -> Marginal:
    found = Marginal({}, {})
    if cells.counts[0]:
        found.signals["missing"] = contrast.z_of_counts(counts[:, :1])[:, 0] ** 2
    if np.count_nonzero(cells.counts[1:]) > 1:
        found.signals.update(_frequencies(cells, counts, contrast, found.trends))
        if isinstance(cells, Intervals):
            found.signals.update(_shape(cells, counts, contrast, found.trends))
    if not found.signals:  # No value occurs often enough to tell anything.
        found.signals["histogram"] = np.zeros(len(contrast.design.labels))
    return Marginal({way: evidence.surprise(s) for way, s in found.signals.items()}, found.trends)


def _frequencies(
    cells: Cells, counts: Floats, contrast: Contrast, trends: dict[str, Floats]
) -> Iterator[tuple[str, Floats]]:
    """Changes in how often single values or categories occur."""
    used = np.flatnonzero(cells.counts[1:] > 2) + 1
    if not len(used):
        return
    z = contrast.z_of_counts(counts[:, used])
    yield "histogram", trends.setdefault("histogram", _unit(np.einsum("pk,pk->p", z, z)))
    single = cells.single[used]
    if single.any():
        yield "value", evidence.mixture(log_odds(z[:, single]), _prominence(cells)[used[single]])
    # Rounding, noise and new categories all move rows between common values and rare ones.
    heaping = np.log(np.where(cells.single, np.maximum(cells.counts, 1), 1))
    yield "heaping", contrast.z(counts @ _among_present(heaping[:, None], cells))[:, 0] ** 2


def _prominence(cells: Cells) -> Floats:
    """A value that fills in for others stands out from its neighbours, whichever side has it."""
    counts: Floats = cells.counts.astype(float)
    if not isinstance(cells, Intervals):
        return np.sqrt(counts)
    alone = np.where(cells.single, counts, 1)
    around = (np.convolve(alone, [1, 1, 0, 1, 1])[2:-2] + 1) / 4
    return np.asarray(counts * np.minimum(counts / around, 8) ** 2)


def _shape(
    cells: Intervals, counts: Floats, contrast: Contrast, trends: dict[str, Floats]
) -> Iterator[tuple[str, Floats]]:
    """Changes in a smooth function of the rank, or in the share beyond some threshold."""
    waves = np.cos(np.pi * np.outer(cells.ranks, np.arange(1, _WAVES + 1)))
    moments = np.column_stack([cells.scores, cells.scores**2])
    z = contrast.z(counts @ _among_present(np.hstack([moments, waves]), cells))
    trends["location"], trends["spread"] = z[:, 0], z[:, 1]
    yield "location", z[:, 0] ** 2
    yield "spread", z[:, 1] ** 2
    # Neyman's smooth tests, of growing order.
    orders = np.cumsum(z[:, 2:] ** 2, axis=1)[:, [3, 5, 8, _WAVES - 1]]
    yield "waves", evidence.mixture(evidence.surprise(orders))

    below = cells.counts[1:].cumsum()
    tail = np.geomspace(min(4, below[-1] / 2), below[-1] / 2, 14)
    cuts = np.unique(np.searchsorted(below, np.r_[tail, below[-1] - tail]).clip(0, len(below) - 2))
    running = counts[:, 1:].cumsum(axis=1)
    for way, last in ("tails", cuts), ("outliers", cells.gaps - 2):
        if len(last):
            under = running[:, last]
            beyond = np.where(2 * below[last] > below[-1], running[:, -1:] - under, under)
            yield way, evidence.mixture(log_odds(contrast.z_of_counts(beyond)))


def _among_present(functions: Floats, cells: Cells) -> Floats:
    """Functions of the cell, centred so that a change in the missing rate doesn't move them."""
    centred = functions - np.average(functions[1:], axis=0, weights=cells.counts[1:])
    centred[0] = 0
    return np.asarray(centred)


def _unit(statistic: Floats) -> Floats:
    return np.asarray((statistic - statistic.mean()) / max(statistic.std(), 1e-6))
