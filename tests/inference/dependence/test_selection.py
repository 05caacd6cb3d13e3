"""`dependence(select=...)`, on targets whose causes are known."""

import json

import numpy as np
import pandas as pd
import pytest

import gramless as gl


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    a, b, noise, error, blur = rng.normal(size=(5, 600))
    plan = rng.choice(["basic", "plus", "pro"], 600)
    columns = {"a": a, "copy": np.exp(a), "blurred": a + blur / 5, "b": b, "noise": noise}
    y = 3 * a + b**2 + 1.5 * (plan == "plus") + error / 4
    return pd.DataFrame(columns | {"plan": plan, "y": y})


def test_copies_and_noise_are_not_selected(table):
    result = gl.dependence(table, "y", rng=0, select=5)
    assert {pair.x for pair in result.pairs[:3]} == {"a", "copy", "blurred"}
    assert result.selected == ["a", "b", "plan"]
    assert 0.7 < sum(result.gains.values()) < 1
    assert "Selected 3 of the 5 columns" in result.notices[0]


def test_what_is_given_is_not_selected_again(table):
    result = gl.dependence(table.drop(columns="copy"), "y", rng=0, select=2, given=["a"])
    assert result.selected == ["b", "plan"]


def test_a_target_of_labels(table):
    labels = table.assign(y=np.where(table.y > 1, "high", "low"))
    assert gl.dependence(labels, "y", rng=0, select=2).selected == ["a", "b"]


def test_noise_is_seldom_selected(one_thread):
    draws = np.random.default_rng(0).normal(size=(20, 4, 100))
    results = (
        gl.dependence(dict(zip("abcy", own, strict=True)), "y", 0, select=1) for own in draws
    )
    assert sum(bool(result.selected) for result in results) <= 3


def test_the_command(run):
    code, printed, _ = run("depend", "before.csv", "--target", "spend", "--select", 1, "--json")
    assert (code, json.loads(printed)["selected"]) == (0, ["income"])
    assert "Selected" in run("depend", "before.csv", "--target", "spend", "--select", 1)[1]
    code, _, said = run("depend", "before.csv", "--select", 1)
    assert (code, "needs --target" in said) == (2, True)
