"""A fitted model as lines of text, and the sentences that the page shares."""

import re
from collections.abc import Iterator
from functools import singledispatch
from typing import Any

import numpy as np

from gramless.common.wording import listed, name, percent, value
from gramless.models.evaluation import LEVEL, ClassEvaluation, Evaluation, Judged
from gramless.report.lines import Line, section

_MOST_COLUMNS = 12
"""The most columns that are listed, chosen by judgement to keep the text short."""


def lines(result: Judged) -> Iterator[Line]:
    yield verdict(result), "bold"
    yield f"  {result.rows:,} {result.unit}s  {result.table}", ""
    yield from section(held_out(result), quality(result), None)
    shares = [(column, f"{share:4.0%}") for column, share in result.relevance.items()]
    yield from section("Relevance", shares, _MOST_COLUMNS)
    yield from section("Model", [(what, name(text, 600)) for what, text in model(result)], None)


def verdict(result: Judged) -> str:
    target = name(result.target)
    if isinstance(result, ClassEvaluation):
        if result.log_loss >= result.baseline_log_loss:
            return f"The model predicts {target} no better than the shares of its classes do."
        return f"The model predicts {target} rightly in {percent(result.accuracy)} of rows."
    assert isinstance(result, Evaluation)
    if result.rmse >= result.baseline:
        return f"The model predicts {target} no better than its mean does."
    return f"The model predicts {target} with a typical error of {value(result.rmse, digits=3)}."


def held_out(result: Judged) -> str:
    return f"On {'the last ' * result.ordered}{len(result.observed):,} held-out {result.unit}s"


@singledispatch
def quality(result: Any) -> list[tuple[str, str]]:
    raise NotImplementedError


@quality.register
def _(result: ClassEvaluation) -> list[tuple[str, str]]:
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


@quality.register
def _(result: Evaluation) -> list[tuple[str, str]]:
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


def model(result: Judged) -> list[tuple[str, str]]:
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
