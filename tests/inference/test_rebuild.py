"""A table beside a rebuild of itself."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import customers, dated

import gramless as gl
from gramless.inference.compare import streamed
from gramless.inference.compare.rebuild import shared

ROWS = 6000
TABLE = dated(40, 150).assign(
    order_id=np.arange(ROWS), note=np.resize(["fine", "late again"], ROWS)
)
SOME = np.isin(np.arange(ROWS), np.random.default_rng(1).permutation(ROWS)[:60])


@pytest.fixture(params=["in memory", "streamed"])
def compare(request, tmp_path, monkeypatch):
    """Compares with the rows of `after` in another order."""
    monkeypatch.setattr(streamed, "_MOST_SAMPLED_ROWS", 4096)

    def call(before, after, **options):
        sides = [before, after.sample(frac=1, random_state=0)]
        for k, table in enumerate(sides if request.param == "streamed" else ()):
            sides[k] = tmp_path / str(k)
            sides[k].mkdir(exist_ok=True)
            table[:999].to_parquet(sides[k] / "a.parquet", index=False)
            table[999:].to_parquet(sides[k] / "b.parquet", index=False)
        return gl.compare(*sides, rng=0, **options)

    return call


def counts(result):
    own = result.overlap
    return own.identical, own.changed, own.lost, own.new, own.repeated


@given(*[st.lists(st.integers(0, 9), min_size=1, max_size=40)] * 2)
def test_the_rows_left_over_are_the_differences_of_two_multisets(first, second):
    before, after = np.array(first, np.uint64), np.array(second, np.uint64)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shared, "_ROWS_AT_ONCE", 8)
        found = shared.Shared.of(before, after)
    assert Counter(before[found.lost].tolist()) == Counter(first) - Counter(second)
    assert Counter(after[found.new].tolist()) == Counter(second) - Counter(first)


@given(st.lists(st.text(max_size=5), min_size=2, max_size=30))
def test_strings_have_equal_hashes_only_if_they_are_equal(texts):
    hashes = shared._of_strings(pa.array(["x", *texts], pa.large_string())[1:]).tolist()
    assert len(set(zip(texts, hashes, strict=True))) == len(set(texts)) == len(set(hashes))


@pytest.mark.parametrize("values", [2, 30, 3000])
@pytest.mark.parametrize("rows", [40, 2000])
def test_independent_samples_exceed_chance_no_more_often_than_the_bound(values, rows, monkeypatch):
    monkeypatch.setattr(shared, "BY_CHANCE", 0.05)
    draws = np.random.default_rng(0).integers(values, size=(200, 2000 + rows), dtype=np.uint64)
    assert np.mean([shared.Shared.of(d[:2000], d[2000:]).exceeds_chance for d in draws]) <= 0.05


def test_identical_tables_are_called_identical(compare):
    found = compare(TABLE, TABLE, strict=True)
    assert (str(found).splitlines()[0], found.reject) == ("The tables are identical.", False)
    assert counts(found) == (ROWS, 0, 0, 0, 0)


def test_the_time_of_loading_and_the_errors_of_arithmetic_dont_count(compare):
    before, after = (TABLE.assign(loaded=pd.Timestamp(day)) for day in ("2026-03-01", "2026-03-02"))
    found = compare(before, after.assign(income=after.income * 7 / 7 + 0.1 - 0.1))
    assert str(found).startswith("The rows are identical, apart from loaded.")
    assert compare(before, after.assign(loaded=after.loaded.mask(~SOME))).changed_columns == [
        "loaded"
    ]


EDITS = {
    "multiplied by about 1.2": ("income", lambda t: (t.income * 1.2).round(2)),
    "shifted up by about 1,": ("age", lambda t: t.age + 1),
    "became missing": ("income", lambda t: np.nan),
    "filled with one value, -1": ("age", lambda t: -1),
    "rounded to multiples of 100": ("income", lambda t: t.income.round(-2)),
    "changed to upper case": ("plan", lambda t: t.plan.str.upper()),
    "cut at 3 characters": ("note", lambda t: t.note.str[:3]),
    "shifted up by about 1:00:00": ("time", lambda t: t.time + pd.Timedelta(hours=1)),
}


@pytest.mark.parametrize("words", EDITS)
def test_a_change_in_one_row_of_a_hundred_is_named(compare, words):
    name, change = EDITS[words]
    found = compare(TABLE, TABLE.assign(**{name: TABLE[name].mask(SOME, change(TABLE))}))
    assert (found.reject, found.changed_columns, found.root_columns) == (True, [name], [name])
    assert words in found.column_changes[0].summary
    assert found.column_changes[0].summary.endswith("in 60 rows (1%)")
    assert (counts(found), found.effect.share) == ((ROWS - 60, 60, 0, 0, 0), 0.01)


def test_no_key_is_needed_and_a_tolerance_is_of_the_whole_table(compare):
    before = TABLE.drop(columns=["order_id", "time"])
    after = before.assign(age=before.age + SOME, plan=before.plan.mask(SOME))
    assert sorted(compare(before, after).changed_columns) == ["age", "plan"]
    assert [compare(before, after, tolerance=t).reject for t in (0.005, 0.02)] == [True, False]
    assert not compare(before, before.assign(age=after.age), allow="changed rows").reject


@pytest.mark.parametrize("dropped", [[], ["order_id", "time"]])
def test_a_slight_change_in_every_row_is_found_and_hides_no_lost_rows(compare, dropped):
    before = TABLE.drop(columns=dropped).assign(weight=np.random.default_rng(0).random(ROWS))
    found = compare(before, before.assign(income=(before.income * 1.01).round(2))[600:])
    assert found.column_changes[0].summary == "multiplied by about 1.01, in 5,400 rows (90%)"
    assert counts(found) == (0, 5400, 600, 0, 0)


def test_changed_rows_that_are_too_many_to_pair_are_counted_from_a_sample(compare, monkeypatch):
    monkeypatch.setattr("gramless.inference.compare.rebuild.streamed._SAMPLED_CELLS", 8000)
    changed = np.arange(ROWS) % 2
    found = compare(TABLE, TABLE.assign(income=TABLE.income + changed, age=TABLE.age + SOME)[7:])
    assert (found.overlap.lost, found.changed_columns) == (7, ["income", "age"])
    assert found.overlap.changed == pytest.approx(ROWS / 2, rel=0.15)
    assert found.column_changes[1].summary.endswith(f"in {SOME[7:].sum()} rows (1%)")


EVERY_ROW = {
    "noise": ("income", lambda t: t.income * np.random.default_rng(0).normal(1, 0.05, ROWS)),
    "labels swapped": ("note", lambda t: t.note.map({"fine": "late again", "late again": "fine"})),
    "labels a row off": ("plan", lambda t: np.roll(t.plan, 1)),
    "dates an hour off": ("time", lambda t: t.time + pd.Timedelta(hours=1)),
    "dates cut to midnight": ("time", lambda t: t.time.dt.floor("D")),
}


@pytest.mark.parametrize(("name", "change"), EVERY_ROW.values(), ids=EVERY_ROW)
def test_a_column_that_changed_in_most_rows_is_named(compare, name, change):
    found = compare(TABLE, TABLE.assign(**{name: change(TABLE)}))
    assert (found.reject, found.changed_columns) == (True, [name])


def test_a_column_that_is_measured_anew_is_compared_as_a_distribution():
    after = TABLE.assign(age=customers(np.random.default_rng(5), ROWS).age)
    assert not gl.compare(TABLE, after[200:], rng=0).reject
    assert gl.compare(TABLE, after.assign(age=after.age + 5), rng=0).changed_columns == ["age"]


@pytest.mark.parametrize("columns", [["price"], ["price", "plan"]])
def test_changed_rows_of_a_narrow_table_are_paired_by_rank(columns):
    before = TABLE.assign(price=np.random.default_rng(0).lognormal(7, 1, ROWS).round(2))[columns]
    found = gl.compare(before, before.assign(price=(before.price * (1 + SOME / 5)).round(2)), rng=0)
    assert found.column_changes[0].summary == "multiplied by about 1.2, in 60 rows (1%)"


@pytest.mark.parametrize("table", [TABLE[:12], TABLE[["plan", "active", "age"]]])
def test_every_row_twice_fails_in_a_small_or_a_narrow_table(table):
    found = gl.compare(table, pd.concat([table, table]), rng=0)
    assert (found.reject, found.problems[0].kind) == (True, "repeated rows")


def test_another_word_in_the_place_of_a_number_is_a_changed_row():
    before, after = (
        TABLE.assign(income=TABLE.income.astype(str).mask(SOME, word)) for word in ("<0.5", "ERROR")
    )
    assert gl.compare(before, after, rng=0).changed_columns == ["income"]


def test_a_column_that_is_shuffled_is_found_although_it_depends_on_nothing():
    found = gl.compare(TABLE, TABLE.assign(age=TABLE.age.to_numpy()[::-1]), rng=0)
    assert found.column_changes[0].summary.startswith("moved to other rows")


def test_lost_rows_fail_and_are_described(compare):
    found = compare(TABLE, TABLE.sample(3000, random_state=0))
    assert (found.reject, counts(found)) == (True, (3000, 0, 3000, 0, 0))
    assert found.problems[0].summary == "After has lost 3,000 rows (50%) of before."
    assert not compare(TABLE, TABLE.sample(3000, random_state=0), allow="rows").reject
    text = str(compare(TABLE, TABLE[TABLE.plan != "pro"]))
    assert "of before, all where plan = pro." in text
    assert "new category" not in text


def test_a_few_rows_that_come_again_fail(compare):
    found = compare(TABLE, pd.concat([TABLE, TABLE[:3]]))
    assert [(one.kind, one.fails) for one in found.problems] == [("repeated rows", True)]
    assert counts(found) == (ROWS, 0, 0, 0, 3)


def test_new_rows_are_tested_against_the_old(compare):
    new = dated(1, 60, 1, "2026-02-14").assign(order_id=np.arange(60) + ROWS, note=TABLE.note[:60])
    assert not compare(TABLE, pd.concat([TABLE, new])).reject
    found = compare(TABLE, pd.concat([TABLE, new.assign(age=new.age + 15)]))
    assert (found.changed_columns, counts(found)) == (["age"], (ROWS, 0, 0, 60, 0))
    assert found.effect.share <= 0.01


def test_vectors_are_the_same_only_in_every_coordinate():
    vectors = np.random.default_rng(0).normal(size=(300, 40))
    vectors[:, 0] = np.nan
    edited = vectors.copy()
    edited[:3, 7] += 0.01
    assert gl.compare(vectors, vectors[::-1], rng=0).overlap.is_whole
    assert not gl.compare(vectors, edited, rng=0).overlap.is_whole


FRESH = {
    "few values": lambda rng, n: customers(rng, n)[["plan", "active"]],
    "keys that start again": lambda rng, n: customers(rng, n).assign(id=np.arange(n)),
    "a key and a rare flag": lambda rng, n: {"id": np.arange(n), "failed": rng.random(n) < 0.03},
    "the same shops and hours": lambda rng, n: {
        "shop": np.arange(n) // 24 * 1.5,
        "hour": np.arange(n) % 24,
        "failed": rng.random(n) < 0.1,
    },
}


@pytest.mark.parametrize("draw", FRESH.values(), ids=FRESH)
@pytest.mark.parametrize("rows", [200, 1200])
def test_fresh_rows_are_no_rebuild(draw, rows):
    rng = np.random.default_rng(0)
    assert [gl.compare(draw(rng, 1200), draw(rng, rows), rng=0).overlap for _ in range(5)] == [
        None
    ] * 5
