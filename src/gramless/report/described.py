"""The methods by which every result shows itself."""

from abc import ABC, abstractmethod

from gramless.report import html, markdown, terminal
from gramless.report.document import Document


class Described(ABC):
    """A result that describes itself as a `Document`."""

    @abstractmethod
    def _document(self) -> Document:
        """Return the whole report."""

    def _summary(self) -> Document:
        """Return what is printed, if that is less than the report."""
        return self._document()

    def to_html(self) -> str:
        """Return the report as the text of one offline page."""
        return html.page(self._document())

    def to_markdown(self) -> str:
        """Return the report as Markdown that is fit for a pull request."""
        return markdown.render(self._document())

    def _repr_html_(self) -> str:
        return html.fragment(self._document())

    def __str__(self) -> str:
        return terminal.plain(self._summary())
