"""Keeping what the watcher has learnt, so that a night costs a night.

A checkpoint is only a shortcut. It is taken a few periods before the last, since those may still
get late rows. It serves while the earlier periods, the options and the code that judges are what
they were. Otherwise every period is judged again, with the same result.
"""

import hashlib
from collections.abc import Sequence

from gramless.common.archive import Archive
from gramless.common.fingerprint import fingerprint
from gramless.explain.fault import Finding
from gramless.inference.history.describing.figures import Figures
from gramless.inference.history.describing.statements import Statement
from gramless.inference.history.describing.story import Account, Course, Figure, Story
from gramless.inference.history.judging.evidence import Evidence
from gramless.inference.history.judging.forecast import Forecaster
from gramless.inference.history.judging.judge import Judge
from gramless.inference.history.judging.novelty import Novelty
from gramless.inference.history.judging.scoring import PeriodScorer
from gramless.inference.history.judging.tracking import Lead, Level, Run, Tracker
from gramless.inference.history.series.observer import Observer
from gramless.inference.history.series.readings import Reader, Ties
from gramless.inference.history.series.statistics import Statistics
from gramless.inference.history.state import Checkpoint, State
from gramless.inference.history.timeline import Slot, Timeline
from gramless.inference.history.watcher import Ruling, Watcher

_CLASSES = (
    Account, Course, Evidence, Figure, Finding, Forecaster, Judge, Lead, Level, Novelty,
    Observer, PeriodScorer, Reader, Ruling, Run, Statement, Statistics, Story, Ties, Tracker,
    Watcher,
)  # fmt: skip
_TAGS: dict[str, type] = {kind.__name__: kind for kind in _CLASSES}
_FORMAT = Archive("gramless checkpoint", 1, "the state of a history", _TAGS, packed=True)


def watched(
    state: State, timeline: Timeline, figures: dict[int, Figures] | None
) -> tuple[Watcher, Checkpoint | None]:
    """Return a watcher that has seen every period, and the checkpoint for the next run.

    If a dict of `figures` is given, all the periods are judged, and theirs are put in it.
    """
    slots, kept = timeline.slots, state.checkpoint if figures is None else None
    if kept and kept.fingerprint != _fingerprint(state, slots[: kept.periods]):
        kept = None
    watcher: Watcher = _FORMAT.from_bytes(kept.content) if kept else Watcher.start(state)
    # The next run reads those periods again that lie within its look back.
    settled = state.schedule.reached + 1 - state.calendar.rhythm.look_back - slots[0].period
    resumed = len(watcher.rulings)
    for place, slot in enumerate(slots[resumed:], resumed):
        if place == settled > resumed and watcher.judge:
            kept = Checkpoint(place, _fingerprint(state, slots[:place]), _FORMAT.to_bytes(watcher))
        seen = watcher.step(state, timeline, slot)
        if seen and figures is not None:
            figures[slot.period] = seen
    return watcher, kept


def _fingerprint(state: State, slots: Sequence[Slot]) -> str:
    options = state.alarm_rate, sorted(state.tolerances.items()), sorted(state.roles.exclude)
    return hashlib.sha256(repr((fingerprint(), options, slots)).encode()).hexdigest()
