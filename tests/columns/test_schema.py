"""What each column is taken to be."""

import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gramless import InputError
from gramless.columns import cells
from gramless.columns.schema import Roles
from gramless.inference.compare import pooling
from gramless.sources import memory, parse_numbers

RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(50, 10, 400).round(2)
DAYS = pd.date_range("2024-01-01", periods=400)


def pool(values, name="x", after=None, **roles):
    sides = (values[:200], values[200:]) if after is None else (values, after)
    tables = [memory.from_memory({name: side, "other": np.ones(len(side))}, "t") for side in sides]
    return pooling.pool(*tables, Roles(**roles))


TRIVIAL = {
    "counter": ("key", "n", np.arange(400)),
    "shuffled counter": ("key", "n", RNG.permutation(1000)[:400]),
    "sparse ids": ("key", "orderId", RNG.integers(10**9, size=400)),
    "64-bit ids": ("key", "row_id", 2**62 + np.arange(400)),
    "uuids": ("key", "n", [str(uuid.UUID(bytes=RNG.bytes(16))) for _ in range(400)]),
    "datetimes": ("time", "n", DAYS),
    "zoned": ("time", "n", DAYS.tz_localize("Asia/Tokyo")),
    "date objects": ("time", "n", list(DAYS.date)),
    "yyyymmdd": ("time", "n", DAYS.strftime("%Y%m%d").astype(int)),
    "yyyymm": ("time", "month", DAYS.strftime("%Y%m").astype(int)),
    "weeks": ("time", "week", list(DAYS.strftime("%G-W%V"))),
    "epoch": ("time", "created_at", 1.7e9 + 3600 * RNG.integers(99, size=400)),
} | {
    form: ("time", "n", list(DAYS.strftime(form)))
    for form in (
        "%Y-%m-%dT%H:%M:%SZ",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y %H:%M",
        "%d-%b-%Y",
        "%B %d, %Y",
        "%I:%M %p",
        "%m/%Y",
        "%Y%m%d %H:%M",
        "%a %b %d %H:%M:%S %Y",
        "%Y-%m-%d %H:%M:%S EST",
    )
}


@pytest.mark.parametrize(("reason", "name", "values"), TRIVIAL.values(), ids=TRIVIAL)
def test_keys_and_dates_are_set_aside_unless_included(reason, name, values):
    pooled = pool(values, name)
    assert pooled.schema.set_aside == {name: reason}
    assert name in pooled.schema.notices[0]
    assert name in pool(values, name, include=[name]).columns


MEASURED = {
    "ages": ("number", RNG.integers(18, 90, 400)),
    "salaries": ("number", RNG.integers(10**4, 10**6, 400)),
    "reals": ("number", RNG.normal(size=400)),
    "months": ("category", RNG.choice(["May", "June", "March"], 400)),
    "versions": ("category", RNG.choice(["2.1.10", "3.0.12"], 400)),
    "phrases": ("category", RNG.choice(["not in the labour force", "works part time"], 400)),
    "prose": ("text", [" ".join(RNG.choice([*"abcdefgh"], 6)) for _ in range(400)]),
}


@pytest.mark.parametrize(("kind", "values"), MEASURED.values(), ids=MEASURED)
def test_other_columns_are_compared(kind, values):
    assert pool(values, "paid").columns["paid"].kind == kind


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y/%m/%d"])
def test_included_dates_are_the_same_in_any_spelling(form):
    expected = pool(DAYS, include=["x"]).columns["x"].values
    np.testing.assert_array_equal(
        pool(list(DAYS.strftime(form)), include=["x"]).columns["x"].values, expected
    )


def test_dates_that_could_be_read_two_ways_are_refused():
    with pytest.raises(InputError, match=r"01/02/2024.*day or the month"):
        pool(["01/02/2024", "03/04/2024"] * 200, include=["x"])


@pytest.mark.parametrize("dirty", [1, 100])
def test_dirty_cells_in_numbers_are_missing_and_named(dirty):
    pooled = pool([*NUMBERS[:-dirty], *["unknown"] * dirty])
    np.testing.assert_array_equal(
        pooled.columns["x"].values, [*NUMBERS[:-dirty], *[np.nan] * dirty]
    )
    assert "'unknown'" in pooled.schema.notices[0]


