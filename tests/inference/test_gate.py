"""What fails a comparison, and what its first lines say."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_rate, customers, dated, on, shared

import gramless as gl
from gramless.testing import assert_same_distribution


def pair(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    return customers(rng, rows), customers(rng, rows)


def weeks():
    table = dated(days=14, rows=300)
    table = table.assign(day=table.time.dt.day).drop(columns="time")
    return table[:2100], table[2100:]


def test_seven_days_against_seven_that_are_told_apart_perfectly_fail():
    before, after = weeks()
    found = gl.compare(before, after.assign(age=-1), rng=0, groups="day", tolerance=0.01)
    # Four days a side are held out, and all eight are right.
    assert found.effect.total_variation == pytest.approx(2 * 0.05 ** (1 / 8) - 1)
    assert (found.reject, found.effect.size) == (True, "large")


@pytest.mark.parametrize("how", [{"groups": "date"}, {"ordered": True}])
def test_a_constant_distance_fails_two_weeks_of_flights(how):
    flights = pd.read_csv(shared("flights.csv.gz"), nrows=13_000).query("day <= 14")
    flights = flights.assign(date=flights.day).drop(columns=["day", "time_hour"])
    flights = flights if "groups" in how else flights.drop(columns="date")
    half = len(flights) // 2
    first = flights.date <= 7 if "groups" in how else np.arange(len(flights)) < half
    found = gl.compare(
        flights[first], flights[~first].assign(distance=-1), rng=0, tolerance=0.01, **how
    )
    assert found.reject
    assert "filled with one value, -1" in found.column_changes[0].summary


def test_a_tolerance_excuses_nothing_when_rows_are_too_few_to_tell():
    before, after = pair(60)
    found = gl.compare(before, after.assign(age=after.age + 10), rng=0, tolerance=0.2)
    assert (found.effect.total_variation < 0.2, found.reject) == (True, True)
    assert "With so few rows, the tolerance can't excuse it" in str(found)


def test_a_column_is_judged_by_its_own_tolerance():
    before, after = pair(4000)
    older = after.assign(age=after.age + 4)

    def rejects(table, **options):
        return gl.compare(before, table, 0.01, rng=0, **options).reject

    assert not rejects(older, tolerances={"age": 0.2})
    assert rejects(older, tolerances={"age": 0.01}, tolerance=0.5)
    assert rejects(older.assign(active=older.index % 2 == 0), tolerances={"age": 0.3})
    assert rejects(after.assign(spend=after.spend[::-1].to_numpy()), tolerances={"spend": 0.1})
    with pytest.raises(gl.InputError, match="Did you mean 'age'"):
        rejects(after, tolerances={"agee": 0.1})


BROKEN = {
    "schema": (lambda t: t.drop(columns=["age", "plan", "active"]), "3 columns were removed"),
    "schema ": (lambda t: t.assign(age=t.age.astype(str)), "1 column was retyped: 'age'"),
    "repeated rows": (lambda t: pd.concat([t, t]), "0% → 50% of them"),
    "repeated keys": (lambda t: t.assign(id=t.id // 2), "Key 'id' repeats in 0% → 50%"),
    "dates": (lambda t: t.assign(time=pd.Timestamp(0)), "every date is now 1970-01-01"),
    "dates ": (
        lambda t: t.assign(
            time=t.time.mask(t.id % 5 == 0, pd.Timestamp("9999-12-31").as_unit("s"))
        ),
        "0% → 20% of the dates are implausible, such as 9999-12-31",
    ),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_table_is_said_first_and_fails_unless_allowed(kind):
    before, after = (dated(10, seed=k).assign(id=np.arange(1500) + 1500 * k) for k in (0, 1))
    assert gl.compare(before, after, rng=0, strict=True).problems == []
    change, words = BROKEN[kind]
    found = gl.compare(before, change(after), rng=0)
    assert [problem.kind for problem in found.problems] == [kind.strip()]
    first, second = str(found).splitlines()[:2]
    assert not first.startswith("No change found")
    assert words in second
    assert found.reject
    with pytest.raises(AssertionError, match=words):
        assert_same_distribution(before, change(after))
    allowed = gl.compare(before, change(after), rng=0, allow=kind.strip())
    assert allowed.reject == (allowed.pvalue <= 0.05)


def test_a_small_batch_and_an_added_column_are_said_and_fail_only_if_strict():
    before, after = dated(10), dated(10, seed=1)
    for other, words in (after[:40], "only 40 rows"), (after.assign(z=1), "added: 'z'"):
        assert words in str(found := gl.compare(before, other, rng=0))
        assert not found.reject
        assert gl.compare(before, other, rng=0, strict=True).reject
    assert gl.compare(before, after[:40], rng=0).problems == []


def test_natural_repeats_and_one_day_against_a_week_are_no_problem():
    table = dated(days=8, rows=400)[["time", "plan", "active"]]
    table["time"] = table.time.dt.normalize()
    assert gl.compare(table[:2800], table[2800:], rng=0).problems == []


def orders(rng, rows, first):
    """One order in twenty has two lines."""
    ids = first + np.arange(rows) - np.cumsum(rng.random(rows) < 0.05)
    return customers(rng, rows).assign(order_id=ids)


def house_numbers(rng, rows, share):
    return {"x": [f"{n}{'ab'[n % 2] * (rng.random() < share)}" for n in rng.integers(9, size=rows)]}


HEALTHY = {
    "keys that repeat as much in a smaller table": lambda rng: (
        orders(rng, 20_000, 0),
        orders(rng, 1000, 10**5),
    ),
    "the date of a snapshot": lambda rng: (
        customers(rng, 300).assign(day=pd.Timestamp("2026-01-01")),
        customers(rng, 900).assign(day=pd.Timestamp("2026-01-02")),
    ),
    "a day's batch beside a sample of the past": lambda rng: (
        dated(200, 5).assign(time=lambda t: t.time.dt.normalize()),
        customers(rng, 400).assign(time=pd.Timestamp("2026-09-01")),
    ),
    "loans that end later": lambda rng: [
        customers(rng, 900).assign(end=pd.date_range(start, periods=900))
        for start in ("2044", "2056")
    ],
    "a mixed column whose commonest sort flips": lambda rng: (
        house_numbers(rng, 200, 0.45),
        house_numbers(rng, 200, 0.55),
    ),
    "dates whose order is open": lambda rng: [
        customers(rng, 90).assign(day=[f"0{k % 9 + 1}/0{month}/2026" for k in range(90)])
        for month in (1, 2)
    ],
}


@pytest.mark.parametrize("draw", HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_table_has_no_problem_that_fails(draw):
    found = gl.compare(*draw(np.random.default_rng(0)), rng=0)
    assert [problem for problem in found.problems if problem.fails] == []


def test_rows_without_a_counterpart_fail():
    rng = np.random.default_rng(0)
    before, after = customers(rng, 900), customers(rng, 900)
    after.loc[180:, ["plan", "income"]] = "new", 1e7
    found = gl.compare(before, after, given="plan", rng=0)
    assert (found.reject, [problem.kind for problem in found.problems]) == (True, ["unmatched"])


def test_ranges_of_time_are_counted_per_period(run):
    table = dated(days=10, rows=440)
    table = pd.concat(
        [table[~on(table, "2026-01-14") | (table.age < 25)], table[on(table, "2026-01-13")]]
    )
    table.to_csv("days.csv", index=False)

    def against(days, *flags):
        ranges = "--during", "2026-01-05..2026-01-11", "--during", days
        return run("compare", "days.csv", "--time", "Time", *ranges, "--exclude", "age", *flags)[:2]

    code, out = against("2026-01-12", "--strict")
    assert (code, "rows per" in out) == (0, False)
    code, out = against("2026-01-13")
    assert (code, "The rows per day rose from 440 to 880." in out) == (1, True)
    assert "The rows per day fell from 440 to" in against("2026-01-14")[1]
    assert against("2026-01-11")[0] == 0  # A day of the same week has lost no rows.


def test_a_period_with_no_rows_is_named(run):
    dated(days=9, rows=100).to_csv("days.csv", index=False)
    ranges = "--during", "2026-01-05..2026-01-11", "--during", "2026-01-13..2026-01-14"
    assert "has no rows for 2026-01-14." in run("compare", "days.csv", "--time", "time", *ranges)[2]


@pytest.mark.parametrize("share", [0, 0.05, 0.3, 1])
@pytest.mark.parametrize("jitter", [0, 0.01])
@pytest.mark.parametrize("source", ["customers", "adult"])
def test_the_share_of_copies_is_within_003_of_the_truth(source, share, jitter):
    rng = np.random.default_rng(1)
    if source == "adult":
        table = pd.read_csv(shared("adult.csv.gz")).drop(columns=["fnlwgt", "split"])
        table = table.sample(10_000, random_state=0)
    else:
        table = customers(rng, 10_000).assign(extra=rng.normal(size=10_000))
    before, count = table[:5000], int(5000 * share)
    copies = before.sample(count, random_state=1)
    for name in copies.select_dtypes("number") if jitter else ():
        copies[name] += rng.normal(0, jitter * table[name].std(), count)
    found = gl.compare(before, pd.concat([copies, table[5000 + count :]]), rng=0)
    assert found.copied_share == pytest.approx(share, abs=0.03)
    identical = (share, jitter) == (1, 0)
    assert ("identical" if identical else "copies of rows of before") in str(found) or not share
    assert share or "cop" not in str(found)
    if source == "customers":
        assert all(copies.index[new] == before.index[old] for new, old in found.copied_rows)


def test_rows_that_were_drawn_again_and_again_get_a_notice_from_dependence():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 2)), columns=["x", "y"])
    found = gl.dependence(rows.sample(1500, replace=True, random_state=0), rng=0)
    assert any("90% of the rows repeat" in notice for notice in found.notices)


def test_groups_are_compared_from_python():
    table = customers(np.random.default_rng(0), 3000).query("plan != 'staff'")
    table.loc[table.plan == "pro", "income"] *= 100
    found = gl.compare_by(table, "plan", rng=0, strict=True)
    assert (found.reject, found.groups["pro"].changed_columns) == (True, ["income"])
    assert all(one.problems == [] for one in found.groups.values())
    assert found.to_markdown().count("| plan = ") == 3


def test_an_assertion_takes_its_options_from_a_file(tmp_path):
    before, after = pair(4000)
    after = after.assign(age=after.age + 4, plan="new")
    (path := tmp_path / "gramless.toml").write_text(
        'exclude = ["plan"]\nevery = "week"\n[tolerances]\nage = 0.2'
    )
    assert_same_distribution(before, after, config=path)
    with pytest.raises(AssertionError, match="plan"):
        assert_same_distribution(before, after, config=path, exclude=[])


def test_a_tolerance_does_not_excuse_a_small_segment_that_is_plainly_broken():
    before, after = pair(6000)
    after.loc[(after.plan == "pro") & (after.age < 35), "income"] *= 60
    assert gl.compare(before, after, rng=0, tolerance=0.01).reject


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_the_bounds_on_the_share_of_rows_that_differ_hold():
    rng, truth = np.random.default_rng(0), 2 * stats.norm.cdf(0.4) - 1
    pairs = (rng.normal([[[0, 0]], [[0.8, 0]]], size=(2, 300, 2)) for _ in range(100))
    results = [gl.compare(*pair, 0.2, rng) for pair in pairs]
    for effects in [r.effect for r in results], [r.column_changes[0].effect for r in results]:
        assert_rate([effect.total_variation > truth for effect in effects], 0.2, exact=False)
        assert np.mean([effect.share for effect in effects]) == pytest.approx(truth, abs=0.05)
