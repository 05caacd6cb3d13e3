import pytest
from support import HOSTILE, SHOWN, dated, on

import gramless as gl


@pytest.fixture(scope="module")
def found():
    table = dated()
    table.loc[on(table, "2026-02-02"), "age"] = None
    table.loc[on(table, "2026-02-10", "2027") & (table.plan == "plus"), "income"] *= 60
    table["plan"] = table.plan.replace("plus", HOSTILE)
    return gl.history(table.rename(columns={"age": HOSTILE}), "time")


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_has_incidents_first_a_heat_map_and_a_chart_of_each(open_page, found, width):
    page = open_page(found.to_html(), width)
    assert page.title() == "2 incidents in 21 days, 1 still open · gramless"
    titles = ["Incidents", "Columns by day", "Since 2026-02-10", "2026-02-02"]
    assert page.locator("h2").all_inner_texts() == titles
    assert page.locator("img[alt^=Heat]:visible").count() == 1
    assert page.locator("#incident-2 h3").all_text_contents() == [SHOWN]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("pre").first.inner_text() == found.incidents[-1].command


def test_a_page_with_too_little_history_says_so(open_page):
    page = open_page(gl.history(dated(days=4), "time").to_html(), 390)
    assert page.locator("h1").inner_text().startswith("Too little history")


def test_a_notebook_and_a_terminal_get_users_text_as_text(found):
    assert found._repr_html_().startswith('<div class="gramless')
    assert "<img src=x" not in found._repr_html_()
    assert "\x1b" not in str(found)
