"""`compare` on folders that are never held in memory, and the engine on a local cluster."""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from speed import medians, peak_megabytes, process, samples

import gramless as gl

ROWS_A_FILE = 1_000_000
SCANS = {
    "parquet": """import sys, pyarrow.dataset as ds
for side in sys.argv[1:]: sum(map(len, ds.dataset(side).to_batches()))""",
    "csv": """import sys, duckdb
for side in sys.argv[1:]: duckdb.sql(f"SELECT max(COLUMNS(*)) FROM '{side}/*.csv'").fetchall()""",
}


def write(folder, files, suffix, rng):
    """Eight numbers, one of them with holes, a whole number and a category."""
    folder.mkdir()
    for k in range(files):
        table = pd.DataFrame(rng.normal(size=(ROWS_A_FILE, 8)).cumsum(axis=1).round(4)).add_prefix(
            "x"
        )
        table["x0"] = table.x0.mask(rng.random(ROWS_A_FILE) < 0.05)
        table["count"] = rng.poisson(3, ROWS_A_FILE)
        table["kind"] = rng.choice(list("abcde"), ROWS_A_FILE)
        save = table.to_parquet if suffix == "parquet" else table.to_csv
        save(folder / f"{k:03}.{suffix}", index=False)


def folders(options):
    rng = np.random.default_rng(options.seed)
    for suffix, files in ("parquet", 1), ("parquet", 5), ("csv", 5):
        with tempfile.TemporaryDirectory() as scratch:
            sides = [str(Path(scratch, name)) for name in ("before", "after")]
            for side in sides:
                write(Path(side), files, suffix, rng)
            start = time.perf_counter()
            peak = peak_megabytes(f"str(gl.compare(*{sides}, rng=0))")
            seconds = time.perf_counter() - start
            (scan,) = medians(
                partial(process, sys.executable, "-c", SCANS[suffix], *sides), rounds=3
            )
        print(
            f"{files * ROWS_A_FILE:,} rows a side, {suffix}: {seconds:.1f} s, {peak:.0f} MB, "
            f"and {scan:.2f} s for a scan",
            flush=True,
        )


def cluster(options):
    job = partial(gl.mmd_test, *samples(150_000), rng=0)
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **settings) as workers, Client(workers):
        local, remote = medians(job, partial(job, backend="dask"), rounds=3)
    print(f"150,000 rows a side: {local:.1f} s here, {remote:.1f} s on Dask, {local / remote:.0%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (folders, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)
