"""The marginal likelihood of a Gaussian process, and its maximisation.

With A = K + noise and α = A⁻¹y, the loss is ½ yᵀα + ½ log det A, and its gradient is
½ Σᵢⱼ (A⁻¹ − ααᵀ)ᵢⱼ ∂Aᵢⱼ. The curvature is taken as the average information ½ (∂A α)ᵀ A⁻¹ (∂A α)
(Gilmour, Thompson and Cullis, 1995). It costs little beside the gradient, and Newton's method then
takes some 5 steps where L-BFGS takes 30.

A⁻¹ costs twice as much as the Cholesky factor L. Where the search needn't be exact, the mean of zzᵀ
over m probes stands in for it, with z = L⁻ᵀs for random signs s. The gradient's error then has at
most 1/m of the Fisher information as its variance (Stein, Chen and Anitescu, 2013), and so costs
each hyperparameter at most 1/(2m) of log likelihood, however many the rows. The loss stays exact.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats, Ints
from gramless.engine.gradients import contractions
from gramless.engine.schedule import in_parallel
from gramless.kernels import Kernel, _tree
from gramless.kernels._pairs import row_dots
from gramless.kernels._rows import Rows, pool
from gramless.linalg import dense

MOST_BANDWIDTHS = 64
"""With more columns than this, a kernel's bandwidths move together. It is a round figure that
bounds the cost of the curvature, which has a row for each."""
_LOWEST, _HIGHEST = -16.0, 9.0
"""The logarithm of a hyperparameter may move this far from its start. The bounds are chosen by
judgement: they let a term vanish or a column be ignored, and keep values finite."""
_MOST_STEPS = 60
"""A round figure that bounds the time, far above the usual number of Newton steps."""
_MOST_DAMPING = 1e5
"""Past this round figure, steps are too short to matter, and the search stops."""
_OUTPUTS_FOR_CURVATURE = 4
"""The curvature is estimated from this many targets at most: a round figure, as each adds work."""
_FEWEST_PROBES, _ROWS_A_PROBE = 16, 4
"""Fewer probes would save no time beside the rest of a gradient, and with fewer rows for each they
would take as long as the inverse itself."""
_MOST_ROWS_TO_INVERT = 256
"""Up to here the inverse takes under a millisecond, so the gradient is always exact."""


class LikelihoodBlock(NamedTuple):
    rows: Rows
    targets: Floats
    factors: Floats | None = None
    """What the noise is multiplied by in each row, if it isn't the same in all."""

    def take(self, some: Ints) -> LikelihoodBlock:
        return LikelihoodBlock(self.rows.take(some), self.targets[some], self.noises(1.0)[some])

    def followed_by(self, more: LikelihoodBlock) -> LikelihoodBlock:
        targets, factors = (
            np.r_[self.targets, more.targets],
            np.r_[self.noises(1.0), more.noises(1.0)],
        )
        return LikelihoodBlock(pool(self.rows, more.rows), targets, factors)

    def noises(self, noise: float) -> Floats:
        return noise * (np.ones(len(self.rows)) if self.factors is None else self.factors)


class Hyperprior(NamedTuple):
    """Precisions of Gaussian priors on logarithms."""

    bandwidths: float = 0.0
    """This prior draws the bandwidths of a kernel's columns towards their common change."""
    noise: float = 0.0


