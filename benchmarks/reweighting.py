"""The bias that `reweight` removes from leaning samples of real tables, beside logistic regression.

Bias is the distance between the means of the table and of the target, over standardised numbers and
the shares of common labels. The target is then replaced by fresh rows with the same lean.
"""

import argparse
import time

import leaning
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression

import gramless as gl

CURVED = "a curve and a product"


def curved_samples(table, rows, rng, spare):
    """The second leans to both tails of one number, and to where two others have one sign."""
    drawn = table.sample(min(len(table), 40 * rows), random_state=rng).reset_index(drop=True)
    names = rng.choice(leaning.SHIFTS._measured(drawn), 3, replace=False)
    u, v, w = np.nan_to_num(stats.norm.ppf(drawn[names].rank() / (len(drawn) + 1))).T
    chances = np.exp(0.8 * np.abs(u) + 0.6 * np.tanh(2 * v * w))[rows:]
    taken = drawn[rows:][rng.random(len(chances)) < chances / np.quantile(chances, 0.98)]
    return drawn[:rows], taken[: spare * rows]


def points_of(*tables):
    whole = pd.concat(tables)
    numbers = whole.select_dtypes("number")
    parts = [((numbers - numbers.mean()) / numbers.std()).fillna(0)]
    flags = (pd.get_dummies(whole[name]) for name in whole if name not in numbers)
    parts += [own.loc[:, own.mean() > 0.02] for own in flags]
    return np.split(
        pd.concat(parts, axis=1).to_numpy(float), np.cumsum(list(map(len, tables)))[:-1]
    )


def logistic(x, y):
    model = LogisticRegression(max_iter=1000).fit(np.r_[x, y], np.arange(len(x) + len(y)) >= len(x))
    return np.exp(model.decision_function(x))


def trial(tables, way, number, seed, rows):
    name = list(tables)[number % len(tables)]
    rng, table = leaning.stream(seed, name, way, number), tables[name]
    if way == CURVED:
        before, after = curved_samples(table, rows, rng, 5)
    else:
        before, after = leaning.samples(table, leaning.chosen(table, way, rng), rows, rng, 5)
    cut = min(rows, len(after) // 2)
    x, y, fresh = points_of(before, after[:cut], after[cut:])
    start = time.perf_counter()
    result = gl.reweight(before, after[:cut], rng=number)
    seconds = time.perf_counter() - start
    for method, w in (
        ("none", np.ones(rows)),
        ("reweight", result.weights),
        ("logistic", logistic(x, y)),
    ):
        yield {
            "lean": way,
            "weights": method,
            "bias": np.linalg.norm(np.average(x, 0, w) - y.mean(0)),
            "fresh bias": np.linalg.norm(np.average(x, 0, w) - fresh.mean(0)),
            "fresh MMD² × 1000": 1000 * gl.mmd(x, fresh, "gaussian", False, weights=(w, None)),
            "effective rows": w.sum() ** 2 / (w @ w),
            "unmatched": result.unmatched if method == "reweight" else np.nan,
            "seconds": seconds if method == "reweight" else np.nan,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15, help="for each way to lean")
    parser.add_argument("--rows", type=int, default=500, help="a side")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    tables = leaning.tables()
    gl.reweight(tables["wine"][:200], tables["wine"][200:400])
    trials = ((way, k) for way in (*leaning.WAYS, CURVED) for k in range(options.runs))
    found = [row for own in trials for row in trial(tables, *own, options.seed, options.rows)]
    print(pd.DataFrame(found).groupby(["lean", "weights"], sort=False).mean().round(3).to_string())
