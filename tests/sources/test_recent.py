"""A night reads only the recent periods of a source, and gets every row of those."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from time import sleep

import adbc_driver_postgresql.dbapi as adbc
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st

import gramless as gl
from gramless.columns.calendar import Calendar
from gramless.common import secrets
from gramless.inference.check import recent
from gramless.sources import entrance
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset

TIMES = pd.Series(pd.date_range("2025-12-01", periods=40 * 24, freq="h", unit="us"))
FIRST = pd.Timestamp("2026-01-02")
SECONDS = TIMES.astype("int64") // 10**6
ODD = 'when"; DROP TABLE t; --'
# Each way to store the times comes with whether a filter can be sure that a row is old.
STORED = {
    "date": (TIMES.dt.date, True),
    "timestamp": (TIMES, True),
    "instant": (TIMES.dt.tz_localize("UTC"), True),
    "iso": (TIMES.dt.strftime("%Y-%m-%dT%H:%M:%S"), True),
    "offset": (TIMES.dt.strftime("%Y-%m-%d %H:%M:%S-11:00"), True),
    "code": (TIMES.dt.strftime("%Y%m%d").astype(int), True),
    "hours": (TIMES.dt.strftime("%Y%m%d%H").astype(int), True),
    "seconds": (SECONDS, True),
    "milliseconds": (SECONDS * 1000, True),
    "serial": (SECONDS / 86_400 + 25_569, True),
    ODD: (TIMES, True),
    "year": (TIMES.dt.year, True),
    "month": (TIMES.dt.month, True),
    "day": (TIMES.dt.day, True),
    "day_as_text": (TIMES.dt.day.astype(str), False),
    "dmy": (TIMES.dt.strftime("%d-%m-%Y"), False),
    "mdy": (TIMES.dt.strftime("%m/%d/%Y %H:%M"), False),
}
TABLE = pd.DataFrame({"row": TIMES.index} | {name: own for name, (own, _) in STORED.items()})
DATED = TABLE[["row"]].assign(at=TIMES)
IN_PARTS = [["year", "month", "day"], ["year", "month", "day_as_text"]]
COLUMNS = [*([name] for name in STORED if name not in {*IN_PARTS[0], *IN_PARTS[1]}), *IN_PARTS]


def execute(url, *statements, **tables):
    with adbc.connect(secrets.well_formed(url), autocommit=True) as link, link.cursor() as cursor:
        for name, table in tables.items():
            cursor.adbc_ingest(name, pa.table(table), mode="replace", db_schema_name="nightly")
        for statement in statements:
            cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="module")
def server(postgres):
    """A database of its own, as other tests count the tables of theirs."""
    execute(postgres, "CREATE DATABASE nights")
    execute(url := postgres.removesuffix("postgres") + "nights", "CREATE SCHEMA nightly")
    execute(url, "ALTER DATABASE nights SET search_path = nightly")
    return url


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def database(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("recent") / "shop.db"
    if request.param == "sqlite":
        with closing(sqlite3.connect(path)) as link:
            TABLE.to_sql("t", link, index=False)
    elif request.param == "duckdb":
        with duckdb.connect(path) as link:
            link.from_arrow(pa.table(TABLE)).create("t")
    else:
        execute(path := request.getfixturevalue("server"), t=TABLE)
    return str(path)


def after_the_cutoff(address, time, timezone=None, **choice):
    calendar = Calendar("day", time, timezone)
    cutoff = recent.cutoff_at(calendar, int(calendar.period_of(FIRST.timestamp())), ReadOptions())
    return entrance.read(str(address), "t", ReadOptions(cutoff=cutoff, **choice))


def numbers(rows):
    return sorted(map(int, rows.columns["row"].to_pylist()))


@pytest.mark.parametrize("time", COLUMNS, ids=",".join)
def test_a_database_gives_every_recent_row_and_few_others(database, time):
    found = numbers(after_the_cutoff(database, time, table_name="t"))
    assert found == list(TIMES.index[found[0] :])
    if STORED[time[-1]][1]:
        assert FIRST - pd.Timedelta(days=1) <= TIMES[found[0]] <= FIRST
    else:
        assert found[0] == 0


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles"])
@pytest.mark.parametrize("name", ["timestamp", "instant", "offset", "seconds"])
def test_a_day_is_whole_in_any_zone(database, name, zone):
    query = f'SELECT "row", "{name}" AS "At" FROM t -- all\n;'
    found = numbers(after_the_cutoff(database, ["at"], zone, query=query))
    instants = TIMES.dt.tz_localize("UTC") + pd.Timedelta(hours=11 * (name == "offset"))
    local = TIMES if name == "timestamp" else instants.dt.tz_convert(zone).dt.tz_localize(None)
    assert set(TIMES.index[local >= FIRST]) <= set(found)
    assert len(found) <= (local >= FIRST).sum() + 48


@pytest.mark.parametrize(("old", "new"), [("iso", "mdy"), ("milliseconds", "seconds")])
def test_rows_whose_times_have_a_new_spelling_are_read(database, old, new):
    query = f'SELECT "row", CASE WHEN "row" < 900 THEN {old} ELSE {new} END AS at FROM t'
    found = numbers(after_the_cutoff(database, ["at"], query=query))
    assert found[-60:] == list(range(900, 960))
    assert len(found) < 300


def test_a_night_on_postgres_reads_a_nights_rows(server, run):
    """The server counts the rows that it takes from a table of 100 days with 200 rows each."""
    day = "timestamptz '2026-01-01 12:00Z' + k / 200 * interval '1 day' AS at, k % 7 AS items, k"
    rows = f"SELECT {day} FROM generate_series({{}}, {{}}) AS k"
    execute(server, f"CREATE TABLE orders AS {rows.format(0, 19_999)}")
    execute(server, "CREATE INDEX ON orders (at)", "ANALYZE orders")
    Path("gramless.toml").write_text(f'[tables.orders]\nsource = "{server}"\ntime = "at"')

    def rows_taken():
        """A session hands in its counts as it ends, which is a moment after its client has left."""
        others = (
            "SELECT 1 FROM pg_stat_activity WHERE datname = 'nights' AND pid != pg_backend_pid()"
        )
        while execute(server, others):
            sleep(0.01)
        count = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables"
        return execute(server, f"{count} WHERE relname = 'orders'")[0][0]

    start = rows_taken()
    assert run("check", "--as-of=2026-04-11T06:00")[0] == 0
    assert (before := rows_taken()) - start >= 20_000
    execute(server, f"INSERT INTO orders {rows.format(20_000, 20_199)}")
    code, out, err = run("check", "--as-of=2026-04-12T06:00", "--json")
    assert (code, json.loads(out)["tables"]["orders"]["periods"][-1]["rows"]) == (0, 200)
    # These are the new day, three days of look back and the control. Planning takes a few more.
    assert 5 * 200 <= rows_taken() - before <= 5 * 200 + 10
    assert "s3cr" not in out + err


LAYOUTS = {
    "day=%Y-%m-%d/part-0.csv": (["day"], 10),
    "year=%Y/month=%-m/day=%-d/part-0.csv": (["year", "month", "day"], 10),
    "sales_%Y%m%d.csv": ([], 10),
    "%Y/%m/%d/part-0a201903f.csv": (["at"], 10),
    "%Y-%m/rows.csv": (["at"], 10),
    "week %W.csv": (["at"], 40),
}


def write(folder, names, table=DATED):
    for name, rows in table.groupby(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        rows.to_csv(folder / name, index=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folder_gives_every_recent_row_and_few_others(tmp_path, layout):
    time, most_days = LAYOUTS[layout]
    write(tmp_path, TIMES.dt.strftime(layout.replace("%-", "%")).str.replace("=0", "="))
    found = numbers(after_the_cutoff(tmp_path, time))
    assert set(TIMES.index[TIMES >= FIRST]) <= set(found)
    assert len(found) <= 24 * most_days


def test_only_the_recent_partitions_of_a_delta_table_are_read(tmp_path):
    write_deltalake(tmp_path, pa.table(TABLE[["row", "date"]]), partition_by="date")
    found = numbers(after_the_cutoff(tmp_path, ["date"]))
    assert found == list(TIMES.index[FIRST - pd.Timedelta(days=1) <= TIMES])


@pytest.fixture(scope="module")
def state():
    return gl.history(DATED[:-24], "at")._state


def night(address, state, first=FIRST):
    period = int(state.calendar.period_of(first.timestamp()))
    rows, _ = recent.read(str(address), ReadOptions(), state, period, "auto")
    return numbers(entrance.read(rows, "t")), Dataset.of(rows).is_excerpt


@settings(max_examples=10)
@given(day=st.integers(0, 39), days_a_file=st.integers(1, 9), delay=st.integers(-3, 3))
def test_a_night_gets_just_its_periods_however_files_are_dated(
    tmp_path_factory, state, day, days_a_file, delay
):
    dates = TIMES.dt.floor(f"{days_a_file}D") + pd.Timedelta(days=delay)
    write(folder := tmp_path_factory.mktemp("files"), dates.dt.strftime("%Y-%m-%d.csv"))
    assert night(folder, state, TIMES[24 * day]) == (list(TIMES.index[24 * day :]), True)


def test_a_folder_that_is_dated_by_another_column_is_read_whole(tmp_path, state):
    joined = np.random.default_rng(0).permutation(TIMES.dt.strftime("joined=2025-%m-0%w/0.csv"))
    write(tmp_path, pd.Series(joined).str.replace("-00", "-07"))
    assert night(tmp_path, state) == (list(TIMES.index[TIMES >= FIRST]), True)


@pytest.mark.parametrize("layout", ["all.csv", "day=%Y-%m-%d/0.csv"])
def test_old_rows_without_a_time_do_not_count_among_the_recent(tmp_path, state, layout):
    rows = TABLE[["row"]].assign(at=TIMES.where(TIMES.dt.hour != 3))
    names = TIMES.dt.strftime(layout)
    names[3] = layout.replace("%Y-%m-%d", "__HIVE_DEFAULT_PARTITION__")
    write(tmp_path, names, rows)
    recent_rows = rows[TIMES >= FIRST]
    if layout == "all.csv":
        assert night(tmp_path / layout, state) == (list(recent_rows.dropna().row), True)
    else:
        next(tmp_path.glob("day=2025-12-05/*")).write_bytes(b"\xff")  # It mustn't be read.
        assert night(tmp_path, state) == (list(recent_rows.row), True)


def test_a_file_of_new_and_late_rows_does_not_stand_for_whole_periods(tmp_path, state):
    rows = [5, 750, 751, 800, *range(936, 960)]
    DATED.loc[rows].to_csv(tmp_path / "today.csv", index=False)
    assert night(tmp_path / "today.csv", state) == (rows, False)
