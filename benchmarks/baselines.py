"""The usual ways to compare two data frames. Each returns a p-value."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

import gramless as gl
from gramless.kernels import Gaussian


def per_column(before, after, rng):
    """Kolmogorov-Smirnov or chi-squared, and Fisher's test of the missing rate, with Bonferroni."""
    pvalues = []
    for name in before:
        x, y = before[name].dropna(), after[name].dropna()
        if len(x) < len(before) or len(y) < len(after):
            table = [[len(x), len(before) - len(x)], [len(y), len(after) - len(y)]]
            pvalues.append(stats.fisher_exact(table).pvalue)
        if pd.api.types.is_numeric_dtype(x):
            pvalues.append(stats.ks_2samp(x, y, method="asymp").pvalue)
        else:
            counts = pd.concat([x.value_counts(), y.value_counts()], axis=1).fillna(0)
            pvalues.append(stats.chi2_contingency(counts).pvalue)
    return min(1, len(pvalues) * min(pvalues))


def boosted_trees(before, after, rng):
    """A classifier learns on half of the rows, and its scores on the rest get a rank-sum test."""
    rows = pd.concat([before, after], ignore_index=True)
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    labels = np.arange(len(rows)) >= len(before)
    seed = rng.integers(2**31)
    train, test, y_train, y_test = train_test_split(
        rows, labels, test_size=0.5, stratify=labels, random_state=seed
    )
    model = HistGradientBoostingClassifier(random_state=seed).fit(train, y_train)
    scores = model.decision_function(test)
    return stats.mannwhitneyu(scores[y_test], scores[~y_test], alternative="greater").pvalue


def median_mmd(before, after, rng):
    """One Gaussian kernel at the median distance, on standardised and one-hot columns."""
    rows = pd.concat([before, after], ignore_index=True)
    numbers = rows.select_dtypes("number")
    rows[numbers.columns] = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    points = pd.get_dummies(rows).to_numpy(float)
    return gl.mmd_test(points[: len(before)], points[len(before) :], Gaussian(), rng=rng).pvalue
