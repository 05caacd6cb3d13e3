"""A model's metric in each period, and the one that the period's inputs lead to expect.

The expectation is an additive regression of the outcomes on the inputs' bins, fitted once to the
first periods. It is a table of effects, so a state can hold it without holding any row.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.explain.impact.scorer import FEWEST_ROWS, ModelScorer
from gramless.features.regression import excess_chi2
from gramless.inference.history.conditions.value_bins import ValueBins
from gramless.inference.history.summaries.tally import RowSample
from gramless.linalg.linear_model import LinearModel, LinearPrior

_INTERVALS, _OF_THE_PREDICTION, _MOST_FEATURES, _FITTED_ROWS = 12, 32, 512, 16_384
"""The intervals of an input and of the prediction, and the features and the rows of the fit. They
are round figures that bound its time."""
_FOLDS = 32
"""The jackknife leaves out this many parts in turn, which gives a spread to within 13%."""


class Performance(NamedTuple):
    """A period's metrics, each of which is None if it has too few rows or is undefined."""

    real: float | None = None
    expected: float | None = None
    scored: float = 0
    """The rows that have both a target and a prediction."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """A period's sums are an array of three: its real ones, those expected of the same rows, and
    those expected of all that have a prediction."""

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
        early = early.take(known[:: len(known) // _FITTED_ROWS + 1])
        outcomes, guess = early.scored[:, :-1], early.scored[:, -1]
        found = cls(scorer, _strongest(scorer, early), [])
        features, logistic = found._features(early), scorer.task != "numbers"
        groups = np.repeat(np.eye(len(found.bins)), list(map(len, found.bins)), axis=1)
        models = [
            LinearPrior.learnt(features, groups, y, logistic).fit(features, y) for y in outcomes.T
        ]
        folds = np.arange(len(guess)) % _FOLDS
        without = [
            scorer.value(scorer.sums(outcomes, guess, 1.0 * (folds != k))) for k in range(_FOLDS)
        ]
        spread = np.std(np.nan_to_num(without)) * np.sqrt((_FOLDS - 1) * len(guess))
        return replace(found, models=models, spread=float(spread) or 1.0)

    def sums(self, real: Floats, sample: RowSample, rows: int) -> Floats:
        """Add to the `real` sums of a period those that its sample leads to expect."""
        features, guess = self._features(sample), sample.scored[:, -1]
        fitted = np.column_stack([model(features) for model in self.models])
        scored = sample.is_scored
        expected = [self.scorer.sums(fitted[own], guess[own]) for own in (scored, ~np.isnan(guess))]
        return np.stack([real, *(rows / len(guess) * own for own in expected)])

    def performance(self, sums: Floats) -> Performance:
        real, of_those, of_all = (
            value if own[:, 0].sum() >= FEWEST_ROWS and value == value else None
            for own in sums
            for value in [self.scorer.value(own)]
        )
        return Performance(real, of_all if real is None else of_those, float(sums[0, :, 0].sum()))

    def _features(self, sample: RowSample) -> Floats:
        rows = len(sample.hashes)
        each = (
            np.eye(len(one), dtype=np.float32)[one.place(sample.columns, rows)] for one in self.bins
        )
        return np.hstack(list(each))


def _strongest(scorer: ModelScorer, early: RowSample) -> list[ValueBins]:
    """Return the bins of the prediction, and of the inputs that say most about the outcome."""

    def strength(bins: ValueBins) -> float:
        if bins.column == scorer.prediction.name:
            return np.inf
        return excess_chi2(bins.place(early.columns, len(early.hashes)), early.scored[:, 0])

    found = [
        ValueBins.of(
            name, cells, _OF_THE_PREDICTION if name == scorer.prediction.name else _INTERVALS
        )
        for name, cells in sorted(early.columns.items())
        if cells.column != scorer.target.name
    ]
    found.sort(key=strength, reverse=True)
    return found[: int(np.sum(np.cumsum(list(map(len, found))) <= _MOST_FEATURES))]
