import json
import subprocess
import sys

import pandas as pd
import pytest
from support import shared

import gramless as gl
from gramless.engine.backends import check_backend


def test_exit_codes_and_text(run):
    code, out, err = run("compare", "before.csv", "same.csv")
    assert (code, out.split(" (")[0], err) == (0, "No change found", "")
    code, out, _ = run("compare", "before.csv", "older.csv")
    assert code == 1
    assert "Changed columns (1 of 5)  p      rows told apart   what changed\n  age " in out
    assert run("compare", "before.csv", "older.csv", "--tolerance", 0.5)[0] == 0
    assert run("compare", "before.csv", "older.csv", "--exclude", "age,plan")[0] == 0


def test_json_is_the_librarys_result_and_the_seed_is_fixed(run):
    printed = json.loads(run("compare", "before.csv", "older.csv", "--json")[1])
    assert printed == json.loads(json.dumps(gl.compare("before.csv", "older.csv", rng=0).to_dict()))
    assert (printed["reject"], printed["changed_columns"]) == (True, ["age"])
    assert (
        json.loads(run("compare", "before.csv", "older.csv", "--json", "--seed", 1)[1]) != printed
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["before.csv", "absent\x1b.csv"], "absent\\x1b.csv can't be read"),
        (["before.csv"], "two files, or one file and --by"),
        (["before.csv", "same.csv", "--alpha", "2"], "between 0 and 1"),
        (["before.csv", "same.csv", "--encoding", "klingon"], "--encoding"),
        (["before.csv", "same.csv", "--report", "same.csv"], "would overwrite"),
        (["before.csv", "same.csv", "--report", "older.csv"], "would overwrite"),
        (["before.csv", "same.csv", "--report", "no/page.html"], "folder that exists"),
        (["before.csv", "--by", "income"], "2 to 50 different values"),
        (["before.csv", "--by", "pln"], "Did you mean 'plan'"),
    ],
)
def test_trouble_is_one_line_and_exit_code_2(run, arguments, message):
    code, out, err = run("compare", *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_fault_is_never_taken_for_a_difference(run, monkeypatch):
    monkeypatch.setattr("gramless.resampling.evidence.pvalue", lambda _: 1 / 0)
    assert run("compare", "before.csv", "same.csv")[0] == 2


@pytest.mark.parametrize("names", [["before", "older"], ["before", "same", "older"]])
def test_groups_of_one_file(run, tmp_path, names):
    table = pd.concat(pd.read_csv(f"{name}.csv").assign(batch=name) for name in names)
    table.to_csv("all.csv", index=False)
    code, out, _ = run("compare", "all.csv", "--by", "batch", "--json", "--report", "page.html")
    printed = json.loads(out)
    assert (code, printed["group"], printed["changed_columns"][0]) == (1, "older", "age")
    assert list(printed["groups"]) == (["older", *names[:2]] if len(names) > 2 else ["older"])
    assert set(table.batch.iloc[printed["typical_rows"]["after"]]) == {"older"}
    assert "batch = older" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_red_and_white_wine_differ(run):
    wines = shared("winequality-red.csv"), shared("winequality-white.csv")
    code, out, err = run("compare", *wines, "--json")
    assert code == 1
    assert json.loads(out)["changed_columns"][:2] == ["total sulfur dioxide", "chlorides"]
    assert "Neighbouring rows" in err


def test_demo(run):
    code, out, _ = run("demo")
    assert (code, "blood pressure" in out) == (0, True)
    assert "1 incident is open, in 1 of 3 tables" in out


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gramless", "compare", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "llvmlite", "duckdb", "matplotlib", "sklearn"}


def test_a_closed_pipe_changes_neither_the_exit_code_nor_the_report(run, tmp_path):
    arguments = "compare", "before.csv", "same.csv", "--report", "page.html"
    with subprocess.Popen(
        [sys.executable, "-m", "gramless", *arguments], stdout=subprocess.PIPE
    ) as child:
        child.stdout.close()
    assert child.returncode == 0
    assert (tmp_path / "page.html").exists()


def test_the_backend_holds_for_the_command_and_no_longer(run, monkeypatch):
    monkeypatch.delenv("GRAMLESS_BACKEND", raising=False)
    monkeypatch.setattr("gramless.engine.cpu.backend.CompiledBackend", None)
    assert run("compare", "before.csv", "older.csv", "--backend", "numpy")[0] == 1
    assert check_backend("auto") == "auto"


@pytest.mark.parametrize(
    "command",
    [
        "compare before.csv same.csv",
        "depend before.csv",
        "fit before.csv --target age",
        "predict some.model before.csv",
        "embed before.csv",
    ],
)
def test_a_backend_that_cant_run_is_trouble(run, command, monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setattr("gramless.engine.backends._lack_of_a_gpu", lambda: "There is none.")
    for name, message in ("triton", "needs an NVIDIA GPU"), ("cuda", "must be one of auto"):
        code, out, err = run(*command.split(), "--backend", name)
        assert (code, out) == (2, "")
        assert message in err
