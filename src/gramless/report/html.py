"""A document as a self-contained page, or as a fragment for a notebook.

The template, the styles and the scripts are in the folder `web`.
"""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from functools import cache, partial
from importlib import resources
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from gramless.common import wording
from gramless.common.privacy import discreet
from gramless.common.version import __version__
from gramless.report.document import Chart, Document, printable, visible, within
from gramless.report.plots import Exhibit, Explorer

if TYPE_CHECKING:
    import jinja2

_MOST_ROWS = 2000
"""Longer tables are cut. It is a round figure that bounds the size of a page."""
_STYLES, _SCRIPTS = ["theme.css", "style.css"], ["tables.js"]
_STYLES_OF_PLOTS = ["uplot/uPlot.min.css", "plots.css"]
_SCRIPTS_OF_PLOTS = [
    "uplot/uPlot.iife.min.js", "dom.js", "view.js", "axes.js", "plots.js", "explorer.js",
]  # fmt: skip
"""These go only into a page that has plots to explore. Each script uses those before it."""


def page(document: Document) -> str:
    return _rendered(document, whole=True)


def fragment(document: Document) -> str:
    """Render a document for a notebook, with styles and scripts that touch nothing outside it."""
    return _rendered(document, whole=False)


def _rendered(document: Document, whole: bool) -> str:
    from markupsafe import Markup

    styles, scripts, licence = _STYLES, _SCRIPTS, ""
    if any(isinstance(block, Explorer | Exhibit) for block in within(document.blocks)):
        styles, scripts = styles + _STYLES_OF_PLOTS, scripts + _SCRIPTS_OF_PLOTS
        licence = f"/* uPlot\n{_joined(['uplot/LICENSE'])}*/\n"
    script = f'(function () {{\n"use strict";\n{licence}{_joined([*scripts, "start.js"])}}})();'
    return _template().render(
        document=document,
        whole=whole,
        style=Markup(_joined(styles)),
        script=Markup(script),
        # The page lets no script run but the one with this hash.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _joined(names: Sequence[str]) -> str:
    folder = resources.files("gramless.report") / "web"
    return "\n".join(folder.joinpath(name).read_text(encoding="utf-8") for name in names)


def _address(scope: str, anchor: str) -> str:
    """Return the target of a link. `scope` comes before every anchor of a `Subpage`."""
    return "#" + _id(scope, anchor)


def _id(scope: str, anchor: str) -> str:
    return quote(scope + anchor, errors="backslashreplace")


def _as_image(chart: Chart) -> str:
    """Matplotlib takes a while to load, so it waits for the first chart."""
    from gramless.report.figures import as_image

    return as_image(chart)


@cache
def _template() -> jinja2.Template:
    """Jinja takes a while to load, so it waits for the first page."""
    import jinja2
    from markupsafe import Markup

    from gramless.report import embedding

    def finalize(value: Any) -> Any:
        plain = isinstance(value, str) and not isinstance(value, Markup)
        return printable(discreet(value)) if plain else value

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gramless.report", "web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {
        "version": __version__,
        "most_rows": _MOST_ROWS,
        "visible": partial(visible, on_a_page=True),
        "kind": lambda block: type(block).__name__,
        "as_image": _as_image,
        "id": _id,
        "address": _address,
        "percent": wording.percent,
        "explorer_data": lambda one, scope: embedding.of_an_explorer(one, partial(_address, scope)),
        "time_plot_data": embedding.of_a_time_plot,
        "histogram_data": embedding.of_histograms,
    }
    return environment.get_template("page.html")
