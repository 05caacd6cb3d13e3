"""A table that may not fit in memory is held as parts, which any thread or worker can read."""

from __future__ import annotations

import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from gramless.common.errors import InputError
from gramless.engine import cluster, schedule
from gramless.engine.schedule import Result
from gramless.sources.names import loose
from gramless.sources.table import Table, concat, partial_notice, spelt_alike

FEWEST_ROWS, _MOST_ROWS = 2**18, 2**22
"""The rows in a task are round figures: enough to be worth its sums, and few enough to share."""
_CELLS_A_BATCH, _MOST_ROWS_A_BATCH = 2**19, 2**17
"""These round figures keep a batch, with its features, to some tens of megabytes."""
_THREADS = 4
"""Each thread holds a batch, so this round limit keeps memory from growing with the machine."""
_SCANS, _SCANNED_BATCHES = 32, 4
"""A scan has at most this many tasks, and joins this many batches. Both are round figures."""
_UNSPOOLED_BYTES = 2**26
"""This much of a result stays in memory. It is a round figure, the size of a few batches."""
_POSITIONS = ""
"""The name under which a spooled batch keeps its positions. No user's column has it."""


class Shape(NamedTuple):
    rows: int
    width: int
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Partition:
    """A run of rows that one thread or worker can read on its own."""

    batches: Callable[[], Iterable[Table]]
    """This function gives at least one batch, and the same rows each time it is called."""
    shape: Shape | None = None
    """The shape is None if it can't be known without reading the rows."""
    outlines: Callable[[], Iterable[Table]] | None = None
    """A quicker way to batches of the same shapes, whose cells may be missing."""

    @classmethod
    def holding(cls, table: Table) -> Partition:
        return cls([table].copy, Shape(len(table), table.width, tuple(table.columns)))

    def measure(self) -> Shape:
        batches = self.outlines or self.batches
        return self.shape or _total([Partition.holding(batch).measure() for batch in batches()])


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table that is read one partition at a time."""

    name: str
    partitions: Sequence[Any]
    """Each is a `Partition`, or a Dask delayed value that gives one."""
    on_cluster: bool = False
    notices: Sequence[str] = ()
    sampled_from: int | None = None
    """If this is a sample that stands for a larger table, the number of rows in that."""
    siblings: int = 1
    """The number of comparisons, such as those of a table's groups, that share the memory."""
    files: Sequence[str] = ()
    """The paths of the files, if this is a folder or a glob."""
    is_excerpt: bool = False
    """Whether these are the latest periods, each in full, of a source that has the earlier too."""

    @classmethod
    def of(cls, table: Table | Dataset) -> Dataset:
        return table if isinstance(table, Dataset) else cls(table.name, [Partition.holding(table)])

    @property
    def total(self) -> int:
        return self.sampled_from or len(self)

    def __len__(self) -> int:
        return self.shape.rows

    @cached_property
    def shape(self) -> Shape:
        return _total(self._shapes)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.shape.names

    @property
    def partial_notices(self) -> list[str]:
        """A notice of the columns that only some partitions have, if there are any."""
        each = [set(map(loose, shape.names)) for shape in self._shapes if shape.rows]
        some = [name for name in self.columns if any(loose(name) not in own for own in each)]
        return [partial_notice(self.name, some)] if some else []

    def batches(self) -> Iterator[Table]:
        """Yield every batch in order, on this thread."""
        return _of_a_useful_size(self.name, _batches_of(self.partitions))

    def parts(self, cells: int) -> Iterator[Table]:
        """Yield the rows in parts of about this many cells, each with all the columns.

        If there are several, each is named by its rows, so that what is said of it stays true.
        """
        if len(self) * self.shape.width <= cells:
            yield self.read()
            return
        held, start, stop = list[Table](), 0, 0
        for batch in (b for one in self.partitions for b in _by_file([one]) if len(b)):
            held.append(batch.with_columns(self.columns, fill=True).starting_at(stop))
            stop += len(batch)
            if (stop - start) * batch.width >= cells or stop == len(self):
                part = concat(f"rows {start + 1:,} to {stop:,} of {self.name}", held)
                yield part.noting(*self.notices, *self.partial_notices)
                held, start = [], stop
        if start != len(self) or held:
            raise changed(self.name)

    def read(self) -> Table:
        parts = self._run(lambda run: list(run[0].batches()), [[p] for p in self.partitions])
        whole = concat(self.name, [batch for part in parts for batch in part])
        return replace(whole, sampled_from=self.sampled_from).noting(*self.notices)

    def map(self, function: Callable[[Iterator[tuple[int, Table]]], Result]) -> Iterator[Result]:
        """Apply `function` to runs of batches, which come with the position of their first row.

        The runs are the same on a cluster, and so are any sums over them.
        """
        return (result for _, result in map_each([(self, function)]))

    def _tasks(self) -> list[list[Any]]:
        """Cut the partitions into runs, each after the positions at which it starts and stops."""
        edges = [0, *accumulate(shape.rows for shape in self._shapes)]
        wanted, cuts = min(max(len(self) // 32, FEWEST_ROWS), _MOST_ROWS), [0]
        for stop in range(1, len(edges)):
            if edges[stop] - edges[cuts[-1]] >= wanted or stop == len(edges) - 1:
                cuts.append(stop)
        return [[edges[a], edges[b], *self.partitions[a:b]] for a, b in pairwise(cuts)]

    @property
    def _is_plain(self) -> bool:
        """Whether this process's own threads read the partitions."""
        return isinstance(self.partitions[0], Partition) and not self.on_cluster

    def scan(self, function: Callable[[Iterator[Table]], Result]) -> Iterator[Result]:
        """Apply `function` to runs of batches, without first counting the rows.

        So every file is read just once. Each batch keeps the name of its file.
        """
        step = -(-len(self.partitions) // _SCANS)
        runs = [list(self.partitions[k : k + step]) for k in range(0, len(self.partitions), step)]
        return self._run(lambda run: function(_by_file(run)), runs)

    def head(self) -> Table:
        """Return the first batch that has rows, or else the last batch."""
        for one in self.partitions:
            (batch,) = self._run(lambda run: next(_by_file(run)), [[one]])
            if len(batch):
                break
        return batch

    @cached_property
    def _shapes(self) -> list[Shape]:
        if all(isinstance(one, Partition) and one.shape for one in self.partitions):
            return [one.shape for one in self.partitions]
        return list(self._run(lambda run: run[0].measure(), [[p] for p in self.partitions]))

    def _run(
        self,
        function: Callable[[Any], Result],
        tasks: Sequence[Any],
        costs: Sequence[int] | None = None,
    ) -> Iterator[Result]:
        lazy = not isinstance(self.partitions[0], Partition)
        if lazy:
            from dask.delayed import delayed

            tasks = list(map(delayed, tasks))
        if self.on_cluster:
            return cluster.in_parallel(function, tasks, costs)
        return schedule.in_parallel(
            lambda task: function(task.compute() if lazy else task), tasks, costs, _THREADS
        )


def measure_each(sources: Sequence[Dataset]) -> None:
    """Count the rows of several datasets ahead of need, so that they share the threads."""
    fresh = [one for one in sources if one._is_plain and "_shapes" not in vars(one)]
    unknown = [part for one in fresh for part in one.partitions if not part.shape]
    counted = schedule.in_parallel(Partition.measure, unknown, None, _THREADS)
    shapes = dict(zip(unknown, counted, strict=True))
    for one in fresh:
        vars(one)["_shapes"] = [part.shape or shapes[part] for part in one.partitions]


def map_each(
    jobs: Sequence[tuple[Dataset, Callable[[Iterator[tuple[int, Table]]], Result]]],
) -> Iterator[tuple[int, Result]]:
    """Do `Dataset.map` of several datasets, and give each result with its dataset's number.

    They share the threads, which a single file couldn't keep busy.
    """
    runs = [[[k, *task] for task in source._tasks()] for k, (source, _) in enumerate(jobs)]
    names, functions = [source.name for source, _ in jobs], [function for _, function in jobs]

    def work(task: list[Any]) -> tuple[int, Result]:
        return task[0], functions[task[0]](_located(names[task[0]], *task[1:]))

    if all(source._is_plain for source, _ in jobs):
        runs = [[task for own in runs for task in own]]
    for (source, _), tasks in zip(jobs, runs, strict=False):
        yield from source._run(work, tasks, [stop - start + 1 for _, start, stop, *_ in tasks])


class Spool:
    """A store of batches that come only once, or in no fixed order, but are needed again.

    Past the first few, they go to a private temporary folder, which is deleted with the spool.
    """

    def __init__(self) -> None:
        self._held, self._folder = 0, Path(tempfile.mkdtemp(prefix="gramless-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def keep(self, batch: Table) -> Partition:
        self._held += sum(array.nbytes for array in batch.columns.values())
        held = Partition.holding(batch)
        if self._held <= _UNSPOOLED_BYTES:
            return held
        located = {} if batch.positions is None else {_POSITIONS: batch.positions}
        path, rows = str(self._folder / uuid.uuid4().hex), pa.table({**batch.columns, **located})
        packed = pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(path, rows.schema, options=packed) as writer:
            writer.write_table(rows)
        like = replace(batch, columns={}, positions=None)
        return Partition(partial(self._read, path, like), held.shape)

    def _read(self, path: str, like: Table) -> Iterator[Table]:
        with pa.OSFile(path) as file:
            rows = pa.ipc.open_stream(file).read_all()
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        positions = columns.pop(_POSITIONS).to_numpy() if _POSITIONS in columns else None
        yield replace(like, columns=columns, positions=positions)


def rows_at_once(width: int) -> int:
    return max(2048, min(_MOST_ROWS_A_BATCH, _CELLS_A_BATCH // max(width, 1)))


def _total(shapes: Sequence[Shape]) -> Shape:
    headers = dict.fromkeys(shape.names for shape in shapes)
    _, names = spelt_alike(Table("", dict.fromkeys(header)) for header in headers)
    return Shape(sum(one.rows for one in shapes), max(one.width for one in shapes), tuple(names))


def _located(name: str, start: int, stop: int, *run: Partition) -> Iterator[tuple[int, Table]]:
    first = start
    for batch in _of_a_useful_size(name, _batches_of(run)):
        schedule.stop_if_cancelled()
        schedule.note_progress(start - first)
        if start + len(batch) <= stop:
            yield start, batch
        start += len(batch)
    if start != stop:
        raise changed(name)


def changed(name: str) -> InputError:
    return InputError(f"{name} changed while it was being read.")


def _batches_of(run: Iterable[Partition]) -> Iterator[Table]:
    return (batch for one in run for batch in one.batches())


def _by_file(run: Sequence[Partition]) -> Iterator[Table]:
    for name, own in groupby(_batches_of(run), lambda batch: batch.name):
        for batch in _of_a_useful_size(name, own, _SCANNED_BATCHES):
            schedule.stop_if_cancelled()
            yield batch


def _of_a_useful_size(name: str, batches: Iterable[Table], times: int = 1) -> Iterator[Table]:
    """Join small batches, and cut large ones."""
    held: list[Table] = []
    for batch in batches:
        step = times * rows_at_once(batch.width)
        for start in range(0, max(len(batch), 1), step):
            held.append(batch.take(slice(start, start + step)))
            if 2 * sum(map(len, held)) >= step or len(held) == 256:
                yield concat(name, held)
                held = []
    if held:
        yield concat(name, held)
