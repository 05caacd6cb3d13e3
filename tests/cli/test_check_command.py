"""`gramless check` on a small warehouse, night after night."""

import json
import shlex
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import PASSWORD, customers, dated

from gramless import cli

pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")  # Apprise imports it.
FIRST_NIGHT, SECRET = 26, "hunter2gatherer"
ORDERS = dated(days=40, rows=120)[["time", "income", "plan"]]
DAY = (ORDERS.time - pd.Timestamp("2026-01-05")).dt.days
PEOPLE = customers(np.random.default_rng(0), 300)[["age", "plan"]].assign(id=range(300))
ONE_TABLE = 'source = "shop.duckdb"\n[tables.orders]\ntime = "time"\n'
CONFIG = ONE_TABLE + "[tables.people]\n"


def sql(statement, **frames):
    with duckdb.connect("shop.duckdb") as link:
        for name, frame in frames.items():
            link.register(name, pa.Table.from_pandas(frame, preserve_index=False))
        link.execute(statement)


def load(*days, **changes):
    sql("INSERT INTO orders FROM new", new=ORDERS[DAY.isin(days)].assign(**changes))


def in_cents(rows):
    return 100 * rows.income


def as_of(day):
    return f"--as-of={pd.Timestamp('2026-01-06 06:00') + pd.Timedelta(days=day)}"


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """A folder in which the first night has been run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("started"))
        sql("CREATE TABLE orders AS FROM new", new=ORDERS[DAY < FIRST_NIGHT])
        sql("CREATE TABLE people AS FROM new", new=PEOPLE)
        Path("gramless.toml").write_text(CONFIG)
        patch.setattr("sys.argv", ["gramless", "check", as_of(FIRST_NIGHT - 1)])
        patch.delenv("GRAMLESS_NOTIFY", raising=False)
        with pytest.raises(SystemExit, match="0"):
            cli.main()
    return folder


@pytest.fixture
def night(run, started, tmp_path, monkeypatch):
    """Runs the command on the morning after a day, by default on the orders alone."""
    shutil.copytree(started, tmp_path, dirs_exist_ok=True)
    monkeypatch.delenv("GRAMLESS_NOTIFY", raising=False)

    def call(day, *flags, config=ONE_TABLE):
        Path("gramless.toml").write_text(config)
        return run("check", "gramless.toml", as_of(day), *flags)

    return call


@pytest.fixture
def inbox():
    """A webhook on loopback. It refuses messages while its `status` is that of an error."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.messages += [content["message"]] * (server.status == 200)
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.status = [], 200
        server.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def incidents(out, table="orders"):
    return [(one["id"], one["status"]) for one in json.loads(out)["tables"][table]["incidents"]]


def test_a_fault_stays_open_until_its_old_rows_are_corrected(night, run):
    load(26, income=in_cents)
    code, out, _ = night(26, config=CONFIG)
    assert code == 1
    assert [line.split()[:2] for line in out.splitlines()[1:3]] == [
        ["orders", "new"],
        ["people", "learning"],
    ]
    load(*range(27, 35), income=in_cents)  # These nights were skipped.
    code, out, _ = night(34, "--json")
    assert (code, incidents(out)) == (1, [("2026-01-31-income", "open")])
    (incident,) = json.loads(out)["tables"]["orders"]["incidents"]
    assert "multiplied by about 100" in run(*shlex.split(incident["command"])[1:])[1]
    sql("UPDATE orders SET income = income / 100 WHERE time >= '2026-01-31'")
    code, out, _ = night(34, "--json")
    assert (code, incidents(out)) == (0, [("2026-01-31-income", "resolved")])
    assert {period["rows"] for period in json.loads(out)["tables"]["orders"]["periods"]} == {120}


@pytest.mark.parametrize(("look_back", "seen"), [("", [0, 1, 1]), ("look-back = 6", [1, 1, 1])])
def test_late_rows_count_once_within_the_look_back(night, look_back, seen):
    late = ORDERS[DAY.isin([20, 23, 25])].groupby(DAY).head(1).assign(income=20_000.5)
    sql("INSERT INTO orders FROM late", late=late)
    load(26)
    for _ in range(2):
        code, out, err = night(26, "--json", config=ONE_TABLE + look_back)
        rows = [period["rows"] - 120 for period in json.loads(out)["tables"]["orders"]["periods"]]
        assert (code, err, [rows[20], rows[23], rows[25]], sum(rows)) == (0, "", seen, sum(seen))


