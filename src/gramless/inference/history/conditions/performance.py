"""A model's metric in each period, and the one that the period's inputs lead to expect.

The expectation is an additive regression of the outcomes on the inputs' bins, fitted once to the
first periods. It is a table of effects, so a state can hold it without holding any row.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.explain.impact import regression
from gramless.explain.impact.estimates import BINS, MeanSums
from gramless.explain.impact.scorer import FEWEST_ROWS, ModelScorer
from gramless.features.groups import FeatureGroups, indicators, joined
from gramless.inference.history.conditions.value_bins import ValueBins
from gramless.inference.history.summaries.tally import RowSample
from gramless.linalg.linear_model import LinearModel

_INTERVALS, _INTERVALS_OF_THE_PREDICTION = 12, 32
"""The bins of a number. They are round figures, and the prediction gets more as it says most."""


class Performance(NamedTuple):
    """A period's metrics, each of which is None if it has too few rows or is undefined."""

    real: float | None = None
    expected: float | None = None
    scored: float = 0
    """The rows that have both a target and a prediction."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """What the first periods lead to expect of a row's outcomes, given the bins of its inputs."""

    scorer: ModelScorer
    bins: Sequence[ValueBins]
    models: Sequence[LinearModel]
    """There is one for each part of the outcomes."""
    spread: float = 1
    """The standard error of the metric, times the root of the number of rows."""

    @classmethod
    def fit(cls, scorer: ModelScorer, early: RowSample) -> Expectation:
        known = np.flatnonzero(early.is_scored)
        if len(known) < FEWEST_ROWS:
            raise InputError(
                f"A metric needs {FEWEST_ROWS} rows with a target and a prediction in the first "
                f"periods, and there are {len(known)}."
            )
        early = early.take(known[:: len(known) // regression.FITTED_ROWS + 1])
        outcomes, guess = early.scored[:, :-1], early.scored[:, -1]
        bins, rows = _strongest(scorer, early), np.arange(len(guess))
        models = regression.fit(_basis(bins, early), rows, outcomes, scorer.task != "numbers")
        error = MeanSums.of(scorer, outcomes, guess, rows % BINS).metric(scorer).error
        return cls(scorer, bins, models, error * len(rows) ** 0.5 or 1.0)

    def sums(self, real: Floats, sample: RowSample, rows: int) -> Floats:
        """Return three sets of the metric's sums for a period, stacked in one array.

        They are its `real` sums, those expected of the same rows, and those expected of all its
        rows that have a prediction.
        """
        guess = sample.scored[:, -1]
        fitted = regression.predict(_basis(self.bins, sample), self.models, np.arange(len(guess)))
        subsets = sample.is_scored, ~np.isnan(guess)
        expected = [self.scorer.sums(fitted[own], guess[own]) for own in subsets]
        return np.stack([real, *(rows / len(guess) * own for own in expected)])

    def performance(self, sums: Floats) -> Performance:
        real, of_those, of_all = map(self._metric, sums)
        return Performance(real, of_all if real is None else of_those, float(sums[0, :, 0].sum()))

    def _metric(self, sums: Floats) -> float | None:
        value = self.scorer.value(sums)
        return None if sums[:, 0].sum() < FEWEST_ROWS or np.isnan(value) else value


def _basis(bins: Sequence[ValueBins], sample: RowSample) -> FeatureGroups:
    rows = len(sample.hashes)
    return joined(
        [indicators(one.place(sample.columns, rows), np.arange(len(one))) for one in bins]
    )


def _strongest(scorer: ModelScorer, early: RowSample) -> list[ValueBins]:
    """Return the bins of the prediction, and of the inputs that say most about the outcome."""
    found, strengths = [], []
    for name, cells in sorted(early.columns.items()):
        if name == scorer.prediction.name:
            found.append(ValueBins.of(name, cells, _INTERVALS_OF_THE_PREDICTION))
            strengths.append(np.inf)
        elif cells.column != scorer.target.name:
            found.append(ValueBins.of(name, cells, _INTERVALS))
            places = found[-1].place(early.columns, len(early.hashes))
            strengths.append(regression.excess_chi2(places, early.scored[:, 0]))
    return [found[k] for k in regression.strongest(strengths, list(map(len, found)))]
