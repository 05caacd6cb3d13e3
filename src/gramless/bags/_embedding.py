"""The kernel mean embedding of a sample."""

from __future__ import annotations

from typing import Any

import numpy as np

from gramless.bags._products import ExactProducts
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.kernels._custom import as_kernel
from gramless.kernels._rows import Bag, as_rows
from gramless.linalg import dense


class MeanEmbedding:
    """The kernel mean embedding of a sample: μ(·) is the mean of k(xᵢ, ·) over its rows.

    Each operation takes time for every pair of rows.

    Parameters
    ----------
    sample : array-like
        One observation a row.
    kernel : Kernel or callable
        The kernel k. A bandwidth that it leaves open is set from the sample.

    Attributes
    ----------
    kernel : Kernel
        The kernel with its bandwidths set. Give it to any embedding that you compare with this one.

    References
    ----------
    .. [1] A. Smola, A. Gretton, L. Song and B. Schölkopf, "A Hilbert space embedding for
       distributions", Algorithmic Learning Theory, 2007.

    Examples
    --------
    >>> from gramless.bags import MeanEmbedding
    >>> from gramless.kernels import Linear
    >>> first, second = MeanEmbedding([1, 3], Linear()), MeanEmbedding([5], Linear())
    >>> first([10]), first.inner(second), first.distance(second)
    (array([20.]), 10.0, 3.0)
    """

    def __init__(self, sample: Any, kernel: Any) -> None:
        self._bag = Bag(as_rows(sample, "sample"))
        self.kernel = as_kernel(kernel)._fitted(self._bag.rows)

    def __call__(self, points: Any) -> Floats:
        """Evaluate the embedding.

        Parameters
        ----------
        points : array-like
            Rows with the sample's columns.

        Returns
        -------
        ndarray of shape (points,)
            μ at each point.
        """
        count = len(self._bag.rows)
        gram = dense.between(self.kernel, as_rows(points, "points"), self._bag.rows)
        return np.asarray(gram.product(np.full(count, 1 / count))[0])

    def inner(self, other: MeanEmbedding) -> float:
        """Return the inner product with another embedding.

        Parameters
        ----------
        other : MeanEmbedding
            An embedding ν with an equal kernel.

        Returns
        -------
        float
            ⟨μ, ν⟩, the mean of the kernel over all pairs with one row from each sample.
        """
        if not isinstance(other, MeanEmbedding):
            raise InputError(f"other must be a MeanEmbedding, but is a {type(other).__name__}.")
        if other.kernel != self.kernel:
            raise InputError(
                f"Embeddings must share one kernel, but these have {self.kernel!r} and "
                f"{other.kernel!r}. Give the second the first one's .kernel."
            )
        return float(ExactProducts(self.kernel).between([self._bag], [other._bag])[0, 0])

    def distance(self, other: MeanEmbedding) -> float:
        """Return the distance from another embedding.

        Parameters
        ----------
        other : MeanEmbedding
            An embedding ν with an equal kernel.

        Returns
        -------
        float
            ‖μ − ν‖, whose square is the biased estimate of the squared MMD.
        """
        return float(
            np.sqrt(max(-2 * self.inner(other) + self.inner(self) + other.inner(other), 0))
        )

    def __repr__(self) -> str:
        return f"MeanEmbedding(<{len(self._bag.rows):,} rows>, {self.kernel!r})"
