"""The time and memory of whole commands, on wide tables, many groups and large files.

With --baseline, the source folder of another checkout runs each of them too.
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


def run(source, *arguments):
    command = [sys.executable, "-c", TIMER, sys.executable, "-m", "gramless", *arguments]
    start, environment = time.perf_counter(), os.environ | {"PYTHONPATH": source or ""}
    printed = subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL)
    cpu, peak = map(float, printed.split())
    return f"{time.perf_counter() - start:.1f} s, {cpu:.0f} s of CPU, {peak:,.0f} MB"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (one_csv, wide, groups, pairs, predict)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--baseline", help="the src folder of another checkout")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            arguments = parts[name](Path(scratch), np.random.default_rng(options.seed))
            print(f"{name}: {run(None, *arguments)}", flush=True)
            if options.baseline:
                print(f"  the baseline: {run(options.baseline, *arguments)}", flush=True)
