"""The page of `cause`, in a real browser."""

import numpy as np
import pytest
from support import HOSTILE

from gramless.causal.api import of_columns
from gramless.sources.memory import from_memory


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_has_both_fits_and_names_stay_text(open_page, width):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    table = from_memory({HOSTILE: x, "y": x**2 + noise / 2}, "table")
    page = open_page(of_columns(table, HOSTILE, "y", 0, "combined", 0.7).to_html(), width)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
    assert page.inner_text("h1").startswith("<img src=x")
    assert page.locator("img[onerror]").count() == 0
