"""The page, in a real browser."""

import base64
import io
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support import customers

import gramless as gl

HOSTILE = '<img src=x $\\a$ [red]\x1b[2J\u202e数 onerror="document.title=1"> {{7*7}}'
SHOWN = HOSTILE.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    before, after = customers(rng, 900), customers(rng, 900)
    after["age"] += 6
    after["spend"] = rng.permutation(after.spend.mask(rng.random(900) < 0.2))
    for table, word, shift in (before, "fine", 0), (after, "</td>$x^$", 1):
        table[HOSTILE] = rng.choice(["plain", HOSTILE], 900, p=[0.9 - shift / 2, 0.1 + shift / 2])
        table["review"] = [f"it was {word} {k} times" for k in rng.integers(9999, size=900)]
        table["vector"] = list(rng.normal(shift, size=(900, 6)))
        table["n" * 300] = rng.random(900) < 0.2 + shift / 2
    return gl.compare(before.assign(gone=1), after.assign(new=2), rng=0)


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if path is None:
        pytest.skip("no Chromium is on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_is_whole_offline_and_fits_the_screen(result, browser, tmp_path, width):
    path = tmp_path / "report.html"
    path.write_text(result.to_html(), encoding="utf-8")
    page, requests, errors = browser.new_page(viewport={"width": width, "height": 700}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(path.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert errors == []
    assert page.inner_text("main").startswith("The tables differ")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    drawn = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
    assert drawn == [True] * (len(result.changed_columns) + len(result.changed_pairs) + 2)
    assert {SHOWN, "age", "income and spend"} <= set(page.locator("h3").all_text_contents())
    assert page.locator("tbody tr").count() == 10
    assert "Column gone was removed" in page.inner_text(".notices")


def test_the_notebook_fragment_leaves_its_surroundings_alone(result, browser):
    page = browser.new_page()
    page.set_content(f"<h1 id=own>Notebook</h1>{result._repr_html_()}")
    sizes = page.evaluate(
        "[...document.querySelectorAll('h1')].map(h => getComputedStyle(h).fontSize)"
    )
    assert sizes == ["32px", "28px"]
    assert page.locator("img[onerror]").count() == 0


def test_plots_hold_users_text_as_text(result):
    images = [part.split('"')[0] for part in result.to_html().split("svg+xml;base64,")[1:]]
    words = [
        "".join(ElementTree.fromstring(base64.b64decode(image)).itertext()) for image in images
    ]
    assert any("<img src=x" in text for text in words)


def test_text_spells_out_what_would_steer_a_terminal(result):
    assert "\x1b" not in str(result)
    assert "[red]\\x1b[2J" in str(result)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([1] * 30, [1] * 30),
        ([1, 2], [3, 4]),
        ([None] * 30, [1.5] * 30),
        ([0, 1, 2] * 20, [np.inf, -1e308, 1e308] * 20),
        (1.7e9 + np.arange(50) / 1e3, 1.7e9 + np.arange(50, 100) / 1e3),
        (np.zeros((30, 40)), np.ones((30, 40))),
        (["a"] * 30, list(np.arange(60) / 7)),
    ],
)
def test_odd_tables_can_be_shown(before, after):
    result = gl.compare(before, after, rng=0)
    assert ("The tables differ" in result.to_html()) == result.reject
    result.plot().savefig(io.BytesIO())


def test_the_figure_of_an_mmd_test_shows_every_permutation():
    (axes,) = gl.mmd_test(np.arange(30), np.arange(30) + 9, n_permutations=99, rng=0).plot().axes
    assert sum(bar.get_height() for bar in axes.patches) == 99
