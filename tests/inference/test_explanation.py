import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import assert_rate, customers

import gramless as gl
from gramless.common import wording
from gramless.inference.compare.describing import effect


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def summary(before, after):
    (change,) = gl.compare({"x": before}, {"x": after}, rng=0).column_changes
    return change.summary


def test_changes_are_said_in_the_columns_own_units(rng):
    ages = rng.permutation(np.tile(np.arange(17.0, 58), 50))[:2000]
    first = np.arange(2000)
    assert "median 37 → 41" in summary(ages, ages + 4)
    assert (
        summary(np.where(first < 4, np.nan, ages), np.where(first < 120, np.nan, ages))
        == "missing 0.2% → 6%"
    )
    assert (
        summary(ages, np.where(first < 180, 0, ages))
        == "filled with one value, 0, in 9% of rows (was 0%)"
    )
    plans = rng.choice(["a", "b", "c"], 2000)
    assert summary(plans, np.where(first < 60, "X", plans)) == "new category X, 3%"
    assert summary(np.where(first < 60, "X", plans), plans) == "category X is gone (was 3%)"
    assert summary(first < 400, first < 800) == "value true in 20% → 40% of rows"
    normal = rng.permutation(stats.norm.ppf((first + 0.5) / 2000))
    assert summary(100 + 10 * normal, 100 + 15 * normal).startswith(
        "middle 80% from 87.2…113 to 80."
    )


def test_the_larger_change_is_ranked_first(rng):
    x, y = rng.normal(size=(2, 1000, 3))
    assert gl.compare(x, y + np.array([0.5, 0, 2]), rng=0).changed_columns == ["2", "0"]


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (0.00096, "0.1%"), (0.034, "3.4%"), (0.5, "50%"), (0.9996, "99.96%"), (1, "100%")],
)
def test_no_share_is_rounded_to_none_or_all(share, text):
    assert wording.percent(share) == text


def test_close_numbers_get_the_digits_that_part_them():
    def written(*numbers):
        return [wording.value(number, wording.digits_for(numbers)) for number in numbers]

    assert written(1.7e9 + 1, 1.7e9 + 2) == ["1,700,000,001", "1,700,000,002"]
    assert written(0.99675, 0.99374) == ["0.9968", "0.9937"]


def test_the_auc_is_scikit_learns(rng):
    second = np.arange(500) < 200
    scores = (rng.normal(size=500) + second).round(1)
    found = effect.measure(scores, second, np.arange(500), 0.5, 0.05)
    assert found.auc == pytest.approx(roc_auc_score(second, scores))
    least, most = (
        stats.binomtest(int((scores[s] > 0.5).sum()), s.sum()).proportion_ci()
        for s in (second, ~second)
    )
    assert found.total_variation == pytest.approx(least.low - most.high)


@pytest.mark.parametrize("size", [1, 10], ids=["rows", "clusters"])
def test_the_interval_and_the_bound_hold_their_confidence(rng, size):
    units = np.arange(600) // size
    second, auc, distance = units % 2 == 1, stats.norm.cdf(0.5**0.5), 2 * stats.norm.cdf(0.5) - 1
    outside, above = [], []
    for _ in range(1000):
        scores = 0.8 * rng.normal(size=600)[units] + 0.6 * rng.normal(size=600) + second
        found = effect.measure(scores, second, units, 0.5, 0.05)
        outside.append(not found.auc_interval[0] <= auc <= found.auc_interval[1])
        above.append(found.total_variation > distance)
    assert_rate(outside, 0.05, exact=False)
    assert_rate(above, 0.05, exact=False)


@pytest.mark.parametrize("rows", [1000, 30_000])
def test_the_effect_means_the_same_at_any_size(rng, rows):
    x, y = rng.normal(size=(2, rows, 3))
    found = gl.compare(x, y + np.array([1, 0, 0]), rng=0).effect
    assert found.auc == pytest.approx(stats.norm.cdf(0.5**0.5), abs=1.5 / np.sqrt(rows))
    assert -5 / np.sqrt(rows) < found.total_variation - (2 * stats.norm.cdf(0.5) - 1) < 0


@pytest.mark.slow
def test_the_witness_does_not_flatter_itself_on_noise(rng):
    effects = [
        gl.compare(*rng.normal(size=(2, 100, 12)), alpha=0.2, rng=rng).effect for _ in range(100)
    ]
    assert np.mean([found.auc for found in effects]) == pytest.approx(0.5, abs=0.025)
    assert_rate([found.total_variation > 0 for found in effects], 0.2, exact=False)
    assert "tiny" not in {found.size for found in effects}


def test_a_tiny_shift_in_many_rows_is_significant_tiny_and_tolerated(rng):
    x, y = rng.normal(size=(2, 100_000))
    y += 0.02 + x.mean() - y.mean()
    result = gl.compare(x, y, rng=0)
    assert result.reject
    assert "The difference is tiny" in str(result)
    tolerant = gl.compare(x, y, rng=0, tolerance=0.02)
    assert (tolerant.pvalue, tolerant.reject) == (result.pvalue, False)
    assert gl.compare(x, y + 0.2, rng=0, tolerance=0.02).reject


@pytest.fixture
def lost_segment(rng):
    before, after = customers(rng, 4000), customers(rng, 4000)
    after = after[~((after.plan == "plus") & (after.age >= 40))]
    return before, after, gl.compare(before, after, rng=0)


def test_the_rule_finds_a_lost_segment_and_its_shares_are_right(lost_segment):
    before, _, result = lost_segment
    assert re.fullmatch(
        r"age ≥ (39|40|41) and plan = plus|plan = plus and age ≥ (39|40|41)", result.segment.rule
    )
    inside = before.eval(result.segment.rule.replace("≥", ">=").replace("= plus", "== 'plus'"))
    assert result.segment.before == pytest.approx(inside.mean(), abs=0.02)
    assert result.segment.after < 0.01


def test_typical_rows_and_the_witness_point_at_the_segment(lost_segment, rng):
    before, _, result = lost_segment
    typical = before.iloc[result.typical_rows[0]]
    assert ((typical.plan == "plus") & (typical.age >= 40)).all()
    fresh = customers(rng, 500)
    scores = result.witness(fresh[fresh.columns[::-1]])
    assert roc_auc_score((fresh.plan == "plus") & (fresh.age >= 40), -scores) > 0.98
    assert result.witness(fresh[7:8])[0] == pytest.approx(scores[7], abs=1e-5)


def test_typical_rows_are_the_few_wild_ones_if_those_are_the_change(rng):
    x, y = rng.normal(size=(2, 3000, 2))
    y[::100, 0] = 50
    assert [row % 100 for row in gl.compare(x, y, rng=0).typical_rows[1]] == [0] * 5


def test_the_witness_takes_values_that_it_never_saw(lost_segment):
    odd = pd.DataFrame(
        {"age": [None], "income": [1e300], "spend": [-1], "plan": ["new"], "active": [True]}
    )
    assert np.isfinite(lost_segment[2].witness(odd)).all()
    with pytest.raises(gl.InputError, match=r"lacks column.*'plan'"):
        lost_segment[2].witness(odd.drop(columns="plan"))
