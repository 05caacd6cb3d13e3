"""The error and the time of `thin` on real tables, beside random samples and Compress++.

Errors are squared MMDs to the table, over the mean of that for random samples. They are measured on
standardised numbers and one-hot labels. Compress++ is given those, and the first of the kernels.
"""

import argparse
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from shared_data import shifts

import gramless as gl
from gramless.engine.gram import Gram
from gramless.kernels import Gaussian, Laplace, Matern
from gramless.kernels._rows import Rows

PICKS, ROWS = 256, 50_000
KERNELS = {"Gaussian": Gaussian(), "Matérn 3/2": Matern(nu=1.5), "Laplace": Laplace()}


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def points_of(table):
    numbers = table.select_dtypes("number")
    parts = [((numbers - numbers.mean()) / numbers.std()).fillna(0)]
    parts += [pd.get_dummies(table[name]) for name in table if name not in numbers]
    return np.ascontiguousarray(pd.concat(parts, axis=1), float)


def errors(points, kernel, choices):
    rows, n = Rows(points), len(points)
    kernel = kernel._fitted(rows)
    gram = Gram([kernel._express(rows)], slice(0, n), rough=True)
    among = (gram.bin_sums(np.array([0, n])).sum() + n) / n**2
    random = (1 - among) * (1 / PICKS - 1 / n)
    for own in choices:
        both = kernel._express(Rows(np.r_[points[own], points]))
        gram = Gram([both], slice(0, PICKS), slice(0, PICKS + n), rough=True)
        ((within, between),) = gram.bin_sums(np.array([0, PICKS]), np.array([0, PICKS, PICKS + n]))[
            0
        ]
        yield (within / PICKS**2 - 2 * between / (PICKS * n) + among) / random


def compress(points, seed):
    """Compress++ halves a power of 4 down to its root, so the rows are padded with repeats."""
    from goodpoints import compress

    rng = np.random.default_rng(seed)
    padded = rng.permutation(np.resize(rng.permutation(len(points)), PICKS**2))
    width = 2 * Gaussian()._fitted(Rows(points)).bandwidth ** 2
    return padded[
        compress.compresspp_kt(points[padded], b"gaussian", np.array([width]), g=4, seed=seed)
    ]


def on_a_million(table, seed):
    table = table.sample(10**6, replace=True, random_state=seed)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.parquet") for name in ("whole", "first", "second")]
        for path, part in zip(paths, (table, table[::2], table[1::2]), strict=True):
            part.to_parquet(path, index=False)
        gl.compare(table[:30_000], table[-30_000:], rng=seed)
        print(f"compare of two halves: {timed(gl.compare, *paths[1:], rng=seed)[1]:.2f} s")
        print(f"thin: {timed(gl.thin, paths[0], PICKS, rng=seed)[1]:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--tables", nargs="*", default=["adult", "diamonds", "flights", "higgs"])
    parser.add_argument("--million", action="store_true", help="only time it beside compare")
    options = parser.parse_args()
    tables = shifts().real_tables()
    for name in options.tables:
        table = tables[name].sample(min(ROWS, len(tables[name])), random_state=options.seed)
        gl.thin(table[:2000], 8)
        if options.million:
            on_a_million(tables[name], options.seed)
            continue
        points, (result, seconds) = points_of(table), timed(gl.thin, table, PICKS, options.seed)
        found = {"thin": (result.indices, seconds)}
        if find_spec("goodpoints"):
            found["Compress++"] = timed(compress, points, options.seed)
        choices, times = zip(*found.values(), strict=True)
        each = {label: [*errors(points, kernel, choices)] for label, kernel in KERNELS.items()}
        print(
            name,
            points.shape,
            pd.DataFrame(each | {"seconds": times}, list(found)).round(3),
            sep="\n",
            flush=True,
        )
