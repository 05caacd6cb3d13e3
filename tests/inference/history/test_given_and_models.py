"""A history given some columns, and one that follows a model's metric."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score

import gramless as gl

MODEL = {"target": "y", "prediction": "guess"}
STORED = Path(__file__).with_name("version_2.history")


def orders(days=34, rows=400, campaign=range(27, 29)):
    """A campaign brings web orders, which are small, and on which the model errs more."""
    rng, parts = np.random.default_rng(0), []
    for day in range(days):
        web = np.r_[rng.random(rows) < 0.25, np.ones(rows * (day in campaign), bool)]
        guess = rng.normal(50 - 30 * web, 5).round(1)
        y = (guess + rng.normal(0, 1 + 3 * web)).round(1)
        own = {"channel": np.where(web, "web", "shop"), "guess": guess, "y": y}
        parts.append(pd.DataFrame(own).assign(day=np.datetime64("2026-01-05") + day))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(wait=rng.exponential(5, len(table)).round(2))


def unusual(history):
    return {k: period.columns[:1] for k, period in enumerate(history.periods) if period.unusual}


def test_a_campaign_is_no_incident_given_its_channel_and_hides_none():
    table = orders()
    assert set(unusual(gl.history(table, "day"))) == {27, 28}
    assert unusual(gl.history(table, "day", given=["channel"])) == {}
    table.loc[table.day == "2026-02-02", "wait"] *= 3
    found = gl.history(table, "day", given=["channel"])
    assert (unusual(found), found.periods[28].rows) == ({28: ["wait"]}, 800)
    assert "--given channel" in found.incidents[0].command


def test_a_number_can_be_given():
    table = orders().drop(columns="channel")
    assert unusual(gl.history(table, "day", given=["guess"])) == {}


def test_a_given_column_that_is_lost_is_an_incident():
    table = orders(campaign=())
    table.loc[table.day == "2026-02-02", "channel"] = None
    found = gl.history(table, "day", given=["channel"])
    assert unusual(found) == {28: ["channel"]}
    assert "lacked too much of the usual mix" in found.notices[-1]


def test_the_expected_metric_follows_the_inputs_and_the_real_one_the_relation():
    table = orders()
    table.loc[table.day == "2026-02-05", "y"] += 3
    found = gl.history(table, "day", given=["channel"], **MODEL)
    real = [mean_absolute_error(own.y, own.guess) for _, own in table.groupby("day")]
    assert [period.metric for period in found.periods] == pytest.approx(real)
    truth = [np.sqrt(2 / np.pi) * (1 + 3 * web) for web in (0.25, 0.625, 0.25)]
    assert [found.periods[k].expected_metric for k in (26, 27, 31)] == pytest.approx(truth, rel=0.1)
    assert unusual(found) == {31: ["y"]}
    assert "worse than its inputs lead to expect" in found.incidents[0].summary
    assert "by day</h2>" in found.to_html().split("The model")[-1]


@pytest.mark.parametrize("days_to_fall", [1, 30])
def test_a_metric_that_falls_for_good_is_a_fault_that_stays_open(days_to_fall):
    table = orders(30 + days_to_fall, campaign=())[["day", "guess", "y"]]
    fallen = ((table.day - table.day[0]).dt.days - 23).clip(0, days_to_fall) / days_to_fall
    table["y"] += (3 * fallen * np.random.default_rng(1).normal(size=len(table))).round(1)
    found = gl.history(table, "day", **MODEL)
    (incident,) = (one for one in found.incidents if one.status == "open")
    assert (incident.severity, "worse than" in incident.summary) == ("fault", True)
    assert not found.accept("y").to_dict()["alarm"]


def test_an_auc_is_followed():
    table = orders(24).assign(y=lambda t: t.y > 45, guess=lambda t: t.guess.rank(pct=True))
    last = table[table.day == table.day.max()]
    period = gl.history(table, "day", metric="auc", **MODEL).periods[-1]
    assert period.metric == pytest.approx(roc_auc_score(last.y, last.guess), abs=1e-3)


def test_night_by_night_with_late_targets_gives_the_answer_of_one_run(tmp_path):
    table, options = orders(30), MODEL | {"given": ["channel"]}
    gl.history(table[table.day < "2026-02-01"], "day", **options).save(tmp_path / "state")
    found = gl.History.load(tmp_path / "state")
    for _, rows in table[table.day >= "2026-02-01"].groupby("day"):
        early = found.update(rows.drop(columns="y")).periods[-1]
        assert (early.metric, early.unusual, early.expected_metric > 1) == (None, False, True)
        found.update(rows.sample(frac=1, random_state=0))
    whole = gl.history(table, "day", **options)
    for name in "score", "metric", "expected_metric":
        ours, theirs = ([getattr(one, name) for one in own.periods] for own in (found, whole))
        assert ours == pytest.approx(theirs, abs=1e-4)


def test_a_file_of_version_2_opens_whole_and_carries_on():
    table = orders(24, 60, [22])
    found = gl.History.load(STORED).update(last := table[table.day == "2026-01-28"])
    assert [period.rows for period in found.periods] == [60] * 22 + [120, 60]
    assert found.periods[-1].metric == pytest.approx(mean_absolute_error(last.y, last.guess))
    assert found.periods[-2].expected_metric > 1.4 * found.periods[-1].expected_metric
    assert (found.to_dict()["given"], found.incidents) == (["channel"], [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given": ["chanel"]}, "`given`.*'channel'"),
        ({"given": ["day"]}, "and so does `time`"),
        ({"given": ["y"], **MODEL}, "and so does `target`"),
        ({"exclude": ["guess"], **MODEL}, "and so does `exclude`"),
        ({"target": "y"}, "both `target` and `prediction`"),
        ({"target": "y", "prediction": "channel"}, "doesn't fit"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.history(orders(3), "day", **options)


def test_a_state_keeps_its_options(run):
    orders(3).to_csv("orders.csv", index=False)
    start = "history orders.csv --time day --state s --given channel --target y --prediction guess"
    assert run(*start.split())[0] == run(*start.split(), "--metric", "MAE")[0] == 0
    for flags in ["--given", "wait"], ["--metric", "rmse"]:
        code, _, error = run(*start.split(), *flags)
        assert (code, f"was started with {flags[0]}" in error) == (2, True)


def test_a_constant_target_and_wild_probabilities_are_incidents():
    table = orders(30, campaign=()).assign(y=lambda t: 1 * (t.y > 48))
    table["guess"] = table.guess.rank(pct=True)
    table.loc[table.day == "2026-01-30", "y"] = 0
    table.loc[table.day == "2026-02-02", "guess"] *= 100
    assert unusual(gl.history(table, "day", metric="auc", **MODEL)) == {25: ["y"], 28: ["guess"]}


def test_rows_of_a_new_sort_and_a_short_first_run_get_notices():
    table = orders(5, campaign=())
    found = gl.history(table[:1600], "day", given=["channel"])
    assert "has only 4 days" in found.notices[0]
    last = table[1600:].assign(channel=lambda t: t.channel.mask(t.index % 4 == 0, "app"))
    assert "About 100 rows aren't judged" in found.update(last).notices[-1]
