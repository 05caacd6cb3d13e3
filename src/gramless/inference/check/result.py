"""How each of many tables stands after a night."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gramless.inference.history import news
from gramless.inference.history.api import History
from gramless.inference.history.incident import Incident
from gramless.inference.history.result import Outcome

_WORST_FIRST = "trouble", "fault", "shift", "learning", "healthy"


@dataclass(frozen=True)
class Checked:
    """One table, with either its history or the trouble that kept it from being checked."""

    name: str
    history: History | None = None
    trouble: str = ""
    is_first: bool = False
    """Whether this run started its history."""

    @property
    def outcome(self) -> Outcome:
        """The verdicts on a table that had no trouble."""
        assert self.history
        return self.history._outcome

    @property
    def incidents(self) -> list[Incident]:
        return self.history.incidents if self.history else []

    @property
    def open(self) -> list[Incident]:
        return news.worst_first([one for one in self.incidents if one.status == "open"])

    @property
    def current(self) -> list[Incident]:
        """The open incidents, and then those that ended since the last run."""
        ended = [one for one in self.incidents if one.new and one.status != "open"]
        return self.open + ([] if self.is_first else news.worst_first(ended))

    @property
    def status(self) -> str:
        """The table's condition, as one of the words in `_WORST_FIRST`."""
        if self.history is None:
            return "trouble"
        if self.open:
            return self.open[0].severity
        return "learning" if self.periods_to_learn else "healthy"

    @property
    def periods_to_learn(self) -> int:
        """The periods that must still come before one has been judged in full."""
        if self.history is None:
            return 0
        return max(self.outcome.state.calendar.rhythm.warm_up + 1 - len(self.history.periods), 0)

    def to_dict(self) -> dict[str, Any]:
        found = {"status": self.status, "trouble": self.trouble or None}
        if self.history is None:
            return found | {"alarm": False, "incidents": [], "periods": [], "notices": []}
        return found | self.history.to_dict()


class Round:
    """All the tables of one run, the worst first."""

    def __init__(self, tables: Iterable[Checked]) -> None:
        def rank(table: Checked) -> tuple[int, int, int]:
            return _WORST_FIRST.index(table.status), -len(table.open), -len(table.current)

        self.tables = sorted(tables, key=rank)

    @property
    def alarm(self) -> bool:
        return any(table.open for table in self.tables)

    @property
    def trouble(self) -> bool:
        return any(table.trouble for table in self.tables)

    def to_dict(self) -> dict[str, Any]:
        tables = {table.name: table.to_dict() for table in self.tables}
        return {"alarm": self.alarm, "trouble": self.trouble, "tables": tables}
