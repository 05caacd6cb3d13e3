"""Values of a rebuilt table have become missing."""

from gramless.explain.edited import MOST, EditedValues
from gramless.explain.fault import Fault, Finding


class Emptied(Fault):
    """Where rows aren't paired, each command says on its own how the share missing moved."""

    rank = -10

    def match_rows(self, values: EditedValues) -> Finding | None:
        return Finding("missing", "became missing") if values.new.missing.mean() >= MOST else None
