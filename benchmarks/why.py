"""How often `root_columns` names the planted cause, beside the top column of two baselines."""

import argparse
import time

import baselines
import leaning
import pandas as pd

import gramless as gl

KINDS = {
    "leans on a category": ("one category",),
    "leans on a number": ("one number",),
    **{change.__name__: (change,) for change in leaning.ONE_COLUMN},
    "two: leans on both": ("one category", "one number"),
    "two: leans and damaged": ("either", None),
    "two: both damaged": (None, None),
}


def case(table, causes, rng):
    """Two causes get more rows, so that each is usually plain enough to be found on its own."""
    ways = [rng.choice(leaning.WAYS[:2]) if c == "either" else c for c in causes]
    planted = [n for w in ways if isinstance(w, str) for n in leaning.chosen(table, w, rng)]
    before, after = leaning.samples(table, planted, 500 * len(causes) ** 2, rng)
    for change in (way for way in ways if not isinstance(way, str)):
        planted += leaning.plant(change or rng.choice(leaning.ONE_COLUMN), after, planted, rng)
    return before, after, planted


def run(table, causes, rng, with_baselines):
    before, after, planted = case(table, causes, rng)
    start = time.perf_counter()
    result = gl.compare(before, after, rng=rng)
    middle = time.perf_counter()
    if not result.reject:
        return {}
    named = {"root_columns": result.root_columns}
    seconds = {"plain seconds": middle - start, "seconds": time.perf_counter() - start}
    for rank in (baselines.ranked_by_column, baselines.ranked_by_trees) * with_baselines:
        named[rank.__name__] = rank(before, after, rng)
    right = {way: set(names[: len(planted)]) == set(planted) for way, names in named.items()}
    return right | seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10, help="for each table and kind of cause")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--alone", action="store_true", help="leave out the baselines")
    options = parser.parse_args()
    runs = pd.DataFrame(
        {"kind": kind, **found}
        for name, table in leaning.tables().items()
        for kind, causes in KINDS.items()
        for trial in range(options.trials)
        for rng in [leaning.stream(options.seed, name, kind, trial)]
        if (found := run(table, causes, rng, not options.alone))
    )
    for key in runs.kind, runs.kind.str.startswith("two").map(["one cause", "two"].__getitem__):
        groups = runs.drop(columns="kind").groupby(key, sort=False)
        print(groups.mean().round(2).assign(runs=groups.size()).to_string())
