"""Regression on the variables that are given, well enough that what it misses raises no alarm.

A conditional test goes wrong when both regressions miss the same thing. One kernel with one
bandwidth misses a lot, as soon as a few of the given columns don't matter. So this one has lines,
a curve for each column and a kernel on whole rows, each with a penalty of its own. The kernel's
metric is learned from the fit's gradients (Radhakrishnan, Beaglehole, Pandit and Belkin, 2024).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from gramless.columns.base import Encoded
from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints
from gramless.engine.schedule import stop_if_cancelled
from gramless.features.groups import FeatureGroups, joined
from gramless.inference.dependence import bases
from gramless.inference.dependence.bases import normal_scores, standardised
from gramless.kernels import Matern
from gramless.kernels._rows import Rows
from gramless.linalg import linear_model
from gramless.linalg.pivoted import Factor

MAX_COLUMNS = 100
MAX_CATEGORIES = 1000
"""Round limits on what is given. Each column or category adds features, whose cost is cubic."""
_TUNING_ROWS = 3000
"""The most rows that tune the penalties. It is a round figure that bounds the time taken."""
_ROWS_AT_ONCE = 4096
"""The rows whose features are held at once. It is a round figure that bounds memory."""
_BANDWIDTH = 2.0
"""The bandwidth of the kernel on whole rows, in units of their spread under the metric. It is a
round figure, chosen by judgement between smoothness and detail.
"""
_METRIC_ROUNDS = 2
_METRIC_ROWS = 1000
"""The metric is learned so many times, each from a fit to this many rows. Both are round figures
that trade its accuracy against time.
"""
_STEPS, _WARM_STEPS = 6, 4
"""The steps that tune the penalties, from even ones and from those of the last round. They are few,
by judgement, to save time.
"""
_STEPS_FOR_CODES = 3
"""The levels of codes take this many times the steps to win their share from the curves. With
fewer, what was left of their effects raised false alarms."""
_LEAST_SHARE = 0.1
"""Every group of features starts a round with at least this much of an even share, so that one that
the last metric had no use for can return. It is a round figure.
"""
_MOSTLY_DISTINCT = 0.7
"""Numbers may be codes unless more than this share are distinct. Beyond it, too few rows repeat to
tell a code's effect from noise, and allowing for one halved the power in simulations."""
_UNDERSMOOTH = 3.0
"""The last fit's penalties are divided by this, which trades bias, the cause of false alarms, for
noise. It is a round figure, and `benchmarks/conditional.py` measures the level that it gives.
"""


class RegressionFit(NamedTuple):
    """The residuals of one regression, and the metric that it learned."""

    residuals: Floats
    leverages: Floats
    """How much each row's own targets count in its fitted values."""
    metric: Floats

    @property
    def left_out(self) -> Floats:
        """The residual of each row, had the fit not seen it."""
        return self.residuals / (1 - self.leverages[:, None])


