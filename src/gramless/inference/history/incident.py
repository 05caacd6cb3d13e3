"""What a history tells its users: its periods and its incidents."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from gramless.explain.fault import Finding


@dataclass(frozen=True)
class Period:
    """One hour, day, week or month of a table, or one snapshot of it.

    Attributes
    ----------
    start : datetime.datetime
        When the period starts, on the local clock.
    rows : int
        The number of rows in it.
    score : float or None
        How far it is from what earlier periods predict. A score above 1 raises an alarm. It is
        None if the period could only be checked for plain faults, and had none.
    unusual : bool or None
        Whether it raised an alarm or carried one on, as the first few periods of an incident do.
        It is None if the score is.
    columns : list of str
        The columns to blame, the likeliest first.
    summary : str
        What happened, or why the period wasn't judged. It is empty for an ordinary period.
    status : {"ordinary", "unusual", "open", "expected", "learning", "unfinished"}
        The verdict as a word. A period is "open" if it shows nothing new, but an incident goes on
        in it. The last two were only checked for plain faults.
    new : bool
        Whether the latest run brought this period, changed it, or showed that it had ended.
    metric, expected_metric : float or None
        With `target` and `prediction`, the model's metric in this period, and the one that its
        inputs lead to expect. Each is None if it is undefined, or fewer than 20 rows give it.
    """

    start: datetime
    rows: int
    score: float | None
    unusual: bool | None
    columns: list[str]
    summary: str
    status: str
    new: bool = field(compare=False)
    metric: float | None = None
    expected_metric: float | None = None


@dataclass(frozen=True)
class Incident:
    """A change in a table, from its first alarm until the table recovers.

    Attributes
    ----------
    id : str
        Its name, such as "2026-02-16-price", which stays the same in later runs.
    severity : {"fault", "shift"}
        It is a fault if the table looks broken: rows or values are missing or repeated, a column is
        gone, renamed or retyped, a join is broken, or values are filled in, rounded, capped, cut or
        in another unit. Any other change is a shift.
    status : {"open", "resolved", "settled", "accepted"}
        It is open until the table recovers or its rows are corrected, which resolves it, or until
        you accept it. A shift that has held for three periods settles, but a fault never does.
    start, end : datetime.datetime
        The starts of its first period, and of the last one in which it is known to have held.
    ongoing : bool
        Whether the table has yet to go back to how it was.
    new_normal : bool
        Whether it settled or was accepted, so that later periods are judged by it.
    columns : list of str
        The columns to blame, the likeliest first. It is empty if only the rows as a whole changed.
    summary : str
        What happened to the first column in the period `peak`, and what is usual.
    peak : datetime.datetime
        The start of the period that shows it most plainly.
    latest, worst : str
        Its figure in the latest period in which it was open, and in the worst, with their dates.
    changes : dict
        What happened to each of the first twelve columns.
    faults : dict
        For those of them in which a usual fault is recognised, its `Finding`, as `compare` has it.
    command : str or None
        The `gramless compare` command that looks closer. TABLE stands for rows whose address isn't
        known. It is None if there are no rows to compare.
    whole_table : bool
        Whether it began in the rows as a whole, as when they are missing or repeated.
    corrected : bool
        Whether its rows have since been corrected or completed, so that its periods don't show it.
    new : bool
        Whether it began in the latest run, changed its status there, or spread to another column.
    """

    id: str
    severity: str
    status: str
    start: datetime
    end: datetime
    ongoing: bool
    new_normal: bool
    columns: list[str]
    summary: str
    peak: datetime
    latest: str
    worst: str
    changes: dict[str, str]
    faults: dict[str, Finding]
    command: str | None = field(compare=False)
    whole_table: bool = False
    corrected: bool = False
    new: bool = field(default=False, compare=False)
