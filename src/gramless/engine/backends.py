"""Chooses the back end that runs a job."""

import ctypes
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec

from gramless.common import checks
from gramless.common.device import INSTALL, OnDevice, interpreted, is_dense
from gramless.common.errors import GpuMemoryError, InputError
from gramless.engine import cluster
from gramless.kernels._formula import Formula

VARIABLE = "GRAMLESS_BACKEND"
"""The environment variable that names the back end that "auto" stands for."""
LOCAL = ("auto", "numba", "numpy", "triton")
_WORTH_A_GPU = 2**35
"""The least work, in pairs × (columns + 16), for which "auto" takes a GPU. It is about half a
second on two cores."""
_OLDEST = {"torch": (2, 10), "triton": (3, 6)}
"""The versions that the `gpu` extra asks for. Triton 3.1 can't compile some of the kernels."""
_failed_in: set[int] = set()
"""The processes in which a GPU has failed. A fault there often spoils all later work on it."""


def check_backend(name: str) -> str:
    """Return the back end that `name` stands for, or raise if it can't run here."""
    if checks.one_of("backend", name, (*LOCAL, "dask")) == "auto":
        name = checks.one_of(VARIABLE, os.environ.get(VARIABLE) or "auto", LOCAL)
    if name == "dask":
        cluster.client()
    if name == "triton" and (lack := _lack_of_triton() or (not interpreted() and _lack_of_a_gpu())):
        raise InputError(f"The backend triton needs an NVIDIA GPU. {lack}")
    return name


@contextmanager
def as_default(name: str) -> Iterator[None]:
    """Make "auto" stand for `name` within this context, on every thread."""
    checks.one_of("backend", name, LOCAL)
    before, os.environ[VARIABLE] = os.environ.get(VARIABLE, ""), check_backend(name)
    try:
        yield
    finally:
        os.environ[VARIABLE] = before


def takes_a_gpu(name: str, formula: Formula, pairs: int) -> bool:
    """Return whether a job runs on the GPU. Sparse rows and Python functions never do."""
    if name not in ("auto", "triton") or not all(pair.operands for pair in formula.pairs):
        return False
    operands = [operand for pair in formula.pairs for operand in pair.operands]
    if not all(map(is_dense, operands)):
        return False
    if name == "triton":
        return True
    columns = sum(pair.operands[0].shape[1] for pair in formula.pairs)
    there = any(isinstance(operand, OnDevice) for operand in operands)
    worth = there or pairs * (columns + 16) >= _WORTH_A_GPU
    if not worth or os.getpid() in _failed_in:
        return False
    return not (interpreted() or _lack_of_triton() or _lack_of_a_gpu())


def leave_the_gpu(error: Exception) -> None:
    """Warn that a job goes on without the GPU. Unless memory ran out, so do all later ones."""
    if not isinstance(error, GpuMemoryError):
        _failed_in.add(os.getpid())
    cause = f"{type(error).__name__}: {str(error).strip()[:200]}"
    warnings.warn(f"The GPU failed, so the processor does the work ({cause}).", stacklevel=2)


@cache
def _lack_of_triton() -> str:
    """Return a sentence that names the packages that are missing or too old, or else ""."""
    missing = [name for name in _OLDEST if find_spec(name) is None]
    missing = missing or [
        f"{name} {major}.{minor} or later, not {found}"
        for name, (major, minor) in _OLDEST.items()
        for found in _versions(name)
        if tuple(map(int, re.findall(r"\d+", found)[:2])) < (major, minor)
    ]
    return f"It also needs {' and '.join(missing)}. {INSTALL}" if missing else ""


def _versions(package: str) -> list[str]:
    """Return the version of a package, if it was installed under its own name."""
    from importlib import metadata

    return [found.version for found in metadata.distributions(name=package)][:1]


def _lack_of_a_gpu() -> str:
    """Return a sentence on why no GPU can be used, or "" if one can."""
    return _lack_in_process(os.getpid())  # A forked process can't use the GPU of its parent.


@cache
def _lack_in_process(pid: int) -> str:
    try:  # This spares most machines the seconds and the memory that importing PyTorch takes.
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "This machine has no NVIDIA driver."
    try:
        from gramless.engine.gpu import probe

        return probe.lack()
    except Exception as error:  # Whatever it is, "auto" must go on without the GPU.
        return f"A trial run on it failed: {error!r}"
