import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import HOSTILE, SHOWN

import gramless as gl
from gramless.cli import predict
from gramless.models import evaluation
from gramless.sources import delimited, entrance, partitions

FIT = "fit", "before.csv", "--target", "spend"


def test_fit_reports_what_new_rows_then_show(run):
    for name in "before.csv", "same.csv":
        table = pd.read_csv(name)
        table.assign(spend=np.log(table.spend).round(4)).to_csv(name, index=False)
    code, out, err = run(*FIT, "-o", "model", "--json")
    found = json.loads(out)
    assert (code, found["solver"], next(iter(found["relevance"]))) == (0, "cholesky", "income")
    assert "with no number in 'spend'" in err
    assert found["held_out_rows"] == found["rows"] // 5
    assert len(gl.GaussianProcess.load("model").X_fit_) == found["rows"]

    code, out, _ = run("predict", "model", "same.csv", "--keep", "spend,plan", "--level", "0.9")
    rows = pd.read_csv(io.StringIO(out))
    assert list(rows) == ["spend", "plan", "prediction", "lower", "upper", "std", "unseen_inputs"]
    pd.testing.assert_frame_equal(
        rows[["spend", "plan"]], pd.read_csv("same.csv")[["spend", "plan"]]
    )
    rows = rows.dropna()
    assert np.std(rows.spend - rows.prediction) == pytest.approx(found["rmse"], rel=0.2)
    assert rows.spend.between(rows.lower, rows.upper).mean() == pytest.approx(0.9, abs=0.06)
    np.testing.assert_allclose(rows.upper - rows.lower, 2 * 1.6448536 * rows["std"])


def test_a_forecast_is_judged_on_the_last_rows(run):
    days = np.arange(0, 3650, 14)
    wave = np.sin(2 * np.pi * days / 365.25) + np.random.default_rng(0).normal(0, 0.1, len(days))
    dates = np.datetime64("2010-01-01") + days
    pd.DataFrame({"date": dates, "level": wave + days / 1000}).to_csv("series.csv", index=False)
    fit = "fit", "series.csv", "--target", "level", "--ordered"
    _, out, err = run(*fit, "--kernel", "gaussian * periodic(period=1) + linear")
    assert "On the last 52 held-out rows" in out
    assert "typical error of 0.1" in out
    assert "not saved" in err
    assert json.loads(run(*fit, "--kernel", "gaussian(0.05)", "--json")[1])["rmse"] > 0.3


def test_a_series_is_judged_on_its_latest_dates_and_its_wild_rows_are_named(run):
    rng, days = np.random.default_rng(0), np.arange(100)
    sales = 50 + days + 9 * (days % 7 > 4) + rng.normal(0, 1, 100)
    table = pd.DataFrame({"date": np.datetime64("2024-01-01") + days, "sales": sales})
    table = table.sample(frac=1, random_state=0)
    table.iloc[6, 1] = 12_345.5
    table.to_csv("sales.csv", index=False)
    _, out, err = run("fit", "sales.csv", "--target", "sales", "-o", "model", "--report", "fit.md")
    assert "On the last 19 held-out rows, by date" in out
    assert "a rising trend, and a cycle of one week" in out
    assert "row 7 (12,345.5)" in err
    assert "row 7." in Path("fit.md").read_text()
    Path("later.csv").write_text("date\n2024-04-20\n2025-04-20\n")
    rows = pd.read_csv(io.StringIO(run("predict", "model", "later.csv")[1]))
    assert rows.prediction[0] == pytest.approx(50 + 110 + 9, abs=3)
    assert rows.unseen_inputs.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "labels", "flags", "is_honest"),
    [
        ("subject_id", "{}", (), True),
        ("who", "S{:03}", ("--exclude", "who"), True),
        ("lot", "{}", ("--groups", "lot"), True),
        ("subject_id", "{}", ("--independent",), False),
    ],
)
def test_whole_groups_are_held_out(run, name, labels, flags, is_honest):
    """Each subject has a level of its own, which its age gives away but doesn't explain."""
    rng, subject = np.random.default_rng(0), np.arange(25).repeat(5)
    level, age = rng.normal(0, 10, 25)[subject], rng.uniform(20, 80, 25)[subject]
    table = {name: map(labels.format, subject), "age": age, "y": rng.normal(level, 1)}
    pd.DataFrame(table).to_csv("visits.csv", index=False)
    found = json.loads(run("fit", "visits.csv", "--target", "y", "--json", *flags)[1])
    assert found["held_out_groups"] == (name if is_honest else None)
    assert (found["held_out_rows"], found["rmse"] > 4) == (25, is_honest)


