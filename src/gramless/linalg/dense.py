"""The Gram matrices that are small enough to store, and their Cholesky factors.

Large jobs are cut into tiles for the engine's threads, and BLAS itself gets one thread. The tiles
depend only on the size of the job, so the number of threads changes no result.
"""

from functools import partial

import numpy as np

from gramless.common.errors import InputError
from gramless.common.progress import Progress
from gramless.common.types import Floats
from gramless.engine.gram import Gram
from gramless.engine.schedule import in_parallel, serial_blas
from gramless.engine.spans import length, runs
from gramless.kernels import Kernel
from gramless.kernels._base import MAX_DENSE_ENTRIES
from gramless.kernels._pairs import row_dots
from gramless.kernels._rows import Rows, pool
from gramless.linalg import lapack

_TILE, _MOST_TILES = 256, 16
"""A tile has at least so many rows, and a side about so many tiles at most. Smaller tiles give more
threads work, but BLAS spends more of its time on packing them: about a tenth at this size."""
_WORK_A_TASK = 2**27
"""The fewest operations that get a task: some milliseconds, or ten times its cost to start."""
_JITTERS = 0.0, 1e-12, 1e-10, 1e-8, 1e-6
"""Shares of the mean diagonal to add, in turn. The last is the rounding allowed in a user's kernel.
"""


def require_room(height: int, width: int, what: str, remedy: str) -> None:
    if height * width > MAX_DENSE_ENTRIES:
        raise InputError(
            f"{what} would need {height * width * 8 / 1e9:,.1f} GB for a {height:,} × {width:,} "
            f"matrix, and the limit is {MAX_DENSE_ENTRIES * 8 / 1e9:.1f} GB. {remedy}"
        )


def within(kernel: Kernel, rows: Rows, backend: str = "auto") -> Gram:
    """Return the Gram operator of the rows with themselves."""
    return Gram([kernel._express(rows)], slice(0, len(rows)), backend=backend)


def between(kernel: Kernel, new: Rows, known: Rows, backend: str = "auto") -> Gram:
    """Return the Gram operator with a row for each of `new` and a column for each of `known`."""
    both = pool(known, new, ("the fitted data", "the new data"))
    down, across = slice(len(known), len(both)), slice(0, len(known))
    return Gram([kernel._express(both)], down, across, backend=backend)


def cholesky(gram: Gram, noise: Floats | float, without: Floats | None = None) -> Floats:
    """Return L with L Lᵀ = K + diag(noise), with jitter if rounding makes that singular.

    The part of K that the features `without` explain, their Gram matrix, is taken off first.
    """
    for jitter in _JITTERS:
        lower = gram.lower_triangle()
        lower.flat[:: len(lower) + 1] += noise + jitter * (lower.diagonal().mean() or 1)
        if without is not None:
            lapack.add_square(lower, -1.0, without)
        if _factorise(lower):
            return lower
        del lower
    raise InputError("The kernel is not positive definite on this data. check_kernel shows where.")


def factor_of_precision(precision: Floats) -> Floats:
    """Return the factor of I + ΦᵀΦ from its lower triangle, even where rounding swamps the I."""
    for jitter in 0, 1e-13:
        lower = precision.copy()
        lower.flat[:: len(lower) + 1] *= 1 + jitter
        if _factorise(lower):
            break
    return lower


@serial_blas()
def _factorise(matrix: Floats) -> bool:
    """Overwrite a lower triangle with its Cholesky factor, and return whether it has one.

    It goes from left to right by columns of tiles. Threads share the tiles below the diagonal.
    """

    def finish(columns: slice, rows: slice) -> None:
        done, tile = slice(columns.start), matrix[rows, columns]
        lapack.add_product(tile, -1.0, matrix[rows, done], matrix[columns, done])
        lapack.solve(matrix[columns, columns], tile)
        lapack.add_square(matrix[rows, rows], -1.0, tile)

    spans = _tiles(len(matrix))
    with Progress(len(matrix), whole=True) as progress:
        for place, columns in enumerate(spans):
            if not lapack.factorise(matrix[columns, columns]):
                return False
            if below := spans[place + 1 :]:
                list(in_parallel(partial(finish, columns), below))
            progress.reach(columns.stop)
    return True


