"""Helpers that tests share."""

from pathlib import Path

import pytest
from scipy import stats

DATA = Path(__file__).parents[2] / "shared" / "data"


def shared(name):
    """The path of a real data set. Skips the test if it isn't there."""
    path = DATA / name
    if not path.exists():
        pytest.skip(f"the real data set {name} is not in ../shared/data")
    return path


def assert_level(pvalues, alpha=0.05, exact=True):
    """The false-alarm count lies in its 99.8% binomial interval; or below it, if not `exact`."""
    alarms = sum(p <= alpha for p in pvalues)
    low, high = stats.binom.interval(0.998, len(pvalues), alpha)
    assert (low if exact else 0) <= alarms <= high, f"{alarms} alarms in {len(pvalues)} runs"
