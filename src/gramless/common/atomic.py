"""Writing a file so that readers see all of it or none of it."""

import os
import secrets
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from gramless.common.errors import InputError


def write(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Replace the file at `path`, or the one that it links to. A failure leaves it as it was.

    The file keeps its mode and its owner. A pipe or a device is simply written to.
    """
    parts = [content] if isinstance(content, bytes) else content
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as file:
                file.writelines(parts)
        else:
            _replace(Path(os.path.realpath(path)), parts)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from None


def _replace(path: Path, parts: Iterable[bytes]) -> None:
    draft = path.with_name(f".gramless-{secrets.token_hex(8)}.tmp")
    old = path.stat() if path.exists() else None
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if old else 0o666)) as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        if old:
            with suppress(PermissionError, AttributeError):  # Only root gives files away, on Unix.
                os.chown(draft, old.st_uid, old.st_gid)
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
