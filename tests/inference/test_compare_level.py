"""False alarms, simulated. `benchmarks/level.py` does the same with many more runs."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from support import assert_levels, assert_rate, customers, shared, slow_but

import gramless as gl
from gramless.inference.compare.families import whole_rows

RUNS = 100
pytestmark = pytest.mark.usefixtures("few_permutations")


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
def test_dependent_rows_raise_false_alarms_without_the_options_and_the_result_says_so(
    draw, options
):
    assert np.mean(np.array(simulate(draw, 20, **options)) <= 0.05) > 0.5
    (notice,) = gl.compare(*draw(np.random.default_rng(0)), rng=0, **options).notices
    assert "`ordered` or `groups`" in notice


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
def test_a_series_that_wanders_too_slowly_gets_a_notice(rows):
    walks = np.random.default_rng(0).normal(size=(5, 2, rows)).cumsum(axis=2)
    assert all("too slowly" in gl.compare(*w, rng=0, ordered=True).notices[-1] for w in walks)


def test_a_step_is_not_taken_for_a_long_memory():
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    assert gl.compare(x, y + 50 * (np.arange(2000) > 1500), rng=0, ordered=True).reject
