import numpy as np
from scipy import optimize, stats

from gramless.linalg import linear_model


def problem():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 12))
    y = x @ (rng.normal(size=12) * np.repeat([1.0, 0.2], 6)) + rng.normal(size=120)
    return x, (y / np.sqrt(np.mean(y**2)))[:, None], np.repeat(np.eye(2), 6, axis=1)


def test_the_posterior_is_the_ridge_solution_without_the_pinned_features():
    x, y, _ = problem()
    variances = np.r_[np.geomspace(0.01, 10, 11), 1e-12]
    found = linear_model.RidgePosterior.of(x.T @ x, variances)
    expected = np.linalg.solve(x.T @ x + np.diag(1 / variances), x.T @ y)
    assert len(found.active) == 11
    np.testing.assert_allclose(found.coefficients(x.T @ y), expected, atol=1e-8)


def test_the_learned_prior_maximises_the_dense_marginal_likelihood():
    x, y, groups = problem()

    def loss(logs):
        covariance = np.exp(logs[2]) * (np.eye(120) + (x * (np.exp(logs[:2]) @ groups)) @ x.T)
        return -stats.multivariate_normal(cov=covariance).logpdf(y[:, 0])

    best = np.exp(optimize.minimize(loss, np.zeros(3)).x[:2]) @ groups
    _, variances = linear_model.learn_prior(x.T @ x, x.T @ y, 120, groups, np.ones(2), 30)
    np.testing.assert_allclose(variances, best, rtol=1e-2)
