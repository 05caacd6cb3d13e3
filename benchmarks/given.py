"""False alarms, power and time of `compare(given=...)` on samples that lean on those columns."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import leaning
import numpy as np
import pandas as pd

import gramless as gl

CHANGES = *leaning.ONE_COLUMN, leaning.SHIFTS.noise


def case(tables, way, trial, seed, rows, lean=True, changed=False):
    """The same columns and the same kind of change are drawn with the lean and without it."""
    name = list(tables)[trial % len(tables)]
    rng, planting = (leaning.stream(seed, name, way, trial, k) for k in range(2))
    given = leaning.chosen(tables[name], way, rng)
    before, after = leaning.samples(tables[name], given * lean, rows, rng)
    if changed:
        leaning.plant(CHANGES[trial // len(tables) % len(CHANGES)], after, given, planting)
    return before, after, given


def timed(before, after, given):
    start = time.perf_counter()
    result = gl.compare(before, after, rng=0, given=given)
    return result.reject, time.perf_counter() - start


def level_and_power(tables, way, runs, seed):
    alarms = [timed(*case(tables, way, k, seed, 500)) for k in range(runs)]
    trials = range(runs, runs + runs // 4)
    leant = [timed(*case(tables, way, k, seed, 500, changed=True)) for k in trials]
    plain = [timed(*case(tables, way, k, seed, 500, False, True)[:2], ()) for k in trials]
    (alarm, _), (power, seconds), (usual, least) = (np.mean(r, 0) for r in (alarms, leant, plain))
    return {"false alarms": alarm, "power": power, "plain": usual, "time": seconds / least}


def beside_the_peer(tables, python, runs, seed, rows):
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for trial in range(runs):
            way = leaning.WAYS[trial % 3]
            before, after, given = case(tables, way, trial, seed, rows, changed=True)
            paths = [Path(folder, f"{side}.csv") for side in ("before", "after")]
            for table, path in zip((before, after), paths, strict=True):
                table.to_csv(path, index=False)
            peer = [python, Path(__file__).with_name("conditional_peers.py"), "context"]
            printed = subprocess.check_output([*peer, *paths, *given], stderr=subprocess.DEVNULL)
            found.append([*timed(before, after, given), *json.loads(printed)])
    columns = ["power", "seconds", "the peer's power", "the peer's seconds"]
    return pd.DataFrame(found, columns=columns).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="for each way to lean")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--peers", help="a Python with alibi-detect, to run only beside it")
    parser.add_argument("--rows", type=int, default=1000, help="a side, beside the peer")
    options = parser.parse_args()
    tables = leaning.tables()
    timed(*case(tables, leaning.WAYS[-1], 0, 0, 500))
    if options.peers:
        print(
            beside_the_peer(
                tables, options.peers, options.runs, options.seed, options.rows
            ).to_string()
        )
    for way in () if options.peers else leaning.WAYS:
        found = level_and_power(tables, way, options.runs, options.seed)
        print(way, *(f"{name} {value:.3f}" for name, value in found.items()), sep=", ", flush=True)
