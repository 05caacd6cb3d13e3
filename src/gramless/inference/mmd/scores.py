"""The MMD scores by which generative models are judged, over embeddings of their samples."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.engine.gram import Gram
from gramless.engine.schedule import serial_blas
from gramless.kernels import Gaussian, Kernel, Polynomial, _scales
from gramless.kernels._pairs import row_dots
from gramless.kernels._rows import Rows, as_rows, pool

_NAMES = "real", "generated"


@dataclass(frozen=True)
class Score:
    """The outcome of `kid` or `cmmd`. A lower value means that the samples are more alike.

    Attributes
    ----------
    value : float
        An unbiased estimate of the score, which can be below 0.
    standard_error : float
        The estimate's standard error, from the drawing of both samples.

    Examples
    --------
    >>> Score(0.031, 0.004).to_dict()
    {'value': 0.031, 'standard_error': 0.004}
    """

    value: float
    standard_error: float

    def to_dict(self) -> dict[str, float]:
        """Return both fields as a dict."""
        return asdict(self)


@serial_blas()
def kid(real: Any, generated: Any, *, backend: str = "auto") -> Score:
    """Estimate the kernel Inception distance.

    It is the squared MMD of the kernel (⟨x, y⟩ / d + 1)³. It uses all pairs of rows, so it has the
    mean of the usual average over subsets, and less noise. It takes O((m + n)² d) time and O((m +
    n) d) memory.

    Parameters
    ----------
    real, generated : array_like of shapes (m, d) and (n, d)
        The embeddings of real and of generated samples, with at least 4 rows each.
    backend : str, default "auto"
        Where kernel sums run, as for `mmd`.

    Returns
    -------
    Score
        The estimate and its standard error.

    References
    ----------
    .. [1] M. Bińkowski, D. Sutherland, M. Arbel and A. Gretton, "Demystifying MMD GANs", ICLR,
       2018.

    Examples
    --------
    >>> x, y = np.random.default_rng(0).normal(size=(2, 500, 16))
    >>> score = kid(x, y + 0.3)
    >>> score.value > 5 * score.standard_error
    True
    """
    x, y = _samples(real, generated)
    return _score(Polynomial(3, offset=1, scale=1 / x.width), x, y, backend)


@serial_blas()
def cmmd(real: Any, generated: Any, *, backend: str = "auto") -> Score:
    """Estimate the CLIP maximum mean discrepancy.

    It is 1,000 times the squared MMD of a Gaussian kernel of bandwidth 10. Rows are scaled to
    length 1, like the CLIP embeddings that it was made for. It costs as much as `kid`.

    Parameters
    ----------
    real, generated : array_like of shapes (m, d) and (n, d)
        The embeddings of real and of generated samples, with at least 4 rows each. No row may be
        all zeros.
    backend : str, default "auto"
        Where kernel sums run, as for `mmd`.

    Returns
    -------
    Score
        The estimate and its standard error.

    References
    ----------
    .. [1] S. Jayasumana, S. Ramalingam, A. Veit, D. Glasner, A. Chakrabarti and S. Kumar,
       "Rethinking FID: towards a better evaluation metric for image generation", CVPR, 2024.

    Examples
    --------
    >>> x, y = np.random.default_rng(0).normal(size=(2, 500, 16))
    >>> score = cmmd(x, y + 0.3)
    >>> score.value > 5 * score.standard_error
    True
    """
    x, y = map(_of_unit_length, _samples(real, generated), _NAMES)
    found = _score(Gaussian(10), x, y, backend)
    return Score(1000 * found.value, 1000 * found.standard_error)


def _samples(real: Any, generated: Any) -> tuple[Rows, Rows]:
    x, y = (
        as_rows(v, n, least=4, stay=True) for v, n in zip((real, generated), _NAMES, strict=True)
    )
    return x, y


def _of_unit_length(rows: Rows, name: str) -> Rows:
    points = rows.dense()
    if not (lengths := np.sqrt(row_dots(points, points))).all():
        raise InputError(f"Row {lengths.argmin()} of {name} is all zeros, so it has no direction.")
    return Rows(points / lengths[:, None], rows.names)


def _score(kernel: Kernel, x: Rows, y: Rows, backend: str) -> Score:
    """Return the unbiased squared MMD, with its standard error.

    The variance of a U-statistic has a term from single rows, and one from pairs of them. The
    jackknife counts the second twice. That is all the variance when the samples are alike, and so
    one copy is taken out.
    """
    rows, m, n = pool(x, y, _NAMES), len(x), len(y)
    gram = Gram([kernel._express(rows)], slice(0, m + n), backend=backend)
    sides = np.repeat(np.eye(2), [m, n], axis=0)
    means = (gram.symmetric_product(sides) - gram.diagonal().T * sides) / ([m, n] - sides)
    of_x, of_y = np.split(means[:, 0] - means[:, 1], [m])
    jackknife = 4 * (of_x.var(ddof=1) / m + of_y.var(ddof=1) / n)
    some = [_scales.sample(np.arange(m)), m + _scales.sample(np.arange(n))]
    matrix, k = kernel(rows.take(np.concatenate(some)).on_host()), len(some[0])
    pairs = 2 * _interaction(matrix[:k, :k], square=True) / (m * (m - 1))
    pairs += 2 * _interaction(matrix[k:, k:], square=True) / (n * (n - 1))
    pairs += 4 * _interaction(matrix[:k, k:], square=False) / (m * n)
    return Score(float(of_x.mean() - of_y.mean()), float(max(jackknife - pairs, pairs) ** 0.5))


def _interaction(block: Floats, square: bool) -> float:
    """Return the variance of k(x, x′) that neither row explains alone."""
    if square:  # Two halves give pairs of distinct rows.
        block = block[: len(block) // 2, len(block) // 2 :]
    rest = block - block.mean(axis=0) - block.mean(axis=1, keepdims=True) + block.mean()
    return float(np.vdot(rest, rest) / (len(block) - 1) / (block.shape[1] - 1))
