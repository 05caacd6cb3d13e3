"""Sets a kernel's bandwidths and scales from the data, so that rows can keep their own units."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Real

import numpy as np

from gramless.common.types import Floats, Ints, Matrix
from gramless.kernels import CharNgrams, ExpDot, Kernel, Linear, Polynomial, _tree
from gramless.kernels._base import Standardised
from gramless.kernels._rows import Rows
from gramless.kernels._stationary import Stationary

_SAMPLE = 16_384
"""The rows from which spreads are read: a round figure that trades their noise against time."""


def default_kernel(rows: Rows, shape: Kernel) -> Kernel:
    """Return `shape` on all the numbers together, plus a kernel for each column of documents."""
    if not (texts := documents(rows)):
        return shape
    terms = [shape.on(numbers)] if (numbers := beside_documents(rows)) else []
    return reduce(Kernel.__add__, terms + [CharNgrams().on(name) for name in texts])


def documents(rows: Rows) -> list[str]:
    """Return the names of the columns that hold documents."""
    if rows.values.dtype != object:
        return []
    return [n for n, v in zip(rows.names or (), rows.values[0], strict=True) if isinstance(v, str)]


def beside_documents(rows: Rows) -> list[str]:
    """Return the names of the columns that don't hold documents, each once."""
    texts = documents(rows)
    return [name for name in dict.fromkeys(rows.names or ()) if name not in texts]


def numeric_places(rows: Rows) -> Ints:
    """Return the places of the columns that hold numbers, and not documents or bags."""
    if rows.values.dtype != object:
        return np.arange(rows.width)
    return np.flatnonzero([isinstance(cell, Real) for cell in rows.values[0]])


def numeric_columns(rows: Rows) -> Matrix:
    """Return the values of those columns, which are sparse if the rows are."""
    if rows.values.dtype != object:
        return rows.values
    return rows.values[:, numeric_places(rows)].astype(float)


@dataclass(frozen=True, eq=False)
class Scaling:
    """Adapts kernels to the spreads of some rows, which must be in random order.

    A row of weight 2 counts as two copies of it.
    """

    rows: Rows
    weights: Floats
    by_column: bool
    """Whether columns are taken to be in unlike units."""

    def with_bandwidths(self, kernel: Kernel, *, anew: bool = False) -> Kernel:
        """Set open bandwidths, or with `anew` all, to about the distance between two rows."""

        def leaf(kernel: Kernel, rows: Rows) -> Kernel:
            if not isinstance(kernel, Stationary) or not (anew or kernel.bandwidth is None):
                return kernel._fitted(rows)
            each = self.by_column or isinstance(kernel.bandwidth, tuple)
            if each and rows.width > 1 and isinstance(rows.numbers(), np.ndarray):
                columns = groups(rows).max() + 1
                spreads = self.spreads(rows, trimmed=True) * columns ** (1 / kernel._power)
                return replace(kernel, bandwidth=tuple(spreads))
            spreads = np.sqrt(self._variances(rows, trimmed=True))
            return replace(kernel, bandwidth=float(np.linalg.norm(spreads, kernel._power)) or 1.0)

        return self._with_leaves(kernel, leaf)

    def standardised(self, kernel: Kernel, *, centre: bool, whole: bool = False) -> Kernel:
        """Standardise the input of dot-product kernels, or with `whole` of every kernel.

        It does nothing unless `by_column` is set.
        """

        def leaf(kernel: Kernel, rows: Rows) -> Kernel:
            dotted = whole or isinstance(kernel, Linear | Polynomial | ExpDot)
            if not (dotted and isinstance(rows.numbers(), np.ndarray)):
                return kernel
            middle, scale = self._mean(rows.values) * centre, self.spreads(rows)
            return Standardised(kernel, tuple(middle), tuple(scale))

        return self._with_leaves(kernel, leaf) if self.by_column else kernel

    def spreads(self, rows: Rows, *, trimmed: bool = False) -> Floats:
        """Return each column's standard deviation, or 1 if it is constant.

        Columns of one name share the root of their summed variances.
        """
        group = groups(rows)
        spreads = np.sqrt(np.bincount(group, self._variances(rows, trimmed)))[group]
        return np.where(spreads > 0, spreads, 1.0)

    def _with_leaves(self, kernel: Kernel, leaf: Callable[[Kernel, Rows], Kernel]) -> Kernel:
        return _tree.with_leaves(kernel, self.rows.take(slice(_SAMPLE)), leaf)

    def _mean(self, values: Floats) -> Floats:
        weights = self.weights[: values.shape[0]]
        return np.asarray(weights @ values / weights.sum())

    def _variances(self, rows: Rows, trimmed: bool) -> Floats:
        """Return the columns' variances. `trimmed` pulls in values far outside the middle 90%."""
        if not isinstance(values := rows.numbers(), np.ndarray):
            return np.asarray(np.maximum(self._mean(values * values) - self._mean(values) ** 2, 0))
        values = values - values[0]  # Exactly 0 if constant.
        whole = self._mean((values - self._mean(values)) ** 2)
        if not trimmed:
            return whole
        weights = self.weights[: len(values)]
        low, high = np.quantile(values, [0.05, 0.95], 0, method="inverted_cdf", weights=weights)
        values = values.clip(2 * low - high, 2 * high - low)
        return np.where(low < high, self._mean((values - self._mean(values)) ** 2), whole)


def groups(rows: Rows) -> Ints:
    """Number the columns, so that those of one name share a number."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(name, len(seen)) for name in rows.names or range(rows.width)])


def stretched(given: Kernel, ready: Kernel, factor: float) -> Kernel:
    """Return `ready`, with the bandwidths that were open in `given` multiplied by the factor."""
    if isinstance(ready, Stationary) and getattr(given, "bandwidth", 1) is None:
        return replace(ready, bandwidth=np.multiply(ready.bandwidth or 1, factor).tolist())
    pairs = zip(given._children().values(), ready._children().items(), strict=True)
    return _tree.with_fields(ready, **{k: stretched(g, r, factor) for g, (k, r) in pairs})
