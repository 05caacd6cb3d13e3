import numpy as np
import pytest
from scipy import sparse
from support import customers, wavy

import gramless as gl
from gramless import kernels as k
from gramless.models.processes import storage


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
        patch.setattr(storage, "VERSION", 3)
        model.save(path)
    with pytest.raises(gl.InputError, match=r"version 3.*Upgrade"):
        gl.GaussianProcess.load(path)
