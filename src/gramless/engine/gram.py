"""The Gram matrix as an operator, in memory linear in the rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats, Ints
from gramless.engine import cluster
from gramless.engine.numpy_backend import NumpyBackend
from gramless.engine.schedule import Result, in_parallel, stop_if_cancelled
from gramless.kernels._expression import Expr
from gramless.kernels._formula import Formula, finite

BACKENDS = ("auto", "numba", "numpy", "dask")
TILE = 256
_NOT_WORTH_COMPILING = 2**15  # pairs
_NOT_WORTH_SENDING = 2**25
_PAIRS_A_TASK = 2**32
_ENTRIES_A_STRIP = 2**17


class Backend(Protocol):
    """Evaluates a formula on blocks of at most a tile's rows and `block_width` columns."""

    block_width: int

    def values(self, rows: slice, columns: slice) -> Floats:
        """The block of every output: (outputs, rows, columns)."""

    def add_bin_sums(
        self,
        rows: slice,
        columns: slice,
        row_bins: Ints,
        column_bins: Ints,
        upper: bool,
        out: Floats,
    ) -> None:
        """Add each entry to ``out[:, its row's bin, its column's bin]``; if `upper`, for i < j."""


class Gram:
    """The matrices of some kernels between two runs of the rows that they were expressed on.

    Results have one leading entry for each kernel. A reduction takes O(rows × columns) time and
    doesn't depend on the number of threads. With `rough`, a back end may round to single
    precision where that leaves about three digits of every entry.
    """

    def __init__(
        self,
        kernels: Sequence[Expr],
        rows: slice,
        columns: slice | None = None,
        *,
        backend: str = "auto",
        rough: bool = False,
        tile: int = TILE,
    ) -> None:
        check_backend(backend)
        self._kernels, self._formula = kernels, Formula(kernels)
        self._rows, self._columns = rows, columns or rows
        self._backend_name, self._tile = backend, min(tile, TILE)
        self.shape = (_length(self._rows), _length(self._columns))
        self._rough, self._outputs = rough, len(kernels)
        self._backend = self._new_backend()

    def __getstate__(self) -> dict[str, Any]:
        """What a worker needs. It lays out the operands and compiles for its own processor."""
        return {k: v for k, v in vars(self).items() if k not in ("_kernels", "_backend")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._backend = self._new_backend()

    def diagonal(self) -> Floats:
        """Kᵢᵢ of a square K: (kernels, rows)."""
        return finite(self._formula.diagonal(self._rows, self._columns))

    def diagonal_bin_sums(self, size: int, bins: int) -> Floats:
        """`bin_sums` within each block on the diagonal: (kernels, blocks, bins, bins).

        A block is `bins` bins of `size` rows each. It takes O(rows × size × bins) time.
        """
        length = size * bins
        within = np.arange(length) // size

        def block(span: slice) -> Floats:
            out = np.zeros((self._outputs, bins, bins))
            for rows in _runs(span, self._tile):
                for columns in _runs(slice(rows.start, span.stop), self._backend.block_width):
                    down, across = (within[_moved(run, -span.start)] for run in (rows, columns))
                    self._backend.add_bin_sums(rows, columns, down, across, True, out)
            return out + out.transpose(0, 2, 1)

        def blocks(span: slice) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                return np.stack(list(map(block, _runs(span, length))), axis=1)

        spans = list(_runs(self._rows, length * max(1, 16 * TILE // length)))
        return finite(np.concatenate(list(in_parallel(blocks, spans)), axis=1))

    def entries(self) -> Floats:
        """K itself, for when the rows or the columns are few: (kernels, *shape)."""

        def strip(rows: slice) -> Floats:
            runs = _runs(self._columns, 2 * self._tile)
            return finite(np.concatenate([self._backend.values(rows, run) for run in runs], axis=2))

        strips, out = list(_runs(self._rows, self._tile)), None
        for rows, part in zip(strips, self._map(strip, strips), strict=True):
            out = np.empty((self._outputs, *self.shape), part.dtype) if out is None else out
            out[:, _moved(rows, -self._rows.start)] = part
        assert out is not None
        return out

    def summed(self, term: Callable[[slice, Floats], Floats]) -> Floats:
        """Σ term(some rows, their entries of K), for when the columns are some thousands."""
        height = min(max(_ENTRIES_A_STRIP // (self._outputs * self.shape[1]), 32), self._tile)

        def strip(span: slice) -> Any:
            with np.errstate(over="ignore", invalid="ignore"):
                return sum(
                    term(_moved(rows, -self._rows.start), self._backend.values(rows, self._columns))
                    for rows in _runs(span, height)
                )

        return finite(np.asarray(sum(self._map(strip, list(_runs(self._rows, 8 * height))))))

    def symmetric_product(self, vectors: Floats) -> Floats:
        """K @ vectors for the one square kernel, from half of its entries: (rows, vectors)."""
        top, corner = self._rows.start, slice(self._rows.start, self._rows.start + 1)
        vectors = vectors.astype(self._backend.values(corner, corner).dtype, copy=False)

        def strip(rows: slice) -> Floats:
            """What these rows of the upper triangle, and their mirror image, add from here down."""
            rest, height = vectors[rows.start - top :], _length(rows)
            out = np.empty_like(rest)
            with np.errstate(over="ignore", invalid="ignore"):
                out[:height] = self._backend.values(rows, rows)[0] @ rest[:height]
                for columns in _runs(slice(rows.stop, self._rows.stop), self._tile):
                    (block,), run = (
                        self._backend.values(rows, columns),
                        _moved(columns, -rows.start),
                    )
                    out[:height] += block @ rest[run]
                    out[run] = block.T @ rest[:height]
            return out

        strips, total = list(_runs(self._rows, self._tile)), np.zeros(vectors.shape)
        for part in self._map(strip, strips, [self._rows.stop - rows.start for rows in strips]):
            total[-len(part) :] += part
        return finite(total)

    def product(self, vectors: Floats) -> Floats:
        """K @ vectors, for one vector or a matrix of them: (kernels, rows, ...)."""
        first = self._columns.start

        def strip(rows: slice) -> Floats:
            out = np.zeros((self._outputs, _length(rows), *vectors.shape[1:]))
            for columns in _runs(self._columns, 2 * self._tile):
                part = vectors[columns.start - first : columns.stop - first]
                with np.errstate(over="ignore", invalid="ignore"):
                    out += self._backend.values(rows, columns) @ part
            return out

        strips = list(_runs(self._rows, self._tile))
        return finite(np.concatenate(list(self._map(strip, strips)), axis=1))

    def bin_sums(self, edges: Ints, column_edges: Ints | None = None) -> Floats:
        """The sum of each block of K: (kernels, row bins, column bins).

        Bin b is the rows from ``edges[b]`` up to ``edges[b + 1]``. Without `column_edges`, K is
        square and symmetric: half of it is computed, and its diagonal is left out of the sums.
        """
        upper = column_edges is None
        column_edges = edges if column_edges is None else column_edges
        row_bins, column_bins = _bin_of_each(edges), _bin_of_each(column_edges)
        sums = np.zeros((self._outputs, len(edges) - 1, len(column_edges) - 1))
        top, left = self._rows.start, self._columns.start

        def strip(rows: slice) -> tuple[int, Floats]:
            bins = row_bins[rows.start - top : rows.stop - top]
            out = np.zeros((self._outputs, bins[-1] - bins[0] + 1, len(column_edges) - 1))
            span = slice(rows.start, self._columns.stop) if upper else self._columns
            for columns in _runs(span, self._backend.block_width):
                across = column_bins[columns.start - left : columns.stop - left]
                self._backend.add_bin_sums(rows, columns, bins - bins[0], across, upper, out)
            return bins[0], out

        strips = list(_runs(self._rows, self._tile))
        costs = [self._rows.stop - rows.start if upper else 1 for rows in strips]
        with np.errstate(over="ignore", invalid="ignore"):
            for first, part in self._map(strip, strips, costs):
                sums[:, first : first + part.shape[1]] += part
            return finite(sums + sums.transpose(0, 2, 1) if upper else sums)

    def _new_backend(self) -> Backend:
        small = self.shape[0] * self.shape[1] <= _NOT_WORTH_COMPILING
        if self._backend_name == "numpy" or (small and self._backend_name != "numba"):
            return NumpyBackend(self._formula, self._tile)
        from gramless.engine.numba_backend import NumbaBackend

        return NumbaBackend(self._formula, self._tile, self._rough)

    def _map(
        self,
        work: Callable[[slice], Result],
        strips: Sequence[slice],
        costs: Sequence[int] | None = None,
    ) -> Iterator[Result]:
        """Strips are the same on a cluster, and come back in the same order."""
        pairs, costs = self.shape[0] * self.shape[1], costs or [1] * len(strips)
        if self._backend_name != "dask" or pairs < _NOT_WORTH_SENDING:
            return in_parallel(work, strips, costs)
        return cluster.in_runs(work, strips, costs, max(1, sum(costs) * _PAIRS_A_TASK // pairs))


def check_backend(name: str) -> None:
    if name not in BACKENDS:
        raise InputError(f"backend must be one of {', '.join(BACKENDS)}, but is {name!r}.")
    if name == "dask":
        cluster.client()


def _length(run: slice) -> int:
    return int(run.stop - run.start)


def _moved(run: slice, step: int) -> slice:
    return slice(run.start + step, run.stop + step)


def _runs(span: slice, step: int) -> Iterator[slice]:
    for start in range(span.start, span.stop, step):
        stop_if_cancelled()
        yield slice(start, min(start + step, span.stop))


def _bin_of_each(edges: Ints) -> Ints:
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))
