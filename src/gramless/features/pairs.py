"""Sums of the pairs of features in a panel, and of the residuals of its regressions."""

from collections.abc import Sequence

import numpy as np

from gramless._types import Floats, Ints
from gramless.columns.base import Encoded, Role
from gramless.features.bins import Bins, Tally
from gramless.features.panels import Panel

_MOST_PAIRED = 72
"""This many features make about 2,500 pairs, whose statistics take 10 MB for 1,000 labellings."""


class PairProbe:
    """Adds up what shows how the columns of one panel relate to each other."""

    def __init__(self, panel: Panel, columns: Sequence[Encoded]) -> None:
        self.panel, self.paired = panel, _paired(panel)
        owners = panel.owners[self.paired]
        first, second = np.triu_indices(len(owners), 1)
        self.pairs = np.stack([first, second])[:, owners[first] != owners[second]]
        # A pair of flags is one of very many. A pair that is related has more to lose.
        self.prior = (1 / np.bincount(owners)[owners])[self.pairs].prod(axis=0)
        unit = self._unit(panel.features(columns, slice(4096)))
        self.related = np.abs(unit.T @ unit / len(unit))[*self.pairs]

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

    def _unit(self, features: Floats) -> Floats:
        panel, paired = self.panel, self.paired
        return np.asarray((features[:, paired] - panel.centre[paired]) / panel.spread[paired])


def _paired(panel: Panel) -> Ints:
    """Each column's first feature, then each one's second, and so on while there is room."""
    candidates = np.flatnonzero(panel.roles != Role.VALUE)
    owners = panel.owners[candidates]
    turn = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.sort(
        candidates[np.argsort(turn, kind="stable")[: max(_MOST_PAIRED, len(panel.places))]]
    )
