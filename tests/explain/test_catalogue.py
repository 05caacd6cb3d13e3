"""One catalogue of faults serves `compare`, `history` and `monitor`."""

import json
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
from support import customers, dated, on

import gramless as gl

NEW_FAULT = """
from gramless.explain.fault import Fault, Finding


class Squared(Fault):
    def match(self, change):
        if change.of_numbers and change.distance > 3 and change.fits(change.before.ordered**2):
            return Finding("squared", "every value is squared")
"""
THREE_COMMANDS = """
import json, sys
import numpy as np
import gramless as gl
from gramless.explain import faults

faults.__path__ += sys.argv[1:]
pay = np.random.default_rng(0).lognormal(3, 0.5, 26 * 300)
days = np.datetime64("2026-01-05") + np.arange(26).repeat(300)
pay[-300:] **= 2
old, new = {"pay": pay[:-300]}, {"pay": pay[-300:]}
print(json.dumps([
    gl.compare(old, new, rng=0).column_changes[0].summary,
    gl.history({"day": days, "pay": pay}, "day").incidents[0].changes["pay"],
    *(f.summary for f in gl.Monitor(old, rng=0).update(new).alarms[0].faults.values()),
]))
"""


def test_a_fault_that_is_added_in_one_file_is_named_by_all_three_commands(tmp_path):
    (tmp_path / "squared.py").write_text(textwrap.dedent(NEW_FAULT))
    command = [sys.executable, "-c", THREE_COMMANDS, str(tmp_path)]
    said = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert said == ["every value is squared"] * 3


def some(rows, share):
    return np.arange(len(rows)) % 10 < 10 * share


FAULTS = {
    "shift": ("age", lambda t: t.assign(age=t.age + 30), "shifted up by about 30 (median"),
    "factor": ("spend", lambda t: t.assign(spend=100 * t.spend), "multiplied by about 100 ("),
    "rounded": ("age", lambda t: t.assign(age=t.age.round(-1)), "rounded to multiples of 10"),
    "capped": ("age", lambda t: t.assign(age=t.age.clip(upper=40)), "capped at 40, in "),
    "filled": (
        "income",
        lambda t: t.assign(income=t.income.mask(some(t, 0.3), 0)),
        "filled with one value, 0, in 30% of rows (was 0%)",
    ),
    "swapped": ("age", lambda t: t.assign(age=t.income, income=t.age), "swapped with income"),
    "renamed": (
        "plan",
        lambda t: t.replace({"plan": {"plus": "premium"}}),
        "plus renamed to premium, in ",
    ),
    "cut": ("plan", lambda t: t.assign(plan=t.plan.str[:3]), "cut at 3 characters, in "),
    "case": ("plan", lambda t: t.assign(plan=t.plan.str.upper()), "changed to upper case (0% → "),
    "repeats": (
        "income",
        lambda t: t.assign(income=np.resize(t.income[:60], len(t))),
        "values repeat more: ",
    ),
}


@pytest.fixture(scope="module")
def clean():
    table = dated(days=26, rows=400).astype({"age": float})
    return table[~on(table, "2026-01-30")], table[on(table, "2026-01-30")]


@pytest.mark.parametrize("kind", FAULTS)
def test_every_command_names_a_fault_in_the_same_words(clean, kind):
    (column, spoil, words), (before, today) = FAULTS[kind], clean
    after = spoil(today)
    compared = gl.compare(before, after, rng=0).column_changes
    (incident,) = gl.history(before, "time").update(after).incidents
    alarm = gl.Monitor(before, rng=0).update(after).alarms[0]
    for finding in (
        next(change for change in compared if change.column == column).findings[0],
        incident.faults[column],
        alarm.faults[column],
    ):
        assert (finding.kind, finding.segment) == (kind, None)
        assert finding.summary.startswith(words)
    assert incident.changes[column] == incident.faults[column].summary


@pytest.mark.parametrize("column", ["income", "plan", "token"])
def test_a_renamed_column_is_named_as_that(clean, column):
    before, today = (part.assign(token=[f"t-{k:06x}" for k in part.index]) for part in clean)
    after = today.rename(columns={column: "other"})
    found = gl.compare(before, after, rng=0)
    assert [(one.summary, one.fails) for one in found.problems] == [
        (f"Column {column!r} was renamed to 'other'.", True)
    ]
    assert (found.removed_columns, found.added_columns) == ([column], ["other"])
    (incident,) = gl.history(before, "time").update(after).incidents
    assert incident.changes == {column: "renamed to other", "other": f"renamed from {column}"}


def test_a_column_that_takes_the_place_of_another_is_no_rename(clean):
    before, today = clean
    after = today.drop(columns="income").assign(other=today.spend)
    summaries = [one.summary for one in gl.compare(before, after, rng=0).problems]
    assert summaries == ["1 column was removed: 'income'.", "1 column was added: 'other'."]
    (incident,) = gl.history(before, "time").update(after).incidents
    assert incident.changes == {"income": "the column is gone", "other": "the column is new"}


@pytest.mark.parametrize("at_once", [False, True])
def test_dates_whose_spelling_changed_are_named(clean, at_once):
    before, after = (
        part.assign(sent=(part.time - pd.to_timedelta(part.index % 3, "D")).dt.strftime(form))
        for part, form in zip(clean, ["%Y-%m-%d", "%-m/%-d/%y"], strict=True)
    )
    words = "dates are spelt N/N/YY in place of YYYY-MM-DD"
    assert f"The spelling of 'sent' changed: {words}." in gl.compare(before, after, rng=0).notices
    found = gl.history(pd.concat([before, after]) if at_once else before, "time").update(after)
    assert [one.changes for one in found.incidents] == [{"sent": words}]


def test_a_factor_is_found_in_a_column_that_is_mostly_zero():
    rng = np.random.default_rng(0)
    old, new = rng.lognormal(3, 1, (2, 3000)).round(2) * (rng.random((2, 3000)) < 0.08)
    (change,) = gl.compare({"refund": old}, {"refund": new * 100}, rng=0).column_changes
    assert change.findings[0].details["factor"] == pytest.approx(100, rel=0.25)
    assert " (without zeros, median " in change.summary


def test_a_factor_is_found_in_a_column_that_is_centred_on_zero():
    old, new = np.random.default_rng(0).normal(size=(2, 2000))
    (change,) = gl.compare({"x": old}, {"x": new * 1000}, rng=0).column_changes
    assert change.summary.startswith("multiplied by about 1000 (middle 80% from -1")


@pytest.mark.parametrize("name", ["store_id", "flight", "zip", "invoice_no"])
def test_an_identifier_is_never_described_as_a_quantity(name):
    rng = np.random.default_rng(0)
    before, after = (
        customers(rng, 2000).assign(
            **{name: rng.integers(low, 31_000, 60)[rng.integers(60, size=2000)]}
        )
        for low in (300, 20_000)
    )
    found = gl.compare(before, after, rng=0, ordered=False)
    (change,) = found.column_changes
    assert {one.kind for one in change.findings} <= {"share", "new", "gone", "prefix"}
    assert not {"≥", "<"} & set(found.segment.rule if found.segment else "")
    assert gl.compare(
        *(t.rename(columns={name: "cost"}) for t in (before, after)), rng=0, ordered=False
    ).segment.rule.startswith(("cost <", "cost ≥"))
