import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from support import customers

import gramless as gl

COMMAND = [sys.executable, "-m", "gramless", "monitor", "before.csv"]


@pytest.fixture
def lines(run):
    """Those of stream.csv, in which ages rise from row 301, and a new plan comes at row 801."""
    table = customers(np.random.default_rng(4), 1000)
    table.loc[300:, "age"] += 25
    table.loc[800:, "plan"] = "trial,\nfree"
    table.to_csv("stream.csv", index=False)
    return Path("stream.csv").read_text().splitlines(keepends=True)


def events(out, kind):
    found = map(json.loads, out.splitlines())
    return [event for event in found if event.pop("event") == kind]


def expected():
    alarms = gl.Monitor("before.csv", rng=0).update("stream.csv").alarms
    assert [alarm.columns for alarm in alarms] == [["age"], ["plan"]]
    each = (alarm.to_dict() for alarm in alarms)  # The command gives faults as events of their own.
    return [{key: value for key, value in one.items() if key != "faults"} for one in each]


def test_exit_codes_and_text(run, lines):
    assert run("monitor", "before.csv", "same.csv") == (0, "No alarm in 400 rows.\n", "")
    code, out, _ = run("monitor", "before.csv", "stream.csv")
    assert (code, out[:15], out.splitlines()[-1]) == (
        1,
        "Alarm at row 30",
        "2 alarms in 1,000 rows.",
    )
    assert "Changed: 'age'." in out


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda t, name: t.to_csv(name, index=False)),
        ("a.csv.gz", lambda t, name: t.iloc[:, ::-1].rename(columns=str.upper).to_csv(name)),
        (
            "a.csv",
            lambda t, name: Path(name).write_text("Title\n\n" + t.to_csv(sep=";", decimal=",")),
        ),
        ("a.jsonl", lambda t, name: t.to_json(name, orient="records", lines=True)),
        ("a.json", lambda t, name: t.to_json(name, orient="records", indent=1)),
        ("a.parquet", lambda t, name: t.to_parquet(name)),
    ],
)
def test_every_format_gives_the_librarys_alarms(run, lines, name, write):
    write(pd.read_csv("stream.csv"), name)
    arguments = "monitor", "before.csv", name, "--json", "--state", "state"
    assert events(run(*arguments)[1], "alarm") == expected()
    assert events(run(*arguments)[1], "end") == [
        {"alarm": False, "alarms": 0, "malformed": 0, "rows": 1000}
    ]


def test_a_growing_file_is_taken_up_where_it_stopped(run, lines):
    text, alarms = "".join(lines), []
    inside_quotes = text.index("free")
    for length in len(lines[0]), 3000, 3000, 3001, 9500, inside_quotes, len(text):
        Path("growing.csv").write_text(text[:length])
        code, out, _ = run("monitor", "before.csv", "growing.csv", "--state", "state", "--json")
        assert code < 2
        alarms += events(out, "alarm")
    assert (alarms, gl.Monitor.load("state").rows) == (expected(), 1000)


def test_a_new_file_each_day_carries_on(run, lines):
    alarms = []
    for part in lines[1:200], lines[200:305], lines[305:]:
        Path("today.csv").write_text("".join([lines[0], *part]))
        alarms += events(
            run("monitor", "before.csv", "today.csv", "--state", "s", "--json")[1], "alarm"
        )
    assert alarms == expected()


def test_malformed_lines_are_named_and_spoil_nothing_else(run, lines):
    bad = {
        5: b"1,2\n",
        9: b'31,"100,3,basic,True\n',
        20: b"31,1,3,caf\xe9,True\n",
        21: b"1," * 9 + b"\n",
    }
    written = [line.encode() for line in lines[:290]]
    for number, line in bad.items():
        written.insert(number - 1, line)
    Path("bad.csv").write_bytes(b"".join(written))
    code, out, err = run("monitor", "before.csv", "bad.csv", "--json")
    assert (code, [event["line"] for event in events(out, "malformed")]) == (2, list(bad))
    assert events(out, "end")[0]["rows"] == 289
    assert "Line 5 is skipped: it has 2 field(s), and the header has 5." in err


def test_malformed_json_lines(run):
    good = pd.read_csv("same.csv").to_json(orient="records", lines=True).splitlines()
    Path("a.jsonl").write_text(
        "\n".join([*good[:3], "{oops", "[1]", "{}", '{"age": [1, 2]}', *good[3:]])
    )
    out = run("monitor", "before.csv", "a.jsonl", "--json")[1]
    assert [event["line"] for event in events(out, "malformed")] == [4, 5, 6, 7]
    assert events(out, "end")[0]["rows"] == 400


def test_a_pipe_is_answered_row_by_row_and_a_kill_loses_nothing(run, lines):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "--state", "state", "--json"], **pipes) as process:
        process.stdin.write(lines[0])
        for count in 1, 2, 3:
            process.stdin.write(lines[count])
            process.stdin.flush()
            assert json.loads(process.stdout.readline()) == {"event": "saved", "rows": count}
        process.kill()
    rest = "".join([lines[0], *lines[4:]])
    done = subprocess.run(
        [*COMMAND, "-", "--state", "state", "--json"], input=rest, capture_output=True, text=True
    )
    assert (done.returncode, events(done.stdout, "alarm")) == (1, expected())


