"""Where the time of a row comes from, and which period it falls in."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import dated, on

import gramless as gl


def counts(found):
    return {period.start: period.rows for period in found.periods if period.rows}


@given(
    st.integers(0, 999),
    st.sampled_from(["hour", "day", "week", "month"]),
    st.sampled_from([None, "America/New_York", "Asia/Kolkata"]),
)
def test_rows_fall_in_the_periods_that_pandas_gives(seed, every, zone):
    rng, span = np.random.default_rng(seed), {"hour": 1, "day": 9, "week": 60, "month": 200}[every]
    times = pd.Series(
        pd.to_datetime(
            rng.integers(10**9) + rng.integers(0, span * 86_400, 900), unit="s", utc=True
        )
    )
    local = times.dt.tz_convert(zone or "UTC").dt.tz_localize(None)
    expected = local.dt.to_period({"hour": "h"}.get(every, every[0].upper())).dt.start_time
    found = gl.history({"time": times}, "time", every, timezone=zone)
    assert counts(found) == expected.value_counts().to_dict()


FORMS = {
    "ISO": lambda t: t.dt.strftime("%Y-%m-%dT%H:%M:%S"),
    "offset": lambda t: t.dt.strftime("%Y-%m-%d %H:%M:%S+09:00"),
    "day first": lambda t: t.dt.strftime("%d/%m/%Y"),
    "code": lambda t: t.dt.strftime("%Y%m%d").astype(int),
    "seconds": lambda t: t.astype("M8[s]").astype(int),
    "milliseconds": lambda t: t.astype("M8[ms]").astype(int),
    "date": lambda t: t.dt.date,
}


@pytest.mark.parametrize("form", FORMS)
def test_times_are_read_as_people_write_them(form, tmp_path):
    table = dated(days=12, rows=20)
    table.assign(time=FORMS[form](table.time)).to_csv(tmp_path / "t.csv", index=False)
    assert counts(gl.history(tmp_path / "t.csv", "time")) == counts(gl.history(table, "time"))


def test_a_column_an_index_a_partition_and_file_names_agree(tmp_path):
    table = dated(days=30, rows=60)
    table = table.assign(
        time=table.time.dt.normalize(), age=table.age.mask(on(table, "2026-01-30"))
    )
    for day, rows in table.groupby("time"):
        for path in f"files/sales_{day:%Y%m%d}.parquet", f"parts/time={day:%Y-%m-%d}/0.parquet":
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            rows.drop(columns="time").to_parquet(tmp_path / path, index=False)
    expected = gl.history(table, "time").periods
    assert sum(bool(period.unusual) for period in expected) == 1
    assert gl.history(table.set_index("time"), "time").periods == expected
    assert gl.history(tmp_path / "parts", "time").periods == expected
    assert gl.history(tmp_path / "files").periods == expected


@pytest.mark.parametrize(("start", "change"), [("2026-03-02", -1), ("2026-09-28", 1)])
@pytest.mark.parametrize("every", ["hour", "day"])
@pytest.mark.parametrize("naive", [False, True])
def test_a_change_of_the_clock_is_no_incident(start, change, every, naive):
    times = pd.Series(pd.date_range(start, periods=30 * 24 * 30, freq="2min", tz="Europe/Berlin"))
    table = {"time": times.dt.tz_localize(None) if naive else times, "id": range(len(times))}
    found = gl.history(table, "time", every, timezone="Europe/Berlin" if naive else None)
    assert found.incidents == []
    if every == "day":
        assert [p.rows for p in found.periods[:-1] if p.rows != 720] == [720 + 30 * change]


def test_a_missing_hour_is_found_beside_the_pattern_of_the_day():
    hours = pd.date_range("2026-01-05", periods=14 * 24, freq="h")
    times = hours.repeat(np.where(hours.hour < 6, 0, 50) * (hours != "2026-01-17 14:00"))
    found = gl.history({"time": times}, "time", "hour")
    assert [one.start for one in found.incidents] == [datetime(2026, 1, 17, 14)]


def test_a_short_month_is_no_incident():
    times = pd.date_range("2023-01-01", "2026-04-01", freq="10min", inclusive="left")
    found = gl.history({"time": times}, "time", "month")
    assert (found.incidents, found.periods[-1].status) == ([], "ordinary")


def test_unfinished_ends_are_not_judged_until_they_are_over():
    table = dated()
    cut = table[table.time.between("2026-01-05 15:00", "2026-02-10 11:00")]
    found = gl.history(cut, "time")
    assert [found.periods[k].status for k in (0, -1)] == ["unfinished"] * 2
    assert (found.incidents, "looks unfinished" in found.notices[0]) == ([], True)
    found.update(table[on(table, "2026-02-11")])
    assert [(p.unusual, p.new) for p in found.periods[-2:]] == [(True, True), (False, True)]


def test_today_is_unfinished_if_only_dates_are_known():
    days = pd.date_range(end=pd.Timestamp.now().normalize(), periods=30).repeat([100] * 29 + [30])
    found = gl.history({"time": days}, "time")
    assert (found.incidents, found.periods[-1].status) == ([], "unfinished")


def test_an_unfinished_week_of_dates_is_not_judged():
    found = gl.history(
        {"time": pd.date_range("2026-01-05", periods=7 * 20 + 5).repeat(40)}, "time", "week"
    )
    assert (found.incidents, found.periods[-1].status) == ([], "unfinished")


def test_rows_with_no_time_or_a_wrong_one_are_counted():
    table = dated(days=25)
    table.loc[:4, "time"] = pd.to_datetime([None, None, "1970-01-01", "1970-01-01", "2099-12-31"])
    found = gl.history(table, "time")
    assert len(found.periods) == 25
    assert [notice[:17] for notice in found.notices] == ["2 row(s) of table", "3 row(s) are left"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time": "tme"}, "Did you mean 'time'"),
        ({"time": "plan"}, "holds no dates"),
        ({"time": "income"}, "which are not dates"),
        ({"time": None}, "Name the column of times"),
        ({"every": "year"}, "hour, day, week or month"),
        ({"timezone": "Berlin"}, "such as Europe/Berlin"),
        ({"alarm_rate": 5}, "alarm_rate must"),
        ({"alarm_rate": 0.9}, "alarm_rate must"),
        ({"expect": "Christmas"}, "needs a date"),
        ({"exclude": ["agee"]}, "Did you mean 'age'"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(gl.InputError, match=message):
        gl.history(dated(days=3), **{"time": "time", **arguments})


def test_limits_of_size_are_refused():
    with pytest.raises(gl.InputError, match="can hold 20,000"):
        gl.history({"time": pd.date_range("2020", periods=30_000, freq="h")}, "time", "hour")
    wide = {f"c{k}": [1.0] for k in range(1200)} | {"time": ["2026-01-01"]}
    with pytest.raises(gl.InputError, match="can follow 1,000"):
        gl.history(wide, "time")
