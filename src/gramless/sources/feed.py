"""Helpers that read a file or a pipe in batches, and remember how far a file has been read."""

from __future__ import annotations

import hashlib
import os
import queue
import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, NamedTuple, TypeVar

from gramless.sources.dialect import LONGEST_LINE
from gramless.sources.locations import codec
from gramless.sources.options import ReadOptions

Item = TypeVar("Item")

_BATCH = 8192
"""The most records in a batch. It is a round figure that bounds the work between two saves."""


class Bookmark(NamedTuple):
    """The length and the digest of the text that has been read."""

    characters: int = 0
    digest: str = ""

    def is_in(self, file: IO[str]) -> bool:
        """Return whether the file starts with the text that was read."""
        trail = Trail()
        for line in lines(file):
            if trail.characters >= self.characters:
                break
            trail.add(line)
        return trail.bookmark == self


class Trail:
    """A running length and digest of the text that has been read."""

    def __init__(self) -> None:
        self.characters, self._hash = 0, hashlib.sha256()

    def add(self, text: str) -> None:
        self.characters += len(text)
        self._hash.update(text.encode(errors="surrogatepass"))

    @property
    def bookmark(self) -> Bookmark:
        return Bookmark(self.characters, self._hash.hexdigest())


def open_pipe(path: str | None, options: ReadOptions) -> IO[str]:
    """Open a named pipe, or standard input. Bytes that can't be decoded spoil only their line."""
    pipe = 0 if path is None else os.open(path, os.O_RDONLY)
    return open(pipe, encoding=codec(options), errors="surrogateescape", closefd=False)


def lines(file: IO[str]) -> Iterator[str]:
    """Yield the file's lines. Of a line that is too long, only the start is kept."""
    while line := file.readline(LONGEST_LINE):
        rest = line
        while len(rest) == LONGEST_LINE and not rest.endswith("\n"):
            rest = file.readline(LONGEST_LINE)
        yield line if rest is line else line + "\n"
        if not rest.endswith("\n"):  # What a writer adds from here on is the rest of this line.
            return


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, min(size, _BATCH))):
        yield batch


def as_they_come(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield batches of what has arrived since the last one, so that no item waits for others."""
    waiting: queue.Queue[Item | BaseException] = queue.Queue(min(size, _BATCH))

    def read() -> None:
        try:
            for item in items:
                waiting.put(item)
            waiting.put(StopIteration())
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        arrived = [waiting.get(), *(waiting.get() for _ in range(waiting.qsize()))]
        if batch := [item for item in arrived if not isinstance(item, BaseException)]:
            yield batch
        if isinstance(end := arrived[-1], StopIteration):
            return
        if isinstance(end, BaseException):
            raise end
