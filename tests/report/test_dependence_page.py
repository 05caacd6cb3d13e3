"""The page of `dependence`, in a real browser."""

import io

import numpy as np
import pytest
from support import HOSTILE, SHOWN, customers

import gramless as gl


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = customers(rng, 600)
    table["bend"] = (table.age - 38) ** 2 + rng.normal(0, 30, 600)
    table[HOSTILE] = np.where(table.active, "plain", HOSTILE)
    table["n" * 300] = table.plan == "basic"
    return table


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_puts_what_correlation_misses_first(table, open_page, width):
    result = gl.dependence(table, rng=0, alpha=0.01)
    page = open_page(result.to_html(), width)
    assert page.inner_text("h1") == "Dependence in 4 of 28 pairs"
    drawn = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
    assert drawn == [True] * 5
    first, *others = page.locator("h3").all_text_contents()
    assert first == "age and bend"
    assert f"{SHOWN} and active" in others
    assert page.locator("tbody tr").count() == 28


def test_a_targets_name_stays_text(table, open_page):
    result = gl.dependence(table, HOSTILE, rng=0, joint=True)
    page = open_page(result.to_html(), 360)
    assert "<img src=x" in page.inner_text("h1")
    assert page.locator("img[onerror]").count() == 0
    assert "\x1b" not in str(result)


@pytest.mark.parametrize(
    "column",
    [
        [None, 1.5] * 30,
        [np.inf, -1e308, 1e308] * 20,
        1.7e9 + np.arange(60) % 6 / 1e3,
        list(np.tile(np.eye(6, 40), (10, 1))),
        [f"the {'abcdef'[k % 6] * 5} came in at number {k} on the list" for k in range(60)],
    ],
    ids=["half missing", "huge", "offset", "vectors", "text"],
)
@pytest.mark.parametrize("options", [{}, {"target": "odd"}, {"given": ["other"]}], ids=str)
def test_odd_columns_can_be_shown(column, options):
    other = np.random.default_rng(0).normal(size=60)
    result = gl.dependence(
        {"odd": column, "turn": np.arange(60) % 6, "other": other}, rng=0, **options
    )
    assert result.dependent_pairs
    assert "Plot of" in result.to_html()
    result.plot().savefig(io.BytesIO())
