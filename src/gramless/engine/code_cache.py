"""The folder in which compiled code is kept from one run to the next."""

import atexit
import hashlib
import importlib.util
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

from gramless.common import atomic
from gramless.common.errors import InputError

_CHECKSUM = hashlib.sha256().digest_size
_lock = threading.Lock()


def machine_code(recipe: str, compile_it: Callable[[], bytes]) -> bytes:
    """Return the code that is compiled from a recipe, and keep it if the folder allows that.

    A file starts with a checksum, so one that was damaged, as by a full disk, is compiled again.
    """
    name = f"{_name_of(recipe)}.o"
    with suppress(OSError, RuntimeError):
        kept = (folder() / name).read_bytes()
        if kept[:_CHECKSUM] == _digest(kept[_CHECKSUM:]):
            return kept[_CHECKSUM:]
    code = compile_it()
    with suppress(OSError, RuntimeError, InputError):
        atomic.write(made_folder() / name, _digest(code) + code)
    return code


def _name_of(text: str) -> str:
    return _digest(text.encode()).hex()[:24]


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def folder() -> Path:
    """Return the folder that the user's environment names. It needn't exist."""
    if named := os.environ.get("GRAMLESS_CACHE_DIR"):
        return Path(named).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gramless").absolute()


def made_folder() -> Path:
    """Make the folder, or raise if it is read-only. It holds no data, so anyone may read it."""
    folder().mkdir(mode=0o755, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder()).close()
    return folder()


def load(source: str) -> ModuleType:
    """Import `source`, which Triton must have in a file. Equal source is one file."""
    name = f"gramless_{_name_of(source)}"
    with _lock:
        if name not in sys.modules:
            path = _folder_for_source() / f"{name}.py"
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
def _folder_for_source() -> Path:
    """The cache folder, or if that can't be written, a private one for this process."""
    try:
        return made_folder()
    except (OSError, RuntimeError):
        private = Path(tempfile.mkdtemp(prefix="gramless-"))
        atexit.register(shutil.rmtree, private, ignore_errors=True)
        return private
