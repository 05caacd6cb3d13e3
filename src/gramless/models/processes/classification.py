"""Gaussian process classification, by the posterior mode under a logistic likelihood.

Each step of Newton's method is a regression with a noise for each row, so any solver serves
(Williams and Barber, 1998).
"""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.progress import Progress
from gramless.common.types import Floats, Ints, Seed
from gramless.engine.schedule import serial_blas
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense
from gramless.models import blocks, classes, solvers
from gramless.models.base import Predicting
from gramless.models.design import extent
from gramless.models.processes import learning, terms
from gramless.models.relevance import relevance
from gramless.models.scaling import Scaling, default_kernel
from gramless.models.solvers import Expansion, KernelSystem

_MOST_DENSE_ROWS = 5000
"""The most rows for which "auto" takes Cholesky. It is less than for a regression, as each class
takes several solves. At about this size, Nyström features take as long."""
_VARIANCES = [4.0**power for power in range(-1, 7)]
"""The prior variances of the log odds that are tried in turn: a coarse geometric grid."""
_HELD_OUT = 4000
"""The most rows that an iterative solver holds out to calibrate. It is a round figure."""
_LEFT_OUT = 2000
"""The most rows that Cholesky leaves out to calibrate, one at a time. They settle one factor to
about 4%, and their cost is cubic."""
_LEAST_CURVATURE = 1e-3
"""A floor on p (1 − p), which shortens the wildest steps and leaves the mode where it is."""
_MOST_STEPS = 25
"""A round figure that bounds the time, far above the usual number of steps."""


class _Aim(NamedTuple):
    tolerance: float
    """Newton's method stops after a step that moves the probabilities by so much. The next would
    move them by about the square of that."""
    calibrates: bool = False


_FINE, _TO_UPDATE = _Aim(1e-6), _Aim(0.05)
_TO_CALIBRATE = _Aim(0.01, calibrates=True)
"""Left-out predictions need a closer mode, as they use the curvature from before the last step."""


