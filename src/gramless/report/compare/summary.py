"""The sentences about a comparison that the terminal and the page share."""

import math
from collections.abc import Iterator, Sequence

from gramless.common import wording
from gramless.features.landmarks import LANDMARKS
from gramless.inference.compare.explain.effect import Effect
from gramless.inference.compare.result import Comparison
from gramless.report.compare import conditional

FAULTS = (
    "factor",
    "shift",
    "rounded",
    "capped",
    "filled",
    "cut",
    "case",
    "renamed",
    "swapped",
    "repeats",
)
"""The kinds of finding that name a fault."""


def found(result: Comparison) -> bool:
    """Return whether there is a difference to explain, tolerated or not."""
    return result.pvalue <= result.alpha


def headline(result: Comparison) -> str:
    """Return the verdict, with the p-value if a test is what it rests on."""
    return f"{verdict(result)} ({p})" if (p := evidence(result)) else verdict(result)


def evidence(result: Comparison) -> str:
    counted = result.overlap is not None and result._explanation.weight == 1
    unneeded = counted or result._edits or (result.reject and not (found(result) or result.impact))
    return "" if unneeded else pvalue(result)


def verdict(result: Comparison) -> str:
    beyond = f", given {conditional.joined(result.given.columns, 3)}" if result.given else ""
    if loss := conditional.loss(result):
        data = "and the tables differ" if found(result) else "though no other change is found"
        return f"{loss}, {data}{beyond}"
    if found(result) and not result.tolerated and result.max_loss is None:
        return f"The tables differ{beyond}"
    if result.reject:
        return "The strict checks fail" if result.strict else "The table is broken"
    if found(result) and result.max_loss is not None:
        return f"The tables differ{beyond}, but no loss beyond the limit is found"
    if found(result):
        return f"The tables differ{beyond}, but not surely by more than the tolerance"
    if (overlap := result.overlap) and overlap.is_whole:
        if apart := [*overlap.ignored_columns, *result.added_columns, *result.removed_columns]:
            return f"The rows are identical, apart from {conditional.joined(apart, 3)}"
        return "The rows are identical" if result.problems else "The tables are identical"
    if result.problems or (overlap and overlap.changed):
        return f"No change found in the distribution of values{beyond}, but the table changed"
    return f"No change found{beyond}" + ", but rows are copied" * _has_copies(result)


def _has_copies(result: Comparison) -> bool:
    return result.overlap is None and bool(result.copied_share)


def state(result: Comparison) -> str:
    """Return "changed" for a failure, "same" if all is well, and otherwise "tolerated"."""
    doubtful = found(result) or result.problems or _has_copies(result)
    return "changed" if result.reject else "tolerated" if doubtful else "same"


def first_lines(result: Comparison) -> Iterator[str]:
    """Yield what comes before any detail: problems, the model, the size, faults and copies."""
    for problem in result.problems:
        yield problem.summary + " That is allowed." * (problem.kind in result.allow)
    yield from _overlap(result)
    yield from conditional.impact(result)
    yield from conditional.given(result)
    if found(result) or not (result.reject or result.overlap):
        yield size(result)
    yield from _above_all(result)
    if _has_copies(result):
        rows = ", ".join(f"{copy + 1} (of {old + 1})" for copy, old in result.copied_rows)
        share = wording.percent(round(result.copied_share, 2 if result.copied_share > 0.01 else 4))
        yield (
            f"About {share} of the rows of after are exact or near copies of rows of before, such "
            f"as rows {rows}. Copies make the tables look more alike than they are."
        )


def _above_all(result: Comparison) -> Iterator[str]:
    """Name the clearest fault. What sets lost rows apart from the others is none."""
    unshared = result.overlap if result._explanation.weight < 1 and not result._edits else None
    if unshared and unshared.lost > 2 * unshared.new:
        return
    for change in result.column_changes[:1]:
        if change.findings and (result._edits or change.findings[0].kind in FAULTS):
            name = wording.name(change.column) + " in the new rows" * bool(unshared)
            yield f"Above all, {name}: {change.findings[0].summary}."


