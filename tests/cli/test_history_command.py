import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from support import dated, on

import gramless as gl
from gramless.common import atomic

DAY = "2026-02-02"


@pytest.fixture
def table(run):
    found = dated(days=31, rows=100)
    found.loc[on(found, DAY), "age"] += 30
    found.to_csv("all rows.csv", index=False)
    found[found.time < "2026-02-01"].to_csv("january.csv", index=False)
    for day in "2026-02-01", DAY, "2026-02-03":
        found[on(found, day)].to_csv(f"{day}.csv", index=False)
    return found


def test_an_incident_is_printed_with_a_command_that_works(run, table):
    code, out, err = run("history", "all rows.csv", "--time", "time", "--report", "h.html")
    assert (code, out.splitlines()[0], err) == (
        0,
        "1 incident in 10 days, none still open.",
        "gramless: The report is in h.html.\n",
    )
    assert out.splitlines()[1].startswith(f"  {DAY}  age: ")
    code, out, _ = run(*shlex.split(out.splitlines()[-1])[1:], "--json")
    found = json.loads(out)
    assert (code, found["changed_columns"], found["rows"]) == (
        1,
        ["age"],
        {"before": 100, "after": 100},
    )
    assert on(table, DAY)[found["typical_rows"]["after"]].all()


def test_json_is_the_librarys_result(run, table):
    found = json.loads(run("history", "all rows.csv", "--time", "time", "--json")[1])
    assert found == gl.history("all rows.csv", "time").to_dict()
    assert (found["alarm"], found["incidents"][0]["start"]) == (False, f"{DAY}T00:00:00")


def test_a_nightly_job_exits_with_1_while_an_incident_is_open(run, table):
    assert run("history", "january.csv", "--time", "time", "--state", "s")[0] == 0
    nights = [
        run("history", f"{day}.csv", "--state", "s")
        for day in ("2026-02-01", DAY, DAY, "2026-02-03")
    ]
    assert [(code, out.splitlines()[0]) for code, out, _ in nights] == [
        (0, "2026-02-01 is ordinary."),
        (1, "1 incident is open."),
        (1, "1 incident is open."),
        (0, "2026-02-03 is ordinary."),
    ]
    assert [out.splitlines()[2] for _, out, _ in nights[1:]] == ["New", "Still open", "Resolved"]
    command = shlex.split(next(line for line in nights[1][1].splitlines() if "compare" in line))
    assert command[2:4] == ["january.csv", f"{DAY}.csv"]
    assert run(*command[1:])[0] == 1
    assert run("history", "--state", "s", "--expect", DAY)[0] == 0
    assert gl.History.load("s").incidents == []


def test_a_run_that_dies_leaves_its_alarm_to_the_next(run, table, monkeypatch):
    run("history", "january.csv", "--time", "time", "--state", "s")
    run("history", "2026-02-01.csv", "--state", "s")
    before = Path("s").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(atomic.os, "fsync", lambda _: 1 / 0)
        assert run("history", f"{DAY}.csv", "--state", "s")[0] == 2
    assert Path("s").read_bytes() == before
    assert run("history", f"{DAY}.csv", "--state", "s")[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("2026-02-01.csv --state s --every week", "was started with --every day"),
        ("2026-02-01.csv --state s --categorical age", "was started without --categorical"),
        ("2026-02-01.csv --state s --alarm-rate 2", "--alarm-rate must"),
        ("empty.csv --time time", "empty.csv has no rows"),
        ("2026-02-01.csv --state january.csv", "is not the state of a history"),
        ("january.csv --state january.csv", "would overwrite"),
        ("january.csv", "Name the column of times with --time"),
        ("--state other", "Give a table"),
    ],
)
def test_trouble_is_one_line_and_leaves_the_state_alone(run, table, arguments, message):
    run("history", "january.csv", "--time", "time", "--state", "s")
    table[:0].to_csv("empty.csv", index=False)
    before = Path("s").read_bytes()
    code, out, err = run("history", *arguments.split())
    assert (code, out, message in err, err.count("\n")) == (2, "", True, 1), err
    assert Path("s").read_bytes() == before


def test_two_runs_cannot_share_a_state(run, table):
    with FileLock("s.lock"):
        code, _, err = run("history", "january.csv", "--time", "time", "--state", "s")
    assert (code, "Another run" in err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--time time --during 2026-01", "Give --during twice"),
        ("--time time --during 2026-01 --during 2027-01", "no rows during 2027-01"),
        ("--time time --during 2026-01 --during soon", "--during needs a date"),
        ("same.csv --time time", "only serve --during"),
    ],
)
def test_compare_refuses_ranges_that_it_cannot_use(run, table, arguments, message):
    code, _, err = run("compare", "january.csv", *arguments.split())
    assert (code, message in err) == (2, True), err


def test_compare_and_monitor_point_here_when_rows_are_in_time_order(run):
    walk = pd.DataFrame({"level": np.random.default_rng(0).normal(size=4000).cumsum()})
    walk[:2000].to_csv("old.csv", index=False)
    walk[2000:4000].to_csv("new.csv", index=False)
    for command, expected in ("compare", 0), ("monitor", 2):
        code, _, err = run(command, "old.csv", "new.csv")
        assert (code, "use gramless history" in err) == (expected, True)
        assert run(command, "old.csv", "new.csv", "--independent")[0] == 1