@dataclass(frozen=True, eq=False)
class SearchPoint:
    """A point of the search: a starting kernel and noise, and the log factors `moves` on them."""

    start: Kernel
    values: Floats
    """The starting kernel's hyperparameters, followed by the starting noise."""
    ties: Ints
    """For each value, the index of the move that scales it. Several may share one."""
    prior: Floats
    """The precision of a Gaussian prior on the moves."""
    lengths: Bools
    """Which of the moves scale a bandwidth."""
    bounds: Floats
    """The least and the greatest of each move, with the shape (2, moves)."""
    moves: Floats

    @classmethod
    def at(
        cls, kernel: Kernel, rows: Rows, noise: float, learns_noise: bool, priors: Hyperprior
    ) -> SearchPoint:
        kernel = _tree.within_bounds(kernel, rows)
        settings = list(_tree.settings(kernel, rows.take(slice(2))))
        widths = Counter(owner for owner, _ in {(s.owner, s.column) for s in settings})
        factors: dict[tuple[Hashable, ...], int] = {}
        keys = (
            (s.owner, s.field, s.column if widths[s.owner] <= MOST_BANDWIDTHS else None)
            for s in settings
        )
        ties = np.array([*(factors.setdefault(key, len(factors)) for key in keys), len(factors)])
        prior = np.zeros((len(factors) + 1,) * 2)
        for owner in widths:
            if own := [k for key, k in factors.items() if key[0] == owner and key[2] is not None]:
                prior[np.ix_(own, own)] = priors.bandwidths * (np.eye(len(own)) - 1 / len(own))
        prior[-1, -1] = priors.noise
        lengths = np.bincount(ties, [*(s.is_length for s in settings), False]) > 0
        values = np.array([*(s.value for s in settings), noise])
        bounds = np.outer([_LOWEST, _HIGHEST], np.ones(len(prior)))
        bounds[:, -1] *= learns_noise
        for tie, setting in zip(ties, settings, strict=False):
            with np.errstate(divide="ignore"):
                low, high = np.log(np.divide(setting.bounds, setting.value))
            bounds[:, tie] = max(bounds[0, tie], low), min(bounds[1, tie], high)
        return cls(kernel, values, ties, prior, lengths, bounds, np.zeros(len(prior)))

    @property
    def learns_noise(self) -> bool:
        return bool(self.bounds[0, -1] < self.bounds[1, -1])

    @property
    def kernel(self) -> Kernel:
        return _tree.with_settings(self.start, self.values * np.exp(self.moves[self.ties]))

    @property
    def noise(self) -> float:
        return float(self.values[-1] * np.exp(self.moves[-1]))

    def moved(self, step: Floats) -> SearchPoint:
        return replace(self, moves=np.clip(self.moves + step, *self.bounds))


@dataclass(frozen=True, eq=False)
class _LowRank:
    """The matrix left @ rightᵀ, of which a strip of rows is made when it is needed."""

    left: Floats
    right: Floats

    def __getitem__(self, rows: slice) -> Floats:
        return self.left[rows] @ self.right.T

    def diagonal(self) -> Floats:
        return row_dots(self.left, self.right)


class NegativeLogLikelihood:
    """The loss at a point, over blocks of rows that are taken as independent."""

    def __init__(self, point: SearchPoint, blocks: Sequence[LikelihoodBlock]) -> None:
        self.point, self._blocks, self._kernel = point, blocks, point.kernel
        self._factors = list(in_parallel(self._factor, blocks))
        self.loss = 0.5 * float(point.moves @ point.prior @ point.moves)
        for lower, white in self._factors:
            misfit, outputs = float(np.vdot(white, white)), white.shape[1]
            self.loss += 0.5 * (misfit + outputs * dense.log_determinant(lower))

    def derivatives(self, tolerance: float = 0.0) -> tuple[Floats, Floats]:
        """Return the gradient and the curvature in the point's moves.

        The gradient may be an estimate, if following it costs well under `tolerance` of loss.
        """
        point, outputs = self.point, self._blocks[0].targets.shape[1]
        needed = 2 * outputs * len(point.moves) / tolerance if tolerance else np.inf
        slopes = partial(self._slopes, probes=max(needed, _FEWEST_PROBES))
        parts = list(in_parallel(slopes, range(len(self._blocks))))
        tie = np.eye(len(point.moves))[point.ties]
        gradient = sum(g for g, _ in parts) @ tie + point.prior @ point.moves
        return gradient, tie.T @ sum(h for _, h in parts) @ tie + point.prior

    def left_out_errors(self) -> Floats:
        """The squared error of predicting each row from the others of its block."""
        errors = [dense.left_out(*factor) for factor in self._factors]
        return np.asarray(np.mean(np.concatenate(errors) ** 2, axis=1))

    def _factor(self, block: LikelihoodBlock) -> tuple[Floats, Floats]:
        lower = dense.cholesky(
            dense.within(self._kernel, block.rows), block.noises(self.point.noise)
        )
        return lower, dense.forward(lower, block.targets)

    def _slopes(self, place: int, probes: float) -> tuple[Floats, Floats]:
        lower, white = self._factors[place]
        noises = self._blocks[place].noises(self.point.noise)
        (count, outputs), alpha = white.shape, dense.backward(lower, white)
        weights: Floats | _LowRank
        if count > max(probes * _ROWS_A_PROBE, _MOST_ROWS_TO_INVERT):
            signs = np.random.default_rng(place).choice([-1.0, 1.0], (count, int(probes)))
            draws = dense.backward(lower, signs) * (outputs / int(probes)) ** 0.5
            weights = _LowRank(np.hstack([draws, -alpha]), np.hstack([draws, alpha]))
        else:
            weights = dense.inverse(lower)
            weights *= outputs
            weights -= alpha @ alpha.T
        some = alpha[:, :_OUTPUTS_FOR_CURVATURE]
        expression = self._kernel._express(self._blocks[place].rows)
        sums, products = contractions(expression, weights, some)
        sums = np.r_[sums, noises @ weights.diagonal()]
        products = np.r_[products, [noises[:, None] * some]]
        spread = dense.forward(lower, products.transpose(1, 2, 0).reshape(count, -1))
        spread = spread.reshape(-1, len(sums))
        return sums / 2, spread.T @ spread * (outputs / some.shape[1] / 2)


