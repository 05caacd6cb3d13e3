"""A period gets one verdict whole or in pieces, and is only replaced by its own rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gramless as gl
from gramless.inference.history import intake
from gramless.sources import entrance
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset

ROWS, DAYS = 200, 30
CITIES = np.array([f"city {k}" for k in range(12)])
WORDS = np.array([f"{a}{b}ing" for a in "bcdfgh" for b in "aeiou"])


def orders(days, first=0, seed=0):
    """Each kind of relation has a pair of columns, and one column follows the time of day."""
    rng, rows = np.random.default_rng([seed, first]), days * ROWS
    seconds = np.arange(first, first + days).repeat(ROWS) * 86_400 + rng.integers(86_400, size=rows)
    seconds.sort()
    city, items, heat = rng.integers(12, size=rows), rng.integers(1, 7, rows), rng.normal(size=rows)
    price = rng.lognormal(3, 0.5, rows).round(2)
    return pd.DataFrame(
        {
            "time": np.datetime64("2026-01-05", "s") + seconds,
            "order_id": 10_000 + first * ROWS + np.arange(rows),
            "city": CITIES[city],
            "country": np.array(["de", "fr", "it"])[city % 3],
            "fee": (city * 7 % 12 + rng.normal(0, 1, rows)).round(2),
            "items": items,
            "price": np.where(rng.random(rows) < 0.04, np.nan, price),
            "total": (price * items).round(2),
            "heat": heat.round(3),
            "power": (heat**2 + rng.normal(0, 0.1, rows)).round(3),
            "queue": (seconds % 86_400 / 3600 + rng.normal(0, 1, rows)).round(1),
            "note": list(map(" ".join, rng.choice(WORDS, (rows, 4)))),
        }
    )


def given(state, *pieces, replace=False):
    """Return the state with the pieces in it, one after another, and the notices of the last."""
    notices = []
    for piece in pieces:
        source = entrance.open_source(piece, "table", ReadOptions.each(1)[0], "auto")
        state, notices = intake.with_rows(state, source, [], replace)
    return state, " ".join(notices)


def last(state):
    return state.entries[max(state.entries)].summary


def hourly(day):
    return [rows for _, rows in day.groupby(day.time.dt.hour)]


def halves(day):
    return [day[: len(day) // 2], day[len(day) // 2 :]]


def verdict(state, pieces):
    found = gl.History(given(state, *pieces[:-1])[0]).update(pieces[-1]).periods[-1]
    return found.rows, found.unusual, found.columns


def shuffled(day, name):
    return day.assign(**{name: np.random.default_rng(1).permutation(day[name])})


@pytest.fixture(scope="module")
def past():
    return gl.history(orders(DAYS), "time")._state


@pytest.fixture(scope="module")
def day():
    return orders(1, DAYS)


@pytest.mark.parametrize(
    ("name", "relatives", "cut"),
    [
        ("total", {"price", "items"}, halves),
        ("total", {"price", "items"}, hourly),
        ("country", {"city"}, hourly),
        ("fee", {"city"}, halves),
        ("power", {"heat"}, halves),
    ],
)
def test_a_broken_join_alarms_in_pieces(past, day, name, relatives, cut):
    rows, unusual, columns = verdict(past, cut(shuffled(day, name)))
    assert (rows, unusual) == (ROWS, True)
    assert columns[0] in {name, *relatives}


def test_healthy_pieces_are_quiet_and_give_the_figures_of_the_whole(past, day):
    whole, state = last(given(past, day)[0]), given(past, *hourly(day)[:-1])[0]
    assert verdict(state, hourly(day)[-1:]) == (ROWS, False, [])
    pieced = last(given(state, hourly(day)[-1])[0])
    for name, details in whole.details.items():
        own = pieced.details[name]
        assert (own.role, own.hashes) == (details.role, details.hashes)
        assert own.words == (details.words and pytest.approx(details.words))
        # A number that has too few rows to be named has no known place among its neighbours.
        assert own.peaks == pytest.approx(details.peaks, abs=1 / ROWS)
        assert pieced.totals.columns[name].common == pytest.approx(
            whole.totals.columns[name].common
        )
    (exact,), (found,) = whole.relations, pieced.relations
    assert found.names == exact.names
    np.testing.assert_allclose(found.unexplained[0], exact.unexplained[0], rtol=1e-4)
    np.testing.assert_allclose(found.lone_missing, exact.lone_missing, atol=1e-6)
    assert np.nanmax(np.abs(found.correlations - exact.correlations)) < 0.02
    assert np.nanmean(np.abs(found.gaps - exact.gaps)) < 0.07
    assert np.isfinite(found.gaps).mean() > 0.8 * np.isfinite(exact.gaps).mean()
    assert set(found.segments) <= set(exact.segments)
    places = [exact.segments.index(one) for one in found.segments]
    assert len(places) > 0.9 * len(exact.segments)
    assert np.nanmax(np.abs(found.in_segments - exact.in_segments[:, places])[1:]) < 0.1


def test_a_table_whose_days_all_come_in_halves_is_judged_on_its_relations(tmp_path):
    """Files of local days, with times in UTC, each hold the end of one day and the next's start."""
    table = orders(27)[["time", "items", "price", "total"]]
    table = pd.concat([table[:-ROWS], shuffled(table[-ROWS:], "total")])
    files = [rows for _, rows in table.groupby((table.time + pd.Timedelta("12h")).dt.date)]
    state = given(gl.history(pd.concat(files[:2]), "time")._state, *files[2:-1])[0]
    gl.History(state).save(tmp_path / "state")
    found = gl.History.load(tmp_path / "state").update(files[-1])
    assert [bool(one.unusual) for one in found.periods[-6:]] == [False] * 5 + [True]


