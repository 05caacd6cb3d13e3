"""Two columns have changed places."""

from gramless.common import wording
from gramless.explain.change import Change
from gramless.explain.fault import Fault, Finding


class Swapped(Fault):
    rank = 20
    moves_whole_columns = True

    def match(self, change: Change) -> Finding | None:
        if not change.others or change.is_slight:
            return None
        for name, other in change.others.items():
            crossed = change.with_after(other), other.with_after(change)
            if all(both.is_slight for both in crossed) and not other.is_slight:
                return Finding("swapped", f"swapped with {wording.name(name)}", {"with": name})
        return None
