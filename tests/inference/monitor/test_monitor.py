import copy
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from support import assert_rate, customers

import gramless as gl
from gramless.inference.monitor import api, loop, reading, state, wealth
from gramless.inference.monitor.reading import of_table
from gramless.sources.memory import from_memory


def table(rng, rows):
    """Every kind of column."""
    words = rng.choice(["fine", "late", "broken", "lovely", "cheap", "heavy"], (rows, 2))
    return customers(rng, rows).assign(
        review=[f"it was {a} and {b} on day {rng.integers(999)}" for a, b in words],
        vector=list(rng.normal(size=(rows, 5))),
    )


@pytest.fixture(scope="module")
def reference():
    return table(np.random.default_rng(0), 1500)


@pytest.fixture(scope="module")
def stream():
    rows = table(np.random.default_rng(1), 900)
    rows.loc[300:, "age"] += 25
    rows.loc[700:, "plan"] = "trial"
    return rows


def arrays(monitor):
    return vars(monitor._state.wealth)


@pytest.mark.parametrize(
    ("change", "columns", "reason"),
    [
        (lambda t: t.assign(age=t.age + 12), ["age"], "age"),
        (
            lambda t: t.assign(income=t.income.mask(t.age < 25)),
            ["income"],
            "income is more often missing",
        ),
        (lambda t: t.assign(spend=t.spend.mask(t.age < 25, -999)), ["spend"], "-999"),
        (
            lambda t: t.assign(plan=t.plan.mask(t.age < 25, "trial")),
            ["plan"],
            "plan is more often 'trial'",
        ),
        (lambda t: t.assign(review=t.review.str.replace("was", "ain't")), ["review"], "review"),
        (lambda t: t.assign(vector=t.vector + 1), ["vector"], "vector"),
    ],
)
def test_an_alarm_says_when_and_where(reference, change, columns, reason):
    rng, monitor = np.random.default_rng(2), gl.Monitor(reference, rng=0)
    assert not monitor.update(table(rng, 500)).alarm
    assert not monitor.alarm
    first = monitor.update(change(table(rng, 300))).alarms[0]
    assert (first.columns, monitor.alarm, monitor.rows) == (columns, True, 800)
    assert reason in first.reason
    assert 470 < first.began < min(530, first.row)


def test_a_broken_join_is_found(reference):
    rows = table(rng := np.random.default_rng(3), 200)
    found = gl.Monitor(reference, rng=0).update(rows.assign(spend=rng.permutation(rows.spend)))
    assert set(found.alarms[0].columns) <= {"income", "spend"}
    assert found.alarms[0].columns


