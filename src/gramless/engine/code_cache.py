"""Generated source as importable modules, in a folder where compilers can cache their work."""

import atexit
import hashlib
import importlib.util
import inspect
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from types import ModuleType
from typing import Any

import numpy as np

from gramless.common import atomic
from gramless.common.types import Floats

_lock = threading.Lock()


def load(source: str) -> ModuleType:
    """Import `source`. Equal source is one file, so its compiled code is found again."""
    name = "gramless_" + hashlib.sha256(source.encode()).hexdigest()[:24]
    with _lock:
        if name not in sys.modules:
            path = _folder() / f"{name}.py"
            if not path.is_file() or path.read_bytes().splitlines() != source.encode().splitlines():
                path.parent.mkdir(parents=True, exist_ok=True)
                atomic.write(path, source.encode())
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec is not None
            assert spec.loader is not None
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            sys.modules[name] = module
        return sys.modules[name]


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function with Numba, once for all runs. Its module must stand alone."""
    return jit(getattr(_copy_to_compile(function.__module__), function.__name__))


@cache
def _copy_to_compile(name: str) -> ModuleType:
    """Load a module's source from the cache folder, and let its functions call each other."""
    from numba.extending import register_jitable

    module = load(inspect.getsource(sys.modules[name]))
    for _, function in inspect.getmembers(module, inspect.isfunction):
        register_jitable(error_model="numpy")(function)
    return module


def read_only(values: Floats) -> Floats:
    """Return numbers as a contiguous view in double precision that can't be written.

    Arrow's buffers are like that, so a function is compiled once for them and for any others.
    """
    view = np.ascontiguousarray(values, float).view()
    view.flags.writeable = False
    return view


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use and cache it. A damaged cache is compiled again."""
    from numba import njit

    dispatcher = njit(cache=True, nogil=True, error_model="numpy")(function)

    def call(*arguments: Any) -> Any:
        try:
            return dispatcher(*arguments)
        except (EOFError, UnpicklingError):  # As after a full disk, or a power cut.
            with _lock:
                dispatcher.recompile()  # It empties the cache's index first.
            return dispatcher(*arguments)

    return call


@cache
def _folder() -> Path:
    """The user's cache folder, or if that can't be written, a private one for this process."""
    try:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(os.environ.get("GRAMLESS_CACHE_DIR") or Path(home, "gramless"))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        folder = Path(tempfile.mkdtemp(prefix="gramless-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder.absolute()
