"""What a large table is stored in: files, parts of them, and frames. Each can go to a worker."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from gramless._errors import InputError
from gramless.tables import duck, files, grids, joining
from gramless.tables.columns import Table, Vectors
from gramless.tables.dialect import Dialect

_CELLS = 2**19
"""About as many as a batch holds."""
_MOST_ROWS = 2**17
_CHARACTERS = 2**23


class Piece(Protocol):
    def batches(self) -> Iterator[Table]:
        """At least one, and the same ones each time."""


class Size(NamedTuple):
    rows: int
    width: int
    """The numbers in a row."""
    names: tuple[str, ...]

    @classmethod
    def of(cls, piece: Piece) -> Size:
        if isinstance(piece, RowGroups):
            return piece.size
        sizes = [(len(batch), _width(batch), tuple(batch.columns)) for batch in piece.batches()]
        return cls(sum(rows for rows, _, _ in sizes), *sizes[0][1:])


@dataclass(frozen=True)
class RowGroups:
    """Some of a Parquet file."""

    path: Path
    groups: tuple[int, ...]
    size: Size

    @classmethod
    def each(cls, path: Path, rows: int) -> Iterator[RowGroups]:
        """Runs of groups, of about so many rows."""
        with _parquet(path) as file:
            groups = [file.metadata.row_group(k) for k in range(file.num_row_groups)]
            cells = sum(g.column(c).num_values for g in groups[:1] for c in range(g.num_columns))
            width = -(-cells // max(groups[0].num_rows, 1)) if groups else 1
            names, start, held = tuple(file.schema_arrow.names), 0, 0
        for stop, group in enumerate(groups, 1):
            if (held := held + group.num_rows) >= rows and stop < len(groups):
                yield cls(path, tuple(range(start, stop)), Size(held, width, names))
                start, held = stop, 0
        yield cls(path, tuple(range(start, len(groups))), Size(held, width, names))

    def batches(self) -> Iterator[Table]:
        if not self.size.rows:
            yield files.read(self.path, Dialect())
            return
        with _parquet(self.path) as file:
            rows = _rows_at_once(self.size.width)
            batches = file.iter_batches(rows, list(self.groups), use_threads=False)
            yield from duck.arrow(batches, str(self.path))


@dataclass(frozen=True)
class File:
    """Delimited text is read a part at a time, and any other file whole."""

    path: Path
    dialect: Dialect

    def batches(self) -> Iterator[Table]:
        if files.format_of(self.path) not in ("delimited", None):
            yield from Frame(self.path, str(self.path), self.dialect).batches()
            return
        with files.readable(self.path, self.dialect):
            for part in grids.delimited(self.path, self.dialect, _CHARACTERS):
                yield files.load(part, part.name, self.dialect)


@dataclass(frozen=True, eq=False)
class Frame:
    """Anything that can be loaded whole."""

    data: Any
    name: str
    dialect: Dialect

    def batches(self) -> Iterator[Table]:
        table = files.load(self.data, self.name, self.dialect)
        step = _rows_at_once(_width(table))
        for start in range(0, max(len(table), 1), step):
            yield table.take(slice(start, start + step))


@dataclass(frozen=True)
class Several:
    """Small pieces in a row, whose batches are joined until they are worth working on."""

    pieces: Sequence[Piece]
    name: str

    def batches(self) -> Iterator[Table]:
        held: list[Table] = []
        for batch in (batch for piece in self.pieces for batch in piece.batches()):
            held.append(batch)
            if 2 * sum(map(len, held)) >= _rows_at_once(_width(batch)) or len(held) == 256:
                yield joining.join(self.name, held) if len(held) > 1 else batch
                held = []
        if held:
            yield joining.join(self.name, held)


def _width(table: Table) -> int:
    return sum(c.values.shape[1] if isinstance(c, Vectors) else 1 for c in table.columns.values())


def _rows_at_once(width: int) -> int:
    return max(2048, min(_MOST_ROWS, _CELLS // max(width, 1)))


@contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with files.readable(path, Dialect()), path.open("rb") as raw:
        try:
            yield ParquetFile(raw, buffer_size=2**20, pre_buffer=False)
        except pyarrow.ArrowException as error:
            raise InputError(f"{path} can't be read: {error}") from None
