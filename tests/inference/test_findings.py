"""The words of a comparison: faults get their names, and noise gets none."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_rate, customers

import gramless as gl

WORDS = ["the", "a", "good", "bad", "item", "broke", "fast", "slow", "late", "refund", "size"]


def table(seed, rows=2000):
    rng = np.random.default_rng(seed)
    reviews = [" ".join(rng.choice(WORDS, rng.integers(4, 12))) for _ in range(rows)]
    return customers(rng, rows).assign(review=reviews, level=rng.normal(50, 10, rows))


def resampled(column):
    return np.random.default_rng(0).choice(column, len(column))


FAULTS = {
    "factor": (lambda t: t.assign(income=t.income / 100), "divided by about 100 ("),
    "shift": (lambda t: t.assign(age=t.age + 7), "shifted up by about 7 ("),
    "rounded": (lambda t: t.assign(level=(t.level / 5).round() * 5), "rounded to multiples of 5"),
    "capped": (lambda t: t.assign(age=t.age.clip(upper=50)), "capped at 50, in"),
    "filled": (
        lambda t: t.assign(level=t.level.mask(t.index % 10 == 0, 50)),
        "filled with one value, 50, in 10% of rows (was 0%)",
    ),
    "cut": (lambda t: t.assign(review=t.review.str[:30]), "cut at 30 characters"),
    "case": (lambda t: t.assign(plan=t.plan.str.upper()), "changed to upper case"),
    "renamed": (
        lambda t: t.assign(plan=t.plan.replace("plus", "premium")),
        "plus renamed to premium",
    ),
    "swapped": (lambda t: t.assign(age=t.level, level=t.age), "swapped with"),
    "repeats": (lambda t: t.assign(level=resampled(t.level)), "values repeat more: 2,000 → 1,2"),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_named_for_what_it_is(kind):
    change, words = FAULTS[kind]
    found = gl.compare(table(0), change(table(1)), rng=0).to_dict()["column_changes"][0]
    assert (found["findings"][0]["kind"], found["findings"][0]["segment"]) == (kind, None)
    assert found["summary"].startswith(words)


def test_a_fault_in_one_segment_is_placed_by_the_headline_the_clause_and_the_rule():
    after = table(1)
    after.loc[after.plan == "pro", "level"] *= 60
    found = gl.compare(table(0), after, rng=0)
    (finding,) = found.column_changes[0].findings
    assert finding.segment == {"column": "plan", "value": "pro"}
    assert finding.details["factor"] == pytest.approx(60, rel=0.05)
    assert "where plan = pro" in str(found).splitlines()[2]
    assert ("plan = pro" in found.segment.rule, found.segment.before) == (True, 0)


def test_the_segment_holds_the_rows_that_are_gone_and_not_the_others():
    after = table(1, 3000)
    found = gl.compare(table(0), after[after.age < 52], rng=0).segment
    assert (found.rule.startswith("age ≥ 5"), found.before < 0.25, found.after < 0.06) == (
        True,
    ) * 3


def test_a_columns_effect_is_on_the_scale_of_total_variation():
    x, y = np.random.default_rng(0).normal([[0], [0.5]], size=(2, 20_000))
    effect = gl.compare({"x": x}, {"x": y}, rng=0).column_changes[0].effect
    low, high = effect.share_interval
    assert low < 2 * stats.norm.cdf(0.25) - 1 < high < low + 0.08
    assert (low, effect.size) == (effect.total_variation, "moderate")


def test_a_few_wild_values_in_a_folder_are_counted_over_all_rows(tmp_path):
    rng = np.random.default_rng(0)
    for name in "before", "after":
        values = rng.normal(size=200_000)
        values[: 20 * (name == "after")] = 1e9
        (tmp_path / name).mkdir()
        pd.DataFrame({"x": values}).to_parquet(tmp_path / name / "0.parquet")
    (change,) = gl.compare(tmp_path / "before", tmp_path / "after", rng=0).column_changes
    assert "1,000,000,000" in change.summary
    assert "0.01% of rows" in change.summary


def test_an_area_of_many_postcodes_is_named_by_what_they_share():
    rng = np.random.default_rng(0)

    def codes(share):
        areas = np.where(rng.random(2000) < share, "LS", rng.choice(["BD", "HX", "WF"], 2000))
        return {"code": [f"{area}{rng.integers(1, 20)} {rng.integers(9)}B" for area in areas]}

    (change,) = gl.compare(codes(0.25), codes(0.55), rng=0).column_changes
    assert change.summary.startswith("values that start with 'LS' 2")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (lambda t: t.review, lambda t: t.review.str.upper(), "upper case in 0% → 100%"),
        (lambda t: t.plan, lambda t: t.plan + " ", "spaces at either end in 0% → 100%"),
        (lambda t: t.age.map("{:04}".format), lambda t: t.age, "leading zeros in 100% → 0%"),
    ],
)
def test_a_change_of_spelling_gets_a_notice(old, new, words, tmp_path):
    for seed, spelt in enumerate([old, new]):
        rows = table(seed, 300)
        rows[["level"]].assign(x=spelt(rows)).to_csv(tmp_path / f"{seed}.csv", index=False)
    notices = gl.compare(tmp_path / "0.csv", tmp_path / "1.csv", rng=0).notices
    assert f"The spelling of 'x' changed: {words} of values." in notices


def test_true_booleans_have_no_spelling_to_change():
    flags = np.arange(100) % 3 == 0
    result = gl.compare({"x": flags}, {"x": np.where(flags, "true", "false")}, rng=0)
    assert not [notice for notice in result.notices if "spelling" in notice]


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_a_smooth_shift_gets_a_false_clause_in_at_most_5_percent_of_runs():
    rng, wrong = np.random.default_rng(0), []
    for _ in range(550):
        x, y = rng.normal([[0], [8]], 40, (2, 1000)).round()
        said = [one.kind for c in gl.compare(x, y, rng=rng).column_changes for one in c.findings]
        wrong.append(bool(set(said) - {"shift", "median", "tail"}))
    assert_rate(wrong, 0.05, exact=False)


def test_a_narrower_range_is_not_said_to_repeat():
    rng = np.random.default_rng(0)
    before = np.r_[rng.integers(18, 60, 400), rng.integers(26, 68, 400)]
    (change,) = gl.compare(
        {"age": before}, {"age": rng.integers(18, 60, 400)}, rng=0
    ).column_changes
    assert "repeats" not in [finding.kind for finding in change.findings]


def test_rounding_that_piles_up_a_top_coded_value_is_no_cap():
    rng = np.random.default_rng(0)
    old, new = np.minimum(rng.lognormal(1.5, 0.6, (2, 8000)), 15.0001).round(4)
    (change,) = gl.compare({"x": old}, {"x": new.round(1)}, rng=0).column_changes
    assert change.summary == "rounded to multiples of 0.1"
