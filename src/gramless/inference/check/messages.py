"""Telling people what is new or resolved, once, through Apprise.

A file records what each recipient has been told, and a message holds whatever differs from that.
So nothing is lost if a message can't be sent, a run is killed, or someone checks by hand between
two nights.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gramless.common import atomic
from gramless.common.errors import InputError, import_extra
from gramless.inference.check import page
from gramless.inference.check.result import Checked, Round
from gramless.inference.history.incident import Incident
from gramless.report.document import printable

_VERSION = 1
_MOST_LINES = 40
"""More would be read by nobody."""
_MENTION = re.compile(r"@|:(?=//)|<(?=\S)|](?=\()")
"""Apprise escapes markup, but some chats make mentions and links even of plain text. A word joiner
after each of these stops that."""


@dataclass
class _Told:
    """What one recipient knows."""

    incidents: dict[str, dict[str, str]] = field(default_factory=dict)
    """The condition of each incident, by its table and its id."""
    trouble: list[str] = field(default_factory=list)
    """The tables that can't be checked."""

    def meet(self, table: Checked) -> None:
        """What was over before a recipient first heard of a table is no news."""
        if table.history and table.name not in self.incidents:
            past = (one for one in table.incidents if one not in table.current)
            self.incidents[table.name] = {one.id: _condition(one) for one in past}

    def news(self, table: Checked) -> Iterator[str]:
        if bool(table.trouble) != (table.name in self.trouble):
            now = f"can't be checked. {table.trouble}" if table.trouble else "can be checked again."
            yield f"{table.name} {now}"
        for incident in table.incidents:
            if self.incidents[table.name].get(incident.id) != _condition(incident):
                yield page.as_news(table, incident)

    def learn(self, night: Round) -> None:
        self.trouble = [table.name for table in night.tables if table.trouble]
        for table in (table for table in night.tables if table.history):
            self.incidents[table.name] |= {one.id: _condition(one) for one in table.incidents}


class Messenger:
    """Sends news to some URLs of Apprise. Each is a password, so only its place is ever stored."""

    def __init__(self, urls: Sequence[str], record: Path) -> None:
        self._record, self._recipients = record, list(map(_recipient, urls))
        self._told = _load(record) if urls else []
        self._told += [_Told() for _ in urls[len(self._told) :]]

    def send(self, night: Round) -> list[str]:
        """Send each recipient its news. Return a sentence for each one that didn't get them."""
        failures = []
        for place, (recipient, told) in enumerate(zip(self._recipients, self._told, strict=False)):
            for table in night.tables:
                told.meet(table)
            lines = [line for table in night.tables for line in told.news(table)]
            if lines and not _deliver(recipient, night, lines):
                failures.append(
                    f"The message for URL {place + 1} of `notify` ({recipient[0].service_name}) "
                    "was refused, or its server couldn't be reached. The next run sends it."
                )
            else:
                told.learn(night)
            stored = {"version": _VERSION, "recipients": list(map(asdict, self._told))}
            atomic.write(self._record, json.dumps(stored, indent=1).encode())
        return failures


def _condition(incident: Incident) -> str:
    """A shift that turns out to be a fault is news again."""
    return incident.severity if incident.status == "open" else incident.status


def _recipient(url: str) -> Any:
    apprise = import_extra("apprise", "notify", "`notify`")
    recipient = apprise.Apprise()
    if not recipient.add([url]):
        raise InputError(
            "`notify` has a URL that Apprise doesn't take. They look like slack://A/B/C or "
            "mailto://user:password@example.org, and a webhook's starts with json:// or jsons://."
        )
    # A service would refuse a message that is too long for it, night after night.
    if recipient[0].overflow_mode == apprise.OverflowMode.UPSTREAM:
        recipient[0].overflow_mode = apprise.OverflowMode.SPLIT
    return recipient


def _load(record: Path) -> list[_Told]:
    if not record.exists():
        return []
    with suppress(ValueError, TypeError, LookupError):
        stored = json.loads(record.read_bytes())
        if stored["version"] == _VERSION:
            return [_Told(**told) for told in stored["recipients"]]
    raise InputError(
        f"{record} is damaged, or comes from a later release. If you delete it, the open "
        "incidents are sent again."
    )


def _deliver(recipient: Any, night: Round, lines: Sequence[str]) -> bool:
    shown = [_MENTION.sub("\\g<0>\u2060", printable(line)) for line in lines[:_MOST_LINES]]
    if more := len(lines) - len(shown):
        shown.append(f"And {more:,} more, which gramless check lists.")
    kind = "failure" if night.alarm or night.trouble else "success"
    title = f"gramless: {page.headline(night)}"
    return bool(recipient.notify("\n".join(shown), title, kind, body_format="text"))
