"""Running independent tasks on the workers of a `dask.distributed` cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from gramless.common.errors import InputError, import_extra
from gramless.common.progress import Progress
from gramless.engine import schedule
from gramless.engine.schedule import Result, Task

_SECONDS_TO_CONNECT = 10
"""A round figure: time for a busy scheduler to answer, but a wrong address fails soon."""


def connect(address: str) -> Any:
    """Connect to a scheduler. The client is the current one until it is closed."""
    try:
        return _distributed().Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from None


def client() -> Any:
    try:
        return _distributed().get_client()
    except ValueError:
        raise InputError(
            "backend='dask' needs a cluster. Make a dask.distributed.Client(address) first."
        ) from None


def is_connected() -> bool:
    try:
        return client() is not None
    except InputError:
        return False


def in_parallel(
    function: Callable[[Task], Result], tasks: Sequence[Task], costs: Sequence[int] | None = None
) -> Iterator[Result]:
    """Yield `function` of each task in order, as `schedule.in_parallel` does, on the cluster.

    A task may be a Dask delayed value, which stays on the cluster. The function, with all that it
    refers to, is sent once. The scheduler keeps that copy, so it can redo whatever a dead worker
    held.
    """
    import cloudpickle
    import dask

    current, costs = client(), costs or [1] * len(tasks)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        shared = current.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)
    given = (current.compute(task) if dask.is_dask_collection(task) else task for task in tasks)
    futures = (current.submit(_run, shared, task, pure=False) for task in given)
    pending = deque(islice(futures, 4 * _threads(current)))
    with Progress(sum(costs)) as progress:
        try:
            for cost in costs:
                result = pending[0].result()
                pending.popleft()
                pending.extend(islice(futures, 1))
                yield result
                progress.advance(cost)
        finally:
            current.cancel(list(pending))


def in_runs(
    function: Callable[[Task], Result], tasks: Sequence[Task], costs: Sequence[int], worth: int
) -> Iterator[Result]:
    """Run tasks that are too small to send alone, in batches that cost about `worth`."""
    total = sum(costs)
    count = max(total // worth, 2 * _threads(client()))
    cuts = np.searchsorted(np.cumsum(costs), np.linspace(0, total, count + 1)[1:-1])
    runs = [[tasks[k] for k in run] for run in np.split(np.arange(len(tasks)), cuts) if len(run)]
    return chain.from_iterable(in_parallel(lambda run: list(map(function, run)), runs))


def _run(function: Callable[[Task], Result], task: Task) -> Result:
    with schedule.on_this_thread():
        return function(task)


def _threads(current: Any) -> int:
    return max(1, int(sum(current.nthreads().values())))


def _distributed() -> Any:
    return import_extra("distributed", "dask", "A cluster")
