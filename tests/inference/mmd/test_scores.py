import numpy as np
import pytest
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.preprocessing import normalize

import gramless as gl


def unbiased(kernel, x, y):
    within = (kernel(v, v)[~np.eye(len(v), dtype=bool)].mean() for v in (x, y))
    return sum(within) - 2 * kernel(x, y).mean()


def test_the_scores_match_their_definitions():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(700, 20)), rng.normal(0.2, size=(300, 20))
    assert gl.kid(x, y).value == pytest.approx(unbiased(polynomial_kernel, x, y), rel=1e-10)
    expected = unbiased(lambda u, v: rbf_kernel(u, v, gamma=1 / 200), normalize(x), normalize(y))
    assert gl.cmmd(x, y).value == pytest.approx(1000 * expected, rel=1e-8)


@pytest.mark.parametrize("score", [gl.kid, gl.cmmd])
@pytest.mark.parametrize("shift", [0, 0.1, 0.5])
@pytest.mark.usefixtures("one_thread")
def test_the_standard_error_is_the_spread_over_new_samples(score, shift):
    rng = np.random.default_rng(0)
    draws = ((rng.gamma(2, size=(90, 24)), rng.gamma(2 + shift, size=(60, 24))) for _ in range(300))
    found = [score(x - 1, y - 1) for x, y in draws]
    claimed = np.sqrt(np.mean([each.standard_error**2 for each in found]))
    assert claimed / np.std([each.value for each in found]) == pytest.approx(1.05, abs=0.25)


@pytest.mark.parametrize(
    ("generated", "message"),
    [
        (np.ones((9, 2)), "real has 3 column.* generated has 2"),
        (np.ones((3, 3)), "generated needs at least 4"),
        (np.tri(5, 3, -1), "Row 0 of generated is all zeros"),
        (np.full((5, 3), np.nan), "generated has nan in row 0"),
    ],
)
def test_bad_embeddings_are_named(generated, message):
    with pytest.raises(gl.InputError, match=message):
        gl.cmmd(np.ones((9, 3)), generated)