def add_gram(lower: Floats, columns: Floats) -> None:
    """Add columnsᵀ columns to a lower triangle."""

    def add(rows: slice) -> None:
        lower[rows, : rows.stop] += np.tril(
            columns[:, rows].T @ columns[:, : rows.stop], rows.start
        )

    list(in_parallel(add, _tiles(len(lower))[::-1]))


def gram_of(columns: Floats) -> Floats:
    """Return columnsᵀ columns."""
    lower = np.zeros((columns.shape[1],) * 2)
    add_gram(lower, columns)
    return lower + np.tril(lower, -1).T


def forward(lower: Floats, right: Floats) -> Floats:
    """Return L⁻¹ right, by forward substitution."""
    return _substituted(lower, right, transposed=False)


def backward(lower: Floats, right: Floats) -> Floats:
    """Return L⁻ᵀ right, by back substitution."""
    return _substituted(lower, right, transposed=True)


def _substituted(lower: Floats, right: Floats, transposed: bool) -> Floats:
    lower, vectors = (
        np.ascontiguousarray(lower, float),
        np.array(right.T, float, order="C", ndmin=2),
    )
    if lower.shape != (len(right),) * 2:
        raise ValueError(f"A factor of the shape {lower.shape} can't solve for {right.shape}.")
    step = max(_TILE, _WORK_A_TASK // (lower.size or 1))
    parts = [vectors[some] for some in runs(slice(0, len(vectors)), step)]
    list(in_parallel(partial(lapack.solve, lower, transposed=transposed), parts))
    return vectors.T.reshape(right.shape)


def inverse(lower: Floats) -> Floats:
    """Return (L Lᵀ)⁻¹. From the diagonal on, a strip of it needs only the rest of L."""
    found = np.empty(lower.shape)

    def fill(strip: slice) -> None:
        part, rest = _inverse_columns(lower, strip), slice(strip.start, None)
        lapack.solve(lower[rest, rest], part, transposed=True)
        found[strip, rest], found[rest, strip] = part, part.T

    list(in_parallel(fill, _strips(len(lower))))
    return found


def _inverse_columns(lower: Floats, columns: slice) -> Floats:
    """Return these columns of L⁻¹ as rows, without the zeros that they all start with."""
    rest = lower[columns.start :, columns.start :]
    found = np.eye(length(columns), len(rest))
    lapack.solve(rest, found)
    return found


def left_out(lower: Floats, white: Floats) -> Floats:
    """Return the leave-one-out residuals (A⁻¹y)ᵢ / (A⁻¹)ᵢᵢ, for A = L Lᵀ and `white` = L⁻¹y."""
    return left_out_with_variances(lower, white)[0]


def left_out_with_variances(lower: Floats, white: Floats, first: int = 0) -> tuple[Floats, Floats]:
    """Return those residuals and their variances 1 / (A⁻¹)ᵢᵢ, of the rows from the `first` on.

    The time grows with the cube of the number of those rows, whatever the number of all.
    """
    lower, white = lower[first:, first:], white[first:]

    def precisions(columns: slice) -> Floats:
        found = _inverse_columns(lower, columns)
        return row_dots(found, found)

    variances = 1 / np.concatenate(list(in_parallel(precisions, _strips(len(lower)))))
    return backward(lower, white) * variances[:, None], variances


def _strips(count: int) -> list[slice]:
    return list(runs(slice(0, count), _TILE // 2))


def _tiles(count: int) -> list[slice]:
    return list(runs(slice(0, count), max(_TILE, count // _MOST_TILES)))


def log_determinant(lower: Floats) -> float:
    """Return the log determinant of L Lᵀ."""
    return 2 * float(np.log(lower.diagonal()).sum())
