"""False alarms and power of the conditional test, beside causal-learn's KCI."""

import argparse

import numpy as np
from causallearn.utils.cit import CIT

import gramless as gl


def additive(signal, d, noise=0.3, other=None, draw=lambda rng, size: rng.normal(size=size)):
    """x and y are functions of z, plus noise. Under a link, their noises are correlated."""

    def case(rng, rows, link):
        z, (first, second) = rng.normal(size=(rows, d)), draw(rng, (2, rows))
        second = link * first + np.sqrt(1 - link**2) * second
        return signal(z.T) + noise * first, (other or signal)(z.T) + noise * second, z

    return case


def changed(case, change):
    def wrapped(rng, rows, link):
        return change(*case(rng, rows, link))

    return wrapped


def squared_link(rng, rows, link):
    z, (first, second) = rng.normal(size=(rows, 2)), rng.normal(size=(2, rows))
    return z[:, 0] + first, np.tanh(z.sum(axis=1)) + link * first**2 + second, z


def turning_link(rng, rows, link):
    z, (first, second) = rng.normal(size=(rows, 1)), rng.normal(size=(2, rows))
    return z[:, 0] + first, z[:, 0] + 1.5 * link * z[:, 0] * first + second, z


def noise_only(d):
    return additive(lambda z: 0 * z[0], d, 1)


def wave(z):
    return np.sin(2 * z[0]) + z[0]


CASES = {
    "sin(2z₁) + z₁, d = 5": additive(wave, 5),
    "sin(2z₁) + z₁, d = 1": additive(wave, 1),
    "linear, d = 1": additive(lambda z: z[0], 1, 1),
    "linear, d = 10": additive(lambda z: z.sum(axis=0) / 3, 10, 0.5),
    "z is irrelevant, d = 5": noise_only(5),
    "z₁z₂, d = 4": additive(lambda z: z[0] * z[1], 4, 0.5),
    "sin(z₁ + z₂ + z₃), d = 3": additive(lambda z: np.sin(z.sum(axis=0)), 3),
    "a step, d = 2": additive(lambda z: 1.0 * (z[0] > 0), 2, 0.5),
    "heavy-tailed noise, d = 2": additive(wave, 2, draw=lambda rng, size: rng.standard_t(2, size)),
    "noise that grows with z, d = 2": changed(
        noise_only(2), lambda x, y, z: (x * np.exp(z[:, 0] / 2), y * np.exp(z[:, 0] / 2), z)
    ),
    "bent after the noise, d = 3": changed(
        additive(lambda z: z.mean(axis=0), 3, 0.5), lambda x, y, z: (x**3, np.tanh(2 * y), z)
    ),
    "yes or no, d = 3": changed(
        additive(lambda z: z[0], 3, 1), lambda x, y, z: (1.0 * (x > 0), 1.0 * (y > 0), z)
    ),
    "linked through a square, d = 2": squared_link,
    "a link whose sign turns with z, d = 1": turning_link,
}


def ours(x, y, z, rng):
    return gl.independence_test(x, y, given=z, rng=rng).pvalue


def kci(x, y, z, rng):
    return CIT(np.c_[x, y, z], "kci")(0, 1, range(2, 2 + z.shape[1]))


def rate(test, case, rows, link, runs, seed):
    """Every test sees the same samples."""
    streams = np.random.default_rng(seed).spawn(runs)
    return np.mean([test(*case(rng, rows, link), rng) <= 0.05 for rng in streams])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="for false alarms; half for power")
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    print("| x and y | false alarms | KCI's | power | KCI's |\n|---|---|---|---|---|")
    link = 3 / np.sqrt(options.rows)
    for place, (name, case) in enumerate(CASES.items()):
        rates = [
            rate(test, case, options.rows, size, runs, [options.seed, place])
            for size, runs in ((0, options.runs), (link, options.runs // 2))
            for test in (ours, kci)
        ]
        print("| {} | {:.1%} | {:.1%} | {:.2f} | {:.2f} |".format(name, *rates), flush=True)
