"""`GaussianProcessClassifier`, beside scikit-learn's and beside boosted trees."""

import argparse
import time

import numpy as np
import pandas as pd
from models import fresh, peak, show
from shared_data import DATA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import log_loss

import gramless as gl


def adult(seed):
    table = pd.read_csv(DATA / "adult.csv.gz").sample(frac=1, random_state=seed)
    known, y = table.pop("split") == "train", table.pop("income") == ">50K"
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    return table[known], y[known].to_numpy(), table[~known], y[~known].to_numpy()


def scored(model, x, y, new, truth):
    start = time.perf_counter()
    seconds = model.fit(x, y) and time.perf_counter() - start
    chances = model.predict_proba(new)[:, 1]
    tenths = np.array_split(chances.argsort(), 10)
    return {
        "seconds": seconds,
        "log loss": log_loss(truth, chances),
        "calibration error": np.mean([abs(np.mean(truth[k] - chances[k])) for k in tenths]),
        "MB": peak(),
    }


def small(options):
    x, y, new, truth = adult(options.seed)
    data = x[:2000], y[:2000], new[:5000], truth[:5000]
    scored(gl.GaussianProcessClassifier(), *data)
    show("2,000 rows of Adult", scored(gl.GaussianProcessClassifier(), *data))
    both = pd.get_dummies(pd.concat([data[0], data[2]]))
    numbers = both.select_dtypes("number")
    both[numbers.columns] = (numbers - numbers.mean()) / numbers.std()
    x, new = np.split(both.to_numpy(float), [2000])
    show("  scikit-learn", scored(GaussianProcessClassifier(1.0 * RBF()), x, data[1], new, data[3]))


def whole(options):
    data = adult(options.seed)
    show("Adult", fresh(scored, gl.GaussianProcessClassifier(), *data))
    show("  boosted trees", scored(HistGradientBoostingClassifier(random_state=0), *data))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, whole)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)