def test_users_text_stays_text(run):
    table = pd.read_csv("before.csv").rename(columns={"spend": HOSTILE, "income": "\x1b[2J"})
    table.assign(plan=np.where(table.active, "=1+1", "@x"), age=-table.age).to_csv(
        "odd.csv", index=False
    )
    _, out, _ = run("fit", "odd.csv", "--target", HOSTILE, "-o", "model")
    assert f"{SHOWN[:20]}…{SHOWN[-19:]}" in out
    assert "\\x1b[2J" in out
    assert "\x1b" not in out
    run("predict", "model", "odd.csv", "--keep", "plan,age", "-o", "out.csv")
    written = pd.read_csv("out.csv")
    assert (set(written.plan), list(written.age)) == ({"'=1+1", "'@x"}, list(-table.age))
    _, out, _ = run("predict", "model", "odd.csv", "--keep", "plan", "--json")
    assert set(json.loads(out)["columns"]["plan"]) == {"=1+1", "@x"}


@pytest.mark.parametrize(
    ("colour", "flags"), [("plan", []), ("age", ["--categorical", "age"]), ("Income", [])]
)
def test_embed_writes_the_estimators_components_and_a_plot(run, colour, flags):
    flags = [*flags, "--color", colour, "--components", 3]
    assert run("embed", "before.csv", "-o", "out.csv", *flags)[0] == 0
    inputs = pd.read_csv("before.csv").drop(columns=colour.lower())
    expected = gl.KernelPCA(None, 3).fit_transform(inputs)
    np.testing.assert_allclose(pd.read_csv("out.csv"), expected, atol=1e-9)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_embed_projects_every_row_of_a_table_that_it_samples(run, monkeypatch):
    monkeypatch.setattr("gramless.models.components.embedding._MOST_FITTED_ROWS", 300)
    _, out, _ = run("embed", "before.csv", "--json", "--components", 1, "--plot", "one.svg")
    expected = gl.KernelPCA(None, 1).fit_transform(pd.read_csv("before.csv"))[:, 0]
    assert abs(np.corrcoef(json.loads(out)["columns"]["component_1"], expected)[0, 1]) > 0.95


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "before.csv", "--target", "spent"], "Did you mean 'spend'"),
        (["fit", "before.csv", "--target", "income", "--categorical", "income"], "limit is 100"),
        ([*FIT, "--kernel", "__import__('os')"], "no kernel called"),
        ([*FIT, "--kernel", "gaussian.on(spend)"], "not a column"),
        ([*FIT, "--groups", "plans"], "Did you mean 'plan'"),
        ([*FIT, "--groups", "plan", "--ordered"], "only one of --groups, --ordered"),
        ([*FIT, "-o", "before.csv"], "would overwrite"),
        ([*FIT, "-o", "same.csv"], "would overwrite"),
        ([*FIT, "-o", "nowhere/model"], "folder that exists"),
        ([*FIT, "--exclude", "age,income,plan,active"], "no column to use"),
        (["predict", "before.csv", "same.csv"], "not a gramless model"),
        (["predict", "absent", "same.csv"], "can't be read"),
        (["predict", "absent", "same.csv", "--level", "95"], "between 0 and 1"),
        (["embed", "before.csv", "--plot", "plot.gif"], ".png, .svg or .pdf"),
        (["embed", "before.csv", "--components", "500"], "at least 500 row"),
    ],
)
def test_trouble_is_named_and_costs_no_file(run, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = run(*arguments)
    assert (code, out) == (2, "")
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_bags_are_fitted_and_predicted_one_row_each(run):
    rng = np.random.default_rng(0)
    spreads, school = rng.uniform(1, 3, 60).round(2), rng.integers(60, size=3000)
    table = pd.DataFrame(
        {"school": [f"{k % 20:0{2 + k // 20}}" for k in school], "spread": spreads[school]}
    )
    table = table.assign(
        mark=rng.normal(0, table.spread).round(2), sex=rng.choice(["f", "m"], 3000)
    )
    table.to_csv("pupils.csv", index=False)
    fit = "fit", "pupils.csv", "--bag", "school"
    code, out, _ = run(*fit, "--target", "spread", "-o", "model", "--report", "page.html")
    assert (code, "On 12 held-out bags" in out) == (0, True)
    _, out, _ = run("predict", "model", "pupils.csv", "--keep", "spread")
    rows = pd.read_csv(io.StringIO(out), dtype={"school": str})
    assert list(rows.school) == list(table.school.unique())
    assert np.corrcoef(rows.spread, rows.prediction)[0, 1] > 0.85
    assert "varies within bag" in run(*fit, "--target", "mark")[2]


@pytest.mark.parametrize("name", ["cholesky", "cg", "nystrom", "bags"])
def test_a_version_1_model_predicts_as_it_did_when_written(run, name):
    """Never rewrite these files. If this fails, the format needs a migration."""
    folder = Path(__file__).parents[1] / "models" / "version_1"
    _, out, _ = run("predict", folder / f"{name}.model", folder / "rows.csv")
    expected = pd.read_csv(folder / f"{name}.csv")
    found = pd.read_csv(io.StringIO(out)).drop(columns="unseen_inputs", errors="ignore")
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5)


