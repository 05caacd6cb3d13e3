"""Power on the three cases of Biggs, Schrab and Gretton, "MMD-FUSE" (2023): 500 + 500 rows."""

import argparse

import numpy as np

import gramless as gl

ROWS = 500


def four_gaussians(rng):
    corners = np.array([[20, 20], [20, -20], [-20, 20], [-20, -20]])
    first, second = rng.integers(4, size=(2, ROWS))
    spread = np.where(second == 0, 1.6, 1.0)[:, None]
    x = corners[first] + rng.normal(size=(ROWS, 2))
    return x, corners[second] + spread * rng.normal(size=(ROWS, 2))


def bump(t):
    """A smooth hill on (−1, −½) and its mirror image, a hollow, on (−½, 0)."""
    u = np.where(t < -0.5, 4 * t + 3, 4 * t + 1)
    return np.where(t < -0.5, 1, -1) * np.exp(-1 / np.maximum(1 - u**2, 1e-9))


def perturbed_uniform(d, amplitude):
    def draw(rng):
        signs = rng.choice([-1, 1], size=(2,) * d)
        y = rng.random((4 * ROWS, d))
        cell = (2 * y).astype(int)
        wave = signs[tuple(cell.T)] * bump(2 * y - cell - 1).prod(axis=1)
        kept = rng.random(len(y)) * (1 + amplitude) < 1 + amplitude * np.e**d * wave
        return rng.random((ROWS, d)), y[kept][:ROWS]

    return draw


# The authors' own figures for MMD-FUSE and MMDAgg, over 200 runs.
CASES = {
    "four Gaussians": (four_gaussians, 0.635, 0.675),
    "perturbed uniform, d = 1": (perturbed_uniform(1, 0.3), 0.505, 0.605),
    "perturbed uniform, d = 2": (perturbed_uniform(2, 0.6), 0.485, 0.395),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    print("| case | `mmd_test` | `compare` | MMD-FUSE | MMDAgg |\n|---|---|---|---|---|")
    for name, (draw, fuse, agg) in CASES.items():
        rng = np.random.default_rng(options.seed)
        samples = [draw(rng) for _ in range(options.runs)]
        ours = [
            np.mean([test(x, y, rng=rng).reject for x, y in samples])
            for test in (gl.mmd_test, gl.compare)
        ]
        print(f"| {name} | {ours[0]:.3f} | {ours[1]:.3f} | {fuse} | {agg} |", flush=True)
