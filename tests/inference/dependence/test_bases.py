import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gramless.inference.dependence import bases


@settings(max_examples=300)
@given(st.lists(st.floats() | st.sampled_from([0.1, 0.1 + 1e-17, 0.3, 0.1 + 0.2]), min_size=1))
@example([-3.0, 1e-17, 2e-17, 3e-17, 1.0])
def test_normal_scores_of_anything_are_finite_and_never_fall(values):
    values = np.array(values)
    scores = bases.normal_scores(values)
    assert np.isfinite(scores).all()
    assert (np.diff(scores[np.argsort(values)][: np.sum(~np.isnan(values))]) >= -1e-9).all()


@pytest.mark.parametrize("change", [np.exp, lambda x: 1.7e9 + x, lambda x: np.r_[1e300, x[1:]]])
def test_normal_scores_undo_a_rising_change(change):
    normal = np.random.default_rng(0).normal(size=2000)
    assert np.median(np.abs(bases.normal_scores(change(normal)) - normal)) < 0.05


def test_a_jump_is_found_where_it_is():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(300, 3))
    step, rows = z[:, 1] > 0.4, np.arange(300)
    found = bases.best_step(z, 2 * z[:, 0] - z[:, 1] + step + rng.normal(0, 0.1, 300), rows)
    np.testing.assert_array_equal(found.features(rows)[:, 0], step)
