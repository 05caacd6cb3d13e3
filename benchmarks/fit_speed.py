"""The time and the held-out error of whole `gramless fit` processes, beside another version's.

    python benchmarks/fit_speed.py --baseline OTHER_CHECKOUT/src
    python benchmarks/fit_speed.py --busy 2 diamonds:3000
    python benchmarks/fit_speed.py flights:60000

Each version fits a random sample of a real table, and saves its model. `gramless predict` then
takes other rows of the table, so that the versions are judged on the same ones. Only `fit` is
timed, after runs on a small sample have filled the cache of compiled code.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import pandas as pd
from shared_data import DATA

TABLES = {
    "diamonds": ("diamonds", "price", []),
    "housing": ("california_housing", "median_house_value", []),
    "kin40k": ("kin40k", "y", ["fold"]),
    "protein": ("protein", "y", ["fold"]),
    "pol": ("pol", "y", ["fold"]),
    "bikes": ("bike_hourly", "cnt", ["casual", "registered"]),
    "flights": ("flights", "arr_delay", ["year", "arr_time", "flight", "tailnum", "time_hour"]),
    "all_of_flights": ("flights", "arr_delay", []),
    "adult": ("adult", "income", ["split"]),
    "cuts": ("diamonds", "cut", []),
}
"""Each file, its target, and the columns that are left out."""
CASES = [
    *("diamonds:1000", "pol:1000", "adult:1000", "diamonds:3000", "kin40k:3000", "bikes:3000"),
    *("adult:3000", "housing:5000", "protein:5000", "adult:5000"),
]
NEW_ROWS = 3000
HERE = Path(__file__).resolve().parents[1] / "src"


class Figures(NamedTuple):
    cpu: float
    wall: float
    error: float
    """The RMSE or, for labels, the log loss."""
    coverage: float

    def __str__(self):
        covered = "" if np.isnan(self.coverage) else f", {self.coverage:.1%} covered"
        return f"{self.cpu:.1f} s of CPU, {self.wall:.1f} s, error {self.error:.4g}{covered}"


def gramless(source, *arguments):
    """Run a command from this source folder, and return its seconds of CPU and of the clock."""
    command = [sys.executable, "-m", "gramless", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(source)}
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


@contextmanager
def busy(count):
    """Keep this many other processes running flat out."""
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for other in others:
            other.kill()
            other.wait()


def measured(source, folder, target, others=0):
    model, answers = folder / "fitted.model", folder / "answers.csv"
    with busy(others):
        seconds = gramless(source, "fit", folder / "known.csv", "--target", target, "-o", model)
    gramless(source, "predict", model, folder / "new.csv", "-o", answers)
    truths, found = pd.read_csv(folder / "new.csv")[target], pd.read_csv(answers)
    if "lower" not in found:
        chances = [found.loc[row, f"probability_{label}"] for row, label in truths.items()]
        return Figures(*seconds, -np.log(chances).mean(), np.nan)
    error = np.sqrt(np.mean((truths - found["prediction"]) ** 2))
    return Figures(*seconds, error, truths.between(found["lower"], found["upper"]).mean())


def run(case, options, folder):
    """Print the figures of one case, and return them as shares of the baseline's, if any."""
    name, rows = case.split(":")
    file, target, unused = TABLES[name]
    table = pd.read_csv(DATA / f"{file}.csv.gz").drop(columns=unused).dropna(subset=target)
    sample = table.sample(int(rows) + NEW_ROWS, random_state=options.seed)
    sample[:NEW_ROWS].to_csv(folder / "new.csv", index=False)
    sample[NEW_ROWS:].sort_index().to_csv(folder / "known.csv", index=False)
    sample[:500].sort_index().to_csv(folder / "small.csv", index=False)
    for source in filter(None, [HERE, options.baseline] * (not options.warm)):
        gramless(source, "fit", folder / "small.csv", "--target", target)
    ours = measured(HERE, folder, target)
    print(f"{case}: {ours}", flush=True)
    if options.busy:
        shared = measured(HERE, folder, target, options.busy)
        print(f"  beside busy processes: {shared}; {shared.cpu / ours.cpu:.2f} times the CPU")
    if not options.baseline:
        return None
    theirs = measured(options.baseline, folder, target)
    print(f"  baseline: {theirs}; ours takes {ours.cpu / theirs.cpu:.2f} of its CPU", flush=True)
    return np.divide(ours[:3], theirs[:3])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=CASES, help="TABLE:ROWS")
    parser.add_argument("--baseline", type=Path, help="the src folder of another version")
    parser.add_argument("--busy", type=int, default=0, help="also fit beside so many processes")
    parser.add_argument("--warm", action="store_true", help="the caches are full already")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shares = [run(case, options, Path(folder)) for case in options.cases]
    if options.baseline:
        cpu, wall, error = map(geometric_mean, np.transpose(shares))
        print(f"Geometric means of the shares: CPU {cpu:.2f}, time {wall:.2f}, error {error:.3f}")


if __name__ == "__main__":
    main()
