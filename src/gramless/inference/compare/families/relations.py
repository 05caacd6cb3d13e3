"""Evidence that columns relate to each other in a new way."""

from collections.abc import Sequence
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np

from gramless.columns.base import Encoded, Role
from gramless.common.types import Bools, Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.features.bins import Bins, Tally
from gramless.features.panels import Panel
from gramless.inference.compare.families.base import (
    Context,
    Family,
    FamilyEvidence,
    Link,
    Tallies,
    by_way,
)
from gramless.resampling import evidence
from gramless.resampling.contrast import Contrast, log_odds

_MOST_LINKS = 200
"""The links kept: ten times the pairs that are shown, since many join the same two columns."""
_MOST_QUADRANTS = 4096
"""The quadrants of a panel that are tested, the largest prior weights first. It is a round figure
that bounds the time, and holds all those of 45 numbers."""
_SIGNS = np.array([[1, -1, -1, 1], [0, 1, 0, -1], [0, 0, 1, -1], [0, 0, 0, 1]], np.float32)
"""The signs with which the rows that are high in both features, those high in the first, those
high in the second, and all rows add up to each of the four quadrants."""
_MOST_PAIRED = 72
"""This many features make about 2,500 pairs, whose statistics take 10 MB for 1,000 labellings."""
_ROWS_AT_ONCE = 4096
"""This many rows go from cells to sums at once. Their features take about 1 MB, and stay cached."""
_WEIGHT_OF_A_GOOD_FIT = 0.15
"""A value at a column's median may fill a gap. It counts by how badly it fits its row, and by this
much if it fits well. It is a round figure."""


class PairProbe:
    """Adds up what shows how the columns of one panel relate to each other."""

    def __init__(self, panel: Panel, columns: Sequence[Encoded]) -> None:
        self.panel, self.paired = panel, _paired(panel)
        owners = panel.owners[self.paired]
        first, second = np.triu_indices(len(owners), 1)
        self.is_across = owners[first] != owners[second]
        """Whether each pair of `np.triu_indices` is of two columns, and so is among the `pairs`."""
        self.pairs = np.stack([first, second])[:, self.is_across]
        # Each pair of columns shares one unit of prior weight among its pairs of features.
        self.prior = (1 / np.bincount(owners)[owners])[self.pairs].prod(axis=0)
        unit = self._unit(panel.features(columns, slice(4096)))
        self.related = np.abs(unit.T @ unit / len(unit))[*self.pairs]
        middles = (columns[place].encoder.cells.middle for place in panel.places)
        self._middles = {k: cell for k, cell in enumerate(middles) if cell}

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        def of_run(run: tuple[slice, Bins]) -> Tally:
            rows, own = run
            features = self.panel.features(columns, rows)
            unit = self._unit(features)
            filled = np.zeros((len(features), len(self._middles)), bool, "F")
            for flags, (k, cell) in zip(filled.T, self._middles.items(), strict=True):
                flags[:] = columns[self.panel.places[k]].cells[rows] == cell
            return self._of_residuals(features, filled, own) | {
                "sums": own.sums(unit),
                "products": own.products(unit),
                "high": own.products((unit > 0).astype(np.float32)),
            }

        each = list(in_parallel(of_run, list(bins.runs(_ROWS_AT_ONCE))))
        return {name: np.concatenate([sums[name] for sums in each]) for name in each[0]}

    def _of_residuals(self, features: Floats, filled: Bools, bins: Bins) -> Tally:
        residuals = self.panel.residuals(features)
        misfit = self.panel.misfit_of(residuals)
        above = (misfit.sizes - self.panel.least_misfit)[:, list(self._middles)]
        rows = {
            "signed": misfit.signed,
            "sizes": misfit.sizes,
            "shuffled": self.panel.shuffle_scores(features, residuals),
            "filled": filled * (above + _WEIGHT_OF_A_GOOD_FIT),
        }
        return {name: bins.sums(own) for name, own in rows.items()}

    def _unit(self, features: Floats) -> Floats:
        panel, paired = self.panel, self.paired
        return np.asarray((features[:, paired] - panel.centre[paired]) / panel.spread[paired])


def _paired(panel: Panel) -> Ints:
    """Choose each column's first feature, then each one's second, and so on while there is room."""
    candidates = np.flatnonzero(panel.roles != Role.VALUE)
    owners = panel.owners[candidates]
    turn = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.sort(
        candidates[np.argsort(turn, kind="stable")[: max(_MOST_PAIRED, len(panel.places))]]
    )


