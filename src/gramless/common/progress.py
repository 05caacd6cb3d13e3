"""Progress on standard error, for runs long enough to need it. Rich draws it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import monotonic
from types import SimpleNamespace
from typing import Any, Self

_QUIET_SECONDS = 2.0
"""A step shows no progress before this: a round figure, so that short runs stay silent."""
_SECONDS_BETWEEN_LOG_LINES = 15.0
"""A round figure that trades signs of life against the length of a log."""
_BRIEF_SECONDS = 0.3
"""Once a command has run for long, only a step as brief as this is silent. It is a round figure."""
_job = SimpleNamespace(started=None, next_line=0.0)
_within_a_whole = ContextVar("within_a_whole", default=False)


@contextmanager
def one_job() -> Iterator[None]:
    """Count the quiet seconds from now on, so that a command of many short steps shows them too."""
    _job.started, _job.next_line = monotonic(), monotonic() + _SECONDS_BETWEEN_LOG_LINES / 3
    try:
        yield
    finally:
        _job.started = None


def stay_silent() -> None:
    """Show no progress from this thread, whose work is part of a step that another one shows."""
    _within_a_whole.set(True)


class Progress:
    """Shows a bar in a terminal, and adds an occasional line to a log or a notebook.

    With `whole`, it stands for all the steps within it, and they show nothing of their own.
    """

    def __init__(self, total: int, *, whole: bool = False) -> None:
        self._total, self._done, self._due = total, 0, monotonic() + _QUIET_SECONDS
        if _job.started is not None:
            self._due = max(_job.started + _QUIET_SECONDS, monotonic() + _BRIEF_SECONDS)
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
        self.reach(self._done + amount)

    def reach(self, done: int) -> None:
        self._done = done
        if self._silent or monotonic() < self._due or self._done == self._total:
            return
        if not sys.stderr.isatty():
            if not done or (_job.started is not None and monotonic() < _job.next_line):
                return
            self._due = _job.next_line = monotonic() + _SECONDS_BETWEEN_LOG_LINES
            with suppress(OSError):  # A full log is no reason to lose the work.
                print(f"gramless: {self._done / self._total:.0%} of this step", file=sys.stderr)
            return
        if not self._bar:
            from rich import console, progress

            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                *progress.Progress.get_default_columns(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task("gramless", total=self._total, completed=self._done)
            self._bar.start()
        self._bar.update(0, completed=self._done)
