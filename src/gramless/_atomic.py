"""Writing a file so that readers see all of it or none of it."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from gramless._errors import InputError


def write(path: Path, content: bytes) -> None:
    """Replace `path`. A failure leaves any earlier file as it was."""
    draft = path.with_name(f".gramless-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
