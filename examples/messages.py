"""Bayesian logistic regression by expectation propagation, with messages that are learnt.

One operator serves several data sets in turn. Give it the folder of real data for more of them.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import log_expit
from sklearn.datasets import load_breast_cancer, load_digits

import gramless as gl


def propagate(x, signs, messages, sweeps=15):
    """The posterior's mean and covariance, for weights with a standard normal prior.

    Row i has the factor σ(zᵢ), where zᵢ = signᵢ wᵀxᵢ. All are updated at once, with damping.
    """
    x = x * signs[:, None]
    precision, shift = np.full(len(x), 0.1), np.full(len(x), 0.3)
    for sweep in range(sweeps + 1):
        covariance = np.linalg.inv(np.eye(x.shape[1]) + x.T * precision @ x)
        mean = covariance @ (shift @ x)
        if sweep == sweeps:
            break
        marginal = ((x @ covariance) * x).sum(axis=1)
        cavity = 1 / (1 / marginal - precision)
        new = messages(cavity * (x @ mean / marginal - shift), cavity)
        precision += 0.7 * (new.precision[:, 0].clip(0) - precision)
        shift += 0.7 * (new.shift[:, 0] - shift)
    return mean, covariance


def data_sets(folder=None):
    """Wolberg's breast cancer data and Alpaydin's digits come with scikit-learn."""
    yield "breast cancer", *load_breast_cancer(return_X_y=True)
    x, digit = load_digits(return_X_y=True)
    yield "odd digits", x, digit % 2
    if folder:
        wine = pd.read_csv(Path(folder, "winequality-red.csv"), sep=";")
        yield "good wine", wine.drop(columns="quality"), wine.quality > 5
        higgs = pd.read_csv(Path(folder, "higgs_sample.csv.gz"))[:3000]
        yield "Higgs", higgs.drop(columns="label"), higgs.label
        adult = pd.read_csv(Path(folder, "adult.csv.gz"))[:3000]
        yield "Adult", adult.select_dtypes("number"), adult.income == ">50K"


def study(folder=None, seed=0):
    rng = np.random.default_rng(seed)
    oracles = {"quadrature": gl.Quadrature(log_expit)}
    oracles["sampling"] = gl.ImportanceSampling(log_expit, rng=rng)
    oracles["learnt"] = learnt = gl.MessageOperator(oracles["sampling"], rng=rng)
    for name, x, y in data_sets(folder):
        x, signs = np.asarray(x, float), 2 * np.asarray(y, float) - 1
        x = np.c_[
            (x - x.mean(axis=0)) / np.where(x.std(axis=0) > 0, x.std(axis=0), 1), np.ones(len(x))
        ]
        known, new = np.split(rng.permutation(len(x)), [len(x) * 2 // 3])
        row, posteriors, before = {"data": name}, {}, (learnt.asked, learnt.answered)
        for method, messages in oracles.items():
            start = time.perf_counter()
            posteriors[method] = mean, _ = propagate(x[known], signs[known], messages)
            row[f"{method} s"] = time.perf_counter() - start
            row[f"{method} error"] = np.mean(signs[new] * (x[new] @ mean) < 0)
        (mean, covariance), (found, spread) = posteriors["quadrature"], posteriors["learnt"]
        row["asked"] = (learnt.asked - before[0]) / (learnt.answered - before[1])
        row["mean off by, in sd"] = np.max(abs(found - mean) / covariance.diagonal() ** 0.5)
        row["sd off by"] = np.max(abs((spread.diagonal() / covariance.diagonal()) ** 0.5 - 1))
        yield row


if __name__ == "__main__":
    print(pd.DataFrame(study(*sys.argv[1:2], seed=2026)).set_index("data").T.round(3).to_string())
