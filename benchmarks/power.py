"""Power on changes planted in five real tables (`../shared/shifts.py`), beside the baselines."""

import argparse

import baselines
import numpy as np
import pandas as pd
from shared_data import shifts

import gramless as gl

BASELINES = baselines.per_column, baselines.boosted_trees, baselines.median_mmd
ONE_COLUMN = "offset", "scale", "default", "missing"


def run(case):
    rng = np.random.default_rng([case.seed, 1])
    result = gl.compare(case.before, case.after, rng=rng)
    found = {test.__name__: test(case.before, case.after, rng) <= 0.05 for test in BASELINES}
    wrong = bool(set(result.changed_columns) - set(case.columns))
    return {"kind": case.kind, "compare": result.reject, **found, "wrong": wrong}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40, help="for each table and kind of change")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    runs = pd.DataFrame(map(run, shifts().cases(options.trials, seed=options.seed)))
    wrong = runs.pop("wrong")[runs.kind.isin(ONE_COLUMN)]
    power = runs.groupby("kind", sort=False).mean()
    power.loc["mean of the changes"] = power.drop("none").mean()
    print(power.round(3).to_string())
    print(f"An unchanged column was named in {wrong.sum()} of {len(wrong)} one-column changes.")