def test_kills_at_any_moment_leave_the_alarms_of_an_unbroken_run(run):
    rng = np.random.default_rng(0)
    table = customers(rng, 90_000)
    table["age"] += 15 * (np.arange(len(table)) // 9000 % 2)
    table.to_csv("long.csv", index=False)
    unbroken = events(run("monitor", "before.csv", "long.csv", "--json")[1], "alarm")
    printed = ""
    for pause in rng.uniform(0, 0.1, 4):
        command = [*COMMAND, "long.csv", "--state", "state", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            printed += process.stdout.readline() + process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(pause)
            process.send_signal(signal.SIGKILL)
            printed += process.stdout.read()
        assert gl.Monitor.load("state").rows >= max(
            e["rows"] for e in [{"rows": 0}, *events(printed, "saved")]
        )
    printed += run("monitor", "before.csv", "long.csv", "--state", "state", "--json")[1]
    assert len(unbroken) >= 9
    assert list({alarm["row"]: alarm for alarm in events(printed, "alarm")}.values()) == unbroken


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["older.csv", "same.csv", "--state", "state"], "another reference"),
        (["before.csv", "same.csv", "--state", "state", "--alpha", "0.1"], "another --alpha"),
        (["before.csv", "same.csv", "--state", "state", "--exclude", "age"], "another --exclude"),
        (["before.csv", "same.csv", "--state", "older.csv"], "not the state of a monitor"),
        (["before.csv", "same.csv", "--state", "no/state"], "a folder that exists"),
        (["before.csv", "same.csv", "--state", "held"], "Another run"),
        (["before.csv", "absent.csv"], "absent.csv can't be read"),
        (["before.csv", "other.csv"], "no header that names 'age'"),
        (["before.csv", "fewer.csv"], "lacks column(s): 'active'"),
    ],
)
def test_trouble_exits_with_2_and_changes_no_file(run, arguments, message):
    Path("other.csv").write_text("a,b\n1,2\n")
    Path("fewer.csv").write_text("age,income,spend,plan\n")
    run("monitor", "before.csv", "same.csv", "--state", "state")
    files = {name: Path(name).read_bytes() for name in ("state", "older.csv")}
    with FileLock("held.lock"):
        code, _, err = run("monitor", *arguments)
    assert code == 2
    assert message in err
    assert files == {name: Path(name).read_bytes() for name in files}


def test_a_blank_line_is_a_missing_value_if_there_is_one_column(run):
    values = np.random.default_rng(0).integers(5, size=900)
    Path("one.csv").write_text("".join(["x\n", *(f"{v or ''}\n" for v in values)]))
    assert run("monitor", "one.csv", "one.csv")[:2] == (0, "No alarm in 900 rows.\n")


def test_a_repeated_header_is_no_row_and_a_stray_word_gets_one_notice(run, lines):
    Path("a.csv").write_text("".join([*lines[:5], lines[0], *["old,1,1,basic,True\n"] * 2]))
    code, out, err = run("monitor", "before.csv", "a.csv")
    assert (code, out, err.count("\n")) == (0, "No alarm in 6 rows.\n", 1)
    assert "Line 7 has 'old' in column 'age'" in err


@pytest.mark.parametrize(
    ("header", "row"),
    [("n,size; cm", "{0},{0}"), ("n;said;remark", "{0};x"), ("n,said", '{0},"say \\"hi\\" ok"')],
)
def test_a_stream_is_read_as_its_reference_is(run, header, row):
    rows = [row.format(k) for k in np.random.default_rng(0).integers(9, size=200)]
    Path("t.csv").write_text("\n".join([header, *rows, ""]))
    assert run("monitor", "t.csv", "t.csv")[:2] == (0, "No alarm in 200 rows.\n")


@pytest.fixture(params=["--sheet", "--table", "--query"])
def months(request, run):
    """Runs a monitor with a state on two of the months Jan, Feb and Mar, which share one file."""
    tables = {"Jan": "before.csv", "Feb": "same.csv", "Mar": "older.csv"}
    path = "w.xlsx" if request.param == "--sheet" else "w.db"
    with pd.ExcelWriter("w.xlsx") as book, closing(sqlite3.connect("w.db")) as link:
        for name, file in tables.items():
            pd.read_csv(file)[:150].to_excel(book, sheet_name=name, index=False)
            pd.read_csv(file)[:150].to_sql(name, link, index=False)

    def watch(*names):
        start = "SELECT * FROM " if request.param == "--query" else ""
        flags = [f"{request.param}={start}{name}" for name in names]
        return run("monitor", path, path, *flags, "--state", "state")

    return watch


def test_a_state_tells_apart_the_tables_of_one_file(months):
    assert "150 rows" in months("Jan", "Feb")[1]
    assert "watched already" in months("Jan", "Feb")[2]
    assert "watched already" not in months("Jan", "Mar")[2]
    assert gl.Monitor.load("state").rows == 300
    assert "another reference" in months("Feb", "Mar")[2]


@pytest.mark.parametrize("months", ["--sheet"], indirect=True)
def test_the_digest_of_a_workbook_in_version_1_stands_for_its_default_sheet(months):
    months("Jan", "Feb")
    monitor, old = gl.Monitor.load("state"), sha256(Path("w.xlsx").read_bytes()).hexdigest()
    monitor._state.bookmarks["origin"]["reference"] = old
    monitor._state.bookmarks["stream"] = 0, old
    monitor.save("state")
    assert "watched already" in months("Jan", "1")[2]
    assert "another reference" in months("Feb", "Mar")[2]
    months("Jan", "Mar")
    assert gl.Monitor.load("state").rows == 300
