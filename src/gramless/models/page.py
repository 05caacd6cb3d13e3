"""A fitted model and its held-out rows as a document."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gramless.common.wording import listed, name, percent, value
from gramless.models import charts
from gramless.models.evaluation import LEVEL, ClassEvaluation, Evaluation, Judged
from gramless.report.described import Described
from gramless.report.document import Document, Listing, PageOnly, Row, Section

_MOST_COLUMNS = 12
"""The most columns that are listed, chosen by judgement to keep the text short."""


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
    held_out = f"{len(result.observed):,} held-out {result.unit}s"
    shares = [Row((column, percent(round(own, 3)))) for column, own in result.relevance.items()]
    return Document(
        _verdict(result),
        facts=[(f"{result.rows:,} {result.unit}s", result.table)],
        blocks=[
            Section(
                f"On the last {held_out}" if result.ordered else f"On {held_out}",
                [Listing(list(map(Row, quality))), PageOnly([Listing(list(charts.cards(result)))])],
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
    return [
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
