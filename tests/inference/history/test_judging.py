"""Which periods alarm: small ones, short and slow faults, calendars, and what is learnt."""

import numpy as np
import pandas as pd
import pytest
from support import dated, on, shared

import gramless as gl


def daily(days, rows, start="2026-01-05"):
    return pd.date_range(start, periods=days).repeat(rows)


def alarms(found):
    return [str(period.start.date()) for period in found.periods if period.unusual]


def starts(found):
    return [str(one.start.date()) for one in found.incidents]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_one_absurd_value_is_an_incident(rng):
    amounts = rng.uniform(1, 97, 4000).round(2)
    amounts[3050] = 967_900
    (incident,) = gl.history({"day": daily(40, 100), "amount": amounts}, "day").incidents
    assert str(incident.start.date()) == "2026-02-04"
    assert incident.summary.startswith("amount: greatest value 967,900 (usually ")


def test_a_label_that_was_never_seen_needs_few_rows(rng):
    labels = rng.choice(["a", "b", "c"], 27 * 30).astype(object)
    labels[-5:] = "d"
    weeks = pd.date_range("2026-01-05", periods=30, freq="7D").repeat(27)
    (incident,) = gl.history({"day": weeks, "kind": labels}, "day", "week").incidents
    assert incident.summary == "kind: 19% of values were never seen before (usually 0%)"


def test_one_reading_a_day_never_alarms_for_being_round(rng):
    found = gl.history({"day": daily(700, 1), "t": rng.normal(20, 2, 700).round(1)}, "day")
    assert len(alarms(found)) <= 0.02 * 700
    assert not any("decimals" in one.summary for one in found.incidents)


def test_a_gauge_that_often_rests_is_quiet(rng):
    resting = (rng.random(600) < 0.05).repeat(12)
    gauge = np.where(resting, 0.5, rng.normal(0.5, 0.05, len(resting)).round(3))
    times = pd.date_range("2026-01-05", periods=len(gauge), freq="5min")
    found = gl.history({"time": times, "gauge": gauge}, "time", "hour")
    assert len(alarms(found)) <= 2
    assert not any("0.5," in one.summary or "are 0.5" in one.summary for one in found.incidents)


def test_a_logger_that_lost_hours_is_said_to_have_few_rows(rng):
    times = pd.date_range("2026-01-05", periods=24 * 40, freq="h")
    times = times[(times.normalize() != "2026-02-04") | (times.hour % 8 % 3 == 0)]
    found = gl.history({"time": times, "t": rng.normal(20, 2, len(times))}, "time")
    assert [one.summary for one in found.incidents] == ["9 rows (usually 24)"]


def test_the_first_and_the_last_day_of_a_month_are_learnt(rng):
    days = pd.date_range("2025-01-05", periods=430)
    busy = np.where(days.day == 1, 4, np.where(days.is_month_end, 3, 1))
    times = days.repeat(rng.poisson(100 * busy))
    found = gl.history({"day": times, "pay": rng.lognormal(3, 0.4, len(times))}, "day")
    assert [day for day in alarms(found) if day > "2025-03-05"] == []
    assert "2025-02-01" in alarms(found)


def test_weekends_that_stop_for_good_are_one_incident():
    table = dated(days=120)
    table = table[(table.time < "2026-02-14") | (table.time.dt.day_of_week < 5)]
    found = gl.history(table, "time")
    assert starts(found) == ["2026-02-14"]
    assert len(alarms(found)) == 24


def test_a_missing_rate_that_creeps_is_found_well_before_the_end(rng):
    days = daily(70, 200)
    rate = np.interp(np.arange(70), [40, 70], [0.01, 0.15]).repeat(200)
    pay = np.where(rng.random(len(days)) < rate, np.nan, rng.lognormal(3, 0.4, len(days)))
    (incident,) = gl.history(
        {"day": days, "pay": pay, "age": rng.random(len(days))}, "day"
    ).incidents
    assert "2026-02-14" < str(incident.start.date()) < "2026-03-09"
    assert (incident.ongoing, incident.summary[:12]) == (True, "pay: missing")


@pytest.mark.parametrize("early", [(0, 9, 17), (3, 4, 5), (8, 13, 20)])
def test_bad_periods_at_the_start_do_not_blind_it(rng, early):
    pay = rng.lognormal(3, 0.4, (35, 150))
    pay[[*early, 28]] *= 100
    assert alarms(gl.history({"day": daily(35, 150), "pay": pay.ravel()}, "day")) == ["2026-02-02"]


@pytest.mark.parametrize("rows", [1, 8])
def test_missing_periods_never_become_normal(rng, rows):
    days = daily(120, rows)
    gaps = pd.to_datetime(["2026-01-30", "2026-02-06", "2026-02-11", "2026-02-12"])
    gaps = gaps.union(pd.date_range("2026-03-01", "2026-04-20"))
    days = days[~days.isin(gaps)]
    found = gl.history({"day": days, "t": rng.normal(size=len(days))}, "day")
    assert set(gaps.strftime("%F")) <= set(alarms(found))


def test_dates_that_stop_advancing_are_an_incident(rng):
    days = daily(45, 100)
    updated = pd.Series(days - pd.to_timedelta(rng.integers(1, 6 * 3600, len(days)), "s"))
    updated[3500:] = np.resize(updated[3400:3500], 1000)
    found = gl.history({"day": days, "updated": updated}, "day")
    assert starts(found) == ["2026-02-09"]