def test_a_wide_table_leaves_the_kernel_readable(run):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 21))).add_prefix("x")
    table.to_csv("wide.csv", index=False)
    code, out, _ = run("fit", "wide.csv", "--target", "x0", "--kernel", "gaussian")
    assert code == 0
    assert ", and 17 more))" in out


def test_numbers_in_place_of_dates_get_a_notice(run):
    days = np.arange(45_000, 45_040)
    table = pd.DataFrame(
        {"day": pd.to_datetime(days, unit="D", origin="1899-12-30"), "y": days**0.5}
    )
    table.to_csv("dates.csv", index=False)
    table.assign(day=days).to_csv("serial.csv", index=False)
    assert run("fit", "dates.csv", "--target", "y", "-o", "dates.model")[0] == 0
    assert run("predict", "dates.model", "dates.csv")[2] == ""
    assert (
        "holds numbers, but the model was fitted on times"
        in run("predict", "dates.model", "serial.csv")[2]
    )


@pytest.mark.parametrize(
    "command", ["cause {} age income", "fit {} --target age", "depend {}", "compare {} same.csv"]
)
def test_a_row_of_totals_is_left_out_with_a_notice(run, command):
    table = pd.read_csv("before.csv")[["plan", "age", "income"]][:60]
    table.to_csv("plain.csv", index=False)
    table.loc[60] = "Total", table.age.sum(), table.income.sum().round(2)
    table.to_csv("summed.csv", index=False)
    summed, plain = (run(*command.format(name).split()) for name in ("summed.csv", "plain.csv"))
    assert "sum of the others in 'age', 'income'" in summed[2]
    assert "sum of the others" not in plain[2]
    assert summed[1].replace("summed.csv", "plain.csv") == plain[1]


def test_a_large_table_is_predicted_in_parts_and_written_whole_or_not_at_all(run, monkeypatch):
    run(*FIT, "-o", "model")
    whole = pd.read_csv(io.StringIO(run("predict", "model", "same.csv", "--keep", "age")[1]))
    monkeypatch.setattr(entrance, "_LARGEST_FILE", 100)
    monkeypatch.setattr(delimited, "_CHARACTERS_A_BATCH", 1000)
    monkeypatch.setattr(partitions, "rows_at_once", lambda width: 100)
    monkeypatch.setattr(predict, "_CELLS_AT_ONCE", 400)
    monkeypatch.setattr(partitions.Dataset, "read", None)
    assert run("predict", "model", "same.csv", "--keep", "age", "-o", "out.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), whole)

    table = pd.read_csv("same.csv")
    table.loc[len(table) - 1, "income"] = np.inf
    table.to_csv("bad.csv", index=False)
    code, _, err = run("predict", "model", "bad.csv", "-o", "out.csv")
    assert (code, f"has inf in row {len(table):,}" in err) == (2, True)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), whole)


