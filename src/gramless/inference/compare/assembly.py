"""From what a test found to the `Comparison` that explains it."""

from dataclasses import replace

import numpy as np

from gramless import _wording
from gramless._errors import InputError
from gramless.engine.schedule import serial_blas
from gramless.inference.compare import in_memory
from gramless.inference.compare.conditional import impact
from gramless.inference.compare.conditional.given import Given
from gramless.inference.compare.conditional.roots import RootSearch
from gramless.inference.compare.explain import describe
from gramless.inference.compare.explain.explanation import Explanation
from gramless.inference.compare.in_memory import ComparisonRun
from gramless.inference.compare.problems import Problem
from gramless.inference.compare.result import Comparison
from gramless.inference.compare.settings import Settings
from gramless.inference.scorer import Scorer
from gramless.resampling import evidence
from gramless.resampling.permutation import Labellings

TOO_FEW = "There are too few independent rows or groups"
_MOST_UNMATCHED = 0.25
"""A verdict that leaves out more of the new rows than this is a problem. It is a judgement."""


def explained(
    found: ComparisonRun,
    settings: Settings,
    alpha: float,
    tolerance: float | None,
    rng: np.random.Generator,
) -> Comparison:
    pooled, design, order, units, columns, panels, findings, exact, notices, given, streamed = found
    pvalue, seed = evidence.pvalue(findings.statistics), int(rng.integers(2**63))
    bins = findings.counts, design.labels[0] > 0, settings.dependent, streamed
    explanation = Explanation(pooled, order, columns, panels, units[order], alpha, seed, *bins)
    level = alpha * (pvalue <= alpha)  # Nothing is named unless the whole test finds a change.
    named = {k: p for k, p in enumerate(findings.column_pvalues.tolist()) if p <= level}
    with serial_blas():
        changes = describe.columns(named, explanation)
        changed = [change.column for change in changes]
        pairs = describe.pairs(
            [k for k in findings.links if k.pvalue <= level], explanation, changed
        )
    return Comparison(
        statistic=float(findings.statistics[0]),
        pvalue=pvalue,
        reject=pvalue <= alpha,
        alpha=alpha,
        tolerance=tolerance,
        exact=exact,
        column_changes=changes,
        changed_pairs=pairs,
        added_columns=pooled.added,
        removed_columns=pooled.removed,
        retyped_columns=pooled.retyped,
        set_aside_columns=list(pooled.schema.set_aside),
        notices=[*pooled.schema.notices, *notices, *_too_few(design, alpha)],
        null_distribution=findings.statistics[1:],
        _explanation=explanation,
        _search=RootSearch(pooled, settings, changed, seed, pvalue <= alpha),
        problems=[*pooled.problems, *_unmatched(given, pooled.tables[1].total)],
        given=given,
    )


def with_impact(
    result: Comparison,
    found: ComparisonRun,
    model: tuple[str, str, str | None],
    rng: np.random.Generator,
) -> Comparison:
    settings, pooled, units = result._search.settings, found.pooled, found.units
    scorer = Scorer.fit(pooled.tables, model, settings.roles.categorical)
    label, (least, most) = scorer.definition.label, scorer.definition.bounds
    if result.max_loss is not None and result.max_loss >= most - least:
        raise InputError(f"The {label} lies between 0 and 1, so `max_loss` must be below 1.")
    with serial_blas():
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
    share = _wording.percent(1 - given.unmatched_after / rows)
    return [Problem("unmatched", given.columns, f"Only {share} of after could be compared.")]


def _too_few(design: Labellings, alpha: float) -> list[str]:
    """Return a notice if there are so few distinct labellings that no p-value can reach `alpha`.

    Swapping the two samples changes no statistic, so it counts as the observed labelling.
    """
    agreeing = (design.labels == design.labels[0]).mean(axis=1)
    if np.mean((agreeing == 1) | (agreeing == 0)) <= alpha:
        return []
    return [f"{TOO_FEW} for any p-value to reach {alpha:g}."]
