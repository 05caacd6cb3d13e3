"""Progress on standard error, for runs long enough to need it. Rich draws it."""

import os
import sys
from contextlib import suppress
from contextvars import ContextVar
from time import monotonic
from typing import Any, Self

_QUIET_SECONDS = 2.0
"""A step shows no progress before this: a round figure, so that short runs stay silent."""
_SECONDS_BETWEEN_LOG_LINES = 15.0
"""A round figure that trades signs of life against the length of a log."""
_within_a_whole = ContextVar("within_a_whole", default=False)


class Progress:
    """Shows a bar in a terminal, and adds an occasional line to a log or a notebook.

    With `whole`, it stands for all the steps within it, and they show nothing of their own.
    """

    def __init__(self, total: int, *, whole: bool = False) -> None:
        self._total, self._done, self._due = total, 0, monotonic() + _QUIET_SECONDS
        self._within, self._whole = _within_a_whole.get(), whole
        self._silent = self._within or not sys.stderr or os.environ.get("GRAMLESS_PROGRESS") == "0"
        self._bar: Any = None

    def __enter__(self) -> Self:
        _within_a_whole.set(self._within or self._whole)
        return self

    def __exit__(self, *exception: object) -> None:
        _within_a_whole.set(self._within)
        if self._bar:
            self._bar.stop()

    def advance(self, amount: int) -> None:
        self._done += amount
        if self._silent or monotonic() < self._due or self._done == self._total:
            return
        if not sys.stderr.isatty():
            self._due = monotonic() + _SECONDS_BETWEEN_LOG_LINES
            with suppress(OSError):  # A full log is no reason to lose the work.
                print(f"gramless: {self._done / self._total:.0%} of this step", file=sys.stderr)
            return
        if not self._bar:
            from rich import console, progress

            self._bar = progress.Progress(
                console=console.Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.add_task("gramless", total=self._total, completed=self._done)
            self._bar.start()
        self._bar.update(0, completed=self._done)
