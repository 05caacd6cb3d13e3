"""Rows that repeat another row."""

from collections.abc import Iterable

import numpy as np

from gramless.common.types import Floats, Ints


def row_codes(identities: Iterable[Floats]) -> Ints:
    """Return a number for each row that is equal for equal rows, given each column's identities."""
    codes = np.zeros(1, np.uint64)
    for values in identities:
        words = np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0).view(np.uint64)
        codes = (codes ^ (codes >> np.uint64(29)) ^ words ^ (words >> np.uint64(32))) * np.uint64(
            0xBF58476D1CE4E5B9
        )
    return codes.view(np.int64)


def repeated(codes: Ints) -> int:
    """Return the number of rows that repeat an earlier one."""
    ordered = np.sort(codes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def exceed_chance(identities: list[Floats]) -> bool:
    """Return whether far more rows repeat than would if each column were shuffled on its own."""
    shuffled = map(np.random.default_rng(0).permutation, identities)
    return repeated(row_codes(identities)) > 1.5 * repeated(row_codes(shuffled))


def copies(identities: list[Floats]) -> Ints:
    """Return a number for each row that is equal only for rows that chance wouldn't make equal.

    A row of common values, such as one of gaps, would come up even if the columns were unrelated.
    """
    codes = row_codes(identities)
    if not repeated(codes) or not exceed_chance(identities):
        return np.arange(len(codes))
    expected = np.full(len(codes), float(len(codes)))
    for values in identities:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        expected *= counts[places] / len(codes)
    return np.where(expected >= 1, np.arange(len(codes)), codes)
