"""What gramless raises and warns with.

A message names an argument in backticks, as in "Name the encoding with `encoding`". The command
line prints the flag in its place.
"""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The data or an argument can't be used. The message names the cause and the remedy.

    It is a `ValueError`.

    Examples
    --------
    >>> import gramless as gl
    >>> gl.compare([1], [1, 2, 3])
    Traceback (most recent call last):
    gramless.common.errors.InputError: before has 1 row(s). A comparison needs at least 2.
    """


class ConvergenceWarning(UserWarning):
    """An iterative solver stopped short of its tolerance, so its result may be inexact.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():  # Within this block, such a fit fails.
    ...     warnings.simplefilter("error", ConvergenceWarning)
    """


class NotCharacteristicWarning(UserWarning):
    """A test was given a kernel under which some different distributions look the same.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():  # A linear kernel is fine if only the means matter.
    ...     warnings.simplefilter("ignore", NotCharacteristicWarning)
    """


class GpuMemoryError(InputError):
    """The job doesn't fit in what is free of the GPU's memory."""


def import_extra(module: str, extra: str, needed_by: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{needed_by} needs the {extra!r} extra. In a clone of gramless, run: "
            f"pip install '.[{extra}]'"
        ) from None
