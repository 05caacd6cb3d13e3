"""The report on many tables: what is wrong now, one timeline of them all, and a page for each."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from gramless.common.errors import InputError
from gramless.inference.check import charts, page
from gramless.inference.check.result import Checked, Round
from gramless.inference.history import news
from gramless.inference.history import page as history_page
from gramless.report.document import (
    Block,
    Document,
    Listing,
    PageOnly,
    Row,
    Section,
    Subpage,
    Tone,
    within,
)
from gramless.report.plots import Explorer

_TONES: dict[str, Tone] = {
    "trouble": "bad",
    "fault": "bad",
    "shift": "doubtful",
    "learning": "neutral",
    "healthy": "good",
}
_UNFOLDED = 12
"""The incidents that are shown without a click, which is about a screenful."""


def document(night: Round, reworded: Callable[[str], str] = str) -> Document:
    """Return the overview. A table's notices are `reworded` for its page."""
    counts = Counter(table.status for table in night.tables)
    incidents = [row for table in night.tables for row in _incidents(table)]
    incidents.sort(key=lambda row: row.tone != "bad")  # Those that have just ended come last.
    tables = Listing(list(map(_row, night.tables)), ("table", "status", "open incidents", "latest"))
    return Document(
        page.headline(night),
        page.tone(night),
        lead=[f"{table.name}: {table.trouble}" for table in night.tables if table.trouble],
        facts=[(status, f"{count:,}") for status, count in counts.items()],
        blocks=[
            Section(
                "Open, or just ended",
                [Listing(incidents, ("table", "status", "when", "what happened"), _UNFOLDED)],
            ),
            PageOnly(partial(_details, night, reworded)),
            Section("Tables", [tables]),
        ],
    )


def _incidents(table: Checked) -> Iterator[Row]:
    for incident in table.current:
        when, what = news.when(table.outcome, incident), news.standing(table.outcome, incident)
        yield Row(
            (table.name, page.standing(incident), when, what),
            link=f"{charts.anchor(table.name)}/{incident.id}",
            tone=history_page.TONES[incident.status],
        )


def _row(table: Checked) -> Row:
    tone = _TONES[table.status]
    if table.history is None:
        return Row((table.name, table.status, "", table.trouble), tone=tone)
    cells = table.name, table.status, f"{len(table.open):,}", page.latest(table)
    return Row(cells, link=charts.anchor(table.name), tone=tone)


def _details(night: Round, reworded: Callable[[str], str]) -> Sequence[Block]:
    """Return the timeline of all the tables, which is made from those on their pages, and those."""
    pages, timelines = [], []
    for table in night.tables:
        if table.history is None:
            continue
        outcome = table.outcome
        own = history_page.document(outcome, [*map(reworded, table.history.notices)], table.name)
        try:
            explorer = next(one for one in within(own.blocks) if isinstance(one, Explorer))
            timelines.append(charts.Charted(table.name, outcome, explorer))
        except InputError as error:  # A night doesn't read old periods, so they may be damaged.
            own = replace(own, blocks=own.blocks[:1], notices=[f"It has no plots: {error}"])
        pages.append(Subpage(charts.anchor(table.name), [own], "All tables"))
    about = "A table's name opens its page. A search also finds the columns of every table."
    return [Section("Timeline", [charts.explorer(timelines)] if timelines else [], about), *pages]
