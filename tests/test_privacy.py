"""No report and no state holds an address, or a value or a word that few rows share."""

import base64
import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import dated

import gramless as gl
from gramless.common import privacy

NAMES = [f"Zed{a}{b}{c}" for a in "abcdefghij" for b in "klmnopqrst" for c in "uvwxyz"]
PRIVATE = re.compile(r"(?i)zed[a-j][k-t]|@corp")


def people(days, seed=0):
    """Each of 600 people has up to 8 rows, in a few runs. One address has many."""
    rng, table = np.random.default_rng(seed), dated(days, 150, seed)
    who = pd.Series(NAMES).sample(frac=1, random_state=seed).repeat(4).to_numpy()
    who = np.resize(who, len(table))[: 8 * len(NAMES)]
    table = table[: len(who)].assign(customer=who)
    email = (table.customer.str.lower() + "@corp.example").mask(table.age < 25, "help@corp.example")
    notes = [
        f"spoke to {name} about order {k}"
        for name, k in zip(who, rng.integers(999, size=len(who)), strict=True)
    ]
    return table.assign(email=email, note=notes)


def contents(path):
    """The text of a file, with that of the pictures in a page and of the members of an archive."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = [archive.read(name) for name in archive.namelist()]
        return "".join(
            contents(io.BytesIO(one)) if one.startswith(b"PK") else one.decode("latin-1")
            for one in members
        )
    text = Path(path).read_text(encoding="utf-8")
    pictures = re.findall(r"svg\+xml;base64,([\w+/=]+)", text)
    return re.sub(
        r"base64,[\w+/=\s]+", "", text + "".join(base64.b64decode(one).decode() for one in pictures)
    )


@pytest.fixture
def files(run):
    table = people(32)
    table.to_csv("days.csv", index=False)
    table[:1500].sample(frac=1, random_state=0).to_csv("old.csv", index=False)
    new = table[1500:2300].sample(frac=1, random_state=0)
    stray = new.income.astype(object).mask(np.arange(800) < 3, new.customer)
    new.assign(
        age=new.age + 9, income=stray, email=new.email.mask(new.active, "ann@corp.example")
    ).to_csv("new.csv", index=False)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "command",
    [
        "compare old.csv new.csv --independent --report out.html",
        "compare old.csv new.csv --independent --report out.md",
        "compare new.csv --by plan --report out.html",
        "depend old.csv --independent --report out.html",
        "history days.csv --time time --report out.html",
        "history days.csv --time time --state out",
        "monitor old.csv new.csv --state out",
    ],
)
def test_nothing_private_is_written(run, command):
    code, out, err = run(*command.split())
    assert code in (0, 1), err
    assert not PRIVATE.findall(out + contents(command.split()[-1]))
    assert "@corp" not in err


@pytest.mark.usefixtures("files")
def test_rows_are_shown_if_they_are_asked_for(run):
    run("compare", "old.csv", "new.csv", "--report", "out.html", "--show-rows")
    assert PRIVATE.search(contents("out.html"))


def test_groups_that_are_addresses_have_no_names():
    table = {"owner": ["a@corp.example", "b@corp.example", "c@corp.example"] * 30, "x": [1, 2] * 45}
    found = gl.compare_by(table, "owner", rng=0)
    assert len(found.to_dict()["groups"]) == 3
    assert "@corp" not in str(found) + found.to_markdown() + json.dumps(found.to_dict())


@pytest.mark.usefixtures("files")
def test_the_json_quotes_no_rare_cell(run):
    _, out, err = run("compare", "old.csv", "new.csv", "--independent", "--json")
    assert (bool(PRIVATE.search(out)), bool(PRIVATE.search(err))) == (False, True)


def test_the_json_of_a_model_quotes_no_rare_cell(run):
    table = people(4)[:200][["age", "income"]].astype({"income": object})
    table.loc[3, "income"] = "Quimby"
    table.to_csv("few.csv", index=False)
    _, out, err = run("fit", "few.csv", "--target", "age", "--json")
    assert ("Quimby" in out, "rare values" in out, "Quimby" in err) == (False, True, True)


def test_a_group_of_few_rows_has_no_name():
    table = {"owner": ["north", "south"] * 40 + ["Quimby"] * 4, "x": [1, 2, 3] * 28}
    found = gl.compare_by(table, "owner", rng=0)
    assert "Quimby" not in str(found) + found.to_html() + json.dumps(found.to_dict())


@pytest.mark.parametrize(("rows", "placeholder"), [(20, False), (20, True), (1, False)])
def test_a_history_holds_no_phone_number(tmp_path, rows, placeholder):
    phones = np.random.default_rng(0).integers(491_500_000_000, 491_799_999_999, 30 * rows)
    column = np.where(placeholder & (np.arange(len(phones)) % rows == 0), 0, phones)
    gl.history(dated(30, rows).assign(phone=column), "time").save(tmp_path / "state")
    for entry in gl.History.load(tmp_path / "state")._state.entries.values():
        numbers = entry.summary.totals.columns["phone"].numbers
        assert np.ptp(numbers.bounds, axis=0)[placeholder:].min() > 10_000
        assert not np.isin(numbers.ends, phones).any()


def test_a_value_gets_its_name_in_a_history_once_enough_rows_have_had_it(tmp_path):
    table = dated(4, 30).assign(plan=np.resize(["usual"] * 26 + ["trial"] * 4, 120))
    found, names = gl.history(table[:30], "time"), []
    for day in 1, 2, 3:
        found.update(table[30 * day : 30 * day + 30]).save(tmp_path / "state")
        found = gl.History.load(tmp_path / "state")
        names.append("trial" in contents(tmp_path / "state"))
    assert names == [False, True, True]


@pytest.mark.parametrize(
    ("value", "rows", "shown"),
    [
        ("Berlin", 10, "Berlin"),
        ("Berlin", 9, privacy.RARE),
        ("-99,999", 1, "-99,999"),
        ("48,213", 1, privacy.RARE),
        ("write to a.b+c@corp.example", 500, privacy.ADDRESS),
        ("@team", 500, "@team"),
    ],
)
def test_what_may_be_named(value, rows, shown):
    assert privacy.shown(value, rows) == shown


def test_a_given_column_stays_text_in_a_heading():
    name, table = "@team <img src=x>", dated(4)
    before, after = (part.rename(columns={"plan": name}) for part in (table[:300], table[300:]))
    heading = gl.compare(before, after, given=name, rng=0).to_markdown().splitlines()[0]
    assert "@&#8288;team \\<img src=x\\>" in heading


STORED = Path(__file__).with_name("private_states")


def answers(monitor, history):
    """What a stored monitor and history say of later rows, in which the notes change.

    A history stores summaries and no verdicts, so its scores move a little with the judge.
    """
    table = people(24)
    later = table[3300:].assign(note=table.note[3300:].str.replace("spoke to", "wrote to"))
    watched = monitor.update(later.sample(frac=1, random_state=0))
    scores = [period.score for period in history.update(later).periods[-3:]]
    return [[alarm.row, alarm.columns] for alarm in watched.alarms], pytest.approx(scores, rel=0.1)


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_state_gives_its_recorded_answers_and_is_saved_without_names(tmp_path, version):
    """Never rewrite these files. Those of version 2 hold the made-up names and addresses."""
    monitor = gl.Monitor.load(STORED / f"version_{version}.monitor")
    history = gl.History.load(STORED / f"version_{version}.history")
    for one, suffix in (monitor, "monitor"), (history, "history"):
        one.save(tmp_path / "state")
        assert not PRIVATE.search(contents(tmp_path / "state"))
        assert bool(PRIVATE.search(contents(STORED / f"version_{version}.{suffix}"))) == (
            version < 3
        )
    recorded = json.loads((STORED / f"version_{version}.json").read_text())
    assert list(answers(monitor, history)) == recorded
