"""Evidence that columns relate to each other in a new way."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramless._types import Floats, Ints
from gramless.inference import evidence
from gramless.inference.compare.bins import Bins, Tally
from gramless.inference.compare.contrast import Contrast, log_odds, standardised
from gramless.inference.compare.panels import Panel
from gramless.tables.encoding import Encoded, Role

_MOST_PAIRED = 72


class Pairs(NamedTuple):
    """Correlations between features of different columns."""

    features: Ints
    """(2, pairs): places in the panel."""
    z: Floats
    """The observed change, over its permutation spread."""
    largest: Floats
    """The largest |z| under each labelling."""


class Relations(NamedTuple):
    signals: dict[str, Floats]
    """For each way in which a relation could change, the log odds under each labelling."""
    misfit: Floats
    """The sum over columns of the z-score of their misfit."""
    pairs: Pairs


class Together:
    """The columns of one panel."""

    def __init__(self, panel: Panel, columns: Sequence[Encoded]) -> None:
        self.panel, self._paired = panel, _paired(panel)
        owners = panel.owners[self._paired]
        first, second = np.triu_indices(len(owners), 1)
        self._pairs = np.stack([first, second])[:, owners[first] != owners[second]]
        # A pair of flags is one of very many. A pair that is related has more to lose.
        self._prior = (1 / np.bincount(owners)[owners])[self._pairs].prod(axis=0)
        unit = self._unit(panel.features(columns, slice(4096)))
        self._related = np.abs(unit.T @ unit / len(unit))[*self._pairs]

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        features = self.panel.features(columns)
        misfits = map(self.panel.misfit, bins.parts(features))
        sums = [
            (m.signed.sum(axis=0, dtype=float), m.sizes.sum(axis=0, dtype=float)) for m in misfits
        ]
        unit = self._unit(features)
        return {
            "signed": np.array([signed for signed, _ in sums]),
            "sizes": np.array([sizes for _, sizes in sums]),
            "sums": bins.sums(unit),
            "products": bins.products(unit),
            "high": bins.products((unit > 0).astype(np.float32)),
        }

    def evidence(self, tally: Tally, contrast: Contrast) -> Relations:
        before, after = _correlations(tally["sums"], tally["products"], self._pairs, contrast)
        z = standardised((np.arctanh(after) - np.arctanh(before)) * contrast.root_size, 1e-2)
        shifts, sizes = contrast.z(tally["signed"]), contrast.z(tally["sizes"])
        prior = self._prior * (0.002 + np.minimum(self._related, 0.5) ** 2)
        signals = {
            "correlation": evidence.mixture(log_odds(z), prior),
            "quadrant": _quadrants(tally["high"], self._pairs, self._prior, contrast),
            "misfit": evidence.mixture(log_odds(sizes)),
        }
        # A shift that is slight beside a column's spread may be plain given the other columns.
        if shifts.size:
            signals["residual"] = evidence.mixture(log_odds(shifts))
        pairs = Pairs(self._paired[self._pairs], z[0], np.abs(z).max(axis=1))
        return Relations(signals, sizes.sum(axis=1), pairs)

    def _unit(self, features: Floats) -> Floats:
        panel, paired = self.panel, self._paired
        return np.asarray((features[:, paired] - panel.centre[paired]) / panel.spread[paired])


def _paired(panel: Panel) -> Ints:
    """Each column's first feature, then each one's second, and so on while there is room."""
    candidates = np.flatnonzero(panel.roles != Role.VALUE)
    owners = panel.owners[candidates]
    turn = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.sort(
        candidates[np.argsort(turn, kind="stable")[: max(_MOST_PAIRED, len(panel.places))]]
    )


def _correlations(sums: Floats, products: Floats, pairs: Ints, contrast: Contrast) -> list[Floats]:
    """Within each sample, so that a change in one column's mean or spread doesn't show."""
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
    """A segment that grew or shrank: rows that are high or low in each of two features."""
    first, second = pairs
    both, one, other = (
        together[:, first, second],
        together[:, first, first],
        together[:, second, second],
    )
    neither = contrast.bin_sizes[:, None] - one - other + both
    counts = np.hstack([both, one - both, other - both, neither])
    return evidence.mixture(
        log_odds(contrast.z(counts)), np.tile(prior, 4) * (counts.sum(axis=0) + 1e-9)
    )
