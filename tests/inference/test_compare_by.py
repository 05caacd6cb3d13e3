"""The tests of a table's groups share one fit and one pass over its rows."""

import numpy as np
import pandas as pd
import pytest
from support import assert_levels

import gramless as gl
from gramless.features.bins import Bins
from gramless.inference.compare import screen, whole_table
from gramless.inference.compare.families import whole_rows
from gramless.inference.compare.families.battery import Battery


@pytest.fixture(autouse=True)
def small_tables_count_as_large(monkeypatch):
    monkeypatch.setattr(whole_rows, "MOST_EXACT_ROWS", 100)


def shops(rng, rows, count):
    x = rng.normal(size=rows)
    y = np.where(rng.random(rows) < 0.01, np.nan, x + rng.normal(size=rows)).round(1)
    kinds = rng.choice(list("abc"), rows)
    return pd.DataFrame({"x": x, "y": y, "kind": kinds, "shop": np.arange(rows) % count})


def test_the_sums_are_those_of_a_pass_over_all_rows(monkeypatch):
    tallies, examine = [], Battery.examine

    def noting(battery, tally, design):
        tallies.append(({probe: tally(probe) for probe in battery.probes}, design))
        return examine(battery, tally, design)

    monkeypatch.setattr(Battery, "examine", noting)
    monkeypatch.setattr(screen, "_FEWEST_OF_THE_REST", 10**9)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    found = gl.compare_by(shops(np.random.default_rng(0), 6000, 12), "shop", rng=0)
    assert len({probe for own, _ in tallies for probe in own}) == len(tallies[0][0])
    for (own, design), result in zip(tallies, found.groups.values(), strict=True):
        for probe, tally in own.items():
            for name, truth in probe.tally(result._explanation.columns, Bins(design.edges)).items():
                np.testing.assert_allclose(tally[name], truth, rtol=1e-3, atol=0.02, err_msg=name)


def test_the_group_that_differs_is_found_whatever_the_threads(monkeypatch):
    table = shops(np.random.default_rng(0), 3000, 10)
    table.loc[table.shop == 4, "y"] *= -1
    results = []
    for threads in "1", "4":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        results.append(gl.compare_by(table, "shop", rng=0).groups)
    assert results[0]["4"].reject
    assert results[0]["4"].changed_pairs[0].columns == ("x", "y")
    for name, result in results[0].items():
        np.testing.assert_array_equal(result.null_distribution, results[1][name].null_distribution)


def test_rows_that_the_fit_does_not_know_get_a_test_of_their_own(monkeypatch):
    table = shops(np.random.default_rng(0), 900, 3)
    monkeypatch.setattr(whole_table, "_has_the_fitted_counts", lambda _: False)
    rest, own = (table[(table.shop == 1) == side].drop(columns="shop") for side in (False, True))
    alone = gl.compare(rest, own, 0.05 / 3, 0)
    assert gl.compare_by(table, "shop", rng=0).groups["1"].pvalue == alone.pvalue


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_false_alarms():
    rng = np.random.default_rng(0)
    found = [gl.compare_by(shops(rng, 800, 12), "shop", 0.6, rng) for _ in range(17)]
    assert_levels([one.pvalue for own in found for one in own.groups.values()], exact=False)


@pytest.mark.parametrize(("large", "shuffled"), [(1, True), (1, False), (25, True)])
def test_the_broken_groups_come_first_and_no_healthy_one_is_blamed(large, shuffled):
    rng = np.random.default_rng(0)
    sizes = np.where(np.isin(np.arange(12), [3, 7]), 100 * large, 100)
    table = shops(rng, sizes.sum(), 1).assign(shop=np.arange(12).repeat(sizes))
    table.loc[table.shop.isin([3, 7]), "x"] += 100
    table.loc[(table.shop == 9) & (table.kind == "a"), "y"] = np.nan
    found = gl.compare_by(
        table.sample(frac=1, random_state=0) if shuffled else table, "shop", rng=0
    )
    assert {one.to_dict()["rows"]["before"] for one in found.groups.values()} == {800, 900}
    assert not any("ordered" in notice for notice in found.notices)
    assert [one.reject for one in found.groups.values()] == [True] * 3 + [False] * 9
    assert (sorted(list(found.groups)[:2]), list(found.groups)[2]) == (["3", "7"], "9")
    assert found.groups["9"].changed_columns == ["y"]
    assert str(found).startswith("3 of 12 groups differ")


