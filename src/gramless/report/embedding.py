"""Plots as the JSON that a page's scripts read."""

import base64
import json
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gramless.common import wording
from gramless.common.limits import clipped
from gramless.common.types import Floats
from gramless.report.document import printable
from gramless.report.plots import Explorer, HistogramPlot, Lane, Shade, TimePlot, Trace

_LOGARITHMIC = 30
"""On a linear axis, values this many times smaller than the largest would lie flat on its foot."""


def of_an_explorer(explorer: Explorer, address: Callable[[str], str]) -> dict[str, Any]:
    """`address` turns an anchor into the target of a link."""
    places = {lane.anchor: place for place, lane in enumerate(explorer.lanes)}
    return {
        "periods": _texts(explorer.periods),
        "picked": explorer.picked % len(explorer.periods),
        "key": {int(shade): printable(meaning) for shade, meaning in explorer.key.items()},
        "overall": _lane(explorer.overall),
        "lanes": list(map(_lane, explorer.lanes)),
        "episodes": [
            {
                "first": episode.first,
                "last": episode.last,
                "text": printable(episode.text),
                "address": address(episode.link),
                "lanes": [places[anchor] for anchor in episode.lanes if anchor in places],
            }
            for episode in explorer.episodes
        ],
    }


def of_a_time_plot(plot: TimePlot) -> dict[str, Any]:
    periods = _packed(_texts(plot.periods))
    return {"periods": periods, "trace": _trace(plot.trace), "picked": plot.picked}


def of_histograms(plot: HistogramPlot, sides: Sequence[str]) -> dict[str, Any]:
    write = wording.duration if plot.unit == "duration" else wording.value
    digits = wording.digits_for(plot.edges[-2:].tolist())
    ends = [write(edge, digits) for edge in plot.edges[1:-1].tolist()]
    # The bins at either end take in the outliers.
    bins = [
        f"{low} to {high}" if low and high else f"under {high}" if high else f"{low} or more"
        for low, high in zip(["", *ends], [*ends, ""], strict=True)
    ]
    return {
        "unit": plot.unit,
        "logarithmic": plot.logarithmic,
        "edges": _rounded(plot.edges, digits + 2),
        "shares": [_rounded(side, 3) for side in plot.shares],
        "bins": bins if ends else ["all values"],
        "figures": [
            [f"{printable(name)}: {wording.percent(share)}" for share in side.tolist()]
            for name, side in zip(sides, plot.shares, strict=True)
        ],
    }


def _lane(lane: Lane) -> dict[str, Any]:
    return {
        "name": printable(lane.name),
        "shades": _digits(lane.shades),
        "notes": _texts(lane.notes),
        "traces": list(map(_trace, lane.traces)),
        "elsewhere": lane.elsewhere,
        "listed": lane.listed,
    }


def _trace(trace: Trace) -> dict[str, Any]:
    numbers = clipped(np.array([trace.values, trace.low, trace.high]))
    known = numbers[~np.isnan(numbers)]
    # The digits are those that the bulk of the values needs, whatever an incident did.
    bulk = np.quantile(known, [0.25, 0.75]).tolist() if len(known) else []
    values, low, high = (_rounded(row, wording.digits_for(bulk)) for row in numbers)
    points = {
        "values": values,
        "low": low,
        "high": high,
        "figures": _texts(trace.figures),
        "remarks": _texts(trace.remarks),
        "shades": _digits(trace.shades),
    }
    wide = len(known) > 0 and 0 < _LOGARITHMIC * known.min() < known.max()
    return {
        "label": printable(trace.label),
        "unit": trace.unit,
        "logarithmic": bool(wide and trace.unit != "share"),
        "dashed": trace.dashed,
        "points": _packed(points),
    }


def _packed(value: Any) -> str:
    """Compress JSON, to about a quarter. A browser unpacks only what the reader looks at."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode())).decode()


def _rounded(numbers: Floats, digits: int) -> list[float | None]:
    return [float(f"{one:.{digits}g}") if one == one else None for one in numbers.tolist()]


def _digits(shades: Sequence[Shade]) -> str:
    return "".join(map("{:d}".format, shades))


def _texts(texts: Sequence[str]) -> list[str]:
    return list(map(printable, texts))
