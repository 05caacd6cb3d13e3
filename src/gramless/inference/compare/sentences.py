"""The sentences about a comparison as a whole: its verdict, its size and what it rests on."""

import math
from collections.abc import Iterator, Sequence

from gramless.columns import clauses
from gramless.common import wording
from gramless.explain.impact.metrics import METRICS
from gramless.features.landmarks import LANDMARKS
from gramless.inference.compare.conditional import sentences as conditional
from gramless.inference.compare.describing.effect import Effect
from gramless.inference.compare.record import ComparisonRecord
from gramless.report.document import Tone


def found(result: ComparisonRecord) -> bool:
    """Return whether there is a difference to explain, tolerated or not."""
    return result.pvalue <= result.alpha


def evidence(result: ComparisonRecord) -> str:
    """Return the p-value, if a test is what the verdict rests on."""
    counted = result.overlap is not None and result._explanation.weight == 1
    unneeded = counted or result._edits or (result.reject and not (found(result) or result.impact))
    return "" if unneeded else _pvalue(result)


def verdict(result: ComparisonRecord) -> str:
    beyond = f", given {conditional.joined(result.given.columns, 3)}" if result.given else ""
    if loss := _loss(result):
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


def _loss(result: ComparisonRecord) -> str | None:
    """Return the verdict on the model, if its loss fails the comparison."""
    if result.impact is None or result.max_loss is None:
        return None
    own = result.impact
    verb = "is expected to get" if own.after is None else "got"
    return {
        "beyond": f"The {METRICS[own.metric].label} {verb} worse by more than the limit",
        "unknown": f"The rows are too new to tell if the {METRICS[own.metric].label} holds",
        "unpredicted": "Too many rows have lost their predictions",
    }.get(own._verdict(result.max_loss))


def _has_copies(result: ComparisonRecord) -> bool:
    return result.overlap is None and bool(result.copied_share)


def tone(result: ComparisonRecord) -> Tone:
    doubtful = found(result) or result.problems or _has_copies(result)
    return "bad" if result.reject else "doubtful" if doubtful else "good"


def first_lines(result: ComparisonRecord) -> Iterator[str]:
    """Yield what comes before any detail: problems, the model, the size, faults and copies."""
    for problem in result.problems:
        yield problem.summary + " That is allowed." * (problem.kind in result.allow)
    yield from _overlap(result)
    if result.impact:
        yield from conditional.impact(result.impact, result.max_loss)
    if result.given:
        yield from conditional.given(result.given, [table.total for table in result._tables])
    if found(result) or not (result.reject or result.overlap):
        yield _size(result)
    yield from _above_all(result)
    if where := result.segment:
        shares = wording.shares(where.before, where.after)
        yield f"They differ most in the segment {where.rule}: {shares} of rows."
    if found(result) and not result.column_changes and not result.changed_pairs:
        yield "No single column or pair can be blamed: the change shows only in several together."
    if _has_copies(result):
        rows = ", ".join(f"{copy + 1} (of {old + 1})" for copy, old in result.copied_rows)
        share = wording.percent(round(result.copied_share, 2 if result.copied_share > 0.01 else 4))
        yield (
            f"About {share} of the rows of after are exact or near copies of rows of before, such "
            f"as rows {rows}. Copies make the tables look more alike than they are."
        )


def _above_all(result: ComparisonRecord) -> Iterator[str]:
    """Name the clearest fault. What sets lost rows apart from the others is none."""
    unshared = result.overlap if result._explanation.weight < 1 and not result._edits else None
    if unshared and unshared.lost > 2 * unshared.new:
        return
    for change in result.column_changes[:1]:
        if change.findings and (result._edits or change.findings[0].kind not in clauses.KINDS):
            name = wording.name(change.column) + " in the new rows" * bool(unshared)
            yield f"Above all, {name}: {change.findings[0].summary}."


def _overlap(result: ComparisonRecord) -> Iterator[str]:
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


def overall(results: Sequence[ComparisonRecord]) -> str:
    """Return the verdict on all the groups, each against the rest."""
    differing = sum(result.reject for result in results)
    if results[0].max_loss is not None:
        count = f"{differing} of {len(results)} groups fail" if differing else "No group fails"
        return f"{count} the limit on the model's loss"
    if not differing and any(map(found, results)):
        return "No group surely differs from the rest by more than the tolerance"
    if differing:
        return f"{differing} of {len(results)} groups differ from the rest"
    return "No group stands out from the rest"


def _pvalue(result: ComparisonRecord) -> str:
    least = result.pvalue * (len(result.null_distribution) + 1) < 1.5
    return f"p {'≤' if least else '='} {result.pvalue:.3g}"


def _size(result: ComparisonRecord) -> str:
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


def _units(result: ComparisonRecord) -> str:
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


def auc(result: ComparisonRecord) -> str:
    low, high = result.effect.auc_interval
    if (low, high) == (0, 1):
        return "unknown with so few rows"
    confidence = 100 * (1 - result.alpha)
    return f"{result.effect.auc:.3f} ({confidence:.4g}% interval {low:.3f} to {high:.3f})"


def approximation(result: ComparisonRecord) -> str:
    if result.exact or not evidence(result):
        return ""
    return (
        f"The kernel on whole rows is approximated from {LANDMARKS} of them. The p-value stays "
        "valid, and the exact option visits every pair."
    )


def of_a_group(result: ComparisonRecord) -> tuple[str, ...]:
    """Return the cells of one group in the table of all groups."""
    group, what = result._tables[1], [one.summary for one in result.problems]
    what += [f"{wording.name(one.column)}: {one.summary}" for one in result.column_changes]
    what += [f"{' and '.join(one.columns)}: {one.summary}" for one in result.changed_pairs]
    word = "differs" if result.reject else "tolerated" if found(result) else "no difference found"
    if result.max_loss is not None:
        word = "fails" if result.reject else "within the limit"
    if result.impact:
        what = list(conditional.impact(result.impact, result.max_loss))
    size = share(result.effect) if found(result) else ""
    return group.name, f"{group.total:,}", f"{word} ({_pvalue(result)})", size, "".join(what[:1])
