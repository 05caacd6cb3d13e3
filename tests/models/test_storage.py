import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from support import customers, wavy

import gramless as gl
from gramless import kernels as k
from gramless.columns.schema import field_of_version_1, style_of_version_1
from gramless.models import storage
from gramless.sources.memory import from_memory

HERE = Path(__file__).parent


@pytest.mark.parametrize("solver", ["cholesky", "cg", "nystrom"])
def test_a_loaded_model_predicts_as_it_did(solver, tmp_path):
    table = customers(np.random.default_rng(0), 1100)
    table["review"] = [
        f"it came on day {age} and was {plan}" for age, plan in table[["age", "plan"]].values
    ]
    y = np.c_[np.log(table.pop("income")), table.age]
    kernel = k.Matern().on("spend", "plan") * k.Periodic(50).on(0) + k.WordNgrams().on("review")
    model = gl.GaussianProcess(kernel + k.Linear().on("age") ** 2, optimize=False, solver=solver)
    model.fit(table, y).save(path := tmp_path / "model")
    loaded = gl.GaussianProcess.load(path)
    np.testing.assert_allclose(*(m.predict(table[:50], True) for m in (loaded, model)), rtol=1e-5)
    assert (loaded.kernel_, loaded.get_params()) == (model.kernel_, model.get_params())
    assert loaded.log_marginal_likelihood_ == model.log_marginal_likelihood_


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_model_of_an_array_is_saved(container, tmp_path):
    x, y = wavy(50, 2)
    model = gl.GaussianProcess().fit(x := container(x), y)
    model.save(tmp_path / "model")
    np.testing.assert_allclose(
        gl.GaussianProcess.load(tmp_path / "model").predict(x), model.predict(x)
    )


def test_a_function_is_not_saved_and_the_old_file_stays(tmp_path):
    (path := tmp_path / "model").write_text("old")
    with pytest.raises(gl.InputError, match="holds no code"):
        gl.GaussianProcess(k.Gaussian().after(np.tanh)).fit(*wavy(20, 2)).save(path)
    assert path.read_text() == "old"


def test_a_damaged_foreign_or_newer_file_is_refused(tmp_path, monkeypatch):
    model, path = gl.GaussianProcess().fit(*wavy(50, 2)), tmp_path / "model"
    gl.Monitor(wavy(50, 2)[0]).save(path)
    foreign = path.read_bytes()
    model.save(path)
    whole = path.read_bytes()
    for content in (
        b"",
        b"x\n1\n",
        foreign,
        whole[:-30],
        whole[:2500] + b"\xff" * 300 + whole[2800:],
    ):
        path.write_bytes(content)
        with pytest.raises(gl.InputError, match="damaged, or is not a gramless model"):
            gl.GaussianProcess.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "VERSION", 4)
        model.save(path)
    with pytest.raises(gl.InputError, match=r"version 4.*Upgrade"):
        gl.GaussianProcess.load(path)


@pytest.fixture
def kinds():
    """Made-up rows with the label NA, durations, units, currency, dates, text and vectors."""
    return pd.read_parquet(HERE / "version_1" / "kinds.parquet")


@pytest.mark.filterwarnings("ignore:Column .* new to the model")
@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_a_stored_model_of_every_kind_predicts_as_it_did_when_written(version, kinds):
    """Never rewrite these files. If this fails, the format needs a migration."""
    expected = json.loads((HERE / version / "kinds.json").read_text())
    found = gl.GaussianProcess.load(HERE / version / "kinds.model").predict(kinds[:12], True)
    np.testing.assert_allclose(found, [expected["mean"], expected["std"]], rtol=1e-5)


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_a_stored_monitor_of_every_kind_carries_on_as_it_did_when_written(version, kinds):
    """Never rewrite these files. If this fails, the format needs a migration."""
    folder = HERE.parent / "inference" / "monitor" / version
    expected = json.loads((folder / "kinds.json").read_text())
    monitor = gl.Monitor.load(folder / "kinds.npz")
    monitor.update(kinds)
    found = monitor._state.wealth
    assert found.totals.sum() == expected["totals"]
    assert found.counts @ np.arange(len(found.counts)) == expected["counts"]
    wealth = [found.score_bets[0].sum(), found.cell_bets[:, 0].sum()]
    assert wealth == pytest.approx(expected["wealth"], rel=1e-5)
    monitor.update(kinds.assign(wait=kinds.wait * 3))
    assert [[alarm.row, alarm.columns] for alarm in monitor.alarms] == expected["alarms"]


