"""A history names the usual faults in the words of `compare`."""

import numpy as np
import pytest
from support import dated, on

import gramless as gl

FAULTS = {
    "shifted up by about 3": ("age", lambda t: t.assign(age=t.age + 30)),
    "multiplied by about 100": ("spend", lambda t: t.assign(spend=100 * t.spend)),
    "rounded to multiples of 10": ("age", lambda t: t.assign(age=t.age.round(-1))),
    "rounded to whole numbers": ("spend", lambda t: t.assign(spend=t.spend.round())),
    "swapped with": ("age", lambda t: t.assign(age=t.income, income=t.age)),
    "plus renamed to premium": ("plan", lambda t: t.replace({"plan": {"plus": "premium"}})),
    "cut at 3 characters": ("plan", lambda t: t.assign(plan=t.plan.str[:3])),
    "changed to upper case": ("plan", lambda t: t.assign(plan=t.plan.str.upper())),
    "values repeat more": ("income", lambda t: t.assign(income=np.resize(t.income[:60], len(t)))),
}


@pytest.fixture(scope="module")
def clean():
    return dated(days=26, rows=400).astype({"age": float})


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_named_as_compare_names_it(clean, words):
    (column, spoil), last = FAULTS[words], on(clean, "2026-01-30")
    after = spoil(clean[last])
    (incident,) = gl.history(clean[~last], "time").update(after).incidents
    assert incident.changes[column].startswith(words)
    changes = gl.compare(clean[~last], after, rng=0, exclude=["time"]).column_changes
    said = [change.summary for change in changes if change.column == column]
    assert all(summary.startswith(words.split(" by ")[0]) for summary in said)
