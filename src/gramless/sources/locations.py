"""Helpers that name, list and open files, on this machine or in S3."""

from __future__ import annotations

import bz2
import codecs
import csv
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import parse_qsl, unquote, urlsplit

import pyarrow as pa

from gramless.common import secrets
from gramless.common.errors import InputError
from gramless.sources.options import ReadOptions


def _only_member(raw: IO[bytes]) -> IO[bytes]:
    """Open the one file of a zip archive. Folders, and the notes that macOS adds, don't count."""
    archive = zipfile.ZipFile(raw)
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
    if len(names) != 1:
        raise OSError(f"it holds {len(names)} files, and not one. Unpack it, and name the folder")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # It has a password, or an unknown compression.
        raise OSError(error) from None


COMPRESSIONS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda raw: pa.CompressedInputStream(raw, "zstd"),
    ".zip": _only_member,
}
_FAILURES = (
    OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, csv.Error, pa.ArrowException
)  # fmt: skip
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_S3_SETTINGS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(["region", "scheme", "endpoint_override", "tls_ca_file_path"], str),
    **dict.fromkeys(["access_key", "secret_key", "session_token", "role_arn"], str),
    **dict.fromkeys(["session_name", "external_id", "proxy_options"], str),
    **dict.fromkeys(["connect_timeout", "request_timeout"], float),
    **dict.fromkeys(["anonymous", "force_virtual_addressing"], lambda text: _TRUTH[text.lower()]),
}
"""The arguments of pyarrow's S3 file system that a URL may set, and how each is read."""


@dataclass(frozen=True)
class Location:
    """A file, a folder or a glob."""

    path: str
    """The path has forward slashes. In S3 it starts with the bucket."""
    s3: dict[str, Any] | None = field(default=None, repr=False)
    """The arguments of pyarrow's S3 file system, or None on this machine."""
    filesystem: Any = field(default=None, repr=False)
    size: int = 0
    is_folder: bool = False

    @classmethod
    def parse(cls, text: str) -> Location:
        """Read a path, or a URL such as s3://key:secret@bucket/path?endpoint_override=host."""
        if not re.match(r"s3a?://", text):
            return cls(Path(text).as_posix())
        from pyarrow import fs

        address, query = secrets.split_query(secrets.well_formed(text))
        url = urlsplit(address, allow_fragments=False)
        bucket = url.netloc.rpartition("@")[2]
        path = address.partition("://")[2].removeprefix(url.netloc)
        settings = {name: _setting(name, value, text) for name, value in parse_qsl(query)}
        if url.password:
            keys = unquote(url.username or ""), unquote(url.password)
            settings |= dict(zip(("access_key", "secret_key"), keys, strict=True))
        # `from_uri` would do what follows, but it takes no globs and few of the settings.
        if endpoint := os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"):
            settings.setdefault("endpoint_override", endpoint)
        if not settings.keys() & {"region", "endpoint_override"}:
            with readable(f"s3://{bucket}"):
                settings["region"] = fs.resolve_s3_region(bucket)
        try:
            return cls((bucket + path).rstrip("/"), settings, fs.S3FileSystem(**settings))
        except (TypeError, ValueError) as error:
            raise InputError(f"{secrets.redacted(text)} has a bad setting: {error}.") from None

    def __str__(self) -> str:
        return secrets.redacted(str(Path(self.path))) if self.s3 is None else f"s3://{self.path}"

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def is_regular(self) -> bool:
        """Whether this is a file that can be read twice, as a pipe can't."""
        return self.s3 is not None or Path(self.path).is_file()

    def found(self) -> Location | None:
        """Return this location with its size and its type, or None if nothing is there."""
        if self.s3 is not None:
            with readable(self):
                info = self.filesystem.get_file_info(self.path)
            return self._of(info) if info.type.name != "NotFound" else None
        if not (path := Path(self.path)).exists():
            return None
        return replace(self, size=path.stat().st_size, is_folder=path.is_dir())

    def ancestry(self) -> list[Location]:
        """Return this folder under its whole path, and then each of those that it lies in."""
        whole = PurePosixPath(self.path) if self.s3 is not None else Path(self.path).resolve()
        paths = [whole, *(parent for parent in whole.parents if parent.name)]
        return [replace(self, path=path.as_posix(), size=0, is_folder=True) for path in paths]

    def child(self, name: str) -> Location | None:
        """Return what this folder holds under a name, if anything is there and may be seen."""
        with suppress(InputError, OSError):
            return replace(self, path=f"{self.path}/{name}").found()
        return None

    def children(self) -> list[Location]:
        """List a folder. A broken link is listed as a file, so that reading it names the cause."""
        with readable(self):
            if self.s3 is None:
                inside = (replace(self, path=p.as_posix()) for p in Path(self.path).iterdir())
                return [one.found() or replace(one, size=1, is_folder=False) for one in inside]
            from pyarrow.fs import FileSelector

            return list(map(self._of, self.filesystem.get_file_info(FileSelector(self.path))))

    def open(self) -> IO[bytes]:
        opened: IO[bytes] = (
            Path(self.path).open("rb")  # noqa: SIM115, the caller closes it.
            if self.s3 is None
            else self.filesystem.open_input_file(self.path)
        )
        return opened

    @contextmanager
    def open_text(self, options: ReadOptions, **how: Any) -> Iterator[IO[str]]:
        """Open the file as text, through any compression that its extension names."""
        unpack = COMPRESSIONS.get(PurePosixPath(self.path).suffix.lower(), lambda raw: raw)
        with self.open() as raw, io.TextIOWrapper(unpack(raw), codec(options), **how) as text:
            yield text

    def _of(self, info: Any) -> Location:
        folder = info.type.name == "Directory"
        return replace(self, path=info.path, size=info.size or 0, is_folder=folder)


def _setting(name: str, value: str, url: str) -> Any:
    try:
        return _S3_SETTINGS[name](value)
    except (KeyError, ValueError):
        raise InputError(
            f"{secrets.redacted(url)} has a bad setting. A timeout is a number, anonymous is true "
            f"or false, and the settings are {', '.join(sorted(_S3_SETTINGS))}."
        ) from None


def codec(options: ReadOptions) -> str:
    name = codecs.lookup(options.encoding or "utf-8").name
    return "utf-8-sig" if name == "utf-8" else name


@contextmanager
def readable(source: object, options: ReadOptions | None = None) -> Iterator[None]:
    """Turn a failure to read into an error that names the source and the cause."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{source} is not {(options and options.encoding) or 'UTF-8'} text. Name its encoding, "
            "such as cp1252 or utf-16, with `encoding`, which takes one value for each table if "
            "they differ. Spreadsheets, .npy and compressed files need their extension."
        ) from None
    except _FAILURES as error:
        if isinstance(error, MemoryError):
            raise
        raise unreadable(source, getattr(error, "strerror", None) or error) from None


def unreadable(source: object, reason: object) -> InputError:
    return InputError(f"{source} can't be read: {' '.join(str(reason).split()).rstrip('.')}.")
