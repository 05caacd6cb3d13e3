"""The sentences about given columns, the roots of a change, and a model's metric."""

import math
from collections.abc import Iterator, Sequence

from gramless.common import wording
from gramless.explain.impact.metrics import METRICS
from gramless.inference.compare.conditional.given import Given
from gramless.inference.compare.conditional.impact import Impact
from gramless.inference.compare.conditional.roots import MOST_ROOTS, Why

_MOST_FOLLOWERS = 8
"""The followers that are named. It is a round figure that keeps the sentence readable."""


def joined(names: Sequence[str], most: int = _MOST_FOLLOWERS, word: str = "and") -> str:
    parts = [wording.name(name) for name in names[:most]]
    parts += [f"{len(names) - most:,} more"] * (len(names) > most)
    return f" {word} ".join([", ".join(parts[:-1]), parts[-1]] if len(parts) > 1 else parts)


def given(own: Given, rows: Sequence[int]) -> Iterator[str]:
    """Say how the rows were matched, and how many of each table's `rows` had no counterpart."""
    level = "" if own.exact else " The level of the test is approximate."
    yield f"Rows are compared with rows that are alike in {joined(own.columns)}.{level}"
    counts = {"before": own.unmatched_before, "after": own.unmatched_after}
    alone = [
        f"{count:,} of {side} ({wording.percent(count / total)})"
        for (side, count), total in zip(counts.items(), rows, strict=True)
        if count
    ]
    if alone:
        yield f"Rows with no counterpart in the other table aren't compared: {' and '.join(alone)}."


def why(answer: Why) -> Iterator[str]:
    """Say which columns account for a change that was found, and claim no more than was tested."""
    if not answer.roots:
        yield f"No set of up to {MOST_ROOTS} columns was found that accounts for the change."
        return
    moved, damaged, alone = (
        [root.column for root in answer.roots if root.way == way]
        for way in ("moved", "damaged", "alone")
    )
    causes = [f"the population moved in {joined(moved)}"] if moved else []
    causes += [f"the values of {joined(damaged)} were altered"] if damaged else []
    causes += [f"{joined(alone)} changed on its own"] if alone else []
    tests = [f"given {joined(moved)}"] if moved else []
    tests += [f"without {joined(damaged + alone)}"] if damaged or alone else []
    yield f"It looks as if {' and '.join(causes)}: {' and '.join(tests)}, no change is found."
    if answer.unmatched:
        yield (
            f"That leaves out {wording.percent(answer.unmatched)} of after, whose values in "
            f"{joined(moved)} are new."
        )
    if followers := answer.followers:
        verb = "The change in {} follows" if len(followers) == 1 else "The changes in {} follow"
        yield f"{verb.format(joined(followers))} from {joined(moved)}."
    if answer.alternatives:
        yield (
            f"In place of {wording.name(answer.roots[-1].column)}, "
            f"{joined(answer.alternatives, word='or')} would account for it as well."
        )


def impact(own: Impact, max_loss: float | None) -> Iterator[str]:
    """Give the change of the metric, its two parts, and where the model lost most."""
    label, write = METRICS[own.metric].label, _MetricWriter(own)
    start = f"{label[0].upper()}{label[1:]} {write(own.before)} →"
    where = f", mostly where {own.segment.rule}" if own.segment and _is_most(own) else ""
    if own.after is None:
        yield f"{start} {write(own.expected)}, as expected from the inputs alone{where}."
        yield "With no target in after, a changed relation between inputs and target can't be seen."
    else:
        yield (
            f"{start} {write(own.after)}: {write.signed(write.from_inputs)} from the inputs, "
            f"{write.signed(write.from_relation)} from the relation{where}."
        )
    said = []
    if own.change and own.could_be_chance:
        said.append(f"The change in the {label} could be chance.")
    if max_loss is not None:
        said.append(f"The limit on its loss is {max_loss:g}.")
    if said:
        yield " ".join(said)


def metric_title(own: Impact, alpha: float) -> str:
    return f"The model's {METRICS[own.metric].label}, with {100 * (1 - alpha):.4g}% intervals"


def metric_rows(own: Impact) -> Iterator[tuple[str, str, str]]:
    write = _MetricWriter(own)
    for name, value, interval, style in (
        ("before", own.before, own.before_interval, write),
        ("expected of the new inputs", own.expected, own.expected_interval, write),
        ("after", own.after, own.after_interval, write),
        ("change from the inputs", write.from_inputs, own.from_inputs_interval, write.signed),
        ("change from the relation", write.from_relation, own.from_relation_interval, write.signed),
    ):
        if value is not None and interval is not None:
            yield name, style(value), " to ".join(map(style, interval))


def worst_segment(own: Impact) -> str:
    if (where := own.segment) is None:
        return ""
    write, known = _MetricWriter(own), own.after is not None
    sentence = (
        f"The model {'lost' if known else 'is expected to lose'} most where {where.rule}, "
        f"which holds for {wording.percent(where.share)} of after."
    )
    if where.before is None or where.after is None:
        return sentence
    label = METRICS[own.metric].label
    return f"{sentence} There its {label} is {write(where.before)} → {write(where.after)}."


def _is_most(own: Impact) -> bool:
    return own.segment is not None and own.segment.share_of_loss > 0.5


class _MetricWriter:
    """Writes all the values of one metric to the same place, so that they add up as printed."""

    def __init__(self, own: Impact) -> None:
        size = max(abs(own.before), abs(own.expected), abs(own.after or 0)) or 1
        low, high = own.change_interval
        # Three digits are shown, or up to six if the change is known that closely.
        least = min(size / 100, max((high - low) / 2, size / 1e5))
        self._places = max(-math.floor(math.log10(least)), 0)
        values = own.before, own.expected, own.after or 0
        before, expected, after = (round(value, self._places) for value in values)
        self.from_inputs, self.from_relation = expected - before, after - expected

    def __call__(self, value: float) -> str:
        if self._places > 9 or abs(value) > 1e12:
            return f"{value:.3g}"
        return f"{round(value, self._places) + 0.0:,.{self._places}f}"

    def signed(self, value: float) -> str:
        return text if (text := self(value)).startswith("-") else f"+{text}"
