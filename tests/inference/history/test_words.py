"""What a history says is true, and shows a difference that a reader can see."""

import re

import numpy as np
import pytest
from support import dated, on, shared

import gramless as gl

DAY = "2026-01-30"


@pytest.fixture(scope="module")
def orders():
    table, rng = dated(days=26, rows=400), np.random.default_rng(1)
    items = rng.integers(1, 7, len(table))
    return table[["time", "plan", "age"]].assign(
        items=items,
        amount=(items * rng.lognormal(2.4, 0.4, len(table))).round(2),
        minutes=rng.normal(0, 6, len(table)).round(),
        price=rng.choice([0.85, 1, 1.5, 2, 2.5, 3.2, 4, 5, 7.5, 9, 12, 20], len(table)),
    )


def said(table, column, change):
    day = on(table, DAY)
    spoilt = table.assign(**{column: table[column].mask(day, change(table[column]))})
    (incident,) = gl.history(spoilt, "time").incidents
    return incident.changes[column]


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("amount", lambda c: c.mask(c.index % 10 < 3, 0), r"filled with one value, 0, in 30% "),
        ("amount", lambda c: c.clip(upper=50), r"capped at 50, in 3\d% of rows$"),
        ("amount", lambda c: c.clip(lower=18), r"capped from below at 18, in [12]\d% of rows$"),
        ("amount", lambda c: c.round(), r"rounded to whole numbers$"),
        ("minutes", lambda c: c * 60, r"multiplied by about 60 \("),
        ("price", lambda c: (c * 0.7).round(2), r"divided by about 1\.4\d \("),
    ],
)
def test_a_fault_of_the_whole_column_is_named_and_gets_no_segment(orders, column, change, words):
    text = said(orders, column, change)
    assert re.match(words, text), text
    assert " where " not in text


def test_a_factor_in_one_segment_is_placed_there(orders):
    text = said(orders, "amount", lambda c: c.mask(orders["items"] == 6, c * 100))
    assert re.match(r"multiplied by about (9\d|1[01]0) where items = 6 \(", text), text


@pytest.mark.parametrize("name", ["store_id", "flight"])
def test_an_identifier_is_a_label(orders, name):
    stores = np.random.default_rng(2).integers(300, 330, len(orders))
    text = said(orders.assign(**{name: stores}), name, lambda c: c.mask(c.index % 3 == 0, 31_742))
    assert text.startswith("filled with one value, 31,742, in 33% of rows")
    text = said(orders.assign(**{name: stores}), name, lambda c: c.mask(c < 310, c + 31_000))
    assert re.match(r"[\d.]+% of values (are|were never seen)", text), text


def test_a_usual_range_is_one_that_the_column_can_have():
    table, rng = dated(days=26, rows=12), np.random.default_rng(0)
    table["wait"] = rng.exponential(100, len(table)) * (rng.random(len(table)) < 0.5)
    *_, seen = gl.history(table[["time", "wait"]], "time")._outcome.replayed().values()
    places, forecast = seen.of_measure("extreme", "wait"), seen.verdict.forecast
    assert min(forecast.means[places] - 2.5 * forecast.spreads[places]) < 0
    assert not any("-" in seen.usual(place) for place in places)


def test_an_incident_that_grows_gives_its_latest_and_its_worst_figure():
    table, shares = dated(days=28, rows=400), {DAY: 0.14, "2026-01-31": 0.88, "2026-02-01": 0.36}
    for order, ending in (
        (shares.values(), "; worst on 2026-01-31: missing 88%; latest on 2026-02-01: missing 36%"),
        (sorted(shares.values()), "; latest and worst on 2026-02-01: missing 88%"),
    ):
        share = table.time.dt.strftime("%F").map(dict(zip(shares, order, strict=True)))
        holed = table.assign(age=table.age.mask(table.index % 50 < (50 * share).round()))
        (incident,) = gl.history(holed, "time").incidents
        assert incident.summary == f"age: missing 14% (usually 0%){ending}"


def test_every_figure_about_untouched_groceries_lies_outside_its_usual_range():
    found = gl.history(shared("groceries.csv.gz"), "time", alarm_rate=0.25)
    texts = [text for one in found.incidents for text in one.changes.values()]
    number = r"-?\d[\d,]*(?:\.\d+)?"
    checked = 0
    for text in texts:
        if usual := re.search(
            rf"^(.*) \(usually (at most )?({number})%?(?: to ({number}))?%?\)$", text
        ):
            low, high = (float(end.replace(",", "")) for end in (usual[3], usual[4] or usual[3]))
            stated = [float(one.replace(",", "")) for one in re.findall(number, usual[1])]
            assert any(not low <= one <= high for one in stated), text
            checked += 1
    assert checked > len(texts) / 2 > 2
    stores = [one.changes.get("store_id", "") for one in found.incidents]
    assert not re.search("quantile|median|typical|score|correlation", "".join(stores))
