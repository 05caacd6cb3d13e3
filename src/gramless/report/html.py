"""A document as a self-contained page, or as a fragment for a notebook."""

from __future__ import annotations

from functools import cache, partial
from typing import TYPE_CHECKING, Any

from gramless.common.privacy import discreet
from gramless.common.version import __version__
from gramless.report.document import Document, printable, visible

if TYPE_CHECKING:
    import jinja2

_MOST_ROWS = 2000
"""Longer tables are cut. It is a round figure that bounds the size of a page."""


def page(document: Document) -> str:
    return _template().render(document=document, whole=True)


def fragment(document: Document) -> str:
    """Render a document for a notebook, with styles that apply to nothing outside it."""
    return _template().render(document=document, whole=False)


@cache
def _template() -> jinja2.Template:
    """Jinja and Matplotlib take a while to load, so they wait for the first page."""
    import jinja2
    from markupsafe import Markup

    from gramless.report.figures import as_image

    def finalize(value: Any) -> Any:
        plain = isinstance(value, str) and not isinstance(value, Markup)
        return printable(discreet(value)) if plain else value

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gramless.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "version": __version__,
        "most_rows": _MOST_ROWS,
        "visible": partial(visible, on_a_page=True),
        "kind": lambda block: type(block).__name__,
        "as_image": lambda chart: Markup(as_image(chart)),
    }
    return environment.get_template("page.html")
