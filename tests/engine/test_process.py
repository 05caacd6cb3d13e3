"""What only a whole process can show: memory, Ctrl-C, progress and the cache of compiled code."""

import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from gramless.common import progress
from gramless.engine import code_cache, schedule

SETUP = """
import numpy as np, gramless as gl
from gramless.kernels import Gaussian
x = np.random.default_rng(0).normal(size=({rows}, 3))
gl.mmd_test(x[:300], x[300:600], Gaussian({bandwidth}))
"""


def run(code, **environment):
    command = [sys.executable, "-c", code]
    env = os.environ | environment
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def test_another_process_and_another_bandwidth_compile_nothing_unless_the_cache_is_cut_short(
    tmp_path,
):
    def compilations(bandwidth):
        spy = (
            "from gramless.engine.jit import machine_code as code\n"
            "code._compile = lambda source, real=code._compile: print('compiled') or real(source)"
        )
        code = spy + SETUP.format(rows=600, bandwidth=bandwidth)
        return run(code, GRAMLESS_CACHE_DIR=str(tmp_path)).count("compiled")

    assert compilations(1) > 0
    assert compilations(2) == 0
    for path in (kept := list(tmp_path.glob("*.o"))):
        path.write_bytes(path.read_bytes()[:-100])
    assert compilations(1) == len(kept)


def test_runs_without_a_writable_cache_folder(tmp_path):
    (tmp_path / "file").touch()
    code = SETUP.format(rows=600, bandwidth=1) + "print('done')"
    assert run(code, GRAMLESS_CACHE_DIR=str(tmp_path / "file" / "cache")) == "done\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_far_below_that_of_the_matrix():
    code = SETUP.format(rows=60_000, bandwidth=1) + (
        "gl.mmd_test(x[::2], x[1::2])\n"
        "print(next(l for l in open('/proc/self/status') if 'VmHWM' in l).split()[1])"
    )
    assert int(run(code)) < 500_000  # kB; the matrix would take 14 GB


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_run_of_many_minutes():
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    code += SETUP.format(rows=2_000_000, bandwidth=1) + "gl.mmd_test(x[::2], x[1::2], Gaussian(1))"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as child:
        try:
            assert "% of this step" in child.stderr.readline()
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=20)[1]
        finally:
            child.kill()


def test_progress_is_silent_for_short_runs_and_when_switched_off(monkeypatch, capsys):
    def lines_after(seconds):
        now = time.monotonic()
        monkeypatch.setattr(progress, "monotonic", lambda: now)
        with progress.Progress(4) as bar:
            bar.advance(1)
            monkeypatch.setattr(progress, "monotonic", lambda: now + seconds)
            bar.advance(1)
        return capsys.readouterr().err

    assert lines_after(1) == ""
    assert lines_after(10) == "gramless: 50% of this step\n"
    monkeypatch.setenv("GRAMLESS_PROGRESS", "0")
    assert lines_after(10) == ""


def test_a_long_command_shows_its_short_steps_and_the_middle_of_a_long_task(monkeypatch, capsys):
    monkeypatch.delenv("GRAMLESS_PROGRESS", raising=False)
    monkeypatch.setattr(
        progress, "_job", SimpleNamespace(started=time.monotonic() - 9, next_line=0)
    )
    said = []

    def task(number):
        schedule.note_progress(3)
        deadline = time.monotonic() + 30
        while not said and time.monotonic() < deadline:
            time.sleep(0.05)
            said.extend(capsys.readouterr().err.splitlines() if number == 0 else [])

    monkeypatch.setattr(schedule, "thread_count", lambda: 2)
    list(schedule.in_parallel(task, range(2), [10, 10]))
    assert said == ["gramless: 30% of this step"]


def test_a_cache_that_has_become_read_only_is_still_read(tmp_path, monkeypatch):
    def refuse():
        raise PermissionError

    monkeypatch.setenv("GRAMLESS_CACHE_DIR", str(tmp_path))
    code_cache.machine_code("one", lambda: b"first")
    monkeypatch.setattr(code_cache, "made_folder", refuse)  # No mode of a folder stops root.
    assert code_cache.machine_code("one", lambda: b"again") == b"first"
    assert code_cache.machine_code("other", lambda: b"new") == b"new"
    assert len(list(tmp_path.iterdir())) == 1


def test_threads_keep_to_a_quota_of_fewer_cores_than_the_machine_shows():
    code = "from gramless.engine import schedule; print(schedule.thread_count())"
    # joblib takes the least of this variable, the affinity and the quota of the control group.
    assert run(code, LOKY_MAX_CPU_COUNT="1", NUMBA_NUM_THREADS="") == "1\n"
