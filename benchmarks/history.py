"""Real and planted incidents (`../shared/real_incidents.py` and `incidents.py`), and speed.

The constants of `history` were chosen on seeds 0 and 1, so report another. The real incidents have
no seed, and had a part in that choice.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from shared_data import DATA, shifts

import gramless as gl
from gramless.inference.history.settings import ALARM_RATE

shifts()
incidents = importlib.import_module("incidents")
real_incidents = importlib.import_module("real_incidents")
PEER = Path(__file__).with_name("history_peer.py")


def alarms(table, every, alarm_rate):
    found = gl.history(table, "time", every, alarm_rate)
    return {pd.Timestamp(p.start): p.columns for p in found.periods if p.unusual}


def planted(trials, seed, alarm_rate):
    scores = pd.concat(
        incidents.score(story, alarms(story.table, story.every, alarm_rate))
        for story in incidents.stories(trials, seed)
    )
    touched, untouched = scores[scores.kind != "none"], scores[scores.kind == "none"]
    for key in "kind", "table":
        print(touched.groupby(key).alarm.agg(["mean", "size"]).round(2).to_string(), "\n")
    print(f"Caught: {touched.alarm.mean():.3f} of {len(touched)}.")
    print(f"The first column named is right in {touched.named.mean():.3f}.")
    rates = untouched.groupby("table").alarm.mean().round(3).to_dict()
    print(f"Untouched periods that alarm: {untouched.alarm.mean():.3f}, {rates}")


def real():
    """Real incidents, at the default rate and beside two baselines."""
    watchers = {
        "history": lambda story: alarms(story.table, story.every, ALARM_RATE),
        "three sigmas": real_incidents.three_sigma,
        "nearest period": real_incidents.nearest_period,
    }
    stories = list(real_incidents.stories())
    for name, watcher in watchers.items():
        scores = [(one.family, real_incidents.score(one, watcher(one))) for one in stories]
        print(name, real_incidents.totals(scores), sep="\n", flush=True)


def shuffled(trials, seed, alarm_rate):
    rng, rates = np.random.default_rng(seed), {}
    for story in incidents.stories(1, seed, changes=[lambda *_: []]):
        raised = []
        for _ in range(trials):
            table = story.table.assign(time=rng.permutation(story.table.time))
            raised.append(incidents.score(story, alarms(table, story.every, alarm_rate)).alarm)
        rates[story.name] = round(float(np.mean(raised)), 3)
    print(f"Periods of shuffled rows that alarm: {rates}")


def lasting(trials, seed):
    """A change that starts in a random period and never ends, at the default rate."""
    rng, runs = np.random.default_rng(seed), []
    for story in incidents.stories(1, seed, changes=[lambda *_: []]):
        for change in [incidents.wrong_unit, incidents.missing, incidents.rounded] * trials:
            start = story.scored[rng.integers(5, len(story.scored) - 10)]
            before, after = (
                story.table[side] for side in (story.table.time < start, story.table.time >= start)
            )
            edited = after.drop(columns="time").reset_index(drop=True)
            (column,) = change(edited, rng)
            table = pd.concat([before, edited.assign(time=after.time.to_numpy())])
            known = {i.start for i in gl.history(story.table, "time", story.every).incidents}
            found = gl.history(table, "time", story.every).incidents
            own = [
                i
                for i in found
                if i.start == start
                or (i.start > start and i.start not in known and column in i.columns[:1])
            ]
            dated = bool(own) and own[0].start == start
            runs.append((change.__name__, dated, dated and own[0].ongoing, dated and len(own) == 1))
    runs = pd.DataFrame(runs, columns=["kind", "dated", "ongoing", "alone"])
    print(runs.groupby("kind").mean().round(2).to_string())
    print(f"Lasting changes, of {len(runs)}: {runs.drop(columns='kind').mean().round(2).to_dict()}")


def seconds(*command):
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return round(time.perf_counter() - start, 1)


def night():
    """The processor's time for one more day, as a whole process, after 100 and 1,000 days."""
    rng, found = np.random.default_rng(0), {}
    days = pd.date_range("2023-01-02", periods=1003).repeat(1000)
    table = pd.DataFrame(rng.lognormal(3, 0.5, (len(days), 15)).round(2)).add_prefix("amount ")
    table = table.assign(**{f"label {k}": rng.choice(list("abcde"), len(days)) for k in range(5)})
    with tempfile.TemporaryDirectory() as folder:
        state, rows = f"{folder}/state", f"{folder}/rows.parquet"
        for periods in 100, 1000:
            gl.history(table.assign(time=days)[: 1000 * periods], "time").save(state)
            times = []
            for day in range(periods, periods + 3):
                table.assign(time=days)[1000 * day : 1000 * (day + 1)].to_parquet(rows)
                before = sum(os.times()[2:4])
                seconds(sys.executable, "-m", "gramless", "history", rows, "--state", state)
                times.append(sum(os.times()[2:4]) - before)
            found[periods] = round(min(times), 2)
    print(f"Seconds of the processor for one more day, by the days before it: {found}")


def speed(peers):
    """Whole processes, on one Parquet file. All but popmon take the best of three turns."""
    flights = pd.read_csv(DATA / "flights.csv.gz")
    flights["date"] = pd.to_datetime(flights[["year", "month", "day"]])
    with tempfile.TemporaryDirectory() as folder:
        year, first, second = (f"{folder}/{name}.parquet" for name in ("year", "first", "second"))
        flights.to_parquet(year)
        flights[flights.month <= 6].to_parquet(first)
        flights[flights.month > 6].to_parquet(second)
        ours = sys.executable, "-m", "gramless"
        commands = {
            "history": [*ours, "history", year, "--time", "date"],
            "compare": [*ours, "compare", first, second],
            **({"nannyml": [peers, PEER, "nannyml", year]} if peers else {}),
        }
        turns = [{name: seconds(*one) for name, one in commands.items()} for _ in range(3)]
        times = {name: min(turn[name] for turn in turns) for name in commands}
        times |= {"popmon": seconds(peers, PEER, "popmon", year)} if peers else {}
    print(f"Seconds for a year of flights: {json.dumps(times)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["real", "planted", "shuffled", "lasting", "night", "speed"]
    )
    parser.add_argument("--trials", type=int, default=6, help="for each table")
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--alarm-rate", type=float, default=0.05)
    parser.add_argument("--peers", help="the Python of an environment with history_peers.txt")
    options = parser.parse_args()
    for name, part in {
        "real": real,
        "planted": lambda: planted(options.trials, options.seed, options.alarm_rate),
        "shuffled": lambda: shuffled(options.trials // 2, options.seed, options.alarm_rate),
        "lasting": lambda: lasting(options.trials // 2, options.seed),
        "night": night,
        "speed": lambda: speed(options.peers),
    }.items():
        if name in options.parts:
            part()
