"""From what a test found to the `Comparison` that explains it, and to its verdict."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramless.common import wording
from gramless.common.errors import InputError
from gramless.explain.impact.scorer import ModelScorer
from gramless.inference.compare import in_memory, problems
from gramless.inference.compare.conditional import impact
from gramless.inference.compare.conditional.given import Given
from gramless.inference.compare.conditional.roots import MOST_ROOTS, Root, RootSearch, Why
from gramless.inference.compare.describing.changes import (
    ColumnChange,
    PairChange,
    column_changes,
    pair_changes,
)
from gramless.inference.compare.describing.effect import Effect
from gramless.inference.compare.describing.explanation import Explanation
from gramless.inference.compare.in_memory import ComparisonRun
from gramless.inference.compare.pipeline import FinishedTest
from gramless.inference.compare.pooling import Pooled
from gramless.inference.compare.problems import Problem
from gramless.inference.compare.rebuild.edits import Edit
from gramless.inference.compare.rebuild.match import Match
from gramless.inference.compare.result import Comparison
from gramless.resampling import evidence
from gramless.resampling.permutation import Labellings

TOO_FEW = "There are too few independent rows or groups"
_MOST_UNMATCHED = 0.25
"""A verdict that leaves out more of the new rows than this is a problem. It is a judgement."""


class Rules(NamedTuple):
    """What the user will put up with."""

    alpha: float
    tolerance: float | None
    strict: bool
    allow: frozenset[str]


def explained(test: FinishedTest, rules: Rules, rng: np.random.Generator) -> Comparison:
    (found, tables, match), alpha = test, rules.alpha
    pooled, settings, findings, design = found.pooled, found.settings, found.findings, found.design
    statistics = findings.statistics * (not (match and match.overlap.is_whole))
    pvalue, seed = evidence.pvalue(statistics), int(rng.integers(2**63))
    rows = found.order, found.columns, found.panels, found.units[found.order]
    bins = findings.counts, design.labels[0] > 0, settings.dependent, found.streamed
    weight = match.weight if match else 1
    explanation = Explanation(pooled, *rows, alpha, seed, *bins, weight, not settings.coarse)
    # A column of a series may have a test of its own.
    own = [max(pooled.moved.get(column.name, 1), 1 / len(statistics)) for column in found.columns]
    pvalue = min([pvalue, *own])
    level = alpha * (pvalue <= alpha)  # Nothing is named unless the whole test finds a change.
    each = map(min, findings.column_pvalues.tolist(), own)
    named = {place: p for place, p in enumerate(each) if p <= level}
    changes = column_changes(named, explanation)
    changed = [change.column for change in changes]
    pairs = pair_changes([k for k in findings.links if k.pvalue <= level], explanation, changed)
    search = RootSearch(pooled, settings, changed, seed, pvalue <= alpha)
    said, notices = _problems(test, rules)
    edits = _edits(test, rules)
    if edits:  # Rows that changed disprove that nothing did, so the p-value is the least there is.
        pvalue, changes = (
            1 / len(statistics),
            _with_edits(changes, pairs, edits, pooled, len(statistics)),
        )
        roots = [Root(name, "damaged") for name in dict.fromkeys(c.column for c in changes)]
        search.known = Why(roots[:MOST_ROOTS])
    return Comparison(
        statistic=float(statistics[0]),
        pvalue=pvalue,
        reject=pvalue <= alpha,
        alpha=alpha,
        tolerance=rules.tolerance,
        exact=found.exact,
        column_changes=changes,
        changed_pairs=pairs,
        added_columns=pooled.added,
        removed_columns=pooled.removed,
        retyped_columns=pooled.retyped,
        set_aside_columns=list(pooled.schema.set_aside),
        notices=[
            *pooled.schema.notices,
            *found.notices,
            *notices,
            *([] if match or settings.coarse else _too_few(design, alpha)),
        ],
        null_distribution=statistics[1:],
        _explanation=explanation,
        _search=search,
        _tables=tables,
        _edits=edits,
        problems=said,
        strict=rules.strict,
        allow=sorted(rules.allow),
        overlap=match.overlap if match else None,
        given=found.given,
    )


def _problems(test: FinishedTest, rules: Rules) -> tuple[list[Problem], list[str]]:
    """Return the problems, each with whether it fails, and what is only worth a notice."""
    (run, (before, after), match), notices = test, list[str]()
    found = [*run.pooled.problems, *_unmatched(run.given, after.total)]
    if match is not None and before.periods == after.periods:  # Another range has other rows.
        found = _with_lost_and_repeated(found, match, before.total)
    elif not run.settings.of_groups and (count := problems.of_the_count(before, after)):
        if rules.strict or after.periods:
            found.append(count)
        else:  # A batch may be small.
            notices.append(count.summary)
    each = (
        replace(p, fails=(p.fails or rules.strict) and p.kind not in rules.allow) for p in found
    )
    return sorted(each, key=lambda problem: not problem.fails), notices


def _with_lost_and_repeated(found: list[Problem], match: Match, rows: int) -> list[Problem]:
    overlap = match.overlap

    def some(count: int) -> str:
        return f"{wording.counted(count, 'row')} ({wording.percent(count / rows)})"

    if overlap.lost:
        where = f", all {wording.where(**match.lost_from)}" if match.lost_from else ""
        summary = f"After has lost {some(overlap.lost)} of before{where}."
        found = [Problem("rows", [], summary), *found]
    if overlap.repeated:  # The exact count takes the place of an estimate.
        found = [problem for problem in found if not problem.kind.startswith("repeated")]
        summary = f"Rows repeat: after has {some(overlap.repeated)} of before once more."
        found.append(Problem("repeated rows", [], summary))
    return found


def _edits(test: FinishedTest, rules: Rules) -> list[Edit]:
    """Return the changes to shared rows that count as a difference, the largest first."""
    if test.match is None or "changed rows" in rules.allow:
        return []
    edits = (edit for edit in test.match.edits if edit.column not in test.run.settings.given)
    return sorted(edits, key=lambda edit: -edit.share)


def _with_edits(
    changes: list[ColumnChange],
    pairs: list[PairChange],
    edits: list[Edit],
    pooled: Pooled,
    count: int,
) -> list[ColumnChange]:
    """Put first the columns whose rows show what changed, in words that are exact."""
    tested, found = {change.column: change for change in changes}, dict[str, ColumnChange]()
    related = {name for pair in pairs for name in pair.columns}
    for edit in edits:
        name, findings = pooled.owners.get(edit.column, edit.column), [edit.finding]
        if name in found or (edit.finding.kind == "shuffled" and name in related):
            continue
        findings += tested[name].findings if name in tested and not edit.rule else []
        summary = "; ".join(finding.summary for finding in findings)
        found[name] = ColumnChange(name, summary, 1 / count, Effect.exactly(edit.share), findings)
    return [*found.values(), *(change for change in changes if change.column not in found)]


def with_impact(
    result: Comparison,
    found: ComparisonRun,
    model: tuple[str, str, str | None],
    rng: np.random.Generator,
) -> Comparison:
    settings, pooled, units = found.settings, found.values, found.units
    scorer = ModelScorer.fit(pooled.tables, model, settings.roles.categorical)
    label, (least, most) = scorer.definition.label, scorer.definition.bounds
    if result.max_loss is not None and result.max_loss >= most - least:
        raise InputError(f"The {label} lies between 0 and 1, so `max_loss` must be below 1.")
    if settings.given:  # The test had only the rows that it could match.
        units = in_memory.plan(pooled, replace(settings, permutations=1), rng).units
    measured, notices = impact.measure(pooled, scorer, units, result.alpha, rng)
    if set(result.changed_columns) - {model[0]} == {model[1]}:
        notices.append(
            f"{model[1]!r} changed, and no other input is found to have. The model itself may be "
            "new, and its effect counts as one of the inputs."
        )
    return replace(result, impact=measured, notices=[*result.notices, *notices])


def _unmatched(given: Given | None, rows: int) -> list[Problem]:
    if given is None or given.unmatched_after <= _MOST_UNMATCHED * rows:
        return []
    share = wording.percent(1 - given.unmatched_after / rows)
    return [Problem("unmatched", given.columns, f"Only {share} of after could be compared.")]


def _too_few(design: Labellings, alpha: float) -> list[str]:
    """Return a notice if there are so few distinct labellings that no p-value can reach `alpha`.

    Swapping the two samples changes no statistic, so it counts as the observed labelling.
    """
    agreeing = (design.labels == design.labels[0]).mean(axis=1)
    if np.mean((agreeing == 1) | (agreeing == 0)) <= alpha:
        return []
    return [f"{TOO_FEW} for any p-value to reach {alpha:g}."]


def decided(result: Comparison) -> Comparison:
    """Return the result with the verdict that its p-value, limits and problems give."""
    fails = result.pvalue <= result.alpha and not result.tolerated
    if result.impact and result.max_loss is not None:
        fails = result.impact._verdict(result.max_loss) != "within"
    return replace(result, reject=fails or any(problem.fails for problem in result.problems))


def is_tolerated(
    result: Comparison, own: Mapping[str, float], without_them: Callable[[], Comparison]
) -> bool:
    """Judge each column that has a tolerance by it, and the others by a test of their own."""
    overall = result.tolerance or 0
    if not own:  # A witness that sees only one column may be the sharper one.
        plain = any(one.effect.total_variation > overall for one in result.column_changes)
        return bool(overall) and not plain and result.effect.is_within(overall)
    changed = [change for change in result.column_changes if change.column in own]
    if not all(change.effect.is_within(own[change.column]) for change in changed):
        return False
    # A broken relation shows in no column, so the whole must stay within the sum of its parts.
    if result.effect.total_variation > overall + sum(own.values()):
        return False
    given = result.given.columns if result.given else ()
    if set(result._explanation.pooled.compared) <= {*own, *given}:
        return result.effect.is_within(min(overall + sum(own.values()), 0.5))
    rest = without_them()
    return rest.pvalue > rest.alpha or is_tolerated(rest, {}, without_them)
