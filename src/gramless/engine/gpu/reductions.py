"""The reductions of a Gram matrix on a GPU, in batches that keep to a budget of memory and time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from gramless.common.device import room, to
from gramless.common.progress import Progress
from gramless.common.types import Floats, Ints
from gramless.engine.gpu.program import Program
from gramless.engine.spans import bin_of_each, length, moved, runs
from gramless.kernels._formula import Formula, finite

_SCRATCH = 2**25
"""Numbers that one launch may write: 256 MB at most."""
_WORK_A_LAUNCH = 2**42
"""Pairs × their cost, between checks for Ctrl-C. By its rated speed, an H100 takes 0.15 s."""
_TILES_A_RUN = 64
"""The length of a run of columns, in heights of a tile. It is a round figure that bounds the
rounding of a sum in float32."""
_MOST_FUSED_VECTORS = 4
"""Products with more vectors store the entries first. It is chosen by judgement, as each fused
vector takes registers for its sums."""
_MOST_WASTE = 4
"""A tile keeps to one bin, so small bins waste part of it. Where that multiplies the work by more
than this round figure, entries are stored and then added."""


class OnGpu:
    """Computes the reductions of `Gram` on a GPU. That class describes the methods."""

    @room()
    def __init__(
        self, formula: Formula, rows: slice, columns: slice, rough: bool, rounded: bool, tile: int
    ) -> None:
        self._program = Program(formula, rough, rounded, tile)
        self._rows, self._columns = rows, columns
        self._outputs, self._tile = self._program.outputs, self._program.shape.rows
        self._run = _TILES_A_RUN * self._tile

    @room()
    def to_device(self, array: Floats) -> Any:
        return to(self._program.device, array).double()

    def to_host(self, array: Any) -> Floats:
        return np.asarray(array.cpu() if isinstance(array, torch.Tensor) else array)

    @room()
    def entries(self) -> Floats:
        shape = self._outputs, length(self._rows), length(self._columns)
        out = np.empty(shape, f"f{self._program.dtype.itemsize}")
        for rows in self._strips(self._rows, shape[0] * shape[2]):
            block = self._program.values(rows, self._columns)
            out[:, moved(rows, -self._rows.start)] = finite(self.to_host(block))
        return out

    @room()
    def summed(self, term: Callable[[slice, Any], Any]) -> Floats:
        terms = (
            term(moved(rows, -self._rows.start), self._program.values(rows, self._columns).double())
            for rows in self._strips(self._rows, self._outputs * length(self._columns))
        )
        return self.to_host(sum(terms))

    def symmetric_product(self, vectors: Floats) -> Floats:
        """Ignore the symmetry, as programs that shared rows would add in a random order."""
        return np.asarray(self.product(vectors)[0])

    @room()
    def product(self, vectors: Floats) -> Floats:
        matrix = vectors.reshape(len(vectors), -1)
        fused = 0 < matrix.shape[1] <= _MOST_FUSED_VECTORS
        strips = list((self._fused_products if fused else self._stored_products)(matrix))
        return np.concatenate(strips, axis=1).reshape(self._outputs, -1, *vectors.shape[1:])

    def _fused_products(self, matrix: Floats) -> Iterator[Floats]:
        weights = self._program.weights(matrix, self._columns.start)
        firsts = np.r_[self._columns.start : self._columns.stop : self._run, self._columns.stop]
        for rows in self._strips(self._rows, len(firsts) * self._outputs * len(weights)):
            parts = self._program.products(rows, firsts, weights)
            yield self.to_host(parts.sum(0, dtype=torch.float64).swapaxes(1, 2))

    def _stored_products(self, matrix: Floats) -> Iterator[Floats]:
        there, width = self.to_device(matrix), min(length(self._columns), self._run)
        for rows in self._strips(self._rows, self._outputs * max(width, matrix.shape[1])):
            parts = (
                self._program.values(rows, run).double() @ there[moved(run, -self._columns.start)]
                for run in runs(self._columns, width)
            )
            yield self.to_host(sum(parts))

    @room()
    def bin_products(self, vectors: Sequence[Floats], starts: Ints, edges: Ints) -> Floats:
        there, width = self.to_device(np.vstack(vectors)), min(length(self._columns), self._run)
        out = there.new_zeros((len(edges) - 1, len(there), length(self._columns)))
        for place, span in enumerate(map(slice, edges[:-1], edges[1:])):
            for rows in self._strips(span, self._outputs * width):
                for run in runs(self._columns, width):
                    blocks = self._program.values(moved(rows, self._rows.start), run).double()
                    across = moved(run, -self._columns.start)
                    for block, own in zip(blocks, map(slice, starts[:-1], starts[1:]), strict=True):
                        out[place, own, across] += there[own, rows] @ block
        return self.to_host(out)

    @room()
    def row(self, row: slice) -> Floats:
        return self.to_host(self._program.values(row, self._columns)[:, 0])

    @room()
    def bin_sums(self, edges: Ints, column_edges: Ints | None) -> Floats:
        down, upper = edges + self._rows.start, column_edges is None
        across = down if column_edges is None else column_edges + self._columns.start
        waste = _waste(down, self._tile) * _waste(across, self._program.shape.columns)
        sums = (self._fused_sums if waste <= _MOST_WASTE else self._stored_sums)(
            down, across, upper
        )
        return self.to_host(sums + sums.swapaxes(1, 2) if upper else sums)

    @room()
    def diagonal_bin_sums(self, size: int, bins: int) -> Floats:
        """Compute several diagonal blocks at a time, as parts of one larger block."""
        whole, found = size * bins, []
        for span in runs(self._rows, whole * max(1, 8 * self._tile // whole)):
            edges, blocks = np.arange(span.start, span.stop + 1, size), length(span) // whole
            sums = self._stored_sums(edges, edges, True).reshape(-1, blocks, bins, blocks, bins)
            found.append(np.einsum("kibic->kibc", self.to_host(sums)))
        halves = np.concatenate(found, axis=1)
        return np.asarray(halves + halves.swapaxes(2, 3))

    def _fused_sums(self, down: Ints, across: Ints, upper: bool) -> Any:
        (tops, row_bins), (firsts, bins) = _cut(down, self._tile), _cut(across, self._run)
        out = self._zeros(down, across)
        height = self._height(self._outputs * len(firsts) / self._tile) // self._tile
        batches = list(runs(slice(0, len(row_bins)), max(height, 1)))
        # Runs that end above the diagonal would have nothing to do.
        skips = [firsts.searchsorted(tops[b.start], "right") - 1 if upper else 0 for b in batches]
        costs = [length(b) * (len(bins) - skip) for b, skip in zip(batches, skips, strict=True)]
        with Progress(sum(costs)) as progress:
            for batch, skip, cost in zip(batches, skips, costs, strict=True):
                sums = self._program.tile_sums(
                    tops[batch.start : batch.stop + 1], firsts[skip:], upper
                )
                _add_by_bins(out, sums.permute(2, 1, 0), row_bins[batch], bins[skip:])
                progress.advance(cost)
        return out

    def _stored_sums(self, down: Ints, across: Ints, upper: bool) -> Any:
        out, row_bins, bins = self._zeros(down, across), bin_of_each(down), bin_of_each(across)
        width = min(len(bins), self._run)
        for rows in self._strips(slice(down[0], down[-1]), self._outputs * width):
            for run in runs(slice(rows.start if upper else across[0], across[-1]), width):
                block = self._program.values(rows, run).double()
                block = block.triu_(int(rows.start - run.start) + 1) if upper else block
                _add_by_bins(
                    out, block, row_bins[moved(rows, -down[0])], bins[moved(run, -across[0])]
                )
        return out

    def _zeros(self, down: Ints, across: Ints) -> Any:
        shape = self._outputs, len(down) - 1, len(across) - 1
        return torch.zeros(shape, dtype=torch.float64, device=self._program.device)

    def _height(self, numbers_a_row: float) -> int:
        """Return how many rows one launch may take, within the budgets of memory and time."""
        work = self._program.cost * length(self._columns)
        height = int(min(_SCRATCH / numbers_a_row, _WORK_A_LAUNCH / work))
        return height // self._tile * self._tile or max(height, 1)

    def _strips(self, span: slice, numbers_a_row: int) -> Iterator[slice]:
        with Progress(length(span)) as progress:
            for rows in runs(span, self._height(numbers_a_row)):
                yield rows
                progress.advance(length(rows))


def _cut(edges: Ints, step: int) -> tuple[Ints, Ints]:
    """The edges of pieces of at most `step` rows that each lie in one bin, and those bins."""
    pieces = np.r_[0, (-(-np.diff(edges) // step)).cumsum()]
    bins = bin_of_each(pieces)
    return np.r_[edges[bins] + step * (np.arange(len(bins)) - pieces[bins]), edges[-1]], bins


def _waste(edges: Ints, step: int) -> float:
    """Return the factor by which the rows grow when each bin is padded to whole tiles."""
    return float(step * (-(-np.diff(edges) // step)).sum() / (edges[-1] - edges[0]))


def _add_by_bins(out: Any, block: Any, row_bins: Ints, bins: Ints) -> None:
    """Add a block to the bins of its rows and columns, in a fixed order, unlike `index_add_`."""
    for each in row_bins, bins:
        lengths = to(out.device, np.bincount(each - each[0]))
        block = torch.segment_reduce(block.movedim(1, 0).contiguous(), "sum", lengths=lengths)
        block = block.movedim(0, 2)
    out[:, row_bins[0] : row_bins[-1] + 1, bins[0] : bins[-1] + 1] += block