@pytest.mark.parametrize(
    ("cells", "label"),
    [
        ([b"a"], "b'a'"),
        (["a\r\nb"], "a\r\nb"),
        (["[1, 2]"], "[1, 2]"),
        (pd.Categorical(pd.to_timedelta([1], unit="h")), "0 days 01:00:00"),
        (["0 days 01:00:00"], "0 days 01:00:00"),
    ],
)
def test_a_label_of_version_1_still_matches_the_value_that_it_came_from(cells, label):
    field = field_of_version_1("x", "category", style_of_version_1(None, "", None), [label])
    assert field.read(from_memory({"x": cells}, "rows")).show(0) == label


ESTIMATORS = {
    "ridge": gl.KernelRidge(),
    "line": gl.KernelRidge(k.Linear()),
    "polynomial": gl.BasisRegression(size=2),
    "waves": gl.BasisRegression("random_fourier", 8),
    "pca": gl.PCA(2),
    "kernel_pca": gl.KernelPCA(),
    "classifier": gl.GaussianProcessClassifier(),
    "warped": gl.GaussianProcess(warp=True, heteroscedastic=True),
    "bag_classifier": gl.DistributionClassifier(),
}


def example(name):
    """Return rows and targets that no release of NumPy draws differently."""
    steps = np.arange(240 if name == "warped" else 30)
    x = {"size": steps * 0.618 % 1, "colour": np.array(["red", "blue"])[steps % 2]}
    y = np.exp(4 * x["size"] + np.sin(steps**2.0) * np.where(steps % 2, 0.5, 0.05))
    rows = [np.array([[0], [v], [2 * v]]) for v in x["size"]] if "bag" in name else x
    return rows, np.where(y > 8, "high", "low") if "classifier" in name else y


def answers(model, rows):
    ways = "predict_interval", "predict_proba", "predict", "transform"
    return np.asarray(next(getattr(model, way) for way in ways if hasattr(model, way))(rows))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_is_saved_whole(name, tmp_path):
    rows, y = example(name)
    (model := clone(ESTIMATORS[name]).fit(rows, y)).save(path := tmp_path / "model")
    loaded = type(model).load(path)
    np.testing.assert_allclose(answers(loaded, rows), answers(model, rows), rtol=1e-7)
    assert loaded.get_params() == model.get_params()
    public = ({key for key in vars(own) if key[0] != "_"} for own in (loaded, model))
    assert next(public) == next(public)
    with pytest.raises(gl.InputError, match=f"holds a {type(model).__name__}"):
        gl.DistributionRegressor.load(path)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_stored_estimator_answers_as_it_did_when_written(name):
    """Never rewrite these files. If this fails, the format needs a migration."""
    expected = json.loads((HERE / "version_2" / "estimators.json").read_text())[name]
    model = type(ESTIMATORS[name]).load(HERE / "version_2" / f"{name}.model")
    np.testing.assert_allclose(answers(model, example(name)[0]).ravel()[:8], expected, rtol=1e-5)


def series():
    """Counts with a trend, a weekly cycle, a heap of zeros and one wild value."""
    days = np.arange(120)
    counts = np.round((2 + days / 20) * (1 + np.sin(days**2.0) / 3)) * (days % 7 < 5)
    return {"day": np.datetime64("2024-01-01") + days}, np.where(days == 30, 9999, counts)


def test_a_stored_series_answers_as_it_did_when_written():
    """Never rewrite these files. If this fails, the format needs a migration."""
    expected = json.loads((HERE / "version_3" / "answers.json").read_text())
    later = {"day": series()[0]["day"][-4:] + 9}
    for name in "series", "limited":
        model = gl.GaussianProcess.load(HERE / "version_3" / f"{name}.model")
        found = [*model.predict(later, True), *model.predict_interval(later)]
        np.testing.assert_allclose(found, expected[name], rtol=1e-5)
        assert model.outliers_.tolist() == [30]
    assert model.kernel == k.Periodic(7 / 365.25).fix("period").bound(bandwidth=(0.5, np.inf))


def test_a_classifier_whose_weights_do_not_fit_its_rows_is_refused(tmp_path):
    x, y = wavy(50, 2)
    model = gl.GaussianProcessClassifier().fit(x, y > np.median(y))
    model._function = replace(model._function, weights=model._function.weights[1:])
    model.save(tmp_path / "model")
    with pytest.raises(gl.InputError, match="damaged"):
        gl.GaussianProcessClassifier.load(tmp_path / "model")


def test_a_large_model_of_version_2_rests_its_variances_on_the_same_neighbours():
    model = gl.GaussianProcess.load(HERE / "version_2" / "sum_by_cg.model")
    means, spreads = model.predict(np.linspace(-3, 3, 12).reshape(3, 4).T, return_std=True)
    np.testing.assert_allclose(means, [-1.25610674, -1.13829159, 0.85376717, 1.63417576], 1e-6)
    np.testing.assert_allclose(spreads, [0.15163425, 0.1344804, 0.13807613, 0.15057403], 1e-6)
