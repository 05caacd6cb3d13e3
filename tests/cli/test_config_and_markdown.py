import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import pandas as pd
import pytest
import typer
from markdown_it import MarkdownIt
from support import dated, on
from typer.testing import CliRunner

from gramless import InputError, cli
from gramless.cli import config, options

COMMANDS = typer.main.get_command(cli.app).commands
VALUES = {
    "'x'": "include exclude categorical given time na decimal date-order encoding table query sheet"
    " timezone scheduler report target prediction metric groups by backend allow every state",
    "['x', 'y']": "include exclude categorical given time na decimal date-order encoding table"
    " query sheet skip during allow expect",
    "2": "skip sheet seed alpha tolerance max-loss alarm-rate",
    "0.5": "alpha tolerance max-loss alarm-rate",
    "true": "json strict exact ordered why independent show-rows",
    "2026-01-28": "expect",
}


@pytest.mark.parametrize("value", VALUES)
def test_each_key_takes_its_own_types_and_no_other(value, tmp_path):
    path, taken = tmp_path / "g.toml", set()
    for key in set(" ".join(VALUES.values()).split()):
        path.write_text(f"{key} = {value}")
        with suppress(InputError):
            config.ConfigFile(path, COMMANDS)
            taken.add(key)
    also = {"during", "expect"} if value == "'x'" else set()  # One value stands for a list of one.
    assert taken == set(VALUES[value].split()) | also


def test_a_new_flag_is_a_key_too(tmp_path):
    app = typer.Typer()

    @app.command()
    def check(
        wait: Annotated[float, typer.Option("--most-seconds")] = 1.0, config: options.Config = None
    ):
        print(wait)

    app.command("other")(lambda: None)
    (tmp_path / "g.toml").write_text("most-seconds = 2.5")
    done = CliRunner().invoke(app, ["check", "--config", str(tmp_path / "g.toml")])
    assert done.output == "2.5\n"


def test_a_section_overrules_the_top_and_a_flag_overrules_both(run):
    Path("g.toml").write_text(
        'alpha = 0.1\njson = true\nevery = "week"\n[compare]\nalpha = 0.2\nexclude = "age"'
    )
    code, out, _ = run("compare", "before.csv", "older.csv", "--config", "g.toml")
    assert (json.loads(out)["alpha"], "age" in json.loads(out)["compared_columns"]) == (0.2, False)
    code, out, _ = run(
        "compare", "before.csv", "older.csv", "--config", "g.toml", "--exclude", "plan"
    )
    assert (code, json.loads(out)["changed_columns"]) == (1, ["age"])


def test_history_takes_the_file_and_writes_markdown(run):
    table = dated(days=25)
    table.loc[on(table, "2026-01-28"), "age"] += 20
    table.loc[on(table, "2026-01-29"), "age"] = None
    table.to_csv("t.csv", index=False)
    Path("g.toml").write_text(
        '[history]\ntime = "time"\nalarm-rate = 0.01\nexpect = [2026-01-28]\nreport = "h.md"'
    )
    assert run("history", "t.csv", "--config", "g.toml")[0] == 1
    assert (
        "| since 2026-01-29 | open | fault | age: missing 100% (usually 0%"
        in Path("h.md").read_text()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tolerence = 0.1", "Did you mean 'tolerance'"),
        ("[compare]\nevery = 'day'", "[compare] of g.toml has the unknown key 'every'"),
        ("[tolerances]\nagee = 0.1", "Did you mean 'age'"),
        ("[tolerances]\nage = 5", "must lie between 0 and 1"),
        ("strict = 'no'", "must be true or false"),
        ("alpha = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(run, text, message):
    Path("g.toml").write_text(text)
    code, out, err = run("compare", "before.csv", "same.csv", "--config", "g.toml")
    assert (code, out, message in err) == (2, "", True), err


def test_a_lost_column_fails_unless_allowed_and_an_added_one_only_if_strict(run):
    pd.read_csv("same.csv").drop(columns="age").to_csv("less.csv", index=False)
    Path("allow.toml").write_text('allow = ["schema"]')
    flags = [], ["--strict"], ["--allow", "schema,repeated-rows"], ["--config", "allow.toml"]
    assert [run("compare", "before.csv", "less.csv", *own)[0] for own in flags] == [1, 1, 0, 0]
    assert [run("compare", "less.csv", "before.csv", *own)[0] for own in flags] == [0, 1, 0, 0]
    code, _, err = run("compare", "before.csv", "less.csv", "--allow", "columns")
    assert (code, "--allow has 'columns', and the kinds are 'schema'" in err) == (2, True)


def test_a_flag_overrules_the_order_in_a_file(run):
    Path("ordered.toml").write_text("ordered = true")
    command = "compare", "before.csv", "same.csv"
    assert "Stretches" in run(*command, "--config", "ordered.toml")[2]
    assert "Stretches" not in run(*command, "--config", "ordered.toml", "--independent")[2]
    assert run(*command, "--ordered", "--independent")[0] == 2


def test_users_text_stays_text_in_markdown(run):
    name = "<b>a|b</b> [x](y) *z* `c` @team #12 http://example.org"
    for file in "before.csv", "older.csv":
        pd.read_csv(file).rename(columns={"age": name}).to_csv(file, index=False)
    for _ in range(2):
        assert run("compare", "before.csv", "older.csv", "--report", "out.md")[0] == 1
    html = MarkdownIt("commonmark").enable("table").render(Path("out.md").read_text("utf-8"))
    assert set(re.findall(r"<(\w+)", html)) <= {
        "h2",
        "h3",
        "ul",
        "li",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "<td>&lt;b&gt;a|b&lt;/b&gt; [x](y) *z* `c` @\u2060team #\u206012 http:\u2060//" in html
