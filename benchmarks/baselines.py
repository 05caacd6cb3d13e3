"""The usual ways to compare two data frames. Each returns a p-value, or ranks the columns."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import train_test_split

import gramless as gl
from gramless.kernels import Gaussian


def per_column(before, after, rng):
    """Kolmogorov-Smirnov or chi-squared, and Fisher's test of the missing rate, with Bonferroni."""
    pvalues = [pvalue for pvalue, _ in _of_each_column(before, after)]
    return min(1, len(pvalues) * min(pvalues))


def ranked_by_column(before, after, rng):
    return list(dict.fromkeys(name for _, name in sorted(_of_each_column(before, after))))


def _of_each_column(before, after):
    for name in before:
        x, y = before[name].dropna(), after[name].dropna()
        if len(x) < len(before) or len(y) < len(after):
            table = [[len(x), len(before) - len(x)], [len(y), len(after) - len(y)]]
            yield stats.fisher_exact(table).pvalue, name
        if pd.api.types.is_numeric_dtype(x):
            yield stats.ks_2samp(x, y, method="asymp").pvalue, name
        else:
            counts = pd.concat([x.value_counts(), y.value_counts()], axis=1).fillna(0)
            yield stats.chi2_contingency(counts).pvalue, name


def boosted_trees(before, after, rng):
    """A classifier learns on half of the rows, and its scores on the rest get a rank-sum test."""
    model, test, labels = _classifier(before, after, rng)
    scores = model.decision_function(test)
    return stats.mannwhitneyu(scores[labels], scores[~labels], alternative="greater").pvalue


def ranked_by_trees(before, after, rng):
    """The columns by their permutation importance to that classifier, on the other half."""
    model, test, labels = _classifier(before, after, rng)
    found = permutation_importance(
        model, test, labels, scoring="roc_auc", n_repeats=3, random_state=0
    )
    return list(test.columns[np.argsort(-found.importances_mean)])


def _classifier(before, after, rng):
    rows = pd.concat([before, after], ignore_index=True)
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    labels = np.arange(len(rows)) >= len(before)
    seed = rng.integers(2**31)
    train, test, y_train, y_test = train_test_split(
        rows, labels, test_size=0.5, stratify=labels, random_state=seed
    )
    return HistGradientBoostingClassifier(random_state=seed).fit(train, y_train), test, y_test


def median_mmd(before, after, rng):
    """One Gaussian kernel at the median distance, on standardised and one-hot columns."""
    rows = pd.concat([before, after], ignore_index=True)
    numbers = rows.select_dtypes("number")
    rows[numbers.columns] = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    points = pd.get_dummies(rows).to_numpy(float)
    return gl.mmd_test(points[: len(before)], points[len(before) :], Gaussian(), rng=rng).pvalue
