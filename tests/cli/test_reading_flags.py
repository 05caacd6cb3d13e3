"""The options for reading, as flags and as keyword arguments."""

import inspect
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import gramless as gl
from gramless.sources.options import OPTIONS


@pytest.mark.parametrize("flag", ["--sheet", "--table", "--query"])
@pytest.mark.parametrize(
    "command",
    [
        "compare before.csv same.csv",
        "compare before.csv --by plan",
        "monitor before.csv same.csv",
        "monitor before.csv -",
        "depend before.csv",
        "cause before.csv age income",
        "fit before.csv --target age",
        "embed *.csv",
    ],
)
def test_a_choice_that_no_source_uses_is_refused(run, command, flag):
    code, out, error = run(*command.split(), flag, "x")
    assert (code, out) == (2, "")
    assert f"error: {flag} is for a " in error


def test_one_source_of_two_is_enough(run):
    Path("books").mkdir()
    pd.read_csv("same.csv").to_excel("books/w.xlsx", sheet_name="x", index=False)
    with closing(sqlite3.connect("w.db")) as link:
        pd.read_csv("same.csv").to_sql("x", link, index=False)
    for command in "compare", "monitor":
        assert run(command, "before.csv", "w.db", "--table", "x")[0] == 0
        assert run(command, "books", "before.csv", "--sheet", "x")[0] == 0
        assert run(command, "books", "w.db", "--sheet", "x", "--table", "x")[0] == 0
        assert run(command, "before.csv", "w.db", "--sheet", "x")[0] == 2


def test_python_refuses_such_arguments_too():
    rows = {"x": range(50)}
    for call in gl.dependence, gl.Monitor, lambda data, **how: gl.compare(data, data, **how):
        with pytest.raises(gl.InputError, match="`table_name` is for a database"):
            call(rows, table_name="x")


@pytest.mark.parametrize(
    "function", [gl.compare, gl.history, gl.History.update, gl.dependence, gl.Monitor]
)
def test_help_shows_and_explains_every_option(function):
    entries = re.findall(r"^(\w[\w, ]*) : ", inspect.getdoc(function), re.MULTILINE)
    assert set(OPTIONS) <= set(", ".join(entries).split(", "))
    assert set(OPTIONS) <= set(inspect.signature(function).parameters)


@pytest.mark.parametrize("name", ["encodng", "alone"])
def test_an_unknown_keyword_is_a_type_error(name):
    rows = {"x": range(50)}
    for call in gl.history, gl.dependence, gl.Monitor, partial(gl.compare, rows):
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'"):
            call(rows, **{name: "x"})


def test_the_flags_are_built_without_heavy_imports():
    code = "import sys, gramless.cli; print({'numpy', 'pyarrow', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
