"""The MMD as a mean of independent terms, whose null distribution is Gaussian.

A term of the linear test (Gretton et al., JMLR 2012) takes two rows a side. One of the block test
(Zaremba, Gretton and Blaschko, 2013) is the unbiased squared MMD of a block of rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import sqrt
from operator import add
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy import linalg, optimize, special

from gramless.common.types import Floats
from gramless.engine.gram import Gram
from gramless.inference.mmd import candidates
from gramless.inference.mmd.candidates import Candidates
from gramless.inference.mmd.result import LinearMMDResult, MMDWitness
from gramless.inference.mmd.streams import BATCH, Stream, too_few_rows
from gramless.kernels._formula import finite
from gramless.kernels._rows import Rows, pool

FEWEST_TERMS = 30
"""The usual rule of thumb for the number of terms whose mean is close enough to Gaussian."""
_LARGEST_DEFAULT_BLOCK = 128
"""The largest default block. It is a round figure: larger ones gain power, and cost more a row."""
_QUANTILES = 999
"""The Gaussian quantiles in `null_distribution`, as many as the default permutations."""
_RIDGE = 0.1
"""The factor on rows^(−1/3) in λ, a round figure that trades the weights' noise against bias."""


@dataclass
class _Moments:
    """The running mean and covariance of the terms, which have a value for each kernel."""

    count: int = 0
    sums: Any = 0.0
    products: Any = 0.0

    def add(self, terms: Floats) -> None:
        self.count += terms.shape[1]
        with np.errstate(over="ignore", invalid="ignore"):
            self.sums = self.sums + terms.sum(axis=1)
            self.products = finite(self.products + terms @ terms.T)

    @property
    def mean(self) -> Floats:
        return np.asarray(self.sums / self.count)

    @property
    def covariance(self) -> Floats:
        return np.asarray((self.products - np.outer(self.sums, self.mean)) / (self.count - 1))


