"""The overview of `gramless check`, from which each table's page opens."""

import numpy as np
import pytest
from playwright.sync_api import expect
from support import HOSTILE, SHOWN, dated, on

import gramless as gl
from gramless.common.errors import InputError
from gramless.inference.check import overview, page
from gramless.inference.check.result import Checked, Round
from gramless.report import html, markdown, terminal
from gramless.report.document import within
from gramless.report.plots import Explorer, Shade


@pytest.fixture(scope="module")
def night():
    """Tables by day, week and hour, all with an incident on the same date and column."""
    rows = dated(days=28, rows=60)[["time", "age"]]
    broken = rows.assign(age=rows.age.mask(on(rows, "2026-01-27", "2027")))
    mended = rows.assign(age=rows.age.mask(on(rows, "2026-01-27")))
    hours = np.datetime64("2026-01-31T00") + np.arange(48).repeat(20)
    clicks = {"time": hours.astype("M8[s]"), "age": np.where(hours == hours[800], np.nan, 1.0)}
    return Round(
        [
            Checked("orders", gl.history(mended, "time"), is_first=True),
            Checked(HOSTILE, gl.history(broken, "time")),
            Checked("weeks", gl.history(rows, "time", every="week")),
            Checked("clicks", gl.history(clicks, "time", every="hour"), is_first=True),
            Checked("stock", trouble="stock.csv can't be read."),
        ]
    )


@pytest.fixture(scope="module")
def document(night):
    return overview.document(night)


def test_it_says_what_the_terminal_does_and_leads_to_an_incident(open_page, night, document):
    shown, printed = open_page(html.page(document), 390), terminal.plain(page.summary(night))
    assert printed.startswith(shown.locator("h1:visible").inner_text())
    names = shown.locator("section:visible", has_text="Tables").last.locator("tbody th")
    expect(names).to_have_text(["stock", SHOWN, "weeks", "clicks", "orders"])
    first = shown.locator("tbody tr:visible").first
    assert first.locator("td").last.inner_text().partition(";")[0] in printed
    first.get_by_role("link").click()
    expect(shown.locator("h1:visible")).to_contain_text("{{7*7}}: 1 incident is open")
    card = shown.locator(".card:target")
    expect(card.locator(".readout b")).to_have_text("100%")
    expect(card).to_contain_text(f"--accept '{SHOWN}:2026-01-27-age'")
    shown.go_back()

    shown.get_by_label("Find a table or column").fill("orders age")
    shown.keyboard.press("Enter")
    expect(shown.locator("h1:visible")).to_have_text("orders: no incident is open")
    expect(shown.locator(".chosen h3:visible")).to_have_text("age")


def test_hours_days_and_weeks_share_an_axis_of_days(document):
    explorer = next(one for one in within(document.blocks) if isinstance(one, Explorer))
    lanes, day = {lane.name: lane for lane in explorer.lanes}, explorer.periods.index
    assert explorer.periods == [str(np.datetime64("2026-01-05") + k) for k in range(28)]
    for name, date in ("orders", "01-27"), ("orders / age", "01-27"), ("clicks", "02-01"):
        alarms = [k for k, shade in enumerate(lanes[name].shades) if shade >= Shade.ONGOING]
        assert alarms == [day(f"2026-{date}")]
    assert lanes["clicks"].notes[-1].startswith("hour of 2026-02-01 16:00 · 20 rows · unusual")
    assert lanes["weeks"].notes[day("2026-01-14")].startswith("week of 2026-01-12 · 420 rows")
    assert explorer.overall.notes[day("2026-01-27")] == "tables: 2 unusual · 2 not fully judged"
    assert lanes["orders"].traces[-1].values.tolist() == [60] * 28


def test_a_table_whose_past_cannot_be_read_costs_only_its_own_plots(night, monkeypatch):
    def damaged():
        raise InputError("Its state is damaged.")

    for table in night.tables[1:]:
        monkeypatch.setattr(table.history._outcome, "replayed", damaged)
    assert "| stock | trouble |" in markdown.render(overview.document(night))
    source = html.page(overview.document(night))
    assert source.count("It has no plots: Its state is damaged.") == 4
    assert "orders: no incident is open" in source
