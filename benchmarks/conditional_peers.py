"""Runs in the peers' own environments, on two CSV files, and prints JSON.

conditional_peers.py context BEFORE AFTER GIVEN...   whether alibi-detect rejects, and its seconds
conditional_peers.py accuracy|mae BEFORE AFTER       the metric that NannyML's CBPE or DLE expects
"""

import json
import os
import sys
import time

import pandas as pd

os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"


def context(before, after, *given):
    from alibi_detect.cd import ContextMMDDrift

    def points(rows):
        numbers = rows.select_dtypes("number")
        rows = rows.assign(**((numbers - numbers.mean()) / numbers.std()).fillna(0))
        return pd.get_dummies(rows).to_numpy("float32")

    rows, split = pd.concat([before, after], ignore_index=True), len(before)
    x, c = points(rows.drop(columns=list(given))), points(rows[list(given)])
    # Each permutation takes it seconds, so it gets 39 where we draw 999.
    start = time.perf_counter()
    test = ContextMMDDrift(x[:split], c[:split], backend="pytorch", n_permutations=39)
    found = test.predict(x[split:], c[split:])
    return bool(found["data"]["is_drift"]), time.perf_counter() - start


def accuracy(before, after):
    import nannyml

    columns = {"y_pred_proba": "guess", "y_pred": "prediction", "y_true": "y"}
    estimator = nannyml.CBPE(
        ["accuracy"], problem_type="classification_binary", chunk_size=len(after), **columns
    )
    return _last(estimator.fit(before).estimate(after), "accuracy")


def mae(before, after):
    import nannyml

    inputs = list(after.columns.drop("guess"))
    estimator = nannyml.DLE(inputs, "guess", "y", metrics=["mae"], chunk_size=len(after))
    return _last(estimator.fit(before).estimate(after), "mae")


def _last(result, metric):
    return float(result.to_df()[metric, "value"].iloc[-1])


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    tables = list(map(pd.read_csv, arguments[:2]))
    print(json.dumps(globals()[name](*tables, *arguments[2:])))
