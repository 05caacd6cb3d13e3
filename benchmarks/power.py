"""Power on changes planted in five real tables (`../shared/shifts.py`), beside the baselines."""

import argparse

import baselines
import numpy as np
import pandas as pd
from shared_data import shifts

import gramless as gl

BASELINES = baselines.per_column, baselines.boosted_trees, baselines.median_mmd
ONE_COLUMN = "offset", "scale", "default", "missing"


def run(case, beside):
    rng = np.random.default_rng([case.seed, 1])
    result = gl.compare(case.before, case.after, rng=rng)
    found = {test.__name__: test(case.before, case.after, rng) <= 0.05 for test in beside}
    wrong = bool(set(result.changed_columns) - set(case.columns))
    return {"kind": case.kind, "compare": result.reject, **found, "wrong": wrong}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40, help="for each table and kind of change")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--alone", action="store_true", help="leave out the baselines")
    options = parser.parse_args()
    cases = shifts().cases(options.trials, seed=options.seed)
    runs = pd.DataFrame(run(case, BASELINES * (not options.alone)) for case in cases)
    wrong = runs.pop("wrong")[runs.kind.isin(ONE_COLUMN)]
    power = runs.groupby("kind", sort=False).mean()
    power.loc["mean of the changes"] = power.drop("none").mean()
    print(power.round(3).to_string())
    print(f"An unchanged column was named in {wrong.sum()} of {len(wrong)} one-column changes.")
