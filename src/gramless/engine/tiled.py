"""The reductions of a Gram matrix on processors: strips of tiles, on threads or a cluster."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine import cluster
from gramless.engine.numpy_backend import NumpyBackend
from gramless.engine.schedule import Result, in_parallel, stop_if_cancelled
from gramless.engine.spans import bin_of_each, length, moved, runs
from gramless.kernels._formula import Formula, finite

if TYPE_CHECKING:
    from gramless.engine.cpu.backend import CompiledBackend

TILE = 256
"""The rows in a tile. It is a round figure: a square tile of float64 takes 512 kB."""
_NOT_WORTH_COMPILING = 2**15
"""Up to this many pairs, NumPy does the job. It is a round figure that spares small inputs the time
to compile."""
_NOT_WORTH_SENDING = 2**25
"""Below this many pairs, a job for a cluster stays local. It is a round figure that weighs the work
against the cost of sending the rows."""
_PAIRS_A_TASK = 2**32
"""The size of a cluster's task: a round figure that trades scheduling costs against balance."""
_ENTRIES_A_STRIP = 2**17
"""A cache budget for the entries that `summed` holds at once: 1 MB in float64."""


class Tiled:
    """Computes the reductions of `Gram` on processors. That class describes the methods."""

    def __init__(
        self, formula: Formula, rows: slice, columns: slice, backend: str, rough: bool, tile: int
    ) -> None:
        self._formula, self._rows, self._columns = formula.on_host(), rows, columns
        self._backend_name, self._rough, self._tile = backend, rough, min(tile, TILE)
        self.shape, self._outputs = (length(rows), length(columns)), len(formula.outputs)
        self._backend = self._new_backend()

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the back end, which each worker builds and compiles for its own processor."""
        return {name: value for name, value in vars(self).items() if name != "_backend"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._backend = self._new_backend()

    def to_device(self, array: Floats) -> Floats:
        return array

    def to_host(self, array: Floats) -> Floats:
        return array

    def diagonal_bin_sums(self, size: int, bins: int) -> Floats:
        whole = size * bins
        within = np.arange(whole) // size

        def block(span: slice) -> Floats:
            out = np.zeros((self._outputs, bins, bins))
            for rows in runs(span, self._tile):
                for columns in runs(slice(rows.start, span.stop), self._backend.block_width):
                    down, across = (within[moved(run, -span.start)] for run in (rows, columns))
                    self._backend.add_bin_sums(rows, columns, down, across, True, out)
            return out + out.transpose(0, 2, 1)

        def blocks(span: slice) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                return np.stack(list(map(block, runs(span, whole))), axis=1)

        spans = list(runs(self._rows, whole * max(1, 16 * TILE // whole)))
        return np.concatenate(list(in_parallel(blocks, spans)), axis=1)

    def entries(self) -> Floats:
        out: Floats = np.empty((self._outputs, *self.shape), self._backend.dtype)

        def strip(rows: slice) -> None:
            for columns in runs(self._columns, self._tile):
                place = moved(rows, -self._rows.start), moved(columns, -self._columns.start)
                out[:, *place] = finite(self._backend.values(rows, columns))

        list(in_parallel(strip, list(runs(self._rows, self._tile))))
        return out

    def lower_triangle(self) -> Floats:
        top, out = self._rows.start, np.zeros(self.shape)

        def strip(rows: slice) -> None:
            own = moved(rows, -top)
            for columns in runs(slice(top, rows.stop), 2 * self._tile):
                out[own, moved(columns, -top)] = finite(self._backend.values(rows, columns)[0])
            out[own, own] *= np.tri(length(rows), dtype=bool)

        list(in_parallel(strip, list(runs(self._rows, self._tile))[::-1]))
        return out

    def summed(self, term: Callable[[slice, Floats], Floats]) -> Floats:
        height = min(max(_ENTRIES_A_STRIP // (self._outputs * self.shape[1]), 32), self._tile)

        def strip(span: slice) -> Any:
            with np.errstate(over="ignore", invalid="ignore"):
                return sum(
                    term(moved(rows, -self._rows.start), self._backend.values(rows, self._columns))
                    for rows in runs(span, height)
                )

        return np.asarray(sum(self._map(strip, list(runs(self._rows, 8 * height)))))

    def symmetric_product(self, vectors: Floats) -> Floats:
        top, vectors = self._rows.start, vectors.astype(self._backend.dtype, copy=False)

        def strip(rows: slice) -> Floats:
            """What these rows of the upper triangle, and their mirror image, add from here down."""
            rest, height = vectors[rows.start - top :], length(rows)
            out = np.empty_like(rest)
            with np.errstate(over="ignore", invalid="ignore"):
                out[:height] = self._backend.values(rows, rows)[0] @ rest[:height]
                for columns in runs(slice(rows.stop, self._rows.stop), self._tile):
                    (block,) = self._backend.values(rows, columns)
                    run = moved(columns, -rows.start)
                    out[:height] += block @ rest[run]
                    out[run] = block.T @ rest[:height]
            return out

        strips, total = list(runs(self._rows, self._tile)), np.zeros(vectors.shape)
        for part in self._map(strip, strips, [self._rows.stop - rows.start for rows in strips]):
            total[-len(part) :] += part
        return total

    def product(self, vectors: Floats) -> Floats:
        def strip(rows: slice) -> Floats:
            out = np.zeros((self._outputs, length(rows), *vectors.shape[1:]))
            for columns in runs(self._columns, 2 * self._tile):
                part = vectors[moved(columns, -self._columns.start)]
                with np.errstate(over="ignore", invalid="ignore"):
                    out += self._backend.values(rows, columns) @ part
            return out

        strips = list(runs(self._rows, self._tile))
        return np.concatenate(list(self._map(strip, strips)), axis=1)

    def bin_products(self, vectors: Sequence[Floats], starts: Ints, edges: Ints) -> Floats:
        blocks = []
        for place, span in enumerate(map(slice, edges[:-1], edges[1:])):
            for rows in runs(span, self._tile):
                own = np.empty((starts[-1], length(rows)), self._backend.dtype)
                np.concatenate([some[:, rows] for some in vectors], out=own)
                blocks.append((place, moved(rows, self._rows.start), own))

        def strip(columns: slice) -> Floats:
            out = np.zeros((len(edges) - 1, starts[-1], length(columns)))
            for place, rows, own in blocks:
                stop_if_cancelled()
                self._backend.add_products(rows, columns, own, starts, out[place])
            return out

        strips = list(runs(self._columns, 4 * self._tile))
        parts = list(self._map(strip, strips))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def row(self, row: slice) -> Floats:
        return self._backend.values(row, self._columns)[:, 0]

    def bin_sums(self, edges: Ints, column_edges: Ints | None) -> Floats:
        upper = column_edges is None
        column_edges = edges if column_edges is None else column_edges
        row_bins, column_bins = bin_of_each(edges), bin_of_each(column_edges)
        sums = np.zeros((self._outputs, len(edges) - 1, len(column_edges) - 1))
        top, left = self._rows.start, self._columns.start

        def strip(rows: slice) -> tuple[int, Floats]:
            bins = row_bins[moved(rows, -top)]
            out = np.zeros((self._outputs, bins[-1] - bins[0] + 1, len(column_edges) - 1))
            span = slice(rows.start, self._columns.stop) if upper else self._columns
            for columns in runs(span, self._backend.block_width):
                across = column_bins[moved(columns, -left)]
                self._backend.add_bin_sums(rows, columns, bins - bins[0], across, upper, out)
            return bins[0], out

        strips = list(runs(self._rows, self._tile))
        costs = [self._rows.stop - rows.start if upper else 1 for rows in strips]
        with np.errstate(over="ignore", invalid="ignore"):
            for first, part in self._map(strip, strips, costs):
                sums[:, first : first + part.shape[1]] += part
            return sums + sums.transpose(0, 2, 1) if upper else sums

    def _new_backend(self) -> "NumpyBackend | CompiledBackend":
        small = self.shape[0] * self.shape[1] <= _NOT_WORTH_COMPILING
        if self._backend_name == "numpy" or (small and self._backend_name != "numba"):
            return NumpyBackend(self._formula, self._tile)
        from gramless.engine.cpu.backend import CompiledBackend

        return CompiledBackend(self._formula, self._rows, self._columns, self._tile, self._rough)

    def _map(
        self,
        work: Callable[[slice], Result],
        strips: Sequence[slice],
        costs: Sequence[int] | None = None,
    ) -> Iterator[Result]:
        """Yield the work of each strip in order, from threads or from the cluster alike."""
        pairs, costs = self.shape[0] * self.shape[1], costs or [1] * len(strips)
        if self._backend_name != "dask" or pairs < _NOT_WORTH_SENDING:
            return in_parallel(work, strips, costs)
        return cluster.in_runs(work, strips, costs, max(1, sum(costs) * _PAIRS_A_TASK // pairs))
