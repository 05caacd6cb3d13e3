"""`independence_test` with `given`, and its adapter for causal-learn."""

import numpy as np
import pandas as pd
import pytest
from support import assert_levels, customers

import gramless as gl


def one_of_five(rng):
    z, noise = rng.normal(size=(300, 5)), rng.normal(size=(2, 300))
    return *(np.sin(2 * z[:, 0]) + z[:, 0] + 0.3 * noise), z


def growing_noise(rng):
    z, x, y = rng.normal(size=(3, 200))
    return x * np.exp(z / 2), y * np.exp(z / 2), z


def categories(rng):
    z = rng.integers(6, size=200)
    x, y = z % 3 + rng.normal(size=(2, 200))
    return np.where(x > 1, "high", "low"), y, np.array(list("abcdef"))[z]


@pytest.mark.slow
@pytest.mark.parametrize("draw", [one_of_five, growing_noise, categories])
@pytest.mark.usefixtures("one_thread")
def test_the_level_holds_where_z_explains_everything(draw):
    pvalues = []
    for rng in np.random.default_rng(3).spawn(150):
        x, y, z = draw(rng)
        pvalues.append(gl.independence_test(x, y, given=z, n_permutations=39, rng=rng).pvalue)
    assert_levels(pvalues, exact=False)
    assert 0.35 < np.mean(pvalues) < 0.7


@pytest.mark.parametrize("link", [lambda e, z: e / 2, lambda e, z: e**2 / 2, lambda e, z: e * z])
def test_a_link_beside_z_is_found(link):
    z, first, second = np.random.default_rng(0).normal(size=(3, 400))
    y = z**2 + link(first, z) + second
    assert gl.independence_test(np.sin(z) + first, y, given=z, rng=0).pvalue == 0.001


def test_a_common_effect_ties_its_causes():
    x, y, noise = np.random.default_rng(0).normal(size=(3, 200))
    assert not gl.independence_test(x, y, rng=0).reject
    result = gl.independence_test(x, y, given=x + y + noise, rng=0)
    assert result.reject
    assert "approximate" in result.notices[0]


def test_given_a_constant_it_is_the_plain_test():
    x, noise = np.random.default_rng(0).normal(size=(2, 80))
    plain = gl.independence_test(x, x / 5 + noise, rng=0)
    assert gl.independence_test(x, x / 5 + noise, given=np.ones(80), rng=0) == plain


def test_many_rows_of_a_mixed_table():
    table = customers(rng := np.random.default_rng(0), 6000)
    table["tax"] = table.income * rng.lognormal(0, 0.2, 6000) * np.where(table.plan == "pro", 2, 1)
    assert gl.independence_test(table.spend, table.tax, given=table.plan, rng=0).reject
    given = table[["income", "plan", "age"]]
    assert gl.independence_test(table.spend, table.tax, given=given, rng=0).pvalue > 0.01


def test_variables_that_z_fixes_get_a_notice():
    z = np.random.default_rng(0).normal(size=200)
    assert "all but fixes" in gl.independence_test(z, 2 * z, given=z, rng=0).notices[-1]


def test_too_much_given_is_refused():
    x = np.random.default_rng(0).normal(size=4000)
    with pytest.raises(gl.InputError, match="limit is 100"):
        gl.independence_test(x, x, given=pd.DataFrame({f"c{k}": x for k in range(101)}))
    with pytest.raises(gl.InputError, match="1,500 categories"):
        gl.independence_test(x, x, given=[f"shop{k % 1500}" for k in range(4000)])


@pytest.mark.filterwarnings("ignore:::causallearn", "ignore:::pydot")
def test_the_pc_algorithm_recovers_a_graph_that_correlation_cannot_see():
    from causallearn.search.ConstraintBased.PC import pc

    a, b, first, second = np.random.default_rng(0).normal(size=(4, 500))
    c = a**2 + np.cos(2 * b) + first / 2
    data = np.c_[a, b, c, np.tanh(c - 1) + second / 3]
    found = pc(data, 0.01, gl.causal_learn.register(), show_progress=False)
    assert sorted(found.find_fully_directed()) == [(0, 2), (1, 2), (2, 3)]


def test_a_wide_array_is_given_in_full():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(500, 40))
    x, y = z[:, 0] + z[:, 1] + rng.normal(size=(2, 500))
    assert gl.independence_test(x, y, given=z, rng=0).pvalue > 0.02
    with pytest.raises(gl.InputError, match="120 columns or coordinates"):
        gl.independence_test(x, y, given=np.tile(z, 3))


@pytest.mark.slow
@pytest.mark.parametrize(("stored", "schools"), [(np.asarray, 200), (pd.Categorical, 20)])
@pytest.mark.usefixtures("one_thread")
def test_numbers_that_name_groups_are_given_as_groups(stored, schools):
    def pvalue(rng):
        school = rng.integers(schools, size=200)
        x, y = rng.normal(size=schools)[school] + rng.normal(0, 0.5, (2, 200))
        return gl.independence_test(x, y, given=stored(school), n_permutations=99, rng=rng).pvalue

    assert_levels([pvalue(rng) for rng in np.random.default_rng(0).spawn(150)], exact=False)
