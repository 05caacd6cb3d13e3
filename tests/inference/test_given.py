"""`compare` given some columns, and the search for the roots of a change."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_levels

import gramless as gl
from gramless.inference.compare import streamed
from gramless.resampling import matching


def shops(rng, rows, north=0.3, older=0.0):
    """The region drives the price, and the price and the age drive the tip."""
    region = np.where(rng.random(rows) < north, "north", rng.choice(["south", "west"], rows))
    price, age = rng.normal(20 + 8 * (region == "north"), 4), rng.normal(40 + older, 10, rows)
    tip = price / 5 + np.abs(age - 30) / 10 + rng.normal(0, 0.7, rows)
    table = {"region": region, "price": price, "age": age, "tip": tip, "wait": rng.random(rows)}
    return pd.DataFrame(table).round(3)


@given(st.lists(st.tuples(st.integers(-1, 4), st.booleans()), min_size=2, max_size=60))
def test_every_permutation_keeps_each_stratums_share_of_the_second_sample(rows):
    strata, second = map(np.array, zip(*rows, strict=True))
    rng = np.random.default_rng(0)
    sets = matching.matched_sets(strata, second, rng)
    shared = set(strata[second]) & set(strata[~second]) - {-1}
    assert {k for own in sets for k in strata[own].ravel()} == shared
    if sets:
        design = matching.layout(sets, second, 6, 20, rng)
        assert len(set(design.order)) == len(design.order)
        labels = np.repeat(design.labels, np.diff(design.edges), axis=1)
        assert labels[0].tolist() == second[design.order].tolist()
        counts = labels @ (strata[design.order][:, None] == np.arange(5))
        assert (counts == counts[0]).all()


LEANS = {
    "a category": ({"north": 0.6}, ["region"]),
    "a number": ({"older": 6}, ["age"]),
    "both": ({"north": 0.6, "older": 6}, ["region", "age"]),
}


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize(("lean", "names"), LEANS.values(), ids=LEANS)
def test_the_level_holds_where_the_given_columns_explain_everything(lean, names):
    rng = np.random.default_rng(0)
    pairs = ((shops(rng, 300), shops(rng, 200, **lean)) for _ in range(100))
    pvalues = [gl.compare(*pair, rng=rng, given=names).pvalue for pair in pairs]
    assert_levels(pvalues, exact=names == ["region"])


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_the_level_holds_with_groups():
    def visits(rng, north, first):
        people = shops(rng, 60, north).assign(person=np.arange(60) + first)
        return people.loc[people.index.repeat(5)].assign(wait=rng.random(300))

    rng, options = np.random.default_rng(0), {"given": ["region"], "groups": "person"}
    pairs = ((visits(rng, 0.3, 0), visits(rng, 0.6, 100)) for _ in range(100))
    assert_levels([gl.compare(*pair, rng=rng, **options).pvalue for pair in pairs], exact=False)


@pytest.mark.parametrize(("lean", "names"), LEANS.values(), ids=LEANS)
def test_only_the_other_change_is_named(lean, names):
    rng = np.random.default_rng(1)
    before, after = shops(rng, 1500), shops(rng, 1500, **lean)
    assert "tip" in gl.compare(before, after, rng=0).changed_columns
    result = gl.compare(before, after.assign(wait=after.wait * 2), rng=0, given=names)
    assert (result.changed_columns, result.given.exact) == (["wait"], names == ["region"])
    assert ("approximate" in str(result)) != result.given.exact


def test_rows_without_counterparts_are_counted_and_not_compared():
    rng = np.random.default_rng(0)
    before, after = shops(rng, 600), shops(rng, 600)
    after.loc[:89, ["region", "price"]] = "east", 500
    result = gl.compare(before, after, rng=0, given=["region"])
    assert (result.reject, result.given.unmatched_before, result.given.unmatched_after) == (
        False,
        0,
        90,
    )
    assert "90 of after (15%)" in str(result)


def test_a_folder_is_compared_given_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr(streamed, "_MOST_CONDITIONAL_CELLS", 0)
    monkeypatch.setattr(streamed, "_MOST_SAMPLED_ROWS", 2000)
    monkeypatch.setattr(streamed, "_FEWEST_SAMPLED_ROWS", 2000)
    rng, folders = np.random.default_rng(0), [tmp_path / "before", tmp_path / "after"]
    for folder, north in zip(folders, (0.3, 0.6), strict=True):
        folder.mkdir()
        shops(rng, 3000, north).to_parquet(folder / "part.parquet")
    assert gl.compare(*folders, rng=0).root_columns == ["region"]
    result = gl.compare(*folders, rng=0, given=["region"])
    assert (result.reject, "a sample of" in " ".join(result.notices)) == (False, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given": ["regoin"]}, "`given`.*'region'"),
        ({"given": ["region"], "exclude": ["region"]}, "and so does `exclude`"),
        ({"given": ["region", "price", "age", "tip", "wait"]}, "No column is left"),
        ({"given": ["wait"]}, "next to no rows that are alike in 'wait'"),
    ],
)
def test_what_cannot_be_given_is_refused(options, message):
    table = shops(np.random.default_rng(0), 100)
    with pytest.raises(gl.InputError, match=message):
        gl.compare(table, table.assign(wait=table.wait + 5), **options)


def roots(result):
    return {root.column: root.way for root in result.why.roots}


def test_a_population_that_moved_is_told_from_its_followers():
    rng = np.random.default_rng(0)
    result = gl.compare(shops(rng, 2000), shops(rng, 2000, north=0.6), rng=0)
    assert result.to_dict()["root_columns"] is None
    assert (roots(result), set(result.why.followers)) == ({"region": "moved"}, {"price", "tip"})
    assert "The changes in price and tip follow from region." in str(result)
    assert result.to_dict()["root_columns"] == ["region"]


def test_the_column_of_a_broken_join_is_named():
    rng = np.random.default_rng(0)
    before, after = shops(rng, 1000), shops(rng, 1000)
    result = gl.compare(before, after.assign(price=rng.permutation(after.price)), rng=0)
    assert (result.changed_columns, roots(result)) == ([], {"price": "damaged"})
    assert "without price, no change is found" in result.to_markdown()


def test_two_causes_are_both_found():
    rng = np.random.default_rng(0)
    before, after = shops(rng, 2000), shops(rng, 2000, north=0.6)
    result = gl.compare(
        before, after.assign(age=after.age.mask(after.wait < 0.1)), rng=0, exclude=["wait"]
    )
    assert roots(result) == {"region": "moved", "age": "damaged"}


def test_a_tie_and_a_change_of_everything_are_said():
    rng = np.random.default_rng(0)
    x, y, *others = rng.normal(size=(4, 800))
    tied = gl.compare(
        {"a": x, "b": x + y / 2}, {"a": others[0], "b": others[1] * 1.12}, rng=0, why=True
    )
    assert {*tied.root_columns, *tied.why.alternatives} == {"a", "b"}
    assert "would account for it as well" in str(tied)
    many = gl.compare(rng.normal(size=(500, 8)), rng.normal(1, size=(500, 8)), rng=0, why=True)
    assert (many.root_columns, "No set of up to 3 columns" in str(many)) == ([], True)


def test_nothing_is_a_root_without_a_change():
    table = shops(np.random.default_rng(0), 300)
    result = gl.compare(table, table[::-1], rng=0, why=True)
    assert (result.reject, result.root_columns, "Why" in str(result)) == (False, [], False)


def test_a_verdict_on_few_of_the_rows_fails_a_strict_comparison():
    rng = np.random.default_rng(0)
    before, after = shops(rng, 400), shops(rng, 400)
    after.loc[40:, "region"] = "??"
    result = gl.compare(before, after, rng=0, given=["region"], strict=True)
    assert (result.reject, result.problems[0].summary) == (
        True,
        "Only 10% of after could be compared.",
    )


def test_a_failed_left_join_is_damage_and_no_move():
    rng = np.random.default_rng(0)
    before, after = shops(rng, 800), shops(rng, 800)
    after.loc[:239, ["region", "price"]] = np.nan
    assert roots(gl.compare(before, after, rng=0)) == {"region": "damaged", "price": "damaged"}