def test_where_every_group_differs_each_meets_all_the_rest():
    table = shops(np.random.default_rng(0), 1200, 4)
    found = gl.compare_by(table.assign(x=table.x + 3 * table.shop), "shop", rng=0)
    assert [one.to_dict()["rows"]["before"] for one in found.groups.values()] == [900] * 4


def test_columns_that_only_say_which_group_a_row_is_in_are_set_aside():
    rng = np.random.default_rng(0)
    table = shops(rng, 2400, 8)
    table["clerk_id"] = 5 * table.shop + rng.integers(5, size=2400)
    table["town"] = np.array(list("aabbccdd"))[table.shop]
    table["currency"] = np.where(table.shop == 5, "USD", "EUR")
    found = gl.compare_by(table, "shop", rng=0)
    assert [name for name, one in found.groups.items() if one.reject] == ["5"]
    assert "has values of its own there: 'clerk_id', 'town'." in " ".join(found.notices)


@pytest.mark.parametrize(("second", "blamed"), [("y", ["0", "1"]), ("x", ["0", "1", "2", "3"])])
def test_half_of_the_groups_are_the_healthy_ones_unless_the_others_agree_too(second, blamed):
    table = shops(np.random.default_rng(0), 1200, 4)
    table.loc[table.shop == 0, "x"] += 100
    table.loc[table.shop == 1, second] += 100
    found = gl.compare_by(table, "shop", rng=0)
    assert sorted(name for name, one in found.groups.items() if one.reject) == blamed


@pytest.fixture(scope="module")
def chain():
    """Shops of unequal sizes. One has its x shifted, one a relation turned, and one copied rows."""
    rng, sizes = np.random.default_rng(1), [900, 700, 600, *range(100, 220, 10)]
    table = shops(rng, sum(sizes), 1).assign(shop=np.arange(len(sizes)).repeat(sizes))
    table.loc[table.shop == 4, "x"] += 3
    table.loc[table.shop == 5, "y"] *= -1
    copied, columns = table.index[table.shop == 6][:40], ["x", "y", "kind"]
    table.loc[copied, columns] = table.loc[:39, columns].set_axis(copied)
    return table.sample(frac=1, random_state=0)


def test_plainly_healthy_groups_meet_a_sample_of_the_rest_and_the_others_all_of_it(chain):
    found = gl.compare_by(chain, "shop", rng=0).groups
    sampled = {name for name, one in found.items() if one._tables[0].sampled_from}
    assert [name for name, one in found.items() if one.reject] == ["4", "5"]
    assert len(sampled) > 5
    assert sampled.isdisjoint(["0", "4", "5", "6"])
    assert found["6"].copied_share == pytest.approx(40 / 130, abs=0.05)
    healthy = chain[~chain.shop.isin([4, 5])]
    for name in sampled:
        rows = found[name].to_dict()["rows"]
        assert rows["after"] == (healthy.shop == int(name)).sum() == len(healthy) - rows["before"]
        assert found[name].pvalue > 0.1
        assert found[name].notices == []


def test_a_suspect_only_leaves_the_rest_if_a_test_bears_it_out(monkeypatch):
    monkeypatch.setattr(screen, "standing_out", lambda *_: [2])
    found = gl.compare_by(shops(np.random.default_rng(0), 400, 4), "shop", rng=0)
    assert [one.to_dict()["rows"]["before"] for one in found.groups.values()] == [300] * 4
    assert found.pvalue == min(1, 4 * min(one.pvalue for one in found.groups.values()))
