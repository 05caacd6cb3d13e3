"""The error of the metric that is expected of leaning samples, and how often intervals cover.

With --peers, NannyML's CBPE and DLE estimate the same samples.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import leaning
import numpy as np
import pandas as pd
from shared_data import DATA
from sklearn.ensemble import HistGradientBoostingRegressor

import gramless as gl

BEFORE, AFTER = 20_000, 5000


def employment():
    table = pd.read_csv(DATA / "employment.csv.gz").drop(columns="year").astype(float)
    table = table.rename(columns={"employed": "y", "predicted_probability": "guess"})
    loss = table.y == table.prediction
    return table, loss, ["AGEP", "SCHL", "MAR", "RELP", "DIS", "CIT", "SEX", "RAC1P"], "accuracy"


def flights():
    inputs = ["month", "hour", "dep_delay", "distance", "carrier", "origin"]
    table = pd.read_csv(DATA / "flights.csv.gz").dropna().sample(frac=1, random_state=0)
    table = table[inputs].astype(dict.fromkeys(inputs[:4], float)).assign(y=table.arr_delay)
    coded = table[inputs].astype(dict.fromkeys(inputs[4:], "category"))
    model = HistGradientBoostingRegressor(random_state=0).fit(coded[:50_000], table.y[:50_000])
    table = table.assign(guess=model.predict(coded))[50_000:].reset_index(drop=True)
    return table, (table.y - table.guess).abs(), inputs, "mae"


def case(table, loss, inputs, rng):
    """Both samples are drawn with replacement, so that the whole table gives the true values."""
    columns = rng.choice(inputs, rng.integers(1, 4), replace=False)
    weights = np.exp(
        1.5 * sum(leaning.log_weights(table[name], rng) for name in columns) / len(columns) ** 0.5
    )
    rows = rng.choice(len(table), AFTER, p=weights / weights.sum())
    before = table.sample(BEFORE, replace=True, random_state=rng)
    from_inputs = np.average(loss, weights=weights) - loss.mean()
    return before, table.iloc[rows], loss.iloc[rows].mean(), from_inputs


def run(problem, rng, peers):
    table, loss, inputs, metric = problem
    before, after, real, from_inputs = case(table, loss, inputs, rng)
    model = {"target": "y", "prediction": "guess", "metric": metric, "rng": rng}
    blind = gl.compare(before, after.drop(columns="y"), **model).impact
    seen = gl.compare(before, after, **model).impact
    truths = {
        "expected covers": (blind.expected_interval, real),
        "from_inputs covers": (seen.from_inputs_interval, from_inputs),
        "from_relation covers": (seen.from_relation_interval, 0),
    }
    found = {name: low <= truth <= high for name, ((low, high), truth) in truths.items()}
    found |= {"error": abs(blind.expected - real), "error of before": abs(blind.before - real)}
    if peers:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{side}.csv") for side in ("before", "after")]
            for rows, path in zip((before, after.drop(columns="y")), paths, strict=True):
                rows.to_csv(path, index=False)
            peer = [peers, Path(__file__).with_name("conditional_peers.py"), metric, *paths]
            printed = subprocess.check_output(peer, stderr=subprocess.DEVNULL)
        found["the peer's error"] = abs(json.loads(printed.splitlines()[-1]) - real)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40, help="for each table")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--peers", help="a Python with those in history_peers.txt")
    options = parser.parse_args()
    for load in employment, flights:
        problem = load()
        streams = (leaning.stream(options.seed, load.__name__, k) for k in range(options.runs))
        runs = pd.DataFrame(run(problem, rng, options.peers) for rng in streams)
        print(load.__name__, runs.mean().round(5).to_string(), sep="\n", flush=True)
