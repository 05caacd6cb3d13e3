"""A table that may not fit in memory: a folder, a glob, a very large file or a Dask data frame."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from gramless._errors import InputError
from gramless.engine import cluster, schedule
from gramless.engine.schedule import Result
from gramless.tables import files, joining
from gramless.tables.columns import Table
from gramless.tables.dialect import Dialect
from gramless.tables.pieces import File, Frame, Piece, RowGroups, Several, Size

_LARGEST_FILE = 200_000_000
"""Bytes. A larger one is not read whole."""
_FEWEST_ROWS, _MOST_ROWS = 2**18, 2**22
"""In a task, where the pieces allow. Tasks are the same on a cluster, and so are the sums."""
_THREADS = 4
"""Each holds a batch, so more would make memory grow with the machine."""


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    pieces: Sequence[Any]
    """Each is a `Piece`, or a Dask delayed value that gives one."""
    sizes: Sequence[Size]
    on_cluster: bool

    @classmethod
    def of(cls, table: Table | Dataset) -> Dataset:
        if isinstance(table, Dataset):
            return table
        piece = Frame(table, table.name, Dialect())
        return cls(table.name, [piece], [Size.of(piece)], on_cluster=False)

    def __len__(self) -> int:
        return sum(size.rows for size in self.sizes)

    @property
    def columns(self) -> set[str]:
        return {name for size in self.sizes for name in size.names}

    def map(self, function: Callable[[Iterator[tuple[int, Table]]], Result]) -> Iterator[Result]:
        """`function` of each piece's batches, which come with the position of their first row."""
        starts = accumulate((size.rows for size in self.sizes), initial=0)
        tasks = [
            _delayed_if_need_be(_Located, piece, start, size.rows, self.name)
            for piece, size, start in zip(self.pieces, self.sizes, starts, strict=False)
        ]
        costs = [size.rows + 1 for size in self.sizes]
        return _map(lambda task: function(task.batches()), tasks, costs, self.on_cluster)


@dataclass(frozen=True)
class _Located:
    piece: Piece
    start: int
    rows: int
    name: str

    def batches(self) -> Iterator[tuple[int, Table]]:
        done = 0
        for batch in self.piece.batches():
            schedule.stop_if_cancelled()
            if (done := done + len(batch)) <= self.rows:
                yield self.start + done - len(batch), batch
        if done != self.rows:
            raise InputError(f"{self.name} changed while it was being read.")


def load(data: Any, name: str, dialect: Dialect, backend: str = "auto") -> Table | Dataset:
    """As `files.load`, but what may be too large is only counted."""
    if isinstance(data, Dataset):
        return data
    if _is_lazy(data) and hasattr(data, "columns"):
        parts = [_delayed_if_need_be(Frame, part, name, dialect) for part in data.to_delayed()]
        remote = backend == "dask" or (backend == "auto" and cluster.is_connected())
        return Dataset(name, parts, list(_map(Size.of, parts, None, remote)), remote)
    if not isinstance(data, str | os.PathLike) or (paths := _files(Path(data))) is None:
        return files.load(data, name, dialect)
    pieces: list[Piece] = []
    for path in paths:
        path = path.absolute() if backend == "dask" else path
        is_parquet = files.format_of(path) == "parquet"
        pieces += RowGroups.each(path, _FEWEST_ROWS) if is_parquet else [File(path, dialect)]
    unknown = backend == "dask" and not all(isinstance(piece, RowGroups) for piece in pieces)
    sizes = list(_map(Size.of, pieces, None, unknown))
    return Dataset(str(data), *_grouped(pieces, sizes, str(data)), on_cluster=backend == "dask")


def whole(table: Table | Dataset) -> Table:
    if isinstance(table, Table):
        return table
    parts = table.map(lambda batches: [batch for _, batch in batches])
    return joining.join(table.name, [batch for part in parts for batch in part])


def _files(path: Path) -> list[Path] | None:
    """Those of a folder or a glob, in the order of their names. None for one ordinary file."""
    if path.is_dir():
        found = list(_in_folder(path))
    elif path.exists() or not glob.has_magic(str(path)):
        return [path] if path.is_file() and path.stat().st_size > _LARGEST_FILE else None
    else:
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207, it may be absolute.
        found = [file for one in matches for file in (_in_folder(one) if one.is_dir() else [one])]
        found = [file for file in found if not file.name.startswith("_")]
    if not (found := [file for file in found if file.stat().st_size]):
        raise InputError(f"{path} has no files of tables, such as .parquet or .csv.")
    return sorted(set(found))


def _in_folder(folder: Path) -> Iterator[Path]:
    """Names that start with . or _ are the bookkeeping of whatever wrote the folder."""
    for path in folder.rglob("*"):
        hidden = any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        if (
            files.format_of(path) in ("parquet", "delimited", "json")
            and path.is_file()
            and not hidden
        ):
            yield path


def _grouped(
    pieces: Sequence[Piece], sizes: Sequence[Size], name: str
) -> tuple[list[Piece], list[Size]]:
    wanted = min(max(sum(size.rows for size in sizes) // 32, _FEWEST_ROWS), _MOST_ROWS)
    groups: list[Piece] = []
    totals, start, rows = [], 0, 0
    for stop, size in enumerate(sizes, 1):
        if (rows := rows + size.rows) >= wanted or stop == len(sizes):
            names = tuple({key: None for one in sizes[start:stop] for key in one.names})
            groups.append(Several(pieces[start:stop], name))
            totals.append(Size(rows, max(one.width for one in sizes[start:stop]), names))
            start, rows = stop, 0
    return groups, totals


def _map(
    function: Callable[[Any], Result],
    tasks: Sequence[Any],
    costs: Sequence[int] | None,
    remote: bool,
) -> Iterator[Result]:
    if remote:
        return cluster.in_parallel(function, tasks, costs)
    return schedule.in_parallel(partial(_here, function), tasks, costs, _THREADS)


def _here(function: Callable[[Any], Result], task: Any) -> Result:
    if _is_lazy(task):
        task = task.compute(scheduler=None if cluster.is_connected() else "synchronous")
    return function(task)


def _delayed_if_need_be(make: Callable[..., Any], first: Any, *others: Any) -> Any:
    if not _is_lazy(first):
        return make(first, *others)
    from dask.delayed import delayed

    return delayed(make)(first, *(delayed(other, traverse=False) for other in others))


def _is_lazy(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")
