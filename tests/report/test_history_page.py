"""The page of a history, by what a reader would click and see, and beside the table's own rows."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from support import HOSTILE, SHOWN, dated, on

import gramless as gl
from gramless.inference.history.charts import Charts
from gramless.report import html
from gramless.report.plots import Shade

EXPECTED = "2026-02-06"


@pytest.fixture(scope="module")
def table():
    """Incomes are still 100 times too large, after a later incident has come and gone."""
    rows = dated(days=56)[["time", "age", "income", "plan"]].assign(calm=1.5)
    rows.loc[on(rows, "2026-02-10", "2027"), "income"] *= 100
    rows.loc[on(rows, "2026-02-24") & (rows.index % 2 == 0), "plan"] = None
    rows.loc[on(rows, EXPECTED), "age"] += 15
    rows["plan"] = rows.plan.replace({"plus": HOSTILE})
    return rows.rename(columns={"plan": HOSTILE})


@pytest.fixture(scope="module")
def found(table, tmp_path_factory):
    table.to_parquet(path := tmp_path_factory.mktemp("history") / "customers.parquet")
    return gl.history(path, "time", expect=EXPECTED)


@pytest.fixture(scope="module")
def document(found):
    return found._document()


@pytest.fixture(scope="module")
def charts(found):
    return Charts(found._outcome)


def days(plot, trace, *shades):
    return [day for day, shade in zip(plot.periods, trace.shades, strict=True) if shade in shades]


def span(first, last):
    return [str(day.date()) for day in pd.date_range(first, last)]


def test_without_scripts_it_names_the_table_and_puts_what_is_open_first(open_page, found, document):
    page = open_page(html.page(document), 390, java_script_enabled=False)
    expect(page.locator("h1")).to_have_text("customers.parquet: 1 incident is open")
    still, over = found.incidents
    assert (still.status, over.status) == ("open", "resolved")
    expect(page.locator(".card h2")).to_have_text([still.id, over.id])
    expect(page.locator(".card .tag")).to_have_text(["open", "fault", "resolved", "fault"])
    assert page.locator("tbody td.long").first.inner_text() in str(found)
    assert page.locator("pre").first.inner_text() == still.command
    page.get_by_role("link", name="2026-02-24", exact=True).click()
    card = page.locator(".card:target")
    expect(card).to_be_in_viewport()
    expect(card.locator(".exhibit > p")).to_have_text(f"{SHOWN}: missing 50% (usually 0%)")
    expect(card.locator(".bars dd").first).to_have_text("0% 50%")


def test_the_plots_give_the_figures_of_the_sentences(open_page, found, document, table):
    page = open_page(html.page(document), address="#" + found.incidents[1].id)
    readout = page.locator(".card:target .readout")
    expect(readout).to_contain_text("share missing50%on 2026-02-24, usually 0%")
    page.locator(".card:target").get_by_role("button", name="Show on the timeline").click()
    expect(page.locator(".chosen h3")).to_have_text(SHOWN)
    expect(page.locator(".picked")).to_contain_text("150 rows · unusual")

    page.get_by_label("Find a column").fill("calm")
    page.get_by_label("Go to day").fill(EXPECTED)
    expect(page.locator(".picked")).to_have_text(
        f"{EXPECTED} 150 rows · expected · marked as expected"
    )
    page.get_by_label("Find a column").fill("age")
    median = np.quantile(table.age[on(table, EXPECTED)], 0.5, method="inverted_cdf")
    expect(page.locator(".chosen .readout b").first).to_have_text(str(median))


def test_an_open_incident_runs_to_today_against_the_level_before_it(found, charts, table):
    (exhibit,) = charts.exhibits(found.incidents[0], 3)
    lane, during = charts.explorer().lanes[0], span("2026-02-10", "2026-03-01")
    assert lane.name == exhibit.title == "income"
    explorer = charts.explorer()
    for plot, trace in (exhibit.course, exhibit.course.trace), (explorer, lane.traces[0]):
        assert days(plot, trace, Shade.ALARM, Shade.ONGOING) == during == plot.periods[-20:]
        usual = np.median(trace.values[-27:-20])
        assert (trace.low[-20:] < usual).all()
        assert (usual < trace.high[-20:]).all()
        assert (trace.values[-20:] > 50 * trace.high[-20:]).all()
    assert days(explorer, explorer.overall, Shade.ALARM, Shade.ONGOING) == during

    plot, income = exhibit.values, table.income[on(table, "2026-02-10")]
    counts, _ = np.histogram(income.clip(plot.edges[0], plot.edges[-1]), plot.edges)
    assert plot.shares[1] == pytest.approx(counts / 150, abs=0.015)
    assert plot.shares[0] @ plot.shares[1] == 0


def test_every_column_has_a_history_in_which_only_its_own_incidents_are_red(charts, table):
    explorer = charts.explorer()
    lanes = {lane.name: lane for lane in explorer.lanes}
    assert set(lanes) == {"(all rows)", *table.columns} - {"time"}
    assert all(lane.traces for lane in lanes.values())
    red = {name: days(explorer, lane, Shade.ALARM, Shade.ONGOING) for name, lane in lanes.items()}
    assert (red["age"], red["(all rows)"], red[HOSTILE]) == ([], [], ["2026-02-24"])
    assert days(explorer, lanes["age"], Shade.EXPECTED) == [EXPECTED]


def test_every_bad_day_of_a_model_is_marked_and_the_plot_says_which_way_is_worse(open_page):
    rng, day = np.random.default_rng(0), np.arange(50).repeat(200)
    guess = rng.normal(50, 5, len(day))
    y = guess + rng.normal(size=len(day)) + 3 * ((day >= 28) & (day < 45)) + 5 * (day == 40)
    rows = {"day": np.datetime64("2026-01-05") + day, "guess": guess, "y": y}
    found = gl.history(rows, "day", target="y", prediction="guess")
    plot = Charts(found._outcome).metric()
    assert days(plot, plot.trace, Shade.ALARM, Shade.ONGOING) == span("2026-02-02", "2026-02-18")

    page = open_page(found.to_html())
    real = f"{np.abs(y - guess)[day == 49].mean():.3g}"
    sentence = page.locator(".verdict p").last.inner_text()
    assert sentence in str(found)
    expected = re.fullmatch(rf".* is {real}, and its inputs lead to expect (.*)\.", sentence)[1]
    expect(page.locator("#metric .readout")).to_contain_text(
        f"(higher is worse){real}on 2026-02-23, expected {expected}"
    )


def test_a_corrected_incident_and_a_short_history_have_pages(open_page):
    table = dated(days=4)[["time", "age"]]
    found = gl.history(table[~on(table, "2026-01-08")], "time")
    assert "<h1>Too little history" in found.to_html()
    found.update(table[on(table, "2026-01-08")].assign(age=np.nan))
    found.update(table[on(table, "2026-01-08")], replace=True)
    page = open_page(found.to_html(), 390)
    expect(page.locator(".card")).to_contain_text("Its rows have since been corrected.")
    expect(page.locator(".chosen .readout b").first).to_have_text("150")


def test_a_gauge_has_its_readings_plotted_and_a_weekly_gap_leaves_other_days_ordinary():
    dates = pd.date_range("2026-01-05", periods=56)
    level = np.random.default_rng(0).normal(20, 1, 56).round(1)
    kept = (dates < "2026-02-07") | (dates.day_of_week < 6)
    found = gl.history({"day": dates[kept].values, "level": level[kept]}, "day")
    explorer = Charts(found._outcome).explorer()
    rows, gauge = explorer.lanes
    values = gauge.traces[0].values
    assert values[~np.isnan(values)] == pytest.approx(level[kept])
    red = days(explorer, rows, Shade.ALARM, Shade.ONGOING)
    assert red == days(explorer, explorer.overall, Shade.ALARM, Shade.ONGOING)
    assert "2026-02-15" in red
    assert "2026-02-12" not in red


def test_markdown_judges_no_period_again(found, monkeypatch):
    monkeypatch.setattr(type(found._outcome), "replayed", None)
    assert "| since 2026-02-10 | open | fault | income: " in found.to_markdown()


def test_a_notebook_and_a_terminal_get_users_text_as_text(found, document):
    fragment = html.fragment(document)
    assert fragment.startswith('<div class="gramless')
    assert "<img src=x" not in fragment
    assert "\x1b" not in str(found)