def test_a_renamed_column_is_followed_under_its_new_name():
    table = dated(days=65)
    old, new = table[table.time < "2026-02-04"], table[table.time >= "2026-02-04"]
    new = new.rename(columns={"age": "years"})
    new = new.assign(years=new.years.mask(on(new, "2026-03-04")))
    found = gl.history(old, "time").update(new)
    assert starts(found) == ["2026-02-04", "2026-03-04"]
    assert found.incidents[1].summary == "years: missing 100% (usually 0%)"


def test_an_incident_ends_when_the_table_recovers_however_long_it_lasted():
    table = dated(days=200)
    broken = table.assign(age=table.age.mask(on(table, "2026-02-09", "2026-07-01")))
    (incident,) = (one for one in gl.history(broken, "time").incidents if "age" in one.columns)
    assert (str(incident.end.date()), incident.ongoing) == ("2026-07-01", False)


@pytest.mark.parametrize(
    "told", [{"holidays": "us"}, {"expect": "02-15..02-17"}, {"expect": "12-30..02-16"}]
)
def test_an_expected_day_excuses_a_shift_but_no_fault(told, tmp_path):
    table, day = dated(days=70, start="2025-12-10"), "2026-02-16"  # It is Presidents' Day.

    def with_change(column, change, **options):
        changed = table.assign(
            **{column: table[column].mask(on(table, day), change(table[column]))}
        )
        gl.history(changed, "time", **options).save(tmp_path / "state")
        return day in alarms(gl.History.load(tmp_path / "state"))

    assert with_change("age", lambda c: c + 15)
    assert not with_change("age", lambda c: c + 15, **told)
    if told != {"expect": "12-30..02-16"}:
        assert with_change("income", lambda c: c * 100, **told)
        assert with_change("age", lambda c: c * np.nan, **told)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holidays": "Atlantis"}, "no known country"),
        ({"holidays": "US-ZZ"}, "no known country"),
        ({"holidays": "US", "every": "month"}, "shorter periods"),
        ({"expect": "13-01"}, "no month and day"),
    ],
)
def test_an_unknown_holiday_is_refused(options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.history(dated(days=2), "time", **options)


@pytest.mark.slow
def test_holidays_go_from_the_year_of_flights_and_the_blizzard_stays():
    found = gl.history(shared("flights.csv.gz"), ["year", "month", "day"], holidays="US")
    around = {"05-26", "07-04", "07-07", "08-31", "09-01", "11-28", "11-30", "12-01", "12-24"}
    assert "2013-02-08" in starts(found)
    assert not around & {day[5:] for day in alarms(found)}


@pytest.mark.parametrize("rows", [1, 5, 200])
def test_a_column_with_one_value_a_day_is_quiet_until_that_value_is_absurd(rng, rows):
    rate = rng.normal(1.1, 0.02, 60).round(4)
    rate[50] *= 100
    table = {"day": daily(60, rows), "rate": rate.repeat(rows), "pay": rng.random(60 * rows)}
    (incident,) = gl.history(table, "day").incidents
    assert (str(incident.start.date()), incident.columns[0]) == ("2026-02-24", "rate")
    assert "filled" not in incident.summary


def test_one_clean_vector_a_day_is_quiet(rng):
    found = gl.history({"day": daily(120, 1), "v": list(rng.normal(size=(120, 16)))}, "day")
    assert len(alarms(found)) <= 2


@pytest.mark.parametrize("rows", [3, 10, 25])
def test_a_few_rows_of_one_value_are_seen_in_a_column_that_never_repeats(rng, rows):
    pay = rng.lognormal(3, 0.5, (45, rows)).round(2)
    pay[40] = 20
    table = {"day": daily(45, rows), "pay": pay.ravel(), "age": rng.random(pay.size)}
    assert "2026-02-14" in alarms(gl.history(table, "day"))


def test_outages_a_week_apart_are_not_said_to_last_a_week():
    table = dated(days=45, rows=100)
    (incident,) = gl.history(
        table[~(on(table, "2026-02-04") | on(table, "2026-02-11"))], "time"
    ).incidents
    assert incident.summary == "no rows (usually 100), in 2 of these days"


def test_flipped_signs_are_a_fault_even_on_a_holiday():
    table = dated(days=45)
    table.loc[on(table, "2026-02-16"), "income"] *= -1
    (incident,) = gl.history(table, "time", holidays="US").incidents
    assert incident.changes["income"] == "multiplied by about -1"


def test_a_unit_is_remembered_for_nights_of_few_rows(rng):
    table = pd.DataFrame(
        {"day": daily(30, 8), "w": [f"{k:.1f} kg" for k in rng.normal(70, 9, 240)]}
    )
    found = gl.history(table[:200], "day")
    for start in range(200, 240, 8):
        found.update(table[start : start + 8])
    assert found.incidents == []


def test_days_that_differ_far_more_than_their_rows_do_not_blind_it(rng):
    level = rng.normal(100, 5, 45)
    level[35] *= 3
    pay = level.repeat(50) + rng.normal(0, 1e-3, 45 * 50)
    assert alarms(gl.history({"day": daily(45, 50), "pay": pay}, "day")) == ["2026-02-09"]
