"""What is found, and what is said about it."""

import re
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from support import assert_rate, dated, on, shared

import gramless as gl

DAY = "2026-02-09"
WORDS = ["the", "a", "good", "bad", "item", "broke", "fast", "slow", "late", "refund", "size"]


@pytest.fixture(scope="module")
def table():
    found, rng = dated(rows=300), np.random.default_rng(1)
    return found.assign(
        id=np.arange(len(found)),
        review=[" ".join(words) for words in rng.choice(WORDS, (len(found), 7))],
        vector=list(rng.normal(size=(len(found), 8))),
        shipped=found.time + pd.to_timedelta(rng.integers(10**4, 10**5, len(found)), unit="s"),
        weight=[f"{kilos:.1f} kg" for kilos in rng.normal(70, 9, len(found))],
    )


@pytest.fixture(scope="module")
def stored(table, tmp_path_factory):
    """The days before the fault, which are the same for every fault."""
    path = tmp_path_factory.mktemp("incidents") / "state"
    gl.history(table[table.time < DAY], "time").save(path)
    return path


def some(rows, share):
    return np.arange(len(rows)) < share * len(rows)


def shuffled(column):
    return np.random.default_rng(0).permutation(column)


FAULTS = {
    "missing": (
        lambda d: d.assign(age=d.age.mask(some(d, 0.2))),
        "age",
        r"missing 20% \(usually 0%\)",
    ),
    "missing in a segment": (
        lambda d: d.assign(age=d.age.mask(d.plan == "plus")),
        "age",
        "missing 100% where plan = plus",
    ),
    "factor": (
        lambda d: d.assign(income=d.income * 1000),
        "income",
        r"multiplied by about (9\d0|1[01]00) \(",
    ),
    "factor in a segment": (
        lambda d: d.assign(income=d.income.mask(d.plan == "plus", d.income / 60)),
        "income",
        r"divided by about [5-7]\d where plan = plus",
    ),
    "shift": (
        lambda d: d.assign(age=d.age + 15),
        "age",
        r"shifted up by about 15 \(median 3\d → 5\d\)",
    ),
    "fill-in value": (
        lambda d: d.assign(income=d.income.mask(some(d, 0.1), 22000)),
        "income",
        "filled with one value, 22,000, in 10% of rows",
    ),
    "sentinel": (
        lambda d: d.assign(income=d.income.mask(some(d, 0.03), -99999)),
        "income",
        "-99,999",
    ),
    "constant": (lambda d: d.assign(age=0), "age", "filled with one value, 0, in 100% of rows"),
    "constant like the month": (
        lambda d: d.assign(age=2),
        "age",
        "filled with one value, 2, in 100%",
    ),
    "new category": (
        lambda d: d.assign(plan=d.plan.mask(some(d, 0.1), "gold")),
        "plan",
        "10% of values are gold",
    ),
    "lost category": (lambda d: d[d.plan != "plus"], "plan", "0% of values are plus"),
    "broken join": (
        lambda d: d.assign(spend=shuffled(d.spend)),
        "spend|income",
        "correlation with (income|spend)",
    ),
    "repeated rows": (
        lambda d: pd.concat([d, d[:100]]),
        "",
        r"25% of rows repeat another \(usually 0%\)",
    ),
    "repeated keys": (lambda d: d.assign(id=d.id // 2 * 2), "id", "50% of values repeat another"),
    "few rows": (lambda d: d[:120], "", r"120 rows \(usually 300\)"),
    "no rows": (lambda d: d[:0], "", r"no rows \(usually 300\)"),
    "word": (
        lambda d: d.assign(review=d.review.mask(some(d, 0.3), d.review + " error")),
        "review",
        "30% of values contain 'error'",
    ),
    "embedding": (lambda d: d.assign(vector=[v + 0.4 for v in d.vector]), "vector", "component"),
    "date": (lambda d: d.assign(shipped=pd.Timestamp(0)), "shipped", "1970-01-01"),
    "unit": (
        lambda d: d.assign(weight=d.weight.str.replace("kg", "lb")),
        "weight",
        r"every value is lb \(usually kg\)",
    ),
    "missing text": (
        lambda d: d.assign(review=d.review.mask(some(d, 0.3))),
        "review",
        "missing 30%",
    ),
    "some dates": (
        lambda d: d.assign(shipped=d.shipped.mask(some(d, 0.2), pd.Timestamp(0))),
        "shipped",
        "least value 1970-01-01 ",
    ),
    "cap": (lambda d: d.assign(income=d.income.clip(upper=30_000)), "income", "capped at 30,000"),
    "type": (lambda d: d.assign(weight="unknown"), "weight", "100% of values are text"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_one_incident_with_its_day_its_column_and_true_words(table, stored, fault):
    change, column, words = FAULTS[fault]
    day = on(table, DAY)
    later = table[~day & (table.time > DAY)]
    found = gl.History.load(stored).update(pd.concat([later, change(table[day])]))
    (incident,) = found.incidents
    assert (incident.start, incident.end, incident.ongoing) == (*[pd.Timestamp(DAY)] * 2, False)
    assert re.fullmatch(column, "".join(incident.columns[:1]))
    assert re.search(words, incident.summary), incident.summary
    assert [period.start for period in found.periods if period.unusual] == [incident.start]


def test_an_untouched_table_is_quiet(table):
    found = gl.history(table, "time")
    assert [period.status for period in found.periods] == ["learning"] * 21 + ["ordinary"] * 21
    assert [period.rows for period in found.periods] == [300] * 42


def test_too_little_history_is_not_called_fine():
    found = gl.history(dated(days=10), "time")
    assert {(period.score, period.unusual) for period in found.periods} == {(None, None)}
    assert str(found).startswith("Too little history to judge: there are 10 days")


def doubled(table, first, last):
    return table.assign(income=table.income.mask(on(table, first, last), 2 * table.income))


def test_a_lasting_change_is_one_incident_and_then_the_new_normal():
    def older(last):
        table = dated(days=70)
        return table.assign(age=table.age + 15 * on(table, DAY, last))

    found = gl.history(older("2027"), "time")
    (incident,) = found.incidents
    assert (incident.start, incident.ongoing, incident.new_normal) == (
        pd.Timestamp(DAY),
        True,
        True,
    )
    assert sum(bool(period.unusual) for period in found.periods) == 3
    assert f"since {DAY}" in str(found)

    (undone,) = gl.history(older("2026-02-25"), "time").incidents
    assert (undone.start, undone.end, undone.ongoing) == (
        incident.start,
        datetime(2026, 2, 25),
        False,
    )


def test_earlier_incidents_hide_no_later_one_and_are_not_learnt():
    table, days = dated(days=63), ["2026-02-02", "2026-02-09", "2026-02-16", "2026-02-23"]
    hit = table.time.dt.normalize().isin(pd.to_datetime(days)) & (table.plan == "plus")
    found = gl.history(table.assign(income=table.income.mask(hit, 60 * table.income)), "time")
    assert [str(period.start.date()) for period in found.periods if period.unusual] == days


def test_a_period_is_judged_only_by_earlier_ones():
    table = doubled(dated(days=50), DAY, DAY)
    whole, start = gl.history(table, "time"), gl.history(table[table.time < "2026-02-12"], "time")
    assert start.periods == whole.periods[: len(start.periods)]


def test_the_order_of_rows_and_columns_changes_nothing():
    table = doubled(dated(), DAY, DAY)
    mixed = table.sample(frac=1, random_state=0)[table.columns[::-1]]
    found, expected = gl.history(mixed, "time"), gl.history(table, "time")
    assert (found.periods, found.incidents) == (expected.periods, expected.incidents)


def test_weekends_are_learnt_and_a_monday_that_looks_like_one_is_unusual():
    table = dated(days=56, rows=300)
    quiet = (table.time.dt.day_of_week > 4) | on(table, "2026-02-23")
    table = table[~quiet | (np.random.default_rng(0).random(len(table)) < 0.3)]
    assert [one.start for one in gl.history(table, "time").incidents] == [datetime(2026, 2, 23)]


def test_an_expected_period_raises_no_alarm():
    table = doubled(dated(), DAY, "2026-02-10")
    found = gl.history(table, "time", expect=f"{DAY}..2026-02-10")
    assert found.incidents == []
    assert [p.score > 1 for p in found.periods if p.status == "expected"] == [True, True]
    assert gl.history(table, "time").expect(DAY, datetime(2026, 2, 10)).periods == found.periods


def test_calendar_columns_raise_no_alarm_when_the_month_turns():
    table = dated(days=70)
    table = table.assign(
        month=table.time.dt.month,
        name=table.time.dt.month_name(),
        code=table.time.dt.strftime("%Y-%m"),
        day=table.time.dt.day,
        year=2026,
    )
    assert gl.history(table, "time").incidents == []


def test_a_flag_that_is_mostly_1_is_not_taken_for_january():
    table = dated(days=30, start="2026-01-01")
    flag = np.random.default_rng(0).random(len(table)) < np.where(
        on(table, "2026-01-28"), 0.6, 0.95
    )
    (incident,) = gl.history(table.assign(flag=flag * 1), "time").incidents
    assert incident.columns == ["flag"]


def test_columns_that_come_and_go_are_named(tmp_path):
    for day, rows in dated(days=45).groupby(lambda k: k // 150):
        rows = rows.drop(columns="age") if day >= 30 else rows
        rows = rows.assign(extra=1.5) if day >= 38 else rows
        rows.to_csv(tmp_path / f"{day:02}.csv", index=False)
    summaries = [one.summary for one in gl.history(tmp_path, "time").incidents]
    assert summaries == ["age: the column is gone", "extra: the column is new"]


def drifting(seed):
    """Rows come in groups, and each day has a level of its own, a trend and a weekday."""
    rng, table = np.random.default_rng(seed), dated(days=100, rows=200, seed=seed)
    day, group = np.arange(len(table)) // 200, np.arange(len(table)) // 5
    level = (
        rng.normal(0, 0.03, 100).cumsum() + rng.normal(0, 0.1, 100) + 0.3 * (np.arange(100) % 7 > 4)
    )
    return table.assign(income=table.income * np.exp(level[day] + rng.normal(0, 0.3, 4000)[group]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [lambda seed: dated(100, 200, seed), drifting], ids=["independent", "drifting"]
)
@pytest.mark.parametrize("rate", [0.02, 0.05])
def test_ordinary_periods_alarm_at_no_more_than_the_rate(make, rate):
    runs = (gl.history(make(seed), "time", alarm_rate=rate).periods[21:] for seed in range(20))
    assert_rate([period.unusual for run in runs for period in run], rate, exact=False)


def test_the_blizzard_is_found_in_flights_with_its_true_figures(tmp_path):
    flights = pd.read_csv(shared("flights.csv.gz")).query("month <= 2")
    found = gl.history(flights, ["year", "month", "day"])
    (blizzard,) = (one for one in found.incidents if one.start == datetime(2013, 2, 8))
    assert (blizzard.end, len(found.incidents) <= 2) == (datetime(2013, 2, 9), True)
    rows = flights.query(f"month == 2 and day == {blizzard.peak.day}")
    assert f"missing {rows[blizzard.columns[0]].isna().mean():.0%} " in blizzard.summary
    found.save(tmp_path / "state")
    assert (tmp_path / "state").stat().st_size < 50_000 * len(found.periods)


def test_the_three_columns_that_come_alive_are_one_incident_in_elec2():
    power = pd.read_csv(shared("elec2.csv.gz")).drop(columns="date")
    times = pd.date_range("1996-05-07", periods=len(power), freq="30min")
    found = gl.history(power.assign(time=times), "time", "week").incidents
    (alive,) = (one for one in found if "was constant" in one.changes.get("vicprice", ""))
    assert set(alive.columns[:3]) == {"transfer", "vicprice", "vicdemand"}
    assert len(found) <= 8
    assert alive.severity == "shift"


def test_a_column_that_was_constant_settles_and_its_later_faults_end_when_they_are_mended():
    table = dated(days=44)[["time", "income"]]
    rate = np.random.default_rng(0).random(len(table)).round(6)
    rate = np.where(on(table, "2026-02-12"), (rate / 0.0443728).round() * 0.0443728, rate)
    found = gl.history(
        table.assign(rate=np.where(table.time < "2026-01-29", 0.414912, rate)), "time"
    )
    alive, rounded = found.incidents
    assert (alive.status, rounded.status, rounded.end) == ("settled", "resolved", rounded.start)


@pytest.mark.parametrize("second", [np.nan, 100])
def test_a_second_fault_soon_after_a_lasting_one_is_seen(second):
    table = dated(days=55)
    table.loc[on(table, DAY, "2027"), "income"] *= 100
    table.loc[on(table, "2026-02-13", "2027"), "income"] *= second
    found = gl.history(table, "time").incidents
    assert [(str(one.start.date()), one.columns[0]) for one in found] == [
        (DAY, "income"),
        ("2026-02-13", "income"),
    ]


def test_a_fault_in_another_column_during_an_incident_is_named():
    table = doubled(dated(), DAY, "2027")
    table["plan"] = table.plan.mask(on(table, "2026-02-10"))
    found = gl.history(table, "time").incidents
    assert [(*one.changes, one.status) for one in found] == [
        ("income", "open"),
        ("plan", "resolved"),
    ]


def test_empty_weekends_blunt_nothing_and_split_no_incident():
    table = dated(days=54, rows=600)
    table = table[table.time.dt.day_of_week < 5]
    assert gl.history(table, "time").incidents == []
    (incident,) = gl.history(doubled(table, "2026-02-13", "2027"), "time").incidents
    assert (incident.start, incident.ongoing) == (datetime(2026, 2, 13), True)
    for day, rows in ("2026-02-16", 30), ("2026-02-17", 400):
        last = table[on(table, day)][:rows]
        cut = pd.concat([table[table.time < day], last])
        found = gl.history(cut.assign(time=cut.time.dt.normalize()), "time")
        assert [one.summary.split(" (")[0] for one in found.incidents] == [f"{rows} rows"]


def test_a_tolerance_excuses_a_column_up_to_its_share_of_rows():
    table = dated(rows=600)
    table["plan"] = table.plan.mask(on(table, DAY) & (table.index % 20 == 0))
    for tolerance, incidents in (0.01, 1), (0.15, 0):
        found = gl.history(table, "time", tolerances={"plan": tolerance})
        assert len(found.incidents) == incidents
    with pytest.raises(gl.InputError, match="Did you mean 'plan'"):
        gl.history(table, "time", tolerances={"plann": 0.1})
