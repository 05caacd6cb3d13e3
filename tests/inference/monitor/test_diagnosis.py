"""The faults of an alarm, which are named from the rows that follow it."""

import json

import numpy as np
import pytest
from support import customers

import gramless as gl


@pytest.fixture(scope="module")
def stream():
    rng = np.random.default_rng(0)
    reference, later = customers(rng, 2000), customers(rng, 900)
    later.loc[100:, "income"] *= 100
    later.loc[500:, "plan"] = later.plan[500:].str.upper()
    return reference, later


def kinds(alarms):
    return [{name: one.kind for name, one in alarm.faults.items()} for alarm in alarms]


def test_each_alarm_names_what_changed_since_the_one_before(stream):
    update = gl.Monitor(stream[0], rng=0).update(stream[1])
    assert kinds(update.alarms) == [{"income": "factor"}, {"plan": "case"}]
    assert kinds(update.diagnosed) == kinds(update.alarms)
    json.dumps(update.to_dict())


def test_neither_the_cuts_of_the_stream_nor_saving_changes_a_fault(stream, tmp_path):
    reference, later = stream
    monitor, diagnosed = gl.Monitor(reference, rng=0), []
    for start in range(0, len(later), 37):
        diagnosed += monitor.update(later[start : start + 37]).diagnosed
        monitor.save(tmp_path / "state")
        monitor = gl.Monitor.load(tmp_path / "state")
    expected = gl.Monitor(reference, rng=0).update(later).alarms
    for found in diagnosed, monitor.alarms:
        assert [one.to_dict() for one in found] == [one.to_dict() for one in expected]


def test_a_fault_waits_for_enough_rows_and_is_given_before_it_is_settled(stream):
    monitor = gl.Monitor(stream[0], rng=0)
    assert kinds(monitor.update(stream[1][:120]).alarms) == [{}]
    assert monitor.update(stream[1][120:220]).diagnosed == []
    assert kinds(monitor.alarms) == [{"income": "factor"}]


@pytest.mark.parametrize("rows", [220, 400])
def test_the_command_names_the_fault_after_its_alarm(stream, run, rows):
    stream[0].to_csv("reference.csv", index=False)
    stream[1][:rows].to_csv("later.csv", index=False)
    _, out, _ = run("monitor", "reference.csv", "later.csv", "--seed", 0, "--json")
    alarm, fault, end = map(json.loads, out.splitlines())
    assert (alarm["event"], end["alarms"], "faults" in alarm) == ("alarm", 1, False)
    assert fault.pop("summary").startswith("multiplied by about ")
    assert fault == {
        "event": "diagnosed",
        "row": alarm["row"],
        "column": "income",
        "kind": "factor",
    }
    text = run("monitor", "reference.csv", "later.csv", "--seed", 0)[1]
    assert f"Since the alarm at row {alarm['row']}, income: multiplied by about " in text
