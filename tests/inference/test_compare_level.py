"""False alarms, simulated. `benchmarks/level.py` does the same with many more runs."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from support import assert_levels, assert_rate, customers, shared, slow_but

import gramless as gl
from gramless.inference.compare.families import whole_rows

RUNS = 150
pytestmark = pytest.mark.usefixtures("one_thread")


def simulate(draw, runs=RUNS, **options):
    rng = np.random.default_rng(0)
    return [gl.compare(*draw(rng), rng=rng, **options).pvalue for _ in range(runs)]


NULLS = {
    "mixed": lambda rng: (customers(rng, 150), customers(rng, 111)),
    "sorted": lambda rng: [customers(rng, n).sort_values(["plan", "income"]) for n in (500, 30)],
    "20 against 5,000": lambda rng: (customers(rng, 20), customers(rng, 5000)),
    "mostly zero": lambda rng: rng.random((2, 200, 4)) < 0.1,
    "embeddings": lambda rng: rng.standard_t(4, size=(2, 60, 40)),
}


@pytest.mark.parametrize("draw", slow_but(["mixed"], NULLS))
def test_independent_rows(draw):
    assert_levels(simulate(draw))


@pytest.mark.slow
def test_documents():
    def draw(rng):
        texts = [" ".join(f"w{k}" for k in rng.zipf(1.5, rng.integers(4, 12))) for _ in range(100)]
        return {"text": texts[:60]}, {"text": texts[60:]}

    assert_levels(simulate(draw))


@pytest.mark.slow
def test_the_approximation(monkeypatch):
    monkeypatch.setattr(whole_rows, "MOST_EXACT_ROWS", 0)
    assert_levels(simulate(lambda rng: rng.normal(size=(2, 150, 2))))


@pytest.mark.slow
def test_random_halves_of_real_rows():
    adult = pd.read_csv(shared("adult.csv.gz"))

    def draw(rng):
        rows = adult.sample(600, random_state=rng)
        return rows[:300], rows[300:]

    assert_levels(simulate(draw, 100))


@pytest.mark.slow
def test_an_unchanged_column_is_rarely_named_beside_a_changed_one():
    rng, wrong = np.random.default_rng(0), []
    for _ in range(RUNS):
        before, after = customers(rng, 200), customers(rng, 200)
        result = gl.compare(before, after.assign(income=2 * after.income), 0.2, rng)
        assert "income" in result.changed_columns
        wrong.append(len(result.changed_columns) > 1)
    assert_rate(wrong, 0.2, exact=False)


def clustered(rng, names, means, size):
    groups = np.repeat(np.arange(len(names)), 1 + rng.poisson(size, len(names)))
    values = means[groups] + rng.normal(size=(len(groups), 2))
    return {"shop": names[groups], "x": values[:, 0], "y": values[:, 1]}


def other_shops(rng, sizes=(7, 7)):
    return [
        clustered(rng, np.arange(k, k + 25), rng.normal(size=(25, 2)), n)
        for k, n in zip((0, 100), sizes, strict=True)
    ]


def same_shops(rng, sizes=(7, 7)):
    means = rng.normal(size=(25, 2))
    return [clustered(rng, np.arange(25), means + rng.normal(size=(25, 2)) / 2, n) for n in sizes]


@pytest.mark.slow
@pytest.mark.parametrize("draw", [other_shops, same_shops])
def test_groups(draw):
    assert_levels(simulate(draw, groups="shop"))


@pytest.mark.slow
@pytest.mark.parametrize("draw", [other_shops, same_shops])
def test_groups_that_are_much_larger_on_one_side(draw):
    assert_levels(simulate(lambda rng: draw(rng, (20, 2)), groups="shop"))


def autoregressive(rng):
    return signal.lfilter([1], [1, -0.8], rng.normal(size=(2, 1100, 2)), axis=1)[:, 100:]


@pytest.mark.slow
def test_ordered():
    assert_levels(simulate(autoregressive, ordered=True), exact=False)


@pytest.mark.parametrize(
    ("draw", "options"), [(other_shops, {"exclude": "shop"}), (autoregressive, {})]
)
def test_dependent_rows_raise_false_alarms_only_if_they_are_declared_independent(draw, options):
    assert np.mean(np.array(simulate(draw, 20, ordered=False, **options)) <= 0.05) > 0.5
    notice = gl.compare(*draw(np.random.default_rng(0)), rng=0, **options).notices[0]
    assert "are taken as" in notice


def series(correlation, rows=2000):
    def draw(rng):
        noise = rng.normal(size=(2, rows + 500, 3))
        return signal.lfilter([1], [1, -correlation], noise, axis=1)[:, 500:]

    return draw


def with_the_same_clock(rng):
    return [pd.DataFrame(own).assign(t=np.arange(1000) / 7) for own in series(0.9, 1000)(rng)]


@cache
def pupils():
    return pd.read_csv(shared("chem97_schools.csv"))


def schools(rng):
    table = pupils()
    chosen = rng.permutation(table.bag.unique())[:200].reshape(2, 100)
    return [table[table.bag.isin(own)].sample(frac=1, random_state=rng) for own in chosen]


DEPENDENT = {
    "AR(1) at 0.5": series(0.5, 500),
    "AR(1) at 0.9": series(0.9),
    "random walks": lambda rng: rng.normal(size=(2, 1000, 2)).cumsum(axis=1),
    "sorted by a clock that both have": with_the_same_clock,
    "a series beside a shuffled sample": lambda rng: (
        rng.normal(size=(2000, 3)) / 0.19**0.5,
        series(0.9)(rng)[0],
    ),
    "other shops": other_shops,
    "schools": schools,
}


@pytest.mark.parametrize("draw", slow_but(["AR(1) at 0.5"], DEPENDENT))
def test_dependent_rows_with_no_options(draw):
    assert_levels(simulate(draw), exact=False)


@pytest.mark.parametrize("by", ["age", "income", "spend", "plan", ["plan", "age", "income"]])
def test_rows_that_are_merely_sorted_are_independent(by):
    rng = np.random.default_rng(0)
    tables = (customers(rng, rows).sort_values(by, ascending=False) for rows in (900, 600))
    assert gl.compare(*tables, rng=0).notices == []


def test_a_series_within_the_ties_of_a_sorted_column_is_ordered():
    stations = np.repeat(list("abcd"), 500)
    tables = (
        pd.DataFrame(x).assign(station=stations) for x in series(0.7)(np.random.default_rng(0))
    )
    assert "taken as ordered" in gl.compare(*tables, rng=0).notices[0]


def test_a_run_of_bad_rows_is_no_correlation():
    x, y = np.random.default_rng(0).normal(size=(2, 300, 2))
    y[-30:, 0] = np.nan
    found = gl.compare(x, y, rng=0)
    assert (found.changed_columns, found.notices) == (["0"], [])


@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize("fault", [lambda v: v * 100, lambda v: v * np.nan, lambda v: v * 0])
def test_a_fault_in_the_last_part_of_a_series_is_found(column, fault):
    rng = np.random.default_rng(0)
    x, y = series(0.98)(rng)
    x[:, 1], y[:, 1] = rng.normal(size=(2, 2000))
    y[-300:, column] = fault(y[-300:, column])
    assert gl.compare(x, y, rng=0).changed_columns[0] == str(column)


def test_a_slow_column_hides_no_slight_change_in_a_quick_one():
    rng = np.random.default_rng(0)
    x, y = series(0.98)(rng)
    x[:, 1], y[:, 1] = rng.normal(size=(2, 2000))
    y[-600:, 1] += 1
    assert gl.compare(x, y, rng=0).changed_columns[0] == "1"


@pytest.mark.parametrize("level", [0, 500])
def test_a_hundredfold_unit_is_found_in_a_series_that_wanders(level):
    x, y = level + np.random.default_rng(0).normal(size=(2, 1000, 3)).cumsum(axis=1)
    assert gl.compare(x, y * [1, 100, 1], rng=0).changed_columns[0] == "1"


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(price=t.price * 100),
        lambda t: t.assign(price=t.price * 11 // 10),
        lambda t: t.assign(price=t.price + 7),
        lambda t: t.assign(name=t.name.str.upper()),
        lambda t: t.assign(name=t.name.str.replace("item", "ware")),
        lambda t: t.assign(name=t.name.str.replace("m", "n").mask(t.kg > 0, "item99")),
    ],
)
def test_values_that_were_altered_are_no_new_groups(change):
    rng = np.random.default_rng(0)
    goods = pd.DataFrame({"price": rng.integers(100, 9000, 60), "kg": rng.normal(size=60)})
    goods["name"] = [f"item{k}" for k in range(60)]
    before, after = (goods.sample(3000, replace=True, random_state=k) for k in (0, 1))
    found = gl.compare(before, change(after), rng=0)
    assert (found.reject, found.set_aside_columns) == (True, [])


def test_a_quantity_or_a_category_whose_values_all_changed_is_no_identifier():
    rng = np.random.default_rng(0)
    age, job = rng.integers(18, 70, 2000), rng.integers(26, size=2000)
    pay = age / 10 + rng.normal(size=26)[job] + rng.normal(size=2000)
    table = pd.DataFrame({"age": age, "job": [chr(97 + k) * 5 for k in job], "pay": pay})
    before, after = table[:1000], table[1000:]
    for name, values in ("age", 2026 - after.age), ("job", after.job + "s"):
        assert gl.compare(before, after.assign(**{name: values}), rng=0).changed_columns[0] == name


def test_an_identifier_needs_no_name():
    found = gl.compare(*schools(np.random.default_rng(0)), rng=0)
    assert found.set_aside_columns == ["bag"]


@pytest.mark.parametrize("fault", [100, np.nan])
def test_a_gross_fault_in_two_of_a_few_groups_is_found(fault):
    rng, batches = np.random.default_rng(0), np.arange(1500) // 250
    before, after = (customers(rng, 1500).assign(batch_id=batches + first) for first in (0, 6))
    after["income"] *= np.where(batches < 2, fault, 1)
    assert gl.compare(before, after, rng=0).changed_columns == ["income"]


def test_the_options_still_find_a_real_change():
    rng = np.random.default_rng(1)
    before, after = same_shops(rng)
    assert gl.compare(
        before, after | {"x": after["x"] + 1}, rng=0, groups="shop"
    ).changed_columns == ["x"]
    labels = before.pop("shop"), after.pop("shop")
    assert gl.compare(before, after | {"x": after["x"] + 1}, rng=0, groups=labels).reject
    x, y = autoregressive(rng)
    assert gl.compare(x, y + np.array([0, 1.5]), rng=0, ordered=True).changed_columns == ["1"]


def with_new_shops(rng, shift=0):
    means = rng.normal(size=(60, 2))
    moved = means + shift * (np.arange(60) >= 36)[:, None]
    return clustered(rng, np.arange(36), means, 5), clustered(rng, np.arange(60), moved, 5)


@pytest.mark.slow
def test_groups_that_only_the_second_table_has():
    assert_levels(simulate(with_new_shops, groups="shop"))


def test_a_change_in_groups_that_only_the_second_table_has_is_found():
    assert max(simulate(lambda rng: with_new_shops(rng, 10), 5, groups="shop")) <= 0.05


@pytest.mark.parametrize("rows", [2000, 3000])
def test_a_series_that_wanders_too_slowly_is_compared_by_its_steps(rows):
    walks = np.random.default_rng(0).normal(size=(5, 2, rows)).cumsum(axis=2)
    assert all("Their steps" in gl.compare(*w, rng=0).notices[-1] for w in walks)


def test_a_step_is_not_taken_for_a_long_memory():
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    assert gl.compare(x, y + 50 * (np.arange(2000) > 1500), rng=0, ordered=True).reject
