"""Cause and effect as a document."""

from gramless.causal import charts
from gramless.causal.record import CauseEffectRecord
from gramless.common.wording import name, percent
from gramless.report.document import Document, Listing, PageOnly, Row, Section

_CAVEAT = (
    "This is a guess from the shape of the data, supposing that one causes the other. It can't "
    "rule out a common cause."
)
_ABOUT_THE_FITS = (
    "In the true direction, the residuals tend to look the same from left to right. HSIC measures "
    "how much they don't, and is about 1 if they are independent."
)
_METHODS = {
    "committee": "the next four together",
    "combined": "the last three together",
    "rcc": "a forest on embeddings",
    "grci": "information in the residuals",
    "granularity": "having fewer distinct values",
    "anm": "additive noise",
    "location_scale": "noise of changing size",
    "embedding": "a network on embeddings",
}


def document(result: CauseEffectRecord) -> Document:
    x, y = map(name, result._names)
    fits = []
    for (title, chart), own in zip(charts.fits(result), result._evidence, strict=True):
        hsic = f"HSIC {own.scaled.hsic:.1f}, or {own.additive.hsic:.1f} with noise of one size"
        fits.append(Row((title, hsic), chart))
    chances = [
        Row((f"{method} ({_METHODS[method]})", percent(chance)))
        for method, chance in result.probabilities.items()
        if result.dependent
    ]
    return Document(
        _verdict(result),
        lead=[_CAVEAT],
        facts=[
            ("rows", f"{result.rows:,}"),
            ("test of independence", f"p {result.independence_pvalue:.2g}"),
        ],
        blocks=[
            PageOnly([Section("Both fits", [Listing(fits)], _ABOUT_THE_FITS)]),
            Section(f"The chance that {x} causes {y}", [Listing(chances)]),
        ],
        notices=result.notices,
    )


def _verdict(result: CauseEffectRecord) -> str:
    x, y = map(name, result._names)
    if not result.dependent:
        return f"Undecided: {x} and {y} look independent (p {result.independence_pvalue:.2g})"
    if result.direction == "undecided":
        return f"Undecided: the chance that {x} causes {y} is {percent(result.probability)}"
    cause, effect = (x, y) if result.direction == "x->y" else (y, x)
    chance = max(result.probability, 1 - result.probability)
    return f"{cause} more likely causes {effect} ({percent(chance)})"