class ConditionalRegression:
    """A ridge regression on the given columns, which can be fitted to any targets."""

    def __init__(self, given: Sequence[Encoded], rng: np.random.Generator, backend: str) -> None:
        _check_size(given)
        self._rows, self._backend = len(given[0].column), backend
        self._tuning = rng.permutation(self._rows)[:_TUNING_ROWS]
        numbers = [c.column.scalars for c in given if c.column.scalars is not None]
        scores = [normal_scores(values) for values in numbers]
        others = [c for c in given if c.column.scalars is None]
        self.points = np.column_stack(
            scores
            + [np.isnan(values) for values in numbers if np.isnan(values).any()]
            + [column.features() for column in others]
        ).astype(float)
        self._curved = len(scores)
        self._terms = int(np.clip(240 // max(len(scores), 1), 4, 3 * self._rows ** (1 / 3)))
        self._pivots = int(np.clip(4 * np.sqrt(self._rows), 60, 500))
        self._fixed = [
            *(bases.line(standardised(values)) for values in numbers),
            *(bases.levels(c.column.identities()) for c in others if c.column.form == "label"),
            *map(bases.levels, codes := _possible_codes(numbers)),
        ]
        self._step_factor = _STEPS_FOR_CODES if codes else 1

    def fit(
        self, targets: Floats, after: RegressionFit | None = None, beside: Sequence[Floats] = ()
    ) -> RegressionFit:
        """Regress the targets on the given columns, and on a curve of each of `beside`.

        With an earlier fit as `after`, its metric is used, and none is learned.
        """
        targets = targets - targets.mean(axis=0)
        spreads = np.maximum(targets.std(axis=0), 1e-12)
        fixed = [
            *self._fixed,
            *(bases.curve(normal_scores(values), self._terms) for values in beside),
        ]
        if self._curved:
            fixed.append(
                bases.best_step(self.points[:, : self._curved], targets[:, 0], self._tuning)
            )
        metric = np.eye(self.points.shape[1]) if after is None else after.metric
        rounds, shares = _METRIC_ROUNDS * (after is None and len(metric) > 1), None
        for round_ in range(rounds + 1):
            smooth, groups = self._smooth(metric)
            basis = joined([FeatureGroups(partial(self._at, smooth), groups), *fixed])
            rows = self._tuning if round_ == rounds else self._tuning[:_METRIC_ROWS]
            model = _TunedRidge.tuned(basis, targets / spreads, rows, shares, self._step_factor)
            if round_ < rounds:
                metric = self._metric(smooth, model.coefficients[: groups.shape[1]])
                shares = np.maximum(model.shares, _LEAST_SHARE / len(model.shares))
        residuals, leverages = model.refitted(targets / spreads)
        return RegressionFit(residuals * spreads, leverages, metric)

    def _at(self, features: Callable[[Floats], Floats], rows: Ints) -> Floats:
        return features(self.points[rows])

    def _smooth(self, metric: Floats) -> tuple[Callable[[Floats], Floats], Floats]:
        """Return a function from points to their smooth features, and those features' groups."""
        kernel = Matern(_BANDWIDTH * np.sqrt(np.trace(metric.T @ metric)), nu=2.5)
        some = Rows(self.points[self._tuning[: 2 * self._pivots]] @ metric)
        factor = Factor.fit(kernel, some, self._pivots, np.random.default_rng(0), self._backend)

        def features(points: Floats) -> Floats:
            whole = np.vstack(list(factor.features(Rows(points @ metric))))
            return np.hstack([whole, bases.cosines(points[:, : self._curved], self._terms), points])

        rank, curves = len(factor.lower), [bases.prior_variances(self._terms)] * self._curved
        # Later pivots add finer detail, which may deserve less of a penalty or more.
        whole = np.array([np.ones(rank), np.arange(rank) >= rank // 8])
        return features, linalg.block_diag(whole, *curves, np.ones(len(metric)))

    def _metric(self, smooth: Callable[[Floats], Floats], coefficients: Floats) -> Floats:
        """Learn a metric that stretches the directions in which the fit changes.

        It is the square root of the mean outer product of the fit's gradients.
        """
        width, step = self.points.shape[1], 0.1
        some = self.points[self._tuning[: max(16, 600 // width)]]
        moved = some + step * np.eye(width + 1, width)[:, None]
        values = (smooth(moved.reshape(-1, width)) @ coefficients).reshape(width + 1, -1)
        slopes = values[:-1] - values[-1]
        spread, axes = np.linalg.eigh(slopes @ slopes.T)
        return np.asarray(axes * np.sqrt(spread.clip(0) / (spread[-1] or 1) + 1e-3))


@dataclass(frozen=True, eq=False)
class _TunedRidge:
    """A ridge regression with a penalty for each group of features, tuned on some rows."""

    basis: FeatureGroups
    shares: Floats
    variances: Floats
    coefficients: Floats
    means: Floats
    seen: tuple[Ints, Floats, Floats]
    """The tuning rows, their centred features, and the products of those."""

    @classmethod
    def tuned(
        cls,
        basis: FeatureGroups,
        targets: Floats,
        rows: Ints,
        shares: Floats | None,
        step_factor: int,
    ) -> _TunedRidge:
        features, some = basis.features(rows), targets[rows] - targets[rows].mean(axis=0)
        means = features.mean(axis=0)
        features -= means
        gram, moments = features.T @ features, features.T @ (some / np.maximum(some.std(0), 1e-12))
        even = np.full(len(basis.groups), 1 / len(basis.groups))
        start, steps = (even, _STEPS) if shares is None else (shares, _WARM_STEPS)
        shares, variances = linear_model.learn_prior(
            gram, moments, len(rows), basis.groups, start, step_factor * steps
        )
        coefficients = linear_model.RidgePosterior.of(gram, variances).coefficients(moments)
        return cls(basis, shares, variances, coefficients, means, (rows, features, gram))

    def refitted(self, targets: Floats) -> tuple[Floats, Floats]:
        """Fit to all the rows, and return the residuals and the leverages.

        It is penalised less than would predict best: noise in a fit does the test no harm, but
        bias does.
        """
        n = len(targets)
        gram, moments, sums = np.zeros(()), np.zeros(()), np.zeros(())
        for rows, features in self._parts(n):
            gram = gram + (self.seen[2] if n == len(self.seen[0]) else features.T @ features)
            moments, sums = moments + features.T @ targets[rows], sums + features.sum(axis=0)
        posterior = linear_model.RidgePosterior.of(
            gram - np.outer(sums, sums / n), _UNDERSMOOTH * self.variances
        )
        active, root = posterior.active, posterior.root
        residuals, leverages = np.empty_like(targets), np.empty(n)
        for rows, features in self._parts(n):
            whitened = (features[:, active] - sums[active] / n) @ root.T
            residuals[rows] = targets[rows] - whitened @ (root @ moments[active])
            leverages[rows] = np.einsum("ij,ij->i", whitened, whitened) + 1 / n
        return residuals, leverages.clip(0, 0.999)

    def _parts(self, n: int) -> Iterator[tuple[Ints, Floats]]:
        if n == len(self.seen[0]):
            yield self.seen[:2]
            return
        for rows in np.array_split(np.arange(n), -(-n // _ROWS_AT_ONCE)):
            stop_if_cancelled()
            yield rows, self.basis.features(rows) - self.means


def _possible_codes(numbers: Sequence[Floats]) -> list[Floats]:
    """Return the numeric columns with few enough values to be codes, as of schools or days.

    No curve fits the effect of a code, so these are also treated as categories.
    """
    counts = [len(np.unique(values)) for values in numbers]
    found, room = [], MAX_CATEGORIES
    for count, values in sorted(zip(counts, numbers, strict=True), key=lambda pair: pair[0]):
        if 3 < count <= min(room, _MOSTLY_DISTINCT * len(values)):
            found.append(values)
            room -= count
    return found


def _check_size(given: Sequence[Encoded]) -> None:
    levels = {
        c.name: len(np.unique(c.column.identities()[c.cells > 0]))
        for c in given
        if c.column.form == "label"
    }
    if sum(levels.values()) > MAX_CATEGORIES:
        raise InputError(
            f"The given columns have {sum(levels.values()):,} categories, most of them in "
            f"{max(levels, key=levels.__getitem__)!r}, and the limit is {MAX_CATEGORIES:,}."
        )
