"""What a monitor says of each event."""

from gramless.common.wording import counted, listed, name
from gramless.inference.monitor.alarm import Alarm
from gramless.inference.monitor.job import Diagnosed, Malformed, Saved, Unfinished
from gramless.report.document import Document


def alarm(raised: Alarm) -> Document:
    moved = f" Changed: {listed(raised.columns)}." if raised.columns else ""
    began = f"It probably began at row {raised.began:,}.{moved}"
    return Document(f"Alarm at row {raised.row:,}: {raised.reason}", facts=[[began]])


def fault(found: Diagnosed) -> Document:
    return Document(f"Since the alarm at row {found.row:,}, {name(found.column)}: {found.summary}")


def notice(event: Malformed | Unfinished | Saved) -> str:
    if isinstance(event, Malformed):
        return f"Line {event.line:,} is skipped: {event.problem}."
    if isinstance(event, Saved):
        return f"The state is saved up to row {event.rows:,}."
    return (
        f"Line {event.line:,} lacks its line end or a closing quotation mark. It may be half "
        "written, so it and any after it are left for the next run."
    )


def ending(alarms: int, watched: int, total: int) -> Document:
    """Return the last line of a run, which counts its alarms and rows."""
    count = counted(alarms, "alarm") if alarms else "No alarm"
    before = f". That makes {total:,} rows in all" if total > watched else ""
    return Document(f"{count} in {counted(watched, 'row')}{before}")
