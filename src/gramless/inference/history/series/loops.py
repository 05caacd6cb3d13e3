"""The compiled steps from a histogram to its readings. This module stands alone."""

from typing import Any

import numpy as np


def on_scale(values: Any, unit: float) -> Any:
    """Return numbers on a scale that is linear up to a `unit`, and logarithmic far above it."""
    found = np.empty(len(values))
    for k in range(len(values)):
        found[k] = np.arcsinh(min(max(values[k], -1e80 * unit), 1e80 * unit) / unit)
    return found


def means(bounds: Any, counts: Any, unit: float) -> tuple[float, float, float, float]:
    """Return the mean and the standard deviation of counted numbers, and then those `on_scale`."""
    middles, total = np.empty(len(counts)), 0
    for k in range(len(counts)):
        middles[k] = min(max((bounds[0, k] + bounds[1, k]) / 2, -1e80 * unit), 1e80 * unit)
        total += counts[k]
    scaled = on_scale(middles, unit)
    mean = centre = variance = scaled_variance = 0.0
    for k in range(len(counts)):
        mean += middles[k] * (counts[k] / total)
        centre += scaled[k] * (counts[k] / total)
    for k in range(len(counts)):
        variance += ((middles[k] - mean) / unit) ** 2 * (counts[k] / total)
        scaled_variance += (scaled[k] - centre) ** 2 * (counts[k] / total)
    return mean, unit * np.sqrt(variance), centre, np.sqrt(scaled_variance)
