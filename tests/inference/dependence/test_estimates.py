"""HSIC, COCO and kernel CCA, against dense formulas."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from scipy.spatial.distance import cdist
from support import customers

import gramless as gl
from gramless.kernels import Delta, Distance, Gaussian, Linear


def gaussian(x, bandwidth=1.0):
    x = np.reshape(x, (len(x), -1))
    return np.exp(-cdist(x, x, "sqeuclidean") / (2 * bandwidth**2))


def centred(gram):
    h = np.eye(len(gram)) - 1 / len(gram)
    return h @ gram @ h


def related(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    return x, np.sin(2 * x[:, :1]) + rng.normal(0, 0.5, (rows, 1))


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("rows", [4, 57, 600])
def test_hsic_matches_the_dense_formulas(rows, backend):
    x, y = related(rows)
    k, m, n = gaussian(x), gaussian(y, 0.7), rows
    kernels = Gaussian(1.0), Gaussian(0.7)
    assert gl.hsic(x, y, *kernels, backend=backend) == pytest.approx(
        np.sum(centred(k) * centred(m)) / n**2, rel=1e-9
    )
    cka = np.sum(centred(k) * centred(m)) / linalg.norm(centred(k)) / linalg.norm(centred(m))
    assert gl.hsic(x, y, *kernels, normalize=True, backend=backend) == pytest.approx(cka, rel=1e-9)
    k, m = k - np.eye(n), m - np.eye(n)  # Song et al. (2012), equation 5.
    song = np.trace(k @ m) + k.sum() * m.sum() / (n - 1) / (n - 2) - 2 * (k @ m).sum() / (n - 2)
    assert gl.hsic(x, y, *kernels, unbiased=True, backend=backend) == pytest.approx(
        song / n / (n - 3), rel=1e-8
    )


def test_the_distance_kernel_gives_distance_correlation():
    x, y = related(80)
    a, b = centred(cdist(x, x)), centred(cdist(y, y))
    expected = np.sum(a * b) / linalg.norm(a) / linalg.norm(b)
    assert gl.hsic(x, y, Distance(), Distance(), normalize=True) == pytest.approx(expected)


@given(st.integers(0, 99), st.integers(2, 40), st.sampled_from([1e-4, 1, 1e4]))
def test_cka_is_symmetric_bounded_and_free_of_units(seed, rows, factor):
    x, y = related(rows, seed)
    value = gl.hsic(x, y, normalize=True)
    assert 0 <= value <= 1
    assert gl.hsic(y * factor + 1000, x, normalize=True) == pytest.approx(value, abs=1e-5)
    assert gl.hsic(x, x, normalize=True) == pytest.approx(1)


@pytest.mark.parametrize("kernel", [None, Gaussian(), Linear(), Delta()])
def test_nothing_depends_on_a_constant(kernel):
    x, constant = related(50)[0], np.full(50, 0.1)
    for options in {}, {"unbiased": True}, {"normalize": True}:
        assert gl.hsic(x, constant, None, kernel, **options) == 0
    found = gl.coco(x, constant, None, kernel, 2)
    assert found.to_dict() == {"values": [0, 0], "correlations": [0, 0]}


def test_coco_solves_the_generalised_eigenproblem():
    """Gretton, Herbrich, Smola, Bousquet and Schölkopf (2005), with its 2n × 2n matrices."""
    x, y = related(n := 25)
    k, m, zero = centred(gaussian(x, 0.6)), centred(gaussian(y, 0.3)), np.zeros((n, n))
    between = np.block([[zero, k @ m / n], [m @ k / n, zero]])
    values, vectors = linalg.eigh(between, linalg.block_diag(k, m) + 1e-11 * np.eye(2 * n))
    values, vectors = values[:-4:-1], np.sqrt(2) * vectors[:, :-4:-1]
    f, g = k @ vectors[:n], m @ vectors[n:]

    found = gl.coco(x, y, Gaussian(0.6), Gaussian(0.3), n_components=3)
    signs = np.sign((found.f(x) * f).sum(axis=0))
    np.testing.assert_allclose(found.values, values, rtol=1e-6)
    np.testing.assert_allclose(found.f(x) * signs, f, atol=1e-5)
    np.testing.assert_allclose(found.g(y) * signs, g, atol=1e-5)
    np.testing.assert_allclose(found.correlations, np.corrcoef(f.T, g.T).diagonal(3), atol=1e-5)

    new = related(7, seed=1)[0]
    across = np.exp(-cdist(new, x, "sqeuclidean") / 0.72) - gaussian(x, 0.6).mean(axis=0)
    expected = across @ (vectors[:n] - vectors[:n].mean(axis=0))
    np.testing.assert_allclose(found.f(new) * signs, expected, atol=1e-5)


def test_coco_of_many_rows_still_sums_to_hsic():
    x, y = related(6000)
    assert (gl.coco(x, y, n_components=40).values ** 2).sum() == pytest.approx(gl.hsic(x, y), 1e-5)


def test_linear_kernels_give_the_classical_answers():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3)) + 100
    y = x[:, :2] @ [[1, 0.2], [0, 0.3]] + rng.normal(size=(300, 2))
    operator = gl.CovarianceOperator(x, y, Linear(), Linear())
    between = np.cov(x.T, y.T, bias=True)[:3, 3:]
    np.testing.assert_allclose(operator.coco(2).values, linalg.svdvals(between), rtol=1e-6)
    angles = linalg.subspace_angles(x - x.mean(axis=0), y - y.mean(axis=0))
    np.testing.assert_allclose(operator.cca(2, 1e-9).values, np.cos(angles)[::-1], rtol=1e-5)


def test_kernel_cca_matches_its_dense_form():
    x, y = related(n := 60)
    k, m = centred(gaussian(x)), centred(gaussian(y))
    first, second = (g @ linalg.inv(g + 0.05 * np.trace(g) * np.eye(n)) for g in (k, m))
    expected = np.sqrt(np.sort(linalg.eigvals(first @ second).real)[:-3:-1])
    found = gl.CovarianceOperator(x, y, Gaussian(1.0), Gaussian(1.0)).cca(2, 0.05)
    np.testing.assert_allclose(found.values, expected, rtol=1e-6)


def test_the_operator_takes_functions_to_their_covariance():
    x, y = related(90)
    operator = gl.CovarianceOperator(x, y, Gaussian(1.0), Gaussian(1.0))
    expected = np.cov(x[:, 0] ** 3, np.tanh(y[:, 0]), bias=True)[0, 1]
    assert operator.inner(lambda x: x[:, 0] ** 3, np.tanh) == pytest.approx(expected)
    image = centred(gaussian(x)) @ np.tanh(y) / 90
    np.testing.assert_allclose(operator.apply(np.tanh)(x), image, atol=1e-7)
    found = operator.coco(2)
    np.testing.assert_allclose(operator.inner(found.f, found.g), np.diag(found.values), atol=1e-9)


def test_witnesses_of_a_mixed_table_apply_to_new_rows():
    rng = np.random.default_rng(0)
    old, new = customers(rng, 400), customers(rng, 400)
    found = gl.coco(old[["spend", "plan"]], old.income)
    f, g = found.f(new[["plan", "age", "spend"]]), found.g(new.income)
    assert np.corrcoef(f.T, g.T)[0, 1] > 0.7
    with pytest.raises(gl.InputError, match=r"lacks column.*'spend'"):
        found.f(new[["plan"]])


@pytest.mark.parametrize(
    ("x", "kernel"),
    [
        (np.arange(40), None),
        (np.ones(40), Gaussian()),
        (pd.DataFrame({"$a^": list("ab") * 20, "b": range(40)}), None),
        (list("abcd") * 10, Delta()),
    ],
)
def test_the_plot_has_four_panels_a_pair(x, kernel):
    figure = gl.coco(x, np.arange(40) % 4, kernel, None, 2).plot()
    figure.savefig(io.BytesIO())
    assert len(figure.axes) == 8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gl.hsic([1, 2, 3], [1, 2]), "x has 3 rows, and y has 2"),
        (lambda: gl.hsic([1, 2, 3], [1, 2, 3], unbiased=True), "at least 4"),
        (lambda: gl.hsic([1, np.nan, 3], [1, 2, 3], Gaussian()), "x.*row"),
        (lambda: gl.coco([1], [1]), "at least 2"),
        (lambda: gl.coco([1, 2], [1, 2], n_components=0), "n_components"),
        (lambda: gl.coco([1, 2], [1, 2], backend="abacus"), "backend"),
        (lambda: gl.CovarianceOperator([1, 2], [1, 2]).cca(1, 0), "regularization"),
        (lambda: gl.CovarianceOperator([1, 2], [1, 2]).inner(np.diff, np.abs), r"f\(x\) must"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(gl.InputError, match=message):
        call()
