import os
import sys

import numpy as np
import pytest
from hypothesis import settings
from support import customers

from gramless import cli
from gramless.engine.schedule import on_this_thread

os.environ.pop("GRAMLESS_PROGRESS", None)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs the command in a folder with before.csv, same.csv and older.csv."""
    rng = np.random.default_rng(1)
    for name, years in ("before", 0), ("same", 0), ("older", 8):
        table = customers(rng, 400)
        table.assign(age=table.age + years).to_csv(tmp_path / f"{name}.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAMLESS_PROGRESS", "0")  # A slow machine would log its progress.

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["gramless", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def one_thread():
    """Spares a simulation the threads that each of its small tests would start and wait for."""
    with on_this_thread():
        yield
