"""SQLite, DuckDB and PostgreSQL give the rows that were put in, and are never written to."""

import json
import os
import sqlite3
import subprocess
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
from gramless.common import secrets
from gramless.sources import entrance, partitions
from gramless.sources.options import ReadOptions

RNG = np.random.default_rng(0)
TABLES = {"January": customers(RNG, 400), "may": customers(RNG, 400).eval("age = age + 9")}


def execute(url, *statements):
    with adbc.connect(secrets.well_formed(url), autocommit=True) as link, link.cursor() as cursor:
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
                adbc.connect(secrets.well_formed(path), autocommit=True) as link,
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
        "price": "1.234", "code": "", "mood": "ok", "host": "10.0.0.1", "wait": "1 day, 2:00:00",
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


# A value of each type, from the number i of the row.
POSTGRES_TYPES = {
    "boolean": "i % 3 = 0",
    "never true": "false",
    "smallint": "(i % 7)::smallint",
    "bigint": "i * 7919::bigint % 101",
    "real": "(i % 50 / 7.0)::real",
    "double": "sqrt(i)",
    "numeric": "round(i / 7.0, 3)",
    "money": "(i * 12.25 - 900)::money",
    "a domain over money": "(i * 12.25)::price",
    "a domain over a domain": "(i * 12.25)::net_price",
    "text": "(ARRAY['NA', 'EU', 'a,b', 'say \"hi\"'])[i % 4 + 1]",
    "digits as text": "lpad((i % 60)::text, 5, '0')::varchar(9)",
    "char": "(ARRAY['a', 'bc'])[i % 2 + 1]::char(4)",
    "enum": "(ARRAY['low', 'high'])[i % 2 + 1]::level",
    "uuid": "md5((i % 9)::text)::uuid",
    "inet": "('10.0.0.' || i % 9)::inet",
    "cidr": "('10.0.' || i % 9 || '.0/24')::cidr",
    "bytea": "decode(md5((i % 9)::text), 'hex')",
    "bits": "(i % 4)::bit(3)",
    "date": "date '2026-01-01' + i",
    "open-ended date": "CASE WHEN i % 2 = 0 THEN date 'infinity' ELSE date '2026-01-01' + i END",
    "timestamp": "timestamp '2026-01-01' + i * interval '1.5 s'",
    "timestamptz": "timestamptz '2026-01-01 00:00+02' + i * interval '1 hour'",
    "time": "time '08:00' + i * interval '1 minute'",
    "timetz": "timetz '08:00+02' + i * interval '1 minute'",
    "interval": "i * interval '17 minutes'",
    "interval with months": "i % 30 * interval '1 month' + i % 3 * interval '1 day 1 hour'",
    "interval with negative days": "i % 9 * interval '-1 day' + (i % 5 - 2) * interval '1 hour'",
    "integer[]": "ARRAY[i, i % 5]",
    "real[]": "ARRAY[i / 7.0, i / 3.0]::real[]",
    "uneven numeric[]": "array_fill(i / 4.0, ARRAY[i % 3])",
    "text[]": "ARRAY['a b', 'c' || i % 3, NULL]",
    "boolean[]": "ARRAY[i % 2 = 0]",
    "uuid[]": "ARRAY[md5((i % 3)::text)::uuid]",
    "jsonb": "jsonb_build_object('a', i % 4)",
    "jsonb[]": "ARRAY[jsonb_build_object('a', i % 4)]",
    "composite": "ROW(i % 3, NULL)::pair",
    "range": "int4range(i % 3, 5)",
    "point": "point(i % 3, 1)",
}


@pytest.fixture(scope="session")
def own_types(postgres):
    execute(
        postgres,
        "CREATE DOMAIN price AS money",
        "CREATE DOMAIN net_price AS price",
        "CREATE TYPE level AS ENUM ('low', 'high')",
        "CREATE TYPE pair AS (a int, b text)",
    )
    return postgres


@pytest.mark.parametrize("value", POSTGRES_TYPES.values(), ids=POSTGRES_TYPES)
def test_a_postgres_table_is_identical_to_its_own_export(own_types, tmp_path, value):
    query = f"""SELECT sqrt(i) AS other, CASE WHEN i % 11 > 0 THEN {value} END AS x
        FROM generate_series(1, 300) AS i"""
    copy = f"COPY ({query}) TO STDOUT WITH CSV HEADER"
    command = ["psql", secrets.well_formed(own_types), "-c", copy, "-o", tmp_path / "t.csv"]
    subprocess.run(command, check=True)
    found = assert_alike(own_types, tmp_path / "t.csv", query=query)
    assert (found.overlap.identical, found.reject) == (300, False)


