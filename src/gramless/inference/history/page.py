"""A history as a report: what is open now, every column over time, and each incident."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath

from gramless.common import wording
from gramless.engine.schedule import serial_blas
from gramless.inference.history import news
from gramless.inference.history.charts import Charts
from gramless.inference.history.incident import Incident
from gramless.inference.history.result import Outcome
from gramless.report.document import (
    Block,
    Document,
    Listing,
    PageOnly,
    Paragraph,
    Row,
    Section,
    Tone,
)
from gramless.report.plots import Exhibit

TONES: dict[str, Tone] = {
    "open": "bad",
    "resolved": "good",
    "settled": "neutral",
    "accepted": "neutral",
}
"""The colour of each status of an incident."""

_UNFOLDED = 6
"""Past incidents are folded away after this many in all, so that the timeline stays in reach."""
_DRAWN_COLUMNS = 3
"""The columns of an incident that get plots. A folded one has them for its first column only."""
_MOST_DRAWN = 200
"""The incidents that get plots, which take about 5 kB each."""


def document(outcome: Outcome, notices: Sequence[str], name: str = "") -> Document:
    """Describe a whole history. `name` is the table's in `gramless check`, if it has one."""
    periods, every = outcome.periods, outcome.state.calendar.every
    incidents, is_judged = news.in_order(outcome), bool(news.judged(periods))
    alarming = sum(one.status == "open" for one in incidents)
    verdict = news.headline(outcome) if alarming or not is_judged else "No incident is open"
    if table := name or _name_of_the_source(outcome):
        verdict = f"{wording.name(table, 60)}: {verdict[0].lower()}{verdict[1:]}"
    counted = f"{news.overall(outcome)}." if incidents or is_judged else ""
    first, last = (news.written(outcome, period.start) for period in (periods[0], periods[-1]))
    rows = [_row(outcome, one) for one in incidents]
    listing = Listing(
        rows, ("when", "status", "severity", "what happened"), max(alarming, _UNFOLDED)
    )
    return Document(
        verdict,
        "bad" if alarming else "good" if is_judged else "neutral",
        lead=list(filter(None, [counted, news.metric(outcome)])),
        facts=[
            (f"{every}s", f"{first} to {last}"),
            (f"latest {every}", periods[-1].status.replace("open", "in an open incident")),
            ("rows", f"{sum(period.rows for period in periods):,}"),
            (
                "alarm rate",
                f"about {wording.percent(outcome.state.alarm_rate)} of ordinary {every}s",
            ),
        ],
        blocks=[Section("Incidents", [listing]), PageOnly(partial(_details, outcome, name))],
        notices=notices,
    )


def _row(outcome: Outcome, incident: Incident) -> Row:
    """Return an incident as a row of a table, which links to its card."""
    account = news.standing if incident.status == "open" else news.account
    cells = (
        news.when(outcome, incident),
        incident.status,
        incident.severity,
        account(outcome, incident),
    )
    return Row(cells, link=incident.id, tone=TONES[incident.status])


def _name_of_the_source(outcome: Outcome) -> str:
    """Return the name of the table in a database, or else that of the file or the folder."""
    source = outcome.state.entries.index[-1].source
    if "--table" in source[1:]:
        return source[source.index("--table", 1) + 1]
    return PurePosixPath(source[0].partition("?")[0]).name if source else ""


@serial_blas()
def _details(outcome: Outcome, name: str) -> list[Block]:
    charts, every = Charts(outcome), outcome.state.calendar.every
    about = f"Each {every} is judged by those before it, and a plot's band shows what was usual."
    timeline = [charts.explorer()]
    blocks: list[Block] = [
        Section("Timeline", timeline, f"{about} {news.learning(outcome)}", anchor="timeline")
    ]
    if label := news.name_of_the_metric(outcome):
        about = (
            f"The dashed line is the {label} that the inputs of each {every} would give, if they "
            "led to targets as they did at first. Red marks an incident in which it was worse."
        )
        plot = Exhibit("", "", charts.metric())
        blocks.insert(0, Section(f"The model's {label} by {every}", [plot], about, anchor="metric"))
    cards = []
    for count, incident in enumerate(news.in_order(outcome)):
        folded = incident.status != "open" and count >= _UNFOLDED
        drawn = 0 if count >= _MOST_DRAWN else 1 if folded else _DRAWN_COLUMNS
        shown = list(_card(outcome, charts, incident, drawn))
        if incident.status == "open":
            advice = news.how_to_accept(f"{name}:{incident.id}" if name else incident.id)
            shown.append(Paragraph(advice, muted=True))
        cards.append(
            Section(
                incident.id,
                shown,
                _course(outcome, incident),
                anchor=incident.id,
                folded=folded,
                tone=TONES[incident.status],
                tags=[incident.status, incident.severity],
            )
        )
    return [*blocks, Section("Each incident", cards)]


def _course(outcome: Outcome, incident: Incident) -> str:
    """Say how long an incident lasted, and how it went on."""
    every, when = outcome.state.calendar.every, news.when(outcome, incident)
    if incident.ongoing:
        sentences = [f"{when.capitalize()}."]
    else:
        sentences = [f"{'From' if incident.end > incident.start else 'On'} {when}."]
    if incident.status == "open" and incident.latest != incident.worst:
        sentences.append(f"Most recently, {incident.latest}.")
    if incident.end > incident.start and incident.worst:
        sentences.append(f"At its worst, {incident.worst}.")
    if incident.corrected:
        sentences.append("Its rows have since been corrected.")
    elif incident.new_normal:
        until = "" if incident.ongoing else ", until it was undone"
        sentences.append(f"Later {every}s were judged by the new level{until}.")
    return " ".join(sentences)


def _card(outcome: Outcome, charts: Charts, incident: Incident, drawn: int) -> Iterator[Block]:
    if incident.id in outcome.stories:
        yield from charts.exhibits(incident, drawn)
    else:  # No period shows it any longer.
        yield Paragraph(news.account(outcome, incident))
    if incident.command:
        yield Paragraph("To look closer:", muted=True)
        yield from news.command(incident)
