"""Compiled pair quantities, and sums over bins: the building blocks of generated code.

A *panel* holds the features of one vector's worth of columns, and stays in the first-level cache.
Most quantities are read straight from it, a row at a time. A dot product of many features is
faster several rows at a time, and goes through a *tile* of one vector for each row.

`left` has a row for each row of the data. `right` is transposed, and padded with zeros so that a
vector can be loaded at any of its columns.
"""

from typing import Any

import numpy as np
from numba import njit

from gramless.engine import numba_lanes as lanes
from gramless.engine.numba_lanes import BYTES, SLAB_BYTES, Decorator

# `_nrt=False` drops reference counting, which would otherwise run in the inner loop.
_inlined: Decorator = njit(error_model="numpy", forceinline=True, _nrt=False)
_uncounted: Decorator = njit(error_model="numpy", _nrt=False)
_compiled: Decorator = njit(error_model="numpy")
_reassociated: Decorator = njit(error_model="numpy", fastmath={"reassoc"}, _nrt=False)

DEPTH = 104
"""Features in the panel of a tile: 26 kB with 512-bit registers."""
ROWS = 6
"""The rows whose running sums stay in registers, as in BLIS's kernels (Low et al., 2016)."""


@_compiled
def aligned(size: int, dtype: Any) -> Any:
    """Zeros that start on a cache line, with room to load a vector at any of them."""
    room = np.zeros(size + BYTES // 2, dtype)
    return room[-np.int64(room.ctypes.data) % 64 // room.itemsize :]


@_inlined
def pack(right: Any, column: int, width: int, panel: Any) -> None:
    for c in range(right.shape[0]):
        lanes.store(panel, c * width, lanes.load(right, c * right.shape[1] + column))


def _over_features(term: Any) -> Any:
    term = _inlined(term)

    def read(left: Any, row: int, panel: Any, width: int) -> Any:
        total = term(lanes.splat(left[np.uintp(row), 0]), lanes.load(panel, 0))
        for c in range(1, left.shape[1]):
            u = lanes.splat(left[np.uintp(row), np.uintp(c)])
            total = lanes.add(total, term(u, lanes.load(panel, c * width)))
        return total

    read.__qualname__ = term.__name__
    return _inlined(read)


@_over_features
def dot(u: Any, v: Any) -> Any:
    return lanes.multiply(u, v)


@_over_features
def difference(u: Any, v: Any) -> Any:
    return lanes.subtract(u, v)


@_over_features
def l1_distance(u: Any, v: Any) -> Any:
    return lanes.absolute(lanes.subtract(u, v))


@_over_features
def squared_distance(u: Any, v: Any) -> Any:
    step = lanes.subtract(u, v)
    return lanes.multiply(step, step)


@_inlined
def _add_product(total: Any, v: Any, row: Any, feature: int) -> Any:
    return lanes.add(total, lanes.multiply(v, lanes.splat_slab(row[np.uintp(feature)])))


@_inlined
def _add_slab(
    left: Any, top: int, last: int, first: int, depth: int, panel: Any, width: int, tile: Any
) -> None:
    """Add to `ROWS` rows of a tile their products over `depth` features, from the `first` on."""
    u, v, w = left[top, first:], left[min(top + 1, last), first:], left[min(top + 2, last), first:]
    x, y = left[min(top + 3, last), first:], left[min(top + 4, last), first:]
    z = left[min(top + 5, last), first:]
    a = b = c = d = e = f = lanes.splat_slab(tile.dtype.type(0))
    if first:
        a, b = lanes.load_slab(tile, 0), lanes.load_slab(tile, width)
        c, d = lanes.load_slab(tile, 2 * width), lanes.load_slab(tile, 3 * width)
        e, f = lanes.load_slab(tile, 4 * width), lanes.load_slab(tile, 5 * width)
    for k in range(depth):
        columns = lanes.load_slab(panel, k * width)
        a, b = _add_product(a, columns, u, k), _add_product(b, columns, v, k)
        c, d = _add_product(c, columns, w, k), _add_product(d, columns, x, k)
        e, f = _add_product(e, columns, y, k), _add_product(f, columns, z, k)
    lanes.store(tile, 0, a)
    lanes.store(tile, width, b)
    lanes.store(tile, 2 * width, c)
    lanes.store(tile, 3 * width, d)
    lanes.store(tile, 4 * width, e)
    lanes.store(tile, 5 * width, f)


@_uncounted
def fill_dot(
    left: Any, right: Any, top: int, bottom: int, column: int, width: int, panel: Any, tile: Any
) -> None:
    """Dot products of rows [top, bottom) with a vector of columns. It writes up to `ROWS` more."""
    for first in range(0, len(right), DEPTH):
        part = right[first : first + DEPTH]
        pack(part, column, width, panel)
        for i in range(top, bottom, ROWS):
            for lane in range(0, width, SLAB_BYTES // tile.itemsize):
                slab = tile[(i - top) * width + lane :]
                _add_slab(left, i, bottom - 1, first, len(part), panel[lane:], width, slab)


@_uncounted
def add_products(vectors: Any, tile: Any, width: int, sums: Any, out: Any, column: int) -> None:
    """Add vectors @ tile to the float64 `out`, from this column on, as far as `out` reaches."""
    count, depth = vectors.shape
    for top in range(0, count, ROWS):
        if top == count - 1:  # A slab would do the work of six vectors for this one.
            total = lanes.splat(tile.dtype.type(0))
            for i in range(depth):
                weight = lanes.splat(vectors[np.uintp(top), np.uintp(i)])
                total = lanes.add(total, lanes.multiply(weight, lanes.load(tile, i * width)))
            lanes.store(sums, 0, total)
        else:
            for lane in range(0, width, SLAB_BYTES // tile.itemsize):
                _add_slab(vectors, top, count - 1, 0, depth, tile[lane:], width, sums[lane:])
        for row in range(min(ROWS, count - top)):
            source, target = sums[row * width :], out[top + row, column:]
            for j in range(np.uintp(min(width, len(target)))):
                target[j] += source[j]


@_compiled
def fill_repaired(
    left: Any, right: Any, top: int, bottom: int, column: int, width: int, panel: Any, tile: Any
) -> None:
    """Squared distances, as dot products of (u, ‖u‖², 1) and (−2v, 1, ‖v‖²).

    Entries that lost four digits or more to cancellation are computed again from differences.
    """
    fill_dot(left, right, top, bottom, column, width, panel, tile)
    features = left.shape[1] - 2
    for i in range(top, bottom):
        limit, at, close = 1e-4 * left[i, features], (i - top) * width, 0
        for k in range(np.uintp(at), np.uintp(at + width)):
            close += tile[k] < limit
        for j in range(width if close else 0):
            if tile[at + j] < limit:
                squared = 0.0
                for c in range(features):
                    squared += (left[i, c] + 0.5 * right[c, column + j]) ** 2
                tile[at + j] = squared


@_reassociated
def flush(sums: Any, width: int, bins: Any, first: int, last: int, out: Any, row: int) -> None:
    """Move each output's vector of sums, for columns [first, last), to their float64 bins."""
    start = first
    while start < last:
        stop = last
        if bins[start] != bins[last - 1]:
            stop = start + 1
            while bins[stop] == bins[start]:
                stop += 1
        for output in range(out.shape[0]):
            total, offset = 0.0, output * width - first
            for j in range(np.uintp(offset + start), np.uintp(offset + stop)):
                total += sums[j]
            out[output, row, bins[start]] += total
        start = stop
    for output in range(out.shape[0]):
        lanes.store(sums, output * width, lanes.splat(sums.dtype.type(0)))
