"""Runs in the peers' own environment.

peers.py hyppo|alibi|ctt SAMPLES.npy    prints the seconds that one test takes, after a warm-up
peers.py evidently BEFORE AFTER         is timed from outside, as a whole process
"""

import sys
import time

import numpy as np


def hyppo(x, y):
    from hyppo.ksample import MMD

    MMD().test(x, y)


def alibi(x, y):
    from alibi_detect.cd import MMDDrift

    x, y = x.astype("float32"), y.astype("float32")
    MMDDrift(x, backend="pytorch", n_permutations=999).predict(y)


def ctt(x, y):
    from goodpoints.ctt import ctt

    ctt(x, y, g=4, B=999, s=32, lam=3.0)


def evidently(before, after):
    import pandas as pd
    from evidently import Report
    from evidently.presets import DataDriftPreset

    Report([DataDriftPreset()]).run(pd.read_csv(after), pd.read_csv(before)).dict()


if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    if name == "evidently":
        evidently(*paths)
    else:
        test, (x, y) = globals()[name], np.load(paths[0])
        warm_up = 4096 if name == "ctt" else 100
        test(x[:warm_up], y[:warm_up])
        start = time.perf_counter()
        test(x, y)
        print(time.perf_counter() - start)
