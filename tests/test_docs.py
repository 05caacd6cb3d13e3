"""The commands in the docs. Their Python examples run as doctests."""

import inspect
import json
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support import shared

import gramless as gl
from gramless import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The README's commands are among the quick tests, and those of the other pages among the slow ones.
EXAMPLES = [
    pytest.param(
        block, id=block.splitlines()[0][2:], marks=() if page.parent == ROOT else pytest.mark.slow
    )
    for page in PAGES
    for block in re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


def run(*arguments, cwd=None):
    command = [sys.executable, "-X", "utf8", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("block", EXAMPLES)
def test_commands_print_what_is_shown(block, tmp_path):
    for name in set(re.findall(r"(?<!-o )(?<![\w-])[\w-]+\.csv\S*", block)) - {"orders.csv"}:
        (tmp_path / name).symlink_to(shared(name))
    for example in block.split("$ gramless ")[1:]:
        command, *shown = example.splitlines()
        done = run("-m", "gramless", *shlex.split(command), cwd=tmp_path)
        assert done.returncode in (0, 1), done.stderr
        printed = iter(done.stdout.splitlines())
        for line in (line for line in shown if line.strip() != "…"):
            pattern = ".*".join(map(re.escape, line.split("…")))
            assert any(re.fullmatch(pattern, one) for one in printed), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles]


@pytest.mark.slow
def test_the_embeddings_example_finds_the_spam():
    done = run(ROOT / "examples" / "sms_embeddings.py", shared("sms_spam.csv"))
    assert done.returncode == 0, done.stderr
    assert "Week 2:\nNo change found" in done.stdout
    assert "Week 3:\nThe tables differ" in done.stdout
    assert done.stdout.count("\n  spam ") >= 4


def test_the_reference_has_every_public_name_with_its_true_arguments():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    names = [*gl.__all__, *(command.name for command in cli.app.registered_commands)]
    assert [name for name in names if not re.search(rf"`(gramless\.)?{name}\b", text)] == []
    for name, shown in re.findall(r"`(\w+)\((.+), …\)`", text):
        parameters = inspect.signature(getattr(gl, name)).parameters.values()
        assert ", ".join(str(p.replace(annotation=p.empty)) for p in parameters).startswith(shown)


@pytest.mark.slow
def test_the_recipes_for_a_pipeline_work(tmp_path):
    from gramless.cli import demo_shop

    text = (ROOT / "docs" / "pipelines.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```(?:toml|bash)\n(.*?)```", text, re.DOTALL)
    tables, cron, scheduler, pull_request, options = blocks
    demo_shop.write(tmp_path).write_text(tables)
    table = demo_shop.orders().to_pandas()
    table[table.ordered < "2026-01-19"].to_csv(tmp_path / "reference.csv", index=False)
    table[table.ordered > "2026-02-20"].to_csv(tmp_path / "built.csv", index=False)
    (tmp_path / "options.toml").write_text(options.replace("0.1", "0.03"))

    def script(lines, *arguments):
        command = (
            f'gramless() {{ "{sys.executable}" -m gramless "$@"; }}\nunset GITHUB_STEP_SUMMARY\n'
        )
        command = ["bash", "-ec", command + lines, "recipe", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout

    code, printed = script(pull_request)
    assert (code, "## The tables differ" in printed) == (1, True)
    assert script(scheduler, "2026-03-20 00:00:00+00:00") == (0, "")
    assert json.loads((tmp_path / "tonight.json").read_text())["alarm"] is False
    code, printed = script(cron)
    assert (code, "[2026-03-23-amount]" in printed) == (1, True)


def test_type_checkers_see_the_very_names_that_load_on_first_use():
    source = Path(gl.__file__).read_text(encoding="utf-8")
    for_checkers = textwrap.dedent(source.split("if TYPE_CHECKING:\n")[1].split("\n\n")[0])
    exec(for_checkers, {}, seen := {})
    eager = {"ConvergenceWarning", "InputError", "NotCharacteristicWarning"}
    assert seen == {name: getattr(gl, name) for name in set(gl.__all__) - eager}
