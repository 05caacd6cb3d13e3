"""Two-sample statistics under every labelling, from the sums of a kernel between bins."""

from collections.abc import Sequence

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.inference.mmd.result import MMDResult, MMDWitness
from gramless.linalg.factors import nystrom_features, top_eigenvalues
from gramless.resampling import evidence
from gramless.resampling.permutation import Labellings

_OVERLAP = 0.82
"""The share of the next wider rung that is subtracted from each rung. It is below 1 to keep the
test consistent. This and the next two values are empirical, with no derivation:
`benchmarks/published.py` measures the power that they give.
"""
_MANY_DEGREES_OF_FREEDOM = 50
"""A rung with more degrees of freedom than this needs so strong a change that it weighs less."""
_EVIDENCE_FACTOR = 0.7
"""The factor on each rung's evidence. Below 1, rungs that agree outweigh one that stands alone."""
_BLOCK = 48
"""Narrower blocks would spare more products, but BLAS does each of them more slowly."""
_LEAST_EIGENVALUE = 1e-9
"""It gives a kernel that is constant on the rows a flat spectrum, and so next to no weight."""


def permutation_test(
    sums: Floats, design: Labellings, alpha: float, witnesses: Sequence[MMDWitness], own: float = 1
) -> MMDResult:
    """Test with one kernel, or with a ladder, whose statistic is that of its best kernel.

    There is a witness for each kernel. The other arguments are those of `over_ladder`.
    """
    mmds = permuted_mmd(sums, design)
    pvalue = evidence.pvalue(over_ladder(sums, design, own, mmds) if len(sums) > 1 else mmds[:, 0])
    best = int(evidence.surprise(mmds)[0].argmax())
    statistic, null, witness = float(mmds[0, best]), mmds[1:, best], witnesses[best]
    return MMDResult(statistic, pvalue, pvalue <= alpha, alpha, witness.kernel, null, witness)


def from_landmarks(near: Floats, roots: Sequence[Floats], sizes: Ints) -> Floats:
    """Return Nyström's centred sums between bins, which include each row's pair with itself.

    `near` is (kernels, bins, landmarks), each summed over the `sizes` rows of the bin. Each kernel
    has a `nystrom_root` among the `roots`.
    """

    def between_bins(kernel: int) -> Floats:
        own = near[kernel]
        centred = own - np.outer(sizes, own.sum(axis=0) / sizes.sum())
        centred[np.abs(centred) <= 1e-6 * np.abs(own)] = 0  # That much is rounding.
        features = nystrom_features(centred, roots[kernel])
        return features @ features.T

    return np.array(list(in_parallel(between_bins, range(len(near)))))


def permuted_mmd(sums: Floats, design: Labellings) -> Floats:
    """Return the unbiased squared MMD under each labelling, as (labellings, kernels).

    `sums` is (kernels, bins, bins), each the sum over pairs of distinct rows in two bins.
    """
    if design.propensities is not None:
        signed = design.weights[1] - design.weights[0]
        return np.column_stack([_quadratic_forms(own, signed) for own in sums])
    labels, (m, n) = design.labels, design.sizes

    def of_kernel(between: Floats) -> Floats:
        yy = _quadratic_forms(between, labels)
        xy = labels @ between.sum(axis=1) - yy
        xx = between.sum() - 2 * xy - yy
        # One group may be a single row, with no pairs within it.
        terms = xx / np.maximum(m * (m - 1), 1), yy / np.maximum(n * (n - 1), 1), -2 * xy / (m * n)
        value, size = sum(terms), sum(map(np.abs, terms))
        return np.where(np.abs(value) > 1e-13 * size, value, 0)

    return np.column_stack(list(in_parallel(of_kernel, list(sums))))


def _quadratic_forms(symmetric: Floats, rows: Floats) -> Floats:
    """Return xᵀSx for each row x. Only the blocks on and below the diagonal are multiplied."""
    found = np.zeros(len(rows))
    for start in range(0, len(symmetric), _BLOCK):
        own = slice(start, start + _BLOCK)
        strip = symmetric[start:, own].copy()
        strip[_BLOCK:] *= 2
        found += np.einsum("pb,pb->p", rows[:, start:] @ strip, rows[:, own])
    return found


def over_ladder(
    sums: Floats, design: Labellings, own: float = 1.0, mmds: Floats | None = None
) -> Floats:
    """Return one statistic for each labelling, from a `Ladder` of Gaussians, widest first.

    A narrow kernel sees fine structure, but also all the noise of the coarse structure, which a
    wider one already tests. So each rung is tested less the one above, at equal top eigenvalues:
    a band of frequencies. Bands are weighted evenly in the log of their degrees of freedom.
    `own` is the k(x, x) that was left out of the sums. Pass their `mmds` if you have them.
    """
    tops, freedom = _spectra(sums, design, own)
    mmds = permuted_mmd(sums, design) if mmds is None else mmds
    bands = mmds * np.prod(design.sizes, axis=0)[:, None] / tops
    # As a rung's freedom nears the number of bins, its top eigenvalue is only noise.
    resolved = freedom[1:] < 0.75 * sums.shape[1]
    bands[:, 1:] -= _OVERLAP * resolved * bands[:, :-1]
    weights = np.maximum(np.diff(np.log(freedom), prepend=np.log(2)), 0.03)
    weights[0] = max(weights[0], 0.5)
    weights[freedom > _MANY_DEGREES_OF_FREEDOM] /= 4
    return evidence.mixture(_EVIDENCE_FACTOR * evidence.surprise(bands), weights)


def _spectra(sums: Floats, design: Labellings, own: float) -> tuple[Floats, Floats]:
    """Estimate each centred kernel's top eigenvalue and its degrees of freedom from the bins.

    The latter is (Σλ)² / Σλ², which needs only the trace and the sum of squares.
    """
    sizes = np.diff(design.edges)
    roots, bins = np.sqrt(sizes), np.arange(len(sizes))
    unit, centred = roots / np.linalg.norm(roots), np.empty(sums.shape, np.float32)
    inverse = 1 / np.outer(roots, roots)
    for between, out in zip(sums, centred, strict=True):
        means = between * inverse
        means[bins, bins] += own
        along = means @ unit
        along -= unit * (unit @ along) / 2
        np.subtract(means, np.stack([unit, along], axis=1) @ np.stack([along, unit]), out=out)
    centred[:, bins, bins] += _LEAST_EIGENVALUE
    traces, squares = np.einsum("kaa->k", centred), np.einsum("kab,kab->k", centred, centred)
    freedom = (traces.astype(float) ** 2 / squares).clip(1, len(sizes))
    return np.maximum(top_eigenvalues(centred), _LEAST_EIGENVALUE), freedom
