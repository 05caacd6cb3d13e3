"""What a result says about itself, apart from how that is shown.

All text here is plain, and may hold anything that was in a user's table. The renderers escape it.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

from gramless.report.plots import Exhibit, Explorer

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

Canvas: TypeAlias = "Figure | SubFigure"
Tone: TypeAlias = Literal["bad", "doubtful", "good", "neutral"]

_DIRECTION_MARKS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


@dataclass(frozen=True)
class Paragraph:
    """One or more sentences."""

    text: str
    muted: bool = False


@dataclass(frozen=True)
class Command:
    """A line for the reader to copy into a shell."""

    text: str


@dataclass(frozen=True)
class Chart:
    """A picture. Only a page shows it, and it isn't drawn before then."""

    description: str
    """What it shows, for a reader who can't see it."""
    draw: Callable[[Canvas], object]
    size: tuple[float, float] = 3.7, 2.4
    """The width and the height in inches. Three charts of the default size fit across a page."""


@dataclass(frozen=True)
class Row:
    """A row of a table. Its first cell names it, and its last may be a sentence."""

    cells: Sequence[str]
    chart: Chart | None = None
    """With a chart, a page shows the row as a card, whose caption is the cells."""
    link: str = ""
    """The anchor of the section that says more."""
    muted: bool = False
    tone: Tone | None = None
    """The colour of a mark that a page puts before the row. Its cells say the same in words."""


@dataclass(frozen=True)
class Listing:
    """A table of text, whose rows have equally many cells. On a page, its header sorts it."""

    rows: Sequence[Row]
    header: Sequence[str] = ()
    most: int | None = None
    """The number of rows after which a terminal only counts the rest, and a page folds them."""


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. It is left out if they have nothing to show."""

    title: str
    blocks: Sequence[Block]
    about: str = ""
    """How to read the section on a page."""
    key: Mapping[str, str] = field(default_factory=dict)
    """What each colour of its charts means."""
    anchor: str = ""
    folded: bool = False
    """Whether a page shows only the title until it is clicked."""
    tone: Tone | None = None
    """With a tone, a page shows the section as a card of that colour, which links to its anchor."""
    tags: Sequence[str] = ()
    """Single words that a card shows beside its title."""


@dataclass(frozen=True)
class PageOnly:
    """Details that would be too long in a terminal or in Markdown."""

    blocks: Sequence[Block] | Callable[[], Sequence[Block]]
    """Blocks that take long to make come as a function, which only a page calls."""

    @cached_property
    def contents(self) -> Sequence[Block]:
        return self.blocks() if callable(self.blocks) else self.blocks


@dataclass(frozen=True)
class Subpage:
    """Blocks that take the place of the whole page while a link leads to them, or into them.

    The anchor "part" among its blocks is "anchor/part" to any link outside them.
    """

    anchor: str
    blocks: Sequence[Block]
    back: str
    """The words of the link that leads back."""


@dataclass(frozen=True)
class Document:
    """A verdict and what supports it. A document can be a block of another."""

    title: str
    """The verdict, without a full stop."""
    tone: Tone = "neutral"
    evidence: str = ""
    """What stands beside the verdict, such as a p-value."""
    lead: Sequence[str] = ()
    """The sentences that come before any detail."""
    facts: Sequence[Sequence[str]] = ()
    """What was examined. Each fact is a label and its values."""
    blocks: Sequence[Block] = ()
    notices: Sequence[str] = ()
    """Markdown and pages, which others may see, take the `discreet` form of each."""

    @property
    def headline(self) -> str:
        return f"{self.title} ({self.evidence})" if self.evidence else self.title


Block: TypeAlias = (
    Paragraph
    | Command
    | Chart
    | Exhibit
    | Explorer
    | Listing
    | Section
    | PageOnly
    | Subpage
    | Document
)


def visible(blocks: Sequence[Block], on_a_page: bool = False) -> Iterator[Block]:
    """Yield the blocks that have something to show, on a page or else as text."""
    for block in blocks:
        match block:
            case PageOnly():
                shows = False
                yield from visible(block.contents if on_a_page else [], on_a_page)
            case Chart() | Exhibit() | Explorer() | Subpage():
                shows = on_a_page
            case Section():
                shows = any(visible(block.blocks, on_a_page))
            case Listing():
                shows = bool(block.rows)
            case Paragraph() | Command():
                shows = bool(block.text)
            case Document():
                shows = True
        if shows:
            yield block


def within(blocks: Sequence[Block]) -> Iterator[Block]:
    """Yield every block that a page shows, however deep it lies."""
    for block in visible(blocks, on_a_page=True):
        yield block
        if isinstance(block, Section | Subpage | Document):
            yield from within(block.blocks)


def printable(text: str) -> str:
    """Escape any character that would control a terminal or reorder a line."""
    if text.isprintable():
        return text
    return "".join(
        c.encode("unicode_escape").decode()
        if c in _DIRECTION_MARKS or unicodedata.category(c) in ("Cc", "Cs", "Cn", "Zl", "Zp")
        else c
        for c in text
    )
