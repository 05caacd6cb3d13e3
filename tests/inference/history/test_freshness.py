"""Periods that are overdue, short, or ahead of their time."""

import numpy as np
import pandas as pd
import pytest
from support import dated, on

import gramless as gl

LAST = pd.Timestamp("2026-02-03")
DAY = pd.Timedelta(1, "D")


@pytest.fixture(scope="module")
def table():
    return dated(days=70, rows=200)[["time", "income", "plan"]]


def at(days, hour=6):
    """A time on the day that comes so many days after the last one of the state."""
    return LAST + days * DAY + pd.Timedelta(hour, "h")


@pytest.fixture
def found(table):
    return gl.history(table[table.time < at(1, 0)], "time", as_of=at(1))


def is_open(found):
    return found.to_dict()["alarm"]


def test_the_same_file_alarms_once_the_next_day_is_overdue(found, table):
    same = table[on(table, LAST)]
    times = at(1, 9), at(2, 3), at(2, 13), at(2, 14), at(3), at(10)
    assert [is_open(found.update(same, as_of=time)) for time in times] == [0, 0, 1, 1, 1, 1]
    (incident,) = found.incidents
    assert (incident.id, incident.severity, incident.end) == ("2026-02-04-rows", "fault", at(9, 0))
    (incident,) = found.update(table[table.time < at(10, 0)], as_of=at(10, 7)).incidents
    assert (incident.status, incident.corrected) == ("resolved", True)


def test_a_nightly_run_that_finds_nothing_alarms_that_night(found):
    assert is_open(found.update(None, as_of=at(2, 5.8)))


def test_an_empty_table_is_a_missing_day_but_not_before_that_is_over(found, table):
    assert not is_open(found.update(table[:0], as_of=at(1, 12)))
    for _ in range(2):
        found.update(table[:0], as_of=at(2, 1))
        assert [one.rows for one in found.periods[-2:]] == [200, 0]
    assert is_open(found)


def test_a_study_and_a_replay_of_old_nights_are_not_stale(found, table):
    old = table[table.time < at(1, 0)]
    assert not is_open(gl.history(old, "time").update(old))
    for days in range(1, 4):
        assert not is_open(found.update(table[on(table, at(days, 0))]))


def test_a_feed_that_falls_behind_is_stale_although_each_run_brings_a_day(found, table):
    def run(day, now):
        return is_open(found.update(table[on(table, at(day, 0))], as_of=at(now)))

    # The first run after a pause may be that of a replay.
    assert [run(day, 1 + 2 * day) for day in range(1, 5)] == [0, 1, 1, 1]
    assert [one.id for one in found.incidents] == ["2026-02-06-rows"]
    assert "overdue: no rows for 3 days, and the last are of 2026-02-07" in str(found)
    assert not is_open(found.update(table[table.time < at(10, 0)], as_of=at(10)))


def test_a_feed_that_stays_a_day_late_is_one_incident_until_that_is_accepted(found, table):
    def run(day, late):
        return is_open(found.update(table[on(table, at(day - late, 0))], as_of=at(day + 1)))

    assert [run(day, late=day > 2) for day in range(1, 6)] == [0, 0, 1, 1, 1]
    (incident,) = found.incidents
    found.accept(incident.id)
    assert [run(6, late=1), run(7, late=1), run(8, late=2)] == [0, 0, 1]


def test_nights_that_were_skipped_can_be_made_up_one_by_one(found, table):
    times = [at(2), at(3), *(at(7, 9 + minutes / 60) for minutes in range(4))]
    for day, time in enumerate(times, 1):
        assert not is_open(found.update(table[on(table, at(day, 0))], as_of=time))


def test_an_hourly_feed_that_stops_between_two_nightly_runs_is_stale_at_once():
    times = pd.date_range("2026-01-05", "2026-01-08 14:00", freq="2min")
    rows = pd.DataFrame({"time": times, "id": range(len(times))})
    found = gl.history(rows[times < "2026-01-07 06:00"], "time", "hour", as_of="2026-01-07 06:00")
    runs = pd.date_range("2026-01-08 06:00", periods=2)
    assert [is_open(found.update(rows[times < now], as_of=now)) for now in runs] == [0, 1]


@pytest.mark.parametrize(("days_off", "left"), [([2], 0), ([4, 5, 6], 0), ([1], 0.05)])
def test_a_day_on_which_a_shop_closes_is_no_fault_in_its_first_week(table, days_off, left):
    shop = table[~table.time.dt.day_of_week.isin(days_off) | (table.index % 100 < 100 * left)]
    for end in ["2026-01-16", "2026-01-28"] if left else ["2026-01-13", "2026-01-28"]:
        assert gl.history(shop[shop.time < end], "time").incidents == []


def test_a_gap_in_the_first_week_is_a_fault_once_the_second_week_has_that_day(table):
    rows = table[~on(table, "2026-01-07") & (table.time < "2026-01-15")]
    assert [one.id for one in gl.history(rows, "time").incidents] == ["2026-01-07-rows"]


def test_a_wrong_clock_does_no_lasting_harm(found, table):
    assert is_open(found.update(None, as_of="2027-02-04"))
    assert not is_open(found.update(table[on(table, at(1, 0))], as_of=at(2)))


