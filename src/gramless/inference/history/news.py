"""What a run says in a terminal: what is new, still open and resolved, and not the whole past."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime

from gramless.common import wording
from gramless.inference.history.incident import Incident, Period
from gramless.inference.history.result import Outcome
from gramless.report.document import (
    Block,
    Command,
    Document,
    Listing,
    Paragraph,
    Row,
    Section,
    Tone,
)

_MOST_INCIDENTS = 30
"""The latest incidents that are printed, which is about a screenful."""


def document(outcome: Outcome, notices: Sequence[str]) -> Document:
    """Say what the latest run showed. A first run has the whole past to tell."""
    new = [period for period in outcome.periods if period.new]
    is_first = len(new) == len(outcome.periods)
    blocks = list(_whole_past(outcome) if is_first else _since_the_last_run(outcome))
    blocks.append(Paragraph(metric(outcome)))
    alarming = worst_first(outcome.open)
    newest = [one for one in outcome.incidents[::-1] if is_first and not one.corrected]
    for one in [one for one in (*alarming, *newest) if one.command][:1]:
        blocks.append(Section(f"To look closer at {written(outcome, one.start)}:", command(one)))
    if alarming and not is_first:
        blocks.append(Paragraph(how_to_accept(alarming[0].id), muted=True))
    tone: Tone = "bad" if alarming else "good" if judged(new or outcome.periods) else "doubtful"
    title = overall(outcome) if is_first else headline(outcome)
    return Document(title, tone, blocks=blocks, notices=notices)


def headline(outcome: Outcome) -> str:
    """Say whether the table is healthy now."""
    every, last = outcome.state.calendar.every, outcome.periods[-1]
    if outcome.open:
        return are_open(len(outcome.open))
    if not judged(outcome.periods):
        return overall(outcome)
    new = judged([period for period in outcome.periods if period.new])
    if new and new[-1].status in ("ordinary", "expected"):
        return f"{written(outcome, new[-1].start)} is {new[-1].status}"
    return f"No incident is open, up to the {every} of {written(outcome, last.start)}"


def are_open(count: int) -> str:
    return f"{wording.counted(count, 'incident')} {'is' if count == 1 else 'are'} open"


def overall(outcome: Outcome) -> str:
    """Count the incidents of the whole history."""
    calendar, count = outcome.state.calendar, len(outcome.incidents)
    if not (judged(outcome.periods) or count):
        whole = sum(period.status == "learning" for period in outcome.periods)
        return (
            f"Too little history to judge: there {'is' if whole == 1 else 'are'} "
            f"{calendar.count(whole)}, and the first {calendar.rhythm.warm_up} are only checked "
            "for plain faults"
        )
    found = wording.counted(count, "incident") if count else "No incident"
    found += f" in {calendar.count(len(judged(outcome.periods)) or len(outcome.periods))}"
    still = len(outcome.open)
    return f"{found}, {f'{still:,}' if still else 'none'} still open" if count else found


def worst_first(incidents: Sequence[Incident]) -> list[Incident]:
    """Put faults before shifts, and later incidents before earlier ones."""
    return sorted(incidents, key=lambda one: (one.severity == "fault", one.start), reverse=True)


def in_order(outcome: Outcome) -> list[Incident]:
    """Return the open incidents, worst first, and then the others, latest first."""
    alarming = worst_first(outcome.open)
    return [*alarming, *(one for one in outcome.incidents[::-1] if one.status != "open")]


def account(outcome: Outcome, incident: Incident) -> str:
    """Say what happened. The figures are those of one period, which is named if not the first."""
    on = "" if incident.peak == incident.start else f"on {written(outcome, incident.peak)}, "
    return on + incident.summary


def standing(outcome: Outcome, incident: Incident) -> str:
    """Say what happened, and how the incident stands now."""
    text = account(outcome, incident)
    if incident.corrected:
        return f"{text}; its rows were corrected"
    if incident.status == "open" and outcome.is_overdue(incident.id):
        calendar, schedule = outcome.state.calendar, outcome.state.schedule
        waited = calendar.count(schedule.finished - schedule.reached)
        last = calendar.moment(schedule.reached)
        overdue = f"overdue: no rows for {waited}, and the last are of {written(outcome, last)}"
        # An incident that began with too few rows has more to tell.
        return overdue if incident.peak > last else f"{text}; {overdue}"
    if incident.status == "resolved" and incident.end > incident.start:
        return f"{text}; until {written(outcome, incident.end)}"
    if incident.status == "open" and incident.end > incident.peak and "; latest" not in text:
        subject = f"{wording.name(incident.columns[0])}: " if len(incident.changes) == 1 else ""
        return f"{text}; latest: {incident.latest.removeprefix(subject)}"
    return text


def how_to_accept(what: str) -> str:
    return f"If a change is meant, accept it, as with --accept {shlex.quote(what)}"


def when(outcome: Outcome, incident: Incident) -> str:
    start, end = written(outcome, incident.start), written(outcome, incident.end)
    if incident.ongoing:
        return f"since {start}"
    shared = 11 if start[:11] == end[:11] else 5 * (start[:4] == end[:4] and len(end) > 7)
    return start if start == end else f"{start} to {end[shared:]}"


def written(outcome: Outcome, moment: datetime) -> str:
    return format(moment, outcome.state.calendar.rhythm.form)


def judged(periods: Sequence[Period]) -> list[Period]:
    """Return the periods that were judged in full, or else raised an alarm."""
    return [period for period in periods if period.score is not None]


def command(incident: Incident) -> list[Block]:
    blocks: list[Block] = [Command(text := incident.command or "")]
    if " TABLE " in text:
        blocks += [Paragraph("TABLE stands for a source that still holds those rows.", muted=True)]
    return blocks


def learning(outcome: Outcome) -> str:
    """Say which periods came too early to be judged in full, if any came later."""
    early = [period for period in outcome.periods if period.status == "learning"]
    if not early or len(outcome.periods) <= outcome.state.calendar.rhythm.warm_up:
        return ""
    count = outcome.state.calendar.count(outcome.state.calendar.rhythm.warm_up)
    return f"The first {count} were only checked for plain faults."


def metric(outcome: Outcome) -> str:
    """Give the latest metric of a model, if one is followed."""
    label = name_of_the_metric(outcome)
    known = [period for period in outcome.periods if period.expected_metric is not None]
    if not (label and known):
        return ""
    last = known[-1]
    numbers = [number for number in (last.metric, last.expected_metric) if number is not None]
    *real, expected = (wording.value(number, 3) for number in numbers)
    date = written(outcome, last.start)
    if real:
        return f"The {label} of {date} is {real[0]}, and its inputs lead to expect {expected}."
    why = "Its targets are too few, or too alike, for a real one."
    return f"The expected {label} of {date} is {expected}. {why}"


def name_of_the_metric(outcome: Outcome) -> str:
    model = outcome.state.conditions.expectation
    return model.scorer.definition.label if model else ""


def _whole_past(outcome: Outcome) -> Iterator[Block]:
    over = [one for one in outcome.incidents if one.status != "open"]
    rows = [Row((when(outcome, one), account(outcome, one))) for one in over[-_MOST_INCIDENTS:]]
    yield Listing(rows)
    if earlier := over[:-_MOST_INCIDENTS]:
        yield Paragraph(f"The JSON and the report have {len(earlier):,} earlier.", muted=True)
    yield Paragraph(learning(outcome), muted=True)
    yield _section(outcome, "Open", outcome.open)


def _since_the_last_run(outcome: Outcome) -> Iterator[Block]:
    def those(status: str, new: bool = True) -> list[Incident]:
        return [one for one in outcome.incidents if (one.status, one.new) == (status, new)]

    yield _section(outcome, "New", those("open"))
    yield _section(outcome, "Still open", those("open", new=False))
    yield _section(outcome, "Resolved", those("resolved"))
    yield _section(outcome, "Settled as the new normal", those("settled"))
    yield _section(outcome, "Accepted", those("accepted"))


def _section(outcome: Outcome, title: str, incidents: Sequence[Incident]) -> Section:
    rows = [Row((one.id, one.severity, standing(outcome, one))) for one in worst_first(incidents)]
    return Section(title, [Listing(rows, most=_MOST_INCIDENTS)])