@pytest.mark.parametrize(
    "statement", ["SELECT 1", "DELETE FROM orders", "DELETE FROM orders WHERE time > '2026-01-29'"]
)
def test_a_table_that_gets_no_rows_is_overdue(night, statement):
    sql(statement)
    assert night(26)[0] == 1
    code, out, _ = night(28)
    assert (code, "overdue: no rows for 3 days, and the last are of 2026-01-30" in out) == (1, True)


def test_a_day_that_is_deleted_from_the_source_is_missing(night):
    sql("DELETE FROM orders WHERE time >= '2026-01-30'")
    load(26)
    periods = json.loads(night(26, "--json")[1])["tables"]["orders"]["periods"]
    assert [(one["rows"], one["unusual"]) for one in periods[-2:]] == [(0, True), (120, False)]


def test_a_table_that_is_written_all_day_is_quiet(night):
    for day in 25, 26, 27:
        now = pd.Timestamp("2026-01-06 06:00") + pd.Timedelta(days=day)
        sql("CREATE OR REPLACE TABLE orders AS FROM rows", rows=ORDERS[ORDERS.time < now])
        code, out, err = night(day)
        assert (code, "so far" in out, err) == (0, True, ""), out


def test_an_incident_is_accepted_without_reading_a_table(night, run):
    load(26, income=in_cents)
    advice = night(26)[1].splitlines()[-1].partition("as with ")[2].removesuffix(".")
    Path("shop.duckdb").rename("away.duckdb")
    code, out, _ = run("check", *shlex.split(advice))
    assert (code, "accepted" in out) == (0, True)
    Path("away.duckdb").rename("shop.duckdb")
    load(27, income=in_cents)
    assert night(27)[0] == 0


@pytest.mark.parametrize(
    ("what", "message"),
    [
        ("order:income", "Did you mean 'orders'"),
        ("income", "as in orders:income"),
        ("orders:x", "no incident's id"),
    ],
)
def test_a_mistake_in_what_is_accepted_is_named(night, what, message):
    code, _, err = night(25, "--accept", what, config=CONFIG)
    assert (code, message in err) == (2, True), err


def test_a_snapshot_shows_a_lost_column_on_its_second_night(night):
    load(26)
    sql("ALTER TABLE people DROP age")
    code, out, _ = night(26, "--json", config=CONFIG)
    statuses = [(name, own["status"]) for name, own in json.loads(out)["tables"].items()]
    assert (code, statuses) == (1, [("people", "fault"), ("orders", "healthy")])


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("[tables.peple]", "Did you mean 'people'"),
        ("[tables.people]\nexlude = 'age'", "unknown key 'exlude'. Did you mean 'exclude'"),
        ("[tables.people]\nalarm-rate = 'low'", "'alarm-rate' must be a number"),
        ("[tables.people]\nalarm-rate = 0.9", "'alarm-rate' must lie between"),
        ("[tables.people]\nlook-back = 0", "at least 1"),
        ("[tables.people]\ntime = 'age'", "was started without 'time'"),
        ("[tables.people]\nreport = 'p.html'", "for the whole run"),
        ("[tables.main.people]", 'or [tables."A.B"]'),
        ("[tables.ORDERS]", "would share"),
        ("[tables.people]\nstate = 'shop.duckdb'", "would overwrite"),
        ("[tables.people]\nsource = 'gone.csv'", "No such file"),
        (f"[tables.people]\nsource = 'ana:{PASSWORD}@127.0.0.1:1/shop'", "No such file"),
        (f"[tables.people]\nsource = ['mysql://ana:{PASSWORD}@127.0.0.1:1']", "but is a list"),
    ],
)
def test_trouble_with_one_table_does_not_stop_another(night, section, message):
    code, out, err = night(25, config=f"{ONE_TABLE}{section}")
    assert (code, message in err, "s3cr" in out + err) == (2, True, False), err
    assert [line.split()[1] for line in out.splitlines()[1:]] == ["trouble", "healthy"]


