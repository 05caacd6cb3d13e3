import json
from pathlib import Path

import pytest

import gramless as gl


def test_the_one_relation_is_printed(run):
    code, out, err = run("depend", "before.csv")
    assert (code, err) == (0, "")
    assert out.startswith("Dependence in 1 of 10 pairs (false discovery rate 5%).")
    assert "\n  income and spend  0." in out


def test_json_is_the_librarys_result_and_the_seed_is_fixed(run):
    printed = json.loads(run("depend", "before.csv", "--json", "--joint")[1])
    assert printed == gl.dependence("before.csv", rng=0, joint=True).to_dict()
    assert printed["joint"]["reject"]
    assert json.loads(run("depend", "before.csv", "--json", "--joint", "--seed", 1)[1]) != printed


def test_a_target_given_others(run):
    assert "depends on 1 of 4 columns" in run("depend", "before.csv", "--target", "spend")[1]
    code, out, err = run("depend", "before.csv", "--target", "spend", "--given", "income,age")
    assert (code, out.split(", given")[0]) == (0, "No dependence found")
    assert "approximate" in err


def test_columns_can_be_chosen(run):
    printed = json.loads(run("depend", "before.csv", "plan", "age,spend", "--json")[1])
    assert printed["columns"] == ["age", "spend", "plan"]


def test_the_report_is_written_but_never_over_the_table(run):
    table = Path("before.csv").read_bytes()
    assert run("depend", "before.csv", "--report", "out.html")[0] == 0
    assert "income and spend" in Path("out.html").read_text(encoding="utf-8")
    assert run("depend", "before.csv", "--report", "before.csv")[0] == 2
    assert Path("before.csv").read_bytes() == table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv"),
        (["before.csv", "--target", "incme"], "income"),
        (["before.csv", "age"], "it takes 2"),
        (["before.csv", "--target", "age", "--given", "age"], "so does --given"),
        (["before.csv", "--joint", "--given", "age"], "needs a --target"),
        (["before.csv", "--alpha", "2"], "alpha"),
    ],
)
def test_trouble_exits_with_2_and_names_its_cause(run, arguments, message):
    code, out, err = run("depend", *arguments)
    assert (code, out) == (2, "")
    assert message in err


def test_a_report_may_be_markdown(run):
    assert run("depend", "before.csv", "--report", "out.md")[0] == 0
    text = Path("out.md").read_text(encoding="utf-8")
    assert text.startswith("## Dependence in 1 of 10 pairs")
    assert "| income and spend | yes | 0." in text
