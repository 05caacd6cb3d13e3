"""What a history's page draws: every column over time, each incident, and a model's metric."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from gramless.common import privacy, wording
from gramless.inference.history import news, traces
from gramless.inference.history.describing import changes
from gramless.inference.history.describing.figures import Figures
from gramless.inference.history.describing.statements import Statement
from gramless.inference.history.incident import Incident, Period
from gramless.inference.history.result import Outcome
from gramless.inference.history.series.measures import Statistic
from gramless.report import sides
from gramless.report.plots import (
    BarPlot,
    Episode,
    Exhibit,
    Explorer,
    HistogramPlot,
    Lane,
    Shade,
    TimePlot,
    Trace,
)

KEY = {
    Shade.ORDINARY: "ordinary",
    Shade.DOUBTFUL: "off, but no incident",
    Shade.ALARM: "unusual",
    Shade.ONGOING: "incident goes on",
    Shade.EXPECTED: "expected",
    Shade.UNJUDGED: "not fully judged",
}
_SHADES = {
    "ordinary": Shade.ORDINARY,
    "unusual": Shade.ALARM,
    "open": Shade.ONGOING,
    "expected": Shade.EXPECTED,
    "learning": Shade.UNJUDGED,
    "unfinished": Shade.UNJUDGED,
}
"""The shade of each status of a period."""

_ALL_ROWS = "(all rows)"
_NEAR_AN_ALARM = 0.8
"""A column that scores this much is shaded. At a half, most periods of a wide table would be."""
_BEFORE, _AFTER = 42, 14
"""The periods shown on either side of an incident. Days then show six weekly cycles before it."""
_FEWEST_TRACES, _MOST_TRACES, _MOST_POINTS = 2, 4, 300_000
"""A column has fewer plots in a large table. A point takes about 8 bytes of the page, and 50 µs."""
_LEVEL = ("rows", ""), ("quantile", "0.5"), ("spread", ""), ("vector spread", "")
_READING = (("extreme", "greatest"),)
_HABITS = ("repeated rows", ""), ("distinct", ""), ("repeated", ""), ("mean length", "")
"""The measures that say most of a column, with their levels. It has only some of them."""


class Charts:
    """The plots of one outcome. Making this may judge all its periods again."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome, self._calendar = outcome, outcome.state.calendar
        self._figures = outcome.replayed()
        self._numbers = {self._calendar.moment(k): k for k in outcome.timeline.periods}
        self._periods = {self._numbers[period.start]: period for period in outcome.periods}
        self._places = {number: place for place, number in enumerate(self._periods)}
        self._dates = {number: self._calendar.write(number) for number in self._periods}
        self._incidents = [one for one in news.in_order(outcome) if one.id in outcome.stories]

    def explorer(self) -> Explorer:
        """Return every column in every period. Those of the most pressing incidents come first."""
        columns = dict.fromkeys(
            [*(name for one in self._incidents for name in self._subjects(one)), "", *self._scores]
        )
        periods = self._periods.values()
        most = _MOST_POINTS // (len(columns) * len(periods))
        most = min(max(most, _FEWEST_TRACES), _MOST_TRACES)
        shades, notes = [_SHADES[one.status] for one in periods], list(map(_note, periods))
        return Explorer(
            periods=list(self._dates.values()),
            period_noun=self._calendar.every,
            lane_noun="column",
            overall=Lane("status", "", shades, notes=notes),
            lanes=[self._lane(column, most) for column in columns],
            episodes=list(map(self._episode, self._incidents)),
            key=KEY,
        )

    def exhibits(self, incident: Incident, drawn: int) -> Iterator[Exhibit]:
        """Yield what happened to each column in an incident, with plots for the first `drawn`."""
        story = self._outcome.stories[incident.id]
        for count, (period, said) in enumerate(story.statements):
            text = (
                said.text
                if period == story.peak.period
                else f"on {self._dates[period]}, {said.text}"
            )
            if count >= drawn:
                yield Exhibit(said.column, text)
                continue
            course = self._course(incident, said.statistic, period)
            values = _values(self._figures[period], said) if said.column else None
            yield Exhibit(said.column, text, course, values, ("before", self._dates[period]))

    def metric(self) -> TimePlot:
        """Return a model's real metric, beside the one that each period's inputs lead to expect."""
        model, periods = self._outcome.state.conditions.expectation, self._periods.values()
        assert model
        definition, statistics = model.scorer.definition, self._latest.statistics
        shades = {k: min(_SHADES[one.status], Shade.ORDINARY) for k, one in self._periods.items()}
        for incident in self._incidents:
            courses = self._outcome.stories[incident.id].courses
            if any(statistics[one.statistic].measure == "metric" for one in courses):
                shades |= self._shades_during(incident)

        def written(number: float | None, start: str = "") -> str:
            return "" if number is None else start + wording.value(number, 3)

        real, due = np.array([(one.metric, one.expected_metric) for one in periods], float).T
        trace = Trace(
            f"{definition.label} ({'higher' if definition.worse > 0 else 'lower'} is worse)",
            "number",
            real,
            due,
            due,
            [written(one.metric) for one in periods],
            [written(one.expected_metric, "expected ") for one in periods],
            list(shades.values()),
            dashed=True,
        )
        latest = int(np.flatnonzero(~np.isnan(due)).max(initial=0))
        return TimePlot(list(self._dates.values()), trace, latest)

    @property
    def _latest(self) -> Figures:
        return next(reversed(self._figures.values()))

    @cached_property
    def _scores(self) -> dict[str, dict[int, float]]:
        """The score of each column in each period, which is that of its worst aspect."""
        found = defaultdict[str, dict[int, float]](dict)
        for period, seen in self._figures.items():
            scores = np.nan_to_num(seen.verdict.by_name).tolist()
            for name, score in zip(seen.statistics.names, scores, strict=False):
                own = found[seen.statistics.owners.get(name, "")]
                own[period] = max(own.get(period, 0), score)
        return found

    def _subjects(self, incident: Incident) -> list[str]:
        """Return an incident's columns, and an empty name if the rows as a whole are off too."""
        statements = self._outcome.stories[incident.id].statements
        return list(dict.fromkeys([*(one.column for _, one in statements), *incident.columns]))

    def _whole_length(self, incident: Incident) -> range:
        """Return the periods from an incident's start until the table recovered, or until today."""
        run = self._outcome.runs[incident.id]
        return range(run.first, self._outcome.timeline.periods.stop if run.leads else run.last + 1)

    def _while_open(self, incident: Incident) -> range:
        """Return those of its periods that came before it settled or was accepted."""
        periods = self._whole_length(incident)
        if not incident.new_normal:
            return periods
        last = self._outcome.runs[incident.id].periods[-1]

        def is_open(period: int) -> bool:
            own = self._periods.get(period)
            return own is None or _is_still_off(own, self._subjects(incident))

        return range(
            periods[0], max([last, *takewhile(is_open, range(last + 1, periods.stop))]) + 1
        )

    def _shades_during(self, incident: Incident) -> dict[int, Shade]:
        alarms = set(self._outcome.runs[incident.id].periods)
        periods = (k for k in self._whole_length(incident) if k in self._periods)
        return {k: Shade.ALARM if k in alarms else Shade.ONGOING for k in periods}

    def _baselines(self, incident: Incident, periods: range, place: int) -> dict[int, int]:
        cycle = max(self._calendar.rhythm.seasons, default=1)
        story = self._outcome.stories[incident.id]
        return traces.baselines(self._figures, periods, story, place, cycle)

    def _episode(self, incident: Incident) -> Episode:
        places = [self._places[k] for k in self._while_open(incident) if k in self._places]
        text = f"{incident.status} {incident.severity} {news.when(self._outcome, incident)}"
        text += f": {wording.listed(incident.columns, 3)}" if incident.columns else ""
        lanes = list(map(anchor_of, self._subjects(incident)))
        return Episode(places[0], places[-1], text, incident.id, lanes)

    def _course(self, incident: Incident, place: int, quoted: int) -> TimePlot:
        """Plot a statistic over an incident's whole length, against the level before it."""
        during = self._whole_length(incident)
        near = range(during.start - _BEFORE, during.stop + _AFTER)
        shades = {k: _plain(self._periods[k]) for k in near if k in self._periods}
        shades |= self._shades_during(incident)
        baselines = self._baselines(incident, during, place)
        trace = traces.of_a_statistic(self._figures, place, shades, baselines)
        return TimePlot([self._dates[k] for k in shades], trace, list(shades).index(quoted))

    def _lane(self, column: str, most_traces: int) -> Lane:
        incidents = [one for one in self._incidents if column in self._subjects(one)]
        shades, found = self._shades(column, incidents), []
        for place in self._statistics(column, incidents, most_traces):
            baselines: dict[int, int] = {}
            # Where incidents overlap, the level is that before the earliest.
            for one in sorted(incidents, key=lambda one: one.start, reverse=True):
                baselines |= self._baselines(one, self._while_open(one), place)
            found.append(traces.of_a_statistic(self._figures, place, shades, baselines))
        return Lane(column or _ALL_ROWS, anchor_of(column), list(shades.values()), found)

    def _shades(self, column: str, incidents: Sequence[Incident]) -> dict[int, Shade]:
        scores, found = self._scores.get(column, {}), {}
        expected = {slot.period for slot in self._outcome.timeline.slots if slot.is_expected}
        for number, period in self._periods.items():
            if period.score is None or number not in scores or (column and not period.rows):
                found[number] = Shade.UNJUDGED
            elif number in expected:
                found[number] = Shade.EXPECTED
            else:
                found[number] = (
                    Shade.DOUBTFUL if scores[number] > _NEAR_AN_ALARM else Shade.ORDINARY
                )
        for incident in incidents:
            story = self._outcome.stories[incident.id]
            alarms = [
                one.period
                for one in story.accounts
                if column in [*one.columns, *(said.column for said in one.statements)]
            ]
            for number in range(min(alarms), self._while_open(incident).stop):
                own = self._periods.get(number)
                if own and (own.status == "unusual" or _is_still_off(own, [column])):
                    found[number] = max(found[number], Shade.ONGOING)
            found |= dict.fromkeys(alarms, Shade.ALARM)
        return found

    def _statistics(self, column: str, incidents: Sequence[Incident], most: int) -> list[int]:
        """Choose what to plot of a column: what its incidents quote, its level, and its gaps."""
        stories = (self._outcome.stories[one.id] for one in incidents)
        quoted = [
            one.statistic for own in stories for _, one in own.statements if one.column == column
        ]
        # Too few distinct numbers have no median. Of one reading, the greatest is that reading.
        level = (
            self._judged(column, _LEVEL)
            or self._commonest(column)
            or self._judged(column, _READING)
        )
        gaps = self._latest.of_measure("missing", column) if column else []
        others = *quoted[: most // 2], *level, *self._judged(column, _HABITS)
        chosen = [*list(dict.fromkeys(others))[: most - len(gaps)], *gaps]
        return list(dict.fromkeys(chosen))

    def _judged(self, column: str, measures: Sequence[tuple[str, str]]) -> list[int]:
        """Return those of some statistics that a column mostly has, and is judged by."""
        places = (
            self._latest.place(Statistic(name, column, "", level)) for name, level in measures
        )
        return [k for k in places if k is not None and self._typical(k) is not None]

    def _commonest(self, column: str) -> list[int]:
        """Return the shares of the values that a column has most often, if they may be named."""
        statistics = self._latest.statistics
        places = self._latest.of_measure("share", column)
        named = (k for k in places if not statistics[k].level.startswith(privacy.ALIAS))
        shares = {k: share for k in named if (share := self._typical(k))}
        # Of two values, the second would only mirror the first.
        return sorted(shares, key=shares.__getitem__, reverse=True)[: 1 if len(places) <= 2 else 2]

    def _typical(self, place: int) -> float | None:
        """Return the median of a statistic in some periods, unless it is mostly not judged."""
        known = [
            seen.raw[place]
            for seen in self._some_periods
            if place < len(seen.raw)
            and not (seen.observed.muted[place] or np.isnan(seen.raw[place]))
        ]
        return float(np.median(known)) if 4 * len(known) > len(self._some_periods) else None

    @cached_property
    def _some_periods(self) -> list[Figures]:
        """A few dozen periods with rows, spread over the whole history."""
        with_rows = [seen for seen in self._figures.values() if seen.summary]
        return with_rows[:: len(with_rows) // 32 + 1]


def _note(period: Period) -> str:
    """Say how a period stood."""
    said = f"{wording.counted(period.rows, 'row')} · {period.status}"
    return f"{said} · {period.summary}" if period.summary else said


def anchor_of(column: str) -> str:
    """Return the anchor of a column's lane. An empty name stands for the rows as a whole."""
    return f"column/{column}"


def _is_still_off(period: Period, columns: Sequence[str]) -> bool:
    """An open period names the columns that are still off, but not the rows as a whole."""
    return period.status == "open" and not {*period.columns, ""}.isdisjoint(columns)


def _plain(period: Period) -> Shade:
    """Return a period's shade in a plot that marks only one incident."""
    return Shade.EXPECTED if period.status == "expected" else Shade.ORDINARY


def _values(seen: Figures, said: Statement) -> HistogramPlot | BarPlot | None:
    """Count a column in one period, and in the ordinary ones that its fault was named by."""
    usual = seen.usual_periods.get(said.column)
    if not (seen.summary and usual):
        return None
    # An aspect, such as a column's unit, is drawn in its place if that is what changed.
    name = seen.statistics[said.statistic].column
    if seen.statistics.owners.get(name) != said.column or not seen.profile(name):
        name = said.column
    change = changes.of_a_period(seen, [name])[name]
    *before, after = (
        details.words if (details := one.details.get(name)) else None
        for one in (*usual, seen.summary)
    )
    if after and any(before):
        return sides.of_words(change.before, change.after, [*filter(None, before)], after)
    plot = sides.of_profiles(change.before, change.after)
    if isinstance(plot, HistogramPlot) and change.after.kind == "time":
        return replace(plot, label="time from the start of the period")
    return plot
