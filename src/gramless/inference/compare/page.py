"""A comparison as a document."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from gramless.columns.parser import ColumnParser
from gramless.common import wording
from gramless.engine.schedule import in_parallel
from gramless.inference.compare import charts, sentences
from gramless.inference.compare.conditional import sentences as conditional
from gramless.inference.compare.describing.changes import ColumnChange, PairChange
from gramless.inference.compare.record import ComparisonRecord
from gramless.report.before_after import KEY
from gramless.report.document import (
    Block,
    Chart,
    Document,
    Listing,
    PageOnly,
    Paragraph,
    Row,
    Section,
)
from gramless.sources.table import Table

_SIDES = "before", "after"
_ABOUT_THE_WITNESS = (
    "An AUC of 0.5 is guessing, and 1 is never wrong. Typical rows are those least like the other "
    "table. Row 1 is the first below the header."
)
_MOST_COLUMNS, _MOST_PAIRS = 20, 6
"""The most columns and pairs that are listed, chosen by judgement to keep the text short."""
_MOST_COLUMNS_OF_A_ROW = 12
"""The columns shown of an example row, chosen by judgement to suit the width of a page."""


def document(result: ComparisonRecord, *, search: bool, show_rows: bool = False) -> Document:
    """Describe a comparison.

    The roots of a change are given if they are known. With `search` they are looked for, which
    takes time. With `show_rows`, a page shows the cells of the typical rows.
    """
    if sentences.found(result):  # These two take longest, and neither needs the other.
        list(in_parallel(partial(getattr, result), ["copied_share", "segment"]))
    compared, changed = len(result._explanation.pooled.compared), len(result.column_changes)
    facts = [
        (side, f"{table.total:,} rows", "" if table.name == side else table.name)
        for side, table in zip(_SIDES, result._tables, strict=True)
    ]
    known = sentences.found(result) and (search or result._search.answer is not None)
    blocks: list[Block] = [
        Section(
            "Why",
            [Paragraph(sentence) for sentence in conditional.why(result.why)] if known else [],
            "These are the fewest columns that account for the change in these rows. The cause "
            "may lie outside the table.",
        ),
        *_impact(result),
        Section(
            f"Changed columns ({changed:,} of {compared:,})",
            [_changes(result.column_changes, charts.columns(result), _MOST_COLUMNS)],
            "The clearest change comes first. The p-values allow for the number of columns.",
            KEY,
        ),
        Section(
            "Changed relations",
            [_changes(result.changed_pairs, charts.pairs(result), _MOST_PAIRS)],
            "Pairs of columns that go together in a new way, as after a broken join.",
            KEY,
        ),
        Section("Columns added, removed or retyped", [_schema(result)]),
        Section("Telling rows apart", [Listing(list(_witness(result)))], _ABOUT_THE_WITNESS),
        PageOnly([_evidence(result), *(_examples(result) if show_rows else [])]),
        Paragraph(sentences.approximation(result), muted=True),
    ]
    return Document(
        sentences.verdict(result),
        sentences.tone(result),
        sentences.evidence(result),
        list(sentences.first_lines(result)),
        facts,
        blocks,
        result.notices,
    )


def of_groups(
    results: Sequence[ComparisonRecord], *, report: bool, show_rows: bool = False
) -> Document:
    """Describe each group against the rest, after a table of them all.

    A `report` has the details of every group on its page. Otherwise those follow only for the
    groups that stand out. A search for the roots of each would take long, so none is started.
    """
    if len(results) == 1:
        return document(results[0], search=report, show_rows=show_rows)
    rows = [
        Row(sentences.of_a_group(one), link=f"group-{k}", tone=sentences.tone(one))
        for k, one in enumerate(results, 1)
    ]
    header = "group", "rows", "verdict", "rows told apart", "what differs most"
    each = [document(one, search=False, show_rows=show_rows) for one in results]
    each = [replace(own, notices=()) for own in each]  # They are given once, for all the groups.
    folded = [
        Section(row.cells[0], [own], anchor=row.link, folded=True)
        for row, own in zip(rows, each, strict=True)
    ]
    details: Sequence[Block] = [own for own in each if own.tone != "good"]
    if report:
        details = [PageOnly([Section("Each group against the rest", folded)])]
    return Document(
        sentences.overall(results),
        "bad" if any(one.reject for one in results) else "good",
        blocks=[Listing(rows, header), *details],
        notices=[notice for one in results for notice in one.notices],
    )


def _impact(result: ComparisonRecord) -> Iterator[Section]:
    if own := result.impact:
        table = Listing(list(map(Row, conditional.metric_rows(own))), ("", "estimate", "interval"))
        title = conditional.metric_title(own, result.alpha)
        yield Section(title, [table, Paragraph(conditional.worst_segment(own))])


def _changes(
    changes: Sequence[ColumnChange | PairChange], drawn: Sequence[tuple[str, Chart]], most: int
) -> Listing:
    rows = []
    for change, chart in zip_longest(changes, [chart for _, chart in drawn]):
        name = change.column if isinstance(change, ColumnChange) else " and ".join(change.columns)
        cells = name, f"{change.pvalue:.3g}", sentences.share(change.effect), change.summary
        rows.append(Row(cells, chart))
    return Listing(rows, ("column", "p", "rows told apart", "what changed"), most)


def _schema(result: ComparisonRecord) -> Listing:
    rows = [Row((name, "added, so not compared")) for name in result.added_columns]
    rows += [Row((name, "removed, so not compared")) for name in result.removed_columns]
    for name, (before, after) in result.retyped_columns.items():
        rows.append(Row((name, f"retyped, {before} → {after}")))
    return Listing(rows, most=_MOST_COLUMNS)


def _witness(result: ComparisonRecord) -> Iterator[Row]:
    if not result._search.is_needed:
        return
    yield Row(("AUC", sentences.auc(result)))
    for side, rows in zip(_SIDES, result.typical_rows, strict=True):
        if rows:
            yield Row((f"typical {side}", "rows " + ", ".join(str(row + 1) for row in rows)))


def _evidence(result: ComparisonRecord) -> Section:
    """A verdict that rests on counted rows has no null distribution to show."""
    if result.overlap and not sentences.evidence(result):
        return Section("The evidence", [])
    scores = "The witness gives each row a score, here on rows that it didn't learn from."
    rows = [Row((title, scores), chart) for title, chart in charts.witness(result)]
    key = KEY if rows else {}
    title, chart = charts.null(result)
    relabelled = (
        f"The evidence in {len(result.null_distribution):,} random relabellings of the rows. The "
        "p-value is the share that match or beat the real labels."
    )
    return Section("The evidence", [Listing([*rows, Row((title, relabelled), chart)])], key=key)


def _examples(result: ComparisonRecord) -> Iterator[Section]:
    """Show the typical rows: first a key or a date, and then the changed columns."""
    pooled = result._explanation.pooled
    related = [name for change in result.changed_pairs for name in change.columns]
    wanted = [*result.set_aside_columns[:2], *result.changed_columns, *related, *pooled.columns]
    names = list(dict.fromkeys(pooled.owners.get(name, name) for name in wanted))
    shown, hidden = names[:_MOST_COLUMNS_OF_A_ROW], names[_MOST_COLUMNS_OF_A_ROW:]
    rows = [
        Row([side, str(row + 1), *(_cell(table, row, name) for name in shown)])
        for side, table, some in zip(_SIDES, pooled.tables, result.typical_rows, strict=True)
        for row in some
    ]
    about = "The rows of each table that are least like the other."
    if hidden:
        about += f" The table leaves out {wording.counted(len(hidden), 'more column')}."
    header = "table", "row", *map(wording.name, shown)
    yield Section("Rows to look at", [Listing(rows, header)], about)


def _cell(table: Table, position: int, name: str) -> str:
    row = table.row_at(position)
    column = ColumnParser.of(table.take(slice(row, row + 1)), name).stored
    blank = column.missing[0] or (name in table.untyped and column.show(0) == "")
    return "(missing)" if blank else wording.name(column.show(0), 200)