class RelationFamily(Family):
    """Finds broken joins, changed correlations, and segments that grew or shrank."""

    is_costly = True

    def __init__(self, context: Context) -> None:
        # With few columns, there are few pairs to choose from.
        quadrant = min(7, 0.7 * len(context.columns))
        self.weights = {
            "quadrant": quadrant,
            "misfit": 0.75,
            "shuffled": 3,
            "filled": 1.5,
            "correlation": 0.75,
            "residual": 1,
            "all misfit": 0.3,
        }
        panels = (panel for panel in context.panels if len(panel.places) > 1)
        self.probes: list[PairProbe] = [PairProbe(panel, context.columns) for panel in panels]

    def examine(self, tally: Tallies, contrast: Contrast) -> FamilyEvidence:
        found = list(in_parallel(lambda p: _of_panel(p, tally(p), contrast), self.probes))
        ways = {way: evidence.mixture(s) for way, s in by_way(one.odds for one in found).items()}
        ways["all misfit"] = np.abs(np.sum([one.misfit for one in found], axis=0))
        largest = np.max([one.largest for one in found], axis=0)
        strongest = [
            (
                float(one.observed[k]),
                [probe.panel.source(f) for f in probe.paired[probe.pairs[:, k]]],
            )
            for probe, one in zip(self.probes, found, strict=True)
            for k in np.argsort(-one.observed)[:_MOST_LINKS]
        ]
        links = [
            Link(first, second, float(np.mean(largest >= z - 1e-3)))
            for z, (first, second) in sorted(strongest, reverse=True)[:_MOST_LINKS]
        ]
        return FamilyEvidence(of_table=ways, links=links)


class _PanelEvidence(NamedTuple):
    odds: dict[str, Floats]
    """For each way in which a relation could change, the log odds under each labelling."""
    misfit: Floats
    """The sum over columns of the z-score of their misfit."""
    observed: Floats
    """The |z| of each pair's change of correlation."""
    largest: Floats
    """The largest such |z| under each labelling."""


def _of_panel(probe: PairProbe, tally: Tally, contrast: Contrast) -> _PanelEvidence:
    steps = (
        partial(contrast.correlations, tally["sums"], tally["products"]),
        partial(_quadrants, tally["high"], probe.pairs, probe.prior, contrast),
    )
    z, quadrants = in_parallel(call, steps)
    if not probe.is_across.all():
        z = z.compress(probe.is_across, axis=1)
    shifts, sizes = contrast.z(tally["signed"]), contrast.z(tally["sizes"])
    # A fault most often weakens a correlation, so strong ones get more weight.
    prior = probe.prior * (0.002 + np.minimum(probe.related, 0.5) ** 2)
    odds = {
        "correlation": evidence.mixture(log_odds(z), prior),
        "quadrant": quadrants,
        "misfit": evidence.mixture(log_odds(sizes)),
    }
    # Shuffling can't show in a column that is hardly related to the others.
    odds["shuffled"] = evidence.mixture(
        log_odds(contrast.z(tally["shuffled"])), np.minimum(probe.panel.information, 0.3) + 0.003
    )
    if tally["filled"].size:
        odds["filled"] = evidence.mixture(log_odds(contrast.z(tally["filled"])))
    # A shift that is slight beside a column's spread may be plain given the other columns.
    if shifts.size:
        odds["residual"] = evidence.mixture(log_odds(shifts))
    largest = np.maximum(z.max(axis=1), -z.min(axis=1))
    return _PanelEvidence(odds, sizes.sum(axis=1), np.abs(z[0]), largest)


def _quadrants(together: Floats, pairs: Ints, prior: Floats, contrast: Contrast) -> Floats:
    """Return the evidence that more or fewer rows are high or low in each of two features."""
    (first, second), totals = pairs, together.sum(axis=0, dtype=float)
    both, one, other = totals[first, second], totals[first, first], totals[second, second]
    rows = np.r_[both, one - both, other - both, contrast.rows - one - other + both]
    weights = np.tile(prior, 4) * (np.minimum(rows / contrast.rows, 0.25) ** 2 + 1e-9)
    kept = np.argsort(-weights, kind="stable")[:_MOST_QUADRANTS]
    quadrant, pair = np.divmod(kept, len(first))
    flat, width, i, j = together.reshape(len(together), -1), len(totals), first[pair], second[pair]
    parts = [flat.take(at, axis=1) for at in (i * width + j, i * (width + 1), j * (width + 1))]
    parts.append(contrast.bin_sizes[:, None].astype(flat.dtype))
    counts: Any = sum(part * signs[quadrant] for part, signs in zip(parts, _SIGNS, strict=True))
    return evidence.mixture(log_odds(contrast.z(counts)), weights[kept])
