"""Every reduction of the generated Triton kernels against the dense float64 matrix."""

from types import SimpleNamespace

import numpy as np
import pytest
from dense_reference import block_sums, points
from scipy import sparse
from scipy.spatial.distance import cdist

from gramless import InputError
from gramless import kernels as k
from gramless.engine.gpu.source import PairMethod, TileShape, print_module
from gramless.engine.gradients import contractions
from gramless.engine.gram import Gram
from gramless.engine.tiled import Tiled
from gramless.kernels._formula import Formula
from gramless.kernels._ladder import Ladder
from gramless.kernels._rows import as_rows


def gram(kernel, x, rows=None, columns=None, **options):
    expression = kernel._express(as_rows(x, "x"))
    return Gram([expression], rows or slice(0, x.shape[0]), columns, backend="triton", **options)


KERNELS = [
    (k.Gaussian(0.7), 3),
    (k.Matern(0.7, 0.5), 19),
    (k.Laplace(2) * k.Matern(1, 2.5) + 2 * k.RationalQuadratic(1, 0.5) ** 2, 2),
    (k.Periodic(2).on(0) * k.InverseMultiquadric(1) + k.WhiteNoise(0.1) + k.Delta(), 2),
    (k.Polynomial(3) + k.ExpDot().on(0, 1) + k.Taylor([1, 2, 3]).on(2), 3),
    (k.Distance() + k.Distance(0.5).on(0), 2),
    (k.Constant(2), 1),
]


@pytest.mark.parametrize(("kernel", "width"), KERNELS, ids=lambda v: repr(v)[:24])
def test_each_kind_of_kernel_matches_the_dense_matrix(kernel, width):
    x, edges = points(45, width), np.array([0, 32, 45])
    dense, operator = kernel(x), gram(kernel, x, tile=32)
    np.testing.assert_allclose(operator.bin_sums(edges)[0], block_sums(dense, edges), rtol=1e-12)
    np.testing.assert_allclose(operator.entries()[0], dense, atol=1e-13)
    np.testing.assert_allclose(operator.product(x[:, 0])[0], dense @ x[:, 0], atol=1e-12)
    assert not isinstance(operator._engine, Tiled)


@pytest.fixture(params=["one launch", "many launches"])
def budget(request, monkeypatch):
    if request.param == "many launches":
        monkeypatch.setattr("gramless.engine.gpu.reductions._SCRATCH", 500)
        monkeypatch.setattr("gramless.engine.gpu.reductions._WORK_A_LAUNCH", 50_000)
        monkeypatch.setattr("gramless.engine.gpu.reductions._TILES_A_RUN", 2)


@pytest.mark.usefixtures("budget")
@pytest.mark.parametrize("options", [{}, {"rough": True}], ids=["float64", "tensor cores"])
def test_any_bins_and_any_sizes(options):
    x, kernel = points(83, 4 if options else 1), k.Gaussian(0.7)
    dense, operator = kernel(x), gram(kernel, x, tile=16, **options)
    close = {"rtol": 1e-5, "atol": 1e-5} if options else {"atol": 1e-11}
    for edges in [0, 0, 1, 1, 17, 66, 83, 83], [0, 83], [*range(0, 83, 2), 83, 83]:
        sums = operator.bin_sums(np.array(edges))[0]
        np.testing.assert_allclose(sums, block_sums(dense, edges), **close)

    cross, part = gram(kernel, x, slice(5, 40), slice(30, 83), tile=16, **options), dense[5:40, 30:]
    for down, across in ([0, 16, 35], [0, 3, 53]), ([0, 35], list(range(54))):
        sums = cross.bin_sums(np.array(down), np.array(across))[0]
        np.testing.assert_allclose(sums, block_sums(part, down, across), **close)
    for count in 2, 5:
        vectors = points(53, count, seed=1)
        np.testing.assert_allclose(cross.product(vectors)[0], part @ vectors, **close)
    np.testing.assert_allclose(cross.entries()[0], part, **close)
    left = cross.to_device(x[5:40])
    summed = cross.summed(lambda rows, strip: left[rows].T @ strip[0])
    np.testing.assert_allclose(summed, x[5:40].T @ part, **close)


def test_blocks_on_the_diagonal():
    x, kernel = points(150, 1), k.Gaussian(1)
    expected = [block_sums(kernel(x[top : top + 30]), [0, 15, 30]) for top in range(0, 150, 30)]
    found = gram(kernel, x, tile=16).diagonal_bin_sums(15, 2)[0]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize(
    "kernel", [2 * k.Matern([0.5, 2], 0.5) + k.Periodic(2).on(0), k.Laplace([1, 2]) * k.Linear(1)]
)
def test_the_gradient_contraction_matches_numpy(kernel):
    x, weights, vectors = points(30, 2), points(30, 30, seed=1), points(30, 3, seed=2)
    expression = kernel._express(as_rows(x, "x"))
    found, expected = (contractions(expression, weights, vectors, b) for b in ("triton", "numpy"))
    for ours, reference in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, reference, atol=1e-11)


@pytest.mark.parametrize("width", [3, 10, 40, 128])
def test_a_rough_product_is_as_accurate_as_float32(width):
    x, vector = points(100, width), points(100, 1, seed=1)[:, 0]
    dense, operator = k.Gaussian(0.7)(x), gram(k.Gaussian(0.7), x, rough=True)
    assert np.abs(operator.entries()[0] - dense).max() < 5e-6
    np.testing.assert_allclose(operator.product(vector)[0], dense @ vector, atol=2e-5)


