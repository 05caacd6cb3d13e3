"""A flag that chooses a table must be used by some source."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import gramless as gl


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
