"""`dependence`, on whole tables."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import signal, stats
from support import assert_levels, customers, shared

import gramless as gl
from gramless.inference.dependence import many
from gramless.inference.dependence.statistic import Exceedances


def names(pairs):
    return {(pair.x, pair.y) for pair in pairs}


@pytest.fixture(scope="module")
def table():
    table = customers(rng := np.random.default_rng(0), 1500)
    table["claims"] = ((table.age - 38.5) / 10) ** 2 + rng.normal(0, 0.5, 1500)
    return table


def test_it_finds_what_correlation_misses(table):
    result = gl.dependence(table, rng=0)
    assert len(result.pairs) == 15
    assert names(result.dependent_pairs) == {("age", "claims"), ("income", "spend")}
    for pair in result.dependent_pairs:
        assert pair.strength > 0.8
        assert pair.pearson == pytest.approx(table[pair.x].corr(table[pair.y]))
    assert max(pair.strength for pair in result.pairs[2:]) < 0.1
    found = pd.DataFrame(result.pairs)
    np.testing.assert_allclose(found.adjusted_pvalue, stats.false_discovery_control(found.pvalue))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rows"] == 1500


def test_the_source_and_the_order_of_columns_change_nothing(table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    expected = gl.dependence(table, rng=0).pairs
    assert gl.dependence(table[table.columns[::-1]], rng=0).pairs == expected
    for source in pl.from_pandas(table), tmp_path / "table.csv":
        found = gl.dependence(source, rng=0).pairs
        assert [pair.pvalue for pair in found] == [pair.pvalue for pair in expected]


@pytest.mark.parametrize("r", [0.3, 0.6, 0.95])
def test_the_strength_of_a_gaussian_pair_is_its_correlation(r):
    """No functions of such a pair correlate better than the pair itself (Gebelein, 1941)."""
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, -r], [-r, 1]], 8000).T
    (pair,) = gl.dependence({"x": x, "y": y}, rng=0).pairs
    assert pair.strength == pytest.approx(r, abs=0.03)


def test_many_categories_make_no_strength_by_themselves():
    first, second = np.random.default_rng(0).integers(150, size=(2, 900))
    (pair,) = gl.dependence({"a": first, "b": second}, categorical=["a", "b"], rng=0).pairs
    assert pair.strength < 0.1
    assert pair.pearson is None


def test_columns_that_are_only_missing_together_say_so():
    values = np.random.default_rng(0).normal(size=(2, 800))
    values[:, ::4] = np.nan
    (pair,) = gl.dependence(dict(zip("ab", values, strict=True)), rng=0).pairs
    assert (pair.reject, pair.missing_together) == (True, 0.25)
    assert pair.strength < 0.15


@pytest.mark.slow
def test_one_pair_among_a_thousand_passes_the_correction():
    values = np.random.default_rng(1).normal(size=(46, 64))
    values[1] = abs(values[0]) + values[1] / 10
    result = gl.dependence({f"c{k:02}": column for k, column in enumerate(values)}, rng=0)
    assert names(result.dependent_pairs) == {("c00", "c01")}
    assert result.pairs[0].pvalue < 0.05 / 1035


@pytest.mark.slow
def test_without_any_dependence_few_tables_show_one():
    smallest = [
        min(
            pair.adjusted_pvalue
            for pair in gl.dependence(customers(rng, 40), rng=rng, exclude="income").pairs
        )
        for rng in np.random.default_rng(1).spawn(150)
    ]
    assert_levels(smallest, exact=False)


def test_pvalues_that_are_refined_stay_uniform():
    """The statistics are stand-ins, each with a true p-value that is uniform on (0, 0.01)."""
    truth = np.random.default_rng(0).uniform(0, 0.01, 4000)

    class Known:
        def __init__(self, test):
            self.test, self.p = test, truth[test]

        def count(self, most, enough, skipped=0):
            hits = np.random.default_rng([self.test, skipped]).geometric(self.p, enough).cumsum()
            stopped = hits[-1] <= most
            return Exceedances(
                int((hits <= most).sum()), int(hits[-1]) if stopped else most, stopped
            )

    found = many.pvalues(Known, 4000, 0.001)
    for level in 1e-3, 3e-4, 1e-4:
        low, high = stats.binom.interval(0.998, 4000, 100 * level)
        assert low <= np.sum(found <= level) <= high


def test_a_target_and_what_is_given(table):
    table = table.assign(tax=table.income * np.random.default_rng(1).lognormal(0, 0.2, 1500))
    result = gl.dependence(table, "tax", 0)
    assert [pair.x for pair in result.dependent_pairs] == ["income", "spend"]
    assert {pair.y for pair in result.pairs} == {"tax"}
    explained = gl.dependence(
        table, rng=0, given="income", columns=["tax", "spend", "age", "claims"]
    )
    assert names(explained.dependent_pairs) == {("age", "claims")}


@pytest.mark.parametrize("target", [None, "c"])
def test_joint_finds_what_no_pair_shows(target):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 300))
    result = gl.dependence(
        {"a": a, "b": b, "c": np.sign(a * b) * abs(noise)}, target, 0, joint=True
    )
    assert (result.dependent_pairs, result.joint.reject) == ([], True)


def test_keys_and_constants_are_set_aside_and_groups_are_not_tested(table):
    table = table.assign(customer_id=range(1500), version=1, shop=np.arange(1500) % 50)
    result = gl.dependence(table, "age", 0, groups="shop", exclude="plan")
    assert result.columns == ["age", "income", "spend", "active", "claims"]
    assert "'customer_id'" in result.notices[0]
    assert "'version'" in result.notices[1]


def test_adult_has_a_duplicated_column_and_a_random_split():
    result = gl.dependence(shared("adult.csv.gz"), "education", 0)
    assert (result.pairs[0].x, round(result.pairs[0].strength, 2)) == ("education_num", 1)
    assert [pair.x for pair in result.pairs if not pair.reject] == ["split"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "agee"}, "`target` names 'agee'.*Did you mean 'age'"),
        ({"given": ["nothing"]}, "`given` names 'nothing'"),
        ({"target": "age", "given": "age"}, "`target` names 'age', and so does `given`"),
        ({"target": "age", "exclude": "age"}, "and so does `exclude`"),
        ({"target": "one"}, "is constant"),
        ({"columns": ["age", "one"]}, "1 column.*constant"),
        ({"given": "age", "joint": True}, "needs a `target`"),
        ({"alpha": 1e-9}, "alpha"),
    ],
)
def test_bad_requests_name_their_cause(table, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.dependence(table.assign(one=1), **options)


def test_sizes_past_the_limits_are_refused():
    wide = {f"c{k}": [1, 2, 2, 4 + k] for k in range(400)}
    with pytest.raises(gl.InputError, match="79,800 pairs, and the limit is 50,000"):
        gl.dependence(wide)
    with pytest.raises(gl.InputError, match="at least 4"):
        gl.dependence({"a": [1], "b": [2]})


def test_a_wide_array_is_a_table():
    array = np.random.default_rng(0).normal(size=(200, 40))
    array[:, 7] = array[:, 0] ** 2
    assert [pair.x for pair in gl.dependence(array, 7, rng=0).dependent_pairs] == ["0"]


def test_a_category_of_many_values_takes_no_square_matrix():
    rng = np.random.default_rng(0)
    codes = rng.integers(3000, size=60_000)
    table = {"a": [f"c{code}" for code in codes], "b": codes % 2 + rng.normal(size=60_000) / 10}
    gl.dependence({name: values[:500] for name, values in table.items()}, rng=0)
    tracemalloc.start()
    (pair,) = gl.dependence(table, rng=0).pairs
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pair.strength > 0.95
    assert peak < 200e6


@pytest.mark.parametrize("rows", [300, 30_000])
def test_the_strength_is_the_correlation_of_held_out_witnesses(rows):
    """With two values a side, any witnesses are the values themselves."""
    rng = np.random.default_rng(0)
    x = rng.random(rows) < 0.4
    y = x ^ (rng.random(rows) < 0.2)
    (pair,) = gl.dependence({"x": x, "y": y}, rng=0).pairs
    assert pair.strength == pytest.approx(np.corrcoef(x, y)[0, 1], abs=1e-4)


def wandering(rng, correlation, rows=1500):
    noise = rng.normal(size=(rows, 2))
    return pd.DataFrame(signal.lfilter([1], [1, -correlation], noise, axis=0), columns=["a", "b"])


def of_customers(rng):
    ids = rng.integers(100, size=800)
    return pd.DataFrame(rng.normal(size=(100, 2))[ids], columns=["a", "b"]).assign(customer_id=ids)


NOT_INDEPENDENT = {
    "a series": lambda rng: wandering(rng, 0.9),
    "random walks": lambda rng: wandering(rng, 1),
    "customers": of_customers,
    "copies": lambda rng: pd.concat([wandering(rng, 0, 200)] * 3).sample(frac=1, random_state=rng),
}


@pytest.mark.parametrize("draw", NOT_INDEPENDENT.values(), ids=NOT_INDEPENDENT)
def test_rows_that_arent_independent_are_allowed_for(draw):
    rng = np.random.default_rng(0)
    assert_levels([gl.dependence(draw(rng), rng=rng).pairs[0].pvalue for _ in range(100)], False)
    plain = [gl.dependence(draw(rng), rng=rng, ordered=False).pairs[0].reject for _ in range(20)]
    assert np.mean(plain) > 0.5


def test_a_dependence_is_still_found_in_series_that_wander_or_cycle():
    rng = np.random.default_rng(0)
    table = wandering(rng, 1, 1536).eval("b = a + b / 2").assign(hour=np.arange(1536) % 24)
    table["load"] = np.sin(table.hour / 4) + rng.normal(size=1536)
    found = gl.dependence(table, rng=0).dependent_pairs
    assert {(pair.x, pair.y) for pair in found} == {("a", "b"), ("hour", "load")}


def test_rows_that_are_merely_sorted_are_independent():
    table = customers(np.random.default_rng(0), 900)
    for by in "income", ["plan", "spend"]:
        assert gl.dependence(table.sort_values(by), rng=0).notices == []


def test_residuals_that_wander_stop_a_conditional_test():
    rng = np.random.default_rng(0)
    with pytest.raises(gl.InputError, match="gramless history"):
        gl.dependence(wandering(rng, 1).assign(z=rng.normal(size=1500)), given="z", rng=0)