@pytest.mark.parametrize("kind", [int, str])
def test_a_join_on_a_key_of_many_values_is_followed_in_pieces(kind):
    table = orders(25)[["time", "heat"]]
    products = np.random.default_rng(0).integers(60, size=len(table))
    table["product_id"] = products if kind is int else [f"p{k}" for k in products]
    table["aisle"] = CITIES[products * 37 % 61 % 12]
    state, day = gl.history(table[:-ROWS], "time")._state, table[-ROWS:]
    assert [verdict(state, halves(one))[1] for one in (day, shuffled(day, "aisle"))] == [
        False,
        True,
    ]


@pytest.mark.parametrize("dates_only", [False, True])
@pytest.mark.parametrize("whole_rows", [False, True])
def test_repeats_across_pieces_are_seen(past, day, dates_only, whole_rows):
    day = day.assign(time=day.time.dt.normalize()) if dates_only else day
    first, second = halves(day)
    if whole_rows:
        second = pd.concat([second, first[::3]])
    else:
        second = second.assign(order_id=np.r_[first.order_id[:40], second.order_id[40:]])
    pieced, whole = (
        last(given(past, *parts)[0]) for parts in ([first, second], [pd.concat([first, second])])
    )
    assert (pieced.totals.rows, pieced.repeated) == pytest.approx(
        (whole.totals.rows, whole.repeated)
    )
    assert pieced.totals.columns["order_id"].distinct.counts.max() == 2


def copy_with_new_keys(day):
    return day.assign(order_id=day.order_id + 10**6)


DELIVERIES = {
    "corrected": (lambda day: day.assign(total=100 * day.total), lambda day: day, ROWS),
    "corrected, with late rows": (lambda day: day[::2].assign(fee=0), lambda day: day, ROWS),
    "half a day corrected": (lambda day: day[:100].assign(fee=0), lambda day: day[:100], 100),
    "without its repeats": (lambda day: pd.concat([day, day[:50]]), lambda day: day, ROWS),
    "other rows": (lambda day: day, lambda _: copy_with_new_keys(orders(1, DAYS, 5)), 2 * ROWS),
    "the other half": (lambda day: day[::2], lambda day: day[1::2], ROWS),
}


