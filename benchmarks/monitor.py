"""The monitor's false alarms, delay and speed, beside alibi-detect's `MMDDriftOnline`."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from shared_data import DATA, shifts
from speed import process

import gramless as gl

PEER = Path(__file__).with_name("monitor_peer.py")
REFERENCE, BEFORE, AFTER = 2000, 100, 2000
"""Rows: in the reference, in the stream before its change, and after it."""


class Stream(NamedTuple):
    change: str
    columns: list[str]
    rows: pd.DataFrame


def streams(table, name, options):
    """A reference, and streams of other rows: unchanged ones, and those that change at `BEFORE`."""
    rng = np.random.default_rng([options.seed, crc32(name.encode())])
    table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
    table = table.sample(frac=1, random_state=rng)
    reference, rest = table[:REFERENCE], table[REFERENCE:]

    def draw(rows):
        return rest.sample(min(rows, len(rest)), random_state=rng, ignore_index=True)

    found = [Stream("none", [], draw(10_000)) for _ in range(options.nulls)]
    for change in shifts().CHANGES[1:] * options.trials:
        rows = draw(BEFORE + 2 * AFTER)
        after = rows[BEFORE:].reset_index(drop=True)
        columns = change(after, rng)
        found.append(Stream(change.__name__, columns, pd.concat([rows[:BEFORE], after[:AFTER]])))
    return reference, found


def unchanged(table, rng, rows):
    """Independent draws from the table, as is the reference."""
    drawn = table.sample(REFERENCE + rows, replace=True, random_state=rng)
    return drawn[:REFERENCE], drawn[REFERENCE:]


def first_alarm(reference, rows, rng, **options):
    monitor = gl.Monitor(reference, rng=rng, **options)
    for start in range(0, len(rows), 4096):
        if monitor.update(rows[start : start + 4096]).alarm:
            return monitor.alarms[0]
    return None


def mean_wait(rows_of_alarms, horizon):
    """Rows watched for each alarm. A run without one counts its rows, and no alarm."""
    waits = [row or horizon for row in rows_of_alarms]
    return sum(waits) / max(1, sum(map(bool, rows_of_alarms)))


def as_numbers(reference, rows):
    """What the peer needs: standardised numbers, flags for missing ones, and one-hot categories."""
    both = pd.concat([reference, rows])
    numbers, known = both.select_dtypes("number"), reference.select_dtypes("number")
    parts = [((numbers - known.mean()) / known.std()).fillna(0), numbers.isna()]
    for name in both.columns.difference(numbers.columns):
        common = reference[name].value_counts().index[:12]
        parts += [*(both[name] == level for level in common), both[name].isna()]
    return np.split(pd.concat(parts, axis=1).to_numpy("float32"), [len(reference)])


def level(options):
    tables = list(shifts().real_tables().values())
    for setting, horizon in (
        ({"run_length": 10}, 20_000),
        ({"run_length": 1000}, 50_000),
        ({"alpha": 0.05}, 50_000),
    ):
        rng = np.random.default_rng(options.seed)
        draws = (unchanged(table, rng, horizon) for table in tables * 20)
        rows = [(alarm := first_alarm(*d, rng, **setting)) and alarm.row for d in draws]
        print(
            f"{setting}: {sum(map(bool, rows))} of {len(rows)} runs of {horizon:,} rows raise an "
            f"alarm, one in {mean_wait(rows, horizon):,.0f} rows",
            flush=True,
        )


def peers(cases, options):
    """For each window, the row of the first alarm in each stream."""
    arrays = {}
    for k, (reference, some) in enumerate(cases):
        for j, stream in enumerate(some):
            arrays[f"reference {k}"], arrays[f"stream {k} {j}"] = as_numbers(reference, stream.rows)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "streams.npz"), **arrays)
        return json.loads(process(options.peers, PEER, path, str(options.seed)).splitlines()[-1])


def summary(planted, rows_of_alarms):
    """A miss counts as all the rows after the change. Alarms before the change are left out."""
    found = pd.DataFrame(
        {"change": [stream.change for stream in planted], "row": rows_of_alarms}, dtype=object
    )
    found["watched"] = [row or len(s.rows) for row, s in zip(rows_of_alarms, planted, strict=True)]
    quiet, changed = found[found.change == "none"], found[found.change != "none"]
    changed = changed[changed.watched > BEFORE]
    return {
        **(changed.watched - BEFORE).groupby(changed.change, sort=False).mean(),
        "mean": changed.watched.mean() - BEFORE,
        "missed, %": 100 * changed.row.isna().mean(),
        "false alarms": quiet.row.count(),
        "rows for each": quiet.watched.sum() / max(quiet.row.count(), 1),
    }


def explanations(planted, alarms):
    timely = [(s, a) for s, a in zip(planted, alarms, strict=True) if a and a.row > BEFORE]
    right = [a.columns[:1] == s.columns for s, a in timely if s.columns]
    errors = [abs(a.began - BEFORE - 1) for s, a in timely if s.change != "none"]
    return {
        "first column right, %": 100 * np.mean(right),
        "median error of the start": np.median(errors),
    }


def delay(options):
    cases = [streams(table, name, options) for name, table in shifts().real_tables().items()]
    planted, rng = [s for _, some in cases for s in some], np.random.default_rng(options.seed)
    results = {}
    for length in options.run_lengths:
        alarms = [first_alarm(r, s.rows, rng, run_length=length) for r, some in cases for s in some]
        rows = [alarm and alarm.row for alarm in alarms]
        results[f"run_length={length}"] = summary(planted, rows) | explanations(planted, alarms)
    if options.peers:
        results |= {name: summary(planted, rows) for name, rows in peers(cases, options).items()}
    print(pd.DataFrame(results).round().to_string(), flush=True)


def speed(options):
    rng = np.random.default_rng(options.seed)
    for name in "adult", "higgs":
        reference, rows = unchanged(shifts().real_tables()[name], rng, 200_000)
        monitor = gl.Monitor(reference, rng=0)
        monitor.update(rows[:10])
        rates, batches = [], [rows[k : k + 10_000] for k in range(0, 200_000, 10_000)]
        for size, updates in (10_000, batches), (1, rows[:3000].to_dict("records")):
            start = time.perf_counter()
            for update in updates:
                monitor.update(update)
            rates.append(size * len(updates) / (time.perf_counter() - start))
        line = f"{name}: {rates[0]:,.0f} rows a second in batches, {rates[1]:,.0f} one at a time"
        if options.peers:
            with tempfile.TemporaryDirectory() as folder:
                np.savez(path := Path(folder, "rows.npz"), *as_numbers(reference, rows[:5000]))
                peer = float(process(options.peers, PEER, path).split()[-1])
            line += f"; the peer {peer:,.0f}, {rates[0] / peer:.0f}×"
        print(line, flush=True)


def electricity(options):
    """Victoria's three columns are constant until it joins the market, at row 17,425."""
    table = pd.read_csv(DATA / "elec2.csv.gz").drop(columns="date")
    before, after = (
        part.sample(frac=1, random_state=0) for part in (table[:17_424], table[17_424:])
    )
    for name, rows in ("shuffled within each era", pd.concat([before, after])), ("in order", table):
        alarms = gl.Monitor(rows[:8736], rng=options.seed).update(rows[8736:]).alarms
        print(f"elec2, {name}: {len(alarms)} alarms", *alarms[:3], sep="\n  ")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, level, delay, electricity)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--peers", help="a Python that has alibi-detect")
    parser.add_argument("--trials", type=int, default=4, help="of each change in each table")
    parser.add_argument("--nulls", type=int, default=8, help="unchanged streams of each table")
    parser.add_argument("--run-lengths", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)
