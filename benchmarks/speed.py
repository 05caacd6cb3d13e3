"""Time and memory, beside the peers. Run it on an idle machine, with `make benchmark`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from shared_data import DATA
from threadpoolctl import threadpool_limits

import gramless as gl
from gramless.engine.gram import Gram
from gramless.engine.schedule import thread_count
from gramless.inference.compare.families import whole_rows
from gramless.kernels import Gaussian
from gramless.kernels._ladder import Ladder

PEERS = Path(__file__).with_name("peers.py")
os.environ.update(GRAMLESS_PROGRESS="0", DO_NOT_TRACK="1")


def samples(rows, d=10):
    return np.random.default_rng(0).normal(size=(2, rows, d))


def medians(*jobs, rounds=7):
    """Seconds for each job. They take turns, so that a noisy machine slows them alike."""
    seconds = np.empty((rounds + 1, len(jobs)))
    for turn, place in np.ndindex(seconds.shape):
        start = time.perf_counter()
        jobs[place]()
        seconds[turn, place] = time.perf_counter() - start
    return np.median(seconds[1:], axis=0)


def process(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode and "The tables differ" not in done.stdout:
        sys.exit(done.stderr)
    return done.stdout


def peak_megabytes(code):
    """Of a fresh process that runs the code."""
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    code = f"import numpy as np, gramless as gl; {code}; {peak}"
    return int(process(sys.executable, "-c", code)) / 1000


def one_kernel(x, y):
    return partial(gl.mmd_test, x, y, Gaussian(), rng=0)


def tiled_numpy(points, tile=256):
    """One pass over the upper triangle on all cores: a GEMM on augmented rows, exp and a sum."""
    u = (points / 4).astype(np.float32)
    half, ones = -0.5 * (u * u).sum(axis=1, keepdims=True), np.ones((len(u), 1), np.float32)
    left, right = np.hstack([u, half, ones]), np.hstack([u, ones, half])

    def strip(i):
        block, total = np.empty((tile, tile), np.float32), 0.0
        for j in range(i, len(u), tile):
            np.matmul(left[i : i + tile], right[j : j + tile].T, out=block)
            total += np.exp(block, out=block).sum()
        return total

    with threadpool_limits(1), ThreadPoolExecutor(thread_count()) as pool:
        return sum(pool.map(strip, range(0, len(u), tile)))


def against_peers(python, folder):
    for name, rows, target in ("hyppo", 2000, 300), ("alibi", 2000, 1000), ("ctt", 16_384, 12):
        np.save(folder / "samples.npy", samples(rows))
        peer = float(process(python, PEERS, name, folder / "samples.npy").split()[-1])
        (ours,) = medians(one_kernel(*samples(rows)), rounds=15)
        yield (
            f"{rows:,} a side, against {name}",
            f"{target}×",
            f"{peer / ours:,.0f}× ({ours:.3f} s, {peer:.1f} s)",
        )


def against_the_machine():
    x, y = samples(16_384)
    ladder = partial(gl.mmd_test, x, y, rng=0)
    one, tiles, eight = medians(
        one_kernel(x, y), partial(tiled_numpy, np.r_[x, y]), ladder, rounds=15
    )
    yield "against tiled NumPy", "1.8×", f"{tiles / one:.2f}× ({one:.3f} s, {tiles:.3f} s)"
    yield "8 bandwidths over one, whole test", "at most 1.6×", f"{eight / one:.2f}× ({eight:.3f} s)"
    ladders = (Ladder(4.0, rungs).express(np.r_[x, y]) for rungs in (1, 8))
    grams = (Gram(kernels, slice(0, 32_768), rough=True) for kernels in ladders)
    one, eight = medians(*(partial(g.bin_sums, 256 * np.arange(129)) for g in grams), rounds=15)
    yield "the same, the pass over the pairs alone", "at most 1.6×", f"{eight / one:.2f}×"

    square = np.ones((4096, 4096), np.float32)
    ours, gemm = medians(one_kernel(*samples(16_384, 100)), lambda: square @ square)
    rate, peak = 32_768**2 * 100 / ours / 1e9, 2 * 4096**3 / gemm / 1e9
    yield (
        "d = 100, of the SGEMM rate",
        "85%",
        f"{rate / peak:.0%} ({rate:.0f} of {peak:.0f} GFLOP/s)",
    )

    peak = peak_megabytes(
        "x, y = np.random.default_rng(0).normal(size=(2, 100_000, 10));"
        "gl.mmd_test(x, y, gl.kernels.Gaussian())"
    )
    yield "100,000 a side, peak memory", "under 500 MB", f"{peak:.0f} MB"


def whole_processes(python, folder):
    compare = partial(process, sys.executable, "-m", "gramless", "compare")
    wines = [DATA / f"winequality-{colour}.csv" for colour in ("red", "white")]
    imports = partial(process, sys.executable, "-c", "import sklearn.ensemble, pandas")
    ours, base = medians(partial(compare, *wines), imports)
    yield (
        "wine, over importing scikit-learn and pandas",
        "at most 1.5×",
        f"{ours / base:.2f}× ({ours:.2f} s, {base:.2f} s)",
    )

    adult, flights = (pd.read_csv(DATA / f"{name}.csv.gz") for name in ("adult", "flights"))
    splits = {
        "Adult's train and test": (adult, adult.pop("split") == "train", "4.5×"),
        "the halves of flights": (flights, flights.index < len(flights) // 2, "7×"),
    }
    paths = folder / "before.csv", folder / "after.csv"
    for name, (table, first, target) in splits.items():
        table[first].to_csv(paths[0], index=False)
        table[~first].to_csv(paths[1], index=False)
        evidently = partial(process, python, PEERS, "evidently", *paths)
        ours, peer = medians(partial(compare, *paths), evidently, rounds=3)
        yield (
            f"{name}, against Evidently",
            target,
            f"{peer / ours:.1f}× ({ours:.1f} s, {peer:.1f} s)",
        )


def scaling():
    def explained(x, y, most_exact=whole_rows.MOST_EXACT_ROWS):
        usual, whole_rows.MOST_EXACT_ROWS = whole_rows.MOST_EXACT_ROWS, most_exact
        gl.compare(dict(enumerate(x.T)), dict(enumerate(y.T + 0.01)), rng=0).to_dict()
        whole_rows.MOST_EXACT_ROWS = usual

    for rows in 5000, 10_000, 20_000:
        both = (partial(explained, *samples(rows), most) for most in (np.inf, 0))
        yield (
            f"{rows:,} a side: exact, approximate",
            "",
            "{:.2f} s, {:.2f} s".format(*medians(*both)),
        )
    small, large = medians(*(partial(explained, *samples(n)) for n in (100_000, 10**6)), rounds=3)
    yield (
        "1,000,000 a side over 100,000",
        "about 10×",
        f"{large / small:.1f}× ({large:.1f} s, {small:.2f} s)",
    )
    (wide,) = medians(partial(explained, *samples(5000, 1000)), rounds=1)
    yield "1,000 columns, 5,000 a side", "works", f"{wide:.1f} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python of the peers' environment")
    python = parser.parse_args().peers
    with tempfile.TemporaryDirectory() as scratch:
        parts = [against_the_machine(), scaling()]
        if python:
            parts.append(against_peers(python, Path(scratch)))
        if python and DATA.is_dir():
            parts.append(whole_processes(python, Path(scratch)))
        print("| work | target | measured |\n|---|---|---|")
        for part in parts:
            for row in part:
                print("| {} | {} | {} |".format(*row), flush=True)
