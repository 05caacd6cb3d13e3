"""Numbers and names as a person would write them in a sentence."""

import math
from collections.abc import Collection
from datetime import timedelta


def percent(share: float) -> str:
    value = 100 * share
    if 0 < value < 1 or 99 < value < 100:
        return (
            f"{round(value, -math.floor(math.log10(min(value, 100 - value)))):.8f}".rstrip(
                "0"
            ).rstrip(".")
            + "%"
        )
    return f"{value:.1f}".removesuffix(".0") + "%" if value < 10 else f"{value:.0f}%"


def shares(before: float, after: float) -> str:
    """Write two shares with enough digits to tell them apart."""
    texts = percent(before), percent(after)
    for digits in range(1, 5):
        if texts[0] == texts[1] and before != after:
            texts = f"{before:.{digits}%}", f"{after:.{digits}%}"
    return " → ".join(texts)


def value(number: float, digits: int = 6) -> str:
    if 10 ** (digits - 1) <= abs(number) < 2**53:
        return f"{number:,.0f}" if abs(number) >= 1e4 else f"{number:.0f}"
    return f"{number + 0.0:{',' if abs(number) >= 1e4 else ''}.{digits}g}"


def duration(seconds: float, digits: int = 6) -> str:
    if not 60 <= abs(seconds) < 1e12:
        return f"{value(seconds, digits)} s"
    return ("-" if seconds < 0 else "") + str(timedelta(seconds=round(abs(seconds))))


def digits_for(numbers: Collection[float]) -> int:
    """Return the fewest digits that show how the numbers differ, and at least three."""
    finite = [number for number in numbers if math.isfinite(number) and number]
    span = max(finite, default=0) / 2 - min(finite, default=0) / 2
    shared = math.log10(max(map(abs, finite)) / span) if span else 0
    return min(max(3, int(shared) + 2), 15)


def name(text: str, longest: int = 40) -> str:
    """Shorten a name in the middle, as long names often differ only at the end."""
    if len(text) <= longest:
        return text
    tail = (longest - 1) // 2
    return text[: longest - 1 - tail] + "…" + text[len(text) - tail :]


def listed(names: Collection[str], most: int = 6) -> str:
    """Quote the first `most` names, and count the others."""
    shown = ", ".join(repr(name(one, 60)) for one in list(names)[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def where(column: str, value: str) -> str:
    """Name the segment of the rows that have one value."""
    return f"where {name(column)} = {name(value)}"


def in_rows(share: float) -> str:
    return f"in {percent(share)} of rows"
