"""Whether `compare`, `history` and `monitor` name a fault that was planted in real tables.

The tables are those of `shifts.py`, whose rows are drawn at random, and for `history` also those of
`incidents.py`, with their own seasons and storms. It also counts the clauses that a smooth shift of
whole numbers wrongly gets.
"""

import argparse
import copy
import importlib
from zlib import crc32

import numpy as np
import pandas as pd
from shared_data import shifts

import gramless as gl

SHIFTS = shifts()
INCIDENTS = importlib.import_module("incidents")
DAYS = 28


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


def plant(fault, rows, rng):
    """Return a copy of the rows with the fault in a random column, and that column, or None."""
    rows = rows.reset_index(drop=True)
    spoilt = rows.copy()
    if columns := labels(rows) if fault in OF_LABELS else SHIFTS._measured(rows):
        fault(spoilt, column := rng.choice(columns), rng)
        return None if spoilt.equals(rows) else (spoilt, column)
    return None


def cases(tables, trials, seed):
    for name, table in tables.items():
        table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
        for fault in (*OF_NUMBERS, *OF_LABELS) * trials:
            yield (
                name,
                table,
                fault,
                np.random.default_rng([seed := seed + 1, crc32(name.encode())]),
            )


def two_samples(trials, seed):
    for name, table, fault, rng in cases(SHIFTS.real_tables(), trials, seed):
        rows = min(int(rng.choice([500, 1000, 3000])), len(table) // 2)
        both = table.sample(2 * rows, random_state=rng)
        if planted := plant(fault, both[rows:], rng):
            yield name, fault, both[:rows], *planted, rng


def by_compare(trials, seed):
    for name, fault, before, after, column, rng in two_samples(trials, seed):
        if (found := gl.compare(before, after, rng=rng)).reject:
            first = next((one for c in found.column_changes[:1] for one in c.findings), None)
            yield fault, name, column, first, first.summary if first else ""


def by_monitor(trials, seed):
    for name, fault, before, after, column, rng in two_samples(trials, seed):
        for alarm in gl.Monitor(before, rng=rng).update(after).alarms[:1]:
            first = next(iter(alarm.faults.values()), None)
            yield fault, name, column, first, first.summary if first else alarm.reason


def last_period(past, rows, start, fault, rng):
    """Add a spoilt period to a copy of a history, and yield what it says if that alarms."""
    if planted := plant(fault, rows, rng):
        found = copy.copy(past).update(planted[0].assign(time=start))
        for incident in (one for one in found.incidents if one.start == start):
            yield planted[1], incident.faults.get("".join(incident.columns[:1])), incident.summary


def by_history(trials, seed):
    """Each day is a random sample of the table, of 300 or 1,000 rows."""
    days, pasts = pd.date_range("2026-01-05", periods=DAYS + 1), {}
    for name, table, fault, rng in cases(SHIFTS.real_tables(), trials, seed):
        rows = min(int(rng.choice([300, 1000])), len(table) // 10)
        if (name, rows) not in pasts:
            drawn = (table.sample(rows, random_state=rng).assign(time=day) for day in days[:-1])
            pasts[name, rows] = gl.history(pd.concat(drawn), "time")
        today = table.sample(rows, random_state=rng)
        for said in last_period(pasts[name, rows], today, days[-1], fault, rng):
            yield fault, name, *said


def by_dated_history(trials, seed):
    """The periods are a table's own. Each trial has a random run of them, and spoils the last."""
    rng = np.random.default_rng(seed)
    for name, (table, every) in INCIDENTS.real_tables().items():
        table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
        table["time"] = table["time"].dt.to_period(every[0].upper()).dt.start_time
        starts = np.sort(table["time"].unique())[1:-1]
        for last in rng.integers(DAYS, len(starts), trials):
            rows = table[table["time"].between(starts[last - DAYS], starts[last - 1])]
            past, start = gl.history(rows, "time", every), pd.Timestamp(starts[last])
            today = table[table["time"] == start].drop(columns="time")
            for fault in *OF_NUMBERS, *OF_LABELS:
                for said in last_period(past, today, start, fault, rng):
                    yield fault, name, *said


def report(command, results, misses):
    runs = pd.DataFrame(
        {
            "fault": fault.__name__,
            "table": table,
            "column": column,
            "said": words,
            "right": finding is not None and finding.kind == fault.__name__.split("_")[0],
            "invented": " where " in words and fault is not factor_in_a_segment,
        }
        for fault, table, column, finding, words in results
    )
    if misses:
        wrong = runs[~runs.right | runs.invented].sort_values("fault")
        print(wrong[["fault", "table", "column", "said"]].to_csv(sep="|", index=False))
    print(runs.groupby("fault").right.agg(["mean", "size"]).round(2).T.to_string())
    print(
        f"{command} names the fault first in {runs.right.mean():.3f} of {len(runs)} alarms, and "
        f"invents a segment in {runs.invented.mean():.3f}.\n",
        flush=True,
    )


def false_clauses(runs, rng):
    for _ in range(runs):
        x, y = rng.normal([[0], [8]], 40, (2, 1000)).round()
        findings = [
            f for change in gl.compare(x, y, rng=rng).column_changes for f in change.findings
        ]
        yield any(one.kind not in ("shift", "median", "tail") for one in findings)


COMMANDS = {
    "compare": by_compare,
    "history": by_history,
    "dated": by_dated_history,
    "monitor": by_monitor,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*COMMANDS, "smooth"])
    parser.add_argument("--trials", type=int, default=8, help="for each table and fault")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--misses", action="store_true", help="list what was said instead")
    options = parser.parse_args()
    for part in (part for part in options.parts if part in COMMANDS):
        report(part, COMMANDS[part](options.trials, 1000 * options.seed), options.misses)
    if "smooth" in options.parts:
        wrong = list(false_clauses(25 * options.trials, np.random.default_rng(options.seed)))
        print(f"A smooth shift gets a false clause in {sum(wrong)} of {len(wrong)} runs.")
