"""What `cause_effect` found, apart from how it is shown."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from gramless.causal.features import DirectionEvidence
from gramless.common.types import Floats

Direction: TypeAlias = Literal["x->y", "y->x", "undecided"]

ALPHA = 0.01
"""Above this p-value the variables count as independent. It is a conventional strict level."""


@dataclass(frozen=True, eq=False)
class CauseEffectRecord:
    """The data of a `CauseEffect`, which documents them."""

    direction: Direction
    probability: float
    independence_pvalue: float = field(repr=False)
    probabilities: dict[str, float] = field(repr=False)
    rows: int = field(repr=False)
    notices: list[str] = field(repr=False)
    _names: tuple[str, str] = field(repr=False)
    _sample: Floats = field(repr=False)
    _evidence: tuple[DirectionEvidence, DirectionEvidence] = field(repr=False)
    _scores: dict[str, float] = field(repr=False)

    @property
    def dependent(self) -> bool:
        """Whether the test of independence rejects at the 1% level."""
        return self.independence_pvalue <= ALPHA
