import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from support import assert_levels
from threadpoolctl import ThreadpoolController

import gramless as gl
from gramless import bags as b
from gramless import kernels as k
from gramless.bags._kernels import BalancedGaussian
from gramless.engine.gradients import contractions
from gramless.kernels._rows import as_rows

BASE = k.Gaussian(1.0)
PROFILES = [
    (b.BagGaussian, lambda d, theta: np.exp(-(d**2) / (2 * theta**2))),
    (b.BagExponential, lambda d, theta: np.exp(-d / (2 * theta**2))),
    (b.BagCauchy, lambda d, theta: 1 / (1 + d**2 / theta**2)),
    (b.BagStudent, lambda d, theta: 1 / (1 + d**theta)),
    (b.BagInverseMultiquadric, lambda d, theta: 1 / np.sqrt(d**2 + theta**2)),
]


def draw(sizes, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    return [rng.normal(rng.normal(size=2), spread, (size, 2)) for size in sizes]


def inner_products(bags):
    return np.array([[rbf_kernel(p, q, 0.5).mean() for q in bags] for p in bags])


@given(st.lists(st.integers(1, 150), min_size=1, max_size=6))
def test_the_set_kernel_is_the_mean_over_pairs(sizes):
    bags, expected = draw(sizes), inner_products(draw(sizes))
    np.testing.assert_allclose(b.SetKernel(BASE)(bags), expected, atol=1e-12)
    lengths = np.sqrt(expected.diagonal())
    cosines = b.SetKernel(BASE, normalize=True)(bags[:1], bags)
    np.testing.assert_allclose(cosines[0], expected[0] / lengths[0] / lengths, atol=1e-12)


@pytest.mark.parametrize(("kind", "profile"), PROFILES, ids=[kind.__name__ for kind, _ in PROFILES])
def test_each_kernel_is_its_formula_and_positive_definite(kind, profile):
    bags = draw([1, 1, 2, 30, 200, 7, 7, 7])
    inner = inner_products(bags)
    distances = np.sqrt((inner.diagonal() + inner.diagonal()[:, None] - 2 * inner).clip(0))
    found = kind(BASE, 0.7)(bags)
    np.testing.assert_allclose(found, profile(distances, 0.7), atol=1e-9)
    np.testing.assert_allclose(kind(BASE, 0.7, features=200)(bags), found, atol=2e-3)
    assert np.linalg.eigvalsh(found).min() > 0
    assert gl.kernels.check_kernel(kind(), bags)
    assert kind().characteristic


def test_balanced_rows_count_in_inverse_proportion_to_their_bags_density():
    bags = draw([1, 4, 30, 9])
    weights = [1 / rbf_kernel(bag, bag, 0.5).sum(axis=1) for bag in bags]
    weighted = [(bag, w / w.sum()) for bag, w in zip(bags, weights, strict=True)]
    inner = np.array([[u @ rbf_kernel(p, q, 0.5) @ v for q, v in weighted] for p, u in weighted])
    expected = np.exp(inner - inner.diagonal() / 2 - inner.diagonal()[:, None] / 2)
    kernel = BalancedGaussian(BASE, 1.0)
    np.testing.assert_allclose(kernel(bags), expected, atol=1e-12)
    np.testing.assert_allclose(kernel(bags[:2], bags[2:]), expected[:2, 2:], atol=1e-12)


def test_theta_has_its_gradient():
    bags, weights = draw([3, 9, 1, 5]), np.arange(16.0).reshape(4, 4)
    expression = b.BagExponential(BASE, 0.7)._express(as_rows(bags, "bags"))
    up, down = (b.BagExponential(BASE, 0.7 * np.exp(step))(bags) for step in (1e-6, -1e-6))
    (found,), _ = contractions(expression, weights, np.ones((4, 1)))
    assert found == pytest.approx(np.vdot(weights, up - down) / 2e-6)


def test_a_mean_embedding():
    (x, y), points = draw([40, 25]), draw([5], seed=1)[0]
    first, second = b.MeanEmbedding(x, BASE), b.MeanEmbedding(y, BASE)
    np.testing.assert_allclose(first(points), rbf_kernel(points, x, 0.5).mean(axis=1))
    assert first.inner(second) == pytest.approx(rbf_kernel(x, y, 0.5).mean())
    assert first.distance(second) ** 2 == pytest.approx(gl.mmd(x, y, BASE, unbiased=False))


@pytest.mark.parametrize("features", [None, 50])
def test_the_models_take_bags_through_the_algebra(features):
    bags, y = draw([5, 1, 40] * 20), np.random.default_rng(0).normal(size=60)
    kernel = 2 * b.BagCauchy(BASE, 0.5, features=features) + b.SetKernel(k.Linear()) ** 2
    process = gl.GaussianProcess(kernel, 0.1, False, False).fit(bags[:45], y[:45])
    gram = process.kernel_(bags)
    expected = gram[45:, :45] @ np.linalg.solve(gram[:45, :45] + 0.1 * np.eye(45), y[:45])
    np.testing.assert_allclose(process.predict(bags[45:]), expected, atol=1e-7)
    ridge = gl.KernelRidge(process.kernel_, 0.1, fit_intercept=False).fit(bags[:45], y[:45])
    np.testing.assert_allclose(ridge.predict(bags[45:]), expected, atol=1e-7)
    centring = np.eye(60) - 1 / 60
    leading = np.linalg.eigvalsh(centring @ gram @ centring)[:-3:-1]
    np.testing.assert_allclose(gl.KernelPCA(process.kernel_).fit(bags).eigenvalues_, leading)


def test_the_tests_take_bags_and_hold_their_level():
    sizes, kernel = [3, 20, 8] * 6, b.BagGaussian()
    nulls = ((draw(sizes, 2 * run), draw(sizes, 2 * run + 1)) for run in range(200))
    assert_levels([gl.mmd_test(*both, kernel, n_permutations=99, rng=0).pvalue for both in nulls])
    assert gl.mmd_test(draw([30] * 25), draw([30] * 25, 1, spread=2.5), kernel, rng=0).reject
    bags = draw([10] * 60)
    means = [bag[:, 0].mean() for bag in bags]
    assert gl.independence_test(bags, means, kernels=[kernel, k.Gaussian()], rng=0).reject


def test_bags_of_single_numbers_need_no_second_axis():
    expected = [[4, 10], [10, 25]]
    np.testing.assert_allclose(b.SetKernel(k.Linear())([[1, 3], [5]]), expected)
    np.testing.assert_allclose(b.SetKernel(k.Linear())([[1, 3], [5, 5]]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: b.BagStudent(theta=2.5), "not positive definite"),
        (lambda: b.SetKernel(1.0), "base must be a kernel"),
        (lambda: b.SetKernel()([np.ones((2, 2)), np.ones((0, 2))]), "Bag 1 of x needs at least 1"),
        (lambda: b.SetKernel()([np.ones((2, 2)), np.ones((2, 3))]), "same columns"),
        (lambda: b.SetKernel()([[1, 2], [np.nan]]), "Bag 1 of x has nan in row 0"),
        (lambda: b.SetKernel()(["a", "b"]), "list of bags"),
        (lambda: BASE(draw([2, 3])), "gramless.bags"),
        (lambda: b.MeanEmbedding([1], BASE).inner(b.MeanEmbedding([1], k.Linear())), "one kernel"),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises(gl.InputError, match=message):
        call()


def test_blas_is_held_to_one_thread():
    blas, threads = ThreadpoolController().select(user_api="blas"), set()

    def noted(rows):
        threads.update(library["num_threads"] for library in blas.info())
        return rows

    base, bags = gl.kernels.Gaussian(1).after(noted), [[[0.0], [1.0]], [[2.0]]]
    with blas.limit(limits=2):
        gl.bags.BagGaussian(base, features=2)(bags)
        embedding = gl.bags.MeanEmbedding(bags[0], base)
        embedding(bags[1]), embedding.inner(embedding)
    assert threads == {1}
