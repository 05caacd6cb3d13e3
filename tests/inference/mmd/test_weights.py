"""The default kernel of `mmd`, kernels as text, and weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import gramless as gl
from gramless.kernels import Gaussian, Linear

X, Y = np.random.default_rng(0).normal(size=(2, 6, 2))
COUNTS = st.lists(st.integers(0, 4), min_size=6, max_size=6).filter(any)


@given(COUNTS, COUNTS)
def test_a_whole_weight_is_so_many_copies_of_the_row(a, b):
    kernel = Gaussian(1.0) + Linear()
    copied = gl.mmd(X.repeat(a, axis=0), Y.repeat(b, axis=0), kernel, unbiased=False)
    assert gl.mmd(X, Y, kernel, False, weights=(a, b)) == pytest.approx(copied)


def test_a_row_without_weight_is_left_out():
    found = gl.mmd(X, Y, "gaussian(1)", weights=([2, 2, 2, 2, 0, 0], None))
    assert type(found) is float
    assert found == pytest.approx(gl.mmd(X[:4], Y, Gaussian(1)))


def test_the_default_kernel_ignores_units():
    assert gl.mmd(X * [1, 1000] + 5, Y * [1, 1000] + 5) == pytest.approx(gl.mmd(X, Y))
    median = np.median(pdist(np.r_[X, Y][:, :1]))
    assert gl.mmd(X[:, 0], Y[:, 0]) == pytest.approx(gl.mmd(X[:, 0], Y[:, 0], Gaussian(median)))


def test_the_tests_take_text_too():
    assert gl.mmd_test(X, Y, "gaussian(2)", rng=0).kernel == Gaussian(2)
    assert gl.hsic(X, Y, "linear", "gaussian") == gl.hsic(X, Y, Linear(), Gaussian())


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(6), "must be a pair"),
        ((None, np.ones(5)), r"weights\[1\] must have one number for each of 6 rows"),
        (([1, 1, -1, 1, 1, 1], None), "-1.0 in row 2"),
        (([1, 1, np.nan, 1, 1, 1], None), "nan in row 2"),
        ((np.zeros(6), None), "at least 2 row"),
        ((np.eye(6)[0], None), "at least 2 row"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(gl.InputError, match=message):
        gl.mmd(X, Y, weights=weights)
