"""Chooses a precision for a formula, and hands blocks of its Gram matrix to compiled code."""

from typing import Any

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine import precision
from gramless.engine.cpu import pairs, reductions
from gramless.engine.cpu.pairs import PanelOperands
from gramless.engine.spans import length, moved
from gramless.kernels._formula import Formula
from gramless.kernels._pairs import PairQuantity

_WORK_A_BLOCK = 2**20
"""A block's columns × features: some milliseconds of work, between checks for Ctrl-C."""
_FAR = 2**62
"""A diagonal this far to the left of a block leaves all of it above."""


class CompiledBackend:
    """Has the members of `NumpyBackend`, for blocks that lie within these `rows` and `columns`."""

    def __init__(
        self, formula: Formula, rows: slice, columns: slice, tile: int, rough: bool
    ) -> None:
        single = rough and precision.fits_single(formula)
        self.dtype: type[np.floating] = np.float32 if single else np.float64
        self._formula, self._rows, self._columns = formula, rows, columns
        self._lanes = pairs.lanes_of(self.dtype)
        self._parameters = np.array(formula.parameters, self.dtype)
        self._mask = np.repeat(np.array([0, 1], self.dtype), self._lanes)
        layouts = [pairs.lay_out(pair, rows, columns, self.dtype) for pair in formula.pairs]
        self._operands = [operands for _, operands in layouts]
        methods = tuple(method for method, _ in layouts)
        self._blueprint = reductions.Blueprint(
            tuple(formula.steps), tuple(formula.outputs), methods
        )
        features = sum(operands.rows.shape[1] for operands in self._operands if operands)
        tiles = _WORK_A_BLOCK // (tile * (features + 16)) if all(self._operands) else 2
        self.block_width = tile * max(tiles, 1)

    def values(self, rows: slice, columns: slice) -> Floats:
        first, last = self._within_panels(columns)
        # With an odd number of panels in a row, the rows don't compete for one set of the cache.
        panels = -(-last // self._lanes) | 1
        out = self._room(len(self._formula.outputs), length(rows), panels=panels)
        reductions.values(self._data(rows, columns), out, blueprint=self._blueprint)
        return out[:, :, first:last]

    def add_bin_sums(
        self,
        rows: slice,
        columns: slice,
        row_bins: Ints,
        column_bins: Ints,
        upper: bool,
        out: Floats,
    ) -> None:
        first, _ = self._within_panels(columns)
        diagonal = int(rows.start - columns.start + first) if upper else -_FAR
        how = row_bins, column_bins, diagonal, self._mask, self._room(len(out))
        reductions.add_bin_sums(self._data(rows, columns), *how, out, blueprint=self._blueprint)

    def add_products(
        self, rows: slice, columns: slice, vectors: Floats, starts: Ints, out: Floats
    ) -> None:
        room = self._room(len(starts) - 1, length(rows)), self._room(len(vectors))
        data = self._data(rows, columns)
        reductions.add_products(data, vectors, starts, *room, out, blueprint=self._blueprint)

    def _within_panels(self, columns: slice) -> tuple[int, int]:
        """Return the range of some columns, as counted from the start of their first panel."""
        first = int(columns.start - self._columns.start) % self._lanes
        return first, first + length(columns)

    def _room(self, *shape: int, panels: int = 1) -> Floats:
        return pairs.aligned((*shape, panels * self._lanes), self.dtype)

    def _data(self, rows: slice, columns: slice) -> tuple[Any, ...]:
        """Return the parameters, the operands, room for their tiles, and the size of a block."""
        for own, whole in (rows, self._rows), (columns, self._columns):
            assert whole.start <= own.start <= own.stop <= whole.stop  # Nothing checks it later.
        operands = tuple(
            self._given(pair, rows, columns) if own is None else self._cut(own, rows, columns)
            for pair, own in zip(self._formula.pairs, self._operands, strict=True)
        )
        tiles = tuple(
            self._room(length(rows)) if method.is_tiled else self._mask
            for method in self._blueprint.methods
        )
        return self._parameters, operands, tiles, length(rows), *self._within_panels(columns)

    def _cut(self, operands: PanelOperands, rows: slice, columns: slice) -> PanelOperands:
        down, across = (
            moved(rows, -self._rows.start),
            (columns.start - self._columns.start) // self._lanes,
        )
        norms = operands.norms and (operands.norms[0][down], operands.norms[1][across:])
        return PanelOperands(operands.rows[down], operands.panels[across:], norms)

    def _given(self, pair: PairQuantity, rows: slice, columns: slice) -> PanelOperands:
        first, last = self._within_panels(columns)
        block = np.zeros((length(rows), last + self._lanes), self.dtype)
        block[:, first:last] = pair.block(rows, columns)
        return PanelOperands(block, ())
