"""A fitted model as lines of text, and the sentences that the page shares."""

import re
from collections.abc import Iterator

from gramless._wording import name, percent, value
from gramless.models.evaluation import LEVEL, Evaluation
from gramless.report.lines import Line, section

_MOST_COLUMNS = 12
"""The most columns that are listed, chosen by judgement to keep the text short."""


def lines(result: Evaluation) -> Iterator[Line]:
    yield verdict(result), "bold"
    yield f"  {result.rows:,} {result.unit}s  {result.table}", ""
    yield from section(held_out(result), quality(result), None)
    shares = [(column, f"{share:4.0%}") for column, share in result.relevance.items()]
    yield from section("Relevance", shares, _MOST_COLUMNS)
    yield from section("Model", [(what, name(text, 600)) for what, text in model(result)], None)


def verdict(result: Evaluation) -> str:
    target = name(result.target)
    if result.rmse >= result.baseline:
        return f"The model predicts {target} no better than its mean does."
    return f"The model predicts {target} with a typical error of {value(result.rmse, digits=3)}."


def held_out(result: Evaluation) -> str:
    return f"On {'the last ' * result.ordered}{len(result.observed):,} held-out {result.unit}s"


def quality(result: Evaluation) -> list[tuple[str, str]]:
    low, high = result.coverage_interval
    remark = ": too narrow" if high < LEVEL else ": wider than needed" if low > LEVEL else ""
    rmse, baseline = (value(error, digits=3) for error in (result.rmse, result.baseline))
    covered = f"{result.coverage():.1%} ({percent(low)} to {percent(high)})"
    return [
        ("RMSE", f"{rmse}, against {baseline} for the mean"),
        (f"{LEVEL:.0%} intervals", f"cover {covered}{remark}"),
    ]


def model(result: Evaluation) -> list[tuple[str, str]]:
    fitted = result.model
    noise = fitted.noise_**0.5 * float(fitted._scale)
    return [
        ("kernel", re.sub(r"\(([^()=]+)\)", _abridged, result.kernel(4))),
        ("noise", f"standard deviation {value(noise, digits=3)}"),
        ("solver", fitted.solver_ + ", which did not converge" * (not fitted.converged_)),
    ]


def _abridged(listing: re.Match[str]) -> str:
    """Shorten a long list of bandwidths or names, which would hide the form of the kernel."""
    items = listing[1].split(", ")
    if len(items) <= _MOST_COLUMNS:
        return listing[0]
    return f"({', '.join(items[:3])}, and {len(items) - 3:,} more)"
