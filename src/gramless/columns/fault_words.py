"""The words for the usual faults of a column, which `compare` and `history` share."""

from gramless.common.wording import name, percent, value


def factor(ratio: float) -> str:
    """Two digits are given, or as many as show how the factor differs from 1."""
    times = max(ratio, 1 / ratio)
    rounded = float(f"{times:.2g}") if times > 1.5 else 1 + float(f"{times - 1:.2g}")
    return f"{'multiplied' if ratio > 1 else 'divided'} by about {value(rounded)}"


def shift(amount: str, up: bool) -> str:
    return f"shifted {'up' if up else 'down'} by about {amount}"


def rounded(step: float, down: bool = False) -> str:
    to = "whole numbers" if step == 1 else f"multiples of {value(step)}"
    return f"rounded {'down ' * down}to {to}"


def capped(limit: str, upper: bool, share: float | None = None) -> str:
    return f"capped {'' if upper else 'from below '}at {limit}{_in_rows(share)}"


def filled(with_value: str, share: float | None = None, before: float | None = None) -> str:
    was = "" if before is None else f" (was {percent(before)})"
    return f"filled with one value, {with_value}{_in_rows(share)}{was}"


def cut(length: int, share: float | None = None) -> str:
    return f"cut at {length:,} characters{_in_rows(share)}"


def _in_rows(share: float | None) -> str:
    return "" if share is None else f", in {percent(share)} of rows"


def recased(to: str) -> str:
    return f"changed to {to} case"


def renamed(old: str, new: str) -> str:
    return f"{name(old)} renamed to {name(new)}"


def swapped(other: str) -> str:
    return f"swapped with {name(other)}"


REPEATING = "values repeat more"


def where(column: str, level: str) -> str:
    return f"where {name(column)} = {name(level)}"
