"""Each kernel and each operation against scikit-learn, SciPy or its closed form."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.gaussian_process import kernels as sk
from sklearn.metrics import pairwise

from gramless import InputError
from gramless import kernels as k

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(9, 3)), RNG.normal(size=(7, 3))
TEXTS = ["the cat sat on the mat", "The cat ran", "a dog, a dog!", ""]


def norms(x):
    return np.linalg.norm(x, axis=1)


REFERENCES = [
    (k.Linear(2.0), X @ Y.T + 2),
    (k.Polynomial(3, 0.5, 0.2), pairwise.polynomial_kernel(X, Y, 3, 0.2, 0.5)),
    (k.ExpDot(0.3), np.exp(0.3 * X @ Y.T)),
    (k.Taylor([1 / math.factorial(n) for n in range(40)]), np.exp(X @ Y.T)),
    (k.Gaussian(1.5), sk.RBF(1.5)(X, Y)),
    (k.Gaussian([1, 2, 3]), sk.RBF([1, 2, 3])(X, Y)),
    (k.Laplace(2.0), pairwise.laplacian_kernel(X, Y, 0.5)),
    *[(k.Matern(1.3, nu), sk.Matern(1.3, nu=nu)(X, Y)) for nu in (0.5, 1.5, 2.5)],
    (k.RationalQuadratic(1.2, 0.7), sk.RationalQuadratic(1.2, 0.7)(X, Y)),
    (k.InverseMultiquadric(2.0), (1 + cdist(X, Y, "sqeuclidean") / 4) ** -0.5),
    (k.Periodic(1.7, 0.8).on(0), sk.ExpSineSquared(0.8, 1.7)(X[:, :1], Y[:, :1])),
    (k.Constant(3.0), np.full((9, 7), 3.0)),
    (k.WhiteNoise(), np.zeros((9, 7))),
    (k.Distance(), (norms(X)[:, None] + norms(Y) - cdist(X, Y)) / 2),
    (k.Distance(0.5), (norms(X)[:, None] ** 0.5 + norms(Y) ** 0.5 - cdist(X, Y) ** 0.5) / 2),
    (k.FeatureMap(np.tanh), np.tanh(X) @ np.tanh(Y).T),
    (k.Custom(pairwise.cosine_similarity), 1 - cdist(X, Y, "cosine")),
    (2 * k.Gaussian(1) + k.Linear() ** 3 / 4 + 1, 2 * sk.RBF(1)(X, Y) + (X @ Y.T) ** 3 / 4 + 1),
    (np.float64(2) * k.Linear(), 2 * X @ Y.T),
    (k.Gaussian(1).on(0) * k.Gaussian(2).on([1, 2]), sk.RBF([1, 2, 2])(X, Y)),
    (sum(k.Linear().on(c) for c in range(3)), X @ Y.T),
    (k.Gaussian(1).after(np.sin), sk.RBF(1)(np.sin(X), np.sin(Y))),
]


@pytest.mark.parametrize(("kernel", "expected"), REFERENCES, ids=lambda v: repr(v)[:30])
def test_values_match_a_reference_and_pass_the_check(kernel, expected):
    np.testing.assert_allclose(kernel(X, Y), expected, rtol=1e-11, atol=1e-12)
    assert k.check_kernel(kernel, X)


@pytest.mark.parametrize("kernel", [k.Linear(), k.Gaussian(), k.Laplace(), k.Distance()], ids=repr)
def test_sparse_input_equals_dense(kernel):
    x = X * (X > 0)
    np.testing.assert_allclose(kernel(sparse.csr_matrix(x)), kernel(x), atol=1e-12)


def test_no_bandwidth_means_the_median_distance():
    np.testing.assert_allclose(k.Gaussian()(X), sk.RBF(np.median(pdist(X)))(X))


@pytest.mark.parametrize("ones", [500, 1])
def test_mostly_tied_data_has_a_positive_bandwidth(ones):
    x = np.r_[np.zeros(5000 - ones), np.ones(ones)]
    assert k.Gaussian()([0.0], x)[0, -1] == pytest.approx(math.exp(-0.5))


def test_float32_points_far_from_the_origin():
    points = np.array([10000, 10001], np.float32)
    assert k.Gaussian(1)(points)[0, 1] == pytest.approx(0.60653, abs=1e-5)


def test_white_noise_tells_equal_rows_apart_and_delta_does_not():
    np.testing.assert_array_equal(k.WhiteNoise(2)([5, 5]), [[2, 0], [0, 2]])
    np.testing.assert_array_equal(k.Delta()(["a", "b"], ["b", "b", "c"]), [[0, 0, 0], [1, 1, 0]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pa.table])
def test_columns_are_chosen_and_matched_by_name(frame):
    x, y = frame({"v": [0.0, 1.0], "w": [1.0, 2.0]}), frame({"w": [2.0], "v": [0.0]})
    kernel = k.Gaussian(1).on("v") * k.Delta().on("w")
    np.testing.assert_allclose(kernel(x, y), [[0], [math.exp(-0.5)]])


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (k.WordNgrams(1, 2), {"ngram_range": (1, 2), "token_pattern": r"\w+"}),
        (k.CharNgrams(3, 3), {"ngram_range": (3, 3), "analyzer": "char"}),
    ],
)
def test_documents_give_the_cosine_of_their_counts(kernel, options):
    expected = pairwise.cosine_similarity(CountVectorizer(**options).fit_transform(TEXTS))
    np.testing.assert_allclose(kernel(TEXTS), expected, atol=1e-12)
    mixed = [[text, n] for n, text in enumerate(TEXTS)]
    both = kernel.on(0) * k.Linear().on(1)
    np.testing.assert_allclose(both(mixed), expected * np.outer(range(4), range(4)), atol=1e-12)
    gaussian = k.Gaussian(1).after(kernel.features)(TEXTS[:3])
    np.testing.assert_allclose(gaussian, np.exp(expected[:3, :3] - 1))


def test_precomputed_is_indexed_by_row_number():
    gram = X @ X.T
    np.testing.assert_array_equal(k.Precomputed(gram)([0, 4], [8]), gram[[0, 4]][:, [8]])


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (k.Gaussian(), True),
        (k.Delta(), True),
        (k.Distance(), True),
        (k.Distance(2), False),
        (k.Linear(), False),
        (k.Periodic(), False),
        (k.WordNgrams(), False),
        (k.Gaussian() + k.Linear(), True),
        (k.Gaussian().on(0) + 1, True),
        (k.Gaussian().on(0) + k.Gaussian().on(1), False),
        (k.Gaussian().on(0) * k.Delta().on(1), True),
        (k.Gaussian().on(0) * k.Linear().on(1), False),
        (k.Constant(2) * k.Laplace() ** 2, True),
        (k.Custom(np.add, characteristic=True), True),
    ],
    ids=repr,
)
def test_characteristic(kernel, expected):
    assert kernel.characteristic is expected


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda: k.Gaussian() - k.Linear(), "difference of kernels"),
        (lambda: k.Gaussian() + -1, "difference of kernels"),
        (lambda: -2 * k.Gaussian(), "negative weight"),
        (lambda: -k.Gaussian(), "negative weight"),
        (lambda: k.Gaussian() ** 0.5, "whole number"),
        (lambda: k.Gaussian(0), "bandwidth must be a positive"),
        (lambda: k.Gaussian([1, math.nan]), "bandwidth must be a positive"),
        (lambda: k.Gaussian([1, 2])(X), "2 bandwidths for 3"),
        (lambda: k.Matern(nu=2), "nu must be"),
        (lambda: k.Linear(-1), "offset"),
        (lambda: k.Distance(3), "not positive definite"),
        (lambda: k.Taylor([1, -1]), "each coefficient"),
        (lambda: k.Taylor([1, 1], radius=1)(X), "radius"),
        (lambda: k.Precomputed([[1, 2], [2, 1]]), "indefinite"),
        (lambda: k.Precomputed([[1, 0], [1, 1]]), "not symmetric"),
        (lambda: k.Precomputed(np.eye(2))([0, 2]), "row numbers"),
        (lambda: k.Custom(lambda x, y: 1.0)(X), "every pair"),
        (lambda: k.Gaussian().on(3)(X), "column 3"),
        (lambda: k.Gaussian().on("age")(X), "'age'"),
        (lambda: k.Gaussian()(TEXTS), "needs numbers"),
        (lambda: k.WordNgrams()(X), "strings"),
        (lambda: k.Gaussian().after(lambda x: x[:2])(X), "9 rows into 2"),
        (lambda: k.ExpDot()(X * 100), "overflows"),
        (lambda: k.Linear()([[1, 2], [3]]), "differ in length"),
        (lambda: k.Linear()(np.ma.masked_equal([1, 2], 2)), "row 1"),
        (lambda: k.Linear()(np.zeros(10**5)), "80 GB"),
    ],
)
def test_refusals_give_the_reason(attempt, reason):
    with pytest.raises(InputError, match=reason):
        attempt()


def test_check_shows_a_small_counterexample_that_can_be_verified():
    def box(x, y):
        return (cdist(x, y) < 1).astype(float)

    outcome = k.check_kernel(box)
    assert not outcome
    assert len(outcome.points) <= 4
    assert outcome.weights @ box(outcome.points, outcome.points) @ outcome.weights < 0


def test_check_shows_an_asymmetric_pair():
    outcome = k.check_kernel(lambda x, y: x[:, :1] + 2 * y[:, 0])
    assert not outcome.symmetric
    assert outcome.points[0, 0] != outcome.points[1, 0]
    assert "Not symmetric" in str(outcome)


LEAVES = st.sampled_from([kernel for kernel, _ in REFERENCES[:19]])
COMPOSED = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds(lambda a, b: a + b, inner, inner),
        st.builds(lambda a, b: a * b, inner, inner),
        st.builds(lambda a, w: w * a, inner, st.floats(0.1, 10)),
        st.builds(lambda a: a.after(np.tanh) ** 2, inner),
    ),
    max_leaves=5,
)


@given(COMPOSED)
def test_the_algebra_keeps_kernels_positive_definite(kernel):
    eigenvalues = np.linalg.eigvalsh(kernel(X))
    assert eigenvalues[0] >= -1e-10 * eigenvalues[-1]
