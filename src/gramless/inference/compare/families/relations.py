"""Evidence that columns relate to each other in a new way."""

from typing import NamedTuple

import numpy as np

from gramless._types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.features.bins import Tally
from gramless.features.pairs import PairProbe
from gramless.inference.compare.families.base import (
    Context,
    Family,
    FamilyEvidence,
    Link,
    Tallies,
    by_way,
)
from gramless.resampling import evidence
from gramless.resampling.contrast import Contrast, log_odds, standardised

_MOST_LINKS = 200
"""The links kept: ten times the pairs that are shown, since many join the same two columns."""
_MOST_QUADRANTS = 4096
"""The quadrants of a panel that are tested, the largest prior weights first. It is a round figure
that bounds the time, and holds all those of 45 numbers."""


class RelationFamily(Family):
    """Finds broken joins, changed correlations, and segments that grew or shrank."""

    is_costly = True

    def __init__(self, context: Context) -> None:
        # With few columns, there are few pairs to choose from.
        quadrant = min(7, 0.7 * len(context.columns))
        self.weights = {
            "quadrant": quadrant,
            "misfit": 0.75,
            "strays": 3,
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
    before, after = _correlations(tally["sums"], tally["products"], probe.pairs, contrast)
    z = standardised((np.arctanh(after) - np.arctanh(before)) * contrast.root_size, 1e-2)
    shifts, sizes = contrast.z(tally["signed"]), contrast.z(tally["sizes"])
    prior = probe.prior * (0.002 + np.minimum(probe.related, 0.5) ** 2)
    odds = {
        "correlation": evidence.mixture(log_odds(z), prior),
        "quadrant": _quadrants(tally["high"], probe.pairs, probe.prior, contrast),
        "misfit": evidence.mixture(log_odds(sizes)),
    }
    # A column that is hardly related to the others has little to lose.
    odds["strays"] = evidence.mixture(
        log_odds(contrast.z(tally["strays"])), np.minimum(probe.panel.information, 0.3) + 0.003
    )
    if tally["filled"].size:
        odds["filled"] = evidence.mixture(log_odds(contrast.z(tally["filled"])))
    # A shift that is slight beside a column's spread may be plain given the other columns.
    if shifts.size:
        odds["residual"] = evidence.mixture(log_odds(shifts))
    return _PanelEvidence(odds, sizes.sum(axis=1), np.abs(z[0]), np.abs(z).max(axis=1))


def _correlations(sums: Floats, products: Floats, pairs: Ints, contrast: Contrast) -> list[Floats]:
    """Return the correlation of each pair within each sample, under every labelling.

    Each sample is standardised alone, so a change in one column's mean or spread doesn't show.
    """
    (first, second), width = pairs, sums.shape[1]
    own = np.arange(width)
    moments = np.hstack([sums, products[:, own, own], products[:, first, second]])
    found = []
    for means in contrast.means(moments):
        mean, square, product = np.split(means, [width, 2 * width], axis=1)
        # The small addition keeps a feature that is constant on one side from dividing by 0.
        scale = 1 / np.sqrt(np.maximum(square - mean * mean, 0) + 1e-3)
        covariance = product - mean[:, first] * mean[:, second]
        found.append((covariance * scale[:, first] * scale[:, second]).clip(-0.9999, 0.9999))
    return found


def _quadrants(together: Floats, pairs: Ints, prior: Floats, contrast: Contrast) -> Floats:
    """Return the evidence that more or fewer rows are high or low in each of two features."""
    first, second = pairs
    both, one, other = (
        together[:, first, second],
        together[:, first, first],
        together[:, second, second],
    )
    neither = contrast.bin_sizes[:, None] - one - other + both
    counts = np.hstack([both, one - both, other - both, neither])
    sizes = np.minimum(counts.sum(axis=0, dtype=float) / contrast.rows, 0.25)
    weights = np.tile(prior, 4) * (sizes**2 + 1e-9)
    kept = np.argsort(-weights, kind="stable")[:_MOST_QUADRANTS]
    return evidence.mixture(log_odds(contrast.z(counts[:, kept])), weights[kept])
