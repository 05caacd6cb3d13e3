"""The scorer and the tracker of incidents, each on made-up errors."""

import numpy as np
import pytest
from support import assert_rate

from gramless.inference.history.judging.evidence import Evidence
from gramless.inference.history.judging.scoring import FAMILIES, PeriodScorer
from gramless.inference.history.judging.tracking import Lead, Level, Position, Tracker


def track(values, learnt=None, is_fault=False, column=lambda period: "x", accept=None):
    """Follow one statistic that is usually 0 with a spread of 1, and alarms where it is 6 off.

    `learnt` is its forecast, which a lasting change moves. A value of None is an empty period.
    """
    tracker, alarms = Tracker(7), []
    for period, (value, mean) in enumerate(zip(values, learnt or [0] * len(values), strict=True)):
        arrays = np.array([[value], [1], [mean], [1], [mean]], float)
        now = Position(period, *arrays, () if value is None else ("", "x", "y"))
        tracker.follow(now)
        if value is not None and (score := abs(value - mean) / 6) > 1:
            evidence = Evidence(name := column(period), "centre", [0], score)
            leads = [Lead.of(name, evidence, is_fault, now, Level(period, np.full((2, 1), mean)))]
            if not tracker.echoed(now, score, leads):
                tracker.add(now, leads, [name])
                alarms.append(period)
        tracker.close(now)
        if period == accept:
            tracker.accept(tracker.runs[0].first, ["x"], period)
    return [(run.first, run.last, run.status) for run in tracker.runs], alarms


LASTING, LEARNT = [0, 30, 30, 30, 30, 30, 30], [0, 0, 0, 0, 30, 30, 30]


def test_two_spikes_are_two_incidents():
    assert track([0, 9, 0, 0, 9, 0]) == ([(1, 1, "resolved"), (4, 4, "resolved")], [1, 4])


def test_a_change_needs_less_evidence_to_go_on_than_to_start():
    assert track([0, 5, 0, 9, 5, 2]) == ([(3, 4, "resolved")], [3])


def test_a_shift_settles_and_lasts_until_it_is_undone():
    assert track(LASTING, LEARNT) == ([(1, 4, "settled")], [1, 2, 3])
    assert track([*LASTING, 0, 0], [*LEARNT, 0, 0]) == ([(1, 6, "resolved")], [1, 2, 3])


def test_a_fault_never_settles_whether_the_forecasts_jump_to_it_or_creep():
    assert track(LASTING, LEARNT, is_fault=True) == ([(1, 6, "open")], [1, 2, 3])
    values, learnt = [0, 8, 8, 8, 8, 8, 8], [0, 0, 3, 5, 7, 8, 8]
    assert track(values, learnt, is_fault=True) == ([(1, 6, "open")], [1])


def test_a_fault_ends_when_it_is_mended_but_not_when_it_is_halved():
    assert track([*LASTING, 3], [*LEARNT, 0], is_fault=True)[0] == [(1, 6, "resolved")]
    assert track([*LASTING, 15], [*LEARNT, 30], is_fault=True)[0] == [(1, 7, "open")]


def test_empty_periods_end_nothing():
    assert track([0, 9, None, None, 9, 0], is_fault=True) == ([(1, 4, "resolved")], [1, 4])


def test_an_accepted_fault_is_closed_at_once():
    runs, alarms = track([0, 30, 30, 30], [0, 0, 30, 30], is_fault=True, accept=1)
    assert (runs, alarms) == ([(1, 1, "accepted")], [1])


@pytest.mark.parametrize(("size", "column", "incidents"), [(8, "x", 1), (30, "x", 2), (8, "y", 2)])
def test_only_a_faint_alarm_in_the_same_column_is_an_echo(size, column, incidents):
    values = [*LASTING[:5], 30 + size]
    runs, _ = track(values, LEARNT[:6], column=lambda period: column if period == 5 else "x")
    assert len(runs) == incidents


def score(scorer, family, z, novelty=1):
    largest = np.zeros((len(z) + 1, len(FAMILIES)))
    largest[1:, FAMILIES.index(family)] = np.abs(z)
    return scorer.strengths(largest, novelty, rows=12, judged=True, learn=True).max()


@pytest.mark.parametrize("columns", [1, 200])
def test_errors_with_heavy_tails_alarm_at_no_more_than_the_rate(columns):
    rng, scorer = np.random.default_rng(0), PeriodScorer(0.02)
    alarms = [score(scorer, "centre", rng.standard_t(5, columns)) > 1 for _ in range(2000)]
    assert_rate(alarms, 0.02, exact=False)


@pytest.mark.parametrize(("family", "alarms"), [("centre", False), ("missing", True)])
def test_a_familiar_period_needs_more_evidence_of_a_shift_but_not_of_a_fault(family, alarms):
    rng, scorer = np.random.default_rng(0), PeriodScorer(0.02)
    for _ in range(100):
        score(scorer, family, rng.normal(size=5))
    assert score(scorer, family, np.array([12.0, 0, 0, 0, 0])) > 1
    assert (score(scorer, family, np.array([12.0, 0, 0, 0, 0]), novelty=0.3) > 1) == alarms
