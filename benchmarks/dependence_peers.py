"""Runs in the peers' own environment.

dependence_peers.py simulate OUT.npz RUNS SEED    saves hyppo's simulations, and its tests' power
dependence_peers.py time SAMPLES.npy              prints the seconds that hyppo's Hsic takes
"""

import sys
import time
import warnings

import numpy as np
from hyppo.independence import MGC, Dcorr, Hsic
from hyppo.tools import SIMULATIONS, indep_sim

ROWS = 100
SHUFFLES = 4


def power(test, xs, ys, rng):
    """As in hyppo's own `power`: the critical value comes from shuffles, pooled over the runs."""
    observed = [test.statistic(x, y) for x, y in zip(xs, ys, strict=True)]
    null = [
        test.statistic(x, rng.permutation(y))
        for x, y in zip(xs, ys, strict=True)
        for _ in range(SHUFFLES)
    ]
    return np.mean(observed > np.quantile(null, 0.95))


def simulate(path, runs, seed):
    np.random.seed(int(seed))  # noqa: NPY002, as hyppo's simulations use the global generator.
    rng, saved = np.random.default_rng(int(seed)), {}
    for name in sorted(SIMULATIONS.keys() - {"multimodal_independence"}):
        noise = {} if name == "multiplicative_noise" else {"noise": True}
        for d in 1, 5:
            xs, ys = zip(
                *(indep_sim(name, ROWS, d, **noise) for _ in range(int(runs))), strict=True
            )
            peers = [power(test(), xs, ys, rng) for test in (Hsic, Dcorr, MGC)]
            saved |= {f"{name} {d} x": xs, f"{name} {d} y": ys, f"{name} {d} peers": peers}
    np.savez(path, **saved)


def seconds(path):
    x, y = np.load(path)
    Hsic().test(x[:100], y[:100], reps=10, auto=False)
    start = time.perf_counter()
    Hsic().test(x, y, reps=999, auto=False)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"simulate": simulate, "time": seconds}[sys.argv[1]](*sys.argv[2:])
