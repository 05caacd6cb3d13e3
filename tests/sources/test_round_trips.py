"""A random table of every type gives the same columns and values from wherever it is kept."""

import datetime as dt
import sqlite3
import uuid
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gramless.columns.schema import Roles
from gramless.inference.compare.pooling import pool
from gramless.sources import entrance

ROWS = 60
WORDS = ["NA", "None", "-", "Köln", 'say "hi"', "a,b;c", "two\nlines", "東京"]
TEXT, JSON, SHEET, SQL, FLAT = "csv", "jsonl", "xlsx", "sqlite", "duckdb"
ALL = {TEXT, JSON, SHEET, SQL, FLAT}


def arrow(kind, make):
    return lambda k: pd.arrays.ArrowExtensionArray(pa.array(list(map(make, k.tolist())), kind))


def objects(make):
    return lambda k: pd.Series(list(map(make, k.tolist())), dtype=object)


def moment(k):
    return dt.datetime(2024, 1, 1) + dt.timedelta(days=k, seconds=61 * k)


# Each type is made from whole numbers k. Parquet holds them all, and so do the formats in its set.
TYPES = {
    **{t: (lambda k, t=t: pd.array(k, t), ALL) for t in ("Int8", "UInt16", "Int32", "UInt64")},
    "float16": (lambda k: (k / 10).astype("f2"), {TEXT}),
    "float32": (lambda k: (k / 10).astype("f4"), ALL),
    "float64": (lambda k: k * 1.234, ALL),
    "nullable float": (lambda k: pd.array(k / 8, "Float64"), ALL),
    "boolean": (lambda k: pd.array(k % 2 == 0), {TEXT, JSON, SHEET, FLAT}),
    "long codes": (lambda k: pd.array(2**62 + k % 3, "Int64"), {TEXT, SQL, FLAT}),
    "longer codes": (objects(lambda k: str(4 * 10**19 + k % 3)), ALL),
    "decimal128": (arrow(pa.decimal128(9, 2), lambda k: Decimal(k) / 100), {TEXT, FLAT}),
    "decimal256": (arrow(pa.decimal256(50, 3), lambda k: Decimal(k) / 8), {TEXT}),
    "Decimal": (objects(lambda k: Decimal(k) / 100), {TEXT, SHEET, FLAT}),
    "string": (lambda k: pd.array([WORDS[j % 8] for j in k], "string"), ALL),
    "object": (objects(lambda k: WORDS[k % 8]), ALL),
    "large_string": (arrow(pa.large_string(), lambda k: f"the {k} was here"), ALL),
    "binary": (arrow(pa.binary(), lambda k: b"\xff%d" % (k % 4)), {FLAT}),
    "category": (lambda k: pd.Categorical([WORDS[j % 8] for j in k]), ALL),
    "category of numbers": (lambda k: pd.Categorical(k % 4), ALL),
    "datetime": (lambda k: pd.to_datetime(list(map(moment, k.tolist()))), ALL),
    "zoned": (
        lambda k: pd.to_datetime(list(map(moment, k.tolist())), utc=True).tz_convert("Asia/Tokyo"),
        ALL - {SHEET},
    ),
    **{
        f"timestamp[{u}]": (arrow(pa.timestamp(u), moment), {TEXT, FLAT}) for u in ("s", "ms", "ns")
    },
    "date32": (arrow(pa.date32(), lambda k: moment(k).date()), {TEXT, SHEET, FLAT}),
    "date64": (arrow(pa.date64(), lambda k: moment(k).date()), {TEXT, FLAT}),
    "time32": (arrow(pa.time32("ms"), lambda k: moment(k).time()), {TEXT, FLAT}),
    "time": (objects(lambda k: moment(k).time()), ALL),
    "timedelta": (lambda k: pd.to_timedelta(k * 7001.5, "s"), ALL),
    "duration[s]": (arrow(pa.duration("s"), lambda k: dt.timedelta(minutes=k)), {TEXT, FLAT}),
    "period": (lambda k: pd.period_range("2020Q1", periods=99, freq="Q")[k % 5], {TEXT}),
    "interval": (lambda k: pd.arrays.IntervalArray.from_arrays(k / 2, k + 1.0), set()),
    "uuid": (objects(lambda k: str(uuid.UUID(int=k % 5))), ALL),
    "null": (arrow(pa.null(), lambda k: None), {TEXT, JSON, SHEET, FLAT}),
    "vector": (objects(lambda k: [k / 2, 1.0, -k / 4]), {TEXT, JSON, FLAT}),
    "fixed list": (arrow(pa.list_(pa.float32(), 2), lambda k: [k, k / 4]), {FLAT}),
    "uneven list": (objects(lambda k: list(range(k % 5))), {TEXT, JSON, FLAT}),
    "tags": (objects(lambda k: WORDS[k % 3 : k % 7]), {TEXT, JSON, FLAT}),
    "struct": (objects(lambda k: {"n": k, "in": {"w": WORDS[k % 8]}}), {JSON, FLAT}),
    "map": (arrow(pa.map_(pa.string(), pa.int8()), lambda k: [("a", k % 3)]), {FLAT}),
}


