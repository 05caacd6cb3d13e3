"""How much a column's rows resemble their neighbours."""

from collections.abc import Collection

import numpy as np

from gramless._types import Floats
from gramless.tables.columns import Column, Strings, Vectors, listed

MEMORIES_A_STRETCH = 8
"""Stretches this many memories long are as good as independent."""
_PLAIN_CORRELATION = 0.3


def follows(column: Column) -> bool:
    """Whether neighbouring rows are plainly correlated."""
    series = _series(column.take(slice(20_000)))
    limit = max(_PLAIN_CORRELATION, 5 / np.sqrt(len(series)))
    # Three or four equal values in a row are chance, however rare the value.
    steady = np.count_nonzero(series[1:] * series[:-1] > 0.25 * series.var()) > 10
    return bool(steady and series[1:] @ series[:-1] > limit * (series @ series))


def notices(following: Collection[str]) -> list[str]:
    """What to tell a user who took these columns' rows to be independent."""
    if not following:
        return []
    return [
        f"Neighbouring rows are correlated in {listed(following, 3)}. If the rows are only sorted, "
        "that is harmless. If they are a time series, or several come from one source, the "
        "p-value is too small: use --ordered or --groups."
    ]


def memory(column: Column) -> float:
    """The integrated autocorrelation time, in rows, as the variance of batch means shows it."""
    series = _series(column)
    variance, rows = series.var(), len(series)
    if variance == 0 or rows < 24:
        return 1.0
    totals = np.r_[0, series.cumsum()]
    lengths = rows // 12 // 2 ** np.arange(int(np.log2(rows // 12)))
    return float(max(1, *(np.diff(totals[::k]).var(ddof=1) / (k * variance) for k in lengths)))


def _series(column: Column) -> Floats:
    """The column as one bounded, centred number a row."""
    rng = np.random.default_rng(0)
    if isinstance(column, Strings):
        values = column.spread(rng.random(len(column.levels)))
    elif isinstance(column, Vectors):
        with np.errstate(invalid="ignore", over="ignore"):
            values = column.values @ rng.standard_normal((column.values.shape[1],), np.float32)
    else:
        values = column.values
    grid = np.sort(values[:: len(values) // 256 + 1])  # NaN sorts last, and so ranks last.
    ranks = np.searchsorted(grid, values).astype(float)
    return np.asarray(ranks - ranks.mean())
