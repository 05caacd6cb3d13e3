"""Rows that repeat another row."""

from collections.abc import Iterable

import numpy as np

from gramless._types import Floats, Ints

_SUSPICIOUS = 0.2
"""With this share of repeats, a test takes the rows for half again as many as they are worth."""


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


def notices(identities: list[Floats]) -> list[str]:
    share = repeated(codes := row_codes(identities)) / len(codes)
    if share < _SUSPICIOUS or not exceed_chance(identities):
        return []
    return [
        f"{share:.0%} of the rows repeat another. If they are copies, and not independent, every "
        "dependence looks stronger and surer than it is. Drop the copies, or use `groups`."
    ]
