import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from support import shared

import gramless as gl
from examples import aerosol
from gramless.bags import BagGaussian
from gramless.kernels import Gaussian
from gramless.models.bags import estimators


def shapes(count, seed=0):
    """Every bag has mean 0 and variance 1. The label is how far apart its two humps are."""
    rng = np.random.default_rng(seed)
    gaps = rng.uniform(0, 0.98, count)
    signs = (rng.choice([-1, 1], (rng.integers(80, 120), 1)) for _ in gaps)
    return [
        rng.normal(gap * s, (1 - gap**2) ** 0.5) for gap, s in zip(gaps, signs, strict=True)
    ], gaps


@pytest.mark.parametrize("most_exact", [10**6, 100])
def test_the_shape_of_a_bag_is_learnt_with_intervals(most_exact, monkeypatch, tmp_path):
    monkeypatch.setattr(estimators, "MOST_EXACT_ROWS", most_exact)
    (bags, gaps), (new, truth) = shapes(80), shapes(150, seed=1)
    model = gl.DistributionRegressor().fit(
        [1e4 * bag for bag in bags], np.c_[gaps**4, -5 * gaps**4]
    )
    mean, spread = model.predict(new := [1e4 * bag for bag in new], return_std=True)
    assert np.std(mean[:, 0] - truth**4) < 0.6 * np.std(truth**4)
    assert 0.88 < np.mean(np.abs(mean[:, 1] + 5 * truth**4) < 1.96 * spread[:, 1]) < 0.995
    model.save(tmp_path / "model")
    for copy in (
        gl.DistributionRegressor.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_allclose(copy.predict(new[:1], True), (mean[:1], spread[:1]), rtol=1e-6)
    with pytest.raises(gl.InputError, match="holds a DistributionRegressor"):
        gl.GaussianProcess.load(tmp_path / "model")


def test_bags_of_one_row_are_plain_regression():
    x = np.random.default_rng(0).uniform(-2, 2, (120, 1, 1))
    model = gl.DistributionRegressor().fit(x[:80], np.sin(2 * x[:80, 0, 0]))
    np.testing.assert_allclose(model.predict(x[80:]), np.sin(2 * x[80:, 0, 0]), atol=0.05)


def test_bags_may_be_mixed_frames():
    rng = np.random.default_rng(0)
    shares = rng.random(90)
    bags = [
        pd.DataFrame(
            {"age": rng.choice([9, 10, np.nan], 60), "sex": np.where(rng.random(60) < p, "f", "m")}
        )
        for p in shares
    ]
    model = gl.DistributionRegressor().fit(bags[:60], shares[:60])
    assert model.score((bag.iloc[:, ::-1] for bag in bags[60:]), shares[60:]) > 0.85


def test_three_classes_and_their_probabilities():
    rng, names = np.random.default_rng(0), np.array(["calm", "usual", "wild"])
    codes = rng.integers(3, size=300)
    bags = [rng.normal(0, 1.5**code, 25 + k % 5) for k, code in enumerate(codes)]
    model = gl.DistributionClassifier().fit(bags[:120], names[codes[:120]])
    chances, right = (
        model.predict_proba(bags[120:]),
        model.predict(bags[120:]) == names[codes[120:]],
    )
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert right.mean() > 0.75
    assert chances.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.08)


def test_a_grid_search_reaches_the_kernel_on_the_rows():
    bags, gaps = shapes(45)
    model, name = gl.DistributionClassifier(BagGaussian(Gaussian(1.0))), "kernel__base__bandwidth"
    search = GridSearchCV(model, {name: [1e3, 0.3]}, cv=3).fit(bags, gaps > 0.7)
    assert search.best_params_ == {name: 0.3}


def test_one_telling_row_is_not_drowned_by_copies_of_others():
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    clumps = rng.normal(size=(120, 3, 4))
    bags = [
        np.r_[
            np.repeat(three, rng.integers(1, 25, 3), axis=0), rng.normal(2.5 * label, 0.5, (1, 4))
        ]
        for three, label in zip(clumps, labels, strict=True)
    ]
    assert (
        gl.DistributionClassifier().fit(bags[:40], labels[:40]).score(bags[40:], labels[40:]) > 0.95
    )


@pytest.mark.slow
def test_musk():
    groups = [rows for _, rows in pd.read_csv(shared("musk1.csv")).groupby("bag")]
    groups = [groups[k] for k in np.random.default_rng(0).permutation(len(groups))]
    bags, labels = [g.iloc[:, 2:].to_numpy() for g in groups], [g.label.iloc[0] for g in groups]
    assert cross_val_score(gl.DistributionClassifier(), bags, labels).mean() > 0.8


@pytest.mark.slow
def test_the_aerosol_example_on_its_simulation():
    error, baseline, covered = aerosol.retrieve(aerosol.simulation(250, 30))
    assert error < 0.7 * baseline
    assert covered > 0.8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.fit(pd.DataFrame({"a": [1, 2]}), [1, 2]), "groupby"),
        (lambda m: m.fit([], []), "no bags"),
        (lambda m: m.fit(shapes(9)[0], [1, 2]), "9 rows, and y has 2"),
        (lambda m: m.fit(*shapes(9)).predict([np.ones((3, 2))]), "2 column"),
        (lambda m: gl.DistributionClassifier().fit(shapes(3)[0], [1, 1, 1]), "two or more"),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises(gl.InputError, match=message):
        call(gl.DistributionRegressor())
