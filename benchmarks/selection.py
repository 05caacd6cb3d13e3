"""`dependence(select=5)` beside the five strongest columns, and beside pyHSICLasso.

A made-up target has five causes among 50 columns, and the strongest has four noisy copies. A real
table gets four such copies of its strongest column, and boosted trees are fitted to the picks.
"""

import argparse
import contextlib
import io
import time
from importlib.util import find_spec

import numpy as np
import pandas as pd
from shared_data import DATA
from sklearn.ensemble import HistGradientBoostingRegressor

import gramless as gl

PICKS, ROWS = 5, 1000
TABLES = "california_housing", "protein", "elevators", "pol"


def with_copies(table, name, rng):
    noise = 0.1 * table[name].std() * rng.normal(size=(4, len(table)))
    return table.assign(**{f"{name} copy {k}": table[name] + own for k, own in enumerate(noise)})


def strongest(table):
    return [pair.x for pair in gl.dependence(table, "y", 0).pairs[:PICKS]]


def select(table):
    return gl.dependence(table, "y", 0, select=PICKS).selected


def hsic_lasso(table):
    from pyHSICLasso import HSICLasso

    inputs, model = table.drop(columns="y"), HSICLasso()
    with contextlib.redirect_stdout(io.StringIO()):
        model.input(inputs.to_numpy(float), table["y"].to_numpy(float))
        model.regression(PICKS, n_jobs=1)
    return list(inputs.columns[model.get_index()])


def made_up(rng):
    x = rng.normal(size=(46, ROWS))
    y = 2 * x[0] + 0.7 * x[1] ** 2 + np.sin(2 * x[2]) + np.abs(x[3]) + 0.5 * x[4]
    table = pd.DataFrame({f"x{k}": own for k, own in enumerate(x)})
    table = with_copies(table, "x0", rng).assign(y=y + 0.5 * rng.normal(size=ROWS))
    causes = {f"x{k}" for k in range(5)}
    return table, lambda picks: len(causes & {name.split()[0] for name in picks})


def real(name, rng):
    table = pd.read_csv(DATA / f"{name}.csv.gz").select_dtypes("number").dropna()
    table = table.drop(columns="fold", errors="ignore").rename(columns={"median_house_value": "y"})
    table = table.sample(5 * ROWS, random_state=rng)
    table = table.loc[:, table[:ROWS].nunique() > 1]
    table = with_copies(table, strongest(table[:ROWS])[0], rng)
    train, test = table[:ROWS], table[ROWS:]

    def r2(picks):
        model = HistGradientBoostingRegressor(max_iter=50).fit(train[picks], train["y"])
        return model.score(test[picks], test["y"])

    return train, r2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="of the made-up target")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    rng, found = np.random.default_rng(options.seed), []
    cases = [(f"R² on {name}", *real(name, rng)) for name in TABLES]
    cases += [("causes found, of 5", *made_up(rng)) for _ in range(options.runs)]
    for case, table, score in cases:
        for method in [strongest, select] + [hsic_lasso] * bool(find_spec("pyHSICLasso")):
            start = time.perf_counter()
            picks = method(table)
            seconds = time.perf_counter() - start
            found.append((case, method.__name__, score(picks), seconds))
    found = pd.DataFrame(found, columns=["case", "method", "score", "seconds"])
    print(found.pivot_table(index="case", columns="method").round(2).to_string())
