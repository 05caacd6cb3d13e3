"""A history as a document."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from gramless.common import wording
from gramless.inference.history import charts
from gramless.inference.history.result import Incident, Outcome, Period
from gramless.report.document import (
    Block,
    Command,
    Document,
    Listing,
    PageOnly,
    Paragraph,
    Row,
    Section,
    Tone,
)

_MOST_INCIDENTS = 30
"""The latest incidents that are printed, which is about a screenful."""
_CHARTS_OF_AN_INCIDENT, _MOST_CHARTS = 3, 60
"""Three charts fill a row of the page, and sixty take some five seconds to draw."""


def document(outcome: Outcome, notices: Sequence[str]) -> Document:
    """Describe the whole history, with the latest incident first."""
    periods, every = outcome.periods, outcome.state.calendar.every
    last = periods[-1].status.replace("learning", "too early to judge")
    facts = [
        ("from", _written(outcome, periods[0].start)),
        ("to", f"{_written(outcome, periods[-1].start)}, which is {last}"),
        ("rows", f"{sum(period.rows for period in periods):,}"),
        ("alarm rate", f"about {wording.percent(outcome.state.alarm_rate)} of ordinary {every}s"),
    ]
    rows = [
        Row(_cells(outcome, incident), link=f"incident-{number}")
        for number, incident in enumerate(outcome.incidents[::-1], 1)
    ]
    listed = Listing(rows, ("when", "what happened"))
    about = f"Each {every} is judged by those before it. The latest incident comes first."
    return Document(
        _headline(outcome),
        "neutral" if not _judged(periods) else "bad" if outcome.incidents else "good",
        lead=[sentence for sentence in (_metric(outcome), _learning(outcome)) if sentence],
        facts=facts,
        blocks=[
            Section("Incidents", [listed], about),
            PageOnly([*_over_time(outcome), *_each_incident(outcome)]),
        ],
        notices=notices,
    )


def news(outcome: Outcome, notices: Sequence[str]) -> Document:
    """Say what the latest rows showed. Incidents that are old and over are only counted."""
    new = [period for period in outcome.periods if period.new]
    if len(new) == len(outcome.periods) or not _judged(outcome.periods):
        title, found = _headline(outcome), outcome.incidents
        remark = Paragraph(_learning(outcome), muted=True)
    else:
        title = _headline_of_an_update(outcome, _judged(new))
        found = [one for one in outcome.incidents if one.new or one.ongoing or not new]
        remark = Paragraph(f"In all: {_headline(outcome).lower()}.")
    blocks: list[Block] = [Listing([Row(_cells(outcome, one)) for one in found[-_MOST_INCIDENTS:]])]
    if earlier := found[:-_MOST_INCIDENTS]:
        blocks += [Paragraph(f"The JSON and the report have {len(earlier):,} earlier.", muted=True)]
    blocks += [remark, Paragraph(_metric(outcome))]
    for latest in [one for one in outcome.incidents if one.command and one.new][-1:]:
        closer = f"To look closer at {_written(outcome, latest.start)}:"
        blocks.append(Section(closer, _command(latest)))
    tone: Tone = "good" if _judged(new) else "doubtful"
    alarm = any(period.unusual for period in new)
    return Document(title, "bad" if alarm else tone, blocks=blocks, notices=notices)


def _over_time(outcome: Outcome) -> Iterator[Section]:
    every = outcome.state.calendar.every
    if label := _name_of_the_metric(outcome):
        about = (
            f"The expected {label} is what the inputs of each {every} would give, if they led to "
            "targets as they did at first. Where the real one departs from it, that relation has "
            "changed, and red dots mark an alarm."
        )
        yield Section(f"The model's {label} by {every}", [charts.metric(outcome, label)], about)
    if _judged(outcome.periods):
        chart, hidden = charts.heat_map(outcome)
        about = "A fault in one column can also colour those that are related to it."
        if hidden:
            about += f" The map leaves out the {wording.counted(hidden, 'quietest column')}."
        yield Section(f"Columns by {every}", [chart], about, charts.SHADES)


def _each_incident(outcome: Outcome) -> Iterator[Section]:
    """Yield the details of each incident. Early ones get no charts if there are many."""
    count, every = len(outcome.incidents), outcome.state.calendar.every
    each = max(1, min(_CHARTS_OF_AN_INCIDENT, _MOST_CHARTS // max(count, 1)))
    for number, incident in enumerate(outcome.incidents[::-1], 1):
        drawn, about = each if number <= _MOST_CHARTS else 0, []
        if incident.new_normal:
            until = "" if incident.ongoing else " until it was undone"
            about.append(f"The change lasted, so later {every}s were judged by it{until}.")
        if drawn:
            about.append("The band shows what was usual, and red dots mark the incident.")
        blocks: list[Block] = [charts.of_incident(outcome, count - number, drawn)]
        if incident.command:
            blocks += [Paragraph("To look closer:", muted=True), *_command(incident)]
        when = _when(outcome, incident).capitalize()
        yield Section(when, blocks, " ".join(about), anchor=f"incident-{number}")


def _command(incident: Incident) -> list[Block]:
    blocks: list[Block] = [Command(command := incident.command or "")]
    if " TABLE " in command:
        blocks += [Paragraph("TABLE stands for a source that still holds those rows.", muted=True)]
    return blocks


def _headline(outcome: Outcome) -> str:
    calendar, count = outcome.state.calendar, len(outcome.incidents)
    if not (judged := _judged(outcome.periods)):
        whole = sum(period.status == "learning" for period in outcome.periods)
        return (
            f"Too little history to judge: there {'is' if whole == 1 else 'are'} "
            f"{calendar.count(whole)}, and the first {calendar.rhythm.warm_up} are only learnt from"
        )
    found = wording.counted(count, "incident") if count else "No incident"
    return f"{found} in {calendar.count(len(judged))}"


def _headline_of_an_update(outcome: Outcome, judged: Sequence[Period]) -> str:
    every = outcome.state.calendar.every
    if not judged:
        return f"No new {every} to judge"
    if len(judged) == 1:
        return f"{_written(outcome, judged[0].start)} is {judged[0].status}"
    unusual = sum(bool(period.unusual) for period in judged)
    count = f"{unusual:,}" if unusual else "None"
    return f"{count} of {len(judged):,} new {every}s {'are' if unusual > 1 else 'is'} unusual"


def _learning(outcome: Outcome) -> str:
    """Say which periods came too early to be judged, if any came later."""
    if not (judged := _judged(outcome.periods)):
        return ""
    early = outcome.state.calendar.count(outcome.periods.index(judged[0]))
    return f"The {early} before {_written(outcome, judged[0].start)} are too early to judge."


def _metric(outcome: Outcome) -> str:
    """Give the latest metric of a model, if one is followed."""
    label = _name_of_the_metric(outcome)
    known = [period for period in outcome.periods if period.expected_metric is not None]
    if not (label and known):
        return ""
    last = known[-1]
    numbers = [number for number in (last.metric, last.expected_metric) if number is not None]
    *real, expected = (wording.value(number, 3) for number in numbers)
    when = _written(outcome, last.start)
    if real:
        return f"The {label} of {when} is {real[0]}, and its inputs lead to expect {expected}."
    why = "Its targets are too few, or too alike, for a real one."
    return f"The expected {label} of {when} is {expected}. {why}"


def _name_of_the_metric(outcome: Outcome) -> str:
    model = outcome.state.conditions.expectation
    return model.scorer.definition.label if model else ""


def _cells(outcome: Outcome, incident: Incident) -> tuple[str, str]:
    """The figures are those of one period, which is named if it isn't the first."""
    on = "" if incident.peak == incident.start else f"on {_written(outcome, incident.peak)}, "
    return _when(outcome, incident), on + incident.summary


def _when(outcome: Outcome, incident: Incident) -> str:
    start, end = _written(outcome, incident.start), _written(outcome, incident.end)
    if incident.ongoing:
        return f"since {start}"
    shared = 11 if start[:11] == end[:11] else 5 * (start[:4] == end[:4] and len(end) > 7)
    return start if start == end else f"{start} to {end[shared:]}"


def _judged(periods: Sequence[Period]) -> list[Period]:
    return [period for period in periods if period.score is not None]


def _written(outcome: Outcome, moment: datetime) -> str:
    return format(moment, outcome.state.calendar.rhythm.form)
