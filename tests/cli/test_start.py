"""What a command loads and compiles before it answers, which only a whole process can show."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd

SPY = """
import sys
from gramless import cli
try:
    cli.main()
finally:
    print(*(name for name in ("pandas", "sklearn", "matplotlib") if name in sys.modules))
"""


def command(*arguments, **environment):
    line = [sys.executable, "-c", SPY, *map(str, arguments)]
    return subprocess.run(line, env=os.environ | environment, capture_output=True, text=True)


def test_after_warm_a_comparison_compiles_nothing_and_loads_no_pandas(tmp_path):
    cache, rng = tmp_path / "cache", np.random.default_rng(0)
    assert command("warm", GRAMLESS_CACHE_DIR=str(cache)).returncode == 0
    assert cache.stat().st_mode & 0o005 == 0o005  # An image may be run by another user.
    before = {path: path.stat().st_mtime_ns for path in cache.iterdir()}
    for shift in 0, 1:
        table = pd.DataFrame(rng.normal(size=(700, 9)).round(2) + shift).add_prefix("x")
        table.assign(kind=rng.choice([*"abc"], 700)).to_csv(tmp_path / f"{shift}.csv", index=False)
    done = command("compare", tmp_path / "0.csv", tmp_path / "1.csv", GRAMLESS_CACHE_DIR=str(cache))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "")
    assert {path: path.stat().st_mtime_ns for path in cache.iterdir()} == before


def test_warm_says_if_it_can_keep_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAMLESS_CACHE_DIR", str(tmp_path / "before.csv" / "cache"))
    code, _, error = run("warm")
    assert code == 2
    assert "The cache can't be written" in error
