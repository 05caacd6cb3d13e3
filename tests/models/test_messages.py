import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import log_expit, log_ndtr

import gramless as gl
from examples import messages as example

ORACLES = [(gl.Quadrature, 1e-7), (lambda f: gl.ImportanceSampling(f, 400_000, rng=0), 0.03)]


def probit(means, variances):
    """The closed form, as in Rasmussen and Williams (2006), section 3.6."""
    z = means / np.sqrt(1 + variances)
    ratio = stats.norm.pdf(z) / stats.norm.cdf(z)
    mean = means + variances * ratio / np.sqrt(1 + variances)
    variance = variances - variances**2 * ratio * (z + ratio) / (1 + variances)
    return np.array([1 / variance - 1 / variances, mean / variance - means / variances])


@pytest.mark.parametrize(("oracle", "tolerance"), ORACLES)
@given(st.floats(-2, 2), st.floats(0.01, 9))
def test_an_oracle_gives_the_probit_factors_message(oracle, tolerance, mean, variance):
    found = np.ravel(oracle(log_ndtr)([mean], [variance]))
    np.testing.assert_allclose(found, probit(mean, variance), atol=tolerance)


@pytest.mark.parametrize(("oracle", "tolerance"), ORACLES)
def test_a_factor_of_two_latent_variables_and_an_observed_one(oracle, tolerance):
    """If y = a + b + N(0, 1), the message to a is N(y − mean of b, 1 + variance of b)."""
    found = oracle(lambda a, b, y: -((y - a - b) ** 2) / 2)([[0.3, -1, 0.5]], [[2, 0.5, 0]])
    np.testing.assert_allclose(found.precision, [[1 / 1.5, 1 / 3, 0]], atol=tolerance)
    np.testing.assert_allclose(found.shift, [[1.5 / 1.5, 0.2 / 3, 0]], atol=tolerance)


@pytest.mark.parametrize("scale", [1, 1000])
def test_the_operator_learns_and_asks_again_only_on_new_ground(scale):
    rng, calls = np.random.default_rng(0), []

    def oracle(means, variances):
        calls.append(len(means))
        return probit(means / scale, variances / scale**2) / [[[scale**2]], [[scale]]]

    operator = gl.MessageOperator(oracle, scale=scale, rng=0)

    def asked(centre):
        means, variances = rng.normal(centre, 1, (3000, 1)), rng.uniform(0.05, 3, (3000, 1))
        before, found = operator.asked, operator(scale * means, scale**2 * variances)
        found = np.array([found.precision * scale**2, found.shift * scale])
        assert np.median(np.abs(found - probit(means, variances))) < 0.005
        return operator.asked - before

    first, again, elsewhere = asked(0), asked(0), asked(-8)
    assert 2 * again < min(first, elsewhere) < 300
    assert (operator.asked, operator.answered) == (sum(calls), 9000)


@pytest.mark.parametrize(("oracle", "tolerance"), ORACLES)
@pytest.mark.parametrize(("centre", "width", "variance"), [(1, 1, 1e4), (10, 0.1, 1), (10, 1, 1)])
def test_a_narrow_or_distant_gaussian_factor_sends_itself(
    oracle, tolerance, centre, width, variance
):
    found = oracle(lambda z: -((z - centre) ** 2) / 2 / width)([0], [variance])
    np.testing.assert_allclose(np.ravel(found), [1 / width, centre / width], rtol=tolerance)


def test_the_operator_asks_more_of_a_factor_that_surprises_it():
    rng = np.random.default_rng(0)
    means, variances = rng.normal(0, 2, (500, 1)), rng.uniform(0.1, 3, (500, 1))
    oracle = gl.Quadrature(lambda z: 3 * z - np.exp(z))

    def belief(messages):
        precision, shift = messages(means, variances)
        precision = precision + 1 / variances
        return (shift + means / variances) / precision, precision**-0.5

    (found, _), (mean, spread) = belief(gl.MessageOperator(oracle, rng=0)), belief(oracle)
    assert np.max(np.abs(found - mean) / spread) < 0.1


def test_an_observed_variable_is_part_of_what_is_learnt():
    rng = np.random.default_rng(0)
    means, variances = (
        np.c_[rng.normal(size=900), rng.choice([-1, 1], 900)],
        np.tile([1.0, 0], (900, 1)),
    )
    oracle = gl.Quadrature(lambda z, y: log_expit(y * z))
    operator = gl.MessageOperator(oracle, rng=0)
    np.testing.assert_allclose(operator(means, variances), oracle(means, variances), atol=0.02)
    assert operator.asked < 60


def test_the_examples_loop_is_near_the_true_posterior():
    rng = np.random.default_rng(0)
    x, signs, grid = rng.normal(size=(60, 1)), rng.choice([-1, 1], 60), np.linspace(-5, 5, 2001)
    density = np.exp(log_expit(signs * x.T * grid[:, None]).sum(axis=1) - grid**2 / 2)
    mean, covariance = example.propagate(x, signs, gl.Quadrature(log_expit))
    assert mean[0] == pytest.approx(np.average(grid, weights=density), abs=1e-3)
    assert covariance[0, 0] == pytest.approx(np.cov(grid, aweights=density, bias=True), rel=0.02)


def test_learnt_messages_give_the_oracles_posterior_on_one_data_set_after_another():
    oracle = gl.Quadrature(log_expit)
    operator = gl.MessageOperator(oracle, rng=0)
    for _, x, y in example.data_sets():
        x, signs = (x - x.mean(axis=0))[:500] / (x.std(axis=0) + 1e-9), 2.0 * y[:500] - 1
        (mean, covariance), (found, _) = (
            example.propagate(x, signs, m) for m in (oracle, operator)
        )
        assert (np.abs(found - mean) < 0.05 * covariance.diagonal() ** 0.5).all()
    assert operator.asked < 0.05 * operator.answered


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gl.Quadrature(log_expit)([0], [-1]), "negative"),
        (lambda: gl.Quadrature(log_expit)([np.nan], [1]), "means has nan"),
        (lambda: gl.Quadrature(lambda z: z * np.nan)([0], [1]), "the factor is NaN"),
        (lambda: gl.Quadrature(lambda z: -((z - 1e6) ** 2))([0], [1]), "far off"),
        (lambda: gl.Quadrature(np.add)(np.ones((1, 4)), np.ones((1, 4))), "ImportanceSampling"),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises(gl.InputError, match=message):
        call()


def test_a_loaded_operator_goes_on_as_the_saved_one_does(tmp_path):
    operator, path = gl.MessageOperator(oracle := gl.Quadrature(log_ndtr), rng=0), tmp_path / "file"
    with pytest.raises(gl.InputError, match="learnt nothing"):
        operator.save(path)
    operator(np.linspace(-1, 1, 20), np.ones(20))
    operator.save(path)
    loaded, more = gl.MessageOperator.load(path, oracle), (np.linspace(-3, 3, 20), np.ones(20))
    np.testing.assert_array_equal(loaded(*more), operator(*more))
    assert (loaded.answered, loaded.asked) == (40, operator.asked)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(gl.InputError, match="damaged"):
        gl.MessageOperator.load(path, oracle)