def test_each_change_raises_one_alarm(reference, stream):
    alarms = gl.Monitor(reference, rng=0).update(stream).alarms
    assert [(alarm.row // 100, alarm.columns) for alarm in alarms] == [(3, ["age"]), (7, ["plan"])]


@pytest.fixture(scope="module")
def fresh(reference):
    return gl.Monitor(reference, rng=0)


@given(cuts=st.lists(st.integers(0, 900), max_size=5))
def test_neither_chunks_nor_restarts_change_a_bit(fresh, stream, tmp_path_factory, cuts):
    path = tmp_path_factory.mktemp("state") / "state"
    fresh.save(path)
    whole = gl.Monitor.load(path)
    whole.update(stream)
    for start, stop in pairwise([0, *sorted(cuts), 900]):
        monitor = gl.Monitor.load(path)
        monitor.update(stream[start:stop])
        monitor.save(path)
    assert monitor.alarms == whole.alarms
    np.testing.assert_equal(arrays(monitor), arrays(whole))


def test_single_rows_are_as_a_table(reference, stream):
    one, other = gl.Monitor(reference, rng=0), gl.Monitor(reference, rng=0)
    one.update(stream[:40])
    for k, (_, row) in enumerate(stream[:40].iterrows()):
        other.update(row if k % 2 else row.to_dict())
    np.testing.assert_equal(arrays(one), arrays(other))


@pytest.mark.parametrize("width", [1, 3, 40])
def test_arrays_and_their_rows(width):
    points = np.random.default_rng(0).normal(size=(400, width)).squeeze()
    monitor = gl.Monitor(points[:300], rng=0)
    assert [monitor.update(rows).rows for rows in (points[300], points[301:])] == [1, 100]
    assert not monitor.alarm
    assert monitor.update(points + 2).alarm


def test_a_few_rows_are_read_as_the_reference_was():
    rng = np.random.default_rng(0)
    spelt = [f"{kg:.3f} kg".replace(".", ",") for kg in rng.lognormal(0, 0.5, 500)]
    days = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(365, size=500), "D")
    rows = pd.DataFrame(
        {"day": days.strftime("%d/%m/%Y"), "weight": spelt, "code": rng.choice(["007", "012"], 500)}
    )
    monitor = gl.Monitor(rows[:300], rng=0, categorical="code", include="day")
    for row in rows[300:].astype({"code": int}).to_dict("records"):
        assert not monitor.update(row).alarm
    assert (
        "Row 201 has 'tbc' in column 'weight'" in monitor.update(row | {"weight": "tbc"}).notices[0]
    )


def test_the_compiled_bets_follow_their_formulas():
    """Against the definition, for every bet at once, with no lazy updates."""
    rng = np.random.default_rng(0)
    monitor = gl.Monitor(customers(rng, 300), run_length=10**6, rng=0)
    rows = customers(rng, 400)
    bets, start = monitor._state.bets, copy.deepcopy(monitor._state.wealth)
    scores, cells = bets.evaluate(of_table(from_memory(rows, "rows"), bets.margins.sources).columns)
    hits = np.zeros((len(rows), len(start.counts)))
    np.put_along_axis(hits, cells, 1, axis=1)
    assert not monitor.update(rows).alarm

    def played(values, totals, stakes):
        means = (totals + values.cumsum(axis=0)) / (start.seen + np.arange(1, 401))[:, None]
        held = area = np.zeros((len(stakes), values.shape[1]))
        for ratio in values / np.maximum(means, 1e-9):
            area = area * (held >= 1)
            held = np.maximum(held, 1) * (1 - stakes[:, None] + stakes[:, None] * ratio)
            area = area + held / 2e6
        return held, area

    both = (
        np.c_[scores, 255 - scores].astype(float),
        np.r_[start.totals, 255 * start.seen - start.totals],
    )
    found = monitor._state.wealth
    for kept, expected in (
        (found.score_bets[:2], played(*both, wealth._STAKES.astype(float))),
        (
            np.moveaxis(found.cell_bets[cells[-1], :2], 0, 2),
            np.take(played(hits, start.counts, wealth._CELL_STAKES), cells[-1], 2),
        ),
    ):
        # A wealth of 1 to within rounding may restart a bet or not.
        assert np.isclose(kept, expected, rtol=1e-3, atol=0).mean() > 0.995
    assert sum(map(np.sum, bets.weights)) == pytest.approx(1)


def test_the_wealth_is_fair_over_all_orders_of_the_rows():
    values, total = [0.0, 1.0, 1.0, 3.0, 7.0, 2.0], []
    for order in permutations(values):
        monitor = wealth.Wealth(
            2,
            np.array([sum(order[:2])]),
            np.zeros((3, 4, 2), "f4"),
            *np.zeros((2, 1), int),
            np.zeros((1, 3, 4), "f4"),
        )
        tables = (
            wealth.ScoreBets(
                wealth._STAKES, np.zeros(2, "f4"), monitor.totals, *monitor.score_bets
            ),
            wealth.CellBets(
                wealth._CELL_STAKES,
                np.zeros(1),
                wealth._DECAYS,
                monitor.counts,
                monitor.lasts,
                monitor.cell_bets,
            ),
        )
        product = 1.0
        for value in order[2:]:
            monitor.score_bets[0] = 1
            monitor.play(tables, np.array([[value]], "u1"), np.zeros((1, 0), int), np.zeros(1))
            product = product * monitor.score_bets[0]
        total.append(product)
    np.testing.assert_allclose(np.mean(total, axis=0), 1, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_false_alarms_are_as_rare_as_promised_with_a_small_reference():
    def wait(rng, **setting):
        alarms = (
            gl.Monitor(customers(rng, 60), rng=rng, **setting).update(customers(rng, 2000)).alarms
        )
        return alarms[0].row if alarms else 2001

    streams = np.random.default_rng(0).spawn(200)
    waits = np.array([wait(rng, run_length=20) for rng in streams])
    assert (waits <= 2000).any()
    assert waits.mean() > 20
    assert_rate(waits <= 20, 0.5, exact=False)
    assert_rate([wait(rng, alpha=0.2) <= 2000 for rng in streams], 0.2, exact=False)


@given(st.lists(st.integers(-20, 20), min_size=1, max_size=8, unique=True))
def test_interpolation_is_numpys(some):
    knots, numbers = np.sort(some) / 2, np.r_[-12:12:0.375, np.array(some) / 2]
    padded = np.pad(knots, (0, 8 - len(knots)), "edge")[None]
    loop.interpolate(
        numbers[None], padded, np.cbrt(padded), 9.0, found := np.empty((len(numbers), 1))
    )
    np.testing.assert_allclose(
        found[:, 0], np.interp(numbers, knots, np.cbrt(knots), -9, 9), atol=1e-9
    )


def test_the_shares_of_alpha_add_up_to_it():
    assert 0.0498 < wealth.shares(0, 10**6, None, 0.05).sum() < 0.05


def test_the_state_does_not_grow(reference, tmp_path):
    monitor, sizes = gl.Monitor(reference[["age", "plan"]], rng=0), []
    for rows in 10, 50_000:
        monitor.update(customers(np.random.default_rng(5), rows))
        monitor.save(tmp_path / "state")
        sizes.append((tmp_path / "state").stat().st_size)
    assert sizes[1] < 1.01 * sizes[0]


@pytest.mark.parametrize(
    "column",
    [[1.5] * 90, [None] * 90, ["a"] * 90, [np.inf, -1e308, 1e308] * 30, [True, False, None] * 30],
)
def test_odd_columns_raise_no_alarm_until_they_change(column):
    for others in {}, {"other": np.random.default_rng(0).normal(size=90)}:
        monitor = gl.Monitor({"odd": column, **others}, rng=0)
        assert not monitor.update({"odd": column, **others}).alarm
        assert monitor.update({"odd": [7] * 90, **others}).alarms[0].columns == ["odd"]


def test_rows_that_are_refused_change_nothing(reference, stream):
    monitor = gl.Monitor(reference, rng=0)
    before = copy.deepcopy(arrays(monitor))
    with pytest.raises(gl.InputError, match=r"lacks column.*'age'"):
        monitor.update(stream.drop(columns="age"))
    with pytest.raises(gl.InputError, match="length 2, and the reference 5"):
        monitor.update(stream.assign(vector=[[1, 2]] * 900))
    np.testing.assert_equal(arrays(monitor), before)
    assert monitor.rows == 0


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (10, {}, "at least 30"),
        (50, {"alpha": 0.1, "run_length": 50}, "not both"),
        (50, {"run_length": 0}, "run_length"),
        (50, {"exclude": "0"}, "No column is left"),
    ],
)
def test_bad_requests_name_their_cause(rows, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.Monitor(np.ones(rows), **options)


def test_a_damaged_foreign_or_newer_file_is_refused(fresh, tmp_path, monkeypatch):
    fresh.save(path := tmp_path / "state")
    whole = path.read_bytes()
    middle = len(whole) // 2
    for content in (
        b"",
        b"age\n1\n",
        whole[:middle],
        whole[:middle] + b"\xff" * 300 + whole[middle + 300 :],
    ):
        path.write_bytes(content)
        with pytest.raises(gl.InputError, match="damaged"):
            gl.Monitor.load(path)
    np.savez(tmp_path / "pickled.npz", json=np.array([{}], object))
    with pytest.raises(gl.InputError, match="damaged"):
        gl.Monitor.load(tmp_path / "pickled.npz")
    with monkeypatch.context() as patch:
        patch.setattr(state, "VERSION", 4)
        fresh.save(path)
    with pytest.raises(gl.InputError, match="version 4"):
        gl.Monitor.load(path)


def test_a_version_1_file_carries_on_as_it_did_when_written():
    """Never rewrite these files or figures. If this fails, the format needs a migration."""
    folder = Path(__file__).with_name("version_1")
    monitor = gl.Monitor.load(folder / "state.npz")
    rows = pd.read_json(folder / "rows.jsonl", lines=True)
    monitor.update(rows[:60])
    found = monitor._state.wealth
    assert found.totals.sum() == 13_232_839
    assert found.counts @ np.arange(len(found.counts)) == 53_443_219
    assert found.score_bets[0].sum() == pytest.approx(17_701.184)
    assert found.cell_bets[:, 0].sum() == pytest.approx(366_231.2)
    assert monitor.update(rows[60:]).rows == 170
    assert not monitor.alarm
    assert monitor.update(rows.assign(age=rows.age + 40)).alarms[0].columns[0] == "age"


def test_every_value_of_an_update_is_used_or_the_shape_is_refused():
    monitor = gl.Monitor(np.random.default_rng(0).normal(size=300), rng=0)
    assert [monitor.update(np.zeros(shape)).rows for shape in ((), (5,), (5, 1))] == [1, 6, 11]
    for shape in (1, 5), (5, 2):
        with pytest.raises(gl.InputError, match=f"{shape[1]} columns, and the monitor 1"):
            monitor.update(np.zeros(shape))


def test_a_dict_of_plain_values_is_read_as_a_table_of_that_row_is():
    rng = np.random.default_rng(0)
    monitor = gl.Monitor(customers(rng, 300), rng=0)
    bets, row = monitor._state.bets, customers(rng, 1).to_dict("records")[0]
    odd = None, float("nan"), float("inf"), 1, 1.0, True, 2**60, "1", " plus ", "NA", "", "x" * 300
    for name, cell in ((name, cell) for name in row for cell in odd):
        quick, usual = (
            reading.of_anything(rows, monitor._state.schema, bets.margins.sources)
            for rows in (row | {name: cell}, [row | {name: cell}])
        )
        assert quick.strays == usual.strays
        np.testing.assert_equal(bets.evaluate(quick.columns), bets.evaluate(usual.columns))


def test_a_series_is_watched_in_rows_that_lie_far_enough_apart(tmp_path):
    values = signal.lfilter(
        [1], [1, -0.9], np.random.default_rng(0).normal(size=(30_000, 3)), axis=0
    )
    reference, stream = values[:5000], values[5000:]
    assert len(gl.Monitor(reference, ordered=False, rng=0).update(stream).alarms) > 100
    stream[20_000:, 1] += 6
    (alarm,) = gl.Monitor(reference, rng=0).update(stream).alarms
    assert (alarm.columns, 19_000 < alarm.began < alarm.row < 20_500) == (["1"], True)
    gl.Monitor(reference, rng=0).save(tmp_path / "state")
    for part in np.array_split(stream, 7):
        (monitor := gl.Monitor.load(tmp_path / "state")).update(part)
        monitor.save(tmp_path / "state")
    assert (monitor.alarms, monitor.rows) == ([alarm], 25_000)


def test_a_reference_that_wanders_is_refused_and_one_that_is_sorted_is_not():
    rng = np.random.default_rng(0)
    with pytest.raises(gl.InputError, match="use gramless history"):
        gl.Monitor(rng.normal(size=(3000, 2)).cumsum(axis=0))
    assert gl.Monitor(customers(rng, 900).sort_values("income"), rng=0).notices == []


def test_the_rows_that_are_bet_on_keep_step_with_no_cycle():
    rows = api._spaced(0, 336 * 700, 336)
    assert stats.chisquare(np.bincount(rows // 48 % 7)).pvalue > 0.01
    assert np.r_[api._spaced(0, 500, 336), api._spaced(500, 336 * 700, 336)].tolist() == list(rows)