@pytest.mark.parametrize(
    ("width", "spread"), [(2, 1), (10, 25), (130, 1), (2, 1e3), (10, 1e3), (33, 1e3), (2, 1e9)]
)
def test_rough_entries_keep_three_digits_however_far_apart_the_clusters(width, spread):
    x = points(32, width) + 1.7e9
    x[::2] += spread
    values = gram(k.Gaussian(1), x, rough=True).entries()[0]
    np.testing.assert_allclose(values, np.exp(-cdist(x, x, "sqeuclidean") / 2), atol=3e-3)


@pytest.mark.parametrize(("width", "rungs"), [(2, 8), (10, 8), (200, 8), (2, 16)])
def test_rounded_rows_give_the_ladder_of_rows_that_hardly_moved(width, rungs):
    x, ladder = points(70, width), Ladder(1.4, rungs)
    operator = Gram(ladder.express(x), slice(0, 70), backend="triton", rough=True, rounded=True)
    for values, bandwidth in zip(operator.entries(), ladder.bandwidths, strict=True):
        np.testing.assert_allclose(values, k.Gaussian(bandwidth)(x), atol=0.01)
        assert np.linalg.eigvalsh(values.astype(float))[0] > -1e-3


def test_only_a_permutation_test_rounds_and_only_where_that_is_harmless():
    def method(bandwidth, **options):
        x = np.random.default_rng(0).normal(size=(40, 2)) + 20 * np.tile([[1, 1], [-1, 1]], (20, 1))
        program = gram(k.Gaussian(bandwidth), x, **options)._engine._program
        return program._methods[0].name, program.dtype.itemsize

    assert method(2, rough=True, rounded=True) == ("on_tensor_cores", 4)
    assert method(0.1, rough=True, rounded=True) == ("by_feature", 4)
    assert method(1e-4, rough=True, rounded=True) == ("by_feature", 8)
    assert method(2) == ("by_feature", 8)


@pytest.mark.parametrize("room", [True, False])
def test_a_sum_of_gaussians_with_or_without_room_in_shared_memory(room, monkeypatch):
    from triton.runtime.errors import OutOfResources

    from gramless.engine import code_cache

    def refuse(*arguments, **options):
        raise OutOfResources(2, 1, "shared memory")

    def cramped(source, load=code_cache.load):
        too_large = "= on_tensor_cores(" in source
        return SimpleNamespace(sums={(1,): refuse}) if too_large else load(source)

    if not room:
        monkeypatch.setattr(code_cache, "load", cramped)
    x, kernel = points(20, 50), k.Gaussian(0.5) + k.Gaussian(1) + k.Gaussian(2)
    operator = gram(kernel, x, rough=True)
    np.testing.assert_allclose(operator.product(np.ones(20))[0], kernel(x).sum(axis=1), rtol=1e-5)
    assert operator._engine._program._on_cores == room


def test_python_functions_and_sparse_rows_stay_on_the_host():
    x, custom = points(20, 3), k.Custom(lambda u, v: np.exp(-cdist(u, v))) * k.Gaussian(1)
    np.testing.assert_allclose(gram(custom, x).entries()[0], custom(x))
    np.testing.assert_allclose(gram(k.Linear(), sparse.csr_array(x)).entries()[0], x @ x.T)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # The interpreter's, as it runs on NumPy.
def test_overflow_is_an_error_not_a_number():
    operator = gram(k.ExpDot(), 100 * points(20, 1))
    for reduce in lambda: operator.bin_sums(np.array([0, 20])), operator.entries:
        with pytest.raises(InputError, match="overflows"):
            reduce()


def test_rows_past_the_first_2_to_the_31_numbers_are_read(torch):
    """Nothing touches the rest of these operands, so the host never has to find that memory."""
    from gramless.common.device import to
    from gramless.engine import code_cache

    x, kernel = points(16, 3), k.Gaussian(1)
    program = gram(kernel, x, rough=True, rounded=True, tile=16)._engine._program
    parameters, small = program._parameters, program._operands
    top, (height, width) = 2**31 // 16 + 5, small[0].shape
    # The two sides overlap in one allocation, with the right one `height` rows further on.
    large = torch.empty((top + 2 * height, width), dtype=torch.half, device=program.device)
    large[top:] = torch.vstack(small)
    out = to(program.device, np.zeros((16, 16), np.float32))
    formula = Formula([kernel._express(as_rows(x, "x"))])
    source = print_module(
        formula, [PairMethod("on_tensor_cores", 16, 16)], 32, TileShape(16, 16, 4, 1), 0
    )
    values = code_cache.load(source).values[(1,)]
    values(
        out, top, top + 16, top, top + 16, parameters, large, large[height:], enable_fp_fusion=True
    )
    np.testing.assert_allclose(out.cpu().numpy(), kernel(x), atol=2e-3)


@pytest.mark.usefixtures("hardware")
def test_a_large_job_matches_the_processor_and_repeats_exactly():
    x, edges = points(30_011, 10), np.r_[0:30_011:9001, 30_011]
    expression = Ladder(1.4, 8).express(x)
    expected = Gram(expression, slice(0, len(x)), backend="numba").bin_sums(edges)
    for options, error in (
        ({}, 1e-10),
        ({"rough": True}, 1e-4),
        ({"rough": True, "rounded": True}, 2e-3),
    ):
        operator = Gram(expression, slice(0, len(x)), backend="triton", **options)
        np.testing.assert_allclose(found := operator.bin_sums(edges), expected, rtol=error)
        np.testing.assert_array_equal(found, operator.bin_sums(edges))
