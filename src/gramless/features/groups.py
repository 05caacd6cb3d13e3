"""Features to regress on, in groups that each share a penalty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from gramless.common.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class FeatureGroups:
    """Features of any rows, and the groups of them that share a penalty."""

    features: Callable[[Ints], Floats]
    """The function from the numbers of some rows to an array (rows, features)."""
    groups: Floats
    """An array (groups, features) of how much each feature belongs to each group."""

    @property
    def width(self) -> int:
        return int(self.groups.shape[1])


def one_group(features: Callable[[Ints], Floats], width: int) -> FeatureGroups:
    return FeatureGroups(features, np.ones((1, width)))


def indicators(codes: Ints, wanted: Ints) -> FeatureGroups:
    """Return a feature for each wanted code, which is 1 in the rows that have it."""
    return one_group(lambda rows: (codes[rows, None] == wanted).astype(np.float32), len(wanted))


def joined(parts: Sequence[FeatureGroups]) -> FeatureGroups:
    return FeatureGroups(
        lambda rows: np.hstack([part.features(rows) for part in parts]),
        linalg.block_diag(*(part.groups for part in parts)),
    )
