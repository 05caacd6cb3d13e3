"""The plots that can be explored, by what a reader would click and see. They know no result."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from playwright.sync_api import expect

from gramless.common import privacy, wording
from gramless.features.profile import Profile
from gramless.report import html, markdown, sides
from gramless.report.document import Document, Listing, Row, Section, Subpage
from gramless.report.plots import (
    BarPlot,
    Episode,
    Exhibit,
    Explorer,
    Lane,
    Shade,
    TimePlot,
    Trace,
)

DAYS = [str(day) for day in np.datetime64("2026-01-01") + np.arange(100)]
KEY = {shade: shade.name.lower() for shade in Shade}
LONG = "customer_lifetime_value_in_euros_after_refunds_and_discounts_"
NAMES = ["amount", *(f"column {k}" for k in range(60)), LONG + "2025", LONG + "2026"]


def trace(values, shades, label="median", unit="number"):
    """A trace whose band is from 9 to 200."""
    figures = [wording.value(value, 3) if value == value else "" for value in values]
    band = np.full((2, len(values)), [[9.0], [200]])
    return Trace(
        label, unit, np.array(values, float), *band, figures, ["usual"] * len(band[0]), shades
    )


def document(periods=DAYS, names=NAMES, text="times 100"):
    """The first lane has an episode in periods 60 to 69. Values are 10 plus the period."""
    calm = [Shade.ORDINARY] * len(periods)
    broken = [*calm[:60], Shade.ALARM, *[Shade.ONGOING] * 9, *calm[70:]]
    values = 10.0 + np.arange(len(periods))
    lanes = [Lane(name, f"column/{name}", calm, [trace(values, calm)]) for name in names]
    own = trace(np.where(np.array(broken) > Shade.ORDINARY, 100 * values, values), broken, text)
    lanes[0] = replace(lanes[0], shades=broken, traces=[own])
    overall = Lane("status", "", broken, notes=[f"is {KEY[shade]}" for shade in broken])
    episodes = [Episode(60, 69, text, "the episode", [lanes[0].anchor])]
    explorer = Explorer(periods, "day", "column", overall, lanes, episodes, KEY)
    numbers = sides.of_numbers(np.arange(100.0), np.r_[np.arange(50.0), [np.nan] * 50])
    labels = BarPlot([names[-1], text], np.array([[0.5, 0.5], [0.25, 0.75]]))
    exhibits = [
        Exhibit(names[0], text, TimePlot(periods, own, 60), numbers, ("before", text)),
        Exhibit(names[-1], text, None, labels),
    ]
    card = Section("The episode", exhibits, anchor="the episode", tone="bad", tags=["open"])
    return Document("One episode", "bad", blocks=[Section("Timeline", [explorer]), card])


@pytest.fixture(scope="module")
def source():
    return html.page(document())


def at(element, period, count=100):
    """The middle of a period in an element that shows `count` of them, at its top."""
    return {"x": element.bounding_box()["width"] * (period + 0.5) / count, "y": 10}


def pixels(element):
    return imread(io.BytesIO(element.screenshot()))[..., :3]


def colour(page, name):
    read = "(element, name) => getComputedStyle(element).getPropertyValue(name)"
    return to_rgb(page.locator("main").evaluate(read, f"--{name}"))


def shades_seen(page, lane, count=100):
    """The shade that the middle of each period has on the screen."""
    image = pixels(lane.locator(".cells canvas"))
    seen = image[len(image) // 2, ((np.arange(count) + 0.5) * image.shape[1] / count).astype(int)]
    palette = np.array([colour(page, f"shade-{shade:d}") for shade in Shade])
    return np.abs(seen[:, None] - palette).sum(axis=2).argmin(axis=1).tolist()


def test_a_lane_is_found_by_its_name_and_a_period_by_its_date(open_page, source):
    page = open_page(source)
    expect(page.locator(".chosen h3")).to_have_text("amount")
    page.get_by_label("Find a column").fill("COLUMN 57")
    expect(page.locator(".lanes .lane:visible")).to_have_text(["column 57"])
    page.get_by_label("Go to day").fill("2026-02-03")
    expect(page.locator(".chosen")).to_have_text("column 57median43on 2026-02-03, usual")
    expect(page.locator(".picked")).to_have_text("2026-02-03 is ordinary")
    page.get_by_label("Find a column").fill("nothing")
    expect(page.get_by_text("No column has that in its name.")).to_be_visible()
    page.get_by_label("Go to day").fill("2031")
    expect(page.get_by_label("Go to day")).to_have_attribute("aria-invalid", "true")


def test_the_pointer_shows_figures_picks_and_zooms(open_page, source):
    page = open_page(source)
    plot, cover = page.locator(".chosen .surface"), page.locator(".cover")
    plot.hover(position=at(plot, 61))
    expect(page.get_by_role("tooltip").locator("div")).to_have_text(
        ["2026-03-03", "times 100: 7100", "usual"]
    )
    assert plot.bounding_box()["x"] == pytest.approx(cover.bounding_box()["x"], abs=1)
    assert plot.bounding_box()["width"] == pytest.approx(cover.bounding_box()["width"], abs=1)
    first = page.locator(".lanes .lane").first
    assert shades_seen(page, first) == [1] * 60 + [5] + [4] * 9 + [1] * 30

    cover.drag_to(cover, source_position=at(cover, 55), target_position=at(cover, 74))
    assert shades_seen(page, first, 20) == [1] * 5 + [5] + [4] * 9 + [1] * 5
    cover.click(position=at(cover, 6, 20) | {"y": 60})
    expect(page.locator(".chosen")).to_have_text("column 1median71on 2026-03-03, usual")
    page.locator(".picked").get_by_role("link", name="times 100").click()
    expect(page.locator(".card:target")).to_be_in_viewport()

    page.get_by_role("button", name="Show on the timeline").click()
    expect(page.locator(".chosen b")).to_have_text("7000")
    expect(page.locator(".picked")).to_be_in_viewport()
    page.get_by_role("button", name="Last 30 days").click()
    assert shades_seen(page, first, 30) == [1] * 30


def test_all_of_it_works_by_keyboard(open_page, source):
    page = open_page(source)
    cover = page.locator(".cover")
    expect(page.locator(".chosen b")).to_have_text("109")
    for _ in range(10):
        page.keyboard.press("Tab")
    expect(cover).to_be_focused()
    for key in "ArrowDown", "ArrowDown", "Home", "ArrowRight":
        page.keyboard.press(key)
    expect(page.locator(".chosen")).to_have_text("column 1median11on 2026-01-02, usual")
    expect(cover).to_have_attribute("aria-valuetext", "2026-01-02, column 1: ordinary")
    for key in "End", "+":
        page.keyboard.press(key)
    assert shades_seen(page, page.locator(".overall"), 50) == [1] * 10 + [5] + [4] * 9 + [1] * 30

    bins = page.locator(".histograms .surface")
    bins.press("ArrowRight")
    expect(page.get_by_role("tooltip").locator("div")).to_have_text(
        ["8.5 to 17.5", "before: 9%", "times 100: 9%"]
    )


def test_a_phone_picks_by_touch_and_tells_long_names_apart(open_page, source):
    page = open_page(source, 360, has_touch=True)
    strip = page.locator(".overall .cells")
    strip.tap(position=at(strip, 65))
    expect(page.locator(".picked")).to_contain_text("is ongoing")
    page.get_by_label("Find a column").fill("lifetime")
    ends = page.locator(".lanes .name:visible > :last-child")
    assert ends.all_inner_texts() == ["nts_2025", "nts_2026"]
    assert all(
        end.bounding_box()["x"] + end.bounding_box()["width"] <= strip.bounding_box()["x"]
        for end in ends.all()
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_plots_follow_a_change_to_dark_mode(open_page, source):
    page = open_page(source)
    plot, light = page.locator(".chosen .canvas"), colour(page, "side-0")
    expect(page.locator(".chosen b")).to_have_text("109")
    page.emulate_media(color_scheme="dark")
    image, dark = pixels(plot), colour(page, "side-0")
    assert np.median(image) < 0.25
    assert np.abs(image - dark).max(axis=2).min() < 0.02 < np.abs(image - light).max(axis=2).min()
    assert shades_seen(page, page.locator(".overall"))[59:62] == [1, 5, 4]


RECORD_TEXT = """() => {
    window.drawn = [];
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
        if (this.canvas.closest(".dates")) drawn.push(text);
        fillText.call(this, text, ...place);
    };
}"""


def test_the_ticks_of_hours_are_dates_at_every_zoom(open_page):
    hours = np.datetime64("2026-01-30T00:00") + 60 * np.arange(400)
    page = open_page(html.page(document([str(h).replace("T", " ") for h in hours], NAMES[:2])))
    expect(page.locator(".chosen b")).to_have_text("409")
    page.evaluate(RECORD_TEXT)
    for _ in range(5):
        page.get_by_label("Zoom in").click()
    ticks = page.evaluate("drawn")
    assert {len(tick) for tick in ticks} == {10, 16}
    assert all(re.fullmatch(r"2026-02-\d\d( \d\d:00)?", tick) for tick in ticks)


def test_users_text_stays_text_inside_the_json(open_page):
    text = "</script><!--<script><img src=x onerror=f()>&amp;\"'\u2028\ud800\x1b"
    seen = text.encode("unicode_escape").decode()
    tags = "[...document.querySelectorAll('*')].map(element => element.tagName)"
    found = []
    for one, shown in ("word", "word"), (text, seen):
        page = open_page(html.page(document(names=[one, one + "2"], text=one)))
        page.get_by_role("button", name="Show on the timeline").click()
        expect(page.locator(".chosen h3")).to_have_text(shown)
        expect(page.locator(".picked a")).to_have_text(shown)
        expect(page.locator(".readout b")).to_have_text(["7000"] * 2)
        page.locator(".chosen .surface").hover()
        expect(page.get_by_role("tooltip")).to_contain_text(shown)
        found.append(page.evaluate(tags))
    assert found[0] == found[1]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_link_leads_into_a_subpage_and_back(open_page, scripts):
    tables = {name: replace(document(), title=name) for name in ("a b", "c#%41")}
    links = Listing([Row((name,), link=f"{name}/the episode") for name in tables])
    subpages = [Subpage(name, [own], "All") for name, own in tables.items()]
    whole = Document("Both", blocks=[links, *subpages])
    assert markdown.render(whole) == "## Both\n\n- a b\n- c\\#%41\n"
    device = {} if scripts else {"java_script_enabled": False}
    page = open_page(html.page(whole), **device)
    for name in tables:
        expect(page.locator("h1:visible")).to_have_text("Both")
        page.get_by_role("link", name=name).click()
        expect(page.locator("h1:visible")).to_have_text(name)
        expect(page.locator(".card:target")).to_contain_text("amount: times 100")
        expect(page.locator(".explorer:visible")).to_have_count(int(scripts))
        expect(page.locator(".bars:visible").last).to_contain_text("75%")
        page.get_by_role("link", name="← All").click()
    if scripts:
        page = open_page(html.page(whole), address="#a%20b/column/column%2040")
        expect(page.locator(".chosen h3:visible")).to_have_text("column 40")
        expect(page.locator(".lanes [aria-current]:visible")).to_be_in_viewport()


def test_two_fragments_in_one_notebook_are_explored_apart(open_page):
    page = open_page("<!DOCTYPE html><meta charset=utf-8>" + 2 * html.fragment(document()))
    page.get_by_label("Previous day").last.click()
    expect(page.locator(".chosen b")).to_have_text(["109", "108"])


def test_odd_numbers_are_drawn_without_an_error(open_page):
    calm, nan, inf = [Shade.ORDINARY] * 3, np.nan, np.inf
    odd = [[nan] * 3, [0] * 3, [1e-300, 1, 1e300], [-inf, 0, inf], [1e9, 1e9 + 1e-6, nan], [5]]
    plots = []
    for values in odd:
        for unit in "number", "count", "share", "duration":
            own = trace(values, calm[: len(values)], unit=unit)
            own = replace(own, low=own.values, high=own.values)
            plots.append(Exhibit("", "", TimePlot(DAYS[: len(values)], own, 0)))
    page = open_page(html.page(Document("Odd", blocks=plots)))
    expect(page.locator(".readout b:not(:empty)")).to_have_count(len(plots))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(*[st.lists(st.floats(), min_size=1, max_size=30)] * 2)
def test_the_bins_and_the_missing_hold_every_row(before, after):
    plot = sides.of_numbers(np.array([*before, 1.0]), np.array(after))
    assert plot.shares.sum(axis=1) + plot.missing == pytest.approx([1, 1])
    assert (np.diff(plot.edges) > 0).all()


def test_a_summary_shows_no_rare_value_and_no_share_that_it_does_not_know():
    common = {"basic": 0.6, "ana@corp.example": 0.2, "Quimby": 0.03}
    before = Profile("plan", "category", 200, 100, common=common)
    after = Profile("plan", "category", 100, 100, common={"basic": 0.5, "pro": 0.5})
    plot = sides.of_profiles(before, after)
    assert dict(zip(plot.names, plot.shares.T.tolist(), strict=True)) == {
        "(missing)": [0.5, 0],
        "basic": [0.3, 0.5],
        "pro": [0, 0.5],
        "(others)": [0.2, 0],
    }
    page = html.page(Document("Plans", blocks=[Exhibit("plan", "", None, plot)]))
    assert page.count("</i>rare<") == 1

    old = [{"the": share, privacy.alias("Quimby"): 0.1} for share in (0.4, 0.6, 0.8)]
    words = sides.of_words(before, after, old, {"free": 0.3})
    assert dict(zip(words.names, words.shares[0], strict=True)) == {
        "(missing)": 0.5,
        "“the”": 0.3,
        "“free”": 0,
    }
