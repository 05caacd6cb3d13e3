"""The MMD scores by which generative models are judged, over embeddings of their samples."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats
from gramless.engine.gram import Gram
from gramless.kernels import Gaussian, Kernel, Polynomial, _scales
from gramless.kernels._pairs import row_dots
from gramless.kernels._rows import Rows, as_rows, pool

_NAMES = "real", "generated"


@dataclass(frozen=True)
class Score:
    """An unbiased estimate, which can be below 0. Its error is that from drawing both samples."""

    value: float
    standard_error: float

    def to_dict(self) -> dict[str, float]:
        return asdict(self)


def kid(real: Any, generated: Any, *, backend: str = "auto") -> Score:
    """The kernel Inception distance: the squared MMD of (⟨x, y⟩ / d + 1)³ (Bińkowski et al., 2018).

    It uses all pairs of rows, so it has the mean of the usual average over subsets, and less noise.
    It takes O((m + n)² d) time and O((m + n) d) memory.

    >>> x, y = np.random.default_rng(0).normal(size=(2, 500, 16))
    >>> score = kid(x, y + 0.3)
    >>> score.value > 5 * score.standard_error
    True
    """
    x, y = _samples(real, generated)
    return _score(Polynomial(3, offset=1, scale=1 / x.width), x, y, backend)


def cmmd(real: Any, generated: Any, *, backend: str = "auto") -> Score:
    """1,000 × the squared MMD of a Gaussian of bandwidth 10 (Jayasumana et al., 2024).

    Rows are scaled to length 1, like the CLIP embeddings that it was made for. The cost is `kid`'s.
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
    """The variance of a U-statistic has a term from single rows, and one from pairs of them.

    The jackknife counts the second twice. That is all the variance when the samples are alike, and
    so one copy is taken out.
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
    """The variance of k(x, x′) that neither row explains alone."""
    if square:  # Two halves give pairs of distinct rows.
        block = block[: len(block) // 2, len(block) // 2 :]
    rest = block - block.mean(axis=0) - block.mean(axis=1, keepdims=True) + block.mean()
    return float(np.vdot(rest, rest) / (len(block) - 1) / (block.shape[1] - 1))
