"""What a file can't be relied on to show, and the opening of text with it."""

from __future__ import annotations

import codecs
import gzip
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from gramless import _checks
from gramless._errors import InputError
from gramless.tables.spelling import MARKS


@dataclass(frozen=True)
class Dialect:
    """None leaves a matter to the file."""

    decimal: str | None = None
    encoding: str | None = None
    skip: int | None = None
    verbatim: tuple[str, ...] = ()
    """Columns of names, in which 007 and 7 differ. Delimited text leaves them as strings."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise InputError(f"--decimal must be '.' or ',', but is {self.decimal!r}.")
        if self.skip is not None:
            _checks.whole("--skip", self.skip, least=0, most=10**9)
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise InputError(
                f"--encoding must be a name such as cp1252 or utf-16, but is {self.encoding!r}."
            ) from None

    @classmethod
    def each(cls, tables: int, **options: Any) -> list[Dialect]:
        """A dialect for each table. An option is one value for all, or a list of one for each."""
        spread = {}
        for name, given in options.items():
            values = list(given) if isinstance(given, list | tuple) else [given]
            if len(values) not in (1, tables):
                raise InputError(f"Give --{name} once, or once for each table.")
            spread[name] = values * (tables // len(values))
        return [cls(**{name: spread[name][k] for name in spread}) for k in range(tables)]

    def open(self, path: Path | None, errors: str = "strict") -> IO[str]:
        """Without a path, standard input."""
        codec = codecs.lookup(self.encoding or "utf-8").name
        codec = "utf-8-sig" if codec == "utf-8" else codec
        if path is None:
            return open(0, encoding=codec, errors=errors, closefd=False)
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        return opener(path, "rt", encoding=codec, errors=errors)


@contextmanager
def plain_copy(first: list[str], rest: IO[str]) -> Iterator[Path]:
    """A file of the text in UTF-8 with Unix line ends, which is the form that DuckDB reads best."""
    with tempfile.TemporaryDirectory(prefix="gramless-") as folder:
        copy = Path(folder, "table")
        with copy.open("w", encoding="utf-8", newline="") as file:
            file.writelines(first)
            shutil.copyfileobj(rest, file)
        yield copy
