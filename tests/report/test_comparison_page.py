"""The page, in a real browser."""

import base64
import io
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from support import HOSTILE, SHOWN, customers

import gramless as gl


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


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_is_whole_offline_and_fits_the_screen(result, open_page, width):
    page = open_page(result.to_html(show_rows=True), width)
    assert page.inner_text("main").startswith("The tables differ")
    drawn = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
    assert drawn == [True] * (len(result.changed_columns) + len(result.changed_pairs) + 2)
    assert {SHOWN, "age", "income and spend"} <= set(page.locator("h3").all_text_contents())
    assert page.locator("section", has_text="Rows to look at").locator("tbody tr").count() == 10
    assert page.locator("tr", has_text="gone").locator("td").inner_text().startswith("removed")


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
    assert any("<img src=… {{7*7}}" in text for text in words)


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


def labels_of(browser, page, alt):
    """The text and the box of each label of a chart, as the browser lays it out."""
    source = page.locator(f'img[alt="{alt}"]').get_attribute("src")
    chart = browser.new_page()
    chart.set_content(base64.b64decode(source.split(",")[1]).decode())
    boxes = "t => [t.textContent, t.getBoundingClientRect().toJSON()]"
    return chart.evaluate(f"[...document.querySelectorAll('text')].map({boxes})")


def test_each_plot_shows_what_its_caption_names_and_no_labels_collide(open_page, browser):
    rng, tables = np.random.default_rng(0), []
    for broken in False, True:
        carrier = rng.choice([f"carrier {k}" for k in range(11)], 4000, p=[0.095] * 10 + [0.05])
        time = rng.lognormal(5, 0.3, 4000) * np.where(broken & (carrier == "carrier 10"), 60, 1)
        size = rng.normal(1e6, 1e5, 4000)
        gaps = size > 1.1e6 if broken else rng.random(4000) < 0.16
        note = np.where(gaps, np.nan, rng.normal(size=4000))
        tables.append({"carrier": carrier, "time": time, "size": size, "note": note})
    page = open_page(gl.compare(*tables, rng=0).to_html(), 1280)
    wanted = {
        "Plot of time, before and after": "where carrier = carrier 10",
        "Plot of carrier and time, before and after": "carrier 10",
        "Plot of note and size, before and after": "missing",
        "Histogram of the null distribution, with the observed value": "off the scale",
    }
    for alt, text in wanted.items():
        labels = labels_of(browser, page, alt)
        assert any(text in label for label, _ in labels), alt
        for (one, a), (other, b) in combinations(labels, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
            assert min(across, down) < 2, (alt, one, other)


def test_a_page_of_groups_opens_with_one_short_table_that_a_phone_shows_whole(open_page):
    rng, shops = np.random.default_rng(0), np.arange(1200) % 6
    table = {"shop": shops, "x": rng.normal(size=1200) + 0.8 * (shops == 2) + 2 * (shops == 4)}
    html = gl.compare_by(table, "shop", rng=0).to_html()
    page = open_page(html, 1280)
    names = page.locator("main > .listing tbody th")
    assert names.all_inner_texts()[:2] == ["shop = 4", "shop = 2"]
    assert page.evaluate("document.documentElement.scrollHeight") < 1200
    names.locator("a").nth(2).click()
    assert page.locator("#group-3 h1").is_visible()

    page = open_page(html, 360)
    page.locator("main > .listing").get_by_role("button", name="group").click()
    assert names.all_inner_texts() == [f"shop = {k}" for k in range(6)]
    ends = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(page.locator("main > .listing td").evaluate_all(ends)) <= 360


def test_in_dark_mode_the_text_and_the_charts_are_light_on_dark(result, open_page):
    page = open_page(result.to_html(), scheme="dark")
    for part in page.locator("header").first, page.locator("img").first:
        lightness = imread(io.BytesIO(part.screenshot()))[..., :3].mean(axis=2)
        assert np.median(lightness) < 0.2
        assert lightness.max() > 0.6
