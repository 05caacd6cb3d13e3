import json

import numpy as np
import pandas as pd
import pytest
from support import HOSTILE, SHOWN

import gramless as gl


def test_the_command_gives_the_functions_answer(run):
    hour = np.random.default_rng(0).uniform(0, 24, 500).round(2)
    load = (np.sin(hour / 3) + np.random.default_rng(1).normal(0, 0.2, 500)).round(3)
    pd.DataFrame({"hour": hour, HOSTILE: load}).to_csv("load.csv", index=False)
    code, out, _ = run("cause", "load.csv", HOSTILE, "hour")
    assert code == 0
    assert out.startswith(f"hour more likely causes {SHOWN[:20]}")
    found = json.loads(run("cause", "load.csv", HOSTILE, "hour", "--json")[1])
    assert (found["x"], found["direction"]) == (HOSTILE, "y->x")
    assert found["probabilities"] == pytest.approx(gl.cause_effect(load, hour, 0).probabilities)


def test_independent_columns_are_said_to_be(run):
    assert "look independent" in run("cause", "before.csv", "age", "income")[1]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (("age", "incme"), "Did you mean"),
        (("age", "age"), "two columns"),
        (("age", "plan"), "numbers"),
    ],
)
def test_trouble_is_named(run, columns, message):
    code, out, err = run("cause", "before.csv", *columns)
    assert (code, out) == (2, "")
    assert message in err
