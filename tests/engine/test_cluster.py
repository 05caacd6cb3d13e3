"""A real cluster of two processes, on loopback."""

import json
import os
import signal
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import customers

import gramless as gl
from gramless.engine import cluster
from gramless.kernels import Custom, Gaussian

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(scope="module")
def workers():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as found:
        yield found


@pytest.fixture
def client(workers):
    with Client(workers) as found:
        found.wait_for_workers(2)
        yield found


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    rng, root = np.random.default_rng(0), tmp_path_factory.mktemp("tables")
    for name, years in ("before", 0), ("after", 0.2):
        (root / name).mkdir()
        for part in range(4):
            table = customers(rng, 40_000)
            table.assign(age=table.age + (rng.random(40_000) < years)).to_parquet(
                root / name / f"{part}.parquet"
            )
    return root / "before", root / "after"


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_tiles_give_the_local_bits(client):
    x, y = np.random.default_rng(0).normal(size=(2, 6000, 5))
    before = tasks_run(client)
    local, remote = (gl.mmd_test(x, y, rng=0, backend=name) for name in ("numba", "dask"))
    assert tasks_run(client) >= before + 4
    np.testing.assert_array_equal(remote.null_distribution, local.null_distribution)
    np.testing.assert_array_equal(remote.witness(x), local.witness(x))
    assert gl.hsic(x, y, backend="dask") == gl.hsic(x, y)


@pytest.mark.slow
def test_a_worker_that_is_killed_midway_changes_nothing(client, tmp_path):
    driver, mark = os.getpid(), tmp_path / "killed"

    def product(u, v):
        if os.getpid() != driver and u[0, 0] > 3000 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.cos(u - v.T)

    x, y = np.arange(6000.0).reshape(2, -1)
    assert gl.mmd(x, y + 0.5, Custom(product), backend="dask") == gl.mmd(
        x, y + 0.5, Custom(product)
    )
    assert mark.exists()


@pytest.mark.slow
def test_folders_give_the_local_answer(client, folders):
    local, remote = (gl.compare(*folders, rng=0, backend=name) for name in ("auto", "dask"))
    assert remote.to_dict() == local.to_dict()
    assert remote.changed_columns == ["age"]
    command = [sys.executable, "-m", "gramless", "compare", *folders, "--json", "--scheduler"]
    before = tasks_run(client)
    done = subprocess.run([*command, client.scheduler.address], capture_output=True, text=True)
    assert tasks_run(client) > before
    assert (done.returncode, json.loads(done.stdout)["statistic"]) == (1, local.statistic)


@pytest.mark.slow
def test_frames_stay_on_the_workers_even_if_one_is_killed(workers, folders, tmp_path):
    local = gl.compare(*map(dd.read_parquet, folders), rng=0)
    driver, log = os.getpid(), tmp_path / "log"
    log.touch()

    def watched(part):
        assert os.getpid() != driver
        with log.open("a") as file:
            file.write(".")
        if (
            len(log.read_text()) >= 8 and not (tmp_path / "killed").exists()
        ):  # It holds some by now.
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    with Client(workers):
        frames = (
            frame.map_partitions(watched, meta=frame._meta)
            for frame in map(dd.read_parquet, folders)
        )
        remote = gl.compare(*frames, rng=0)
    assert (tmp_path / "killed").exists()
    assert remote.to_dict() == local.to_dict()


def test_an_error_on_a_worker_keeps_its_words(client):
    x = np.linspace(0, 1000, 4000)
    with pytest.raises(gl.InputError, match="overflows"):
        gl.mmd(x, x, gl.kernels.ExpDot(), backend="dask")


def test_without_a_cluster_the_error_says_what_to_do():
    with pytest.raises(gl.InputError, match="needs a cluster"):
        gl.mmd([1, 2], [3, 4], Gaussian(), backend="dask")
    with pytest.raises(gl.InputError, match="No Dask scheduler"):
        cluster.connect("nonsense://127.0.0.1")