def test(
    x: Stream,
    y: Stream,
    kernel: Any,
    size: int | None,
    alpha: float,
    rng: np.random.Generator,
    backend: str,
) -> LinearMMDResult:
    """Run the block test on blocks of `size` rows a side, which is the linear test for 2.

    With several kernels, every other term goes to choose their weights, and is not tested.
    """
    first, second = x.peek(BATCH), y.peek(BATCH)
    fewest, chooses = min(len(first), len(second)), _chooses(kernel)
    size = size or int(np.clip(fewest // 64, 2, _LARGEST_DEFAULT_BLOCK))
    needed = FEWEST_TERMS * size * (1 + chooses)
    if fewest < min(needed, BATCH):
        raise too_few_rows(fewest, needed)
    head = pool(first, second)
    family, training, tested = candidates.fit(kernel, head), _Moments(), _Moments()
    for rows in _batches(x, y, size):
        terms = _linear(family, rows) if size == 2 else _block(family, rows, size, backend)
        if chooses:
            training.add(terms[:, 1::2])
        tested.add(terms[:, :: 1 + chooses])
    used = (training.count + tested.count) * size
    if used < needed:
        raise too_few_rows(used, needed)

    weights: Floats = np.ones(1)
    if chooses:
        weights = optimal_weights(training.mean, training.covariance, training.count * size, rng)
    parts = [float(w) * k for w, k in zip(weights, family.kernels, strict=True) if w]
    chosen = reduce(add, parts) if len(parts) > 1 else family.kernels[int(weights.argmax())]
    statistic = float(weights @ tested.mean)
    spread = sqrt(max(float(weights @ tested.covariance @ weights), 0))
    error = spread / sqrt(tested.count)
    pvalue = _pvalue(statistic, error, tested.count)
    return LinearMMDResult(
        statistic=statistic,
        pvalue=pvalue,
        reject=pvalue <= alpha,
        alpha=alpha,
        kernel=chosen,
        null_distribution=error * special.ndtri(np.arange(1, _QUANTILES + 1) / (_QUANTILES + 1)),
        _witness=MMDWitness(chosen, head, np.arange(len(head)) >= len(first), backend),
        threshold=-error * NormalDist().inv_cdf(alpha),
        spread=spread,
        _error=error,
        rows=used,
        block_size=size,
        kernels=list(family.kernels),
        weights=weights,
    )


def optimal_weights(eta: Floats, q: Floats, rows: int, rng: np.random.Generator) -> Floats:
    """Return the β ≥ 0 that minimises βᵀ(Q + λI)β subject to βᵀη = 1, scaled to sum to 1.

    η and Q are the mean and covariance of each kernel's h, from `rows` rows a side. λ falls as
    rows^(−1/3), and is in units of Q's mean variance, so scaling all kernels changes nothing.
    If no η is positive, one kernel is taken at random. This follows Gretton et al. (NIPS 2012).
    """
    if not (eta > 0).any():
        return np.asarray(np.eye(len(eta))[rng.integers(len(eta))])
    unit = np.trace(q) / len(q) + 1e-9 * eta @ eta
    lower = linalg.cholesky(q / unit + _RIDGE * rows ** (-1 / 3) * np.eye(len(q)), lower=True)
    # Up to scale, that β also minimises βᵀLLᵀβ − 2βᵀη, which is ‖Lᵀβ − L⁻¹η‖² and a constant.
    target = linalg.solve_triangular(lower, eta / np.abs(eta).max(), lower=True)
    weights = optimize.nnls(lower.T, target, maxiter=100 * len(q))[0]
    return np.asarray(weights / weights.sum() if weights.any() else np.eye(len(eta))[eta.argmax()])


def _chooses(kernel: Any) -> bool:
    return kernel is None or (isinstance(kernel, list | tuple) and len(kernel) > 1)


def _batches(x: Stream, y: Stream, size: int) -> Iterator[Rows]:
    """Yield batches of whole blocks until a stream ends. Each has x's rows, then as many of y's."""
    step = BATCH // (2 * size) * 2 * size
    while True:
        first, second = x.take(step), y.take(step)
        if not (count := min(len(first), len(second)) // size * size):
            return
        yield pool(first.take(slice(count)), second.take(slice(count)))


def _linear(family: Candidates, rows: Rows) -> Floats:
    """h = k(x, x′) + k(y, y′) − k(x, y′) − k(x′, y), for consecutive rows x, x′ and y, y′."""
    count = len(rows) // 4
    kernels = family.express(
        rows.take(np.arange(len(rows)).reshape(2, -1, 2).swapaxes(1, 2).ravel())
    )
    x, x_, y, y_ = (slice(k * count, (k + 1) * count) for k in range(4))

    def k(first: slice, second: slice) -> Floats:
        return Gram(kernels, first, second, backend="numpy").diagonal()

    return _sum_of([k(x, x_), k(y, y_), -k(x, y_), -k(x_, y)], 1e-13)


def _block(family: Candidates, rows: Rows, size: int, backend: str) -> Floats:
    order = np.arange(len(rows)).reshape(2, -1, size).swapaxes(0, 1).ravel()
    gram = Gram(family.express(rows.take(order)), slice(0, len(rows)), backend=backend)
    sums, pairs = gram.diagonal_bin_sums(size, 2), size * (size - 1)
    parts = [sums[..., 0, 0] / pairs, sums[..., 1, 1] / pairs, -2 * sums[..., 0, 1] / size**2]
    return _sum_of(parts, 1e-12)


def _sum_of(parts: Sequence[Floats], rounding: float) -> Floats:
    """Add up the parts, and return exactly 0 where they cancel to within `rounding`.

    A rounding error that is the same in every term would otherwise look significant.
    """
    value = np.sum(parts, axis=0)
    return np.where(np.abs(value) > rounding * np.abs(parts).sum(axis=0), value, 0)


def _pvalue(statistic: float, error: float, terms: int) -> float:
    """Return the Gaussian tail, but no less than the chance that every term is positive."""
    tail = special.ndtr(-statistic / error) if error else float(statistic <= 0)
    return max(float(tail), 0.5 ** min(terms, 1000))
