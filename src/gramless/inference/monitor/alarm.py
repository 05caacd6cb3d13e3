"""What an alarm says, from the standing of the bets when it is raised."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gramless.columns.base import Column
from gramless.inference.monitor.bets import Bets, Meaning
from gramless.inference.monitor.wealth import Standing

_LIKELY, _PLAIN = 3.0, 20.0
"""The odds at which a column is named in place of a relation, and beside another column."""


@dataclass(frozen=True)
class Alarm:
    """Rows are numbered from 1, through all that the monitor has been given since it was made."""

    row: int
    began: int
    """The row at which the change probably began."""
    columns: list[str]
    """Those that moved, the clearest first. There may be none, if rows changed as a whole."""
    reason: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def explain(bets: Bets, standing: Standing, row: int, last: Sequence[Column]) -> Alarm:
    """`last` is the row that raised the alarm."""
    winner = int(standing.areas.argmax())
    others = np.flatnonzero(standing.odds >= _LIKELY)
    ranked = [winner, *others[np.argsort(-standing.odds[others], kind="stable")].tolist()]
    found = {
        bet: _meaning(bets, bet, last if bet == winner else None) for bet in dict.fromkeys(ranked)
    }
    # A column that moves also changes its relations, which would name its innocent relatives.
    first, *rest = [bet for bet in found if found[bet].scope == "column"] or [winner]
    blamed = [found[first], *(found[bet] for bet in rest if standing.odds[bet] >= _PLAIN)]
    places = dict.fromkeys(place for meaning in blamed for place in meaning.columns)
    names = [bets.margins.sources[place].name for place in places]
    return Alarm(row, row - int(standing.ages[winner]) + 1, names, blamed[0].rises)


def _meaning(bets: Bets, bet: int, last: Sequence[Column] | None) -> Meaning:
    """That of a rise, a fall or a cell. In each case `rises` says what happened."""
    scores, partitions = bets.meanings
    if bet < 2 * len(scores):
        meaning = scores[bet % len(scores)]
        return meaning if bet < len(scores) else meaning._replace(rises=meaning.falls)
    cell = bet - 2 * len(scores)
    place = int(bets.first_cells.searchsorted(cell, "right")) - 1
    meaning, sources = partitions[place], bets.margins.sources
    if meaning.scope != "column":
        return meaning
    (column,), by_key = meaning.columns, place < len(sources)  # The first partitions are by keys.
    value = sources[column].show(last[column]) if last and not last[column].missing[0] else None
    if by_key and cell == bets.first_cells[place]:
        value = "missing"
    elif not by_key:
        value = (
            f"near {value}"
            if value and sources[column].reader.kind in ("number", "duration")
            else None
        )
    return (
        meaning._replace(rises=f"{sources[column].name} is more often {value}")
        if value
        else meaning
    )
