"""How far apart the two samples are in some features, under every labelling."""

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.resampling import loops
from gramless.resampling.permutation import Labellings

_PRIOR_VARIANCE = 9.0
"""The prior variance of a real change's z-score. A spread of 3 is chosen by judgement: larger
changes are found anyway, and much smaller ones can't be.
"""


class Contrast:
    """The differences between two samples in any features, under every labelling.

    Its methods take sums by bins, (bins, features), and return arrays (labellings, features).
    Each labelling is a row of every inexact product: BLAS may round its first columns differently.
    """

    def __init__(self, design: Labellings) -> None:
        self.design = design
        self.bin_sizes = np.diff(design.edges)
        self.rows = int(design.edges[-1])
        chances = design.propensities
        share = (design.sizes[1] / self.rows)[:, None] if chances is None else chances[None]
        self._share = share.astype(np.float32)
        """The chance of the second sample: one for each labelling, or else one for each bin."""
        self._excess = (design.labels - share).astype(np.float32)
        self.root_size = np.sqrt(self._expected(self.bin_sizes[:, None], share * (1 - share)))
        """√(mn / (m + n)), which differs between labellings if groups differ in size."""
        self._weights = self._excess / self.root_size
        self._is_balanced = chances is None and not np.ptp(share)
        """Whether the samples have the same sizes under every labelling."""
        self._labels = np.ascontiguousarray(design.labels.T, np.uint16)

    def correlations(self, sums: Floats, products: Floats) -> Floats:
        """Return z-scores for a change in the correlation of each pair of features.

        `products` is (bins, features, features), and the pairs are those of `np.triu_indices`.
        Each sample is standardised alone, so a change in one feature's mean or spread doesn't show.
        """
        width, flat = sums.shape[1], products.reshape(len(sums), -1)
        wanted = np.r_[
            np.arange(width) * (width + 1), np.dot([width, 1], np.triu_indices(width, 1))
        ]
        moments = np.hstack([sums, flat.take(wanted, axis=1)], dtype=np.float32)
        means = (own.astype(np.float32) @ moments for own in self.design.weights)
        ratios = np.empty((len(self._excess), width * (width - 1) // 2), np.float32)
        loops.odds_ratios_of_correlations(*means, np.empty((2, width), np.float32), ratios)
        fisher = np.log(ratios, out=ratios)
        fisher *= self.root_size / 2
        return _as_z_scores(fisher, 1e-2)

    def z(self, sums: Floats) -> Floats:
        """Return z-scores of the difference of means, for features whose size is about 1."""
        centred = sums - np.outer(self.bin_sizes, sums.sum(axis=0, dtype=float) / self.rows)
        return _as_z_scores(self._weights @ centred.astype(np.float32), 1e-5)

    def z_of_counts(self, counts: Floats) -> Floats:
        """Return z-scores for counts of rows, which are close to normal even for small counts.

        Each is the signed root of the likelihood ratio, shrunk if rows within a bin are alike.
        """
        # A rare sort of row and its common complement give the same evidence.
        totals = counts.sum(axis=0, dtype=float)
        if (common := 2 * totals > self.rows).any():
            counts = np.where(common, self.bin_sizes[:, None] - counts, counts)
        rare = np.where(common, self.rows - totals, totals).astype(np.float32)
        splits = np.sum(np.unique(rare) + 1)
        if self._is_balanced and splits < min(len(rare) * len(self._excess) / 2, 2**16):
            z = self._looked_up(counts, rare)
        else:
            counts = counts.astype(np.float32, copy=False)
            z = self._signed_root(self._excess @ counts, self._expected(counts, self._share), rare)
        return _as_z_scores(z, 1.0, np.where(common, -1, 1))

    def _signed_root(self, excess: Floats, expected: Floats, rare: Floats) -> Floats:
        ratio = _deviance(excess, expected) + _deviance(-excess, rare - expected)
        root = np.sqrt(np.maximum(ratio, 0) * (1 + 0.7 * rare / (self.rows - rare)))
        return np.asarray(np.copysign(root, excess))

    def _looked_up(self, counts: Floats, rare: Floats) -> Floats:
        """Score each way to split each total once, as most cells share a few small totals."""
        totals, which = np.unique(rare.astype(int), return_inverse=True)
        starts = np.cumsum(totals + 1) - totals - 1
        each = np.repeat(totals, totals + 1).astype(np.float32)
        second = (np.arange(len(each)) - np.repeat(starts, totals + 1)).astype(np.float32)
        expected = each * self._share[0, 0]
        table = self._signed_root(second - expected, expected, each)
        by_cell = np.ascontiguousarray(counts.T, np.uint16)
        room = np.empty(len(self._excess), np.uint16)
        found = np.empty((len(by_cell), len(room)), np.float32)
        loops.score_splits(by_cell, self._labels, table, starts[which], room, found)
        return found.T

    def _expected(self, counts: Floats, share: Floats) -> Floats:
        if self.design.propensities is None:
            return np.asarray(share * counts.sum(axis=0, dtype=float), np.float32)
        return np.asarray(share @ counts, np.float32)


def _as_z_scores(differences: Floats, least: float, signs: Ints | int = 1) -> Floats:
    """Divide each column, in place, by its root mean square or by `least` if that is more."""
    spread = np.sqrt(np.einsum("pk,pk->k", differences, differences) / len(differences))
    differences *= (signs / np.maximum(spread, least)).astype(differences.dtype)
    return differences


def log_odds(z: Floats) -> Floats:
    """Return the log Bayes factor for a change, given its z-score, up to a constant."""
    odds = z * z
    odds *= np.float32(_PRIOR_VARIANCE / (2 + 2 * _PRIOR_VARIANCE))
    return odds


def _deviance(excess: Floats, expected: Floats) -> Floats:
    """Return 2 (o log(o/e) − (o − e)), in a form that stays accurate in single precision."""
    relative = np.maximum(excess / np.maximum(expected, np.float32(1e-9)), np.float32(-0.999999))
    return np.asarray(2 * ((expected + excess) * np.log1p(relative) - excess))
