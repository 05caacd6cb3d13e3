"""The sentences about a comparison that the terminal and the page share."""

import math
from collections.abc import Iterator, Sequence

from gramless import _wording
from gramless.features.landmarks import LANDMARKS
from gramless.inference.compare.result import Comparison


def found(result: Comparison) -> bool:
    """Return whether there is a difference to explain, tolerated or not."""
    return result.pvalue <= result.alpha


def verdict(result: Comparison) -> str:
    if result.reject:
        return "The tables differ"
    return (
        "The tables differ, but not surely by more than the tolerance"
        if found(result)
        else "No change found"
    )


def overall(results: Sequence[Comparison]) -> str:
    """Return the verdict of one comparison, or of all groups, each against the rest."""
    if len(results) == 1:
        return verdict(results[0])
    if differing := sum(result.reject for result in results):
        return f"{differing} of {len(results)} groups differ from the rest"
    return "No group stands out from the rest"


def pvalue(result: Comparison) -> str:
    least = result.pvalue * (len(result.null_distribution) + 1) < 1.5
    return f"p {'≤' if least else '='} {result.pvalue:.3g}"


def size(result: Comparison) -> str:
    if not found(result):
        return f"Any difference is too slight to show in these rows, at level {result.alpha:.3g}."
    effect = result.effect
    if effect.size == "unclear":
        sentence = "There are too few rows to tell the size of the difference"
    else:
        sentence = f"The difference is {effect.size}"
    if effect.total_variation >= 0.001:
        sentence += f": at least {least_share(result)} of rows differ"
    if result.tolerance:
        sentence += f" (the tolerance is {100 * result.tolerance:g}%)"
    return sentence + "."


def least_share(result: Comparison) -> str:
    """Write the share of rows that surely differ. It is a lower bound, so it is rounded down."""
    share = result.effect.total_variation
    return f"{math.floor(100 * share) if share >= 0.1 else math.floor(1000 * share) / 10:g}%"


def auc(result: Comparison) -> str:
    low, high = result.effect.auc_interval
    if (low, high) == (0, 1):
        return "unknown with so few rows"
    confidence = 100 * (1 - result.alpha)
    return f"{result.effect.auc:.3f} ({confidence:.4g}% interval {low:.3f} to {high:.3f})"


def segment(result: Comparison) -> str | None:
    if (where := result.segment) is None:
        return None
    return f"{where.rule}: {_wording.shares(where.before, where.after)} of rows"


def unlocated(result: Comparison) -> str | None:
    """Return a remark if the tables differ, but no column or pair can be named."""
    if found(result) and not result.column_changes and not result.changed_pairs:
        return "No single column or pair can be blamed: the change shows only in several together."
    return None


def schema(result: Comparison) -> Iterator[tuple[str, str]]:
    """Yield each column that was added, removed or retyped, with what happened to it."""
    yield from ((name, "added, so not compared") for name in result.added_columns)
    yield from ((name, "removed, so not compared") for name in result.removed_columns)
    for name, (before, after) in result.retyped_columns.items():
        yield name, f"retyped, {before} → {after}"


def approximation(result: Comparison) -> str | None:
    if result.exact:
        return None
    return (
        f"The kernel on whole rows is approximated from {LANDMARKS} of them. The p-value stays "
        "valid, and the exact option visits every pair."
    )
