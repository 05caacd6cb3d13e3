"""Runs in the peers' own environment.

monitor_peer.py ROWS.npz            prints the rows a second that `MMDDriftOnline` takes
monitor_peer.py STREAMS.npz SEED    prints the row of its first alarm in each stream, as JSON
"""

import json
import sys
import time

import numpy as np
import torch
from alibi_detect.cd import MMDDriftOnline

RUN_LENGTH = 1000
WINDOWS = 25, 100


def detector(reference, window, bootstraps=5 * RUN_LENGTH):
    return MMDDriftOnline(
        reference, RUN_LENGTH, window, backend="pytorch", n_bootstraps=bootstraps, verbose=False
    )


def first_alarm(watcher, rows):
    watcher.reset_state()
    alarms = (k for k, row in enumerate(rows, 1) if watcher.predict(row)["data"]["is_drift"])
    return next(alarms, None)


def alarms(saved, window):
    for k in range(sum(name.startswith("reference") for name in saved)):
        watcher = detector(saved[f"reference {k}"], window)
        yield from (first_alarm(watcher, saved[n]) for n in saved if n.startswith(f"stream {k} "))


def rate(reference, rows):
    """It takes one row at a time."""
    watcher = detector(reference, WINDOWS[0], 2 * RUN_LENGTH)
    start = time.perf_counter()
    for row in rows:
        watcher.predict(row)
    return len(rows) / (time.perf_counter() - start)


if __name__ == "__main__":
    saved = np.load(sys.argv[1])
    if len(sys.argv) == 2:
        print(rate(*saved.values()))
    else:
        torch.manual_seed(int(sys.argv[2]))
        print(json.dumps({f"alibi, window {w}": list(alarms(saved, w)) for w in WINDOWS}))
