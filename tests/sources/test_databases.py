"""SQLite, DuckDB and PostgreSQL give the rows that were put in, and are never written to."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import adbc_driver_postgresql.dbapi as adbc
import duckdb
import numpy as np
import pyarrow as pa
import pytest
from support import PASSWORD, assert_alike, columns_of, customers

import gramless as gl
from gramless import _secrets
from gramless.sources import entrance, partitions
from gramless.sources.options import ReadOptions

RNG = np.random.default_rng(0)
TABLES = {"January": customers(RNG, 400), "may": customers(RNG, 400).eval("age = age + 9")}


def execute(url, *statements):
    with adbc.connect(_secrets.escaped(url), autocommit=True) as link, link.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request, tmp_path):
    """Its name says nothing of which program wrote it."""
    path = tmp_path / "shop #1.db"
    if request.param == "postgres":
        path = request.getfixturevalue("postgres")
    for name, table in TABLES.items():
        if request.param == "sqlite":
            with closing(sqlite3.connect(path)) as link:
                table.to_sql(name, link, index=False)
        elif request.param == "duckdb":
            with duckdb.connect(path) as link:
                link.from_arrow(pa.table(table)).create(name)
        else:
            with (
                adbc.connect(_secrets.escaped(path), autocommit=True) as link,
                link.cursor() as cursor,
            ):
                cursor.adbc_ingest(name, pa.table(table), mode="replace")
    return str(path)


def test_a_table_or_a_query_gives_the_frames_answer(database):
    expected = gl.compare(*TABLES.values(), rng=0)
    by_name = gl.compare(database, database, table_name=("january", "may"), rng=0)
    by_query = gl.compare(TABLES["January"], database, query="SELECT * FROM may -- all\n;", rng=0)
    assert by_name.statistic == by_query.statistic == expected.statistic
    assert by_name.changed_columns == ["age"]


def test_a_large_result_is_spooled_once_and_then_deleted(database, monkeypatch, tmp_path):
    monkeypatch.setattr(partitions, "_UNSPOOLED_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    source = entrance.open_source(database, "t", ReadOptions(table_name="may"))
    assert list(tmp_path.glob("gramless-*/*"))
    assert gl.compare(TABLES["may"], source, rng=0).pvalue > 0.9
    del source
    assert not list(tmp_path.glob("gramless-*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "has the tables 'January', 'may'"),
        (["--table", "mai"], "Did you mean 'may'"),
        (["--table", "may; DROP TABLE may"], "not a table"),
        (["--query", "SELECT nothing FROM may"], "nothing"),
        (["--query", "SELECT * FROM may WHERE age < 0"], "has 0 row"),
        (["--query", "DELETE FROM may"], "can't be read"),
        (["--query", "SELECT 1) AS a; DELETE FROM may; SELECT * FROM (SELECT 1"], "can't be read"),
        (["--query", "SELECT 1", "--table", "may"], "--table or --query"),
    ],
)
def test_trouble_is_one_line_and_changes_no_row(run, database, options, message):
    code, out, err = run("depend", database, *options)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert "s3cr" not in err
    assert len(entrance.read(database, "t", ReadOptions(table_name="may"))) == 400


def test_every_command_reads_a_database_and_keeps_its_password(run, database):
    may = database, "--table", "may"
    runs = [
        run("compare", "before.csv", *may, "--json", "--report", "compare.html"),
        run("depend", *may, "--report", "depend.html"),
        run("cause", *may, "income", "spend", "--json"),
        run("fit", *may, "--target", "age", "-o", "model", "--report", "fit.html"),
        run("predict", "model", *may),
        run("embed", *may),
        run("monitor", *may, "before.csv", "--state", "state"),
        run("monitor", "before.csv", *may, "--state", "other state", "--json"),
        run("monitor", "before.csv", *may, "--state", "other state"),
        run("compare", "before.csv", "same.csv", database),
    ]
    assert [code for code, _, _ in runs] == [1, 0, 0, 0, 0, 0, 1, 1, 0, 2]
    assert "watched already" in runs[-2][2]
    written = [path.read_bytes() for path in Path().iterdir()]
    assert not any(b"s3cr" in content for content in [json.dumps(runs).encode(), *written])


def test_sqlite_cells_of_mixed_types_are_all_read(tmp_path):
    cells = [None] * 70_000 + [1, 2.5, "3"] * 100
    with closing(sqlite3.connect(tmp_path / "t.sqlite")) as link, link:
        link.execute("CREATE TABLE t (x)")
        link.executemany("INSERT INTO t VALUES (?)", zip(cells))
    found = columns_of(entrance.read(tmp_path / "t.sqlite", "t"))["x"].values
    np.testing.assert_array_equal(found, np.array(cells, float))


def test_the_types_of_postgres(postgres):
    execute(postgres, "CREATE SCHEMA own", "CREATE TYPE own.mood AS ENUM ('sad', 'ok')")
    query = """SELECT 1.234::numeric AS price, 40012200000000000001::numeric AS code,
        'ok'::own.mood AS mood, '10.0.0.1'::inet AS host, '1 day 2 hours'::interval AS wait,
        '0b6f1c2e-0000-4000-8000-000000000000'::uuid AS key, '9999-12-31'::date AS day,
        '1970-01-01 02:00+02'::timestamptz AS moment, ARRAY[1.5, 2]::numeric[] AS pair,
        ARRAY['a', 'b'] AS tags, '{"a": 1}'::jsonb AS doc, 'NA' AS region, 2.5::money AS cost"""
    table = entrance.read(postgres, "t", ReadOptions(query=query))
    shown = {name: column.show(0) for name, column in columns_of(table).items()}
    assert table.columns["code"].to_pylist() == ["40012200000000000001"]
    assert shown | {"code": ""} == {
        "price": "1.234", "code": "", "mood": "ok", "host": "10.0.0.1/32", "wait": "1 day, 2:00:00",
        "key": "0b6f1c2e-0000-4000-8000-000000000000", "day": "9999-12-31", "moment": "1970-01-01",
        "pair": "[1.5, 2, …]", "tags": "[a, b]", "doc": '{"a": 1}', "region": "NA", "cost": "2.5",
    }  # fmt: skip


def test_a_function_cant_write_to_postgres(postgres):
    execute(postgres, "CREATE SEQUENCE IF NOT EXISTS counter")
    with pytest.raises(gl.InputError, match="read-only"):
        gl.dependence(postgres, query="SELECT nextval('counter')")


@pytest.mark.parametrize(
    "url",
    [
        f"postgresql://ana:{PASSWORD}@127.0.0.1:1/shop",
        f"postgres+psycopg2://ana@127.0.0.1:1/shop?password={PASSWORD}",
        f"postgresql://ana:{PASSWORD}@127.0.0.1:1/shop?nonsense=1",
        f"mysql://ana:{PASSWORD}@127.0.0.1:1/shop",
        f"host=127.0.0.1 password={PASSWORD}",
    ],
)
def test_a_refused_connection_is_one_line_without_the_password(run, url):
    code, _, err = run("compare", url, "same.csv")
    assert (code, err.count("\n"), "can't be read" in err) == (2, 1, True)
    assert "s3cr" not in err
    assert "w#rd" not in err


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    code, _, err = run("depend", f"postgresql://ana:{PASSWORD}@127.0.0.1:1/shop")
    assert (code, "'postgres' extra" in err, "s3cr" in err) == (2, True, False)


def test_a_database_of_one_table_needs_no_name(tmp_path):
    with duckdb.connect(tmp_path / "one.duckdb") as link:
        link.from_arrow(pa.table(TABLES["may"])).create("may")
    assert_alike(TABLES["may"], tmp_path / "one.duckdb")
