"""Numbers of a rebuilt table have each moved a little."""

import numpy as np

from gramless.columns.number import Numbers
from gramless.explain.edited import EditedValues
from gramless.explain.fault import Fault, Finding

_SLIGHT = 0.3
"""Values that moved by less than this share of their spread keep a correlation of 0.95 with the
old ones. They are the same values with noise, and no new measurement."""


class Noise(Fault):
    rank = 120

    def match_rows(self, values: EditedValues) -> Finding | None:
        if values.numbers is None or not isinstance(values.old, Numbers):
            return None
        old, new = values.numbers
        moves = np.abs(new - old)
        if moves.mean() >= _SLIGHT * np.abs(old - np.median(old)).mean():
            return None
        return Finding("noise", f"moved by about {values.old.write_step(float(np.median(moves)))}")