def _overlap(result: Comparison) -> Iterator[str]:
    """Say what became of the rows of a rebuilt table, and which of them the test is about."""
    if (own := result.overlap) is None:
        return
    counts = {"identical": own.identical, "changed": own.changed, "lost": own.lost, "new": own.new}
    counts |= {"repeated": own.repeated} if own.repeated else {}
    yield f"Rows: {', '.join(f'{count:,} {what}' for what, count in counts.items())}."
    if own.ignored_columns and not own.is_whole:
        yield f"That ignores {conditional.joined(own.ignored_columns)}, in which most rows differ."
    if result._explanation.weight < 1:
        sides = zip(result._explanation.pooled.tables, result._tables, strict=True)
        before, after = ("all of " * (own.name == whole.name) + own.name for own, whole in sides)
        if result._search.is_needed:
            yield f"The test finds a difference, and its figures go from {before} to {after}."
        else:
            yield f"The test finds no difference between {before} and {after}."


def why(result: Comparison, if_asked: bool = False) -> list[str]:
    """Return the sentences on the roots of a change, or with `if_asked`, only if they are known."""
    if not found(result) or (if_asked and result._search.answer is None):
        return []
    return list(conditional.why(result.why))


def overall(results: Sequence[Comparison]) -> str:
    """Return the verdict of one comparison, or of all groups, each against the rest."""
    if len(results) == 1:
        return verdict(results[0])
    differing = sum(result.reject for result in results)
    if results[0].max_loss is not None:
        count = f"{differing} of {len(results)} groups fail" if differing else "No group fails"
        return f"{count} the limit on the model's loss"
    if not differing and any(map(found, results)):
        return "No group surely differs from the rest by more than the tolerance"
    if differing:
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
        sentence = f"There are too few {_units(result)} to tell the size of the difference"
    else:
        sentence = f"The difference is {effect.size}"
    if effect.share_interval[0] == effect.share_interval[1] > 0:
        sentence += f": {wording.percent(effect.share)} of rows differ"
    elif effect.total_variation >= 0.001:
        sentence += f": at least {_rounded_down(effect.total_variation)} of rows differ"
    if result.tolerance:
        sentence += f" (the tolerance is {100 * result.tolerance:g}%)"
    bounds = {change.column: change.effect for change in result.column_changes}
    limits = [(name, bounds[name], t) for name, t in result.tolerances.items() if name in bounds]
    for name, own, limit in [("", effect, result.tolerance or 0), *limits]:
        its = f"the tolerance of {name!r}" if name else "the tolerance"
        if result.tolerated or own.is_within(limit) or not (limit or name):
            continue
        if own.total_variation <= limit and limit:
            sentence += f". With so few {_units(result)}, {its} can't excuse it"
        elif name:
            sentence += f". The change in {name!r} exceeds its tolerance of {100 * limit:g}%"
    return sentence + "."


def _units(result: Comparison) -> str:
    about = result._explanation
    if not about.dependent:
        return "rows"
    return "stretches of time" if about.pooled.groups is None else "groups"


def share(effect: Effect) -> str:
    """Write the share of rows that some columns tell apart, with its interval."""
    low, high = effect.share_interval
    if (low, high) == (0, 1):
        return "size unknown"
    if low == high > 0:
        return wording.percent(low)
    estimate, most = (wording.percent(round(value, 3)) for value in (effect.share, high))
    return f"{estimate} ({_rounded_down(low)} to {most})"


def _rounded_down(share: float) -> str:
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
    return f"{where.rule}: {wording.shares(where.before, where.after)} of rows"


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
    if result.exact or not evidence(result):
        return None
    return (
        f"The kernel on whole rows is approximated from {LANDMARKS} of them. The p-value stays "
        "valid, and the exact option visits every pair."
    )


GROUP_HEADER = "group", "rows", "verdict", "rows told apart", "what differs most"


def group_row(result: Comparison) -> tuple[str, ...]:
    """Return the cells of one group in the table of all groups."""
    group, what = result._tables[1], [one.summary for one in result.problems]
    what += [f"{wording.name(one.column)}: {one.summary}" for one in result.column_changes]
    what += [f"{' and '.join(one.columns)}: {one.summary}" for one in result.changed_pairs]
    word = "differs" if result.reject else "tolerated" if found(result) else "no difference found"
    if result.max_loss is not None:
        word = "fails" if result.reject else "within the limit"
    what = [*list(conditional.impact(result))[:1], *what]
    size = share(result.effect) if found(result) else ""
    return group.name, f"{group.total:,}", f"{word} ({pvalue(result)})", size, "".join(what[:1])
