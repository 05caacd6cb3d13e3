"""Synthetic pairs in which x causes y. The classifiers learn from nothing else.

Real effects seldom follow one tidy noise model. They have other causes and hidden groups, they grow
by factors, and they reach floors and ceilings. Whatever happens to measurements, such as rounding,
may happen to either variable.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from gramless.causal.variable import standardised
from gramless.common.types import Floats

Choice = TypeVar("Choice")
FEWEST_ROWS, MOST_ROWS = 30, 2000
"""The sizes of the training pairs, and so of the samples that the classifiers may be shown. They
are round figures: larger pairs take longer to train on."""


def pair(rng: Generator) -> tuple[Floats, Floats]:
    """Draw a cause and its effect, with a random size, mechanism and kind of measurement."""
    rows = round(_between(rng, FEWEST_ROWS if rng.random() < 0.3 else 200, MOST_ROWS))
    if rng.random() < 0.04:  # Nothing tells the direction here, and the classifiers must learn so.
        cause = rng.normal(size=rows)
        return cause, cause + _between(rng, 0.1, 4) * rng.normal(size=rows)
    x, hidden = _cause(rng, rows), _cause(rng, rows)
    confounding = _between(rng, 0.1, 1) * (rng.random() < 0.35)
    x = standardised(x + confounding * _curve(rng, hidden))
    y = _effect(rng, x, confounding * _curve(rng, hidden))
    x, y = _measured(rng, x), _measured(rng, _bounded(rng, y))
    return (x, y) if np.ptp(x) and np.ptp(y) else pair(rng)


def additive_pair(rng: Generator) -> tuple[Floats, Floats]:
    """Draw a pair with additive noise, on which the noise models' scores are calibrated."""
    rows = round(_between(rng, 100, MOST_ROWS))
    x = _cause(rng, rows)
    return x, _curve(rng, x) + _between(rng, 0.1, 2) * _noise(rng, rows)


def spline_pair(rng: Generator) -> tuple[Floats, Floats]:
    """Draw a standardised pair of 1,000 rows by the recipe of Lopez-Paz et al. (2015)."""
    from scipy.interpolate import UnivariateSpline

    shares, centres, widths = rng.random(3), rng.normal(0, 2, 3), np.abs(rng.normal(1, 2, 3))
    parts = rng.choice(3, 1000, p=shares / shares.sum())
    x = standardised(rng.normal(centres[parts], widths[parts]))
    curve = UnivariateSpline(np.linspace(x.min() - 1, x.max() + 1, 5), rng.normal(size=5))
    return x, standardised(standardised(curve(x)) + rng.uniform(0, 2) * rng.normal(size=len(x)))


def _cause(rng: Generator, rows: int) -> Floats:
    def mixture() -> Floats:
        count = rng.integers(2, 6)
        parts = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 2)))
        centres, widths = rng.normal(0, rng.uniform(0, 3), count), rng.uniform(0.3, 1.5, count)
        return np.asarray(rng.normal(centres[parts], widths[parts]))

    def settings() -> Floats:
        count = round(_between(rng, 4, 60))
        return rng.choice(count, rows, p=rng.dirichlet(np.full(count, _between(rng, 1, 100)))) * 1.0

    draws: list[Callable[[], Floats]] = [
        mixture,
        settings,
        lambda: rng.normal(size=rows),
        lambda: rng.random(rows),
        lambda: rng.beta(_between(rng, 0.7, 6), _between(rng, 0.7, 6), rows),
        lambda: rng.gamma(_between(rng, 0.6, 10), size=rows),
        lambda: rng.lognormal(0, rng.uniform(0.2, 1.2), rows),
        lambda: rng.standard_t(_between(rng, 3, 15), rows),
        lambda: _monotone(rng, rng.normal(size=rows)),
        lambda: np.exp(rng.uniform(0.2, 0.9) * standardised(mixture())),
    ]
    return standardised(_one_of(rng, draws, [3, 1, 2, 1.5, 2.5, 1.5, 1, 0.3, 1, 1])()) * _sign(rng)


def _noise(rng: Generator, rows: int) -> Floats:
    draws: list[Callable[[], Floats]] = [
        lambda: rng.normal(size=rows),
        lambda: rng.standard_t(_between(rng, 2.5, 12), rows),
        lambda: rng.laplace(size=rows),
        lambda: rng.random(rows),
        lambda: rng.gamma(_between(rng, 1, 12), size=rows) * _sign(rng),
        lambda: _cause(rng, rows) + rng.uniform(0.1, 1) * rng.normal(size=rows),
    ]
    return standardised(_one_of(rng, draws, [4, 2, 1, 1, 2, 2])())


