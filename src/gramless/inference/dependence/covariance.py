"""The cross-covariance operator, and the functions that show a dependence: COCO and kernel CCA."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.engine.schedule import serial_blas
from gramless.inference.dependence import variables
from gramless.kernels._rows import as_rows
from gramless.linalg.pivoted import Factor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_RANK = 1024
"""The largest rank r of a kernel's factor. It is a round limit, as time grows with r²."""
_MOST_DRAWN = 6
"""The most pairs of witnesses that are drawn, which fill two rows of three."""


@dataclass(frozen=True, eq=False, repr=False)
class Functions:
    """Some functions in a kernel's space, each less its mean over the data."""

    sample: variables.KernelVariable
    factor: Factor
    weights: Floats
    means: Floats

    @serial_blas()
    def __call__(self, points: Any) -> Floats:
        """Evaluate the functions at the points, as an array (points, functions)."""
        return self.factor.evaluate(self.sample.like(points), self.weights) - self.means

    @serial_blas()
    def on_data(self) -> Floats:
        """Evaluate the functions at the rows that they were fitted to."""
        return self.factor.evaluate(self.sample.rows, self.weights) - self.means

    def __repr__(self) -> str:
        return f"<{self.weights.shape[1]} function(s) of {self.sample.name}>"


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Pairs of functions that show a dependence, the strongest first. `coco` returns them.

    Attributes
    ----------
    values : ndarray of shape (n_components,)
        The singular values: covariances for COCO, and regularised correlations for kernel CCA.
    correlations : ndarray of shape (n_components,)
        The correlation of f(x) with g(y), on the rows that they were fitted to.
    f, g : callable
        The functions of x and of y. Each takes points like its variable's rows, and returns an
        array (points, n_components).

    Examples
    --------
    >>> x = np.linspace(-1, 1, 100)
    >>> coco(x, x**2, n_components=2).f([-1, 0, 1]).shape
    (3, 2)
    """

    values: Floats
    correlations: Floats
    f: Functions = field(repr=False)
    g: Functions = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return `values` and `correlations` as a dict of lists."""
        return {"values": self.values.tolist(), "correlations": self.correlations.tolist()}

    def plot(self) -> Figure:
        """Return a Matplotlib figure of up to six pairs: the data, f, g, and f(x) against g(y)."""
        from gramless.inference.dependence import charts
        from gramless.report import figures

        f, g, panels = self.f.on_data(), self.g.on_data(), []
        for k, value in enumerate(self.values[:_MOST_DRAWN]):
            title = f"Pair {k + 1}: value {value:.3g}, correlation {self.correlations[k]:.2f}"
            panels.append((title, charts.functions(self.f.sample, f[:, k], self.g.sample, g[:, k])))
        return figures.grid(panels)


