"""Power on changes planted in five real tables (`../shared/shifts.py`), beside the baselines."""

import argparse

import baselines
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from shared_data import shifts

import gramless as gl

BASELINES = baselines.per_column, baselines.boosted_trees, baselines.median_mmd
ONE_COLUMN = "offset", "scale", "default", "missing"
CHANGES = {
    "none": "no change",
    "offset": "an offset",
    "scale": "a change of scale",
    "default": "a fill-in value",
    "missing": "more missing values",
    "bad_join": "a broken join",
    "noise": "added noise",
    "cluster": "a new cluster",
    "segment": "a segment's share",
}
MARKS = {
    "compare": ("compare", "o", "#1f6feb"),
    "per_column": ("each column", "s", "#d1730f"),
    "boosted_trees": ("boosted trees", "^", "#2e8b57"),
    "median_mmd": ("median MMD", "x", "#666666"),
}


def run(case, beside, sort):
    rng, tables = np.random.default_rng([case.seed, 1]), [case.before, case.after]
    if sort:
        column = np.random.default_rng([case.seed, 2]).choice(case.before.columns)
        tables = [table.sort_values(column) for table in tables]
    result = gl.compare(*tables, rng=rng)
    found = {test.__name__: test(case.before, case.after, rng) <= 0.05 for test in beside}
    wrong = bool(set(result.changed_columns) - set(case.columns))
    return {"kind": case.kind, "compare": result.reject, **found, "wrong": wrong}


def plot(power, path):
    axes = (figure := Figure((7, 3.8), layout="constrained")).subplots()
    names = [CHANGES.get(kind, kind) for kind in power.index]
    for test, shares in power.items():
        label, marker, colour = MARKS[test]
        axes.plot(shares.to_numpy(), names, marker, color=colour, label=label, clip_on=False)
    for row, share in enumerate(power["compare"]):
        axes.text(1.04, row, f"{share:.2f}", color=MARKS["compare"][2], va="center")
    axes.set(xlim=(0, 1), xlabel="share of the runs that reject")
    axes.invert_yaxis()
    axes.grid(axis="y", color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(MARKS), frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40, help="for each table and kind of change")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--alone", action="store_true", help="leave out the baselines")
    parser.add_argument("--sorted", action="store_true", help="sort both by a random column")
    parser.add_argument("--plot", help="the file for a chart")
    options = parser.parse_args()
    cases = shifts().cases(options.trials, seed=options.seed)
    runs = pd.DataFrame(
        run(case, BASELINES * (not options.alone), options.sorted) for case in cases
    )
    wrong = runs.pop("wrong")[runs.kind.isin(ONE_COLUMN)]
    power = runs.groupby("kind", sort=False).mean()
    power.loc["mean of the changes"] = power.drop("none").mean()
    print(power.round(3).to_string())
    print(f"An unchanged column was named in {wrong.sum()} of {len(wrong)} one-column changes.")
    if options.plot:
        plot(power, options.plot)
