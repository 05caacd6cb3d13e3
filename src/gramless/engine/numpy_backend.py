"""The reference back end: plain NumPy in float64."""

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.kernels._formula import Formula


class NumpyBackend:
    """Evaluates a formula on blocks of at most a tile's rows and `block_width` columns.

    Any other back end on processors has the same members. `values` gives the block of every
    output, as (outputs, rows, columns).
    """

    dtype: type[np.floating] = np.float64

    def __init__(self, formula: Formula, tile: int) -> None:
        self.block_width = tile
        self.values = formula.block

    def add_products(
        self, rows: slice, columns: slice, vectors: Floats, starts: Ints, out: Floats
    ) -> None:
        """Add vectors @ block to `out`. Output k has the vectors from ``starts[k]`` to the next."""
        with np.errstate(over="ignore", invalid="ignore"):  # reported by the caller
            for k, block in enumerate(self.values(rows, columns)):
                out[starts[k] : starts[k + 1]] += vectors[starts[k] : starts[k + 1]] @ block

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
        block = self.values(rows, columns)
        if upper:
            block = np.triu(block, rows.start - columns.start + 1)
        down, row_starts = np.unique(row_bins, return_index=True)
        across, column_starts = np.unique(column_bins, return_index=True)
        with np.errstate(over="ignore", invalid="ignore"):  # reported by the caller
            sums = np.add.reduceat(np.add.reduceat(block, row_starts, 1), column_starts, 2)
            out[:, down[:, None], across] += sums
