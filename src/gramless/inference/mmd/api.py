"""The two-sample test that is built on the maximum mean discrepancy (Gretton et al., 2012)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gramless.common import checks
from gramless.common.device import is_dense
from gramless.common.errors import InputError
from gramless.common.types import Seed
from gramless.engine.backends import check_backend
from gramless.engine.gram import Gram
from gramless.engine.schedule import serial_blas
from gramless.inference.mmd import candidates, nystrom
from gramless.inference.mmd.discrepancy import permutation_test
from gramless.inference.mmd.result import MMDResult, MMDWitness
from gramless.inference.mmd.streams import BATCH, Stream
from gramless.kernels._rows import Rows, as_rows, pool
from gramless.resampling import permutation

METHODS = ("permutation", "nystrom", "block", "linear")


def mmd_test(
    x: Any,
    y: Any,
    kernel: Any = None,
    method: str = "permutation",
    n_permutations: int = 999,
    alpha: float = 0.05,
    rng: Seed = None,
    backend: str = "auto",
    *,
    block_size: int | None = None,
) -> MMDResult:
    """Test whether the rows of `x` and `y` come from one distribution.

    For tables with categories or missing values, use `compare`.

    Parameters
    ----------
    x, y : array_like or iterator of array_like
        The two samples, as for `mmd`. All methods but "permutation" also take iterators of chunks,
        in one pass and constant memory, whose rows must come in random order.
    kernel : Kernel, callable or list of them, optional
        By default, the columns are scaled to equal spread, and one test combines Gaussian kernels
        of 8 or 16 bandwidths. Only "block" and "linear" take a list. With a list or the default,
        they choose the best weighted sum on half of the rows, and test on the rest.
    method : {"permutation", "nystrom", "block", "linear"}, default "permutation"
        "permutation" visits every pair of rows once, for all permutations: O((m + n)²) time and O(m
        + n) memory. The others take linear time, and need more rows for the same power. The first
        two have an exact level, and the last two an asymptotic one.
    n_permutations : int, default 999
        The number of permutations for the first two methods, up to 100,000. The smallest p-value is
        1 / (n_permutations + 1).
    alpha : float, default 0.05
        The chance of a false alarm.
    rng : int or numpy.random.Generator, optional
        The source of randomness. With None, each call differs.
    backend : {"auto", "numba", "numpy", "triton", "dask"}, default "auto"
        Where kernel sums run: compiled on all cores, in plain NumPy, on an NVIDIA GPU, or on the
        current Dask cluster. "auto" chooses among the first three by the size of the job.
    block_size : int, optional
        The rows a side in a block of the "block" test, from 2 to 4,096. The default grows with the
        samples, up to 128.

    Returns
    -------
    MMDResult
        The statistic, p-value and witness. "block" and "linear" return a `LinearMMDResult`.

    Raises
    ------
    InputError
        If a value is missing or infinite, the method needs more rows, or an argument is invalid.

    Warns
    -----
    NotCharacteristicWarning
        If the kernel can't tell some different distributions apart.

    References
    ----------
    .. [1] A. Gretton, K. Borgwardt, M. Rasch, B. Schölkopf and A. Smola, "A kernel two-sample
       test", JMLR 13, 2012. It has the statistic, and the "linear" method.
    .. [2] C. Domingo-Enrich, R. Dwivedi and L. Mackey, "Cheap permutation testing",
       arXiv:2502.07672, 2025. The two exact methods permute bins of rows in this way.
    .. [3] C. Williams and M. Seeger, "Using the Nyström method to speed up kernel machines", NIPS
       13, 2001.
    .. [4] W. Zaremba, A. Gretton and M. Blaschko, "B-test: a non-parametric, low variance kernel
       two-sample test", NIPS, 2013. This is the "block" method.
    .. [5] A. Gretton, B. Sriperumbudur, D. Sejdinovic, H. Strathmann, S. Balakrishnan, M. Pontil
       and K. Fukumizu, "Optimal kernel choice for large-scale two-sample tests", NIPS, 2012. It
       gives the weights of a list of kernels.

    Examples
    --------
    >>> import numpy as np
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 3))
    >>> mmd_test(x, 1.5 * y, rng=0).pvalue
    0.001
    """
    alpha, generator = checks.share("alpha", alpha), checks.generator(rng)
    _check_method(method, kernel, block_size)
    check_backend(backend)
    candidates.check(kernel)
    with serial_blas():
        if method in ("linear", "block"):
            from gramless.inference.mmd import blocks

            size = 2 if method == "linear" else block_size
            streams = Stream(x, "x", generator), Stream(y, "y", generator)
            return blocks.test(*streams, kernel, size, alpha, generator, backend)
        count = permutation.check_resolution(n_permutations, alpha)
        if method == "nystrom":
            streams = Stream(x, "x", generator), Stream(y, "y", generator)
            return nystrom.test(*streams, kernel, count, alpha, generator, backend)
        if isinstance(x, Iterator) or isinstance(y, Iterator):
            raise InputError("Iterators of chunks need method='nystrom', 'block' or 'linear'.")
        return _of_every_pair(x, y, kernel, count, alpha, generator, backend)


def _check_method(method: str, kernel: Any, block_size: int | None) -> None:
    checks.one_of("method", method, METHODS)
    if isinstance(kernel, list | tuple) and method not in ("linear", "block"):
        raise InputError("A list of kernels needs method='linear' or 'block'. Or add them up.")
    if block_size is not None:
        checks.whole("block_size", block_size, least=2, most=BATCH // 2)
        if method != "block":
            raise InputError(f"block_size is for method='block', but method is {method!r}.")


def _of_every_pair(
    x: Any, y: Any, kernel: Any, count: int, alpha: float, rng: np.random.Generator, backend: str
) -> MMDResult:
    first, second = as_rows(x, "x", least=2, stay=True), as_rows(y, "y", least=2, stay=True)
    design = permutation.of_rows(len(first), len(second), permutation.BINS, count, rng)
    rows = pool(first, second).take(design.order)
    family = candidates.fit(kernel, rows)
    gram = Gram(
        family.express(rows), slice(0, len(rows)), backend=backend, rough=True, rounded=True
    )
    sums = gram.bin_sums(design.edges)
    if _all_equal(rows):
        sums[:] = 0  # Any discrepancy would be rounding.
    witnesses = [MMDWitness(one, rows, design.observed, backend) for one in family.kernels]
    return permutation_test(sums, design, alpha, witnesses)


def _all_equal(rows: Rows) -> bool:
    """Return whether all the rows are equal.

    The first and the last nearly always settle it, which saves a copy of rows that are on a GPU.
    """
    values = rows.values
    if not is_dense(values) or (values[0] != values[-1]).any():
        return False
    return bool((values == values[0]).all())
