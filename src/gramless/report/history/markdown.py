"""A history as Markdown."""

from collections.abc import Sequence

from gramless.inference.history.result import Outcome
from gramless.report import markdown
from gramless.report.history import text


def document(outcome: Outcome, notices: Sequence[str]) -> str:
    rows = [(text.when(outcome, one), text.what(outcome, one)) for one in outcome.incidents[::-1]]
    table = markdown.table(["when", "what happened"], rows)
    title = f"## {text.headline(outcome)}"
    remarks = text.metric(outcome), text.learning(outcome), markdown.notes(notices)
    return markdown.document([title, table, *remarks])
