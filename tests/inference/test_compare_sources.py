"""The same data from two sources is no change, and real breakage is never hidden."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import customers

import gramless as gl
from gramless.testing import assert_same_distribution

RNG = np.random.default_rng(0)
TABLE = customers(RNG, 400).assign(score=RNG.integers(30, size=400) / 10)
AMOUNTS = RNG.integers(1000, 9999, 400)


def assert_same(before, after, **options):
    assert gl.compare(before, after, rng=0, **options).pvalue > 0.9


def test_rows_whose_values_are_all_missing_survive_a_csv(tmp_path):
    holes = TABLE[["age", "score"]].mask(RNG.random((400, 2)) < 0.5)
    holes.to_csv(tmp_path / "two.csv", index=False)
    pl.from_pandas(holes[["age"]]).write_csv(tmp_path / "one.csv")
    assert_same(holes, tmp_path / "two.csv")
    assert_same(holes[["age"]], tmp_path / "one.csv")


def test_single_precision_that_was_widened_or_printed(tmp_path):
    single = TABLE.astype({"score": "f4"})
    single.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    assert_same(TABLE, single.astype({"score": "f8"}))
    assert_same(TABLE, tmp_path / "t.jsonl")


@pytest.mark.parametrize(
    ("labels", "numbers"),
    [(["01234", "00501"], [1234, 501]), (["1,5", "2,50"], [1.5, 2.5]), ([True, False], [1, 0])],
)
def test_categories_that_one_side_stores_as_numbers(labels, numbers):
    assert_same({"c": labels * 50}, {"c": numbers * 50}, categorical="c")
    assert_same({"c": numbers * 50}, pd.DataFrame({"c": pd.Categorical(labels * 50)}))


def test_a_record_batch_is_matched_by_name():
    assert_same(pa.record_batch(TABLE), pa.record_batch(TABLE[TABLE.columns[::-1]]))


def test_each_file_can_have_its_own_encoding(tmp_path):
    paths, encodings = (tmp_path / "a.csv", tmp_path / "b.csv"), ("utf-8-sig", "cp1252")
    for path, encoding in zip(paths, encodings, strict=True):
        TABLE.assign(plan=TABLE.plan + "é").to_csv(path, index=False, encoding=encoding)
    assert_same(*paths, encoding=("utf-8", "cp1252"))


@pytest.mark.parametrize(
    ("spelt", "decimal"),
    [
        ([f"{n:,}" for n in AMOUNTS], "."),
        ([f"{n:,}" for n in AMOUNTS[1:]] + ["12,5"], "."),
        ([f"{n:,}".replace(",", ".") for n in AMOUNTS], ","),
    ],
    ids=["commas", "commas and a slip", "points"],
)
def test_thousands_are_never_quietly_read_as_decimals(spelt, decimal):
    with pytest.raises(gl.InputError, match="`decimal`"):
        gl.compare({"n": AMOUNTS}, {"n": spelt})
    assert_same({"n": AMOUNTS}, {"n": spelt}, decimal=decimal)


def test_numbers_with_a_unit_are_numbers():
    before, after = ({"w": [f"{w:.2f} kg" for w in TABLE.income * k]} for k in (1, 2))
    assert "median" in gl.compare(before, after, rng=0).column_changes[0].summary


def test_a_key_or_date_that_goes_missing_or_repeats_is_reported():
    before = TABLE.assign(order_id=np.arange(400), day=pd.date_range("2024-01-01", periods=400))
    after = before.assign(order_id=before.order_id // 3, day=before.day.mask(before.active))
    result = gl.compare(before, after, rng=0)
    assert result.changed_columns == ["day"]
    assert ("repeated keys", ["order_id"]) in [(one.kind, one.columns) for one in result.problems]


def test_wide_arrays_with_holes():
    x, y = RNG.normal(size=(2, 200, 40))
    x[RNG.random(x.shape) < 0.15] = y[RNG.random(y.shape) < 0.15] = np.nan
    x[:, 0] = y[:, 0] = np.nan
    assert not gl.compare(x, y, rng=0).reject
    assert gl.compare(x, y + 0.3, rng=0).reject
    assert gl.compare(x * np.nan, y * np.nan, rng=0).pvalue == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([f"a{k}" for k in range(10)], [f"b{k}" for k in range(10)]),
        (["! @ # " * k for k in range(1, 61)], ["# ! " * k for k in range(2, 62)]),
        ([True, False] * 50, [True, False, 2, 2] * 25),
    ],
    ids=["no category repeats", "text without words", "more than booleans"],
)
def test_odd_columns_can_be_compared_and_shown(before, after):
    tables = [{"odd": values, "n": RNG.normal(size=len(values))} for values in (before, after)]
    result = gl.compare(*tables, rng=0)
    assert result.to_dict()["compared_columns"] == ["odd", "n"]
    assert str(result).split(" (")[0] in result.to_html()


def test_the_assertion_heeds_exclude_and_refuses_to_be_vacuous():
    assert_same_distribution(TABLE, TABLE.assign(extra=1), exclude="extra")
    with pytest.raises(AssertionError, match="could never fail"):
        assert_same_distribution([1, 2, 3, 4], [100, 200, 300, 400])
