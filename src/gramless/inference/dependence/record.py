"""What `dependence` found, apart from how it is shown."""

from dataclasses import dataclass

from gramless.inference.dependence.independence import IndependenceResult
from gramless.inference.dependence.pairs import PreparedPairs


@dataclass(frozen=True)
class ColumnPair:
    """The test of two columns. `Dependence` describes its fields."""

    x: str
    y: str
    strength: float
    """From 0 to 1: the correlation of a function of x with one of y, on held-out rows."""
    pearson: float | None
    """The plain correlation, if both are numbers."""
    missing_together: float
    """The share of rows that lack both. The test counts those rows, and `strength` doesn't."""
    pvalue: float
    adjusted_pvalue: float
    """The least false discovery rate at which this pair is called dependent."""
    reject: bool


@dataclass(frozen=True, eq=False, repr=False)
class DependenceRecord:
    """The data of a `Dependence`, which documents them."""

    pairs: list[ColumnPair]
    joint: IndependenceResult | None
    gains: dict[str, float] | None
    alpha: float
    target: str | None
    given: list[str]
    columns: list[str]
    notices: list[str]
    _name: str
    _pairs: PreparedPairs

    @property
    def selected(self) -> list[str] | None:
        """The columns that `select` picked, in the order of picking."""
        return None if self.gains is None else list(self.gains)

    @property
    def dependent_pairs(self) -> list[ColumnPair]:
        """The pairs that are called dependent, the strongest first."""
        return [pair for pair in self.pairs if pair.reject]