def test_postgres_infinite_dates_are_the_ends_of_the_calendar(postgres):
    query = "SELECT 'infinity'::timestamptz AS a, '-infinity'::date AS b, NULL::date AS c"
    a, b, c = columns_of(entrance.read(postgres, "t", ReadOptions(query=query))).values()
    assert (a.show(0), b.show(0), c.missing.all()) == ("9999-12-31", "0001-01-01", True)


def test_a_column_may_have_the_name_of_one_of_the_readers_own_aliases(postgres):
    query = "SELECT 1 AS p, 2 AS q, 3 AS one"
    assert list(entrance.read(postgres, "t", ReadOptions(query=query)).columns) == ["p", "q", "one"]


def test_a_materialized_view_is_a_table(postgres):
    execute(postgres, "CREATE SCHEMA m", "CREATE MATERIALIZED VIEW m.v AS SELECT 7 AS x")
    assert entrance.read(postgres, "t", ReadOptions(table_name="m.v")).columns["x"][0].as_py() == 7


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://db/shop?password=S&user=ana@corp.example",
        "postgresql://ana:S@db/shop?application_name=job@ci",
        "postgresql://ana:S%40x@db:5432,other:5433/sh@p",
        "postgresql://db:5432/shop?password=ab&cd",
    ],
)
def test_the_driver_gets_the_url_as_it_was_typed(monkeypatch, url):
    def connect(address):
        raise OSError("as typed" if address == url else "changed")

    monkeypatch.setattr(adbc, "connect", connect)
    with pytest.raises(gl.InputError, match="as typed"):
        entrance.read(url, "t")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://127.0.0.1:1/shop?password=hunter&gatherer",
        "postgresql://127.0.0.1:1/shop?password=hunter&gatherer=1&user=ana",
        "postgresql://127.0.0.1:1/shop?password=hunter%zgatherer",
        "postgresql://127.0.0.1:1?password=hunter&user=ana@127.0.0.1",
        "postgresql://ana:hunter?gatherer@127.0.0.1:1/shop",
        "postgresql://ana:hunter@gatherer@127.0.0.1:1/shop",
        "ana:hunter/gatherer@127.0.0.1:1/shop",
        "ana:/hunter@127.0.0.1:1/shop",
        'postgresql://127.0.0.1:1/shop?password=gatherer"hunter%zz',
        'postgresql://127.0.0.1:1/shop?password=ab&gatherer"hunter',
    ],
)
def test_no_part_of_a_password_is_shown_wherever_its_url_is_given(run, url):
    for command in (
        ["compare", url, "same.csv"],
        ["predict", url, "same.csv"],
        ["history", "same.csv", f"--state={url}"],
        ["compare", "same.csv", "same.csv", "--config", url],
    ):
        code, out, err = run(*command)
        assert code == 2
        assert "hunter" not in out + err
        assert "gatherer" not in out + err


def test_duckdb_is_read_while_this_process_has_it_open(tmp_path):
    with duckdb.connect(path := tmp_path / "open.duckdb") as link:
        link.execute("CREATE TABLE t AS SELECT union_value(n := 7)::UNION(n INT, s TEXT) AS u")
        assert entrance.read(path, "t").columns["u"].to_pylist() == ["7"]
        for query in "SELECT 1) AS a; COMMIT; DELETE FROM t; FROM (SELECT 1", "SELECT interrupted":
            with pytest.raises(gl.InputError, match="can't be read"):
                entrance.read(path, "t", ReadOptions(query=query))
        assert link.execute("SELECT count(*) FROM t").fetchall() == [(1,)]


def test_duckdbs_instants_fall_on_the_same_day_on_every_machine(tmp_path):
    with duckdb.connect(tmp_path / "t.duckdb") as link:
        link.execute("CREATE TABLE t AS SELECT TIMESTAMPTZ '2026-01-05 01:00:00+00' AS at, 1 AS x")
    code = "import gramless as gl; print(gl.history('t.duckdb', 'at').periods[0].start.date())"
    environment = os.environ | {"TZ": "America/New_York"}
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert found.decode().strip() == "2026-01-05"


def test_the_types_that_duckdb_writes_to_parquet(tmp_path):
    cells = """INTERVAL '1 month 2 days 3 seconds' AS wait, 'infinity'::TIMESTAMP AS until,
        ['0b6f1c2e-0000-4000-8000-000000000000'::UUID] AS keys, ['{}'::JSON] AS docs"""
    duckdb.execute(f"COPY (SELECT {cells}) TO '{tmp_path}/t.parquet'")
    columns = columns_of(entrance.read(tmp_path / "t.parquet", "t"))
    assert {name: column.show(0) for name, column in columns.items()} == {
        "wait": "32 days, 0:00:03",
        "until": "9999-12-31",
        "keys": "[0b6f1c2e-0000-4000-8000-000000000000]",
        "docs": "[{}]",
    }
