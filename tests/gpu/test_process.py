"""What needs a process of its own, outside the interpreter."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def run(*arguments, **variables):
    environment = os.environ | {"TRITON_INTERPRET": "0"} | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_the_kernels_compile_for_sm_90_and_fit_a_smaller_card(tmp_path):
    done = run(Path(__file__).with_name("ahead_of_time.py"), TRITON_CACHE_DIR=str(tmp_path))
    assert done.returncode == 0, done.stderr
    names, cores, shared = zip(*map(str.split, done.stdout.splitlines()), strict=True)
    assert names == ("sums",) * 7 + ("values",)
    assert cores == ("True",) * 5 + ("False",) * 3
    assert max(map(int, shared)) <= 99 * 1024


def test_asking_for_a_gpu_where_there_is_none_is_a_clear_error():
    code = "import gramless as gl; gl.mmd_test([1, 2], [3, 4], backend='triton')"
    error = run("-c", code, CUDA_VISIBLE_DEVICES="").stderr.splitlines()[-1]
    assert "InputError: The backend triton needs an NVIDIA GPU. " in error


def test_a_test_of_arrays_loads_nothing_heavy_that_it_doesnt_use():
    code = (
        "import sys, gramless as gl; gl.mmd_test([1, 2], [3, 4]); gl.kid(range(4), range(5));"
        "print(*{'torch', 'triton', 'sklearn', 'pandas', 'pyarrow', 'duckdb'} & set(sys.modules))"
    )
    done = run("-c", code)
    assert (done.stdout, done.stderr) == ("\n", "")
