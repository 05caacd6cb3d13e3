"""A template as a self-contained page, or as a fragment for a notebook."""

from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

import gramless
from gramless.common.privacy import discreet
from gramless.report.lines import printable


def page(template: str, title: str, **values: Any) -> str:
    frame = _templates().get_template("page.html")
    return frame.render(content=template, title=title, version=gramless.__version__, **values)


def fragment(template: str, **values: Any) -> str:
    """Render a template for a notebook, with styles that apply to nothing outside it."""
    return _templates().get_template("fragment.html").render(content=template, **values)


@cache
def _templates() -> jinja2.Environment:
    def finalize(value: Any) -> Any:
        plain = isinstance(value, str) and not isinstance(value, Markup)
        return printable(discreet(value)) if plain else value

    return jinja2.Environment(
        loader=jinja2.PackageLoader("gramless.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
