"""Numbers and dates as people and spreadsheets spell them."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from math import nan

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats

MARKS = (".", ",")
_DRESSED = re.compile(
    r"(?P<bracket>\()?(?P<sign>[-+−]?)\s?(?:[A-Z]{0,2}[$€£¥₹]\s?)?(?P<inner>[-−]?)"
    r"(?P<digits>[\d.,](?:[\d.,'’\s]{0,40}[\d.,])?)(?P<exponent>[eE][-+]?\d{1,3})?"
    r"\s?(?P<unit>[%$€£¥₹]?)(?(bracket)\)|(?P<trailing>-?))"
)
# With one mark for decimals, the other may group thousands, in the Western or the Indian way.
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+|[1-9]\d?([{other}]\d\d)+[{other}]\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d*))?"
    )
    for mark, other in (MARKS, MARKS[::-1])
}
_UNIT = re.compile(r"(?<=\d)( ?°?[^\W\d_]{1,5}(?:/[^\W\d_]{1,3})?)$")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_YEAR, _DAY = r"(?:1[6-9]|2[0-2])\d\d", r"[0-3]?\d(?:st|nd|rd|th)?"
_ZONE = r"(?:\s?(?:z|utc|[a-z]{2,3}t))?(?:\s?[-+]\d\d:?\d{0,2})?"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]\.?m\.?)?{_ZONE}"
_NUMERIC_DATE = re.compile(rf"([0-3]?\d)([-/.])([0-3]?\d)\2(?:{_YEAR}|\d\d)\b")
_CALENDAR_FORMS = (
    rf"{_YEAR}[-/.][01]?\d[-/.][0-3]?\d",
    rf"{_YEAR}[-/][01]\d|[01]\d/{_YEAR}|{_YEAR}[01]\d[0-3]\d(?=[ t])",
    rf"[0-3]?\d[-/.] ?[0-3]?\d[-/.] ?{_YEAR}",
    r"[0-3]?\d[-/][0-3]?\d[-/]\d\d|[0-3]\d\.[01]\d\.\d\d",  # But 2.1.10 is a version.
    rf"(?:{_DAY}\.?[-/ ]?)?{_MONTH}[-/, ]{{0,2}}(?:{_YEAR}|\d\d)",
    rf"{_MONTH} +{_DAY},? (?:{_CLOCK} )?{_YEAR}",
)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    rf"(?:{'|'.join(_CALENDAR_FORMS)})(?:,?[ t]{_CLOCK})?|{_CLOCK}",
    re.IGNORECASE,
)


def numbers(texts: Sequence[str] | Iterable[str]) -> Floats:
    """Each text read with a decimal point, and with a decimal comma: (2, texts).

    NaN where it can't be read that way. "12%" is 0.12, "(5)" is −5, and currency signs are dropped.
    """
    return np.array([_readings(text) for text in texts], float).reshape(-1, 2).T


def evident_mark(readings: Floats) -> str | None:
    """The decimal mark with which more of the texts can be read, if that is more than a slip."""
    point, comma = np.isnan(readings).sum(axis=1)
    either = np.sum((readings[0] < readings[1]) | (readings[0] > readings[1]))
    return MARKS[int(comma < point)] if abs(point - comma) > either / 20 else None


def unit(texts: Sequence[str]) -> str:
    """What nearly all of many different texts such as "3.5 kg" end in, if anything."""
    some = [match[1] for match in map(_UNIT.search, texts[:200]) if match]
    if len(some) <= 20 or some.count(usual := some[len(some) // 2]) < 0.9 * len(texts[:200]):
        return ""
    return usual


def numeral(text: str) -> str:
    """One spelling for labels that stand for the same number, such as 007, 7 and 7,0."""
    if re.fullmatch(r"-?\d{1,15}([.,]\d+)?", text):
        return repr(float(text.replace(",", ".")))
    return {"true": "1.0", "false": "0.0"}.get(text, text)


def _readings(text: str) -> tuple[float, ...]:
    if not (match := _DRESSED.fullmatch(text)):
        return (float(text),) * 2 if _INFINITY.fullmatch(text) else (nan, nan)
    negative = match["bracket"] or match["inner"] or match["trailing"] or match["sign"].strip("+")
    exponent = int((match["exponent"] or "e0")[1:]) - 2 * (match["unit"] == "%")
    found = []
    for pattern in _DIGITS.values():
        parts = pattern.fullmatch(match["digits"])
        whole, fraction = (
            (re.sub(r"\D", "", parts[1]), parts["fraction"] or "") if parts else ("", "")
        )
        sign = "-" if negative else ""
        found.append(float(f"{sign}{whole}.{fraction}e{exponent}") if whole or fraction else nan)
    return tuple(found)


def is_date(text: str) -> bool:
    """Whether the text is a date, a time of day, or both."""
    return _DATE.fullmatch(text) is not None


def is_day_first(texts: Sequence[str]) -> bool | None:
    """Of dates such as 01/02/2024, if some of them show it."""
    numeric = [match for match in map(_NUMERIC_DATE.match, texts) if match]
    day, month = (any(int(match[part]) > 12 for match in numeric) for part in (1, 3))
    return None if day == month else day


def seconds(texts: Sequence[str], where: str, day_first: bool | None) -> list[float]:
    """Dates as seconds since 1970. Only ISO dates keep their zone. NaN for other texts."""
    from dateutil import parser

    numeric = filter(None, map(_NUMERIC_DATE.match, texts))
    if day_first is None and (unclear := [m for m in numeric if m[1] != m[3]]):
        raise InputError(
            f"{where} has dates such as {unclear[0].string!r}, and doesn't show whether the day or "
            "the month comes first. Write them as YYYY-MM-DD, or compare them with --categorical."
        )

    def parse(text: str) -> datetime:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            leading = bool(day_first) and _NUMERIC_DATE.match(text) is not None
            moment: datetime = parser.parse(
                text, dayfirst=leading, ignoretz=True, default=datetime(1970, 1, 1)
            )
            return moment

    def read(text: str) -> float:
        try:
            moment = parse(text)
        except ValueError:
            return nan
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

    return [read(text) if is_date(text) else nan for text in texts]
