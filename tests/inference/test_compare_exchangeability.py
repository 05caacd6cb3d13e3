"""Nothing in `compare` depends on which labelling is the observed one, so its level is exact.

The rows are dealt into two new tables, as one of the permutations says. With the same bins, each
statistic of those tables must equal that permutation's statistic of the original tables.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import customers

import gramless as gl
from gramless.inference.compare.families import battery
from gramless.inference.compare.families.base import FamilyEvidence
from gramless.inference.compare.families.margins import MarginFamily
from gramless.resampling import permutation, two_samples

M, N = 170, 130
SETTINGS = {
    "exact": {},
    "landmarks": {"exact": False},
    "streamed": {"exact": False, "whole": False},
}


def table(rng, rows, shift):
    """Columns for every family. The shift makes a fit to one table unlike a fit to the other."""
    words = [rng.zipf(1.5, 8) + 3 * shift for _ in range(rows)]
    found = customers(rng, rows)
    return found.assign(
        age=found.age + 9 * shift,
        note=[" ".join(f"w{k}" for k in some) for some in words],
        vector=list(rng.normal(shift, 1 + shift, (rows, 20))),
    )


def statistics(rows, design, families, setting):
    """Every statistic under every labelling, by family, for tables split as `design` observes."""
    found = {}

    def watched(family):
        class Watched(family):
            def __init__(self, context):
                super().__init__(context._replace(**setting))

            def examine(self, tally, contrast):
                evidence = super().examine(tally, contrast)
                found[family] = dict(evidence.of_table) | {
                    (place, way): signal
                    for place, signals in evidence.of_columns.items()
                    for way, signal in signals.items()
                }
                return evidence

        return Watched

    first, second = (np.sort(design.order[design.observed == side]) for side in (False, True))
    moved_to = np.argsort(np.r_[first, second])
    plan = two_samples.Sampling(replace(design, order=moved_to[design.order]), np.arange(M + N), [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(two_samples, "plan", lambda *_: plan)
        patch.setattr(battery, "FAMILIES", list(map(watched, families)))
        result = gl.compare(*(rows.iloc[s].reset_index(drop=True) for s in (first, second)), rng=0)
    return found | {battery.Battery: {"all": np.r_[result.statistic, result.null_distribution]}}


def both_ways(families, setting):
    """The statistics of the tables and of relabelled tables, with the labellings in one order."""
    rng = np.random.default_rng(0)
    rows = pd.concat([table(rng, M, 0), table(rng, N, 1)], ignore_index=True)
    design = permutation.of_rows(M, N, permutation.BINS, 199, rng)
    swap = np.r_[1, 0, 2:200]
    original = statistics(rows, design, families, setting)
    relabelled = statistics(rows, replace(design, labels=design.labels[swap]), families, setting)
    return original, {
        family: {way: signal[swap] for way, signal in signals.items()}
        for family, signals in relabelled.items()
    }


def assert_same(original, relabelled):
    assert original.keys() == relabelled.keys()
    assert any(np.ptp(signal) > 0 for signal in original.values())
    for way, signal in original.items():
        np.testing.assert_allclose(relabelled[way], signal, rtol=1e-4, atol=1e-4, err_msg=str(way))


@pytest.fixture(scope="module", params=SETTINGS.values(), ids=SETTINGS)
def found(request):
    return both_ways(battery.FAMILIES, request.param)


@pytest.mark.parametrize("family", [*battery.FAMILIES, battery.Battery], ids=lambda f: f.__name__)
def test_relabelled_tables_give_the_permuted_statistics(found, family):
    original, relabelled = found
    assert family in original, "Add a column that this family applies to."
    assert_same(original[family], relabelled[family])


def test_a_family_that_peeks_at_the_labels_is_caught():
    class Peeking(MarginFamily):
        """It looks for a change only in the direction in which the observed tables differ."""

        def examine(self, tally, contrast):
            z = contrast.z(tally(self.probes[1])["counts"])
            honest = super().examine(tally, contrast)
            return FamilyEvidence({"all location": z @ z[0]}, honest.of_columns)

    original, relabelled = both_ways([Peeking], {})
    with pytest.raises(AssertionError, match="all location"):
        assert_same(original[Peeking], relabelled[Peeking])
