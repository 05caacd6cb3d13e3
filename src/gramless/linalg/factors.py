"""Low-rank factors of data and of Gram matrices."""

import numpy as np

from gramless.common.types import Floats, Ints, Matrix
from gramless.linalg import dense, lapack

_LANCZOS_STEPS = 20
"""These find the edge of a spectrum of pure noise to about a percent, whatever its size."""


def principal_axes(rows: Matrix, most: int) -> tuple[Floats, Floats]:
    """Up to `most` directions of greatest variance, as columns, and the spread along each.

    Randomised subspace iteration (Halko, Martinsson and Tropp, 2011). Sparse rows stay sparse.
    """
    count, width = rows.shape
    mean = np.asarray(rows.mean(axis=0)).ravel()
    basis = np.random.default_rng(0).normal(size=(width, min(most + 8, count, width)))
    for _ in range(3):
        scores = np.linalg.qr(rows @ basis - mean @ basis)[0]
        basis = rows.T @ scores - np.outer(mean, scores.sum(axis=0))
    axes, lengths, _ = np.linalg.svd(basis, full_matrices=False)
    kept = np.flatnonzero(lengths > max(1e-5 * lengths[0], 1e-9))[:most]
    return axes[:, kept], lengths[kept] / np.sqrt(count)


def top_eigenvalues(matrices: Floats) -> Floats:
    """Return the greatest eigenvalue of each of some symmetric matrices, by Lanczos's method.

    One that stands apart comes to the matrices' precision, and one amid others to within a percent.
    """
    count, size, _ = matrices.shape
    steps = min(size, _LANCZOS_STEPS)
    tridiagonal = np.zeros((count, steps + 1, steps + 1))
    basis = np.zeros((count, steps + 1, size), matrices.dtype)
    start = np.random.default_rng(0).normal(size=size)
    basis[:, 0] = start / np.linalg.norm(start)
    for k in range(steps):
        known = basis[:, : k + 1]
        new = basis[:, [k]] @ matrices
        for _ in range(2):  # Once a matrix's rank is used up, one pass leaves only rounding.
            overlaps = new @ known.transpose(0, 2, 1)
            new -= overlaps @ known
            tridiagonal[:, k, k] += overlaps[:, 0, k]
        tridiagonal[:, k + 1, k] = lengths = np.sqrt(np.einsum("kib,kib->k", new, new))
        basis[:, k + 1] = new[:, 0] / (lengths[:, None] + 1e-15)
    return np.asarray(np.linalg.eigvalsh(tridiagonal[:, :steps, :steps])[:, -1])


def nystrom_root(between_landmarks: Floats) -> Floats:
    """Return the lower Cholesky factor of K_ll, with a ridge. Its upper triangle isn't cleared."""
    # The ridge outweighs single precision's rounding, and makes repeated landmarks harmless.
    ridge = 1e-5 * np.abs(between_landmarks).sum(axis=1).max() + 1e-2 * (
        between_landmarks.max() or 1
    )
    ridged = np.array(between_landmarks, float, order="C")
    ridged[np.diag_indices_from(ridged)] += ridge
    if not lapack.factorise(ridged):
        raise np.linalg.LinAlgError("The kernel between the landmarks isn't positive definite.")
    return ridged


def nystrom_features(to_landmarks: Floats, root: Floats) -> Floats:
    """Features whose dot products are K_xl K_ll⁻¹ K_lx (Williams and Seeger, 2001).

    `root` is from `nystrom_root`. The map is linear, so the rows of `to_landmarks` may be sums over
    rows of the data.
    """
    return dense.forward(root, to_landmarks.T).T


def left_out_residuals(covariance: Floats, blocks: Ints, ridge: float) -> Floats:
    """The matrix that takes centred rows to what regression on the other blocks leaves of each.

    One inverse serves all the regressions: with precision Ω, block b's residual is Ω_bb⁻¹ (Ω x)_b.
    """
    precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))
    own = np.where(blocks[:, None] == blocks, precision, 0)
    return np.asarray(np.linalg.solve(own, precision).T)
