"""The metric of a user's model on two tables, and the parts of its change."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics
from support import assert_rate

import gramless as gl

MODEL = {"target": "y", "prediction": "guess", "rng": 0}


def trips(rng, rows, long=0.3, bias=0.0):
    """Errors have a spread of 3 on long trips, and of 1 on others. `bias` hits one carrier."""
    far, carrier = rng.random(rows) < long, rng.choice(["AA", "DL", "UA", "WN"], rows)
    guess = rng.normal(10, 5, rows)
    y = guess + rng.normal(0, 1 + 2 * far) + bias * (carrier == "UA")
    return pd.DataFrame({"far": far, "carrier": carrier, "guess": guess, "y": y})


def true_mae(long):
    return np.sqrt(2 / np.pi) * (1 + 2 * long)


def loans(rng, rows, mean=0.0):
    x = rng.normal(mean, 1, rows)
    chance = special.expit(2 * x)
    return pd.DataFrame({"x": x, "guess": chance.round(3), "y": 1 * (rng.random(rows) < chance)})


def of_votes(metric):
    return lambda y, guess: metric(y, guess >= 0.5)


REFERENCES = {
    "mae": (trips, metrics.mean_absolute_error),
    "mse": (trips, metrics.mean_squared_error),
    "rmse": (trips, lambda y, guess: metrics.mean_squared_error(y, guess) ** 0.5),
    "r2": (trips, metrics.r2_score),
    "accuracy": (loans, of_votes(metrics.accuracy_score)),
    "precision": (loans, of_votes(metrics.precision_score)),
    "recall": (loans, of_votes(metrics.recall_score)),
    "f1": (loans, of_votes(metrics.f1_score)),
    "auc": (loans, metrics.roc_auc_score),
    "log_loss": (loans, metrics.log_loss),
    "brier": (loans, metrics.brier_score_loss),
}


@pytest.mark.parametrize("metric", REFERENCES)
def test_each_metric_is_that_of_scikit_learn(metric):
    (draw, reference), rng = REFERENCES[metric], np.random.default_rng(0)
    tables = draw(rng, 300), draw(rng, 200, 0.6)
    impact = gl.compare(*tables, metric=metric, **MODEL).impact
    assert [impact.before, impact.after] == pytest.approx([reference(t.y, t.guess) for t in tables])
    assert impact.from_inputs + impact.from_relation == pytest.approx(impact.after - impact.before)


@pytest.mark.parametrize("classes", [["no", "yes"], ["cat", "dog", "eel"], [False, True], [3, 7]])
def test_labels_are_judged_by_their_accuracy(classes):
    y, guess = np.random.default_rng(0).choice(classes, (2, 200))
    table = pd.DataFrame({"y": y, "guess": np.where(np.arange(200) % 2, y, guess)})
    impact = gl.compare(table[:100], table[100:], **MODEL).impact
    assert (impact.metric, impact.after) == (
        "accuracy",
        pytest.approx((table.y == table.guess)[100:].mean()),
    )


def test_the_class_of_a_probability_is_found_and_said():
    table = loans(np.random.default_rng(0), 400)
    worded = table.assign(y=np.where(table.y, "default", "repaid"))
    result = gl.compare(worded[:200], worded[200:], metric="auc", **MODEL)
    assert result.impact.before == pytest.approx(
        metrics.roc_auc_score(table.y[:200], table.guess[:200])
    )
    assert "The positive class of 'y' is taken to be 'default'." in result.notices


def test_the_change_is_split_and_placed():
    rng = np.random.default_rng(0)
    result = gl.compare(trips(rng, 4000), trips(rng, 4000, long=0.6, bias=4), **MODEL)
    impact = result.impact
    assert impact.from_inputs == pytest.approx(true_mae(0.6) - true_mae(0.3), abs=0.1)
    assert impact.from_relation_interval[0] > 0.4
    assert impact.segment.rule == "carrier = UA"
    assert "from the relation, mostly where carrier = UA." in str(result)
    assert json.loads(json.dumps(result.to_dict()))["impact"]["after"] == impact.after
    assert all(
        "change from the inputs" in text for text in (result.to_markdown(), result.to_html())
    )


@pytest.mark.parametrize("unlabel", [lambda t: t.drop(columns="y"), lambda t: t.assign(y=np.nan)])
def test_without_a_target_the_metric_is_expected_from_the_inputs(unlabel):
    rng = np.random.default_rng(0)
    before = trips(rng, 3000)
    result = gl.compare(before, unlabel(trips(rng, 3000, long=0.7, bias=9)), **MODEL)
    assert result.impact.expected == pytest.approx(true_mae(0.7), abs=0.1)
    assert (result.impact.after, result.changed_columns, result.problems) == (None, ["far"], [])
    assert "can't be seen" in str(result)


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize("repeats", [1, 4], ids=["rows", "groups"])
def test_the_intervals_cover(repeats):
    def draw(rng, long):
        table = trips(rng, 400, long).assign(person=rng.choice(10**6, 400, replace=False))
        return table.loc[table.index.repeat(repeats)]

    truths = {"before": true_mae(0.3), "after": true_mae(0.6), "from_relation": 0}
    truths["from_inputs"] = true_mae(0.6) - true_mae(0.3)
    rng, options = np.random.default_rng(0), MODEL | {"groups": "person", "alpha": 0.2}
    impacts = [gl.compare(draw(rng, 0.3), draw(rng, 0.6), **options).impact for _ in range(100)]
    for name, truth in truths.items():
        intervals = (getattr(one, f"{name}_interval") for one in impacts)
        assert_rate([not low <= truth <= high for low, high in intervals], 0.2)


def test_poor_overlap_widens_the_interval_and_fails_the_gate():
    rng = np.random.default_rng(0)
    before, after = (trips(rng, 1500).assign(load=rng.normal(size=1500)) for _ in range(2))
    run = partial(gl.compare, before, max_loss=0.2, **MODEL)
    near, far = (run(after.drop(columns="y").assign(load=after.load + k)) for k in (0, 5))
    assert np.ptp(far.impact.expected_interval) > 5 * np.ptp(near.impact.expected_interval)
    assert (near.reject, far.reject) == (False, True)
    assert "moved most is 'load'" in far.notices[-1]


@pytest.mark.parametrize(
    ("bias", "limit", "fails"), [(0, 0.2, False), (5, 0.2, True), (5, 2, False)]
)
def test_a_limit_on_the_loss_is_the_gate(bias, limit, fails):
    rng = np.random.default_rng(0)
    before, after = trips(rng, 1000), trips(rng, 1000, bias=bias)
    result = gl.compare(before.assign(tax=1), after.assign(tax=2), max_loss=limit, **MODEL)
    assert (result.pvalue, result.reject) == (0.001, fails)
    assert str(result).startswith("The MAE got worse") == fails


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prediction": None}, "both `target` and `prediction`"),
        ({"target": "yy"}, "`target`.*'yy'"),
        ({"prediction": "y"}, "both name 'y'"),
        ({"prediction": "carrier"}, "doesn't fit 'y'"),
        ({"metric": "auc"}, "doesn't fit 'y'"),
        ({"metric": "mape"}, "must be one of mae"),
        ({"target": "far"}, "labels or probabilities"),
        ({"max_loss": 1, "tolerance": 0.1}, "not both"),
        ({"max_loss": 1, "target": None, "prediction": None}, "`max_loss` needs"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(options, message):
    table = trips(np.random.default_rng(0), 200)
    with pytest.raises(gl.InputError, match=message):
        gl.compare(table[:100], table[100:], **MODEL | options)


def test_the_command_takes_a_model(run):
    rng = np.random.default_rng(0)
    for name, bias in ("old", 0), ("new", 5):
        trips(rng, 600, bias=bias).to_csv(f"{name}.csv", index=False)
    flags = "--target y --prediction guess --metric rmse --given far --why --max-loss 9 --json"
    code, out, _ = run("compare", "old.csv", "new.csv", *flags.split())
    found = json.loads(out)
    assert (code, found["impact"]["metric"], found["given"]["columns"]) == (0, "rmse", ["far"])
    assert found["root_columns"] == ["y"]


@pytest.mark.parametrize(
    ("spoil", "verdict"),
    [
        (lambda guess: guess.mask(guess.index < 2, 1e6), "The MAE got worse"),
        (lambda guess: guess.mask(guess.index > 50), "Too many rows have lost their predictions"),
    ],
)
def test_a_broken_model_cannot_excuse_itself(spoil, verdict):
    rng = np.random.default_rng(0)
    before, after = trips(rng, 500), trips(rng, 500)
    result = gl.compare(before, after.assign(guess=spoil(after.guess)), max_loss=1, **MODEL)
    assert (result.reject, str(result)[: len(verdict)]) == (True, verdict)
    assert result.impact.after_interval[0] >= 0


def test_a_stray_target_changes_no_metric():
    table = loans(np.random.default_rng(0), 400)
    table.loc[399, "y"] = -1
    result, usable = gl.compare(table[:200], table[200:], **MODEL), table[200:399]
    assert result.impact.after == pytest.approx(((usable.guess >= 0.5) == usable.y).mean())
    assert any("leaves out 0.5%" in notice for notice in result.notices)


def test_a_new_model_is_not_blamed_on_an_input():
    rng = np.random.default_rng(0)
    table = trips(rng, 500)
    notices = " ".join(gl.compare(table, table.assign(guess=table.guess + 30), **MODEL).notices)
    assert "moved most is 'guess'" in notices
    assert "The model itself may be new" in notices


def test_an_undefined_metric_is_refused():
    table = trips(np.random.default_rng(0), 200).assign(y=0.1)
    with pytest.raises(gl.InputError, match="R² of before is undefined"):
        gl.compare(table[:100], table[100:], metric="r2", **MODEL)
