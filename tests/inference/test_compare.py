"""The verdict: what is found, what is named, and what must make no difference."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import customers, shared

import gramless as gl
from gramless.inference.compare.families import whole_rows
from gramless.testing import assert_same_distribution


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def tables(rng):
    return customers(rng, 600), customers(rng, 600)


def some(table, rng, share):
    return rng.random(len(table)) < share


CHANGES = {
    "age": lambda t, rng: t.age + 4,
    "income": lambda t, rng: t.income.mask(some(t, rng, 0.06), 0),
    "spend": lambda t, rng: t.spend.mask(some(t, rng, 0.45)),
    "plan": lambda t, rng: t.plan.mask(some(t, rng, 0.05), "trial"),
    "active": lambda t, rng: t.active & some(t, rng, 0.7),
}


@pytest.mark.parametrize("column", CHANGES)
def test_names_the_column_that_changed_and_no_other(tables, rng, column):
    before, after = tables
    result = gl.compare(before, after.assign(**{column: CHANGES[column](after, rng)}), rng=0)
    assert result.reject
    assert result.changed_columns == [column]


def test_finds_a_flipped_correlation_and_names_the_pair(rng):
    before, after = (
        pd.DataFrame(
            rng.multivariate_normal([0, 0, 0], [[1, r, 0], [r, 1, 0], [0, 0, 1]], 300),
            columns=[*"abc"],
        )
        for r in (0.8, -0.8)
    )
    result = gl.compare(before, after, rng=0)
    assert result.reject
    assert result.changed_columns == []
    assert [change.columns for change in result.changed_pairs] == [("a", "b")]


@pytest.mark.slow
def test_finds_a_broken_join_among_hundreds_of_columns(rng):
    before, after = (pd.DataFrame(rng.normal(size=(400, 300))).add_prefix("x") for _ in range(2))
    before["x7"] += 2 * before["x250"]
    after["x7"] += 2 * rng.permutation(after["x250"])
    result = gl.compare(before, after, rng=0)
    assert [set(change.columns) for change in result.changed_pairs] == [{"x7", "x250"}]


def test_finds_a_shift_beside_a_far_larger_column(rng):
    x, y = rng.normal(size=(2, 50, 2)) * [1, 1e4]
    assert gl.compare(x, y + np.array([3, 0]), rng=0).changed_columns == ["0"]


@pytest.mark.parametrize("most_exact_rows", [10**6, 0], ids=["exact", "approximate"])
def test_finds_what_no_column_or_pair_shows(rng, monkeypatch, most_exact_rows):
    monkeypatch.setattr(whole_rows, "MOST_EXACT_ROWS", most_exact_rows)
    x, y = rng.normal(size=(2, 400, 4))
    y[:, 2] = np.abs(y[:, 2]) * np.sign(y[:, 0] * y[:, 1])
    result = gl.compare(x, y, rng=0)
    assert result.reject
    assert result.exact == bool(most_exact_rows)
    assert ("approximated" in str(result)) != result.exact
    assert gl.compare(x, y, rng=0, exact=True).exact


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e308])
def test_one_wild_value_is_no_change(tables, bad):
    before, after = tables
    after.loc[5, "income"] = bad
    assert not gl.compare(before, after, rng=0).reject


def test_constants_are_alike_unless_they_differ():
    assert gl.compare({"a": [1] * 50, "b": ["x"] * 50}, {"a": [1] * 9, "b": ["x"] * 9}).pvalue == 1
    assert gl.compare([1] * 50, [2] * 50, rng=0).pvalue == 0.001
    assert gl.compare({"a": [None] * 50}, {"a": range(50)}, rng=0, include="a").reject


SAME = {
    "columns in another order": lambda t: t[t.columns[::-1]],
    "a constant column": lambda t: t.assign(version=3),
    "categories renamed": lambda t: t.assign(plan=t.plan.str[::-1]),
    "a far origin": lambda t: t.assign(age=t.age + 1.7e9),
    "other units": lambda t: t.assign(income=t.income * 1000, spend=t.spend * 1e-4),
    "a row key": lambda t: t.assign(order_id=np.arange(len(t)) + t.income.iloc[0] // 1),
    "categorical dtype": lambda t: t.astype({"plan": "category"}),
    "nullable dtypes": lambda t: t.convert_dtypes(),
    "objects": lambda t: t.astype(object),
    "strings": lambda t: t.astype(str),
    "Polars": pl.from_pandas,
    "lazy Polars": lambda t: pl.from_pandas(t).lazy(),
    "Arrow": pa.Table.from_pandas,
    "a dict": lambda t: t.to_dict("list"),
    "records": lambda t: t.to_dict("records"),
}


@pytest.mark.parametrize("recast", SAME.values(), ids=SAME)
def test_the_form_of_the_tables_changes_nothing(tables, recast):
    assert gl.compare(*map(recast, tables), rng=0).pvalue == gl.compare(*tables, rng=0).pvalue


@pytest.mark.parametrize(
    "recast",
    [
        lambda a: a.astype(np.uint8),
        lambda a: a.astype(bool),
        lambda a: a.tolist(),
        lambda a: np.ascontiguousarray(a.T).T,
        lambda a: np.broadcast_to(a[::-1].copy()[::-1], a.shape),
    ],
)
def test_arrays_behave_as_their_float_copies(rng, recast):
    x, y = 255 * (rng.random((2, 200, 3)) < 0.3)
    assert (
        gl.compare(recast(x), recast(y), rng=0).pvalue == gl.compare(x * 1.0, y * 1.0, rng=0).pvalue
    )


def test_single_precision_on_one_side_is_no_change(rng):
    x, y = rng.integers(30, size=(2, 2000)) / 10
    assert gl.compare(x, y.astype(np.float32), rng=0).pvalue > 0.05


def test_threads_change_nothing(tables, monkeypatch):
    def run(threads):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        return gl.compare(tables[0], tables[1].assign(age=tables[1].age + 2), rng=0).to_dict()

    assert run("1") == run("4")


def test_the_inputs_are_untouched_and_the_result_can_be_pickled(tables):
    before, after = tables[0], tables[1].assign(age=tables[1].age + 5)
    copy = before.copy()
    result = gl.compare(before, after, rng=0)
    assert result.to_dict() == pickle.loads(pickle.dumps(result)).to_dict()
    pd.testing.assert_frame_equal(before, copy)


@given(
    arrays.arrays(float, st.tuples(st.integers(4, 30), st.integers(1, 3)), elements=st.floats()),
    st.booleans(),
)
def test_any_small_array_gives_a_valid_result(rows, ordered):
    result = gl.compare(rows[::2], rows[1::2], rng=0, ordered=ordered)
    summary = result.to_dict()
    assert 0 < summary["pvalue"] <= 1
    assert 0 <= summary["effect"]["total_variation"] <= 1
    assert np.isfinite(result.witness(rows)).all()


def test_few_rows(tables):
    assert gl.compare(tables[0][:10], tables[1][:10], rng=0).pvalue > 0.05
    assert "too few" in gl.compare([1, 2], [8, 9], rng=0).notices[0]
    with pytest.raises(gl.InputError, match="after has 1 row"):
        gl.compare(tables[0], tables[1][:1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 5}, "between 0 and 1"),
        ({"alpha": 1e-9}, "at least 0.0001"),
        ({"tolerance": np.nan}, "tolerance"),
        ({"exclude": "agee"}, "Did you mean 'age'"),
        ({"groups": "plan", "ordered": True}, "not both"),
        ({"groups": "spend"}, "needs a group for every row"),
        ({"groups": ([1], [2])}, "600 rows"),
        ({"backend": "abacus"}, "backend"),
        ({"exclude": ["age", "income", "spend", "plan", "active"]}, "No column is left"),
    ],
)
def test_bad_arguments_are_named(tables, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.compare(*tables, **options)


def test_embeddings_are_one_block(rng):
    mixing = rng.normal(size=(8, 96))
    x, y = rng.normal(size=(2, 300, 8)) @ mixing + rng.normal(size=(2, 300, 96))
    assert not gl.compare(x, y, rng=0).reject
    assert gl.compare(x, y + 0.5 * mixing[0], rng=0).changed_columns == ["embedding"]
    frames = [pl.DataFrame({"v": [*v.tolist(), None], "n": rng.random(301)}) for v in (x, 1.2 * y)]
    assert gl.compare(*frames, rng=0).changed_columns == ["v"]


def test_assert_same_distribution(tables):
    before, after = tables
    assert_same_distribution(before, after)
    with pytest.raises(AssertionError, match=r"age .*median"):
        assert_same_distribution(before, after.assign(age=after.age + 9))
    with pytest.raises(AssertionError, match="1 column was removed: 'plan'"):
        assert_same_distribution(before, after.drop(columns="plan"))


def test_real_text():
    messages = pd.read_csv(shared("sms_spam.csv")).sample(frac=1, random_state=0)
    ham, spam = (messages.loc[messages.label == label, ["text"]] for label in ("ham", "spam"))
    assert not gl.compare(ham[:1000], ham[1000:2000], rng=0).reject
    mixed = pd.concat([ham[1000:1920], spam[:80]])
    assert gl.compare(ham[:1000], mixed, rng=0).changed_columns == ["text"]


def test_real_flights():
    flights = pd.read_csv(shared("flights.csv.gz"))
    result = gl.compare(flights[:168_388], flights[168_388:], rng=0)
    assert result.changed_columns[0] == "month"
    assert result.set_aside_columns == ["time_hour"]
    assert not result.exact
