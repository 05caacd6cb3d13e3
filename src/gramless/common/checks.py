"""Checks of scalar arguments, each with one wording."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Seed


def positive(name: str, value: object, *, or_zero: bool = False) -> float:
    if isinstance(value, Real):
        number = float(value)
        if math.isfinite(number) and (number > 0 or (or_zero and number == 0)):
            return number
    wanted = "zero or a positive number" if or_zero else "a positive number"
    raise InputError(f"{name} must be {wanted}, but is {value!r}.")


def whole(name: str, value: object, *, least: int = 1, most: int | None = None) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, but is {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} can be at most {most:,}, but is {int(value):,}.")
    return int(value)


def share(name: str, value: object, *, or_zero: bool = False) -> float:
    if isinstance(value, Real) and (0 < float(value) < 1 or (or_zero and value == 0)):
        return float(value)
    raise InputError(f"{name} must lie between 0 and 1 (0.05 means 5%), but is {value!r}.")


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, but is {value!r}.")
    return value


def tolerances(given: object) -> dict[str, float]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"`tolerances` must map columns to shares, but is {given!r}.")
    return {
        str(name).strip(): share(f"The tolerance of {name!r}", value, or_zero=True)
        for name, value in (given or {}).items()
    }


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be None, a whole number from 0 up or a NumPy Generator, but is {rng!r}."
        ) from None
