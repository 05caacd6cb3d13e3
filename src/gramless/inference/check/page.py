"""A night of many tables in words: a line for each table, or for each of its incidents."""

from collections.abc import Iterator

from gramless.common import wording
from gramless.inference.check.result import Checked, Round
from gramless.inference.history import news
from gramless.inference.history.incident import Incident
from gramless.report.document import Block, Document, Listing, Paragraph, Row, Tone

_MOST_INCIDENTS = 5
"""The lines that one table may take, so that the others stay on the screen."""


def summary(night: Round) -> Document:
    """Return what a terminal shows."""
    blocks: list[Block] = [Listing([row for table in night.tables for row in rows(table)])]
    for table in [table for table in night.tables if table.open][:1]:
        advice = news.how_to_accept(f"{table.name}:{table.open[0].id}")
        blocks.append(Paragraph(advice, muted=True))
    return Document(headline(night), tone(night), blocks=blocks)


def headline(night: Round) -> str:
    statuses = [table.status for table in night.tables]
    incidents = sum(len(table.open) for table in night.tables)
    alarming, all_ = sum(bool(table.open) for table in night.tables), len(statuses)
    if incidents:
        found = news.are_open(incidents)
        found += f", in {alarming:,} of {all_:,} tables" if all_ > 1 else ""
    else:
        checked = all_ - statuses.count("trouble")
        found = f"No incident is open in {wording.counted(checked, 'table')}"
    if trouble := statuses.count("trouble"):
        failed = f"{wording.counted(trouble, 'table')} can't be checked"
        return failed if trouble == all_ else f"{failed}. {found}"
    learning = statuses.count("learning")
    if learning and not incidents:
        found += f", of which {learning:,} {'is' if learning == 1 else 'are'} still learning"
    return found


def tone(night: Round) -> Tone:
    if night.alarm or night.trouble:
        return "bad"
    return "doubtful" if night.tables[0].status == "learning" else "good"


def rows(table: Checked) -> Iterator[Row]:
    """Yield a table's line, and one more for each further incident that is open or just ended."""
    if table.history is None:
        yield Row((table.name, "trouble", table.trouble))
        return
    lines = [(standing(one), _sentence(table, one)) for one in table.current[:_MOST_INCIDENTS]]
    if more := len(table.current) - len(lines):
        lines.append(("", f"and {more:,} more, in the JSON and the report"))
    if not table.open:
        lines.insert(0, (table.status, latest(table)))
    for place, line in enumerate(lines):
        yield Row(("" if place else table.name, *line))


def as_news(table: Checked, incident: Incident) -> str:
    """Return an incident's line in a message."""
    standing = f"new {incident.severity}" if incident.status == "open" else incident.status
    return f"{table.name}, {standing}: {_sentence(table, incident)}"


def standing(incident: Incident) -> str:
    if incident.status != "open":
        return incident.status
    return f"{'new' if incident.new else 'open'} {incident.severity}"


def _sentence(table: Checked, incident: Incident) -> str:
    return f"{news.standing(table.outcome, incident)} [{incident.id}]"


def latest(table: Checked) -> str:
    outcome, last = table.outcome, table.outcome.periods[-1]
    found = f"{news.written(outcome, last.start)} has {wording.counted(last.rows, 'row')}"
    if last.status == "unfinished":
        found += " so far"
    if left := table.periods_to_learn:
        unit = f"more {outcome.state.calendar.every}"
        found += f"; it is judged in full after {wording.counted(left, unit)}"
    return found
