"""A fitted model and its held-out rows as a document, with their charts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.common.types import Bools
from gramless.common.wording import listed, name, percent, value
from gramless.models.evaluation import LEVEL, ClassEvaluation, Evaluation, Judged, interval_of
from gramless.report import marks
from gramless.report.described import Described
from gramless.report.document import Chart, Document, Listing, PageOnly, Row, Section
from gramless.report.marks import BLUE, INK, ORANGE, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 12
"""The most columns that are listed, chosen by judgement to keep the text short."""

_MOST_BARS = 12
"""The most columns in the chart of relevance, chosen by judgement so that labels stay legible."""


@dataclass(frozen=True)
class EvaluationReport(Described):
    """What `gramless fit` shows."""

    result: Judged

    @property
    def notices(self) -> list[str]:
        return self.result.notices

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict()

    def _document(self) -> Document:
        return document(self.result)


def document(result: Judged) -> Document:
    if isinstance(result, Evaluation):
        quality = _of_a_regression(result)
        kernel = "The kernel's weights are shares of the target's variance, on the scale below."
    else:
        assert isinstance(result, ClassEvaluation)
        quality, kernel = _of_a_classifier(result), "The kernel is that of the log odds."
    shares = [Row((column, percent(round(own, 3)))) for column, own in result.relevance.items()]
    return Document(
        _verdict(result),
        facts=[(f"{result.rows:,} {result.unit}s", result.table)],
        blocks=[
            Section(
                _heading(result),
                [Listing(list(map(Row, quality))), PageOnly([Listing(list(_cards(result)))])],
                "The saved model has since been given those too.",
            ),
            Section("Relevance", [Listing(shares, most=_MOST_COLUMNS)]),
            Section(
                "Model",
                [Listing([Row((what, name(text, 600))) for what, text in _model(result)])],
                f"A Gaussian process. {kernel} Its lengths are in the columns' own units.",
            ),
        ],
        notices=result.notices,
    )


def _heading(result: Judged) -> str:
    held_out, holdout = f"{len(result.observed):,} held-out {result.unit}s", result.holdout
    if holdout.groups:
        return f"On {held_out}, from values of {name(holdout.groups)} that the model hadn't seen"
    by = f", by {name(holdout.time)}" if holdout.time else ""
    return f"On the last {held_out}{by}" if holdout.ordered else f"On {held_out}"


def _verdict(result: Judged) -> str:
    target = name(result.target)
    if isinstance(result, ClassEvaluation):
        if result.log_loss >= result.baseline_log_loss:
            return f"The model predicts {target} no better than the shares of its classes do"
        return f"The model predicts {target} rightly in {percent(result.accuracy)} of rows"
    assert isinstance(result, Evaluation)
    if result.rmse >= result.baseline:
        return f"The model predicts {target} no better than its mean does"
    return f"The model predicts {target} with a typical error of {value(result.rmse, digits=3)}"


def _of_a_classifier(result: ClassEvaluation) -> list[tuple[str, str]]:
    usual = f"{result.baseline_accuracy:.1%} for the commonest class"
    return [
        ("accuracy", f"{result.accuracy:.1%}, against {usual}"),
        *[("AUC", f"{result.auc or 0:.3f}")] * (result.auc is not None),
        (
            "log loss",
            f"{result.log_loss:.3f}, against {result.baseline_log_loss:.3f} for the shares",
        ),
        ("calibration", f"probabilities are off by {result.calibration_error:.3f} on average"),
    ]


def _of_a_regression(result: Evaluation) -> list[tuple[str, str]]:
    low, high = result.coverage_interval
    remark = ": too narrow" if high < LEVEL else ": wider than needed" if low > LEVEL else ""
    rmse, baseline = (value(error, digits=3) for error in (result.rmse, result.baseline))
    covered = f"{result.coverage():.1%} ({percent(low)} to {percent(high)})"
    fifths = ", ".join(f"{own.mean():.0%}" for own in result.fifths)
    return [
        ("RMSE", f"{rmse}, against {baseline} for the mean"),
        (f"{LEVEL:.0%} intervals", f"cover {covered}{remark}"),
        *[("by fifths", f"{fifths}, from the lowest predictions up")] * bool(fifths),
    ]


def _model(result: Judged) -> list[tuple[str, str]]:
    fitted = result.model
    structure = getattr(fitted, "structure_", None)
    return [
        *([("over time", structure)] if structure else []),
        ("kernel", re.sub(r"\(([^()=]+)\)", _abridged, result.kernel(4))),
        *(
            _choices(result)
            if isinstance(result, Evaluation)
            else [("classes", listed(fitted.classes_))]
        ),
        ("solver", fitted.solver_ + ", which did not converge" * (not fitted.converged_)),
    ]


def _choices(result: Evaluation) -> Iterator[tuple[str, str]]:
    fitted = result.model
    yield "target", str(fitted.warp_ or "as it is")
    if fitted.heteroscedastic_:
        low, high = (value(one, 3) for one in np.quantile(result.forecasts.std, [0.05, 0.95]))
        yield "noise", f"varies with the inputs: most predictions have a spread of {low} to {high}"
    else:
        noise = value(fitted.noise_**0.5 * float(fitted._scale), digits=3)
        yield "noise", f"standard deviation {noise}" + ", on that scale" * bool(fitted.warp_)


def _abridged(listing: re.Match[str]) -> str:
    """Shorten a long list of bandwidths or names, which would hide the form of the kernel."""
    items = listing[1].split(", ")
    if len(items) <= _MOST_COLUMNS:
        return listing[0]
    return f"({', '.join(items[:3])}, and {len(items) - 3:,} more)"


def _cards(result: Judged) -> Iterator[Row]:
    """Yield each chart, with its title and how to read it."""

    def card(draw: Callable[[Axes, Any], None], title: str, about: str) -> Row:
        chart = Chart(f"Chart: {title}", lambda on: draw(on.subplots(), result), (4.4, 2.9))
        return Row((title, about), chart)

    if isinstance(result, Evaluation):
        yield card(_agreement, "Observed against predicted", "Perfect predictions lie on the line.")
        yield card(_intervals, "95% intervals", "About one in twenty should be outside, in orange.")
        yield card(_calibration, "Calibration", "Below the line, intervals are too narrow.")
        if result.fifths:
            yield card(_fifths, "Coverage by fifths", "Each bar should reach the line at 95%.")
    else:
        yield card(_reliability, "Calibration", "Honest probabilities lie on the line.")
    if result.relevance:
        yield card(_relevance, "Relevance", "How far predictions move if one column is shuffled.")


def _agreement(axes: Axes, result: Evaluation) -> None:
    marks.scatter(axes, result.predicted, result.observed, BLUE)
    axes.axline((result.predicted[0],) * 2, slope=1, color=INK, linewidth=0.8)
    axes.set(xlabel="predicted", ylabel=label(result.target))
    for which in "xy":
        marks.scale(axes, which, False)


def _intervals(axes: Axes, result: Evaluation) -> None:
    some = np.linspace(0, len(result.observed) - 1, min(len(result.observed), 120)).astype(int)
    some = some if result.holdout.ordered else some[np.argsort(result.predicted[some])]
    lower, upper = (bounds[some] for bounds in result.forecasts.interval(LEVEL))
    observed, places = result.observed[some], np.arange(len(some))
    axes.vlines(places, lower, upper, BLUE, alpha=0.4)
    axes.scatter(
        places, observed, 6, np.where((observed < lower) | (observed > upper), ORANGE, INK)
    )
    order = "in order" if result.holdout.ordered else "by prediction"
    axes.set(xlabel=f"held-out {result.unit}s, {order}", ylabel=label(result.target), xticks=[])
    marks.scale(axes, "y", False)


def _calibration(axes: Axes, result: Evaluation) -> None:
    levels = np.linspace(0, 0.99, 34)
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8)
    axes.plot(levels, [result.coverage(level) for level in levels], color=BLUE)
    axes.set(xlabel="level of the interval", ylabel=f"{result.unit}s covered")
    for which in "xy":
        marks.shares(axes, which)


def _fifths(axes: Axes, result: Evaluation) -> None:
    axes.axhline(LEVEL, color=INK, linewidth=0.8)
    _shares(axes, range(5), result.fifths)
    axes.set_xticks(range(5), ["lowest", "2nd", "3rd", "4th", "highest"])
    axes.set(xlabel="fifth of the predictions", ylabel=f"{result.unit}s covered")
    axes.set_ylim(min(0.8, axes.get_ylim()[0]), 1.005)


def _reliability(axes: Axes, result: ClassEvaluation) -> None:
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8)
    _shares(axes, *zip(*result.calibration, strict=True))
    classes = result.model.classes_
    of = label(str(classes[1]), 20) if len(classes) == 2 else "the likeliest class"
    axes.set(xlabel=f"predicted probability of {of}", ylabel="rows that have it")
    marks.shares(axes, "x")


def _shares(axes: Axes, places: Sequence[float], outcomes: Sequence[Bools]) -> None:
    low, high = zip(*map(interval_of, outcomes), strict=True)
    axes.vlines(places, low, high, BLUE, alpha=0.4)
    axes.scatter(places, [own.mean() for own in outcomes], 18, BLUE)
    marks.shares(axes, "y")


def _relevance(axes: Axes, result: Judged) -> None:
    names, shares = zip(*list(result.relevance.items())[:_MOST_BARS], strict=True)
    axes.barh(range(len(names)), shares, color=BLUE)
    axes.set_yticks(range(len(names)), [label(name, 20) for name in names])
    axes.invert_yaxis()
    marks.shares(axes, "x")
