"""Assertions for test suites."""

import inspect
import os
from typing import Any

from gramless.common.errors import InputError
from gramless.common.types import Seed
from gramless.inference.compare.api import compare
from gramless.inference.compare.assembly import TOO_FEW

__all__ = ["assert_same_distribution"]


def assert_same_distribution(
    before: Any,
    after: Any,
    alpha: float | None = None,
    rng: Seed = 0,
    *,
    config: str | os.PathLike[str] | None = None,
    **options: Any,
) -> None:
    """Fail, saying what changed, if `compare` finds a difference or a broken table.

    Parameters
    ----------
    before, after : table
        The two tables, in any form that `gramless.compare` takes.
    alpha : float, default 0.01
        The greatest chance of a failure on fresh data that didn't change.
    rng : int, Generator or None, default 0
        Seeds the test. With a fixed seed, the same data always gives the same outcome.
    config : str or path, optional
        A TOML file of options, as for `gramless compare --config`. Arguments overrule it.
    **options
        Passed on to `gramless.compare`, such as `strict`, `allow` or `groups`.

    Raises
    ------
    AssertionError
        If the tables differ, `after` is broken, or there are too few rows for the check to fail.

    Examples
    --------
    >>> from gramless.testing import assert_same_distribution
    >>> assert_same_distribution({"x": [1, 2, 3] * 20}, {"x": [3, 2, 1] * 30})
    """
    __tracebackhide__ = True  # Keeps pytest's report on the caller's line.
    stored = {} if config is None else _arguments_in(config)
    given = {"alpha": alpha} if alpha is not None else {}
    seed = {"rng": rng} if rng != 0 or "rng" not in stored else {}
    result = compare(before, after, **{"alpha": 0.01, **stored, **given, **seed, **options})
    if result.reject:
        raise AssertionError(str(result))
    if powerless := [notice for notice in result.notices if notice.startswith(TOO_FEW)]:
        raise AssertionError(f"This check could never fail. {powerless[0]}")


def _arguments_in(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return what a config file sets for `compare`, less the options that only shape output."""
    from gramless import cli

    stored = cli.options_in(path, "compare")
    if unfit := [key for key in ("by", "during") if key in stored]:
        raise InputError(f"{path} sets {unfit[0]!r}, which only the command has.")
    if "seed" in stored:
        stored["rng"] = stored["seed"]
    # As on the command line, a flag that is false is left out.
    stored["ordered"] = False if stored.get("independent") else stored.get("ordered") or None
    arguments = inspect.signature(compare).parameters
    return {name: value for name, value in stored.items() if name in arguments}
