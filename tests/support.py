"""Helpers that tests share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gramless as gl
from gramless.columns.schema import Roles, Schema

DATA = Path(__file__).parents[2] / "shared" / "data"
PASSWORD = "s3cr@t/w#rd%z"
HOSTILE = '<img src=x $\\a$ [red]\x1b[2J\u202e数 onerror="document.title=1"> {{7*7}}'
SHOWN = HOSTILE.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")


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


def assert_levels(pvalues, exact=True):
    """The level holds at 0.05 and at 0.2, where 100 runs are enough to notice a doubled rate."""
    assert_level(pvalues, 0.05, exact)
    assert_rate([p <= 0.2 for p in pvalues], 0.2, exact)


def assert_rate(alarms, rate, exact=True):
    """As `assert_level` for a flag of each run, with runs enough to fail a doubled rate 9 in 10.

    That takes 500 runs at a rate of 0.05, 100 at 0.2, and 60 at 0.3.
    """
    runs = len(alarms)
    power = stats.binom.sf(stats.binom.interval(0.998, runs, rate)[1], runs, 2 * rate)
    assert power >= 0.9, f"{runs} runs notice a doubled rate with a probability of only {power:.2f}"
    assert_level([0 if alarm else 1 for alarm in alarms], rate, exact)


def slow_but(quick, cases):
    """Parameters from a list or from a dict by id, which are slow except for those in `quick`."""
    named = cases if isinstance(cases, dict) else {case: case for case in cases}
    return [
        pytest.param(case, id=name, marks=() if name in quick else pytest.mark.slow)
        for name, case in named.items()
    ]


def assert_alike(before, after, **options):
    """No change is found, and the tables have the same columns of the same types."""
    found = gl.compare(before, after, rng=0, **options)
    assert found.pvalue > 0.9, str(found)
    assert (found.added_columns, found.removed_columns, found.retyped_columns) == ([], [], {})
    return found


def columns_of(table):
    """Every column of a table as its kind, with none set aside."""
    return Schema.fit([table], Roles(include=table.columns)).apply(table)


def customers(rng, rows):
    """A table with ties, a skewed column, a relation, missing values and a rare category."""
    income = rng.lognormal(10, 0.6, rows).round(2)
    spend = (income / 40 * rng.lognormal(0, 0.3, rows)).round(2)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 60, rows),
            "income": income,
            "spend": np.where(rng.random(rows) < 0.05, np.nan, spend),
            "plan": rng.choice(["basic", "plus", "pro", "staff"], rows, p=[0.6, 0.3, 0.09, 0.01]),
            "active": rng.random(rows) < 0.7,
        }
    )


def wavy(rows, width, noise=0.1, seed=0):
    """A smooth function of the first two columns, with noise."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width))
    return x, np.sin(2 * x[:, 0]) + x[:, :2].prod(axis=1) / 2 + rng.normal(0, noise, rows)


def dated(days=42, rows=150, seed=0, start="2026-01-05"):
    """Customers on each of some days from a Monday, at random times of day."""
    rng = np.random.default_rng(seed)
    seconds = np.arange(days).repeat(rows) * 86_400 + rng.integers(0, 86_400, days * rows)
    return customers(rng, days * rows).assign(time=np.datetime64(start, "s") + seconds)


def on(table, first, last=None):
    """Which rows of a dated table fall on a day, or from one day to another."""
    return table.time.dt.normalize().between(first, last or first)
