"""Writing a file so that readers see all of it or none of it.

The content goes to a draft beside the file, which then takes the file's place. A writer that is
killed leaves its draft behind, and the next writer in that folder removes it. Writers lock their
drafts, and the system ends a lock with its process, so a draft without a lock is an abandoned one.
Windows has no such locks, so there it stays.
"""

import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from gramless.common.errors import InputError

if sys.platform != "win32":
    import fcntl

_DRAFT = ".gramless-{}.tmp"
_DIGITS = 16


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
    _remove_abandoned_drafts(path.parent)
    old = path.stat() if path.exists() else None
    with _new_draft(path.parent, 0o600 if old else 0o666) as draft:
        with draft.open("r+b") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        if old:
            with suppress(PermissionError, AttributeError):  # Only root gives files away, on Unix.
                os.chown(draft, old.st_uid, old.st_gid)
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(path)


@contextmanager
def _new_draft(folder: Path, mode: int) -> Iterator[Path]:
    """Create an empty draft, which stays locked until it has been moved or removed."""
    while True:
        draft = folder / _DRAFT.format(secrets.token_hex(_DIGITS // 2))
        try:
            with open(draft, "xb", opener=partial(os.open, mode=mode)) as held:
                if sys.platform == "win32":
                    held.close()  # An open file can't be moved there.
                else:
                    with suppress(OSError):  # Where nobody can lock, nobody removes drafts either.
                        fcntl.flock(held, fcntl.LOCK_EX)
                if draft.exists():  # Another writer may have removed it before it was locked.
                    yield draft
                    return
        finally:
            with suppress(OSError):
                draft.unlink()


def _remove_abandoned_drafts(folder: Path) -> None:
    if sys.platform == "win32":
        return
    for draft in filter(Path.is_file, folder.glob(_DRAFT.format("[0-9a-f]" * _DIGITS))):
        with suppress(OSError), draft.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            draft.unlink()