@pytest.mark.parametrize(
    ("config", "flags", "message"),
    [
        ('source = "shop.duckdb"', [], "has no tables"),
        ("[table.orders]", [], "Did you mean 'tables'"),
        ("[tables.orders]", [], "no 'source'"),
        (ONE_TABLE, ["--as-of", "tonight"], "--as-of needs a time"),
        (ONE_TABLE, ["--states", "shop.duckdb"], "can't be made"),
        (ONE_TABLE, ["--report", "gramless.toml"], "would overwrite"),
    ],
)
def test_a_mistake_in_the_whole_run_is_named(night, config, flags, message):
    code, _, err = night(25, *flags, config=config)
    assert (code, message in err, err.count("\n")) == (2, True, 1), err


def test_paths_are_relative_to_the_file_and_any_name_stays_in_the_folder_of_states(run):
    Path("etc/lake/b").mkdir(parents=True)
    PEOPLE.to_csv("etc/lake/a.csv", index=False)
    PEOPLE[:200].to_parquet("etc/lake/b/0.parquet")
    sections = '[tables.a]\n[tables.b]\n[tables."../../c"]\nsource = "../same.csv"\nna = [-999]'
    Path("etc/shop.toml").write_text(f'source = "lake"\nreport = "all.md"\n{sections}')
    code, out, _ = run("check", "etc/shop.toml", "--json")
    tables = json.loads(out)["tables"]
    assert code == 0
    assert {name: own["periods"][0]["rows"] for name, own in tables.items()} == {
        "a": 300,
        "b": 200,
        "../../c": 400,
    }
    assert {path.parent for path in Path().rglob("*.state")} == {Path("etc/shop.states")}
    assert "3 are still learning" in Path("etc/all.md").read_text()
    assert cli.options_in("etc/shop.toml", "compare") == {"report": "all.md"}


def test_news_is_sent_once_and_a_failed_message_is_sent_by_the_next_run(night, inbox, monkeypatch):
    load(26, income=in_cents)
    assert night(26)[0] == 1  # Someone looks by hand, which mustn't use up the news.
    monkeypatch.setenv("GRAMLESS_NOTIFY", inbox.url)
    inbox.status = 500
    code, out, err = night(26, "--report", "all.md", "--json")
    assert (code, "The next run sends it" in err, inbox.messages) == (2, True, []), err
    inbox.status = 200
    assert [night(26)[0], night(26)[0]] == [1, 1]
    load(27)
    assert [night(27)[0], night(27)[0]] == [0, 0]
    assert [text.split(": ")[:2] for text in inbox.messages] == [
        ["orders, new fault", "income"],
        ["orders, resolved", "income"],
    ]
    files = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in text for text in [*files, (out + err).encode()])


def test_trouble_is_sent_once_to_each_url_and_users_text_stays_text(night, inbox):
    flags = "--notify", inbox.url, "--notify", f"{inbox.url}?format=html"
    name = "<!channel> @all [a](http://127.0.0.1:1)"
    for choice in "nothing", "nothing", "people":
        night(25, *flags, config=f'source = "shop.duckdb"\n[tables."{name}"]\ntable = "{choice}"')
    plain, html, over, _ = inbox.messages
    assert plain.replace("\u2060", "").startswith(f"{name} can't be checked.")
    assert over.replace("\u2060", "") == f"{name} can be checked again."
    assert not any(markup in plain + html for markup in ("<!", "@all", "](", "http://"))
    assert html.startswith("&lt;")


def test_a_message_that_is_too_long_for_a_service_is_split(night, inbox, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 100)
    night(25, "--notify", inbox.url, config="[tables.a]\n[tables.b]\n[tables.c]")
    assert max(map(len, inbox.messages)) <= 100
    assert " ".join(inbox.messages).count("can't") == 3


@pytest.mark.parametrize(
    "flags",
    [
        ["--notify", f"nothing://127.0.0.1:1/{SECRET}"],
        [f"json://127.0.0.1:1/{SECRET}"],
        [f"--notfy=json://127.0.0.1:1/{SECRET}"],
    ],
)
def test_a_url_is_hidden_wherever_it_is_typed(night, run, flags):
    for code, out, err in night(25, *flags), run("check", *flags):
        assert (code, SECRET in out + err) == (2, False), err
