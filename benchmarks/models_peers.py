"""Runs in the peers' own environment, and prints {name: [seconds, RMSE]} as JSON.

models_peers.py JOB DATA.npz [SECONDS]

The peers get standardised inputs and targets. SECONDS is for training alone.
"""

import json
import sys
import time

import gpytorch
import numpy as np
import torch
from gpytorch import kernels, variational
from sklearn import gaussian_process
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

job, path, *budget = sys.argv[1:]
x, y, new, truth = np.load(path).values()
spreads = np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
x, new = (x - x.mean(axis=0)) / spreads, (new - x.mean(axis=0)) / spreads
centre, scale = y.mean(), y.std()
y = (y - centre) / scale
X, Y, NEW = (torch.tensor(v, dtype=torch.float32) for v in (x, y, new))
torch.manual_seed(0)


def rmse(predicted):
    return float(np.sqrt(np.mean((np.asarray(predicted) * scale + centre - truth) ** 2)))


class Prior:
    def set_prior(self, nu):
        self.mean = gpytorch.means.ConstantMean()
        self.kernel = kernels.ScaleKernel(kernels.MaternKernel(nu, ard_num_dims=X.shape[1]))
        self.kernel.base_kernel.lengthscale = X.shape[1] ** 0.5

    def forward(self, points):
        return gpytorch.distributions.MultivariateNormal(self.mean(points), self.kernel(points))


class Exact(Prior, gpytorch.models.ExactGP):
    def __init__(self, rows, nu, inducing=0):
        super().__init__(X[:rows], Y[:rows], gpytorch.likelihoods.GaussianLikelihood())
        self.set_prior(nu)
        if inducing:
            self.kernel = kernels.InducingPointKernel(
                self.kernel, X[:inducing].clone(), self.likelihood
            )

    def loss(self):
        evidence = gpytorch.mlls.ExactMarginalLogLikelihood(self.likelihood, self)
        return -evidence(self(*self.train_inputs), self.train_targets)


class Variational(Prior, gpytorch.models.ApproximateGP):
    def __init__(self, inducing, nu):
        posterior = variational.CholeskyVariationalDistribution(inducing)
        super().__init__(variational.VariationalStrategy(self, X[:inducing].clone(), posterior))
        self.set_prior(nu)
        self.likelihood = gpytorch.likelihoods.GaussianLikelihood()

    def loss(self):
        batch = torch.randint(len(X), (1024,))
        return -gpytorch.mlls.VariationalELBO(self.likelihood, self, len(X))(
            self(X[batch]), Y[batch]
        )


def trained(model, rate, steps=10**9, seconds=np.inf, then_all_rows=False):
    optimiser, start = torch.optim.Adam(model.parameters(), rate), time.perf_counter()
    for _ in range(steps):
        optimiser.zero_grad()
        model.loss().backward()
        optimiser.step()
        if time.perf_counter() - start > seconds:
            break
    with torch.no_grad(), gpytorch.settings.skip_posterior_variances():
        if then_all_rows:
            model.set_train_data(X[:15_000], Y[:15_000], strict=False)
        error = rmse(model.eval()(NEW).mean)
    return time.perf_counter() - start, error


def small():
    start = time.perf_counter()
    kernel = 1.0 * Matern(np.ones(x.shape[1]), nu=2.5) + WhiteKernel(0.1)
    error = rmse(gaussian_process.GaussianProcessRegressor(kernel).fit(x, y).predict(new))
    yield "scikit-learn", (time.perf_counter() - start, error)
    for steps in 50, 100:
        yield f"GPyTorch, {steps} steps", trained(Exact(len(X), 2.5), 0.1, steps)


def in_time():
    seconds = float(*budget)
    yield "SVGP", trained(Variational(512, 1.5), 0.03, seconds=seconds)
    yield "SGPR", trained(Exact(len(X), 1.5, 256), 0.1, seconds=seconds)
    yield "exact", trained(Exact(2000, 1.5), 0.1, seconds=seconds / 2, then_all_rows=True)


print(json.dumps(dict({"small": small, "in_time": in_time}[job]())))
