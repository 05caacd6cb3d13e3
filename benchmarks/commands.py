"""The time and memory of whole commands, on wide tables, many groups and large files.

With --baseline, the source folder of another checkout runs each of them too. With --busy, each also
runs beside as many busy processes as there are cores, and with --cold, from an empty cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from large import write
from shared_data import DATA

from gramless.engine.schedule import thread_count

# A child starts with its parent's peak memory, so this small process stands between them.
TIMER = """import resource, subprocess, sys
assert subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode < 2
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)"""


def normal(rows, columns, rng):
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("x")


def one_csv(folder, rng):
    for side in "ab":
        write(folder / side, 1, "csv", rng)
    return "compare", folder / "a" / "000.csv", folder / "b" / "000.csv"


def adult(folder, rng):
    table = pd.read_csv(DATA / "adult.csv.gz")
    for split, rows in table.groupby(table.pop("split")):
        rows.to_csv(folder / f"{split}.csv", index=False)
    return "compare", folder / "train.csv", folder / "test.csv"


def fit(folder, rng):
    diamonds = pd.read_csv(next(DATA.glob("diamonds.*")))
    diamonds.sample(3000, random_state=rng).to_csv(folder / "known.csv", index=False)
    return "fit", folder / "known.csv", "--target", "price"


def wide(folder, rng):
    for side in "ab":
        normal(1000, 2000, rng).to_csv(folder / f"{side}.csv", index=False)
    return "compare", folder / "a.csv", folder / "b.csv"


def groups(folder, rng):
    """Three of the 50 groups differ."""
    table = normal(50_000, 10, rng).assign(group=rng.integers(50, size=50_000))
    table.loc[table.group < 3, "x1"] += 0.5
    table.to_csv(folder / "table.csv", index=False)
    return "compare", folder / "table.csv", "--by", "group"


def pairs(folder, rng):
    normal(1000, 200, rng).to_csv(folder / "table.csv", index=False)
    return "depend", folder / "table.csv"


def predict(folder, rng):
    """The model has 10,000 diamonds, and predicts all 53,940 four times over."""
    diamonds = pd.read_csv(next(DATA.glob("diamonds.*")))
    diamonds.sample(10_000, random_state=rng).to_csv(folder / "known.csv", index=False)
    pd.concat([diamonds] * 4).to_csv(folder / "new.csv", index=False)
    run(None, "fit", folder / "known.csv", "--target", "price", "-o", folder / "model")
    return "predict", folder / "model", folder / "new.csv", "-o", folder / "out.csv"


def run(source, *arguments, **variables):
    command = [sys.executable, "-c", TIMER, sys.executable, "-m", "gramless", *arguments]
    start, environment = time.perf_counter(), os.environ | {"PYTHONPATH": source or ""} | variables
    printed = subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL)
    cpu, peak = map(float, printed.split())
    return f"{time.perf_counter() - start:.1f} s, {cpu:.1f} s of CPU, {peak:,.0f} MB"


def beside_busy_processes(source, *arguments):
    spin = [sys.executable, "-c", "while True: pass"]
    busy = [subprocess.Popen(spin) for _ in range(thread_count())]
    try:
        return run(source, *arguments)
    finally:
        for process in busy:
            process.kill()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (adult, fit, one_csv, wide, groups, pairs, predict)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--baseline", help="the src folder of another checkout")
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--busy", action="store_true")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            arguments = parts[name](Path(scratch), np.random.default_rng(options.seed))
            for source in None, *filter(None, [options.baseline]):
                label = f"{name}, the baseline" if source else name
                cache = (
                    {"GRAMLESS_CACHE_DIR": tempfile.mkdtemp(dir=scratch)} if options.cold else {}
                )
                if options.cold:
                    print(f"{label}, cold: {run(source, *arguments, **cache)}")
                print(f"{label}: {run(source, *arguments, **cache)}", flush=True)
                if options.busy:
                    print(f"{label}, busy: {beside_busy_processes(source, *arguments)}")
