"""The time of one night of `gramless check`, for one table and for twenty.

Each table has 20 columns and 1,000 rows a day in one DuckDB file, and a state of 60 days.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

START, DAYS, ROWS, TABLES = pd.Timestamp("2026-01-05"), 60, 1000, 20


def rows_of(days, rng):
    """A time, a key, twelve numbers and six categories."""
    count = len(days) * ROWS
    seconds = np.repeat(days, ROWS) * 86_400 + rng.integers(86_400, size=count)
    columns = {"at": START + pd.to_timedelta(np.sort(seconds), "s")}
    columns["id"] = days[0] * ROWS + np.arange(count)
    columns |= {f"amount_{k}": rng.lognormal(3, 0.5, count).round(2) for k in range(8)}
    columns |= {f"count_{k}": rng.poisson(2 + k, count) for k in range(4)}
    columns |= {f"label_{k}": rng.choice(list("abcdefgh")[: 3 + k], count) for k in range(6)}
    return pd.DataFrame(columns)


def load(folder, days, rng):
    with duckdb.connect(folder / "warehouse.duckdb") as link:
        for table in range(TABLES):
            link.register("new", rows_of(days, rng))
            link.execute(f"CREATE TABLE IF NOT EXISTS t{table} AS FROM new LIMIT 0")
            link.execute(f"INSERT INTO t{table} FROM new")


def check(folder, tables, days, states):
    """Run the command on the morning after some days, and return its seconds."""
    sections = "".join(f"[tables.t{table}]\n" for table in range(tables))
    (folder / "gramless.toml").write_text(f'source = "warehouse.duckdb"\ntime = "at"\n{sections}')
    as_of = START + pd.Timedelta(days=days, hours=6)
    command = [sys.executable, "-m", "gramless", "check", f"--as-of={as_of}", f"--states={states}"]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode < 2, done.stderr
    return time.perf_counter() - start


def prepare(folder):
    rng = np.random.default_rng(0)
    load(folder, np.arange(DAYS), rng)
    check(folder, TABLES, DAYS, "past")
    load(folder, np.array([DAYS]), rng)


def night(folder, tables):
    shutil.copytree(folder / "past", folder / "tonight", dirs_exist_ok=True)
    return check(folder, tables, DAYS + 1, "tonight")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="Keep the tables and states here for reuse.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = parser.parse_args().folder or Path(temporary)
        if not (folder / "past").exists():
            folder.mkdir(exist_ok=True)
            prepare(folder)
        one, all_ = np.median([[night(folder, 1), night(folder, TABLES)] for _ in range(3)], axis=0)
    print(
        f"1 table: {one:.2f} s. {TABLES} tables: {all_:.2f} s, or {all_ / one:.1f} times as long."
    )


if __name__ == "__main__":
    main()
