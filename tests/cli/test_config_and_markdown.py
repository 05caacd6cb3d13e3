import json
import re
from pathlib import Path

import pandas as pd
import pytest
import typer
from markdown_it import MarkdownIt
from support import dated, on

from gramless import cli
from gramless.common import config


def test_the_file_has_a_key_for_every_flag():
    commands = typer.main.get_command(cli.app).commands
    for name, keys in config.KEYS.items():
        flags = {one.opts[0] for one in commands[name].params if one.opts[0].startswith("--")}
        assert {"--" + key.replace("_", "-") for key in keys} ^ flags == {
            "--config",
            "--tolerances",
        }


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
    table = dated(days=30)
    table.loc[on(table, "2026-01-28", "2026-01-29"), "age"] = None
    table.to_csv("t.csv", index=False)
    Path("g.toml").write_text(
        '[history]\ntime = "time"\nalarm-rate = 0.01\nexpect = [2026-01-28]\nreport = "h.md"'
    )
    assert run("history", "t.csv", "--config", "g.toml")[0] == 1
    assert "| 2026-01-29 | age: missing 100% (usually 0%" in Path("h.md").read_text()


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
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "<td>&lt;b&gt;a|b&lt;/b&gt; [x](y) *z* `c` @\u2060team #\u206012 http:\u2060//" in html
