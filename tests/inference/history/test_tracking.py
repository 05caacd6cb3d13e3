"""The scorer and the tracker of incidents, each on made-up errors."""

import numpy as np
import pytest
from support import assert_rate

from gramless.inference.history.judging.scoring import PeriodScorer
from gramless.inference.history.judging.tracking import Course, Evidence, Tracker, Verdict
from gramless.inference.history.series.measures import Statistic
from gramless.inference.history.series.series import Series


def track(errors, moved=None, column=lambda period: "x"):
    """Follow one statistic with a spread of 1, which alarms where it is 6 off."""
    arrays = errors, np.ones(len(errors)), moved or np.zeros(len(errors))
    course = Course(*(np.column_stack([np.zeros(len(errors)), own]) for own in arrays))
    tracker, unusual = Tracker(course, [False] * len(errors), 7, lambda said: [said[0].column]), []
    for period, error in enumerate(errors):
        score, name = abs(error) / 6, column(period)
        blamed = ([Evidence(name, "centre", 1, score)], [name]) if score > 1 else ([], [])
        unusual += [period] * tracker.step(period, Verdict(score, score > 1, *blamed)).unusual
    return [(run.first, run.last, run.settled, run.ongoing) for run in tracker.runs], unusual


def test_two_spikes_are_two_incidents():
    assert track([0, 9, 0, 0, 9, 0]) == ([(1, 1, False, False), (4, 4, False, False)], [1, 4])


def test_a_change_needs_less_evidence_to_go_on_than_to_start():
    assert track([0, 5, 0, 9, 5, 2]) == ([(3, 4, False, False)], [3, 4])


def test_a_change_that_settles_lasts_until_it_is_undone():
    errors, moved = [0, 30, 30, 30, 0, 0, 0], [0, 0, 0, 0, 30, 30, 30]
    assert track(errors, moved) == ([(1, 3, True, True)], [1, 2, 3])
    assert track([*errors, 0, 0], [*moved, 0, 0]) == ([(1, 6, True, False)], [1, 2, 3])


@pytest.mark.parametrize(("size", "column", "incidents"), [(8, "x", 1), (30, "x", 2), (8, "y", 2)])
def test_only_a_faint_alarm_in_the_same_column_is_an_echo(size, column, incidents):
    errors, moved = [0, 30, 30, 30, 0, size], [0, 0, 0, 0, 30, 30]
    runs, _ = track(errors, moved, lambda period: column if period == 5 else "x")
    assert len(runs) == incidents


def scorer(measure, columns, alarm_rate):
    places = {Statistic(measure, str(k)): k for k in range(columns)}
    empty = np.zeros((0, columns))
    return PeriodScorer(Series(places, np.ones(columns), empty, empty, empty, {}), alarm_rate)


def score(one, z, novelty=1):
    found = one.strengths(z, np.zeros(len(z)), np.zeros(len(z), bool), novelty, rows=12).max()
    one.learn(True)
    return found


@pytest.mark.parametrize("columns", [1, 200])
def test_errors_with_heavy_tails_alarm_at_no_more_than_the_rate(columns):
    rng, one = np.random.default_rng(0), scorer("centre", columns, 0.02)
    assert_rate(
        [score(one, rng.standard_t(5, columns)) > 1 for _ in range(2000)], 0.02, exact=False
    )


@pytest.mark.parametrize(("measure", "alarms"), [("centre", False), ("missing", True)])
def test_a_familiar_period_needs_more_evidence_of_a_shift_but_not_of_a_fault(measure, alarms):
    rng, one = np.random.default_rng(0), scorer(measure, 5, 0.02)
    for _ in range(100):
        score(one, rng.normal(size=5))
    assert score(one, np.array([12.0, 0, 0, 0, 0])) > 1
    assert (score(one, np.array([12.0, 0, 0, 0, 0]), novelty=0.3) > 1) == alarms
