"""The maximum mean discrepancy, and the two-sample test built on it (Gretton et al., 2012)."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from gramless import _checks
from gramless._errors import InputError, NotCharacteristicWarning
from gramless._types import Floats, Seed
from gramless.engine.gram import Gram
from gramless.engine.schedule import serial_blas
from gramless.inference import evidence, permutation
from gramless.inference.discrepancy import over_ladder, permuted_mmd
from gramless.inference.mmd_result import MMDResult, Witness
from gramless.kernels import Gaussian, Kernel, _scales
from gramless.kernels._custom import as_kernel
from gramless.kernels._expression import Expr
from gramless.kernels._ladder import Ladder
from gramless.kernels._rows import Rows, as_rows, pool

_BINS = 128


def mmd(x: Any, y: Any, kernel: Any, unbiased: bool = True, *, backend: str = "auto") -> float:
    """The squared MMD, E k(x, x′) + E k(y, y′) − 2 E k(x, y), in float64.

    The unbiased estimate leaves out each row's pair with itself, and can be negative. It takes
    O((m + n)²) time and O(m + n) memory.

    >>> from gramless.kernels import Gaussian
    >>> round(mmd([0, 1, 2], [1, 3], Gaussian(1), unbiased=False), 6)
    0.211966
    """
    least = 2 if unbiased else 1
    first, second = as_rows(x, "x", least=least), as_rows(y, "y", least=least)
    rows, m, n = pool(first, second), len(first), len(second)
    expression = as_kernel(kernel)._fitted(rows)._centred(rows)._express(rows)
    gram = Gram([expression], slice(0, m + n), backend=backend)
    (xx, xy), (_, yy) = gram.bin_sums(np.array([0, m, m + n]))[0]
    if unbiased:
        return float(xx / (m * (m - 1)) + yy / (n * (n - 1)) - 2 * xy / (m * n))
    own = gram.diagonal()[0]
    value = (xx + own[:m].sum()) / m**2 + (yy + own[m:].sum()) / n**2 - 2 * xy / (m * n)
    return max(float(value), 0.0)


def mmd_test(
    x: Any,
    y: Any,
    kernel: Any = None,
    method: str = "permutation",
    n_permutations: int = 999,
    alpha: float = 0.05,
    rng: Seed = None,
    backend: str = "auto",
) -> MMDResult:
    """Test whether the rows of `x` and `y` come from one distribution.

    The level is exact for independent rows, at any sample sizes. Without a `kernel`, the columns
    are scaled to equal spread and one test combines Gaussian kernels of 8 or 16 bandwidths.

    All permutations share one pass over the pairs of rows: O((m + n)²) time, O(m + n) memory.
    For tables with categories or missing values, use `compare`.

    >>> import numpy as np
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 3))
    >>> mmd_test(x, 1.5 * y, rng=0).pvalue
    0.001
    """
    if method != "permutation":
        raise InputError(f"method must be 'permutation', but is {method!r}.")
    alpha = _checks.share("alpha", alpha)
    count = permutation.check_resolution(n_permutations, alpha)
    first, second = as_rows(x, "x", least=2), as_rows(y, "y", least=2)
    design = permutation.of_rows(len(first), len(second), _BINS, count, _checks.generator(rng))
    rows = pool(first, second).take(design.order)
    with serial_blas():
        kernels, expressions = _ladder(rows) if kernel is None else _single(kernel, rows)
        gram = Gram(expressions, slice(0, len(rows)), backend=backend, rough=True)
        sums = gram.bin_sums(design.edges)
        if isinstance(rows.values, np.ndarray) and (rows.values == rows.values[0]).all():
            sums[:] = 0  # Any discrepancy would be rounding.
        statistics = permuted_mmd(sums, design)
        combined = (
            over_ladder(sums, design, mmds=statistics) if kernel is None else statistics[:, 0]
        )
    p = evidence.pvalue(combined)
    best = int(evidence.surprise(statistics)[0].argmax()) if kernel is None else 0
    return MMDResult(
        statistic=float(statistics[0, best]),
        pvalue=p,
        reject=p <= alpha,
        alpha=alpha,
        kernel=kernels[best],
        null_distribution=statistics[1:, best],
        _witness=Witness(kernels[best], rows, design.observed, backend),
    )


def _single(given: Any, rows: Rows) -> tuple[Sequence[Kernel], list[Expr]]:
    kernel = as_kernel(given)
    if not kernel.characteristic:
        warnings.warn(
            f"{kernel!r} is not known to be characteristic: the p-value is valid, but some "
            "differences can't be found with any amount of data.",
            NotCharacteristicWarning,
            stacklevel=3,
        )
    kernel = kernel._fitted(rows)
    return [kernel], [kernel._centred(rows)._express(rows)]


def _ladder(rows: Rows) -> tuple[Sequence[Kernel], list[Expr]]:
    points = rows.numbers()
    spreads: Floats = np.ones(())
    if isinstance(points, np.ndarray):
        spreads = _scales.spreads(points)
        points = (points - _scales.centre(points)) / spreads
    ladder = Ladder.spanning(points)
    return [Gaussian((spreads * b).tolist()) for b in ladder.bandwidths], ladder.express(points)
