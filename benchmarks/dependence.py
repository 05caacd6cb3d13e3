"""Power, time and memory of the tests of dependence, beside hyppo, KCI and pandas."""

import argparse
import sys
import tempfile
import time
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from causallearn.search.ConstraintBased.PC import pc
from conditional import CASES, kci, ours
from shared_data import DATA
from speed import medians, peak_megabytes, process

import gramless as gl

PEERS = Path(__file__).with_name("dependence_peers.py")


def power(options, folder):
    """On hyppo's 19 dependent simulations, at 100 rows."""
    path, rng = folder / "simulations.npz", np.random.default_rng(options.seed)
    process(options.peers, PEERS, "simulate", path, str(options.runs), str(options.seed))
    saved, rows = np.load(path), {}
    for case in (key.removesuffix(" peers") for key in saved if key.endswith(" peers")):
        samples = zip(saved[f"{case} x"], saved[f"{case} y"], strict=True)
        found = np.mean([gl.independence_test(x, y, rng=rng).reject for x, y in samples])
        rows[case] = [found, *saved[f"{case} peers"]]
    for d, cases in groupby(sorted(rows, key=lambda case: case[-1]), lambda case: case[-1]):
        rows[f"mean, d = {d}"] = np.mean([rows[case] for case in cases], axis=0)
    rows["mean"] = np.mean([rows["mean, d = 1"], rows["mean, d = 5"]], axis=0)
    print("| simulation | gramless | Hsic | Dcorr | MGC |\n|---|---|---|---|---|")
    for case, powers in rows.items():
        print("| {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} |".format(case, *powers))


def speed(options, folder):
    rng = np.random.default_rng(options.seed)
    for d in 1, 5:
        np.save(folder / "samples.npy", samples := rng.normal(size=(2, 1000, d)))
        peer = float(process(options.peers, PEERS, "time", folder / "samples.npy"))
        (own,) = medians(partial(gl.independence_test, *samples, rng=0))
        print(f"1,000 rows, d = {d}: {own:.3f} s, hyppo's Hsic {peer:.0f} s, {peer / own:,.0f}×")

    for case in "sin(2z₁) + z₁, d = 1", "sin(2z₁) + z₁, d = 5":
        sample = CASES[case](rng, 2000, 0)
        own, peer = medians(partial(ours, *sample, 0), partial(kci, *sample, 0), rounds=3)
        print(f"2,000 rows, {case}: {own:.3f} s, KCI {peer:.1f} s, {peer / own:.0f}×")

    flights = pd.read_csv(DATA / "flights.csv.gz")
    numbers = flights.select_dtypes("number")
    own, peer = medians(
        partial(gl.dependence, flights, rng=0), partial(numbers.corr, "spearman"), rounds=3
    )
    print(f"all pairs of flights: {own:.1f} s, Spearman {peer:.1f} s, {own / peer:.1f}× its time")


def memory(options, folder):
    for call in (
        "independence_test(x, y)",
        "independence_test(x, y, z)",
        "independence_test(x, y, given=z)",
        "coco(x, y)",
        "hsic(x, y)",
    ):
        start = time.perf_counter()
        peak = peak_megabytes(
            f"x, y, z = np.random.default_rng(0).normal(size=(3, 100_000, 5)); gl.{call}"
        )
        print(f"100,000 rows, d = 5, {call}: {peak:.0f} MB, {time.perf_counter() - start:.1f} s")


def sachs(options, folder):
    """PC's skeleton of the cells under no intervention, beside the consensus graph."""
    table = pd.read_csv(DATA / "sachs.csv").query("condition == 'cd3_cd28'").iloc[:, :-1]
    truth = set(map(frozenset, pd.read_csv(DATA / "sachs_graph.csv").to_numpy()))
    for test in gl.causal_learn.register(), "kci":
        start = time.perf_counter()
        graph = pc(np.log(table).to_numpy(), 0.05, test, show_progress=False).G.graph
        found = {frozenset(table.columns[edge]) for edge in np.argwhere(graph)}
        print(
            f"{test}: {len(found & truth)} of {len(truth)} edges and {len(found - truth)} others, "
            f"in {time.perf_counter() - start:.1f} s"
        )
        for name, edges in ("right", found & truth), ("others", found - truth):
            print(f"  {name}:", *sorted("–".join(sorted(edge)) for edge in edges))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory, sachs, power)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--peers", default=sys.executable, help="a Python that has hyppo")
    parser.add_argument("--runs", type=int, default=100, help="of each simulation")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            parts[name](options, Path(folder))