class CovarianceOperator:
    """The empirical operator C for which ⟨f, C g⟩ is the covariance of f(x) and g(y).

    Each kernel is replaced by a factor of rank r ≤ 1,024, which is exact to rounding for that many
    rows, and for smooth kernels on a few columns. Otherwise singular values err low. It takes O(n
    r²) time, and O(r²) memory beside the data.

    Parameters
    ----------
    x, y : array_like or table
        The two variables, with a row for each of the same n observations.
    kernel_x, kernel_y : Kernel or callable, optional
        The kernel of each variable. The default is as for `hsic`.
    backend : str, default "auto"
        Where kernel sums run, as for `hsic`.

    References
    ----------
    .. [1] Gretton, Herbrich, Smola, Bousquet and Schölkopf, "Kernel methods for measuring
       independence", Journal of Machine Learning Research, 2005.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 100)
    >>> operator = CovarianceOperator(x, x**2)
    >>> round(float(operator.inner(np.abs, np.sqrt)), 3)  # The variance of |x|
    0.085
    >>> operator.cca().correlations.round(1)
    array([1.])
    """

    @serial_blas()
    def __init__(
        self, x: Any, y: Any, kernel_x: Any = None, kernel_y: Any = None, *, backend: str = "auto"
    ) -> None:
        self._data = x, y
        self._samples = variables.pair(x, y, kernel_x, kernel_y, least=2)
        rng = np.random.default_rng(0)
        self._factors = [
            Factor.fit(s.kernel, s.rows, MAX_RANK, rng, backend) for s in self._samples
        ]
        split = len(self._factors[0].lower)
        self._sides = slice(split), slice(split, None)
        self._means, self._covariance = self._moments()

    @serial_blas()
    def inner(self, f: Callable[[Any], Any], g: Callable[[Any], Any]) -> Floats:
        """Compute ⟨f, C g⟩, the covariance of f(x) and g(y).

        Parameters
        ----------
        f, g : callable
            Functions that take all of x, and all of y, and return one or more values a row.

        Returns
        -------
        float or ndarray
            The covariance, with an axis for each function that returns several columns.
        """
        first, second = self._centred(f, 0), self._centred(g, 1)
        return np.asarray(first.T @ second / len(first)).squeeze()[()]

    @serial_blas()
    def apply(self, g: Callable[[Any], Any]) -> Functions:
        """Compute C g, the function of x that is the covariance of k(x, ·) with g(y).

        Parameters
        ----------
        g : callable
            A function that takes all of y, and returns one or more values a row.

        Returns
        -------
        callable
            C g less its mean over x. It takes points, and returns (points, columns of g).
        """
        values, weights, done = self._centred(g, 1), np.zeros(()), 0
        for features in self._factors[0].features(self._samples[0].rows):
            weights = weights + features.T @ values[done : (done := done + len(features))]
        return self._functions(0, weights / len(values))

    @serial_blas()
    def coco(self, n_components: int = 1) -> Witnesses:
        """Find the functions of norm 1 with the largest covariance, as `gramless.coco` does.

        Parameters
        ----------
        n_components : int, default 1
            The number of pairs of functions, up to 1,024.

        Returns
        -------
        Witnesses
            The pairs, with their covariances as `values`.
        """
        return self._witnesses(n_components, [np.eye(len(f.lower)) for f in self._factors])

    @serial_blas()
    def cca(self, n_components: int = 1, regularization: float = 0.01) -> Witnesses:
        """Run kernel canonical correlation analysis [1]_.

        It maximises cov(f, g) subject to var f + λ‖f‖² = 1, and the same for g.

        Parameters
        ----------
        n_components : int, default 1
            The number of pairs of functions, up to 1,024.
        regularization : float, default 0.01
            Each variable's λ is this times the trace of its own covariance operator.

        Returns
        -------
        Witnesses
            The pairs, with their regularised correlations as `values`.

        References
        ----------
        .. [1] Bach and Jordan, "Kernel independent component analysis", Journal of Machine Learning
           Research, 2002.
        """
        share, whitening = checks.positive("regularization", regularization), []
        for side in self._sides:
            variances, axes = np.linalg.eigh(self._covariance[side, side])
            variances = variances.clip(0)
            whitening.append(axes / np.sqrt(variances + (share * variances.sum() or 1)))
        return self._witnesses(n_components, whitening)

    def _moments(self) -> tuple[Floats, Floats]:
        """Return the mean and the covariance of both variables' features, side by side."""
        parts = (f.features(s.rows) for f, s in zip(self._factors, self._samples, strict=True))
        first = next(runs := map(np.hstack, zip(*parts, strict=True)))
        n, sums, products = len(self._samples[0].rows), np.zeros(()), np.zeros(())
        origin = first[0].copy()  # Measured from there, a constant has a variance of exactly 0.
        for features in chain([first], runs):
            features -= origin
            sums, products = sums + features.sum(axis=0), products + features.T @ features
        return origin + sums / n, products / n - np.outer(sums / n, sums / n)

    def _witnesses(self, n_components: int, bases: list[Floats]) -> Witnesses:
        count, (x, y) = checks.whole("n_components", n_components, most=MAX_RANK), self._sides
        between = bases[0].T @ self._covariance[x, y] @ bases[1]
        u, values, vt = np.linalg.svd(between, full_matrices=False)
        # Past the rank of the operator, values and functions are 0.
        kept = values[:count] > 1e-12 * values[0]
        values, f, g = (
            np.pad(part[:, :count] * kept, ((0, 0), (0, count - len(kept))))
            for part in (values[None], bases[0] @ u, bases[1] @ vt.T)
        )
        signs = np.sign(f[np.abs(f).argmax(axis=0), np.arange(count)])
        f, g = f * signs, g * signs
        xx, yy = ((w * (self._covariance[s, s] @ w)).sum(axis=0) for w, s in ((f, x), (g, y)))
        spreads = np.sqrt(xx.clip(0)) * np.sqrt(yy.clip(0))
        correlations = np.minimum(values[0] / np.where(spreads > 0, spreads, np.inf), 1)
        return Witnesses(values[0], correlations, self._functions(0, f), self._functions(1, g))

    def _functions(self, side: int, weights: Floats) -> Functions:
        means = self._means[self._sides[side]] @ weights
        return Functions(self._samples[side], self._factors[side], weights, means)

    def _centred(self, function: Callable[[Any], Any], side: int) -> Floats:
        name, rows = ("f(x)", "g(y)")[side], len(self._samples[side].rows)
        values = as_rows(function(self._data[side]), name).dense()
        if len(values) != rows:
            raise InputError(
                f"{name} must have a value for each of {rows:,} rows, not {len(values):,}."
            )
        return np.asarray(values - values.mean(axis=0))


def coco(
    x: Any,
    y: Any,
    kernel_x: Any = None,
    kernel_y: Any = None,
    n_components: int = 1,
    *,
    backend: str = "auto",
) -> Witnesses:
    """Compute the constrained covariance, and the functions that attain it.

    COCO is the largest covariance of f(x) and g(y), over functions of norm 1 in the kernels' spaces
    [1]_. Further components are the next singular values of the `CovarianceOperator`, which has the
    costs. The squares of all of them sum to `hsic`.

    Parameters
    ----------
    x, y : array_like or table
        The two variables, with a row for each of the same observations.
    kernel_x, kernel_y : Kernel or callable, optional
        The kernel of each variable. The default is as for `hsic`.
    n_components : int, default 1
        The number of pairs of functions, up to 1,024.
    backend : str, default "auto"
        Where kernel sums run, as for `hsic`.

    Returns
    -------
    Witnesses
        The pairs of functions. COCO itself is ``values[0]``.

    References
    ----------
    .. [1] Gretton, Herbrich, Smola, Bousquet and Schölkopf, "Kernel methods for measuring
       independence", Journal of Machine Learning Research, 2005.

    Examples
    --------
    >>> angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    >>> coco(np.cos(angle), np.sin(angle)).correlations.round(1)
    array([1.])
    """
    return CovarianceOperator(x, y, kernel_x, kernel_y, backend=backend).coco(n_components)
