"""What an estimator does before a fit, and after a second one."""

import numpy as np
import pandas as pd
import pytest

import gramless as gl


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_bags_have_a_prior_under_the_default_kernel(container):
    near, far = np.random.default_rng(0).normal(size=(2, 20, 2))
    model = gl.DistributionRegressor()
    draws = model.sample_y([container(bag) for bag in (near, near, far + 5)], 200, rng=0)
    np.testing.assert_allclose(draws[0], draws[1], atol=1e-2)
    assert np.corrcoef(draws)[0, 2] < 0.9
    assert vars(model) == vars(gl.DistributionRegressor())


def test_a_basis_that_is_a_function_has_no_size_after_a_refit():
    x = np.linspace(0, 1, 20)[:, None]
    model = gl.BasisRegression(size=2).fit(x, x[:, 0])
    assert model.size_ == 2
    assert not hasattr(model.set_params(basis=np.sin).fit(x, x[:, 0]), "size_")
