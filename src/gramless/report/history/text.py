"""A history as lines of text, and the sentences that its page shares."""

from collections.abc import Iterator

from gramless.common import wording
from gramless.inference.history.result import Incident, Outcome, Period
from gramless.report.lines import Line, aligned

_MOST_INCIDENTS = 30
"""The latest incidents that are listed, which is about a screenful."""


def lines(outcome: Outcome) -> Iterator[Line]:
    yield from incidents(outcome)
    if sentence := metric(outcome):
        yield sentence, ""
    if latest := next((one for one in outcome.incidents[::-1] if one.command and one.new), None):
        yield from (("", ""), (f"To look closer at {_written(outcome, latest.start)}:", "bold"))
        yield f"  {latest.command}", ""
        if " TABLE " in f"{latest.command}":
            yield "  TABLE stands for a source that still holds those rows.", "dim"


def incidents(outcome: Outcome) -> Iterator[Line]:
    """Yield the incidents. After an update, those that are old and over are only counted."""
    new = [period for period in outcome.periods if period.new]
    first_run, found = len(new) == len(outcome.periods), outcome.incidents
    alarm, judged = any(one.unusual for one in new), any(one.score is not None for one in new)
    colour = "bold red" if alarm else "bold green" if judged else "bold yellow"
    if first_run:
        yield f"{headline(outcome)}.", colour
    else:
        yield f"{_news(outcome, new)}.", colour
        found = [one for one in found if one.new or one.ongoing or not new]
    shown = found[-_MOST_INCIDENTS:]
    yield from aligned([(when(outcome, one), what(outcome, one)) for one in shown])
    if len(found) > len(shown):
        yield f"  and {len(found) - len(shown):,} earlier, in the JSON and the report", "dim"
    if not first_run and any(one.score is not None for one in outcome.periods):
        yield f"In all: {headline(outcome).lower()}.", ""
    if first_run and (remark := learning(outcome)):
        yield remark, "dim"


def headline(outcome: Outcome) -> str:
    calendar, count = outcome.state.calendar, len(outcome.incidents)
    if not (judged := sum(period.score is not None for period in outcome.periods)):
        whole = sum(period.status == "learning" for period in outcome.periods)
        return (
            f"Too little history to judge: there {'is' if whole == 1 else 'are'} "
            f"{calendar.count(whole)}, and the first {calendar.rhythm.warm_up} are only learnt from"
        )
    found = f"{count:,} incident{'s' * (count > 1)}" if count else "No incident"
    return f"{found} in {calendar.count(judged)}"


def learning(outcome: Outcome) -> str:
    """Say which periods came too early to be judged, if any came later."""
    judged = [period for period in outcome.periods if period.score is not None]
    if not judged:
        return ""
    early = outcome.state.calendar.count(outcome.periods.index(judged[0]))
    return f"The {early} before {_written(outcome, judged[0].start)} are too early to judge."


def metric(outcome: Outcome) -> str:
    """Give the latest metric of a model, if one is followed."""
    model = outcome.state.conditions.expectation
    known = [period for period in outcome.periods if period.expected_metric is not None]
    if not (model and known):
        return ""
    last, label = known[-1], model.scorer.definition.label
    numbers = [number for number in (last.metric, last.expected_metric) if number is not None]
    *real, expected = (wording.value(number, 3) for number in numbers)
    when = _written(outcome, last.start)
    if real:
        return f"The {label} of {when} is {real[0]}, and its inputs lead to expect {expected}."
    why = "Its targets are too few, or too alike, for a real one."
    return f"The expected {label} of {when} is {expected}. {why}"


def when(outcome: Outcome, incident: Incident) -> str:
    start, end = _written(outcome, incident.start), _written(outcome, incident.end)
    if incident.ongoing:
        return f"since {start}"
    shared = 11 if start[:11] == end[:11] else 5 * (start[:4] == end[:4] and len(end) > 7)
    return start if start == end else f"{start} to {end[shared:]}"


def what(outcome: Outcome, incident: Incident) -> str:
    """The figures are those of one period, which is named if it isn't the first."""
    if incident.peak == incident.start:
        return incident.summary
    return f"on {_written(outcome, incident.peak)}, {incident.summary}"


def _news(outcome: Outcome, new: list[Period]) -> str:
    calendar = outcome.state.calendar
    if not any(period.score is not None for period in outcome.periods):
        return headline(outcome)
    if not (judged := [period for period in new if period.score is not None]):
        return f"No new {calendar.every} to judge"
    unusual = sum(bool(period.unusual) for period in judged)
    if len(judged) == 1:
        return f"{_written(outcome, judged[0].start)} is {judged[0].status}"
    count = f"{unusual:,}" if unusual else "None"
    return (
        f"{count} of {len(judged):,} new {calendar.every}s {'are' if unusual > 1 else 'is'} unusual"
    )


def _written(outcome: Outcome, moment: object) -> str:
    return format(moment, outcome.state.calendar.rhythm.form)
