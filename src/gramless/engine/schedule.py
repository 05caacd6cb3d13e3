"""Running independent tasks on threads: in a fixed order, with progress, and stoppable."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from typing import Any, TypeVar

from gramless.common.progress import Progress, stay_silent

Task = TypeVar("Task")
Result = TypeVar("Result")

_ROWS_WORTH_THREADS = 20_000
"""With fewer rows, a column's work is mostly in Python, and threads would wait for each other."""
_worker = threading.local()


def thread_count() -> int:
    """Return NUMBA_NUM_THREADS, which joblib also sets, or else the number of usable cores."""
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) > 0 else _usable_cores()


@cache
def _usable_cores() -> int:
    """A container may show all of its host's cores, and yet have a quota of only a few."""
    from joblib import cpu_count

    return int(cpu_count())


def in_parallel(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    costs: Sequence[int] | None = None,
    most_threads: int | None = None,
) -> Iterator[Result]:
    """Yield `function` of each task, in the order of the tasks whichever finishes first.

    Few results wait in memory at once. On Ctrl-C or an error, running tasks end at their next
    `stop_if_cancelled`. Called from within a task, it runs on that task's thread.
    """
    if hasattr(_worker, "cancelled"):
        note = vars(_worker).pop("note", None)  # These tasks' costs are in units of their own.
        try:
            for task in tasks:
                stop_if_cancelled()
                yield function(task)
        finally:
            _worker.note = note
        return
    if len(tasks) == 1:
        with serial_blas():
            result = function(tasks[0])
        yield result
        return
    costs = costs or [1] * len(tasks)
    threads, cancelled = min(thread_count(), most_threads or thread_count()), threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=_start_worker, initargs=(cancelled,))
    parts_done = dict[int, int]()

    def run(place: int) -> Result:
        _worker.note = partial(parts_done.__setitem__, place)
        return function(tasks[place])

    with serial_blas(), Progress(sum(costs)) as progress:
        try:
            futures, done = (pool.submit(run, place) for place in range(len(tasks))), 0
            pending: deque[Future[Result]] = deque(islice(futures, 4 * threads))
            for place, cost in enumerate(costs):
                # An endless wait would ignore Ctrl-C on Windows.
                while not wait([pending[0]], timeout=0.2).done:
                    progress.reach(done + sum(parts_done.copy().values()))
                pending.extend(islice(futures, 1))
                yield pending.popleft().result()
                parts_done.pop(place, None)
                progress.reach((done := done + cost) + sum(parts_done.copy().values()))
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def each_column(
    function: Callable[[Task], Result], columns: Sequence[Task], rows: int
) -> Iterator[Result]:
    """Yield `function` of each column, on threads if the columns have enough `rows` to gain."""
    return in_parallel(function, columns) if rows >= _ROWS_WORTH_THREADS else map(function, columns)


def _start_worker(cancelled: threading.Event) -> None:
    _worker.cancelled = cancelled
    stay_silent()


@contextmanager
def on_this_thread() -> Iterator[None]:
    """Keep all work in this context on the calling thread, which something else schedules."""
    _worker.cancelled = threading.Event()
    try:
        with serial_blas():
            yield
    finally:
        del _worker.cancelled


def stop_if_cancelled() -> None:
    """Raise if this thread's job was cancelled. Long tasks call this between steps."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise CancelledError


def note_progress(done: int) -> None:
    """Say how much of its cost the running task has got through."""
    if note := getattr(_worker, "note", None):
        note(done)


class _SerialBlas:
    """Counts callers, as BLAS's thread limit is global: the first sets it, the last resets it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.limits: Any = None


_blas = _SerialBlas()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, so that it neither competes with ours nor changes the rounding."""
    with _blas.lock:
        if _blas.callers == 0:
            _blas.limits = _blas_libraries().limit(limits=1, user_api="blas")
        _blas.callers += 1
    try:
        yield
    finally:
        with _blas.lock:
            _blas.callers -= 1
            if _blas.callers == 0:
                _blas.limits.restore_original_limits()


@cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
