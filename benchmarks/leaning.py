"""Samples of a real table of which the second leans on some columns, and is otherwise unchanged."""

from zlib import crc32

import numpy as np
from scipy import stats
from shared_data import shifts

SHIFTS = shifts()
WAYS = "one category", "one number", "three mixed"
ONE_COLUMN = SHIFTS.offset, SHIFTS.scale, SHIFTS.default, SHIFTS.missing, SHIFTS.bad_join


def tables():
    found = SHIFTS.real_tables().items()
    return {n: t.astype(dict.fromkeys(t.select_dtypes("number"), float)) for n, t in found}


def stream(*parts):
    return np.random.default_rng(crc32(" ".join(map(str, parts)).encode()))


def chosen(table, way, rng):
    """The columns to lean on. In a table of numbers, those with few values stand for categories."""
    some = table[:5000]
    numbers = SHIFTS._measured(some)
    labels = [name for name in some if name not in numbers and some[name].nunique() > 1]
    label, (number, other) = rng.choice(labels), rng.choice(numbers, 2, replace=False)
    return list(
        map(str, dict(zip(WAYS, [[label], [number], [label, number, other]], strict=True))[way])
    )


def log_weights(column, rng):
    """A common category gets about three times its share, or a number moves by half a spread."""
    if column.dtype.kind == "f" and column.nunique() > 15:
        scores = stats.norm.ppf(column.rank() / (column.count() + 1))
        return rng.choice([-0.5, 0.5]) * np.nan_to_num(scores)
    shares = column.value_counts(normalize=True)
    return np.log(3) * (column == rng.choice(shares.index, p=shares)).to_numpy(float)


def samples(table, columns, rows, rng, spare=1):
    """Two disjoint samples. The second has `spare` times the rows, for a change that drops some."""
    drawn = table.sample(min(len(table), 40 * rows), random_state=rng).reset_index(drop=True)
    leans = sum((log_weights(drawn[name], rng) for name in columns), np.zeros(len(drawn)))
    chances = np.exp(leans[rows:] / np.sqrt(max(len(columns), 1)))
    # Each row is taken by its own chance, so that nothing but the lean decides.
    taken = drawn[rows:][rng.random(len(chances)) < chances / np.quantile(chances, 0.98)]
    return drawn[:rows], taken[: spare * rows].reset_index(drop=True)


def plant(change, after, spared, rng):
    """Change columns other than the `spared`, and return the names of those to blame."""
    rest = after.drop(columns=spared)
    blamed = change(rest, rng)
    after[rest.columns] = rest
    return blamed