def test_parts_that_disagree_on_the_decimal_mark_are_refused(run, monkeypatch):
    x = np.linspace(0, 2000, 60)
    pd.DataFrame({"x": x, "z": 1, "y": x}).to_csv("line.csv", index=False)
    run("fit", "line.csv", "--target", "y", "-o", "model")
    Path("new.tsv").write_text("x\tz\n" + "1.234,5\t1\n" * 500 + "1.234\t1\n" * 1000)
    monkeypatch.setattr(entrance, "_LARGEST_FILE", 100)
    monkeypatch.setattr(partitions, "rows_at_once", lambda width: 100)
    monkeypatch.setattr(predict, "_CELLS_AT_ONCE", 400)
    code, _, err = run("predict", "model", "new.tsv")
    assert (code, "--decimal" in err) == (2, True)
    out = run("predict", "model", "new.tsv", "--decimal", ",")[1]
    assert pd.read_csv(io.StringIO(out)).prediction.between(1230, 1240).all()


def test_fit_says_what_it_chose_and_predict_flags_what_is_new(run):
    rng = np.random.default_rng(0)
    x, town = rng.uniform(0, 10, 600), rng.choice(["Leeds", "York"], 600)
    y = np.exp(x / 3 + rng.normal(0, 0.2, 600))
    pd.DataFrame({"x": x, "town": town, "y": y}).to_csv("grow.csv", index=False)
    out = run("fit", "grow.csv", "--target", "y", "-o", "model")[1]
    assert "the logarithm" in out
    assert "from the lowest predictions up" in out
    Path("new.csv").write_text("x,town\n0,York\n10,Leeds\n15,York\n-3,Hull\n,York\n")
    _, out, err = run("predict", "model", "new.csv")
    rows = pd.read_csv(io.StringIO(out))
    assert rows.unseen_inputs.tolist() == [0, 0, 1, 2, 1]
    assert "3 row(s) lie outside what the model has seen, in 'x', 'town'" in err
    assert (rows.lower > 0).all()


@pytest.mark.parametrize("labels", [("<=50K", ">50K"), (0, 1), ("=a", "b", "c")])
def test_labels_get_a_classifier(run, labels):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, len(labels), 400)
    y = np.array(labels)[(x + rng.normal(0, 0.1, 400)).clip(0, len(labels) - 1).astype(int)]
    pd.DataFrame({"x": x, "y": y}).to_csv("t.csv", index=False)
    fit, declared = (
        ("fit", "t.csv", "--target", "y", "--json"),
        ("--categorical", "y") * (0 in labels),
    )
    assert ("rmse" in json.loads(run(*fit)[1])) == (0 in labels)
    found = json.loads(run(*fit, *declared, "-o", "model")[1])
    assert found["classes"] == list(map(str, labels))
    assert (found["accuracy"] > 0.85, found["auc"] > 0.95, found["log_loss"] < 0.3) == (True,) * 3
    columns = json.loads(run("predict", "model", "t.csv", "--json")[1])["columns"]
    assert np.mean(np.array(columns["prediction"]) == y.astype(str)) > 0.9
    np.testing.assert_allclose(np.sum([columns[f"probability_{k}"] for k in labels], axis=0), 1)


def test_embed_names_the_drivers_and_spares_a_plot_that_it_was_not_asked_for(run):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 300))
    pd.DataFrame({"a": a, "twin": a + noise / 9, "b": b}).to_csv("t.csv", index=False)
    Path("out.png").write_text("mine")
    err = run("embed", "t.csv", "-o", "out.csv")[2]
    assert (Path("out.png").read_text(), "left as it is" in err) == ("mine", True)
    assert "component_2 follows 'b'" in err
    first = json.loads(run("embed", "t.csv", "--json", "--plot", "out.png")[1])["drivers"][0]
    assert first["a"] + first["twin"] > 0.9
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_fit_and_predict_do_not_import_scikit_learn():
    modules = "gramless.models.evaluation, gramless.models.page, gramless.models.predictions"
    code = f"import sys, {modules}; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_the_interval_of_a_share_and_the_auc_are_those_of_other_libraries(hits):
    outcomes, scores = np.arange(20) < hits, np.arange(20) % 6
    expected = stats.binomtest(hits, 20).proportion_ci()
    np.testing.assert_allclose(evaluation.interval_of(outcomes), expected)
    if 0 < hits < 20:
        assert evaluation._auc(outcomes, scores) == pytest.approx(roc_auc_score(outcomes, scores))
