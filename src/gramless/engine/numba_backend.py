"""The compiled back end: chooses a precision, lays out the operands and calls generated code."""

from types import ModuleType
from typing import Any

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine import code_cache, precision
from gramless.engine.numba_lanes import BYTES
from gramless.engine.numba_source import Method, print_module
from gramless.engine.spans import runs
from gramless.kernels._formula import Formula
from gramless.kernels._pairs import Difference, Dot, PairDistance, PairQuantity, row_dots

_PADDING = BYTES // 4  # The most lanes in a vector.
_WIDEST_WITHOUT_A_TILE = 16
"""Dot products of more features go several rows at a time, through a tile. It is a round figure
that trades the tile's extra stores against reuse of the panel."""
_WORK_A_BLOCK = 2**20
"""A block's columns × features: some milliseconds of work, between checks for Ctrl-C."""
_TRANSPOSED_AT_ONCE = 1024
"""This many rows are transposed at once, so that they stay in the cache: a round figure."""
_modules: dict[Any, ModuleType] = {}
"""The code of each structure so far. To print it again would take longer than a small job."""


class NumbaBackend:
    def __init__(self, formula: Formula, tile: int, rough: bool) -> None:
        self._formula = formula
        single = rough and precision.fits_single(formula)
        self.dtype: type[np.floating] = np.float32 if single else np.float64
        self._parameters = np.array(formula.parameters, self.dtype)
        layouts = [_lay_out(pair, self.dtype) for pair in formula.pairs]
        methods = [method for method, _ in layouts]
        self._operands = [operands for _, operands in layouts]
        structure = tuple(formula.steps), tuple(formula.outputs), tuple(methods), self.dtype
        if structure not in _modules:
            source = print_module(formula, methods, np.finfo(self.dtype).bits)
            _modules[structure] = code_cache.load(source)
        self._code = _modules[structure]
        features = sum(operands[0].shape[1] for operands in self._operands if operands)
        tiles = _WORK_A_BLOCK // (tile * (features + 16)) if all(self._operands) else 2
        self.block_width = tile * max(tiles, 1)

    def values(self, rows: slice, columns: slice) -> Floats:
        height, width = rows.stop - rows.start, columns.stop - columns.start
        out: Floats = np.empty((len(self._formula.outputs), height, width + _PADDING), self.dtype)
        self._code.values(*self._arguments(rows, columns), out)
        return out[:, :, :width]

    def add_bin_sums(
        self,
        rows: slice,
        columns: slice,
        row_bins: Ints,
        column_bins: Ints,
        upper: bool,
        out: Floats,
    ) -> None:
        self._code.add_bin_sums(*self._arguments(rows, columns), row_bins, column_bins, upper, out)

    def add_products(
        self, rows: slice, columns: slice, vectors: Floats, starts: Ints, out: Floats
    ) -> None:
        self._code.add_products(*self._arguments(rows, columns), vectors, starts, out)

    def _arguments(self, rows: slice, columns: slice) -> tuple[Any, ...]:
        operands: list[Floats] = []
        for pair, ready in zip(self._formula.pairs, self._operands, strict=True):
            operands += ready or [_padded(pair.block(rows, columns), self.dtype)] * 2
        bounds = map(int, (rows.start, rows.stop, columns.start, columns.stop))
        return self._parameters, tuple(operands), *bounds


def _lay_out(pair: PairQuantity, dtype: Any) -> tuple[Method, tuple[Floats, ...]]:
    """How to compute the pair, and its operands: none if Python must supply its values."""
    if isinstance(pair, Difference):
        method, left, right = Method("difference"), *pair.operands
    elif isinstance(pair, Dot) and isinstance(pair.left, np.ndarray):
        method, left, right = Method(_dot_method(pair.left)), pair.left, pair.right
    elif isinstance(pair, PairDistance) and isinstance(pair.points, np.ndarray):
        method, left, right = _metric_method(pair, dtype)
    else:
        return Method("given"), ()
    return method, (np.require(left, dtype, ["C", "W"]), _padded(right.T, dtype))


def _dot_method(left: Floats) -> str:
    return "dot" if left.shape[1] <= _WIDEST_WITHOUT_A_TILE else "fill_dot"


def _metric_method(metric: PairDistance, dtype: Any) -> tuple[Method, Floats, Floats]:
    points, features = metric.points, metric.points.shape[1]
    if metric.power == 1:
        return Method("l1_distance"), points, points
    if dtype == np.float32 and features > 3 and metric.reach <= precision.EXPANDED_REACH:
        left, right = _expanded(points, dtype)
        return Method(_dot_method(left), clamped=True), left, right
    if dtype == np.float32 or features <= precision.WIDEST_FOR_DIFFERENCES:
        return Method("squared_distance"), points, points
    return Method("fill_repaired"), *_expanded(points, dtype)


def _expanded(points: Floats, dtype: Any) -> tuple[Floats, Floats]:
    """Rows (u, ‖u‖², 1) and (−2v, 1, ‖v‖²), whose dot product is ‖u − v‖²."""
    count, features = points.shape
    left = np.ones((count, features + 2), dtype)
    left[:, :features] = points
    right = left * dtype(-2)
    left[:, features] = right[:, features + 1] = row_dots(left[:, :features], left[:, :features])
    right[:, features] = 1
    return left, right


def _padded(array: Floats, dtype: Any) -> Floats:
    padded = np.zeros((array.shape[0], array.shape[1] + _PADDING), dtype)
    for some in runs(slice(0, array.shape[1]), _TRANSPOSED_AT_ONCE):
        padded[:, some] = array[:, some]
    return padded
