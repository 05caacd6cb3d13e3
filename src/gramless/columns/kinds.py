"""Every kind of column, in the order in which they are tried."""

from gramless.columns.base import Column, Sides, census
from gramless.columns.category import Categories, Types
from gramless.columns.duration import Durations
from gramless.columns.key import Presence
from gramless.columns.lists import NumberLists, Tags
from gramless.columns.number import Booleans, Numbers, Units, Words
from gramless.columns.text import Texts
from gramless.columns.time import Times
from gramless.columns.vector import Vectors

KINDS: dict[str, type[Column]] = {
    kind.kind: kind
    for kind in (
        Vectors,
        NumberLists,
        Tags,
        Durations,
        Times,
        Types,
        Booleans,
        Numbers,
        Texts,
        Categories,
        Presence,
        Units,
        Words,
    )
}


def kind_of(sides: Sides) -> type[Column]:
    """Return the kind as which a column is read. It is judged on all the sides together."""
    found = next((kind for kind in KINDS.values() if kind.recognises(sides)), Categories)
    declared = any(side.declared for side in sides) and found not in (Times, Types)
    return Categories if declared or not (census(sides) or found.nested) else found
