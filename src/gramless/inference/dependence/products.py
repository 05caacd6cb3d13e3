"""Sums of the products of two variables' features, over some rows or between bins of rows."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.jit import Array, Value, Variable, compiled, loop
from gramless.engine.jit.machine_code import REGISTER_BYTES
from gramless.engine.spans import runs
from gramless.inference.dependence.spectrum import Spectrum

_ENTRIES_AT_ONCE = 2**20
"""A cache budget: this many features in single precision take 4 MB."""
_CELLS_A_ROW = 4
"""A contingency table stands in for the rows if it has up to so many cells a row, by judgement."""
_TILE_HEIGHT, _TILE_WIDTH = 8, REGISTER_BYTES // 4
"""The sums of a tile fill eight registers, which is enough to keep the multipliers busy."""
_FEW_ROWS, _FEW_ROWS_A_BIN = 2**13, 100
"""With more rows, BLAS is quicker than the loops here. With fewer, gathering the features for
it and sorting its result take as long as the product does."""


def covariances(x: Spectrum, y: Spectrum, rows: Ints) -> Floats:
    """Return the covariances between the features of x and of y, over the given rows."""
    means = (v.counts(rows) @ v.table / len(rows) for v in (x, y))
    return np.asarray(_over_rows(x, y, rows) / len(rows) - np.outer(*means))


def within_parts(x: Spectrum, y: Spectrum, rows: Ints, edges: Ints) -> Floats:
    """Return the sums over each part of the rows, as (parts, features of x, features of y)."""
    found = np.empty((len(edges) - 1, x.width, y.width), np.float32)
    if x.is_sparse or y.is_sparse or len(rows) > _FEW_ROWS:
        found[:] = [_over_rows(x, y, part) for part in np.split(rows, edges[1:-1])]
    else:
        sides = (x.table, x.index[rows]), (y.table, y.index[rows])
        _sum_within_parts(*sides, edges, found, tile=_tile(x, y))
    return found


def between_bins(x: Spectrum, y: Spectrum, grid: Ints, out: Floats) -> None:
    """Write the sums for each bin of x beside each bin of y. Each column of `grid` is a bin.

    `out` is (bins, bins, features of x, features of y).
    """
    first, *others = _runs(grid, grid.shape[1] * (x.entries_a_row + y.entries_a_row))
    _between_bins(x, y, first, out)
    for run in others:
        _between_bins(x, y, run, more := np.empty_like(out))
        out += more


def _over_rows(x: Spectrum, y: Spectrum, rows: Ints) -> Floats:
    height, width = x.table.shape[0], y.table.shape[0]
    if height * width <= _CELLS_A_ROW * len(rows):
        pairs = x.index[rows].astype(np.intp) * width + y.index[rows]
        together = np.bincount(pairs, minlength=height * width).reshape(height, width)
        return np.asarray(x.table.T @ together.astype(np.float32) @ y.table, float)
    each = _runs(rows, x.entries_a_row + y.entries_a_row)
    parts = (_product(x.features(run), y.features(run)) for run in each)
    return reduce(iadd, parts, np.zeros((x.width, y.width)))


def _between_bins(x: Spectrum, y: Spectrum, grid: Ints, out: Floats) -> None:
    depth, bins = grid.shape
    if x.is_sparse or y.is_sparse or depth > _FEW_ROWS_A_BIN:
        product = _product(*(v.features(grid.ravel()).reshape(depth, -1) for v in (x, y)))
        out[:] = product.reshape(bins, x.width, bins, y.width).swapaxes(1, 2)
    else:
        sides = (x.table, x.index[grid].T), (y.table, y.index[grid].T)
        _sum_between_bins(*sides, out, tile=_tile(x, y))


def _runs(rows: Ints, entries_each: int) -> Iterator[Ints]:
    step = max(1, _ENTRIES_AT_ONCE // entries_each)
    return (rows[run] for run in runs(slice(0, len(rows)), step))


def _product(left: Any, right: Any) -> Floats:
    found = left.T @ right
    return np.asarray(found if isinstance(found, np.ndarray) else found.toarray())


def _tile(x: Spectrum, y: Spectrum) -> tuple[int, int]:
    """Return the height and the width of the largest tile that fits. Both are powers of 2."""
    height, width = min(x.width, _TILE_HEIGHT), min(y.width, _TILE_WIDTH)
    return 2 ** (height.bit_length() - 1), 2 ** (width.bit_length() - 1)


@compiled
def _sum_within_parts(
    x: Sequence[Array], y: Sequence[Array], edges: Array, out: Array, *, tile: tuple[int, int]
) -> None:
    for part in loop(out.length):
        rows = slice(edges[part], edges[part + 1])
        _sum_products(x[0], x[1][rows], y[0], y[1][rows], out[part], tile)


@compiled
def _sum_between_bins(
    x: Sequence[Array], y: Sequence[Array], out: Array, *, tile: tuple[int, int]
) -> None:
    for own in loop(out.length):
        for other in loop(out.length):
            _sum_products(x[0], x[1][own], y[0], y[1][other], out[own, other], tile)


def _sum_products(
    x_table: Array, x_cells: Array, y_table: Array, y_cells: Array, out: Array, tile: Sequence[int]
) -> None:
    """Write the sums over some rows, whose `cells` say where their features are in the tables."""
    height, width = tile
    for top in _starts(x_table.shape[1], height):
        for left in _starts(y_table.shape[1], width):
            sums = [Variable(0, np.float32, width) for _ in range(height)]
            for row in loop(x_cells.length):
                x, y = x_table[x_cells[row], top:], y_table[y_cells[row], left:].load(width)
                for k in range(height):
                    sums[k] += x[k] * y
            for k in range(height):
                out[top + k, left:].store(sums[k])


def _starts(length: Value, size: int) -> Iterator[Any]:
    """Yield the start of each tile. The last overlaps the one before, to stay within `length`."""
    return (np.minimum(start, length - size) for start in loop(0, length, size))