class ProcessClassification(Predicting):
    """The part of `GaussianProcessClassifier` that ``gramless fit`` needs, without scikit-learn."""

    classes_: Any
    _STORED_AS = "GaussianProcessClassifier"

    _STORED = (
        "classes_", "kernel_", "solver_", "converged_", "_function", "_offsets", "_sharpness",
        "_extent",
    )  # fmt: skip

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        optimize: bool = True,
        normalize: bool = True,
        *,
        solver: str = "auto",
        rng: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.optimize = optimize
        self.normalize = normalize
        self.solver = solver
        self.rng = rng

    @property
    @serial_blas()
    def relevance_(self) -> Floats:
        """Each column's share of how much the log odds move when one column is shuffled."""
        self._require_a_fit()
        return relevance(self._function, self._design.columns if self._design else None)

    @property
    def _tunes_itself(self) -> bool:
        return self.optimize

    def _probabilities(self, rows: Rows) -> Floats:
        return classes.probabilities(
            self._sharpness * _outputs(self._function(rows) + self._offsets)
        )

    def _learn(self, rows: Rows, codes: Ints, given: Kernel | None) -> Self:
        if len(self.classes_) > classes.MAX_CLASSES:
            raise InputError(
                f"The target has {len(self.classes_):,} classes, and the limit is "
                f"{classes.MAX_CLASSES}."
            )
        order = checks.generator(self.rng).permutation(len(rows))
        shuffled, signs = rows.take(order), classes.signs(codes[order], len(self.classes_))
        scaling = Scaling(shuffled, np.ones(len(rows)), by_column=self.normalize)
        self._offsets = logit(((signs > 0).sum(axis=0) + 0.5) / (len(rows) + 1)) * self.normalize
        if not self.optimize:
            self.kernel_ = learning.starting_kernel(given, scaling)
            self._condition(rows, codes, None, _FINE)
            self._sharpness = 1.0
            return self
        targets, shape = (signs - signs.mean(axis=0)) / (signs.std(axis=0).mean() or 1), given
        if given is None:
            plain = default_kernel(shuffled, learning.FIRST_SHAPE)
            rich = terms.with_special_values(plain, shuffled, targets)
            shape = None if rich is plain else rich
        search = learning.HyperparameterSearch(shape, None, scaling, targets, False, given is None)
        self.kernel_, start = self._sized(search.on_blocks(), shuffled, codes[order])
        left_out, judged = self._condition(rows, codes, start, _TO_CALIBRATE)
        self._sharpness = classes.sharpness(left_out, judged) if len(judged) else 1.0
        return self

    def _take_in(self, rows: Rows, codes: Ints) -> None:
        """Condition on these rows, most of which it has seen, and keep all that was learnt."""
        self._condition(rows, codes, self._function, _TO_UPDATE if self.optimize else _FINE)

    def _sized(self, shape: Kernel, rows: Rows, codes: Ints) -> tuple[Kernel, Expansion]:
        """Scale the kernel up while that lowers the leave-one-out loss on a block of rows."""
        rows, codes = rows.take(slice(2 * blocks.SIZE)), codes[: 2 * blocks.SIZE]
        unit, best, least = terms.of_variance_one(shape, rows), None, np.inf
        for variance in _VARIANCES:
            function, left_out, _ = self._modes(
                terms.times(unit, variance), rows, codes, best, "cholesky", _TO_CALIBRATE
            )
            loss = classes.log_loss(classes.sharpness(left_out, codes) * left_out, codes)
            if loss > least - 0.1:
                break
            best, least = function, loss
        assert best is not None
        return best.kernel, best

    def _condition(
        self, rows: Rows, codes: Ints, start: Expansion | None, aim: _Aim
    ) -> tuple[Floats, Ints]:
        """Condition on these rows. Return the outputs and the codes of any left-out ones."""
        name = checks.one_of("solver", self.solver, ["auto", *solvers.SOLVERS])
        if name == "auto":
            name = "cholesky" if len(rows) <= _MOST_DENSE_ROWS else "nystrom"
        self.solver_, self._extent = solvers.choose(name, len(rows)), extent(rows)
        order = checks.generator(self.rng).permutation(len(rows))
        rows, codes = rows.take(order), codes[order]
        self._function, left_out, self.converged_ = self._modes(
            self.kernel_, rows, codes, start, self.solver_, aim
        )
        return left_out, codes[len(codes) - len(left_out) :]

    def _modes(
        self,
        kernel: Kernel,
        rows: Rows,
        codes: Ints,
        start: Expansion | None,
        solver: str,
        aim: _Aim,
    ) -> tuple[Expansion, Floats, bool]:
        inside = 1.0 * (classes.signs(codes, len(self.classes_)) > 0)
        starts = self._offsets + (start(rows) if start else np.zeros_like(inside))
        most = _LEFT_OUT if solver == "cholesky" else min(_HELD_OUT, len(rows) // 8)
        left, found = min(most, len(rows)) * aim.calibrates, []
        with Progress(inside.shape[1], whole=inside.shape[1] > 1) as progress:
            for own in zip(inside.T, self._offsets, starts.T, strict=True):
                found.append(_mode(kernel, rows, *own, solver, left, aim.tolerance))
                progress.advance(1)
        weights = np.hstack([one.function.weights for one in found])
        left_out = _outputs(np.column_stack([one.left_out for one in found]))
        converged = all(one.converged for one in found)
        return replace(found[0].function, weights=weights), left_out, converged


def _outputs(log_odds: Floats) -> Floats:
    """Return outputs whose softmax is each class's own probability, scaled to sum to 1."""
    return log_odds / 2 if log_odds.shape[1] == 1 else np.asarray(-np.logaddexp(0, -log_odds))


class Mode(NamedTuple):
    function: Expansion
    """The log odds, less the `offset` that they have far from all rows."""
    left_out: Floats
    """The log odds of the last rows, each as predicted without it (Vehtari et al., 2016)."""
    converged: bool


def _mode(
    kernel: Kernel,
    rows: Rows,
    inside: Floats,
    offset: float,
    start: Floats,
    solver: str,
    left: int,
    tolerance: float,
) -> Mode:
    """Find the mode for labels of 1 and 0, from the log odds `start`, and leave out `left` rows.

    It stops once a step moves the probabilities by a root mean square of `tolerance`.
    """
    odds, settled, exact = start, False, solver == "cholesky"
    held_out = 0 if exact else left
    for _ in range(_MOST_STEPS):
        chances = expit(odds)
        noise = 1 / np.maximum(chances * (1 - chances), _LEAST_CURVATURE)
        working = (odds - offset + noise * (inside - chances))[:, None]
        solved = solvers.SOLVERS[solver](KernelSystem(kernel, rows, working, noise, held_out))
        fitted = working - noise[:, None] * solved.mean.weights if exact else solved.mean(rows)
        # Where Newton's method overshoots, a row that was sure would swing to and fro.
        step = offset + fitted[:, 0] - odds
        if settled := bool(np.sqrt(np.mean((expit(odds + step) - chances) ** 2)) < tolerance):
            break
        odds = odds + step.clip(-4, 4)
    errors = solved.held_out_errors
    if exact and left and solved.lower is not None:
        white = dense.forward(solved.lower, working)
        errors, _ = dense.left_out_with_variances(solved.lower, white, len(rows) - left)
    left_out = offset + (working[len(rows) - len(errors) :] - errors)[:, 0]
    return Mode(solved.mean, left_out, settled and solved.converged)
