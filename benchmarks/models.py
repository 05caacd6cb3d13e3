"""Gaussian processes, kernel ridge and kernel PCA, beside scikit-learn and GPyTorch.

Each fit that reports its memory runs in a fresh process.
"""

import argparse
import json
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from shared_data import DATA
from sklearn import decomposition
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from speed import medians, process

import gramless as gl
from gramless.kernels import Gaussian, Matern
from gramless.kernels._rows import as_rows
from gramless.linalg import dense

PEERS = Path(__file__).with_name("models_peers.py")
PLAIN = {"warp": False, "heteroscedastic": False, "robust": False}
"""The peers have none of these, and the dense solve takes the kernel of the plain target."""


def split(name, rows=None):
    """Test rows are fold 0. California has no folds, and gets random ones."""
    table = pd.read_csv(DATA / f"{name}.csv.gz").rename(columns={"median_house_value": "y"})
    rng = np.random.default_rng(2026)
    test = (table.pop("fold") if "fold" in table else rng.integers(10, size=len(table))) == 0
    known, new = table[~test].sample(frac=1, random_state=rng)[:rows], table[test]
    return known.drop(columns="y"), known.y.to_numpy(), new.drop(columns="y"), new.y.to_numpy()


def ripples(rows):
    """A sum of 20 waves in which all 10 columns matter, with noise. The test rows have none."""
    rng = np.random.default_rng(2026)
    frequencies, x = rng.normal(0, 0.3, (10, 20)), rng.normal(size=(rows + 10_000, 10))
    y = sum(np.sin(x @ wave + phase) for phase, wave in enumerate(frequencies.T)) / 2
    return x[:rows], y[:rows] + rng.normal(0, 0.3, rows), x[rows:], y[rows:]


def peak():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def fresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def scored(model, source, *arguments):
    """The time is that of the fit and the means. The intervals come after it."""
    x, y, new, truth = source(*arguments)
    start = time.perf_counter()
    errors = model.fit(x, y).predict(new) - truth
    found = {"seconds": time.perf_counter() - start, "RMSE": np.sqrt(np.mean(errors**2))}
    if isinstance(model, gl.GaussianProcess):
        found["covered"] = np.mean(np.abs(errors) < 1.96 * model.predict(new, return_std=True)[1])
    return found | {"MB": peak()}, model.kernel_ if hasattr(model, "kernel_") else None


def show(name, found):
    print(f"{name}:", ", ".join(f"{what} {value:.4g}" for what, value in found.items()), flush=True)


def peers(options, job, data, *budget):
    x, y, new, truth = data
    both = pd.get_dummies(pd.concat([x, new])).astype(float)
    x, new = np.split(both.fillna(both.mean()).to_numpy(), [len(x)])
    if options.peers:
        with tempfile.TemporaryDirectory() as folder:
            np.savez(path := Path(folder, "data.npz"), x, y, new, truth)
            printed = process(options.peers, PEERS, job, path, *map(str, budget))
        for name, (seconds, error) in json.loads(printed.splitlines()[-1]).items():
            show(f"  {name}", {"seconds": seconds, "RMSE": error})


def small(options):
    for name, kernel in ("Matérn 5/2", Matern()), ("the default", None):
        runs = [
            scored(gl.GaussianProcess(kernel, **PLAIN), split, "kin40k", 2000)[0] for _ in range(4)
        ]
        show(f"2,000 rows of kin40k, {name}", pd.DataFrame(runs[1:]).median())
    peers(options, "small", split("kin40k", 2000))


def dense_solve(kernel):
    """In the least time and memory: our compiled entries, and a Cholesky factor in place."""
    x, y, new, truth = split("kin40k")
    start, rows = time.perf_counter(), as_rows(x, "x")
    lower = dense.cholesky(dense.within(kernel, rows), 1e-6)
    weights = dense.backward(lower, dense.forward(lower, y))
    errors = dense.between(kernel, as_rows(new, "x"), rows).product(weights)[0] - truth
    return {
        "seconds": time.perf_counter() - start,
        "RMSE": np.sqrt(np.mean(errors**2)),
        "MB": peak(),
    }


def kin40k(options):
    found, kernel = fresh(scored, gl.GaussianProcess(**PLAIN), split, "kin40k")
    show("kin40k", found)
    show("  one dense solve with that kernel", fresh(dense_solve, kernel))


def tables(options):
    for name in "protein", "elevators", "pol", "california_housing":
        found, _ = fresh(scored, gl.GaussianProcess(**PLAIN), split, name)
        show(name, found)
        peers(options, "in_time", split(name), found["seconds"])


def million(options):
    show("KernelRidge", fresh(scored, gl.KernelRidge(), ripples, 10**6)[0])
    # The peer's bandwidth and penalty are chosen on the test rows, in time that isn't counted.
    grid = [
        make_pipeline(Nystroem(gamma=gamma, n_components=1000, random_state=0), Ridge(alpha))
        for gamma in (0.003, 0.01, 0.03, 0.1)
        for alpha in (1e-6, 1e-3)
    ]
    best = min(grid, key=lambda model: scored(model, ripples, 50_000)[0]["RMSE"])
    for rank, rows in (1250, 10**6), (4500, 250_000):  # More would not fit in 23 GB.
        best.set_params(nystroem__n_components=rank, ridge__copy_X=False)
        show(f"  Nystroem of {rank} on {rows:,} rows", fresh(scored, best, ripples, rows)[0])


def decomposed(rows):
    start = time.perf_counter()
    gl.KernelPCA(None, 10).fit_transform(np.random.default_rng(0).normal(size=(rows, 10)))
    return {"seconds": time.perf_counter() - start, "MB": peak()}


def components(options):
    x = split("protein", 20_000)[0].to_numpy()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    models = {"gramless": gl.KernelPCA(Gaussian(3.0), 10)} | {
        solver: decomposition.KernelPCA(10, kernel="rbf", gamma=1 / 18, eigen_solver=solver)
        for solver in ("arpack", "randomized")
    }
    seconds = medians(*(lambda m=model: m.fit_transform(x) for model in models.values()), rounds=3)
    for (name, model), taken in zip(models.items(), seconds, strict=True):
        gap = np.abs(model.eigenvalues_ / models["arpack"].eigenvalues_ - 1).max()
        show(f"KernelPCA, 20,000 rows of protein, {name}", {"seconds": taken, "error of λ": gap})
    show("KernelPCA, 200,000 × 10", fresh(decomposed, 200_000))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, kin40k, tables, million, components)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--peers", help="a Python that has GPyTorch")
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)
