"""BLAS's own threads spin on a busy machine, so no estimator may use them."""

import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support import wavy
from threadpoolctl import ThreadpoolController

import gramless as gl

X, Y = wavy(24, 2)
BAGS = [np.tile(row, (2, 1)) for row in X]
FOLDERS = tuple(str(Path(gl.__file__).parent / name) for name in ("models", "linalg"))
ONLY_PASSING_ON = {"predict", "fit", "__sklearn_tags__", "__sklearn_is_fitted__"}


@contextmanager
def calls_with_threads():
    """Allow BLAS two threads, and collect our functions that start while it still has them."""
    blas, names = ThreadpoolController().select(user_api="blas"), set()

    def note(frame, event, _):
        is_ours = event == "call" and frame.f_code.co_filename.startswith(FOLDERS)
        if is_ours and any(own.get_num_threads() > 1 for own in blas.lib_controllers):
            names.add(frame.f_code.co_name)

    with blas.limit(limits=2):
        if not any(own.get_num_threads() > 1 for own in blas.lib_controllers):
            pytest.skip("This BLAS has no threads.")
        before = sys.getprofile()
        sys.setprofile(note)
        try:
            yield names
        finally:
            sys.setprofile(before)


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        (gl.GaussianProcess("gaussian", 0.1, False), X, Y),
        (gl.GaussianProcessClassifier(optimize=False), X, Y > 0),
        (gl.KernelRidge("linear"), X, Y),
        (gl.BasisRegression(size=2), X, Y),
        (gl.PCA(), X, None),
        (gl.KernelPCA(kernel="linear"), X, None),
        (gl.DistributionRegressor(optimize=False), BAGS, Y),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_method_holds_blas_to_one_thread(model, x, y):
    methods = "predict", "predict_proba", "predict_interval", "sample_y", "reconstruction_error"
    with calls_with_threads() as names:
        model.fit(x, y)
        for name in methods:
            getattr(model, name, len)(x)
        if y is None:
            model.inverse_transform(model.transform(x))
        else:
            model.score(x, y)
    assert names <= ONLY_PASSING_ON


def test_messages_hold_blas_to_one_thread():
    oracle = gl.Quadrature(lambda z: -np.logaddexp(0, -z))
    operator = gl.MessageOperator(oracle)
    with calls_with_threads() as names:
        oracle([0.5], [1.0])
        operator([0.5], [1.0])
    assert not names


def test_the_number_of_threads_changes_no_prediction(monkeypatch):
    x, y = wavy(800, 2)
    found = []
    for threads in "1", "3":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        model = gl.GaussianProcess("gaussian", 0.1, False).fit(x, y)
        found.append(model.predict(x[:600] + 0.1, return_std=True))
    np.testing.assert_array_equal(*found)
