"""Tests and estimators on the GPU, with data that starts there, and how the GPU is chosen."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import gramless as gl
from gramless import kernels as k
from gramless.common import device
from gramless.engine import backends, gradients
from gramless.engine.gram import Gram
from gramless.engine.tiled import Tiled
from gramless.kernels._rows import as_rows


def samples(rows, width, seed=0):
    return np.random.default_rng(seed).normal(size=(2, rows, width))


@pytest.fixture
def launches(monkeypatch):
    from gramless.engine.gpu.program import Program

    names, launch = [], Program._launch
    monkeypatch.setattr(Program, "_launch", lambda *a: (names.append(a[1]), launch(*a)))
    return names


@pytest.mark.parametrize(
    "kernel",
    [
        k.Laplace() * k.Periodic(2).on(0) + k.Matern([1, 2]),
        k.Distance() + k.Taylor([1, 1]) + k.Linear(),
        k.Delta().on(1) + k.Gaussian().after(np.tanh) + k.WhiteNoise(),
        k.Custom(lambda u, v: u @ v.T) * k.Gaussian(),
    ],
    ids=lambda kernel: repr(kernel)[:20],
)
def test_the_mmd_of_rows_on_the_gpu_keeps_full_precision(kernel, there):
    x, y = samples(12, 2)
    given, expected = there(x.copy()), gl.mmd(x, y, kernel, unbiased=False, backend="numpy")
    for backend, other in ("triton", there(y)), ("numpy", y):
        found = gl.mmd(given, other, kernel, unbiased=False, backend=backend)
        assert found == pytest.approx(expected, rel=1e-12)
    np.testing.assert_array_equal(given.cpu().numpy(), x)


def test_rows_on_the_gpu_never_come_to_the_host(there, torch, monkeypatch):
    """Only a sample of them does, for the bandwidths. The sums are left out, to save the time."""
    x, y = samples(20_000, 24)
    sizes, cpu = [], torch.Tensor.cpu
    monkeypatch.setattr(torch.Tensor, "cpu", lambda t: (sizes.append(t.numel()), cpu(t))[1])
    monkeypatch.setattr("gramless.engine.gpu.program.Program._launch", lambda *a: a[4].fill_(1))
    gl.mmd_test(there(x), there(y), backend="triton", rng=0)
    gl.mmd(there(x), there(y), k.Distance() + k.Periodic(), backend="triton")
    gl.hsic(there(x), there(y), k.Gaussian(), k.Laplace(), backend="triton")
    gl.cmmd(there(x), there(y), backend="triton")
    assert 0 < max(sizes) <= 512**2 < x.size


def test_a_test_of_rows_on_the_gpu_agrees_with_the_processor(there, torch, launches):
    x, y = samples(30, 5).astype(np.float16)
    y[:, 0] += 1
    found = gl.mmd_test(there(x), there(y).requires_grad_(), backend="triton", rng=0)
    expected = gl.mmd_test(x, y, backend="numpy", rng=0)
    assert launches
    assert found.pvalue == pytest.approx(expected.pvalue, abs=0.003)
    np.testing.assert_allclose(found.null_distribution, expected.null_distribution, atol=1e-4)
    np.testing.assert_allclose(found.witness(x[:3]), expected.witness(x[:3]), rtol=1e-9)
    assert isinstance(pickle.loads(pickle.dumps(found))._witness.rows.values, np.ndarray)


def test_false_alarms_of_rounded_rows():
    runs = 100 if backends.interpreted() else 1000
    tests = (
        gl.mmd_test(*samples(10, 3, s), k.Gaussian(), rng=s, backend="triton") for s in range(runs)
    )
    alarms = sum(result.pvalue <= 0.2 for result in tests)
    low, high = stats.binom.interval(0.998, runs, 0.2)
    assert low <= alarms <= high


@pytest.mark.parametrize("kernel", [None, k.Gaussian(0.8), k.Gaussian(0.2)], ids=repr)
def test_narrow_bandwidths_on_four_distant_gaussians_lose_nothing(kernel):
    rng, rows = np.random.default_rng(0), 48 if backends.interpreted() else 2000
    x, y = samples(rows, 2)
    y[::4] *= 2
    corners = np.tile([[20, 20], [20, -20], [-20, 20], [-20, -20]], (rows // 4, 1))
    x, y = rng.permutation(x + corners), rng.permutation(y + corners)
    found, expected = (gl.mmd_test(x, y, kernel, rng=0, backend=b) for b in ("triton", "numpy"))
    spread = expected.null_distribution.std()
    assert found.statistic == pytest.approx(expected.statistic, abs=spread / 20)
    assert found.pvalue == pytest.approx(expected.pvalue, abs=0.02)


def test_hsic_and_the_scores_keep_full_precision(there):
    x, y = samples(14, 2)
    for function in gl.kid, gl.cmmd:
        found = function(there(x), there(y), backend="triton").to_dict()
        assert found == pytest.approx(function(x, y, backend="numpy").to_dict(), rel=1e-9)
    kernels = k.Gaussian(), k.Distance()
    expected = gl.hsic(x, x + y, *kernels, backend="numpy")
    assert gl.hsic(there(x), there(x + y), *kernels, backend="triton") == pytest.approx(
        expected, rel=1e-11
    )


@pytest.mark.parametrize("solver", ["cholesky", "cg", "nystrom"])
def test_an_estimator_runs_on_the_gpu_without_knowing_it(solver, there, launches):
    pytest.importorskip("sklearn")
    x = np.linspace(0, 3, 16)[:, None]
    model, y = gl.KernelRidge(k.Gaussian(0.3), 0.1, solver=solver), np.sin(2 * x[:, 0])
    expected = model.fit(x, y).predict(x + 0.1)
    assert not launches
    with backends.as_default("triton"):
        found = model.fit(there(x), there(y)).predict(there(x + 0.1))
    assert launches
    np.testing.assert_allclose(found, expected, atol=1e-7)


def test_functions_of_tables_take_rows_from_the_gpu(there):
    pytest.importorskip("sklearn")
    x, y = samples(60, 2)
    with backends.as_default("numpy"):
        for call in (
            lambda u, v: gl.compare(u, v, rng=0).statistic,
            lambda u, v: gl.independence_test(u, v[:, 0], rng=0).pvalue,
            lambda u, v: gl.coco(u, v, k.Gaussian(), k.Laplace()).values[0],
            lambda u, v: gl.mmd_test(u, v, method="nystrom", rng=0).pvalue,
        ):
            assert call(there(x), there(y)) == pytest.approx(call(x, y))


@pytest.mark.usefixtures("hardware")
@pytest.mark.parametrize("library", ["cupy", "jax.numpy"])
def test_other_libraries_come_in_through_dlpack(library):
    x, y = samples(300, 3).astype(np.float32)
    given = list(map(pytest.importorskip(library).asarray, (x, y)))
    assert isinstance(as_rows(given[0], "x", stay=True).values, device.OnDevice)
    assert gl.mmd(*given, k.Gaussian()) == pytest.approx(gl.mmd(x, y, k.Gaussian()), rel=1e-9)


def test_anything_that_speaks_dlpack_is_read_in_place(there, monkeypatch):
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    tensor = there(samples(5, 2)[0])
    monkeypatch.setattr(device, "_lies_on_a_gpu", lambda data: isinstance(data, Foreign))
    assert as_rows(Foreign(tensor), "x", stay=True).values.tensor.data_ptr() == tensor.data_ptr()


def test_rows_in_reverse_and_lists_of_rows(there, monkeypatch):
    x, y = samples(5, 2)
    np.testing.assert_array_equal(as_rows(list(there(x)), "x", stay=True).values, x)
    backwards = y[::-1]  # NumPy's array stands in for CuPy's.
    monkeypatch.setattr(device, "_lies_on_a_gpu", lambda data: data is backwards)
    np.testing.assert_array_equal(as_rows(backwards, "y", stay=True).values.tensor, backwards)


def test_the_trial_run_tells_right_sums_from_wrong_ones(monkeypatch):
    from gramless.engine.gpu import probe

    monkeypatch.setattr("gramless.engine.gpu.program.Program._launch", lambda *a: a[4].fill_(1))
    assert not probe.agrees_with_numpy()


def test_auto_goes_on_if_the_trial_run_fails(monkeypatch):
    def fail():
        raise RuntimeError("no C compiler")

    monkeypatch.setattr("gramless.engine.gpu.probe.lack", fail)
    monkeypatch.setattr(backends, "interpreted", lambda: False)
    monkeypatch.setattr(backends, "ctypes", SimpleNamespace(CDLL=str))
    monkeypatch.setattr(backends, "_lack_in_process", backends._lack_in_process.__wrapped__)
    assert isinstance(operator(np.zeros((50_000, 2)), "auto")._engine, Tiled)
    with pytest.raises(gl.InputError, match=r"trial run .*no C compiler"):
        backends.check_backend("triton")


def test_bad_rows_on_the_gpu_get_the_usual_errors(there):
    x, y = samples(10, 2)
    x[3, 1] = np.nan
    for bad, message in (x, "nan in row 3, column 1"), (y[:0], "at least 2"), (y + 0j, "complex"):
        with pytest.raises(gl.InputError, match=message):
            gl.mmd_test(there(bad), there(y), backend="triton")


@pytest.fixture
def pretended(monkeypatch):
    """Makes "auto" find a GPU, even if that is the interpreter."""
    if backends.interpreted():
        from gramless.engine.gpu import program

        monkeypatch.setattr(program, "_device_of", lambda formula: program.torch.device("cpu"))
        monkeypatch.setattr(backends, "interpreted", lambda: False)
        monkeypatch.setattr(backends, "_lack_of_a_gpu", lambda: "")


def operator(x, backend="auto"):
    return Gram(
        [k.Gaussian(1)._express(as_rows(x, "x", stay=True))], slice(0, len(x)), backend=backend
    )


def test_auto_takes_the_gpu_for_a_large_job_or_for_rows_that_are_there(there, pretended):
    small, large = np.zeros((1000, 2)), np.zeros((50_000, 2))
    on_host = [isinstance(operator(x)._engine, Tiled) for x in (small, large, there(small))]
    assert on_host == [True, False, False]


def test_a_full_gpu_is_a_clear_error_and_auto_goes_on_without_it(
    there, pretended, torch, monkeypatch
):
    def full(*arguments, **options):
        raise torch.OutOfMemoryError

    x = samples(10, 2)[0]
    monkeypatch.setattr("gramless.engine.gpu.program.Program._launch", full)
    with pytest.raises(gl.InputError, match="GPU ran out of memory"):
        operator(x, "triton").entries()
    monkeypatch.setattr("gramless.engine.gpu.program.lay_out", full)
    with pytest.raises(gl.InputError, match="GPU ran out of memory"):
        operator(x, "triton").entries()
    with pytest.warns(UserWarning, match="GPU ran out of memory"):
        np.testing.assert_allclose(operator(there(x)).entries()[0], k.Gaussian(1)(x))
    assert not backends._failed_in


@pytest.mark.parametrize(
    "job",
    [
        lambda x, y: gl.mmd(x, y, k.Gaussian(1)),
        lambda x, y: gradients.contractions(k.Gaussian(1)._express(as_rows(x, "x")), x @ x.T, x)[0],
    ],
)
def test_auto_carries_on_after_any_failure_on_the_gpu(job, pretended, monkeypatch):
    def fail(*arguments):
        raise TypeError("unexpected keyword argument 'loop_unroll_factor'")

    expected = job(*samples(10, 2))
    monkeypatch.setattr(backends, "_WORTH_A_GPU", 0)
    monkeypatch.setattr(backends, "_failed_in", set())
    monkeypatch.setattr("gramless.engine.gpu.program.Program._launch", fail)
    with pytest.warns(UserWarning, match="processor does the work.*loop_unroll_factor") as caught:
        found = [job(*samples(10, 2)) for _ in range(2)]
    np.testing.assert_allclose(found, [expected] * 2)
    assert len(caught) == 1


def test_an_old_triton_is_refused(monkeypatch):
    monkeypatch.setattr(backends, "_versions", lambda name: ["3.1.0"] * (name == "triton"))
    monkeypatch.setattr(backends, "_lack_of_triton", backends._lack_of_triton.__wrapped__)
    with pytest.raises(gl.InputError, match=r"triton 3\.6 or later, not 3\.1\.0"):
        backends.check_backend("triton")


def test_the_trial_run_takes_every_path(monkeypatch):
    from gramless.engine.gpu import probe, program

    taken, launch = set(), program.Program._launch

    def watched(self, name, *arguments):
        (method,) = self._methods
        taken.add((name, method.name, method.features > 16, self.dtype.itemsize))
        launch(self, name, *arguments)

    monkeypatch.setattr(program.Program, "_launch", watched)
    assert probe.agrees_with_numpy()
    paths = [("on_tensor_cores", wide, 4) for wide in (False, True)]
    paths += [("by_feature", False, 4), ("by_feature", True, 8)]
    assert taken == {(name, *path) for name in ("sums", "values") for path in paths}
