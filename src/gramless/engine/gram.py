"""The Gram matrix as an operator, in memory linear in the rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.common.cached import cached_property
from gramless.common.errors import GpuMemoryError, InputError
from gramless.common.types import Floats, Ints
from gramless.engine.backends import check_backend, leave_the_gpu, takes_a_gpu
from gramless.engine.schedule import Result
from gramless.engine.spans import length
from gramless.engine.tiled import TILE, Tiled
from gramless.kernels._expression import Expr
from gramless.kernels._formula import Formula, finite

if TYPE_CHECKING:
    from gramless.engine.gpu.reductions import OnGpu


class Gram:
    """The matrices of some kernels between two runs of the rows that they were expressed on.

    Results have one leading entry for each kernel. A reduction takes O(rows × columns) time and
    doesn't depend on the number of threads.

    With `rough`, a back end may round to single precision where that leaves about three digits of
    every entry. If it is also `rounded`, the rows may move by a twentieth of a bandwidth, which
    does no harm to a permutation test.
    """

    def __init__(
        self,
        kernels: Sequence[Expr],
        rows: slice,
        columns: slice | None = None,
        *,
        backend: str = "auto",
        rough: bool = False,
        rounded: bool = False,
        tile: int = TILE,
    ) -> None:
        self._backend, self._formula = check_backend(backend), Formula(kernels)
        self._rows, self._columns = rows, columns or rows
        self._rough, self._rounded, self._tile = rough, rounded, tile
        self.shape = (length(self._rows), length(self._columns))
        self._pairs = self.shape[0] * self.shape[1]

    def diagonal(self) -> Floats:
        """Kᵢᵢ of a square K: (kernels, rows)."""
        return finite(self._formula.diagonal(self._rows, self._columns))

    def diagonal_bin_sums(self, size: int, bins: int) -> Floats:
        """`bin_sums` within each block on the diagonal: (kernels, blocks, bins, bins).

        A block is `bins` bins of `size` rows each. It takes O(rows × size × bins) time.
        """
        self._pairs = self.shape[0] * size * bins
        return finite(self.guarded(lambda: self._engine.diagonal_bin_sums(size, bins)))

    def entries(self) -> Floats:
        """K itself, for when the rows or the columns are few: (kernels, *shape)."""
        return self.guarded(lambda: self._engine.entries())

    def lower_triangle(self) -> Floats:
        """The one square kernel's entries on and below the diagonal, with zeros above it."""
        if self._on_a_gpu:
            return np.asarray(np.tril(self.entries()[0]))
        assert isinstance(self._engine, Tiled)
        return self._engine.lower_triangle()

    def summed(self, term: Callable[[slice, Any], Any]) -> Floats:
        """Return Σ term(a strip of rows, its entries of K). It suits some thousands of columns.

        The entries are a NumPy array or a PyTorch tensor, so `term` keeps to what both have. It
        combines them only with arrays that went through `to_device`, and all of that belongs in one
        `guarded` job.
        """
        return finite(self._engine.summed(term))

    def to_device(self, array: Floats) -> Any:
        """Move an array to the device on which `summed` has its entries."""
        return self._engine.to_device(array)

    def to_host(self, array: Any) -> Floats:
        """Bring an array back from that device, as a NumPy array."""
        return self._engine.to_host(array)

    def symmetric_product(self, vectors: Floats) -> Floats:
        """K @ vectors for the one square kernel, which is symmetric: (rows, vectors)."""
        return finite(self.guarded(lambda: self._engine.symmetric_product(vectors)))

    def product(self, vectors: Floats) -> Floats:
        """K @ vectors, for one vector or a matrix of them: (kernels, rows, ...)."""
        return finite(self.guarded(lambda: self._engine.product(vectors)))

    def bin_products(self, vectors: Sequence[Floats], edges: Ints) -> list[Floats]:
        """vectors @ K for each kernel, which has vectors of its own, as (vectors, rows).

        The sums over each bin of rows stay apart, so a kernel gives (bins, vectors, columns).
        """
        starts = np.cumsum([0, *map(len, vectors)])
        found = self.guarded(lambda: self._engine.bin_products(vectors, starts, edges))
        return np.split(finite(found), starts[1:-1], axis=1)

    def row(self, place: int) -> Floats:
        """One row of K, for a method that picks rows one at a time: (kernels, columns)."""
        top = self._rows.start + place
        return self.guarded(lambda: self._engine.row(slice(top, top + 1)))

    def bin_sums(self, edges: Ints, column_edges: Ints | None = None) -> Floats:
        """The sum of each block of K: (kernels, row bins, column bins).

        Bin b is the rows from ``edges[b]`` up to ``edges[b + 1]``. Without `column_edges`, K is
        square and symmetric: half of it is computed, and its diagonal is left out of the sums.
        """
        return finite(self.guarded(lambda: self._engine.bin_sums(edges, column_edges)))

    def guarded(self, job: Callable[[], Result]) -> Result:
        """Run a job on this matrix. If it fails on a GPU that "auto" chose, run it again off it."""
        try:
            return job()
        except Exception as error:  # A compiler or a driver may raise anything.
            of_the_data = isinstance(error, InputError) and not isinstance(error, GpuMemoryError)
            if of_the_data or self._backend != "auto" or not self._on_a_gpu:
                raise
            leave_the_gpu(error)
        self._on_a_gpu, self._engine = False, self._tiled()
        return job()

    @cached_property
    def _on_a_gpu(self) -> bool:
        return takes_a_gpu(self._backend, self._formula, self._pairs)

    @cached_property
    def _engine(self) -> Tiled | OnGpu:
        if not self._on_a_gpu:
            return self._tiled()
        from gramless.engine.gpu.reductions import OnGpu

        job = self._formula, self._rows, self._columns
        return OnGpu(*job, self._rough, self._rounded, self._tile)

    def _tiled(self) -> Tiled:
        job = self._formula, self._rows, self._columns
        return Tiled(*job, self._backend, self._rough, self._tile)
