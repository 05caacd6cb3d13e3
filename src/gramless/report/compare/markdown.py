"""A comparison as Markdown."""

from collections.abc import Iterator
from typing import Any

from gramless.inference.compare.by_column import GroupComparison
from gramless.inference.compare.result import Comparison
from gramless.report import markdown
from gramless.report.compare import conditional, summary
from gramless.report.markdown import escaped


def of_one(result: Comparison) -> str:
    return markdown.document(_blocks(result))


def of_groups(result: GroupComparison) -> str:
    each = list(result.groups.values())
    if len(each) == 1:
        return of_one(each[0])
    table = markdown.table(summary.GROUP_HEADER, map(summary.group_row, each))
    return markdown.document(
        [f"## {escaped(summary.overall(each))}", table, markdown.notes(result.notices)]
    )


def _blocks(result: Comparison) -> Iterator[str]:
    yield f"## {escaped(summary.headline(result))}"
    yield from map(escaped, summary.first_lines(result))
    yield escaped(" ".join(summary.why(result)))
    if result.impact:
        yield f"{conditional.metric_title(result)}:"
        yield markdown.table(conditional.METRIC_HEADER, conditional.metric_rows(result.impact))
        yield escaped(conditional.worst_segment(result.impact) or "")
    sides = zip(("before", "after"), result._tables, strict=True)
    yield markdown.table(
        ["table", "rows", "source"], [(s, f"{t.total:,}", t.name) for s, t in sides]
    )
    names = [*result.changed_columns, *(" and ".join(c.columns) for c in result.changed_pairs)]
    changes: list[Any] = [*result.column_changes, *result.changed_pairs]
    yield markdown.table(
        ["column", "what changed", "rows told apart", "p"],
        (
            (name, change.summary, summary.share(change.effect), f"{change.pvalue:.3g}")
            for name, change in zip(names, changes, strict=True)
        ),
    )
    if rule := summary.segment(result):
        yield f"They differ most in the segment {escaped(rule)}."
    yield summary.unlocated(result) or ""
    yield markdown.notes(result.notices)
