"""What each part of the judge is worth: the benchmarks of history.py, with one part removed.

The tables are summarised once. A period counts here if its own score is above 1, so the figures of
the whole judge differ a little from those of history.py, where an alarm can also be carried on.
"""

import argparse
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd
from history import ALARM_RATE, incidents, real_incidents

import gramless as gl
from gramless.engine.schedule import serial_blas
from gramless.inference.history.judging import forecast, judge, novelty, scoring
from gramless.inference.history.series.observer import Observer


def without(*families):
    weights = np.where(np.isin(scoring.FAMILIES, families), 0, scoring._WEIGHTS)
    return [patch.object(scoring, "_WEIGHTS", weights)]


REMOVALS = {
    "nothing": [],
    "repeated rows and keys": without("repeats"),
    "missing values and types": without("missing", "missing alone", "type"),
    "digits": without("digits"),
    "shares of single values": without("shares", "gone", "middle", "spike", "unseen", "distinct"),
    "centres and quantiles": without("centre", "quantiles"),
    "extremes": without("extremes"),
    "relations": without("pairs", "correlations", "segments", "loosened", "line", "curve"),
    "crowds": without("crowd"),
    "the weights of families": [patch.object(scoring, "_WEIGHTS", 1.0 * (scoring._WEIGHTS > 0))],
    "each family's own past": [
        patch.object(scoring.PeriodScorer, "_usual_strengths", lambda _: scoring._LEAST_STRENGTH)
    ],
    "novelty": [
        patch.object(novelty.Novelty, "of", lambda *_: 1.0),
        patch.object(novelty.Novelty, "remember"),
    ],
    "cycles": [patch.object(forecast, "_CYCLES", [0.0])],
    "walks and trends": [patch.object(forecast, "_DRIFTS", [(0.0, 0.0)])],
}


def observed(story):
    """Return a table's statistics, and the start and the observation of each of its periods."""
    outcome, observer = gl.history(story.table, "time", story.every)._outcome, Observer()
    state, periods = outcome.state, []
    for slot in (one for one in outcome.timeline.slots if one.length and not one.is_partial):
        seen = observer.observe(state.entries.get(slot.period), slot.length, state.conditions, ())
        occasion = judge.Occasion(not slot.is_expected, state.calendar.recurring_date(slot.period))
        periods.append((pd.Timestamp(state.calendar.moment(slot.period)), seen, occasion))
    whole = [(t, judge._lengthened(observer.statistics, seen), o) for t, seen, o in periods]
    return observer.statistics, state.calendar, whole


def alarms(statistics, calendar, periods, alarm_rate):
    warm_up = calendar.rhythm.warm_up
    first = [one[1:] for one in periods[:warm_up]]
    taught = judge.Judge.taught(statistics, first, calendar.every, alarm_rate)
    later = periods[warm_up:]
    return {start: [] for start, *one in later if taught.verdict(statistics, *one).evidence}


def row(real, planted):
    scores = [(s.family, real_incidents.score(s, alarms(*own, ALARM_RATE))) for s, own in real]
    totals = real_incidents.totals(scores).loc[["servers", "metrics", "covid"]]
    cells = [f"{one.caught}, {one.share_false:.1%}" for one in totals.itertuples()]
    each = pd.concat(incidents.score(s, alarms(*own, 0.05)) for s, own in planted)
    caught, false = each.groupby(each.kind == "none").alarm.mean()
    return [*cells, f"{caught:.0%}, {false:.1%}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=6, help="for each table")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    real = [(story, observed(story)) for story in real_incidents.stories()]
    planted = [(s, observed(s)) for s in incidents.stories(options.trials, options.seed)]
    for name, patches in REMOVALS.items():
        with ExitStack() as stack, serial_blas():
            for one in patches:
                stack.enter_context(one)
            forecast._weights.cache_clear()
            print("|", " | ".join([name, *row(real, planted)]), "|", flush=True)
