"""The squared maximum mean discrepancy, as a number or as a loss (Gretton et al., 2012)."""

from typing import Any

import numpy as np

from gramless.common import autograd
from gramless.common.device import is_dense
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.engine.gram import Gram
from gramless.engine.row_gradients import weighted_sums
from gramless.engine.schedule import serial_blas
from gramless.kernels import Gaussian, Kernel, _scales
from gramless.kernels._expression import Expr
from gramless.kernels._parse import read_kernel
from gramless.kernels._pullback import pullbacks, pulled_back
from gramless.kernels._rows import Rows, as_rows, pool

_ARGUMENTS = "x", "y", "weights[0]", "weights[1]"


@serial_blas()
def mmd(
    x: Any,
    y: Any,
    kernel: Any = None,
    unbiased: bool = True,
    *,
    weights: tuple[Any, Any] | None = None,
    backend: str = "auto",
) -> Any:
    """Estimate the squared MMD, E k(x, x′) + E k(y, y′) − 2 E k(x, y).

    For m and n rows, it takes O((m + n)²) time and O(m + n) memory, and so does its gradient.

    Parameters
    ----------
    x, y : array_like
        The two samples, with one observation a row, the same columns and no missing values. A 1-D
        array is one column.
    kernel : Kernel, str or callable, optional
        A kernel from `gramless.kernels`, text such as "gaussian(1) + gaussian(4)", or a function
        of two arrays that returns their Gram matrix. A bandwidth of None is fitted to both samples
        together, without their weights, and counts as a constant in the gradient. The default is
        such a Gaussian kernel, on columns that are scaled to equal spread.
    unbiased : bool, default True
        Whether to leave out each row's pair with itself. The estimate can then be negative.
    weights : (array_like or None, array_like or None), optional
        A weight from 0 up for each row of `x` and of `y`. Each of the three expectations is then
        a mean over pairs of rows, in which a pair has the product of their weights.
    backend : {"auto", "numba", "numpy", "triton", "dask"}, default "auto"
        Where kernel sums run: compiled on all cores, in plain NumPy, on an NVIDIA GPU, or on the
        current Dask cluster. "auto" chooses among the first three by the size of the job.

    Returns
    -------
    float or torch.Tensor
        The squared maximum mean discrepancy, computed in float64. If a sample or its weights are a
        tensor that requires a gradient, it is a tensor on that device, which backpropagates. That
        is computed in float32 if the tensor has no more digits, and if the kernel allows it.

    Raises
    ------
    InputError
        If a value is missing or infinite, the columns differ, or a sample has too few rows. The
        unbiased estimate needs 2. Also if the rows require a gradient, and the kernel has none.

    References
    ----------
    .. [1] A. Gretton, K. Borgwardt, M. Rasch, B. Schölkopf and A. Smola, "A kernel two-sample
       test", JMLR 13, 2012.

    Examples
    --------
    >>> round(mmd([0, 1, 2], [1, 3], "gaussian(1)", unbiased=False), 6)
    0.211966
    >>> round(mmd([0, 1, 2], [1, 2], unbiased=False, weights=([0, 5, 5], None)), 6)
    0.0
    """
    if weights is not None and not (isinstance(weights, tuple | list) and len(weights) == 2):
        raise InputError("weights must be a pair, for x and for y. One of the two may be None.")
    of_x, of_y = weights or (None, None)
    tensors = list(map(autograd.tracked, (x, y, of_x, of_y), _ARGUMENTS))
    least = 2 if unbiased else 1
    first, second = as_rows(x, "x", least=least, stay=True), as_rows(y, "y", least=least, stay=True)
    rows, m, n = pool(first, second), len(first), len(second)
    fitted = _default_kernel(rows) if kernel is None else read_kernel(kernel)._fitted(rows)
    weighted = of_x is not None or of_y is not None
    if not (weighted and unbiased):  # That estimate alone changes when a kernel's origin moves.
        fitted = fitted._centred(rows)
    expression = fitted._express(rows)
    if not weighted and all(tensor is None for tensor in tensors):
        return _of_equal_weights(expression, m, n, unbiased, backend)

    a, total_x = _normalised(of_x, m, least, _ARGUMENTS[2])
    b, total_y = _normalised(of_y, n, least, _ARGUMENTS[3])
    # The pairs within a sample have a total weight of 1, less that of any that are left out.
    cx, cy = (1 / (own @ (1 - own)) if unbiased else 1.0 for own in (a, b))
    moves = tensors[0] is not None or tensors[1] is not None
    chain = pullbacks(fitted, rows, expression) if moves else {}
    (from_x, from_y), of_leaves = weighted_sums(
        expression,
        list(chain),
        np.concatenate([a, b]),
        np.array([0, m, m + n]),
        np.array([[cx, -1], [-1, cy]]),
        diagonal=not unbiased,
        rough=autograd.is_single(tensors),
        backend=backend,
    )
    xx, yy = cx * (from_x[:m] @ a), cy * (from_y[m:] @ b)
    value = xx + yy - from_y[:m] @ a - from_x[m:] @ b

    gradients: list[Floats | None] = [None] * 4
    if chain:
        of_rows = pulled_back(chain, of_leaves)
        gradients[:2] = of_rows[:m], of_rows[m:]
    if weighted:
        of_a = 2 * (cx * (from_x[:m] + unbiased * xx * a) - from_y[:m])
        of_b = 2 * (cy * (from_y[m:] + unbiased * yy * b) - from_x[m:])
        gradients[2:] = (of_a - of_a @ a) / total_x, (of_b - of_b @ b) / total_y
    return autograd.attach(value if unbiased else max(value, 0.0), tensors, gradients)


def _default_kernel(rows: Rows) -> Kernel:
    points = rows.numbers()
    if not is_dense(points):
        return Gaussian()._fitted(rows)
    spreads = _scales.spreads(points)
    return Gaussian((spreads * np.median(_scales.distances(points / spreads))).tolist())


def _of_equal_weights(kernel: Expr, m: int, n: int, unbiased: bool, backend: str) -> float:
    """Return the plain estimate, for which half of the Gram matrix is enough."""
    gram = Gram([kernel], slice(0, m + n), backend=backend)
    (xx, xy), (_, yy) = gram.bin_sums(np.array([0, m, m + n]))[0]
    if unbiased:
        return float(xx / (m * (m - 1)) + yy / (n * (n - 1)) - 2 * xy / (m * n))
    own = gram.diagonal()[0]
    value = (xx + own[:m].sum()) / m**2 + (yy + own[m:].sum()) / n**2 - 2 * xy / (m * n)
    return max(float(value), 0.0)


def _normalised(given: Any, rows: int, least: int, name: str) -> tuple[Floats, float]:
    """Check a sample's weights, and return them with a sum of 1, and the sum that they had."""
    if given is None:
        return np.full(rows, 1 / rows), rows
    values = as_rows(given, name).dense()
    if values.shape != (rows, 1):
        raise InputError(
            f"{name} must have one number for each of {rows:,} rows, but has "
            f"{values.shape[0]:,} × {values.shape[1]:,}."
        )
    weights, total = values[:, 0], float(values.sum())
    if weights.min() < 0:
        raise InputError(
            f"{name} has {weights.min()} in row {weights.argmin()}. It must be 0 or more."
        )
    # Beside a row with all the weight but a millionth, the pairs of distinct rows are rounding.
    if total == 0 or (least > 1 and weights.max() > (1 - 1e-6) * total):
        raise InputError(f"{name} must give weight to at least {least} row(s).")
    return weights / total, total
