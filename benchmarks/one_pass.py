"""The linear-time tests: the choice of kernel, and power against time, on a grid of blobs.

The blobs follow Gretton et al., "Optimal kernel choice for large-scale two-sample tests" (2012).
"""

import argparse
import time

import numpy as np
from matplotlib.figure import Figure

import gramless as gl
from gramless.kernels import Gaussian

KERNELS = [Gaussian(bandwidth) for bandwidth in 2 ** np.arange(-3, 7, 0.5)]
SIZES = {
    "linear": 4 ** np.arange(5, 11),
    "block": 2 ** np.arange(10, 18),
    "nystrom": 2 ** np.arange(9, 16),
    "permutation": 2 ** np.arange(9, 15),
}


def blobs(rng, rows, ratio):
    """A 5 × 5 grid of Gaussians. In y, the variance along a diagonal is `ratio` times the other."""
    centres, noise = 20 * rng.integers(5, size=(2, rows, 2)), rng.normal(size=(2, rows, 2))
    noise[1] = noise[1] * ratio ** np.array([0.25, -0.25]) @ [[1, 1], [-1, 1]] / np.sqrt(2)
    return centres + noise


def shifted(rng, rows, size):
    x, y = rng.normal(size=(2, rows, 10))
    return x, y + size


def optimal(x, y, rng):
    return gl.mmd_test(x, y, KERNELS, "linear", rng=rng)


def median(x, y, rng):
    return gl.mmd_test(x, y, Gaussian(), "linear", rng=rng)


def largest_mmd(x, y, rng):
    half = len(x) // 2
    mmds = [gl.mmd_test(x[:half], y[:half], k, "linear", rng=0).statistic for k in KERNELS]
    return gl.mmd_test(x[half:], y[half:], KERNELS[np.argmax(mmds)], "linear", rng=rng)


def choice(options):
    print("| ratio | optimal | largest MMD | median |\n|---|---|---|---|")
    for ratio in 1, 16, 32:
        rng = np.random.default_rng(options.seed)
        samples = (blobs(rng, 60_000, ratio) for _ in range(4 * options.runs))
        found = [
            [test(*xy, rng).reject for test in (optimal, largest_mmd, median)] for xy in samples
        ]
        print(
            "| {} | {:.2f} | {:.2f} | {:.2f} |".format(ratio, *np.mean(found, axis=0)), flush=True
        )


def curve(draw, method, options):
    """Seconds and power at rising sizes, until the power is nearly 1."""
    rng = np.random.default_rng(options.seed)
    for rows in SIZES[method]:
        seconds, rejections = [], 0
        for _ in range(options.runs):
            x, y = draw(rng, rows)
            start = time.perf_counter()
            rejections += gl.mmd_test(x, y, method=method, rng=rng).reject
            seconds.append(time.perf_counter() - start)
        power = rejections / options.runs
        print(f"  {method}, {rows:,} rows: {np.median(seconds):.3f} s, {power:.2f}", flush=True)
        yield np.median(seconds), power, rows
        if power > 0.97:
            return


def power(options):
    problems = {
        "Blobs, stretched by 2": lambda rng, rows: blobs(rng, rows, 2),
        "10 columns, each moved by 0.02σ": lambda rng, rows: shifted(rng, rows, 0.02),
    }
    figure = Figure((9, 6), layout="constrained")
    grid = figure.subplots(2, 2, sharey=True)
    for (title, draw), (by_time, by_rows) in zip(problems.items(), grid.T, strict=True):
        print(title)
        for method in SIZES:
            seconds, found, rows = zip(*curve(draw, method, options), strict=True)
            by_time.semilogx(seconds, found, "o-", label=method)
            by_rows.semilogx(rows, found, "o-")
        by_time.set(title=title, xlabel="seconds")
        by_rows.set(xlabel="rows a side")
    for axes in grid[:, 0]:
        axes.set(ylabel="power", ylim=(0, 1.03))
    grid[0, 0].legend(frameon=False)
    figure.savefig(options.figure, dpi=90)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (choice, power)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--runs", type=int, default=50, help="four times as many for the choice")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--figure", default="docs/pictures/power_against_time.png")
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)
