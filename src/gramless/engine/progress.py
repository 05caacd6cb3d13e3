"""A line of progress on standard error, for runs long enough to need one."""

import os
import sys
from contextvars import ContextVar
from time import monotonic
from typing import Self

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_REDRAWS = 0.25
_SECONDS_BETWEEN_LOG_LINES = 15.0
_within_a_whole = ContextVar("within_a_whole", default=False)


class Progress:
    """Redraws one line in a terminal or notebook, and adds an occasional line to a log.

    With `whole`, it stands for all the steps within it, and they show no line of their own.
    """

    def __init__(self, total: int, *, whole: bool = False) -> None:
        self._total, self._done, self._drawn = total, 0, 0
        self._first: tuple[float, int] | None = None
        self._silent = sys.stderr is None or os.environ.get("GRAMLESS_PROGRESS") == "0"
        self._whole, self._within = whole, _within_a_whole.get()
        self._silent |= self._within
        self._live = not self._silent and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._due = monotonic() + _QUIET_SECONDS

    def __enter__(self) -> Self:
        if self._whole:
            _within_a_whole.set(True)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._whole:
            _within_a_whole.set(self._within)
        if self._drawn:
            print("\r" + " " * self._drawn, end="\r", file=sys.stderr, flush=True)

    def advance(self, amount: int) -> None:
        self._done += amount
        now = monotonic()
        if (
            self._first is None
        ):  # The first task may include compiling, so the pace is taken after it.
            self._first, self._due = (now, self._done), max(self._due, now + _QUIET_SECONDS / 2)
        if self._silent or now < self._due or self._done == self._total:
            return
        left = (now - self._first[0]) * (self._total - self._done) / (self._done - self._first[1])
        line = f"gramless: {self._done / self._total:.0%} of this step, about {left:,.0f} s left"
        if self._live:
            self._drawn = max(self._drawn, len(line))
            print("\r" + line.ljust(self._drawn), end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
        self._due = now + (_SECONDS_BETWEEN_REDRAWS if self._live else _SECONDS_BETWEEN_LOG_LINES)
