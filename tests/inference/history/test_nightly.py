"""A history that is saved, and gets its rows a few at a time."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import dated, on

import gramless as gl
from gramless.inference.history import storage

DAY = "2026-02-02"
STORED = Path(__file__).with_name("version_1.history")


@pytest.fixture(scope="module")
def clean():
    return dated(days=33, rows=100)


@pytest.fixture(scope="module")
def broken(clean):
    return clean.assign(income=clean.income.mask(on(clean, DAY), 100 * clean.income))


def assert_same(found, expected):
    assert (found.periods, found.incidents) == (expected.periods, expected.incidents)


def assert_corrected(found, expected):
    """The periods are as if the rows had been right at once, but the incident stays on record."""
    assert found.periods == expected.periods
    assert [(str(one.start.date()), one.status, one.corrected) for one in found.incidents] == [
        (DAY, "resolved", True)
    ]


def new(found):
    return [str(period.start.date()) for period in found.periods if period.new]


def test_night_by_night_is_one_run(broken, tmp_path):
    gl.history(broken[broken.time < "2026-01-24"], "time").save(tmp_path / "state")
    for day in pd.date_range("2026-01-24", "2026-02-06"):
        found = gl.History.load(tmp_path / "state").update(broken[on(broken, day)])
        assert new(found) == [str(day.date())]
        assert found.to_dict()["alarm"] == (day == pd.Timestamp(DAY))
        found.save(tmp_path / "state")
    assert_same(found, gl.history(broken, "time"))


def test_rows_that_come_again_change_nothing(broken):
    found = gl.history(broken, "time")
    for rows in broken, broken[on(broken, DAY)][::-1], broken[broken.time > f"{DAY} 12:00"]:
        assert new(found.update(rows)) == []
        assert_same(found, gl.history(broken, "time"))


def test_a_late_period_fills_its_gap(clean):
    found = gl.history(clean[~on(clean, DAY)], "time")
    assert [one.summary for one in found.incidents] == ["no rows (usually 100)"]
    assert new(found.update(clean[on(clean, DAY)])) == [DAY]
    assert_corrected(found, gl.history(clean, "time"))


@pytest.mark.parametrize("dates_only", [False, True])
@pytest.mark.parametrize("fault", ["values", "repeats", "half"])
def test_a_corrected_period_replaces_the_old_one(clean, fault, dates_only):
    clean = clean.assign(time=clean.time.dt.normalize()) if dates_only else clean
    day = clean[on(clean, DAY)]
    wrong = {"values": day.assign(age=0), "repeats": pd.concat([day, day]), "half": day[:40]}[fault]
    found = gl.history(pd.concat([clean[~on(clean, DAY)], wrong]), "time")
    assert len(found.incidents) == 1
    assert "a correction" in found.update(day).notices[0]
    assert_corrected(found, gl.history(clean, "time"))


@pytest.mark.parametrize("late", [2, 30])
def test_late_rows_are_added_once(clean, late):
    rows = clean[on(clean, DAY)][:late]
    found = gl.history(clean.drop(rows.index), "time").update(rows)
    assert "are added" in found.notices[0]
    assert any("aren't checked" in notice for notice in found.notices) == (late == 30)
    assert {period.rows for period in found.update(rows).periods} == {100}
    assert all(one.corrected for one in found.incidents)


def test_a_week_can_come_day_by_day():
    table = dated(days=7 * 16, rows=30)
    table.loc[table.time >= "2026-04-20", "age"] = np.nan
    found = gl.history(table[table.time < "2026-04-13"], "time", "week")
    alarms = [
        found.update(table[on(table, day)]).to_dict()["alarm"]
        for day in pd.date_range("2026-04-13", "2026-04-26")
    ]
    assert alarms == [False] * 7 + [True] * 7
    assert {period.rows for period in found.periods} == {210}


def test_a_correction_of_a_part_is_refused_and_loses_nothing(clean):
    found = gl.history(clean, "time", "week")
    with pytest.raises(gl.InputError, match="can't be corrected in part"):
        found.update(clean[on(clean, "2026-01-14")].assign(age=0))
    assert_same(found, gl.history(clean, "time", "week"))


def test_the_way_of_writing_dates_is_remembered(clean):
    written = clean.assign(time=clean.time.dt.strftime("%d/%m/%Y"))
    found = gl.history(written[clean.time < "2026-02-01"], "time")
    assert new(found.update(written[on(clean, "2026-02-01")])) == ["2026-02-01"]


def test_the_state_holds_no_rows_and_does_not_grow_with_them(tmp_path):
    sizes = []
    for rows in 3000, 30_000:
        table = dated(days=2, rows=rows)
        table["mail"] = [f"person{k}@example.org" for k in range(len(table))]
        gl.history(table, "time").save(tmp_path / "state")
        sizes.append((tmp_path / "state").stat().st_size)
        with np.load(tmp_path / "state") as stored:
            assert b"example.org" not in stored["json"].tobytes()
    assert sizes[1] < 1.3 * sizes[0]


def test_a_file_of_version_1_opens_whole_and_knows_its_rows():
    days = np.datetime64("2026-01-05") + np.arange(24).repeat(40)
    turns = np.arange(len(days))
    rows = {"day": days, "pay": turns * 37 % 101 / 4, "plan": np.array(["a", "b"])[turns % 2]}
    found = gl.History.load(STORED)
    assert [period.rows for period in found.periods] == [40] * 24 + [10]
    assert [one.summary[:20] for one in found.incidents] == ["10 rows (usually 40)"]
    assert (new(found.update(rows)), found.notices) == ([], [])


def test_a_file_of_version_4_opens_with_its_incidents_and_its_schedule():
    """It has a corrected day, an accepted unit, gaps that are open, and runs at 06:00."""
    found = gl.History.load(STORED.with_name("version_4.history"))
    assert [period.rows for period in found.periods] == [60] * 30
    assert [(one.id, one.status, one.corrected) for one in found.incidents] == [
        ("2026-01-28-income", "resolved", True),
        ("2026-01-30-income", "accepted", False),
        ("2026-02-03-age", "open", False),
    ]
    assert len(found.update(None, as_of="2026-02-05T03:00").periods) == 30
    assert found.update(None, as_of="2026-02-05T16:00").incidents[-1].id == "2026-02-04-rows"


def test_a_bad_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "cut").write_bytes(STORED.read_bytes()[:900])
    with pytest.raises(gl.InputError, match="damaged"):
        gl.History.load(tmp_path / "cut")
    found = gl.History.load(STORED)
    with monkeypatch.context() as patch:
        patch.setattr(
            storage, "_FORMAT", storage.replace(storage._FORMAT, version=storage.VERSION + 1)
        )
        found.save(tmp_path / "later")
    with pytest.raises(gl.InputError, match="Upgrade gramless"):
        gl.History.load(tmp_path / "later")


def test_a_folder_in_any_order_and_a_cluster_give_the_frames_answer(tmp_path):
    from dask import dataframe, distributed

    table = dated(days=24, rows=2500)
    table.loc[on(table, "2026-01-27"), "age"] += 20
    for part, rows in table.sample(frac=1, random_state=0).groupby(lambda k: k % 3):
        rows.to_parquet(tmp_path / f"{part}.parquet", index=False)
    expected = gl.history(table, "time")
    assert len(expected.incidents) == 1
    assert_same(gl.history(tmp_path, "time"), expected)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None):
        assert_same(gl.history(tmp_path, "time", backend="dask"), expected)
        assert_same(gl.history(dataframe.from_pandas(table, npartitions=3), "time"), expected)


def test_pieces_of_one_size_are_added(clean):
    clean = clean.assign(time=clean.time.dt.normalize())
    found, day = gl.history(clean[clean.time < DAY], "time"), clean[on(clean, DAY)]
    for start in range(0, 100, 25):
        found.update(day[start : start + 25])
    assert (found.periods[-1].rows, found.periods[-1].status) == (100, "ordinary")
    assert {one.corrected for one in found.incidents} == {True}


def test_a_rolling_window_just_after_midnight_is_one_run(clean):
    found = gl.history(clean[clean.time < "2026-01-28 00:20"], "time")
    for end in pd.date_range("2026-01-29 00:20", "2026-02-07 00:20"):
        found.update(clean[clean.time.between(end - pd.Timedelta("72h"), end)])
    assert_same(found, gl.history(clean, "time"))


def test_rows_that_are_all_misdated_are_trouble(clean):
    with pytest.raises(gl.InputError, match="No new row"):
        gl.history(clean, "time").update(clean[:100].assign(time=pd.Timestamp(0)))


def test_an_empty_newest_file_is_a_missing_day(clean, tmp_path):
    for day, rows in clean.groupby(clean.time.dt.date):
        rows.drop(columns="time").to_csv(tmp_path / f"{day}.csv", index=False)
    found = gl.history(tmp_path)
    clean[:0].drop(columns="time").to_csv(tmp_path / "2026-02-07.csv", index=False)
    assert found.update(tmp_path).to_dict()["alarm"]
    assert found.periods[-1].summary == "no rows (usually 100)"