def maximise_likelihood(
    point: SearchPoint,
    blocks: Sequence[LikelihoodBlock],
    tolerance: float | None = None,
    is_lost: Callable[[NegativeLogLikelihood, float], bool] = lambda *_: False,
) -> NegativeLogLikelihood:
    """Take damped Newton steps, until less than `tolerance` of log likelihood is left to gain.

    By default, that is a thousandth for each row, which is 0.1% of the spread of the errors.
    It also stops once `is_lost` says so of the point that a step reached, and of that step's gain.
    """
    if tolerance is None:
        tolerance = max(0.1, sum(len(block.rows) for block in blocks) / 1000)
    current, damping = NegativeLogLikelihood(point, blocks), 1.0
    last: tuple[Floats, Floats] | None = None
    for _ in range(_MOST_STEPS):
        gradient, curvature = current.derivatives(tolerance)
        if last:
            curvature = _corrected(curvature, current.point.moves - last[0], gradient - last[1])
        last = current.point.moves, gradient.copy()
        moves, (lowest, highest) = current.point.moves, point.bounds
        free = np.where(gradient > 0, moves > lowest, moves < highest)
        gradient *= free
        # A term that has faded away is flat in its logarithm, but may be worth bringing back.
        returning = gradient * moves > 0
        stranded = (returning * gradient**2 > 2 * tolerance * curvature.diagonal() + 1e-14).any()
        while True:
            step = _step(free, gradient, curvature, damping)
            promised = -float(gradient @ step + step @ curvature @ step / 2)
            if damping > _MOST_DAMPING or not (stranded or promised > tolerance / 4):
                return current
            trial = _tried(current.point.moved(step), blocks)
            if trial and (gain := current.loss - trial.loss) > 0:
                break
            damping *= 4
        current = trial
        damping = max(damping / 2, 0.5) if gain > promised / 2 else damping * 2
        progress = max(gain, promised)
        if (progress < tolerance and not stranded) or is_lost(current, progress):
            break
    return current


def _corrected(curvature: Floats, step: Floats, change: Floats) -> Floats:
    """Make the curvature along the last step agree with the `change` of the gradient over it.

    Where the errors have heavy tails, the average information is several times too large in some
    direction, and steps would creep along it. This is the BFGS update, with Powell's (1978)
    damping, which keeps at least a fifth of the curvature.
    """
    expected = curvature @ step
    bend, seen = float(step @ expected), float(step @ change)
    if not seen < bend or bend < 1e-12:
        return curvature
    share = min(1.0, 0.8 * bend / (bend - seen))
    change = share * change + (1 - share) * expected
    update = np.outer(change, change) / (step @ change) - np.outer(expected, expected) / bend
    return np.asarray(curvature + update)


def _step(free: Bools, gradient: Floats, curvature: Floats, damping: float) -> Floats:
    """Return a damped Newton step. Where the curvature vanishes, a move is up to 1 / `damping`."""
    ridge = damping * np.abs(gradient) + damping**2 * (1e-7 + 1e-6 * curvature.diagonal())
    step = np.zeros_like(gradient)
    step[free] = -np.linalg.solve((curvature + np.diag(ridge))[np.ix_(free, free)], gradient[free])
    return step * min(1, 2 / max(np.abs(step).max(), 1e-300))


def _tried(point: SearchPoint, blocks: Sequence[LikelihoodBlock]) -> NegativeLogLikelihood | None:
    """Evaluate the loss at a point, or return None if the kernel overflows or is indefinite."""
    try:
        return NegativeLogLikelihood(point, blocks)
    except InputError:
        return None
