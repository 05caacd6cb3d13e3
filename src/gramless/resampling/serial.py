"""How much a column's rows resemble their neighbours."""

import numpy as np

from gramless._types import Floats
from gramless.columns.base import Column

MEMORIES_A_STRETCH = 8
"""Stretches this many autocorrelation times long count as independent. It is a round figure that
trades level against power, and `benchmarks/level.py` measures the false alarms.
"""
_PLAIN_CORRELATION = 0.3
"""The correlation between neighbours that earns a notice. In an AR(1) series it raises the variance
of a mean by 1.3 / 0.7, which about triples the false alarms of a test at 5%.
"""


def follows(column: Column) -> bool:
    """Return whether neighbouring rows are plainly correlated."""
    series = _series(column.take(slice(20_000)))
    limit = max(_PLAIN_CORRELATION, 5 / np.sqrt(len(series)))
    # Three or four equal values in a row are chance, however rare the value.
    steady = np.count_nonzero(series[1:] * series[:-1] > 0.25 * series.var()) > 10
    return bool(steady and series[1:] @ series[:-1] > limit * (series @ series))


def memory(column: Column) -> float:
    """Return the integrated autocorrelation time, in rows, from the variance of batch means."""
    series = _series(column)
    variance, rows = series.var(), len(series)
    if variance == 0 or rows < 24:
        return 1.0
    totals = np.r_[0, series.cumsum()]
    lengths = rows // 12 // 2 ** np.arange(int(np.log2(rows // 12)))
    return float(max(1, *(np.diff(totals[::k]).var(ddof=1) / (k * variance) for k in lengths)))


def _series(column: Column) -> Floats:
    """Return the column as one bounded, centred number a row."""
    values = column.identities()
    grid = np.sort(values[:: len(values) // 256 + 1])  # NaN sorts last, and so ranks last.
    ranks = np.searchsorted(grid, values).astype(float)
    return np.asarray(ranks - ranks.mean())
