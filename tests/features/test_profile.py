"""A profile against the rows that it summarises."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gramless.columns.category import Categories
from gramless.columns.number import Numbers
from gramless.common import privacy
from gramless.explain import fault
from gramless.explain.change import Change
from gramless.features.profile import Profile


def of_numbers(values):
    return Profile.of("x", Numbers(np.array(values, float)))


def of_labels(labels):
    return Profile.of("x", Categories.coded(np.arange(len(labels)), labels))


NUMBERS = st.lists(st.floats(-1e9, 1e9) | st.sampled_from([0, 1, 2.5, np.nan]), max_size=90)
LABELS = st.lists(st.sampled_from(["a", "Bb", "CCC", "dddd", None]), min_size=1, max_size=50)


@given(NUMBERS, NUMBERS)
def test_small_profiles_of_numbers_add_up_to_that_of_all_the_rows(first, second):
    added, whole = of_numbers(first) + of_numbers(second), np.array(first + second, float)
    assert (added.rows, added.present) == (len(whole), np.isfinite(whole).sum())
    np.testing.assert_array_equal(added.ordered, np.sort(whole[np.isfinite(whole)]))
    assert added.distinct.distinct == len(np.unique(whole[np.isfinite(whole)]))


@given(LABELS, LABELS)
def test_profiles_of_labels_add_up_to_that_of_all_the_rows(first, second):
    added, labels = of_labels(first) + of_labels(second), list(filter(None, first + second))
    shares = {label: labels.count(label) / len(labels) for label in labels}
    assert added.common == pytest.approx(shares)
    assert added.traits["upper case"] == pytest.approx(shares.get("CCC", 0))
    assert added.traits["mean length"] * len(labels) == pytest.approx(len("".join(labels)))
    assert added.lengths.total == len(labels)


def test_the_distance_of_exact_profiles_is_kolmogorovs():
    x, y = np.random.default_rng(0).normal([[0], [0.3]], size=(2, 500))
    expected = stats.ks_2samp(x, y).statistic * np.sqrt(250)
    assert Change(of_numbers(x), of_numbers(y)).distance == pytest.approx(expected)


def test_a_sketch_is_small_keeps_its_common_values_and_stands_in_for_the_others():
    values = np.random.default_rng(0).lognormal(3, 1, 50_000).clip(max=150)
    values[::20] = 19.99
    sketch = of_numbers(values).bounded()
    assert len(sketch.numbers.keys) <= 192
    assert stats.ks_2samp(sketch.ordered, values).statistic < 0.002
    for value in 19.99, 150:
        assert np.mean(sketch.ordered == value) == pytest.approx(np.mean(values == value), 1e-3)


def test_a_concealed_label_gets_its_name_back_once_enough_rows_have_it():
    six = of_labels(["Quimby"] * 6 + ["usual"] * 14)
    assert list(six.concealed().common) == [privacy.alias("Quimby"), "usual"]
    assert (six.concealed() + six).concealed().common == pytest.approx(
        {"Quimby": 0.3, "usual": 0.7}
    )


@pytest.mark.parametrize("bounded", [False, True])
def test_two_samples_of_one_column_get_a_fault_in_under_5_percent_of_runs(bounded):
    rng, named = np.random.default_rng(0), []
    for turn in range(300):
        values = rng.lognormal(3, 1, (2, 600)).round(turn % 3)
        old, new = (of_numbers(side).bounded() if bounded else of_numbers(side) for side in values)
        named.append(fault.find(Change(old, new)) is not None)
    assert np.mean(named) < 0.05
