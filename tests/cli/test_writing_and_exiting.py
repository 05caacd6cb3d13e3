"""Output reaches its place whole, and exit code 1 only ever means a difference."""

import csv
import io
import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

from gramless import cli

COMMAND = [sys.executable, "-m", "gramless"]
KEPT = ["10:00:00.250+02:00", "NA", "two\nlines", "two\r\nlines", " 007 ", "1.50", "東京", "ＡＢ"]


@pytest.fixture
def model(run):
    """It has also written kept.csv, whose column "note" holds `KEPT`."""
    table = pd.read_csv("before.csv")[["age", "income"]]
    table[:40].to_csv("small.csv", index=False)
    table[: len(KEPT)].assign(note=KEPT).to_csv("kept.csv", index=False, lineterminator="\r\n")
    assert run("fit", "small.csv", "--target", "age", "-o", "model")[0] == 0
    return "model"


def notes(text):
    return [row["note"] for row in csv.DictReader(io.StringIO(text, newline=""))]


@pytest.mark.parametrize("arguments", [["before.csv", "same.csv", "--report", "r.html"], ["--no"]])
def test_a_broken_or_full_stream_is_never_a_difference(run, arguments, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reading, writing = os.pipe()
    os.close(reading)
    with Path("/dev/full").open("w") as full:
        streams = [(writing, writing), (subprocess.DEVNULL, full), (full, subprocess.DEVNULL)]
        command = [*COMMAND, "compare", *arguments]
        codes = [subprocess.call(command, stdout=out, stderr=err) for out, err in streams]
    os.close(writing)
    assert codes == ([2, 2, 2] if arguments == ["--no"] else [0, 0, 2])


def test_a_file_keeps_its_mode_and_links_and_pipes_are_written_through(run, model):
    Path("private.csv").touch(0o600)
    Path("link.csv").symlink_to("private.csv")
    assert run("predict", model, "kept.csv", "-o", "link.csv")[0] == 0
    assert Path("link.csv").is_symlink()
    assert stat.S_IMODE(Path("private.csv").stat().st_mode) == 0o600
    os.mkfifo("pipe")
    read = []
    (reader := threading.Thread(target=lambda: read.append(Path("pipe").read_text()))).start()
    assert run("predict", model, "kept.csv", "-o", "pipe")[0] == 0
    reader.join()
    assert read == [Path("private.csv").read_text()] != [""]


def test_kept_cells_are_copied_as_they_were_and_in_utf_8(run, model):
    predict = "predict", model, "kept.csv", "--keep", "note"
    assert json.loads(run(*predict, "--json")[1])["columns"]["note"] == KEPT
    run(*predict, "-o", "out.csv")
    assert notes(Path("out.csv").read_bytes().decode()) == KEPT
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert notes(subprocess.check_output([*COMMAND, *predict], env=narrow).decode()) == KEPT


def test_a_glob_reaches_gramless_whole_on_windows(run, monkeypatch):
    asked = {}
    monkeypatch.setattr(cli, "app", lambda **options: sys.exit(asked.update(options)))
    run("compare", "*.csv", "same.csv")
    assert asked["windows_expand_args"] is False


def test_a_monitor_of_an_endless_stream_stops_when_its_reader_does(run):
    source = "(head -1 older.csv; while tail -n +2 older.csv; do :; done)"
    pipeline = f"{source} | {' '.join(COMMAND)} monitor before.csv | head -1"
    assert subprocess.check_output(pipeline, shell=True, timeout=120).startswith(b"Alarm at row")


def test_errors_name_flags_and_leave_users_text_alone(run):
    assert "error: --alpha must" in run("compare", "before.csv", "same.csv", "--alpha", 2)[2]
    assert "--exclude names '`skip`'" in run("depend", "before.csv", "--exclude", "`skip`")[2]
