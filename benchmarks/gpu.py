"""The Triton back end beside KeOps and tiled PyTorch, with the data on the GPU. Run `make gpu`.

A peer that isn't installed is left out. With TRITON_INTERPRET=1 and --shrink, it runs without a
GPU, which checks this script and measures nothing.
"""

import argparse
import os
import time
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

import gramless as gl
from gramless.engine import backends
from gramless.engine.gram import Gram
from gramless.kernels import Gaussian
from gramless.kernels._rows import as_rows

EXPONENTIALS_A_SECOND = 4e12
"""The limit of an H100 or H200: 16 a clock on each of 132 multiprocessors."""
TESTS = [(2**20, 10, 0.6, 0.3), (2**18, 128, 0.08, None), (2**16, 768, 0.04, None)]
"""Pooled rows, columns, and the target seconds for the ladder and for one bandwidth."""
PRODUCTS = [(2**20, 3, 1), (2**20, 10, 1), (2**18, 128, 4)]
"""Rows, columns, and the target speed over KeOps's."""


def timed(job, rounds=3):
    """The median seconds after a warm-up, and the result, which every job brings to the host."""
    result, seconds = job(), []
    for _ in range(rounds):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def normal(rows, width, seed):
    """Scaled so that a bandwidth of 1 is about the median distance."""
    values = np.random.default_rng(seed).standard_normal((rows, width), np.float32)
    return torch.from_numpy(values / (2 * width) ** 0.5).to(
        "cpu" if backends.interpreted() else "cuda"
    )


def keops_product(x, vector):
    from pykeops.torch import LazyTensor

    squares = ((LazyTensor(x[:, None]) - LazyTensor(x[None])) ** 2).sum(-1)
    return ((-squares / 2).exp() @ vector).cpu().numpy()


def torch_product(x, vector, rows=None):
    halves, height = x.square().sum(1) / 2, max(2**28 // len(x), 1)
    tiles = zip(x[:rows].split(height), halves[:rows].split(height), strict=True)
    parts = [torch.addmm(-halves, u, x.T).sub_(own[:, None]).exp_() @ vector for u, own in tiles]
    return torch.cat(parts).cpu().numpy()


def our_product(x, vector):
    expression = Gaussian(1)._express(as_rows(x, "x", stay=True))
    return Gram([expression], slice(0, len(x)), backend="triton", rough=True).product(vector)[0]


PEERS = {"PyTorch tiles": torch_product} | (
    {"KeOps": keops_product} if find_spec("pykeops") else {}
)


def tests(shrink):
    print("The whole mmd_test, with 999 permutations. A peer computes one statistic.")
    for rows, width, *targets in TESTS:
        rows //= shrink
        pooled = normal(rows, width, seed=0)
        x, y = pooled.chunk(2)
        print(f"  {rows:,} × {width}")
        for name, kernel, target in zip(
            ("ladder", "one bandwidth"), (None, Gaussian(1)), targets, strict=True
        ):
            seconds, _ = timed(partial(gl.mmd_test, x, y, kernel, rng=0, backend="triton"))
            share = rows * (rows - 1) / 2 / seconds / EXPONENTIALS_A_SECOND
            goal = f" (target {target} s)" if target else ""
            print(f"    {name}: {seconds:.3f} s{goal}, {share:.0%} of the limit on exponentials")
        signs = torch.cat([torch.ones_like(x[:, 0]), -torch.ones_like(y[:, 0])])
        for name, product in PEERS.items():
            print(f"    {name}: {timed(partial(product, pooled, signs), rounds=1)[0]:.3f} s")


def products(shrink):
    print("A Gaussian product with a vector. The error is of 256 rows, relative to float64.")
    for rows, width, target in PRODUCTS:
        rows //= shrink
        x, vector = normal(rows, width, seed=0), normal(rows, 1, seed=1)[:, 0]
        exact = torch_product(x.double(), vector.double(), rows=256)
        jobs = {"gramless": partial(our_product, x, vector.cpu().numpy())}
        jobs |= {name: partial(product, x, vector) for name, product in PEERS.items()}
        print(f"  {rows:,} × {width} (target {target}× the speed of KeOps)")
        for name, job in jobs.items():
            seconds, found = timed(job, rounds=1)
            error = np.linalg.norm(found[:256] - exact) / np.linalg.norm(exact)
            print(f"    {name}: {seconds:.3f} s, error {error:.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shrink", type=int, default=1, help="Divide the rows by this.")
    shrink, os.environ["GRAMLESS_PROGRESS"] = parser.parse_args().shrink, "0"
    backends.check_backend("triton")
    print("The interpreter" if backends.interpreted() else torch.cuda.get_device_name())
    tests(shrink)
    products(shrink)
