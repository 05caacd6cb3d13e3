"""Evidence that columns relate to each other in a new way."""

from typing import NamedTuple

import numpy as np

from gramless._types import Floats, Ints
from gramless.inference import evidence
from gramless.inference.compare.contrast import Contrast, log_odds, standardised
from gramless.inference.compare.panels import Panel
from gramless.tables.encoding import Role

_MOST_PAIRED = 72


class Pairs(NamedTuple):
    """Correlations between features of different columns."""

    features: Ints
    """(2, pairs): places in the panel."""
    z: Floats
    """The observed change, over its permutation spread."""
    largest: Floats
    """The largest |z| under each labelling."""


class Relations(NamedTuple):
    signals: dict[str, Floats]
    """For each way in which a relation could change, the log odds under each labelling."""
    misfit: Floats
    """The sum over columns of the z-score of their misfit."""
    pairs: Pairs


def of_panel(panel: Panel, features: Floats, contrast: Contrast) -> Relations:
    shifts, sizes = _residual_changes(panel, features, contrast)
    paired = _paired(panel)
    first, second = np.triu_indices(len(paired), 1)
    apart = panel.owners[paired[first]] != panel.owners[paired[second]]
    first, second = first[apart], second[apart]
    unit = (features[:, paired] - panel.centre[paired]) / panel.spread[paired]
    before, after = _correlations(unit, first, second, contrast)
    z = standardised((np.arctanh(after) - np.arctanh(before)) * contrast.root_size, 1e-2)

    # A pair of flags is one of very many. A pair that is related has more to lose.
    shares = 1 / np.bincount(panel.owners[paired])[panel.owners[paired]]
    prior = shares[first] * shares[second]
    related = np.abs(unit[:4096].T @ unit[:4096] / len(unit[:4096]))[first, second]
    signals = {
        "correlation": evidence.mixture(
            log_odds(z), prior * (0.002 + np.minimum(related, 0.5) ** 2)
        ),
        "quadrant": _quadrants(unit > 0, first, second, prior, contrast),
        "misfit": evidence.mixture(log_odds(sizes)),
    }
    if shifts.size:
        signals["residual"] = evidence.mixture(log_odds(shifts))
    pairs = Pairs(paired[np.stack([first, second])], z[0], np.abs(z).max(axis=1))
    return Relations(signals, sizes.sum(axis=1), pairs)


def _residual_changes(panel: Panel, features: Floats, contrast: Contrast) -> tuple[Floats, Floats]:
    """A shift that is slight beside a column's spread may be plain given the other columns."""
    signed, sizes = [], []
    for part in np.split(features, contrast.design.edges[1:-1]):
        misfit = panel.misfit(part)
        signed.append(misfit.signed.sum(axis=0, dtype=float))
        sizes.append(misfit.sizes.sum(axis=0, dtype=float))
    return contrast.z(np.array(signed)), contrast.z(np.array(sizes))


def _paired(panel: Panel) -> Ints:
    """Each column's first feature, then each one's second, and so on while there is room."""
    candidates = np.flatnonzero(panel.roles != Role.VALUE)
    owners = panel.owners[candidates]
    turn = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.sort(
        candidates[np.argsort(turn, kind="stable")[: max(_MOST_PAIRED, len(panel.places))]]
    )


def _correlations(unit: Floats, first: Ints, second: Ints, contrast: Contrast) -> list[Floats]:
    """Within each sample, so that a change in one column's mean or spread doesn't show."""
    products, width = contrast.products(unit), unit.shape[1]
    own = np.arange(width)
    moments = np.hstack([contrast.sums(unit), products[:, own, own], products[:, first, second]])
    found = []
    for means in contrast.means(moments):
        mean, square, product = np.split(means, [width, 2 * width], axis=1)
        # The small addition keeps a feature that is constant on one side from dividing by 0.
        scale = 1 / np.sqrt(np.maximum(square - mean * mean, 0) + 1e-3)
        covariance = product - mean[:, first] * mean[:, second]
        found.append((covariance * scale[:, first] * scale[:, second]).clip(-0.9999, 0.9999))
    return found


def _quadrants(
    high: Floats, first: Ints, second: Ints, prior: Floats, contrast: Contrast
) -> Floats:
    """A segment that grew or shrank: rows that are high or low in each of two features."""
    together = contrast.products(high.astype(np.float32))
    both, one, other = (
        together[:, first, second],
        together[:, first, first],
        together[:, second, second],
    )
    neither = contrast.bin_sizes[:, None] - one - other + both
    counts = np.hstack([both, one - both, other - both, neither])
    return evidence.mixture(
        log_odds(contrast.z(counts)), np.tile(prior, 4) * (counts.sum(axis=0) + 1e-9)
    )
