"""A relation is found in a table of any width, whatever its columns are called."""

import numpy as np
import pandas as pd
import pytest

import gramless as gl
from gramless.inference.history.summaries.panels import WIDTH

ROWS = 80


def wide(columns, days):
    """The related columns lie far apart, both by name and by place."""
    rng, rows = np.random.default_rng(0), days * ROWS
    price, heat, city = rng.lognormal(size=rows), rng.normal(size=rows), rng.integers(8, size=rows)
    return pd.DataFrame(
        {
            "time": np.datetime64("2026-01-05") + np.arange(days).repeat(ROWS),
            "a_price": price,
            "b_heat": heat,
            "c_city": np.array(list("stuvwxyz"))[city],
            **{f"m_{k:03}": rng.normal(size=rows) for k in range(columns - 6)},
            "x_country": np.array(list("abcd"))[city % 4],
            "y_power": heat**2 + rng.normal(0, 0.05, rows),
            "z_total": 3 * price + rng.normal(0, 0.1, rows),
        }
    )


def panels(history):
    entries = history._state.entries
    return {one.panel: set(one.names) for one in entries[max(entries)].summary.relations}


def together(history, *names):
    return any(own >= set(names) for own in panels(history).values())


def test_a_shuffled_column_is_found_under_any_name():
    table = wide(40, 26)
    table.loc[len(table) - ROWS :, "z_total"] = table.z_total[-ROWS:].to_numpy()[::-1]
    *earlier, last = gl.history(table, "time").periods
    assert not any(one.unusual for one in earlier)
    assert (last.unusual, last.columns[0] in ("z_total", "a_price")) == (True, True)


def test_related_columns_share_a_panel_and_the_panels_grow_only_in_number():
    table = wide(300, 3)
    table.loc[: ROWS - 1, "z_total"] = table.z_total[:ROWS].to_numpy()[::-1]  # A broken start.
    found = gl.history(table, "time")
    for pair in ("a_price", "z_total"), ("b_heat", "y_power"), ("c_city", "x_country"):
        assert together(found, *pair)
    sizes = list(map(len, panels(found).values()))
    assert (sum(sizes), max(sizes), len(sizes) <= 11) == (300, WIDTH, True)


@pytest.mark.parametrize("columns", [WIDTH, 70])
def test_a_column_that_comes_goes_or_is_renamed_moves_no_other(columns):
    table = wide(columns, 7)
    found = gl.history(table[:-ROWS], "time")
    before = panels(found)
    day = table[-ROWS:].drop(columns="m_001").rename(columns={"z_total": "aa_total"})
    found.update(day.assign(aa_noise=np.arange(ROWS) * 37 % 71 / 7, zz_heat=-day.b_heat))
    old, new = {"m_001", "z_total"}, {"aa_total", "aa_noise", "zz_heat"}
    assert {k: own - new for k, own in panels(found).items() if own - new} == {
        k: own - old for k, own in before.items()
    }
    assert together(found, "a_price", "aa_total")
    assert together(found, "b_heat", "zz_heat")


def test_the_panels_are_the_same_night_by_night_and_on_one_thread(tmp_path, monkeypatch):
    table = wide(40, 8)
    expected = gl.history(table, "time")._state
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    gl.history(table[: 2 * ROWS], "time").save(tmp_path / "state")
    found = gl.History.load(tmp_path / "state").update(table[2 * ROWS :])._state
    for period, entry in expected.entries.items():
        for a, b in zip(
            entry.summary.relations, found.entries[period].summary.relations, strict=True
        ):
            assert (a.panel, a.names, a.crowd) == (b.panel, b.names, b.crowd)
            np.testing.assert_array_equal(a.unexplained, b.unexplained)
