"""A composed kernel as a tree: its leaves, its hyperparameters and its fields by name."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, NamedTuple

from gramless.common.errors import InputError
from gramless.kernels._base import Kernel, Limited, Limits, Standardised, Wrapper
from gramless.kernels._rows import Rows
from gramless.kernels._stationary import Stationary


class Hyperparameter(NamedTuple):
    """One tunable value of a kernel, and its place in the tree."""

    field: str
    value: float
    owner: tuple[str, ...]
    """The path to its kernel."""
    is_length: bool
    """Whether it is the bandwidth of a kernel of the distance."""
    column: Hashable = None
    """If it is the bandwidth of one column, that column's name or else its position."""
    bounds: tuple[float, float] = (0.0, math.inf)
    """The least and the greatest value that a fit may give it. They are equal if it is fixed."""


def with_fields(kernel: Any, /, **changes: Any) -> Kernel:
    found: Kernel = replace(kernel, **changes) if changes else kernel
    return found


def with_leaves(kernel: Kernel, rows: Rows, change: Callable[[Kernel, Rows], Kernel]) -> Kernel:
    """Return the kernel with each leaf replaced by ``change(leaf, the rows as it sees them)``.

    A kernel that is already standardised counts as a leaf, with its standardisation.
    """
    if isinstance(kernel, Standardised) or not (below := kernel._children()):
        return change(kernel, rows)
    rows = kernel._inner_rows(rows) if isinstance(kernel, Wrapper) else rows
    return with_fields(kernel, **{k: with_leaves(v, rows, change) for k, v in below.items()})


def settings(
    kernel: Kernel, rows: Rows, path: tuple[str, ...] = (), limits: Limits | None = None
) -> Iterator[Hyperparameter]:
    """Yield the hyperparameters in the order of the gradient. An offset of 0 is not one of them."""
    for field in kernel._tuned:
        length = isinstance(kernel, Stationary) and field == "bandwidth"
        ends = (limits or {}).get(field, (0.0, math.inf))
        if isinstance(value := getattr(kernel, field), tuple):
            for column, each in zip(rows.names or range(rows.width), value, strict=True):
                yield Hyperparameter(field, each, path, length, column, ends or (each, each))
        elif value:
            yield Hyperparameter(field, value, path, length, None, ends or (value, value))
    rows = kernel._inner_rows(rows) if isinstance(kernel, Wrapper) else rows
    # A dot product is standardised between its limits and itself.
    limits = limits if isinstance(kernel, Standardised) else None
    limits = dict(kernel.limits) if isinstance(kernel, Limited) else limits
    for name, child in kernel._children().items():
        yield from settings(child, rows, (*path, name), limits)


def within_bounds(kernel: Kernel, rows: Rows) -> Kernel:
    """Return the kernel with each hyperparameter at the nearest value within its bounds."""
    found = list(settings(kernel, rows.take(slice(2))))
    nearest = [min(max(one.value, one.bounds[0]), one.bounds[1]) for one in found]
    return kernel if nearest == [one.value for one in found] else with_settings(kernel, nearest)


def unlimited(kernel: Kernel) -> Kernel:
    """Return the kernel without what `fix` and `bound` added to it."""
    if isinstance(kernel, Limited):
        return unlimited(kernel.kernel)
    return with_fields(kernel, **{k: unlimited(v) for k, v in kernel._children().items()})


def with_settings(kernel: Kernel, values: Iterable[float]) -> Kernel:
    """Return the kernel with these values in the places of its `settings`."""
    values, changes = iter(values), dict[str, Any]()
    for field in kernel._tuned:
        if isinstance(old := getattr(kernel, field), tuple):
            changes[field] = tuple(float(next(values)) for _ in old)
        elif old:
            changes[field] = float(next(values))
    changes |= {name: with_settings(child, values) for name, child in kernel._children().items()}
    return with_fields(kernel, **changes)


def nested_fields(kernel: Any) -> dict[str, Any]:
    """Every field in the tree, named as scikit-learn would: ``left__bandwidth``."""
    if not (isinstance(kernel, Kernel) and is_dataclass(kernel)):
        return {}
    found = {field.name: getattr(kernel, field.name) for field in fields(kernel) if field.repr}
    for name, child in list(found.items()):
        found |= {f"{name}__{path}": value for path, value in nested_fields(child).items()}
    return found


def with_nested_field(kernel: Any, path: str, value: Any) -> Kernel:
    if path not in (known := nested_fields(kernel)):
        hint = f"It has {', '.join(known)}." if known else "Give a kernel that has one."
        raise InputError(f"The kernel {kernel!r} has no parameter {path!r}. {hint}")
    name, _, rest = path.partition("__")
    return with_fields(
        kernel, **{name: with_nested_field(known[name], rest, value) if rest else value}
    )
