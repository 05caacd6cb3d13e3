"""The intervals of `fit`, beside quantile boosted trees with conformal calibration."""

import argparse
import time

import numpy as np
import pandas as pd
from shared_data import DATA
from sklearn.ensemble import HistGradientBoostingRegressor

import gramless as gl

TABLES = {
    "diamonds": ("price", []),
    "bike_hourly": ("cnt", ["instant", "dteday", "casual", "registered"]),
    "flights": ("arr_delay", ["year", "arr_time", "flight", "tailnum", "time_hour"]),
    "california_housing": ("median_house_value", []),
}
"""Each target, and the columns that are keys or give it away."""


def conformal_trees(x, y, new):
    """Romano, Patterson and Candès (2019), with a fifth of the rows to calibrate."""
    cut = len(x) // 5
    trees = [
        HistGradientBoostingRegressor(loss="quantile", quantile=level, max_iter=500, random_state=0)
        for level in (0.025, 0.975)
    ]
    low, high = (own.fit(x[cut:], y[cut:]).predict(x[:cut]) for own in trees)
    slack = np.quantile(np.maximum(low - y[:cut], y[:cut] - high), 0.95 * (1 + 1 / cut))
    return trees[0].predict(new) - slack, trees[1].predict(new) + slack


def interval_score(lower, upper, y):
    """Gneiting and Raftery's (2007): the width, and 40 times any miss."""
    return np.mean(upper - lower + 40 * ((lower - y).clip(0) + (y - upper).clip(0)))


def run(name, rows, seed):
    target, unused = TABLES[name]
    x = pd.read_csv(DATA / f"{name}.csv.gz").drop(columns=unused, errors="ignore")
    x = x.dropna(subset=target).sample(frac=1, random_state=seed)[: rows + 5000]
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    y = x.pop(target).to_numpy(float)
    (new, truth), (x, y) = (x[:5000], y[:5000]), (x[5000:], y[5000:])
    start = time.perf_counter()
    model = gl.GaussianProcess().fit(x, y)
    seconds, (lower, upper) = time.perf_counter() - start, model.predict_interval(new)
    covered = ((lower <= truth) & (truth <= upper))[(mean := model.predict(new)).argsort()]
    print(
        f"{name}, {len(x):,} rows, {seconds:.0f} s: covers",
        *(f"{fifth.mean():.1%}" for fifth in np.array_split(covered, 5)),
        f"with a score of {interval_score(lower, upper, truth):.4g}, and the trees",
        f"{interval_score(*conformal_trees(x, y, new), truth):.4g}. The least bound is",
        f"{lower.min():.3g}, the RMSE {np.sqrt(np.mean((mean - truth) ** 2)):.4g}, and the warp",
        model.warp_,
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--rows", type=int, default=60_000, help="the most to learn from")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.only:
        run(name, options.rows, options.seed)
