"""`reweight`, against density ratios that are known."""

import json

import numpy as np
import pandas as pd
import pytest
from support import customers

import gramless as gl


def frame(rng, rows=800):
    return pd.DataFrame(rng.normal(size=(rows, 2)), columns=["u", "v"])


def test_a_shift_and_a_change_of_spread_get_their_true_ratio():
    rng = np.random.default_rng(0)
    table, target = frame(rng, 2000), frame(rng, 2000) * [1, 0.6] + [0.5, 0]
    result = gl.reweight(table.assign(label=1.5), target, rng=0)
    weights, truth = result.weights, np.exp(table.u / 2 + table.v**2 * (1 - 1 / 0.36) / 2)
    assert np.corrcoef(weights, truth)[0, 1] > 0.9
    assert weights.mean() == pytest.approx(1)
    assert np.average(table, 0, weights) == pytest.approx(target.mean(), abs=0.02)
    assert np.average(table.v**2, 0, weights) == pytest.approx(0.36, abs=0.04)
    assert result.effective_rows == pytest.approx(truth.sum() ** 2 / (truth @ truth), rel=0.15)
    assert result.mmd_after < result.mmd_before / 50
    assert (result.unmatched, result.columns) == (0, ["u", "v"])
    assert "only one table has them: 'label'" in result.notices[-1]


def test_the_reported_mmds_are_those_of_the_weights():
    table, target = np.random.default_rng(0).normal(size=(2, 90)) + np.c_[[0, 0.7]]
    result = gl.reweight({"u": table}, {"u": target}, rng=0)
    for found, weights in (result.mmd_before, None), (result.mmd_after, result.weights):
        assert found == pytest.approx(
            gl.mmd(table, target, None, False, weights=(weights, None)), 0.01
        )


def test_samples_of_one_population_keep_their_rows(one_thread):
    rng = np.random.default_rng(0)

    def sample():
        return customers(rng, 200).assign(town=[f"town {k}" for k in rng.zipf(1.5, 200) % 500])

    results = [gl.reweight(sample(), sample(), rng=0) for _ in range(12)]
    assert sum(result.unmatched > 0 for result in results) <= 1
    assert min(result.effective_rows for result in results) > 120


@pytest.mark.parametrize("way", ["a label", "missing", "a range", "a combination"])
def test_rows_that_nothing_resembles_are_counted_and_left_out(way):
    rng = np.random.default_rng(0)
    table, target = (frame(rng).assign(plan=rng.choice(["a", "b"], 800)) for _ in range(2))
    for own in table, target:
        own["v"] = own.u + own.v / 4
    column, values = {
        "a label": ("plan", "c"),
        "missing": ("u", np.nan),
        "a range": ("u", 20 + target.u[:120]),
        "a combination": (["u", "v"], rng.normal([1.2, -1.2], 0.2, (120, 2))),
    }[way]
    target.loc[:119, column] = values
    result = gl.reweight(table, target, rng=0)
    # One column shows its rows for certain, and a combination only through the fitted ratio.
    assert np.sum(result.unmatched_indices < 120) >= (108 if way == "a combination" else 120)
    assert np.sum(result.unmatched_indices >= 120) <= 6
    assert result.notices[-1].startswith(f"{result.unmatched} rows of the target (1")
    assert result.effective_rows > 700


def test_tables_with_nothing_in_common_or_nothing_to_match():
    table = frame(np.random.default_rng(0), 100)
    with pytest.raises(gl.InputError, match=r"100%\) are like no row .* values of 'u'"):
        gl.reweight(table, table + np.array([50, 0]))
    assert gl.reweight({"a": [1, 1, 1]}, {"a": [1, 1]}).weights.tolist() == [1, 1, 1]
    assert gl.reweight(table, table[::-1]).weights == pytest.approx(1, abs=0.01)


def test_a_column_is_named_in_any_case():
    table = frame(np.random.default_rng(0), 50)
    assert gl.reweight(table, table.rename(columns=str.upper), exclude="V").columns == ["u"]


def test_the_command_adds_a_column_of_weights(run):
    before = pd.read_csv("before.csv")
    before[before.plan.ne("basic") | (before.index % 3 == 0)].to_csv("target.csv", index=False)
    code, printed, _ = run("reweight", "before.csv", "target.csv", "-o", "out.csv", "--json")
    written = pd.read_csv("out.csv")
    pd.testing.assert_frame_equal(written.drop(columns="weight"), before)
    assert (code, written.weight.tolist()) == (0, pytest.approx(json.loads(printed)["weights"]))
    share = pd.read_csv("target.csv").plan.eq("basic").mean()
    assert np.average(before.plan == "basic", 0, written.weight) == pytest.approx(share, abs=0.03)
    code, printed, said = run("reweight", "out.csv", "target.csv")
    assert printed.splitlines()[0].endswith(",weight,sample_weight")
    assert (code, "Weighted 400 rows, which are worth" in said) == (0, True)
    assert run("reweight", "before.csv", "target.csv", "-o", "target.csv")[0] == 2