def test_a_delay_that_is_usual_is_no_incident(table):
    found = gl.history(table[table.time < at(1, 0)], "time", as_of=at(3))
    assert [is_open(found.update(None, as_of=at(days))) for days in (3, 4)] == [0, 1]


def test_weekends_that_arrive_on_monday_are_learnt(found, table):
    alarms = []
    for days in range(2, 32):
        now = at(days)
        has_stopped = now.day_of_week > 4 or days > 29
        rows = None if has_stopped else table[table.time.between(at(days - 4, 0), at(days, 0))]
        alarms += [f"{now:%a %d}"] * is_open(found.update(rows, as_of=now))
    assert alarms == ["Sat 07", "Sun 08", "Sat 14", "Sun 15", "Thu 05", "Fri 06"]


def test_weekends_without_rows_are_not_overdue(table):
    work = table[table.time.dt.day_of_week < 5]
    found = gl.history(work[work.time < "2026-02-07"], "time", as_of="2026-02-07T06:00")
    days = "08", "09", "10"
    assert [is_open(found.update(None, as_of=f"2026-02-{d}T06:00")) for d in days] == [0, 0, 1]


@pytest.mark.parametrize("factor", [1, 100])
def test_a_short_day_shows_its_values_at_once_and_its_count_when_due(found, table, factor):
    short = table[table.time.between(at(1, 0), at(1, 17))]
    found.update(short.assign(income=factor * short.income), as_of=at(1, 17.5))
    assert [one.columns for one in found.incidents] == [["income"]] * (factor > 1)
    assert found.periods[-1].status == ("unusual" if factor > 1 else "unfinished")
    (incident,) = found.update(None, as_of=at(2)).incidents
    assert (incident.status, incident.severity) == ("open", "fault")
    assert incident.summary.startswith(f"{len(short)} rows (usually 200), and none after ")


@pytest.mark.parametrize("has_a_clock", [False, True])
def test_a_row_from_the_future_waits_and_hides_no_gap(found, table, has_a_clock):
    def night(days, rows):
        return is_open(found.update(rows, as_of=at(days + 1) if has_a_clock else None))

    stray = table[:1].assign(time=at(6, 23.9))
    assert not night(1, pd.concat([table[on(table, at(1, 0))], stray]))
    assert "1 row(s) are dated ahead" in found.notices[0]
    assert night(4, table[on(table, at(4, 0))])
    assert night(4, table[on(table, at(4, 0))])
    assert [(one.start, one.end) for one in found.incidents] == [(at(2, 0), at(3, 0))]
    assert not any(night(days, table[on(table, at(days, 0))]) for days in (5, 6))
    assert (found.periods[-1].rows, len(found.incidents)) == (201, 1)


@pytest.mark.parametrize("dates_only", [False, True])
def test_a_table_that_is_written_all_day_is_quiet_until_it_stops(table, dates_only):
    def until(now):
        rows = table[table.time < now]
        return rows.assign(time=rows.time.dt.normalize()) if dates_only else rows

    found = gl.history(until(at(1)), "time", as_of=at(1))
    for days in range(2, 6):
        rows = until(at(days))
        found.update(rows[rows.time >= at(days - 1, 0)], as_of=at(days))
        assert found.incidents == []
    assert is_open(found.update(None, as_of=at(6)))


def test_a_table_that_is_stamped_with_the_day_of_its_run_is_judged_that_day(table):
    stamped = table.assign(time=table.time.dt.normalize())
    found = gl.history(stamped[stamped.time <= LAST], "time", as_of=at(0))
    assert not is_open(found.update(stamped[on(stamped, at(1, 0))], as_of=at(1)))
    assert is_open(found.update(stamped[on(stamped, at(2, 0))][:50], as_of=at(2)))


def test_a_whole_file_is_replayed_up_to_the_clock(table):
    found = gl.history(table, "time", as_of=at(0, 23))
    assert found.periods[-1].start == LAST
    assert [one.start for one in found.update(table, as_of=at(1, 23)).periods if one.new] == [
        at(1, 0)
    ]


def test_a_small_table_that_stops_is_an_incident_although_it_has_had_gaps():
    rng = np.random.default_rng(0)
    days = pd.date_range(end=LAST, periods=90).repeat(np.r_[rng.poisson(2, 89), 2])
    found = gl.history({"time": days, "pay": rng.random(len(days))}, "time", as_of=at(1))
    assert [is_open(found.update(None, as_of=at(days))) for days in (2, 12, 60)] == [0, 1, 1]


def test_an_export_that_dies_in_the_first_week_stays_open(table):
    found = gl.history(table[table.time < "2026-01-08"], "time", as_of="2026-01-08T06:00")
    assert all(is_open(found.update(None, as_of=f"2026-{day}T06:00")) for day in ("01-09", "03-01"))
    assert len(found.incidents) == 1


@pytest.mark.parametrize("start", ["2026-03-09", "2026-10-05"])
def test_a_change_of_clocks_is_quiet_in_times_without_a_zone(start):
    times = pd.date_range(start, periods=22 * 24 * 30, freq="2min", tz="Europe/Berlin")
    found = gl.history({"time": times.tz_localize(None), "id": range(len(times))}, "time", "hour")
    assert found.incidents == []


def test_a_clock_that_is_no_time_is_refused(found):
    with pytest.raises(gl.InputError, match="`as_of` needs a time"):
        found.update(None, as_of="tonight")
