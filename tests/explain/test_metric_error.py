"""The standard error of a metric, beside the jackknife over its bins."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score

from gramless.explain.impact.estimates import BINS, MeanSums
from gramless.explain.impact.scorer import ModelScorer
from gramless.sources import entrance


@pytest.mark.parametrize(
    ("metric", "reference", "within"),
    [("mae", mean_absolute_error, 1e-9), ("auc", roc_auc_score, 0.02)],
)
def test_the_error_is_that_of_the_jackknife(metric, reference, within):
    rng, bins = np.random.default_rng(0), np.arange(20 * BINS) % BINS
    guess = rng.random(len(bins))
    y = 1.0 * (rng.random(len(bins)) < guess)
    table = entrance.read(pd.DataFrame({"y": y, "guess": guess}), "rows")
    scorer = ModelScorer.fit([table], ("y", "guess", metric), ())
    found = MeanSums.of(scorer, *scorer.read(table), bins).metric(scorer)
    without = [reference(y[bins != k], guess[bins != k]) for k in range(BINS)]
    assert found.value == pytest.approx(reference(y, guess))
    assert found.error == pytest.approx(np.sqrt(BINS - 1) * np.std(without), rel=within)
