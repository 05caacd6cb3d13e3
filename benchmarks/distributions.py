"""Learning from bags: MUSK, schools, shapes, the two-stage rate, and the exact Gram matrix."""

import argparse
import time

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from shared_data import DATA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, RepeatedStratifiedKFold, cross_val_score

import gramless as gl
from gramless.bags import SetKernel
from gramless.kernels import Gaussian


def bags_of(table, target, columns):
    groups = [rows for _, rows in table.groupby("bag")]
    return [rows[columns].to_numpy(float) for rows in groups], np.array(
        [r[target].iloc[0] for r in groups]
    )


def musk(options):
    for file in "musk1.csv", "musk2.csv.gz":
        table = pd.read_csv(DATA / file)
        folds = RepeatedStratifiedKFold(
            n_splits=10, n_repeats=options.repeats, random_state=options.seed
        )
        data = bags_of(table, "label", table.columns[2:])
        scores = cross_val_score(gl.DistributionClassifier(), *data, cv=folds, n_jobs=options.jobs)
        repeats = scores.reshape(-1, 10).mean(axis=1)
        print(
            f"{file}: {repeats.mean():.1%}, from {repeats.min():.1%} to {repeats.max():.1%}",
            flush=True,
        )


def beside_trees(name, bags, y, options):
    quantiles = [0.05, 0.25, 0.5, 0.75, 0.95]
    summaries = np.array(
        [np.r_[b.mean(0), b.std(0), np.quantile(b, quantiles, 0).flat, len(b)] for b in bags]
    )
    ours, spreads, trees = np.zeros((3, len(y)))
    for known, new in KFold(3, shuffle=True, random_state=options.seed).split(y):
        model = gl.DistributionRegressor().fit([bags[k] for k in known], y[known])
        ours[new], spreads[new] = model.predict([bags[k] for k in new], return_std=True)
        boosted = HistGradientBoostingRegressor(
            learning_rate=0.05, max_iter=1000, early_stopping=True, random_state=0
        )
        trees[new] = boosted.fit(summaries[known], y[known]).predict(summaries[new])
    errors = (np.sqrt(np.mean((guess - y) ** 2)) for guess in (ours, trees, y.mean()))
    covered = np.mean(abs(ours - y) < 1.96 * spreads)
    print(
        name,
        "RMSE {:.3f}, trees {:.3f}, the mean {:.3f};".format(*errors),
        f"{covered:.1%} covered",
    )


def schools(options):
    table = pd.read_csv(DATA / "chem97_schools.csv").assign(gender=lambda t: t.gender == "F")
    beside_trees(
        "schools:", *bags_of(table, "bag_mean_score", ["gender", "age", "gcsescore"]), options
    )


def shapes(options):
    """Three clusters in the plane. Every bag has mean 0 and covariance I, and its own entropy."""
    rng, bags, entropies = np.random.default_rng(options.seed), [], []
    for _ in range(600):
        turn, width = rng.uniform(0, 2 * np.pi), rng.uniform(0.15, 0.8)
        angles = turn + 2 * np.pi * np.arange(3) / 3
        centres = np.sqrt(2 * (1 - width**2)) * np.c_[np.cos(angles), np.sin(angles)]
        rows = rng.normal(centres[rng.integers(3, size=20_000)], width)
        density = rbf_kernel(rows, centres, 0.5 / width**2).mean(axis=1) / (2 * np.pi * width**2)
        bags.append(rows[: rng.integers(50, 150)])
        entropies.append(-np.log(density).mean())
    beside_trees("entropy:", bags, np.array(entropies), options)


def two_stage_errors(sizes, seed, runs):
    """Bags from N(m, s²), whose exact embeddings have a closed form. The last error is theirs."""
    rng, errors = np.random.default_rng(seed), []
    for _ in range(runs):
        means, spreads = rng.uniform(-1, 1, 300), rng.uniform(0.5, 2, 300)
        y = np.sin(2 * means) + np.log(spreads)
        noisy, wide = y[:100] + rng.normal(0, 0.3, 100), 1 + spreads**2 + spreads[:, None] ** 2
        grams = [
            SetKernel(Gaussian(1.0), features=None if size <= 64 else 64)(
                rng.normal(means, spreads, (size, 300)).T[:, :, None]
            )
            for size in sizes
        ]
        grams.append(np.exp(-0.5 * (means - means[:, None]) ** 2 / wide) / np.sqrt(wide))
        models = (gl.KernelRidge(gl.kernels.Precomputed(gram)) for gram in grams)
        known, new = np.split(np.arange(300)[:, None], [100])
        errors.append([np.mean((m.fit(known, noisy).predict(new) - y[100:]) ** 2) for m in models])
    return np.sqrt(np.mean(errors, axis=0))


def rate(options):
    *errors, exact = two_stage_errors(sizes := 4 ** np.arange(7), options.seed, 10)
    print(
        "RMSE by bag size:",
        dict(zip(sizes.tolist(), np.round(errors, 3).tolist(), strict=True)),
        f"exact {exact:.3f}",
    )
    axes = (figure := Figure((5, 3), layout="constrained")).subplots()
    axes.semilogx(sizes, errors, "o-", label="bags")
    axes.axhline(exact, color="grey", linestyle=":", label="exact embeddings")
    axes.set(xlabel="rows in a bag", ylabel="RMSE", ylim=(0, None))
    axes.legend(frameon=False)
    figure.savefig("docs/pictures/two_stage.png", dpi=80)


def gram(options):
    bags = np.random.default_rng(options.seed).normal(size=(800, 100, 16))
    SetKernel(Gaussian(4.0))(bags[:10])
    start = time.perf_counter()
    ours = SetKernel(Gaussian(4.0))(bags)
    middle, theirs = time.perf_counter(), np.zeros((800, 800))
    for i, j in zip(*np.triu_indices(800), strict=True):
        theirs[i, j] = theirs[j, i] = rbf_kernel(bags[i], bags[j], 1 / 32).mean()
    own, peer = middle - start, time.perf_counter() - middle
    print(
        f"800 bags: {own:.1f} s, the loop {peer:.0f} s, {peer / own:.0f}×",
        f"and they differ by {abs(ours - theirs).max():.0e}",
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (musk, schools, shapes, rate, gram)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=5, help="of the cross-validation")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)
