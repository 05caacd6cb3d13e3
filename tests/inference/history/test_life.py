"""The life of an incident, night by night: open, resolved, settled, accepted and corrected."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from support import dated, on

import gramless as gl
from gramless.inference.history import watcher

DAYS = pd.date_range("2026-02-09", periods=12)
FIRST = "2026-02-09"


@pytest.fixture(scope="module")
def table():
    found = dated(days=47, rows=200)
    return found.assign(id=np.arange(len(found)))


@pytest.fixture(scope="module")
def stored(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("life") / "state"
    gl.history(table[table.time < FIRST], "time").save(path)
    return path


@pytest.fixture
def found(stored):
    return gl.History.load(stored)


def nights(found, table, changes, start=0):
    """Bring a day for each change, and return whether an incident was open after each."""
    alarms = []
    for day, change in zip(DAYS[start:], changes, strict=False):
        rows = table[on(table, day)]
        alarms.append(int(found.update(change(rows) if change else rows).to_dict()["alarm"]))
    return alarms


def times(factor):
    return lambda rows: rows.assign(income=rows.income * factor)


def blank(share, column="age"):
    return lambda rows: rows.assign(**{column: rows[column].mask(rows.id % 100 < 100 * share)})


def older(rows):
    return rows.assign(age=rows.age + 15)


FAULTS = {
    "factor": times(100),
    "miles": lambda rows: rows.assign(age=rows.age * 1.6),
    "factor in a segment": lambda d: d.assign(
        income=d.income.mask(d.plan == "plus", d.income / 60)
    ),
    "all missing": blank(1),
    "few missing": blank(0.05),
    "gone": lambda rows: rows.drop(columns="age"),
    "renamed": lambda rows: rows.rename(columns={"age": "years"}),
    "retyped": lambda rows: rows.assign(age="unknown"),
    "filled": lambda rows: rows.assign(income=rows.income.mask(rows.id % 5 == 0, 0)),
    "rounded": lambda rows: rows.assign(income=rows.income.round(-3)),
    "capped": lambda rows: rows.assign(income=rows.income.clip(upper=25_000)),
    "broken join": lambda rows: rows.assign(spend=rows.spend.to_numpy()[::-1]),
    "half of the rows": lambda rows: rows[::2],
    "lost segment": lambda rows: rows[rows.plan != "plus"],
    "no time": blank(0.15, "time"),
    "loaded twice": lambda rows: pd.concat([rows, rows]),
    "repeated keys": lambda rows: rows.assign(id=rows.id // 2 * 2),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_one_incident_that_is_open_until_it_is_mended(found, table, fault):
    assert nights(found, table, [FAULTS[fault]] * 8) == [1] * 8
    (incident,) = found.incidents
    assert (incident.severity, incident.status, incident.new) == ("fault", "open", False)
    assert (found.periods[-1].status, found.periods[-1].unusual) == ("open", False)
    assert nights(found, table, [None] * 2, start=8) == [0, 0]
    (ended,) = found.incidents
    assert (ended.id, ended.status, ended.end) == (incident.id, "resolved", DAYS[7])


@pytest.mark.parametrize(
    "fault", ["factor", "all missing", "renamed", "broken join", "half of the rows"]
)
@pytest.mark.parametrize("after", [1, 5])
def test_an_accepted_fault_is_the_new_normal_at_once(found, table, fault, after):
    nights(found, table, [FAULTS[fault]] * after)
    (incident,) = found.incidents
    assert not found.accept(incident.id).accept(incident.id).to_dict()["alarm"]
    assert nights(found, table, [FAULTS[fault]] * 4, start=after) == [0] * 4
    assert [(one.id, one.status) for one in found.incidents] == [(incident.id, "accepted")]


def test_accepting_one_column_leaves_another_open_and_hides_no_later_fault(found, table):
    nights(found, table, [lambda rows: blank(0.5)(times(100)(rows))])
    assert found.accept("income").incidents[0].latest == f"age: missing 50% on {FIRST}"
    assert nights(found, table, [times(100), times(100), times(1)], start=1) == [0, 0, 1]
    assert found.incidents[-1].summary.startswith("income: divided by about")
    with pytest.raises(gl.InputError, match="The open ones are '2026-02-12-income'"):
        found.accept("incom")


def test_a_shift_settles_and_is_told_once(found, table):
    assert nights(found, table, [older] * 4) == [1, 1, 1, 0]
    (incident,) = found.incidents
    assert (incident.id, incident.severity) == (f"{FIRST}-age", "shift")
    assert (incident.status, incident.new) == ("settled", True)
    assert "age" in str(found)
    nights(found, table, [older], start=4)
    assert str(found) == "2026-02-13 is ordinary."


@pytest.mark.parametrize(
    "changes", [[blank(1)] * 4 + [blank(0.1)] * 5, [times(100)] * 4 + [times(10)] * 5]
)
def test_a_fault_that_is_mended_in_part_stays_open(found, table, changes):
    assert nights(found, table, [*changes, None, None]) == [1] * 9 + [0, 0]


def test_a_faint_fault_just_after_a_long_one_is_no_echo_of_it(found, table):
    assert (
        nights(found, table, [times(100)] * 4 + [None] + [blank(0.02, "income")] * 5)[4:]
        == [0] + [1] * 5
    )


@pytest.mark.parametrize(
    "fault", ["factor", "all missing", "filled", "broken join", "loaded twice"]
)
def test_a_fault_that_comes_back_is_seen_again(found, table, fault):
    bouts = [1, 1, 1, 1, 0, 1, 1, 0, 1, 0, 1, 0]
    assert nights(found, table, [FAULTS[fault] if on else None for on in bouts]) == bouts


def test_an_accepted_fault_hides_no_worse_one(found, table):
    nights(found, table, [blank(0.3)] * 3)
    assert nights(found.accept("age"), table, [blank(1)], start=3) == [1]


def test_an_accepted_outage_covers_no_later_day_unless_it_came_every_week(table):
    table = dated(days=61, rows=60)
    table = table[(table.time < "2026-02-07") | (table.time.dt.day_of_week != 5)]
    found, alarms = gl.history(table[table.time < "2026-02-07"], "time"), []
    for day in pd.date_range("2026-02-07", "2026-03-03"):
        rows = table[on(table, day) & (table.time < "2026-03-02")]
        for one in (one for one in found.update(rows).incidents if one.status == "open"):
            alarms.append(f"{day:%m-%d}")
            found.accept(one.id)
    assert alarms == ["02-07", "02-14", "03-02", "03-03"]


def test_an_empty_holiday_is_a_fault_until_one_is_accepted(found, table):
    found.expect("02-09", "02-11")
    assert nights(found, table, [lambda rows: rows[:0]]) == [1]
    found.accept(f"{FIRST}-rows")
    assert nights(found, table, [None, *[lambda rows: rows[:0]] * 2], start=1) == [0, 0, 1]


def test_a_busy_start_leaves_nothing_open(table):
    thinned = table[(table.time < "2026-01-07") | (table.id % 4 == 0)]
    assert [one.status for one in gl.history(thinned, "time").incidents] == ["settled"]


def test_a_fault_in_a_small_table_stays_open():
    table = dated(days=50, rows=25)
    table.loc[on(table, "2026-02-04", "2026-02-21") & (table.index % 5 < 2), "income"] = 0
    (incident,) = gl.history(table, "time").incidents
    assert (incident.severity, str(incident.end.date())) == ("fault", "2026-02-21")


def test_an_incident_tells_of_what_is_still_broken(found, table):
    nights(found, table, [lambda rows: blank(0.1)(times(100)(rows)), blank(0.1)])
    (incident,) = found.incidents
    assert (incident.id, incident.columns) == (f"{FIRST}-income", ["age", "income"])
    assert incident.summary == "age: missing 10% (usually 0%)"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("factor", "all missing"),
        ("few missing", "broken join"),
        ("filled", "half of the rows"),
        ("loaded twice", "miles"),
        ("capped", "loaded twice"),
    ],
)
def test_an_unrelated_fault_on_the_next_night_is_an_incident_of_its_own(
    found, table, first, second
):
    first, second = FAULTS[first], FAULTS[second]
    nights(found, table, [first, lambda rows: first(second(rows))])
    old, new = found.incidents
    assert (old.new, new.new, new.start) == (False, True, DAYS[1])
    assert not set(old.columns) & set(new.columns)
    nights(found, table, [second], start=2)
    assert [(one.id, one.status) for one in found.incidents] == [
        (old.id, "resolved"),
        (new.id, "open"),
    ]


def test_a_column_that_is_named_like_the_rows_does_not_pass_for_them(table):
    rows = table[table.time < "2026-01-08"].rename(columns={"age": "rows_in"})
    last = rows[on(rows, "2026-01-07")]
    found = gl.history(rows, "time").update(blank(1, "rows_in")(last), replace=True)
    found.update(last[:20], replace=True)
    assert [(one.id, one.status, one.whole_table) for one in found.incidents] == [
        ("2026-01-07-rows_in", "resolved", False),
        ("2026-01-07-rows", "open", True),
    ]


def test_a_new_fault_is_news_while_an_old_one_is_open(found, table):
    nights(found, table, [times(100)] * 5 + [lambda rows: blank(0.3, "plan")(times(100)(rows))])
    assert [(one.columns[0], one.new) for one in found.incidents] == [
        ("income", False),
        ("plan", True),
    ]


def test_the_latest_and_the_worst_figures_follow_an_incident(found, table):
    nights(found, table, map(blank, [0.14, 0.88, 0.4, 0.4, 0.4, 0.36]))
    (incident,) = found.incidents
    assert incident.worst == "age: missing 88% on 2026-02-10"
    assert incident.latest == "age: missing 36% on 2026-02-14"


def test_a_corrected_incident_stays_on_record_and_is_told_once(found, table, tmp_path):
    nights(found, table, [times(100)] * 2)
    found.update(table[on(table, FIRST)])
    assert [(one.id, one.status) for one in found.incidents] == [(f"{FIRST}-income", "open")]
    (incident,) = found.update(table[on(table, DAYS[1])]).incidents
    assert (incident.status, incident.corrected, incident.new) == ("resolved", True, True)
    found.save(tmp_path / "state")
    (later,) = gl.History.load(tmp_path / "state").update(table[on(table, DAYS[2])]).incidents
    assert (later, later.new) == (incident, False)


def test_a_night_judges_only_its_last_periods_and_an_old_correction_all(found, table, monkeypatch):
    judged, step = [], watcher.Watcher.step
    monkeypatch.setattr(watcher.Watcher, "step", lambda *a: judged.append(a[-1]) or step(*a))
    nights(found, table, [None])
    assert len(judged) == 4
    old = on(table, "2026-01-30")
    broken = table.assign(income=table.income.mask(old, 100 * table.income))
    found.update(broken[old])
    expected = gl.history(broken[broken.time < DAYS[1]], "time")
    assert (found.periods, found.incidents) == (expected.periods, expected.incidents)


def test_a_first_run_with_a_page_judges_each_period_once(run, table, monkeypatch):
    judged, step = [], watcher.Watcher.step
    monkeypatch.setattr(watcher.Watcher, "step", lambda *a: judged.append(a[-1]) or step(*a))
    table[:600].to_csv("orders.csv", index=False)
    assert run("history", "orders.csv", "--time", "time", "--report", "page.html")[0] == 0
    assert len(judged) == 3


@pytest.mark.parametrize("every", ["day", "run"])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (None, None),
        (FAULTS["gone"], "age: the column is gone"),
        (FAULTS["renamed"], "age and 1 more: renamed to years"),
        (FAULTS["retyped"], "age: 100% of values are text"),
        (FAULTS["repeated keys"], "id: 50% of values repeat another"),
        (FAULTS["loaded twice"], "50% of rows repeat another"),
        (lambda rows: rows[::10], "20 rows (usually 200)"),
    ],
)
def test_a_plain_fault_is_found_on_the_second_night(table, every, change, words):
    def night(number, change=None):
        rows = table[on(table, f"2026-01-0{5 + number}")]
        rows = rows.drop(columns="time") if every == "run" else rows
        return change(rows) if change else rows

    found = gl.history(night(0), None if every == "run" else "time", every)
    for number in 1, 2:
        assert found.update(night(number, change)).to_dict()["alarm"] == bool(change)
    assert [one.summary[: len(words)] for one in found.incidents] == [words] * bool(change)
    assert not found.update(night(3)).to_dict()["alarm"]


def test_a_snapshot_that_is_taken_again_on_the_same_day_is_no_new_period(table):
    rows = table[:500].drop(columns="time")
    found = gl.history(rows, every="run", as_of="2026-03-01T02:00")
    found.update(rows, as_of="2026-03-01T09:00").update(rows, as_of="2026-03-02T02:00")
    assert [one.start for one in found.periods] == [datetime(2026, 3, k, 2) for k in (1, 2)]
    (incident,) = found.update(rows[:0], as_of="2026-03-03T02:00").incidents
    assert (incident.id, incident.summary) == ("2026-03-03-rows", "no rows (usually 500)")


def test_a_snapshot_that_grows_is_quiet_until_its_unit_changes(table):
    rows = table.drop(columns="time")
    found = gl.history(rows[:1000], every="run", as_of=DAYS[0])
    for night in range(1, 27):
        own = rows[: 1000 + 15 * night]
        found.update(
            times(100)(own) if night == 26 else own, as_of=DAYS[0] + pd.Timedelta(night, "D")
        )
    assert [one.id for one in found.incidents] == ["2026-03-07-income"]


def test_the_state_keeps_how_its_cells_are_read(table, tmp_path):
    marked = table.assign(age=table.age.mask(table.id % 10 == 0, -999))
    marked[marked.time < FIRST].to_csv(tmp_path / "past.csv", index=False)
    marked[on(marked, FIRST)].to_csv(tmp_path / "night.csv", index=False)
    gl.history(tmp_path / "past.csv", "time", na=["-999"]).save(tmp_path / "state")
    assert gl.History.load(tmp_path / "state").update(tmp_path / "night.csv").incidents == []


def test_a_column_can_be_excluded_later(run, stored, table):
    gl.History.load(stored).save("s")
    codes = []
    for day, flags in zip(DAYS, ["", "--exclude income", "", "", ""], strict=False):
        times(100)(table[on(table, day)]).to_csv("night.csv", index=False)
        codes.append(run("history", "night.csv", "--state", "s", *flags.split())[0])
    assert codes == [1, 0, 0, 0, 0]
    assert [one.status for one in gl.History.load("s").incidents] == ["accepted"]
