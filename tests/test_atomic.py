"""Drafts of files are removed once their writer is dead, and never before."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gramless.common import atomic

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps abandoned drafts")
STALLED_WRITER = """
import pathlib, sys
from gramless.common import atomic

def parts():
    yield b"half"
    print(flush=True)
    sys.stdin.readline()
    yield b" and half"

atomic.write(pathlib.Path(sys.argv[1]), parts())
"""


@pytest.mark.parametrize("killed", [True, False])
def test_the_next_write_removes_a_draft_only_if_its_writer_was_killed(tmp_path, killed):
    (state := tmp_path / "state").write_text("old")
    (tmp_path / ".gramless-mine.tmp").touch()
    command = [sys.executable, "-c", STALLED_WRITER, state]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        if killed:
            writer.kill()
            writer.wait()
        assert len(list(tmp_path.iterdir())) == 3
        atomic.write(tmp_path / "other", b"")
        assert len(list(tmp_path.iterdir())) == (3 if killed else 4)
    assert state.read_text() == ("old" if killed else "half and half")
    assert {path.name for path in tmp_path.iterdir()} == {"state", "other", ".gramless-mine.tmp"}


def test_a_draft_that_is_removed_before_its_writer_locks_it_is_made_again(tmp_path, monkeypatch):
    flock = atomic.fcntl.flock

    def after_another_write(*arguments):
        monkeypatch.undo()
        atomic.write(tmp_path / "other", b"")
        flock(*arguments)

    monkeypatch.setattr(atomic.fcntl, "flock", after_another_write)
    atomic.write(tmp_path / "state", b"whole")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "state": "whole",
        "other": "",
    }


def test_writers_in_one_folder_do_not_disturb_each_other(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: atomic.write(tmp_path / str(k), b"%d" % k), range(100)))
    assert [path.read_text() == path.name for path in tmp_path.iterdir()] == [True] * 100
