"""Whether `history` gives a period one verdict whole and in pieces, on planted incidents.

The first 75 periods of each real table come one by one. Those with an incident, and three in ten
of the others, are cut into pieces in the order of their rows. Half of the incidents are broken
joins.
"""

import argparse
import importlib

import numpy as np
import pandas as pd
from shared_data import shifts

import gramless as gl
from gramless.inference.history import intake
from gramless.sources import entrance

bad_join = shifts().bad_join
incidents = importlib.import_module("incidents")
PERIODS = 75


def first_periods():
    for name, (table, every) in incidents.real_tables().items():
        starts = table.time.dt.to_period(every[0].upper()).dt.start_time
        yield name, (table[starts < np.unique(starts)[PERIODS]], every)


def alarms(history):
    return {pd.Timestamp(period.start): bool(period.unusual) for period in history.periods}


def verdicts(story, pieces, rng):
    """Yield the kind of each period that is cut, and whether it alarms whole and in pieces."""
    starts = story.table.time
    table = story.table.assign(
        time=starts + pd.to_timedelta(starts.groupby(starts).cumcount(), "s")
    )
    early, cut = starts < story.scored[0], []
    state = gl.history(table[early], "time", story.every)._state
    for start, rows in table[~early].groupby(starts):
        cut += [start] * (start in story.incidents or rng.random() < 0.3)
        for some in np.array_split(np.arange(len(rows)), pieces if start in cut else 1):
            if len(some):  # `update` would judge every piece, which takes ten times as long.
                piece = entrance.read(rows.iloc[some], "piece")
                state = intake.with_rows(state, piece, [], False)[0]
    found = gl.History(state).update(rows)
    whole, pieced = alarms(gl.history(table, "time", story.every)), alarms(found)
    for start in cut:
        yield story.incidents.get(start, ["none"])[0], whole[start], pieced[start]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pieces", type=int, nargs="+", default=[2, 12])
    parser.add_argument("--trials", type=int, default=2, help="for each table")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    changes = [*incidents.CHANGES, *[bad_join] * (len(incidents.CHANGES) - 2)]
    stories = list(incidents.stories(options.trials, options.seed, dict(first_periods()), changes))
    for pieces in options.pieces:
        rng = np.random.default_rng(options.seed)
        each = [row for story in stories for row in verdicts(story, pieces, rng)]
        found = pd.DataFrame(each, columns=["kind", "whole", "pieces"])
        kinds = found.kind.where(found.kind.isin(["none", "bad_join"]), "other")
        counts = found.assign(periods=1, same=found.whole == found.pieces).drop(columns="kind")
        print(f"In {pieces} pieces:", counts.groupby(kinds).sum().to_string(), sep="\n", flush=True)