def to_sqlite(table, path):
    with closing(sqlite3.connect(path)) as link:
        spelt = {
            name: column.astype(object).map(str, "ignore")
            for name, column in table.items()
            if name in ("timedelta", "zoned", "time")
        }
        table.assign(**spelt).to_sql("t", link, index=False)


def to_duckdb(table, path):
    with duckdb.connect(path) as link:
        link.from_arrow(pa.table(table)).create("t")


WRITERS = {
    TEXT: lambda table, path: table.to_csv(path, index=False),
    JSON: lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso"),
    SHEET: lambda table, path: table.to_excel(path, index=False),
    SQL: to_sqlite,
    FLAT: to_duckdb,
    "parquet": lambda table, path: pq.write_table(pa.table(table), path),
}


def assert_same(frame, source):
    other = entrance.read(source, "other")
    expected = entrance.read(frame, "frame")
    pooled = pool(expected, other, Roles(include=expected.columns))
    assert (list(pooled.columns), pooled.added) == (list(expected.columns), [])
    for name, column in pooled.columns.items():
        assert column.kind != "type", name
        assert name == "null" or column.missing.mean() < 0.5, name
        np.testing.assert_array_equal(*np.split(column.identities(), 2), f"{name} from {source}")


@settings(max_examples=8)
@example(seed=0, names=set(TYPES))
@given(
    seed=st.integers(0, 999), names=st.sets(st.sampled_from(sorted(TYPES)), min_size=1, max_size=9)
)
def test_every_type_from_every_source(tmp_path_factory, seed, names):
    rng, root = np.random.default_rng(seed), tmp_path_factory.mktemp("sources")
    frame = pd.DataFrame({"row": np.arange(ROWS)})
    for name in sorted(names):
        column = pd.Series(TYPES[name][0](rng.integers(99, size=ROWS)))
        frame[name] = column if name == "fixed list" else column.where(rng.random(ROWS) > 0.1, None)
    assert_same(frame, pa.table(frame))
    for suffix, write in WRITERS.items():
        held = frame[["row", *(n for n in sorted(names) if suffix in {"parquet", *TYPES[n][1]})]]
        write(held, root / f"whole.{suffix}")
        assert_same(held, root / f"whole.{suffix}")
        (folder := root / suffix).mkdir()
        for place, rows in enumerate([slice(1), slice(1, 25), slice(25, None)]):
            write(held[rows].reset_index(drop=True), folder / f"{place}.{suffix}")
        assert_same(held, folder)
    plain = frame[
        ["row", *(name for name in sorted(names) if FLAT in TYPES[name][1] and name != "map")]
    ]
    assert_same(plain, pl.from_arrow(pa.table(plain)))


@pytest.mark.parametrize(
    "kind", [pa.string_view(), pa.binary_view(), pa.dictionary(pa.int8(), pa.string()), pa.json_()]
)
def test_arrows_other_layouts_of_strings(kind):
    words = pa.array(["NA", None, "b"] * 20)
    assert_same({"x": words}, pa.table({"x": words.cast(kind)}))
    assert_same({"x": words}, pa.table({"x": pa.compute.run_end_encode(words)}))
