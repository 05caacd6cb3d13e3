"""Values of a rebuilt table have moved to other rows, as after a broken join."""

import numpy as np

from gramless.explain.edited import EditedValues
from gramless.explain.fault import Fault, Finding

_SAME_BY_CHANCE = 0.02
"""Values that are drawn afresh may pass for the old ones in another order this often, at most."""


class Shuffled(Fault):
    rank = 110

    def match_rows(self, values: EditedValues) -> Finding | None:
        if (both := values.numbers or values.labels) is None:
            return None
        counts = np.unique(both[0], return_counts=True)[1]
        # Each count but one would have to match, which it does about once in √(4π count) draws.
        chance = -np.log(4 * np.pi * np.sort(counts)[:-1]).sum() / 2
        if chance < np.log(_SAME_BY_CHANCE) and np.array_equal(np.sort(both[0]), np.sort(both[1])):
            return Finding("shuffled", "moved to other rows")
        return None
