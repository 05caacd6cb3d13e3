"""A monitor's events as lines of text."""

from gramless.common.wording import listed
from gramless.inference.monitor.alarm import Alarm
from gramless.inference.monitor.job import Malformed, Saved, Unfinished
from gramless.report.lines import Line


def alarm(raised: Alarm) -> list[Line]:
    moved = f" Changed: {listed(raised.columns)}." if raised.columns else ""
    return [
        (f"Alarm at row {raised.row:,}: {raised.reason}.", "bold"),
        (f"  It probably began at row {raised.began:,}.{moved}", ""),
    ]


def notice(event: Malformed | Unfinished | Saved) -> str:
    if isinstance(event, Malformed):
        return f"Line {event.line:,} is skipped: {event.problem}."
    if isinstance(event, Saved):
        return f"The state is saved up to row {event.rows:,}."
    return (
        f"Line {event.line:,} lacks its line end or a closing quotation mark. It may be half "
        "written, so it and any after it are left for the next run."
    )


def ending(alarms: int, watched: int, total: int) -> list[Line]:
    """Return the last line of a run, which counts its alarms and rows."""
    count = f"{alarms:,} alarm{'s' * (alarms > 1)}" if alarms else "No alarm"
    before = f" That makes {total:,} rows in all." if total > watched else ""
    return [(f"{count} in {watched:,} row{'s' * (watched != 1)}.{before}", "bold")]