def _effect(rng: Generator, x: Floats, confounder: Floats) -> Floats:
    signal, noise = _curve(rng, x) + confounder, _noise(rng, len(x))
    size = _between(rng, 0.05 if rng.random() < 0.35 else 0.3, 3)
    if rng.random() < 0.25:  # Groups that differ in level and in slope.
        groups = rng.choice(4, len(x), p=rng.dirichlet(np.ones(4)))
        levels, slopes = rng.normal(0, size, 4), rng.normal(1, min(size / 2, 0.6), 4)
        signal = signal * slopes[groups] + levels[groups]

    def power_law() -> Floats:
        upright = x * np.sign(np.mean(x**3))
        logs = np.log(upright - upright.min() + _between(rng, 0.2, 4))
        power = _between(rng, 0.5, 3.5) * (1 if rng.random() < 0.8 else -1)
        logs = power * logs.std() * (standardised(logs) + confounder + size * noise.clip(-4, 4))
        return np.asarray(np.exp(logs / max(logs.std() / 1.3, 1)))

    def growing() -> Floats:
        level = standardised(signal) * _sign(rng)
        level = level - level.min() + _between(rng, 0.05, 2)
        return np.asarray(level * np.exp(min(size / 2, 1) * noise.clip(-5, 5)))

    def tangled() -> Floats:
        terms = (_curve(rng, a * x + b * size * noise) for a, b in rng.normal(size=(4, 2)))
        return np.asarray(rng.uniform(0, 2) * signal + size * noise / 2 + sum(terms) / 2)

    def counted() -> Floats:
        rates = np.exp((rng.uniform(0.3, 1) * (signal + size * noise / 2)).clip(-4, 4))
        return np.asarray(rng.poisson(_between(rng, 1, 100) * rates), float)

    forms: list[Callable[[], Floats]] = [
        lambda: signal + size * noise,
        lambda: signal + size * noise * np.exp(rng.uniform(0.1, 0.7) * _curve(rng, x).clip(-3, 3)),
        lambda: _monotone(rng, standardised(signal + size * noise)),
        lambda: np.exp(rng.uniform(0.1, 1.2) * standardised(signal + size * noise).clip(-4, 4)),
        power_law,
        growing,
        tangled,
        counted,
    ]
    return standardised(_one_of(rng, forms, [3, 2.5, 1.5, 2, 2, 1.5, 1.2, 0.5])())


def _bounded(rng: Generator, y: Floats) -> Floats:
    """Some effects stop at a floor or a ceiling, and some are marks on a short scale."""
    low, high = np.quantile(y, [rng.uniform(0, 0.15), rng.uniform(0.8, 1)])
    forms: list[Callable[[], Floats]] = [
        lambda: y,
        lambda: y.clip(max=high),
        lambda: y.clip(min=np.quantile(y, rng.uniform(0, 0.7))),
        lambda: np.round(rng.integers(4, 12) * (y.clip(low, high) - low) / (high - low or 1)),
        lambda: np.round(y / rng.uniform(0.6, 1.3) + rng.random()),
    ]
    return standardised(_one_of(rng, forms, [86, 4, 4, 3, 3])())


def _curve(rng: Generator, x: Floats) -> Floats:
    def waves() -> Floats:
        frequencies = rng.normal(0, _between(rng, 0.3, 2.5), 12)
        return np.sin(x[:, None] * frequencies + rng.uniform(0, 7, 12)) @ rng.normal(size=12)

    forms: list[Callable[[], Floats]] = [
        lambda: x,
        lambda: _monotone(rng, x),
        waves,
        lambda: x + rng.uniform(0.1, 0.8) * standardised(waves()),
        lambda: np.polyval(rng.normal(size=4) * [0.1, 0.5, 1, 0], x.clip(-4, 4)),
        lambda: np.interp(x, np.sort(rng.normal(0, 1.5, 5)), rng.normal(size=5)) + x / 20,
    ]
    return standardised(_one_of(rng, forms, [3, 4, 1.5, 2, 1, 0.5])()) * _sign(rng)


def _monotone(rng: Generator, x: Floats) -> Floats:
    x = standardised(x) * _sign(rng)
    positive = x - x.min() + _between(rng, 0.02, 2)
    forms: list[Callable[[], Floats]] = [
        lambda: positive ** _between(rng, 0.3, 3.5),
        lambda: np.log(positive),
        lambda: np.exp(rng.uniform(0.2, 1.2) * x.clip(-5, 5)),
        lambda: np.tanh(_between(rng, 0.4, 2) * (x - rng.normal(0, 0.7))),
        lambda: np.logaddexp(0, _between(rng, 1, 6) * (x - rng.normal(0, 0.7))),
        lambda: np.tanh(x[:, None] * 2 - rng.normal(0, 3, 5)) @ rng.exponential(size=5) + x / 5,
    ]
    return standardised(_one_of(rng, forms, [1] * 6)())


def _rising(rng: Generator, x: Floats) -> Floats:
    warped = _monotone(rng, x)
    return np.asarray(warped * np.sign(warped @ standardised(x)))


def _measured(rng: Generator, values: Floats) -> Floats:
    rows = len(values)
    if rng.random() < 0.25:
        values = values + _between(rng, 0.02, 0.35) * rng.normal(size=rows)
    if rng.random() < 0.05:
        values = _monotone(rng, values)
    if rng.random() < 0.25:  # A scale that is not quite the one on which the mechanism is simple.
        values = standardised(values + rng.uniform(0, 0.5) * _rising(rng, values))
    if rng.random() < 0.03:
        values = values * _sign(rng)
        values = values.clip(min=np.quantile(values, rng.uniform(0, 0.35)))
    if rng.random() < 0.12:
        wild = rng.random(rows) < _between(rng, 0.002, 0.04)
        values = values + wild * rng.normal(0, _between(rng, 1.5, 10), rows)
    if rng.random() < 0.35:
        values = np.round(values / _between(rng, 0.02, 0.9) + rng.random())
    return values


def _one_of(rng: Generator, choices: Sequence[Choice], weights: Sequence[float]) -> Choice:
    return choices[rng.choice(len(choices), p=np.divide(weights, sum(weights)))]


def _sign(rng: Generator) -> int:
    return int(rng.choice([-1, 1]))


def _between(rng: Generator, low: float, high: float) -> float:
    """Draw a number between `low` and `high` whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())
