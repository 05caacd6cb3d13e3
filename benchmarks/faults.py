"""Whether the first clause names a fault that was planted in the real tables of `shifts.py`.

It also counts the clauses that a smooth shift of whole numbers wrongly gets.
"""

import argparse
from zlib import crc32

import numpy as np
import pandas as pd
from shared_data import shifts

import gramless as gl

SHIFTS = shifts()


def labels(table):
    return [c for c in table if table[c].dtype.kind not in "fiub" and table[c].nunique() > 2]


def factor(table, c, rng):
    table[c] *= rng.choice([0.01, 1 / 2.2, 1.6, 60, 1000])


def shift(table, c, rng):
    table[c] += float(f"{rng.choice([-1, 1]) * rng.uniform(0.3, 2) * table[c].std():.2g}")


def rounded(table, c, rng):
    step = 10 ** np.floor(np.log10(table[c].std()))
    table[c] = (table[c] / step).round() * step


def capped(table, c, rng):
    table[c] = table[c].clip(upper=table[c].quantile(rng.uniform(0.7, 0.97), interpolation="lower"))


def filled(table, c, rng):
    value = rng.choice([0, -1, table[c].median(), table[c].mean()])
    table.loc[rng.random(len(table)) < rng.uniform(0.05, 0.4), c] = value


def repeats(table, c, rng):
    table[c] = rng.choice(table[c][: len(table) // rng.integers(1, 4)], len(table))


def swapped(table, c, rng):
    other = rng.choice([name for name in SHIFTS._measured(table) if name != c])
    table[[c, other]] = table[[other, c]].to_numpy()


def case(table, c, rng):
    table[c] = table[c].str.lower() if table[c].str.isupper().any() else table[c].str.upper()


def cut(table, c, rng):
    table[c] = table[c].str[: max(int(table[c].str.len().median()) - 1, 1)]


def renamed(table, c, rng):
    table[c] = table[c].replace(rng.choice(table[c].dropna()), "something else")


def factor_in_a_segment(table, c, rng):
    by = rng.choice(
        [name for name in table if name != c and 1 < table[name].nunique() <= 30] or [c]
    )
    rows = table[by] == table[by].value_counts().index[1]
    table.loc[rows, c] *= rng.choice([0.01, 1 / 2.2, 60])


OF_NUMBERS = factor, shift, rounded, capped, filled, repeats, swapped, factor_in_a_segment
OF_LABELS = case, cut, renamed


def planted(trials, seed):
    for name, table in SHIFTS.real_tables().items():
        table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
        for fault in (*OF_NUMBERS, *OF_LABELS) * trials:
            rng = np.random.default_rng([seed := seed + 1, crc32(name.encode())])
            rows = min(int(rng.choice([500, 1000, 3000])), len(table) // 2)
            both = table.sample(2 * rows, random_state=rng).reset_index(drop=True)
            before, after = both[:rows], both[rows:].copy()
            if columns := labels(after) if fault in OF_LABELS else SHIFTS._measured(after):
                fault(after, column := rng.choice(columns), rng)
                if (
                    not after.equals(both[rows:])
                    and (found := gl.compare(before, after, rng=rng)).reject
                ):
                    said = [one for c in found.column_changes[:1] for one in c.findings[:1]]
                    right = [one.kind for one in said] == [fault.__name__.split("_")[0]]
                    yield fault.__name__, right, name, column, "".join(s.summary for s in said)


def false_clauses(runs, rng):
    for _ in range(runs):
        x, y = rng.normal([[0], [8]], 40, (2, 1000)).round()
        findings = [
            f for change in gl.compare(x, y, rng=rng).column_changes for f in change.findings
        ]
        yield any(one.kind not in ("shift", "median", "tail") for one in findings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=8, help="for each table and fault")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--misses", action="store_true", help="list what was said instead")
    options = parser.parse_args()
    runs = pd.DataFrame(
        planted(options.trials, 1000 * options.seed),
        columns=["fault", "right", "table", "column", "said"],
    )
    if options.misses:
        print(runs[~runs.right].drop(columns="right").sort_values("fault").to_string())
    print(runs.groupby("fault").right.agg(["mean", "size"]).round(2).to_string())
    print(f"The first clause names the fault in {runs.right.mean():.3f} of {len(runs)} rejections.")
    wrong = list(false_clauses(25 * options.trials, np.random.default_rng(options.seed)))
    print(f"A smooth shift gets a false clause in {sum(wrong)} of {len(wrong)} runs.")
