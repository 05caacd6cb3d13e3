"""The test of independence given z, from the covariances of both sides' residuals on z.

This is the generalised covariance measure of Shah and Peters (2020), on the eigenfunctions of
kernels. They also prove that no such test can hold its level for every distribution. This one
needs regressions that are good enough, so its level is approximate.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from gramless.columns.base import Encoded
from gramless.columns.number import Numbers
from gramless.common.types import Floats
from gramless.inference.dependence import spectrum, variables
from gramless.inference.dependence.bases import normal_scores, standardised
from gramless.inference.dependence.regression import ConditionalRegression, RegressionFit
from gramless.inference.dependence.replicates import WildBootstrap
from gramless.inference.dependence.spectrum import Spectrum
from gramless.resampling.grid import SamplingUnits

_NUMBER_FEATURES = 6
_OTHER_FEATURES = 16
"""The features kept of one continuous number, and of any other variable. They are round figures,
and few, as rough features of residuals are mostly the errors of the regressions.
"""
_MODIFIERS = 6
"""The functions of z that multiply x's features. It is a round figure: each adds time and noise."""


class Residual(NamedTuple):
    """A variable's features, less what regression on the given columns explains."""

    spectrum: Spectrum
    leverage: float
    """The share of the rows' degrees of freedom that the regressions used up."""
    unexplained: float
    """The share of the variable's variance that is left."""


class Conditioning:
    """The regression on the columns that are given, each of which must vary."""

    def __init__(self, columns: Sequence[Encoded], rng: np.random.Generator, backend: str) -> None:
        self._regression, self._backend = ConditionalRegression(columns, rng, backend), backend
        points = self._regression.points[:, :_MODIFIERS]
        waves = np.hstack([np.sin(points), np.cos(points)])[:, :_MODIFIERS]
        self._modifiers = np.column_stack([standardised(wave) for wave in waves.T]).astype(
            np.float32
        )

    def remove_from(self, columns: Sequence[Encoded], rng: np.random.Generator) -> Residual:
        if len(columns) == 1 and _is_continuous(columns[0]):
            return self._from_number(columns[0], rng)
        whole = spectrum.of_table(columns, rng, self._backend).leading(_OTHER_FEATURES)
        features = whole.dense().astype(float)
        first = self._regression.fit(features[:, :3])
        fit = self._regression.fit(features, first, (features[:, :3] - first.residuals).T)
        return _residual(
            whole, fit, fit.leverages.mean(), fit.residuals.var() / (features.var() or 1)
        )

    def replicates(self, x: Residual, y: Residual, units: SamplingUnits) -> WildBootstrap:
        """Return a wild bootstrap of the covariances between two residuals.

        x's features also come multiplied by z's, to find a dependence whose sign turns with z.
        """
        features = x.spectrum.dense()
        modified = (self._modifiers[:, :, None] * features[:, None]).reshape(len(features), -1)
        weights = linalg.block_diag(
            x.spectrum.weights, np.tile(x.spectrum.weights[0], self._modifiers.shape[1])
        )
        both = Spectrum(np.hstack([features, modified]), x.spectrum.index, weights, np.ones(0))
        # Residuals are not quite independent: their sum varies more than their sizes suggest.
        spread = (1 - min((x.leverage + y.leverage) / 2, 0.9)) ** -0.5
        return WildBootstrap(both, y.spectrum, units, spread)

    def _from_number(self, column: Encoded, rng: np.random.Generator) -> Residual:
        """Take features of the residual of x, which depend far less on z than those of x would.

        A second regression takes out what they still owe it, as when the noise grows with z.
        """
        values = column.column.identities()
        targets = [standardised(normal_scores(values))[:, None], standardised(values)[:, None]]
        fits = [self._regression.fit(targets[0])]
        fits.append(self._regression.fit(targets[1], fits[0]))
        errors = [float(np.mean(fit.left_out**2)) for fit in fits]
        # A few outliers can make raw values look well explained, so they must be clearly better.
        best = int(errors[1] < 0.9 * errors[0])
        first, fitted = fits[best], (targets[best] - fits[best].residuals)[:, 0]
        noise = first.residuals[:, 0] / np.sqrt(1 - first.leverages)
        encoded = variables.encode(column.name, Numbers(noise), rng)
        whole = spectrum.of_table([encoded], rng, self._backend).leading(_NUMBER_FEATURES)
        fit = self._regression.fit(whole.dense().astype(float), first, [fitted])
        return _residual(
            whole, fit, max(first.leverages.mean(), fit.leverages.mean()), errors[best]
        )


def _is_continuous(column: Encoded) -> bool:
    counts = column.encoder.cells.counts
    return column.column.form == "scalar" and not counts[0] and counts.max() < counts.sum() / 8


def _residual(
    whole: Spectrum, fit: RegressionFit, leverage: float, unexplained: Floats | float
) -> Residual:
    table, index = fit.residuals.astype(np.float32), np.arange(len(whole))
    return Residual(replace(whole, table=table, index=index), float(leverage), float(unexplained))