@pytest.mark.parametrize("dates_only", [False, True])
@pytest.mark.parametrize("has_key", [False, True])
@pytest.mark.parametrize("case", DELIVERIES)
def test_rows_replace_a_period_only_if_they_are_its_own(past, day, case, has_key, dates_only):
    *makers, rows = DELIVERIES[case]
    pieces = [make(day).drop(columns=["note"] + ["order_id"] * (not has_key)) for make in makers]
    pieces = [one.assign(time=one.time.dt.normalize()) if dates_only else one for one in pieces]
    state = given(past, *pieces)[0]
    assert last(state).totals.rows == rows
    assert given(state, pieces[-1])[0].entries.volumes == state.entries.volumes


def test_rows_with_new_keys_are_added_unless_they_are_said_to_replace(past, day):
    state = given(past, day)[0]
    added, notices = given(state, copy_with_new_keys(day))
    assert (last(added).totals.rows, "with `replace`" in notices) == (2 * ROWS, True)
    assert last(given(added, day[:70], replace=True)[0]).totals.rows == 70


def test_the_readings_of_another_gauge_at_the_same_times_are_added():
    rng = np.random.default_rng(0)
    hours = np.datetime64("2026-01-05", "s") + 3600 * np.arange(24 * 6).repeat(2)
    table = pd.DataFrame({"time": hours, "gauge": ["a", "b"] * 144, "level": rng.random(288)})
    state = gl.history(table[:-48], "time")._state
    state = given(state, table[-48::2], table[-47::2])[0]
    assert last(state).totals.rows == 48
    assert last(given(state, table[-48:].assign(level=rng.random(48)))[0]).totals.rows == 48


def test_a_single_reading_is_corrected():
    table = pd.DataFrame({"time": pd.date_range("2026-01-05", periods=9), "level": range(9)})
    state = given(gl.history(table, "time")._state, table[-1:].assign(level=3.5))[0]
    assert last(state).totals.columns["level"].numbers.ends == [3.5, 3.5]


def test_only_the_last_few_periods_keep_sums_for_later_pieces(past, day):
    assert len(past.recent) == 4
    late = orders(1, 3, seed=5)[:100].pipe(copy_with_new_keys)
    state, notices = given(past, late)
    assert "aren't checked" in notices
    assert state.entries[min(state.entries) + 3].summary.relations == []
    assert "aren't checked" not in given(past, *halves(day))[1]


def test_an_excerpt_that_is_read_again_changes_only_what_is_new():
    def excerpt(table):
        source = entrance.open_source(table, "table", ReadOptions.each(1)[0], "auto")
        return replace(Dataset.of(source), is_excerpt=True)

    table, state = orders(4), gl.history(orders(4)[:ROWS], "time")._state
    state = intake.with_rows(state, excerpt(table[:-9]), ["orders"], True)[0]
    found, notices = intake.with_rows(state, excerpt(table[-2 * ROWS :]), ["orders"], True)
    changed = found.entries.changed_since(state.entries)
    assert (changed, notices, last(found).totals.rows) == ({max(state.entries)}, [], ROWS)
    assert [one.source for one in found.entries.index] == [["orders"]] * 4


def test_the_sums_hold_nothing_of_a_value_that_has_one_row(past, day):
    lone = day[(day.city != "city 3") | (day.city == "city 3").cumsum().eq(1)]
    state = given(past, lone)[0]
    (moments,) = state.recent[str(max(state.entries))].value[0].moments
    rows = moments._square()[moments._levels(moments.names.index("city"))]
    assert sorted(rows[:, 0]) == [0, *sorted(lone.city.value_counts())[1:]]
    assert not rows[rows[:, 0] == 0].any()


def test_pieces_are_thinned_to_the_given_mix_and_keep_their_relations():
    table = orders(25)[["time", "country", "items", "price", "total"]]
    state = gl.history(table[:-ROWS], "time", given="country")._state
    assert verdict(state, halves(shuffled(table[-ROWS:], "total")))[1]
