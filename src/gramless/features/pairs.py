"""Sums of the pairs of features in a panel, and of the residuals of its regressions."""

from collections.abc import Sequence

import numpy as np

from gramless.columns.base import Encoded, Role
from gramless.common.types import Bools, Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.features.bins import Bins, Tally
from gramless.features.panels import Panel

_MOST_PAIRED = 72
"""This many features make about 2,500 pairs, whose statistics take 10 MB for 1,000 labellings."""
_RUN = 4096
"""This many rows go from cells to sums at once. Their features take about 1 MB, and stay cached."""
_ANY_FILL = 0.15
"""A middle value counts by its misfit, and by this much if it fits. It is a round figure."""


class PairProbe:
    """Adds up what shows how the columns of one panel relate to each other."""

    def __init__(self, panel: Panel, columns: Sequence[Encoded]) -> None:
        self.panel, self.paired = panel, _paired(panel)
        owners = panel.owners[self.paired]
        first, second = np.triu_indices(len(owners), 1)
        self.is_across = owners[first] != owners[second]
        """Whether each pair of `np.triu_indices` is of two columns, and so is among the `pairs`."""
        self.pairs = np.stack([first, second])[:, self.is_across]
        # A pair of flags is one of very many. A pair that is related has more to lose.
        self.prior = (1 / np.bincount(owners)[owners])[self.pairs].prod(axis=0)
        unit = self._unit(panel.features(columns, slice(4096)))
        self.related = np.abs(unit.T @ unit / len(unit))[*self.pairs]
        middles = (columns[place].encoder.cells.middle for place in panel.places)
        self._middles = {k: cell for k, cell in enumerate(middles) if cell}

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        def of_run(run: tuple[slice, Bins]) -> Tally:
            rows, own = run
            unit = self._unit(features := self.panel.features(columns, rows))
            filled = np.zeros((len(features), len(self._middles)), bool, "F")
            for flags, (k, cell) in zip(filled.T, self._middles.items(), strict=True):
                flags[:] = columns[self.panel.places[k]].cells[rows] == cell
            return self._of_residuals(features, filled, own) | {
                "sums": own.sums(unit),
                "products": own.products(unit),
                "high": own.products((unit > 0).astype(np.float32)),
            }

        each = list(in_parallel(of_run, list(bins.runs(_RUN))))
        return {name: np.concatenate([sums[name] for sums in each]) for name in each[0]}

    def _of_residuals(self, features: Floats, filled: Bools, bins: Bins) -> Tally:
        misfit = self.panel.misfit_of(residuals := self.panel.residuals(features))
        above = (misfit.sizes - self.panel.least_misfit)[:, list(self._middles)]
        rows = {
            "signed": misfit.signed,
            "sizes": misfit.sizes,
            "strays": self.panel.strays(features, residuals),
            "filled": filled * (above + _ANY_FILL),
        }
        return {name: bins.sums(own) for name, own in rows.items()}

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