def test_numbers_become_categories_only_on_request_or_with_a_notice():
    pooled = pool(RNG.choice(["1", "2", "3", "4a", "5b", "6"], 400))
    assert pooled.columns["x"].kind == "category"
    assert "read as categories" in pooled.schema.notices[0]
    levels = pool([1, 2] * 50, after=["1", "2"] * 50, categorical=["x"]).columns["x"].levels
    assert list(levels) == ["1", "2"]


def test_retyped_columns():
    as_strings = pool(NUMBERS, after=NUMBERS.astype(str))
    assert as_strings.retyped == {"x": ("number", "string")}
    np.testing.assert_array_equal(as_strings.columns["x"].values, np.tile(NUMBERS, 2))
    as_words = pool(NUMBERS, after=["low", "high"] * 50)
    assert list(as_words.columns["x"].levels) == ["<number>", "<string>"]
    assert pool(np.ones((9, 3)), after=np.ones((9, 4))).retyped == {
        "x": ("vector of 3", "vector of 4")
    }


def test_too_many_categories_are_refused():
    names = np.arange(240_004) // 2
    with pytest.raises(InputError, match="120,002 categories, and the limit is 100,000"):
        pool(np.char.add("c", names.astype(str)))


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("1,234", 1234, 1.234),
        ("1.234,5", np.nan, 1234.5),
        ("12,34,567.8", 1234567.8, np.nan),
        ("0,125", np.nan, 0.125),
        ("1'000", 1000, 1000),
        ("−2e3", -2000, -2000),
        ("(7)", -7, -7),
        ("12.5%", 0.125, np.nan),
        ("-$3", -3, -3),
        ("1.2.3", np.nan, np.nan),
    ],
)
def test_spellings_of_numbers(text, point, comma):
    np.testing.assert_array_equal(parse_numbers.both_ways([text])[:, 0], [point, comma])


@given(st.floats(allow_nan=False))
def test_any_float_reads_back(number):
    assert (
        parse_numbers.both_ways([repr(number), repr(number).replace(".", ",")]).diagonal().tolist()
        == [number] * 2
    )


@given(st.integers(1, 3000), st.integers(0, 4))
def test_cells_keep_the_order_and_come_close_to_ranks(rows, digits):
    values = np.random.default_rng(rows).standard_cauchy(rows).round(digits)
    fitted = cells.Intervals.fit(values)
    placed = fitted.place(values)
    np.testing.assert_array_equal(np.bincount(placed), fitted.counts)
    assert (np.diff(placed[values.argsort()]) >= 0).all()
    np.testing.assert_allclose(
        fitted.ranks[placed], (stats.rankdata(values) - 0.5) / rows, atol=0.01
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "type NoneType"),
        ({"a": [1, 2], "b": [1]}, "differ in length"),
        (np.zeros((2, 2, 2)), "has 3"),
        (np.ones(3) * 1j, "complex"),
        (pd.DataFrame([[1, 2]], columns=["a", "a "]), "more than one column"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(InputError, match=message):
        memory.from_memory(data, "before")


def test_names_match_across_case_unless_both_spellings_are_there():
    before, after = (
        {name: [1, 2] for name in names}
        for names in (["Unit price", "a"], ["UNIT  PRICE", "A", "a"])
    )
    pooled = pooling.pool(*(memory.from_memory(t, "t") for t in (before, after)), Roles())
    assert list(pooled.tables[1].columns) == ["Unit price", "A", "a"]


def test_dates_against_a_spreadsheets_day_numbers_are_set_aside():
    assert pool(DAYS, after=45_292 + np.arange(400) // 9).schema.set_aside == {"x": "time"}


def test_cells_part_outliers_from_the_rest():
    values = np.r_[[-999] * 5, np.linspace(40, 60, 2000), np.linspace(4000, 6000, 7)]
    fitted = cells.Intervals.fit(values)
    assert fitted.lows[fitted.gaps - 1].tolist() == [40, 4000]
    assert len(cells.Intervals.fit(RNG.lognormal(size=2000)).gaps) == 0
