"""The reader of Parquet files, which cuts each into runs of row groups."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from gramless.common.types import Array
from gramless.sources import arrow
from gramless.sources import partitions as parts
from gramless.sources.locations import Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Partition, Shape
from gramless.sources.table import Table


def partitions(file: Location, options: ReadOptions) -> Iterator[Partition]:
    with _opened(file) as parquet:
        groups = [parquet.metadata.row_group(k) for k in range(parquet.num_row_groups)]
        empty = Table.from_arrow(str(file), arrow.empty(parquet.schema_arrow), options)
    if not (filled := [(k, group) for k, group in enumerate(groups) if group.num_rows]):
        yield Partition.holding(empty)
        return
    first, run, rows = filled[0][1], [], 0
    width = -(-sum(first.column(c).num_values for c in range(first.num_columns)) // first.num_rows)
    for place, group in filled:
        run.append(place)
        rows += group.num_rows
        if rows >= parts.FEWEST_ROWS or place == filled[-1][0]:
            read = partial(_batches, file, run, parts.rows_at_once(width), options)
            yield Partition(read, Shape(rows, width, tuple(empty.columns)))
            run, rows = [], 0


def _batches(file: Location, groups: list[int], rows: int, options: ReadOptions) -> Iterator[Table]:
    with _opened(file) as parquet:
        stored = map(parquet.schema.column, range(len(parquet.schema)))
        intervals = [column.path for column in stored if column.converted_type == "INTERVAL"]
        for batch in parquet.iter_batches(rows, groups, use_threads=False):
            for name in set(intervals).intersection(batch.schema.names):
                place = batch.schema.get_field_index(name)
                batch = batch.set_column(place, name, _intervals(batch[place]))
            yield Table.from_arrow(str(file), batch, options)


def _intervals(raw: Array) -> Array:
    """Decode Parquet's INTERVAL, which Arrow leaves as 12 bytes: months, days and milliseconds."""
    parts = (cell and struct.unpack("<iii", cell) for cell in raw.to_pylist())
    cells = [own and (own[0], own[1], own[2] * 10**6) for own in parts]
    return pa.array(cells, pa.month_day_nano_interval())


@contextmanager
def _opened(file: Location) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    # In nanoseconds, Spark's timestamps would wrap round beyond the year 2262.
    settings = {"buffer_size": 2**20, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
    with readable(file), file.open() as raw:
        yield ParquetFile(raw, **settings)
