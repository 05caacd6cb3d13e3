"""The reader of Parquet files, which cuts each into runs of row groups."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from gramless.sources import partitions as parts
from gramless.sources.locations import Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Partition, Shape
from gramless.sources.table import Table


def partitions(file: Location, options: ReadOptions) -> Iterator[Partition]:
    with _opened(file) as parquet:
        groups = [parquet.metadata.row_group(k) for k in range(parquet.num_row_groups)]
        empty = Table.from_arrow(str(file), parquet.schema_arrow.empty_table(), options)
    if not (filled := [(k, group) for k, group in enumerate(groups) if group.num_rows]):
        yield Partition.holding(empty)
        return
    first, run, rows = filled[0][1], [], 0
    width = -(-sum(first.column(c).num_values for c in range(first.num_columns)) // first.num_rows)
    for place, group in filled:
        run.append(place)
        if (rows := rows + group.num_rows) >= parts.FEWEST_ROWS or place == filled[-1][0]:
            read = partial(_batches, file, run, parts.rows_at_once(width), options)
            yield Partition(read, Shape(rows, width, tuple(empty.columns)))
            run, rows = [], 0


def _batches(file: Location, groups: list[int], rows: int, options: ReadOptions) -> Iterator[Table]:
    with _opened(file) as parquet:
        for batch in parquet.iter_batches(rows, groups, use_threads=False):
            yield Table.from_arrow(str(file), batch, options)


@contextmanager
def _opened(file: Location) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    # In nanoseconds, Spark's timestamps would wrap round beyond the year 2262.
    settings = {"buffer_size": 2**20, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
    with readable(file), file.open() as raw:
        yield ParquetFile(raw, **settings)
