"""A history as a document."""

from collections.abc import Iterator, Sequence

from gramless.common import wording
from gramless.inference.history import charts, news
from gramless.inference.history.result import Outcome
from gramless.report.document import (
    Block,
    Document,
    Listing,
    PageOnly,
    Paragraph,
    Row,
    Section,
)

_CHARTS_OF_AN_INCIDENT, _MOST_CHARTS = 3, 60
"""Three charts fill a row of the page, and sixty take some five seconds to draw."""


def document(outcome: Outcome, notices: Sequence[str]) -> Document:
    """Describe the whole history, with the latest incident first."""
    periods, every = outcome.periods, outcome.state.calendar.every
    last = periods[-1].status.replace("learning", "too early to judge")
    facts = [
        ("from", news.written(outcome, periods[0].start)),
        ("to", f"{news.written(outcome, periods[-1].start)}, which is {last}"),
        ("rows", f"{sum(period.rows for period in periods):,}"),
        ("alarm rate", f"about {wording.percent(outcome.state.alarm_rate)} of ordinary {every}s"),
    ]
    rows = [
        Row(
            (news.when(outcome, incident), news.account(outcome, incident)),
            link=f"incident-{number}",
        )
        for number, incident in enumerate(outcome.incidents[::-1], 1)
    ]
    listed = Listing(rows, ("when", "what happened"))
    about = f"Each {every} is judged by those before it. The latest incident comes first."
    return Document(
        news.overall(outcome),
        "neutral" if not news.judged(periods) else "bad" if outcome.incidents else "good",
        lead=[sentence for sentence in (news.metric(outcome), news.learning(outcome)) if sentence],
        facts=facts,
        blocks=[
            Section("Incidents", [listed], about),
            PageOnly([*_over_time(outcome), *_each_incident(outcome)]),
        ],
        notices=notices,
    )


def _over_time(outcome: Outcome) -> Iterator[Section]:
    every = outcome.state.calendar.every
    if label := news.name_of_the_metric(outcome):
        about = (
            f"The expected {label} is what the inputs of each {every} would give, if they led to "
            "targets as they did at first. Where the real one departs from it, that relation has "
            "changed, and red dots mark an alarm."
        )
        yield Section(f"The model's {label} by {every}", [charts.metric(outcome, label)], about)
    if news.judged(outcome.periods):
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
        blocks: list[Block] = [charts.of_incident(outcome, incident.id, drawn)]
        if incident.command:
            blocks += [Paragraph("To look closer:", muted=True), *news.command(incident)]
        when = news.when(outcome, incident).capitalize()
        yield Section(when, blocks, " ".join(about), anchor=f"incident-{number}")
