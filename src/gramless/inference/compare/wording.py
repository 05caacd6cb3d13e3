"""Numbers as a person would write them in a sentence."""

import math
from datetime import UTC, datetime, timedelta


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
    """With enough digits to tell them apart."""
    texts = percent(before), percent(after)
    for digits in range(1, 5):
        if texts[0] == texts[1] and before != after:
            texts = f"{before:.{digits}%}", f"{after:.{digits}%}"
    return " → ".join(texts)


def value(number: float, kind: str = "number", digits: int = 6) -> str:
    if kind == "boolean":
        return "true" if number else "false"
    if kind == "time" and -6e10 < number < 2.5e11:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=round(number))
        return f"{moment:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}" if abs(number) >= 1e4 else f"{number:.0f}"
    return f"{number + 0.0:{',' if abs(number) >= 1e4 else ''}.{digits}g}"


def values(numbers: list[float], kind: str = "number") -> list[str]:
    """With as few digits as show how they differ, and at least three."""
    finite = [number for number in numbers if math.isfinite(number) and number]
    span = max(finite, default=0) / 2 - min(finite, default=0) / 2
    shared = math.log10(max(map(abs, finite)) / span) if span else 0
    return [value(number, kind, min(max(3, int(shared) + 2), 15)) for number in numbers]


def name(text: str, longest: int = 40) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
