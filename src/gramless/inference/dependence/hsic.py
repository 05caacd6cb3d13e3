"""The Hilbert–Schmidt independence criterion (Gretton, Bousquet, Smola and Schölkopf, 2005)."""

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from gramless.common import autograd
from gramless.common.types import Floats
from gramless.engine.gram import Gram
from gramless.engine.row_gradients import weighted_sums
from gramless.engine.schedule import serial_blas
from gramless.inference.dependence import variables
from gramless.kernels._expression import Expr, parameter, quantity
from gramless.kernels._pairs import Difference
from gramless.kernels._pullback import Pullback, pulled_back


@serial_blas()
def hsic(
    x: Any,
    y: Any,
    kernel_x: Any = None,
    kernel_y: Any = None,
    unbiased: bool = False,
    *,
    normalize: bool = False,
    backend: str = "auto",
) -> Any:
    """Estimate the Hilbert–Schmidt independence criterion, in float64.

    It is the sum of HKH ∘ HLH over n², where H centres the Gram matrices K and L. It takes O(n²)
    time and O(n) memory, and so does its gradient. For a p-value, use `independence_test`.

    Parameters
    ----------
    x, y : array_like or table
        The two variables, with a row for each of the same n observations.
    kernel_x, kernel_y : Kernel, str or callable, optional
        The kernel of each variable. Without one, a variable may be any table in memory, even with
        missing values, and gets a Gaussian kernel on its standardised columns.
    unbiased : bool, default False
        Whether to leave out each row's pair with itself. The estimate then needs 4 rows, and
        can be negative.
    normalize : bool, default False
        Whether to divide by √(HSIC(x, x) HSIC(y, y)). That is centred kernel alignment (CKA), which
        is at most 1, and 0 if a variable is constant.
    backend : {"auto", "numba", "numpy", "triton", "dask"}, default "auto"
        Where kernel sums run: compiled on all cores, in plain NumPy, on an NVIDIA GPU, or on the
        current Dask cluster. "auto" chooses among the first three by the size of the job.

    Returns
    -------
    float or torch.Tensor
        HSIC, or CKA with `normalize`. If a variable is a tensor that requires a gradient, this is a
        tensor on that device, which backpropagates. Whatever was fitted to the data, such as a
        bandwidth, counts as a constant in the gradient.

    Raises
    ------
    InputError
        If the variables differ in length or are too short, or one with a kernel has missing values.
        Also if a variable requires a gradient, and its kernel has none.

    References
    ----------
    .. [1] A. Gretton, O. Bousquet, A. Smola and B. Schölkopf, "Measuring statistical dependence
       with Hilbert–Schmidt norms", Algorithmic Learning Theory, 2005.
    .. [2] L. Song, A. Smola, A. Gretton, J. Bedo and K. Borgwardt, "Feature selection via
       dependence maximization", JMLR 13, 2012. It has the unbiased estimate.
    .. [3] C. Cortes, M. Mohri and A. Rostamizadeh, "Algorithms for learning kernels based on
       centered alignment", JMLR 13, 2012.

    Examples
    --------
    >>> from gramless.kernels import Linear
    >>> round(hsic([1, 2, 3, 4], [1, 3, 2, 4], Linear(), Linear(), normalize=True), 6)  # r²
    0.64
    """
    tensors = [autograd.tracked(x, "x"), autograd.tracked(y, "y")]
    samples = variables.pair(x, y, kernel_x, kernel_y, least=4 if unbiased else 2)
    n, kernels = len(samples[0].rows), [s.kernel._express(s.rows) for s in samples]
    chains = [
        {} if tensor is None else sample.pullbacks(kernel)
        for tensor, sample, kernel in zip(tensors, samples, kernels, strict=True)
    ]
    k, m = (_centred(kernel, n, unbiased, backend) for kernel in kernels)
    zeros = [None if tensor is None else np.zeros(tensor.shape) for tensor in tensors]
    if k is None or m is None:
        return autograd.attach(0.0, tensors, zeros)
    gram, pairs = Gram([k * m, k * k, m * m], slice(0, n), backend=backend), n * (n - 3 * unbiased)
    sums = gram.bin_sums(np.array([0, n]))[:, 0, 0]
    xy, xx, yy = (sums if unbiased else sums + gram.diagonal().sum(axis=1)) / pairs
    if normalize and not (xx and yy):
        return autograd.attach(0.0, tensors, zeros)

    # Centring is a projection, so the gradient may treat what it subtracts as constant.
    summand, scale = k * m, 1.0
    if normalize:
        summand += k * k * parameter(-xy / xx / 2) + m * m * parameter(-xy / yy / 2)
        scale = 1 / (np.sqrt(xx) * np.sqrt(yy))
    gradients = _gradients(summand, chains, n, scale / pairs, unbiased, backend)
    value = min(xy * scale, 1.0) if normalize else xy
    return autograd.attach(value if unbiased else max(value, 0.0), tensors, gradients)


def _gradients(
    summand: Expr,
    chains: Sequence[Mapping[Expr, Pullback]],
    n: int,
    factor: float,
    unbiased: bool,
    backend: str,
) -> list[Floats | None]:
    """Return the gradient of factor × Σᵢⱼ summandᵢⱼ in each variable that has pullbacks."""
    if not (leaves := [leaf for chain in chains for leaf in chain]):
        return [None] * len(chains)
    _, of_leaves = weighted_sums(
        summand,
        leaves,
        np.ones(n),
        np.array([0, n]),
        np.array([[factor]]),
        diagonal=not unbiased,
        rough=False,
        backend=backend,
    )
    return [pulled_back(chain, of_leaves) if chain else None for chain in chains]


def dhsic(samples: Sequence[variables.KernelVariable], backend: str) -> float:
    """Return the squared MMD from the joint distribution to the product of all its marginals.

    That is Pfister, Bühlmann, Schölkopf and Peters's (2018) statistic, in O(n²) time.
    """
    n, kernels = len(samples[0].rows), [s.kernel._express(s.rows) for s in samples]
    gram = Gram([reduce(operator.mul, kernels), *kernels], slice(0, n), backend=backend)
    joint, *marginals = gram.product(np.full(n, 1 / n))
    between, apart = np.prod(marginals, axis=0).mean(), np.mean(marginals, axis=1).prod()
    return max(float(joint.mean() - 2 * between + apart), 0.0)


def _centred(kernel: Expr, n: int, unbiased: bool, backend: str) -> Expr | None:
    """Return kᵢⱼ − aᵢ − aⱼ, whose rows sum to 0, or None if only rounding would be left.

    Centring each entry, rather than expanding the product, loses no digits to cancellation.
    """
    gram = Gram([kernel], slice(0, n), backend=backend)
    own, sums = gram.diagonal()[0], gram.product(np.ones(n))[0]
    if own.mean() - sums.mean() / n <= 1e-14 * own.mean():
        return None
    if unbiased:
        offsets = (sums - own - (sums - own).sum() / (2 * (n - 1))) / (n - 2)
    else:
        offsets = (sums - sums.mean() / 2) / n
    return kernel - quantity(Difference(offsets, -offsets))
