"""The kernel mean embedding of a sample, and the inner products of those of many bags.

The products are exact, from sums by bins, or else come from explicit features.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints
from gramless.engine.gram import Gram
from gramless.engine.schedule import serial_blas
from gramless.kernels import Kernel
from gramless.kernels._custom import as_kernel
from gramless.kernels._expression import Expr, quantity
from gramless.kernels._pairs import Dot
from gramless.kernels._rows import Bag, Rows, aligned, as_rows, stack
from gramless.linalg import dense
from gramless.linalg.pivoted import Factor

_MOST_REMEMBERED = 4096
"""A memory budget: the inner products of this many bags take 134 MB."""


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

    @serial_blas()
    def __init__(self, sample: Any, kernel: Any) -> None:
        self._bag = Bag(as_rows(sample, "sample"))
        self.kernel = as_kernel(kernel)._fitted(self._bag.rows)

    @serial_blas()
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

    @serial_blas()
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
        squared = -2 * self.inner(other) + self.inner(self) + other.inner(other)
        return float(np.sqrt(max(squared, 0)))

    def __repr__(self) -> str:
        return f"MeanEmbedding(<{len(self._bag.rows):,} rows>, {self.kernel!r})"


def pooled(bags: Sequence[Bag]) -> tuple[Rows, Ints]:
    """Return the rows of all the bags together, and the edges between the bags."""
    first = bags[0].rows
    parts = [aligned(first, bag.rows, ("the first bag", "another")) for bag in bags]
    return stack(parts), np.cumsum([0, *map(len, parts)])


@dataclass(frozen=True)
class ExactProducts:
    """Computes ⟨μᵢ, μⱼ⟩, the mean of the kernel over the pairs of rows from bags i and j.

    A model asks for the same products many times, so `remember` caches them on the bags.
    """

    kernel: Kernel
    balanced: bool = False
    """Whether a row counts in inverse proportion to the kernel's sum over its own bag."""

    def remember(self, bags: Sequence[Bag]) -> None:
        if len(bags) <= _MOST_REMEMBERED and self._remembered(bags) is None:
            expression, edges = self._express(bags)
            gram = Gram([expression], slice(0, edges[-1]))
            sums = gram.bin_sums(edges)[0] + np.diag(
                np.add.reduceat(gram.diagonal()[0], edges[:-1])
            )
            table = sums / np.outer(np.diff(edges), np.diff(edges))
            for place, bag in enumerate(bags):
                bag.memo[self] = table, place

    def between(self, some: Sequence[Bag], others: Sequence[Bag]) -> Floats:
        if (found := self._remembered([*some, *others])) is not None:
            table, places = found
            return np.asarray(table[np.ix_(places[: len(some)], places[len(some) :])])
        expression, edges = self._express([*some, *others])
        down, across = edges[: len(some) + 1], edges[len(some) :]
        gram = Gram([expression], slice(0, down[-1]), slice(down[-1], edges[-1]))
        sums = gram.bin_sums(down, across - across[0])[0]
        return np.asarray(sums / np.outer(np.diff(down), np.diff(across)))

    def squares(self, bags: Sequence[Bag]) -> Floats:
        """Return each bag's ‖μᵢ‖²."""
        if new := [bag for bag in bags if self not in bag.memo]:
            expression, edges = self._express(new)
            for bag, start, stop in zip(new, edges, edges[1:], strict=False):
                bag.memo[self] = _mean(expression, slice(start, stop)), 0
        return np.array([table[k, k] for table, k in (bag.memo[self] for bag in bags)])

    def _express(self, bags: Sequence[Bag]) -> tuple[Expr, Ints]:
        rows, edges = pooled(bags)
        expression = self.kernel._express(rows)
        if not self.balanced:
            return expression, edges
        key = "weights", self.kernel
        for bag, run in zip(bags, map(slice, edges, edges[1:]), strict=True):
            if key not in bag.memo:
                own = dense.within(self.kernel, rows.take(run))
                inverse = 1 / own.product(np.ones(len(bag.rows)))[0]
                bag.memo[key] = inverse / inverse.mean()
        weights = np.concatenate([bag.memo[key] for bag in bags])[:, None]
        return expression * quantity(Dot(weights, weights)), edges

    def _remembered(self, bags: Sequence[Bag]) -> tuple[Floats, Ints] | None:
        found = [bag.memo.get(self, (None, 0)) for bag in bags]
        if (first := found[0][0]) is None or any(table is not first for table, _ in found):
            return None
        return first, np.array([place for _, place in found])


def mean_features(factor: Factor, bags: Sequence[Bag]) -> Floats:
    """Each bag's mean of the Nyström features, whose dot products approach the exact ones."""
    if new := [bag for bag in bags if factor not in bag.memo]:
        rows, edges = pooled(new)
        for bag, mean in zip(new, factor.sums(rows, edges) / np.diff(edges)[:, None], strict=True):
            bag.memo[factor] = mean
    return np.array([bag.memo[factor] for bag in bags])


def _mean(kernel: Expr, run: slice) -> Floats:
    edges = np.array([0, run.stop - run.start])
    return np.asarray(Gram([kernel], run).bin_sums(edges, edges)[0] / edges[1] ** 2)
