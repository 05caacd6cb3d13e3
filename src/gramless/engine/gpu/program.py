"""A formula with its operands on a GPU, and the launches of its generated kernels."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from types import ModuleType
from typing import Any

import numpy as np
import torch
from triton.runtime.errors import OutOfResources

from gramless.common.device import OnDevice, interpreted, to
from gramless.common.types import Floats, Ints
from gramless.engine import code_cache, precision
from gramless.engine.gpu.operands import PADDING, lay_out
from gramless.engine.gpu.source import TileShape, print_module
from gramless.engine.spans import length
from gramless.kernels._formula import Formula

# These are as large as the registers allow, and leave room for two programs on a multiprocessor.
_ON_TENSOR_CORES = TileShape(rows=128, columns=64, warps=4, axis=1)
_BY_FEATURE = {
    torch.float32: TileShape(128, 16, 1, axis=0),
    torch.float64: TileShape(128, 8, 2, axis=0),
}
_launching = threading.Lock()  # Triton compiles at the first launch, which threads can't share.


class Program:
    def __init__(self, formula: Formula, rough: bool, rounded: bool, tile: int) -> None:
        self._formula, self.outputs = formula, len(formula.outputs)
        self.device = _device_of(formula)
        self.dtype = torch.float32 if rough and precision.fits_single(formula) else torch.float64
        self._parameters = to(self.device, np.array([*formula.parameters, 0.0])).to(self.dtype)
        self._rounded, self._tile = rounded, max(1 << (tile.bit_length() - 1), 16)
        self._lay_out(cores=True)

    def _lay_out(self, cores: bool) -> None:
        """Either way, a tile has the same number of rows."""
        pairs = self._formula.pairs
        laid = lay_out(pairs, self.dtype, self.device, cores=cores, rounded=self._rounded)
        self._methods = [method for method, _ in laid]
        self._operands = [operand for _, operands in laid for operand in operands]
        self._on_cores = any(method.name == "on_tensor_cores" for method in self._methods)
        rows, columns, *rest = _ON_TENSOR_CORES if self._on_cores else _BY_FEATURE[self.dtype]
        self.shape = TileShape(min(rows, self._tile), min(columns, self._tile), *rest)
        self._modules: dict[tuple[TileShape, int], ModuleType] = {}

    @property
    def cost(self) -> int:
        """The cost of one pair of rows, roughly in float32 instructions."""
        features = (
            m.features // 16 if m.name == "on_tensor_cores" else 2 * m.features
            for m in self._methods
        )
        return (len(self._formula.steps) + sum(features)) * (
            8 if self.dtype == torch.float64 else 1
        )

    def values(self, rows: slice, columns: slice) -> Any:
        """Return a block of every output, on the device: (outputs, rows, columns)."""
        height, width = length(rows), length(columns)
        out = torch.empty((self.outputs, height, width), dtype=self.dtype, device=self.device)

        def programs(shape: TileShape) -> int:
            return -(-height // shape.rows) * -(-width // shape.columns)

        bounds = map(int, (rows.start, rows.stop, columns.start, columns.stop))
        self._launch("values", 0, programs, out, *bounds)
        return out

    def tile_sums(self, tops: Ints, firsts: Ints, upper: bool) -> Any:
        """Return the sum of each block, in float64: (len(firsts) - 1, len(tops) - 1, outputs).

        `tops` are the edges of the tiles of rows, and `firsts` those of the runs of columns. No
        tile may be taller than the shape's. With `upper`, only entries with i < j count, and each
        tile must lie within one run of columns.
        """
        out = self._parameters.new_empty(
            (len(firsts) - 1, len(tops) - 1, self.outputs), dtype=torch.float64
        )
        return self._sums(out, tops, firsts, upper, self._parameters, 0)

    def weights(self, vectors: Floats, first: int) -> Any:
        """Lay out `vectors`, whose rows are numbered from `first`, for `products` to read."""
        out = self._parameters.new_zeros((vectors.shape[1], first + len(vectors) + PADDING))
        out[:, first:-PADDING] = to(self.device, vectors).T
        return out

    def products(self, rows: slice, firsts: Ints, weights: Any) -> Any:
        """Multiply each run of columns by the weights: (runs, outputs, vectors, rows)."""
        out = weights.new_empty((len(firsts) - 1, self.outputs, len(weights), length(rows)))
        tops = np.r_[rows.start : rows.stop : self.shape.rows, rows.stop]
        return self._sums(out, tops, firsts, False, weights, len(weights))

    def _sums(
        self, out: Any, tops: Ints, firsts: Ints, upper: bool, weights: Any, vectors: int
    ) -> Any:
        count, bounds = len(tops) - 1, (to(self.device, v.astype(np.int64)) for v in (tops, firsts))
        arguments = out, *bounds, count, int(upper), out.shape[-1], weights, weights.shape[-1]
        self._launch("sums", vectors, lambda _: count * (len(firsts) - 1), *arguments)
        return out

    def _launch(
        self, name: str, vectors: int, programs: Callable[[TileShape], int], *arguments: Any
    ) -> None:
        shape = self.shape.for_storing if name == "values" else self.shape
        if (shape, vectors) not in self._modules:
            bits = 8 * self.dtype.itemsize
            source = print_module(self._formula, self._methods, bits, shape, vectors)
            self._modules[shape, vectors] = code_cache.load(source)
        kernel = getattr(self._modules[shape, vectors], name)[(programs(shape),)]
        options = {"num_warps": shape.warps, "enable_fp_fusion": True}
        there = torch.cuda.device(self.device) if self.device.type == "cuda" else nullcontext()
        try:
            with _launching, there:
                kernel(*arguments, self._parameters, *self._operands, **options)
        except OutOfResources:  # Each distance on tensor cores takes its share of shared memory.
            if not self._on_cores:
                raise
            self._lay_out(cores=False)
            self._launch(name, vectors, programs, *arguments)


def _device_of(formula: Formula) -> Any:
    """Return the device that holds the rows, or else PyTorch's current GPU."""
    for pair in formula.pairs:
        if isinstance(pair.operands[0], OnDevice):
            return pair.operands[0].tensor.device
    return torch.device("cpu" if interpreted() else f"cuda:{torch.cuda.current_device()}")
