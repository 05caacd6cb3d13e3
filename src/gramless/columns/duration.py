"""The kind of column whose values are lengths of time, which it holds in seconds."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from gramless.columns.base import DIRT, Column, Sides, Style, census, is_mostly
from gramless.columns.date_codes import DAY
from gramless.columns.raw import RawColumn
from gramless.columns.time import InSeconds, in_seconds
from gramless.common import wording
from gramless.common.types import Floats, Ints

_SECONDS_IN = {"hours": 3600, "minutes": 60, "seconds": 1}
_SECONDS = r"(?P<seconds>\d+(?:\.\d+)?)"
_FORMS = [
    # Python and pandas write -1 days +23:00:00 for minus one hour.
    re.compile(
        r"(?:(?P<days>-?\d+) days?,? \+?|(?P<minus>-))?"
        rf"(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::{_SECONDS})?"
    ),
    re.compile(r"(?P<minutes>\d+):(?P<seconds>[0-5]\d\.\d+)"),
    re.compile(
        rf"(?P<minus>-)?P(?:(?P<days>-?\d+)D|(?=T))(?:T(?=\d)(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:{_SECONDS}S)?)?"
    ),
    re.compile(r"(?P<days>-?\d+) days?"),
    # PostgreSQL gives each part a sign of its own, as in 1 year 2 mons -3 days +04:05:06.
    re.compile(
        r"(?=[-+]?\d+ [ymd])"
        r"(?:(?P<years>[-+]?\d+) years? ?)?(?:(?P<months>[-+]?\d+) mons? ?)?"
        r"(?:(?P<days>[-+]?\d+) days? ?)?"
        rf"(?:(?:(?P<back>-)|\+)?(?P<hours>\d+):(?P<minutes>[0-5]\d):{_SECONDS})?"
    ),
]
_ANY_FORM = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", form.pattern) for form in _FORMS))
_COULD_BE_OTHER = re.compile(r"([01]?\d|2[0-4]):\d\d(:.*)?|P\d+D|-?\d+ (day|year)s?")
"""With nothing else to go by, these are read as a time of day, a code or a number with a unit."""


class Durations(InSeconds):
    kind = "duration"

    @classmethod
    def decode(cls, side: RawColumn) -> Column | None:
        if pa.types.is_duration(side.array.type):
            return cls(in_seconds(side.array))
        if not pa.types.is_interval(side.array.type):
            return None
        parts = np.array([cell or (np.nan,) * 3 for cell in side.array.to_pylist()], float)
        months, days, nanoseconds = parts.reshape(-1, 3).T  # As in SQL, a month is 30 days.
        return cls((30 * months + days) * DAY + nanoseconds / 1e9)

    @classmethod
    def spells(cls, side: RawColumn, places: Ints) -> Sequence[bool]:
        texts = side.strings.levels[places]
        return [bool(_ANY_FORM.fullmatch(t)) and not _COULD_BE_OTHER.fullmatch(t) for t in texts]

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        plain = any(side.kind == cls.kind for side in sides)
        plain |= census(sides)[cls.kind] > DIRT * census(sides).total()
        return plain and is_mostly({cls.kind, "time", "number"}, sides)

    @classmethod
    def _parse(cls, side: RawColumn, style: Style) -> Floats:
        return np.array(list(map(seconds_of, side.strings.levels)), float)

    @classmethod
    def write(cls, number: float, digits: int = 6) -> str:
        return wording.duration(number, digits)

    @classmethod
    def read(cls, text: str) -> float:
        return super().read(text.removesuffix(" s")) if text.endswith(" s") else seconds_of(text)

    def as_printed(self, number: float, digits: int) -> float:
        return round(number) if abs(number) >= 60 else float(f"{number:.{digits}g}")


def seconds_of(text: str) -> float:
    """Return the seconds in a duration that is written in any of the known forms, or NaN."""
    if not (match := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)):
        return np.nan
    parts = match.groupdict()
    days, clock = (
        sum(size * float(parts.get(name) or 0) for name, size in sizes.items())
        for sizes in ({"years": 360, "months": 30, "days": 1}, _SECONDS_IN)
    )
    total = days * DAY + (-clock if parts.get("back") else clock)
    return -total if parts.get("minus") else total
