"""Values and files as people save them give the clean file's result, or a clear error."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from support import columns_of, customers, dated

import gramless as gl
from gramless.sources import delimited, entrance
from gramless.sources.parse_numbers import both_ways

TABLE = dated(3, 100)


def as_a_stream(table, path):
    with pa.ipc.new_stream(path, pa.table(table).schema) as writer:
        writer.write_table(pa.table(table), 70)


WRITERS = {
    "t.feather": pd.DataFrame.to_feather,
    "t.bin": pd.DataFrame.to_feather,
    "t.arrows": as_a_stream,
    "t.csv.zip": lambda table, path: table.to_csv(path, index=False),
    "columns.json": lambda table, path: table.to_json(path, date_format="iso"),
    "indented.json": lambda table, path: table.to_json(path, date_format="iso", indent=2),
    "index.json": lambda table, path: table.to_json(path, orient="index", date_format="iso"),
    "split.json": lambda table, path: table.to_json(path, orient="split", date_format="iso"),
    "table.json": lambda table, path: table.to_json(path, orient="table", index=False),
    "epochs.json": lambda table, path: table.assign(
        time=table.time.astype("M8[ms]").astype(int)
    ).to_json(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_the_rows_that_were_saved(tmp_path, name):
    WRITERS[name](TABLE, tmp_path / name)
    found = gl.compare(TABLE, tmp_path / name, rng=0, strict=True)
    assert (found.overlap.identical, found.reject) == (len(TABLE), False)


def test_a_zip_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name in "a.csv", "b.csv", "__MACOSX/a.csv":
            archive.writestr(name, "x\n1\n")
    with pytest.raises(gl.InputError, match="holds 2 files"):
        entrance.read(tmp_path / "t.zip", "t")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("SEK 2680.80", 2680.8),
        ("NOK2680.80", 2680.8),
        ("PLN -12", -12),
        ("kr. 1 200.5", 1200.5),
        ("12.5 zł", 12.5),
        ("12 MXN", 12),
        ("$900K", 9e5),
        ("($1.2M)", -1.2e6),
        ("3.5bn EUR", 3.5e9),
        ("$1.2 million", 1.2e6),
        ("R 2680.80", 2680.8),
        ("sek 2680.80", 2680.8),
        ("top 10", np.nan),
        ("BOB1234", np.nan),
        ("PEN-123", np.nan),
        ("5m", np.nan),
    ],
)
def test_an_amount_has_its_value(text, value):
    np.testing.assert_equal(both_ways([text])[0, 0], value)


def abbreviated(value):
    return f"{value / 1e6:.2f}M" if value >= 1e6 else f"{value / 1e3:.0f}K"


SPELLINGS = {
    "a code": "SEK {:.2f}".format,
    "a sign": "kr {:.2f}".format,
    "thousands and millions": lambda value: "$" + abbreviated(value),
    "the same with no currency": abbreviated,
    "some words": lambda value: ["<0.5", "<1", "pending", "n.d.", "lost", *[f"{value:.1f}"] * 55][
        int(value) % 60
    ],
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_factor_is_found_however_the_numbers_are_spelt(spell):
    old, new = np.random.default_rng(0).lognormal(13.5, 0.4, (2, 2000))
    found = gl.compare({"x": list(map(spell, old))}, {"x": list(map(spell, 3 * new))}, rng=0)
    assert found.column_changes[0].findings[0].details["factor"] == pytest.approx(3, rel=0.05)


def test_a_few_labels_with_a_k_stay_labels():
    found = columns_of(entrance.read({"x": ["2K", "4K", "8K"] * 20}, "t"))["x"]
    assert found.kind == "category"


def test_a_change_of_the_words_among_numbers_is_found():
    rng = np.random.default_rng(0)

    def table(words):
        values = rng.normal(size=900).round(3).astype(object)
        return {"x": np.where(rng.random(900) < 0.2, rng.choice(words, 900), values)}

    found = gl.compare(table(["<0.5", "pending"]), table(["<0.5", "error"]), rng=0)
    assert "pending renamed to error" in found.column_changes[0].summary


def test_a_backslash_that_escapes_nothing_is_kept(tmp_path):
    (tmp_path / "t.csv").write_text('a,b\n"say \\"hi\\", now",1\n"c:\\d",2\n"e\\\\",3\n')
    cells = entrance.read(tmp_path / "t.csv", "t").columns["a"].to_pylist()
    assert cells == ['say "hi", now', "c:\\d", "e\\"]


def test_a_formula_with_no_value_is_named(tmp_path):
    book = openpyxl.Workbook()
    for row in ["a", "twice"], [1, "=A2*2"], [2, "=A3*2"]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(gl.InputError, match=r"Cell B2 of .* has a formula"):
        entrance.read(tmp_path / "t.xlsx", "t")


@pytest.mark.parametrize("label", ["Total", ""])
@pytest.mark.parametrize("spell", ["{:.2f}".format, "${:,.2f}".format])
@pytest.mark.parametrize("characters", [2**22, 1000])
def test_a_row_of_totals_is_left_out_of_every_file(tmp_path, monkeypatch, label, spell, characters):
    monkeypatch.setattr(delimited, "_CHARACTERS_A_BATCH", characters)
    for k in 0, 1:
        table = customers(np.random.default_rng(k), 400)[["plan", "income", "age"]]
        table.loc[400] = label, table.income.sum(), np.nan
        table.assign(income=table.income.map(spell)).to_csv(tmp_path / f"{k}.csv", index=False)
    source = entrance.open_source(tmp_path, "t", entrance.ReadOptions())
    assert len(source) == len(source.read()) == 800


def test_totals_are_left_out_above_a_footer_and_of_a_frame(tmp_path):
    table = customers(np.random.default_rng(0), 300)[["plan", "income", "age"]].dropna()
    whole = table.astype({"age": float})
    whole.loc[300] = "Total", table.income.sum(), table.age.sum()
    assert gl.dependence(whole, rng=0).to_dict()["rows"] == len(table)
    whole.loc[301] = "Average", table.income.mean(), table.age.mean()
    whole.loc[302] = "Exported on Monday", None, None
    whole.to_csv(tmp_path / "t.csv", index=False)
    assert len(entrance.read(tmp_path / "t.csv", "t")) == len(table)


def test_a_last_value_that_is_a_sum_by_chance_stays(tmp_path):
    pd.DataFrame({"x": [0, 1, 0, 1, 0, 1] + [0] * 20 + [3]}).to_csv(tmp_path / "t.csv", index=False)
    assert len(entrance.read(tmp_path / "t.csv", "t")) == 27


def starts(found):
    return [str(period.start.date()) for period in found.periods]


def test_a_spreadsheets_serial_numbers_are_times():
    serials = (TABLE.time - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    found = gl.history(TABLE.assign(time=serials), "TIME")
    assert starts(found) == ["2026-01-05", "2026-01-06", "2026-01-07"]


def test_dates_that_could_be_either_way_ask_for_the_flag_that_settles_it(run):
    TABLE.assign(time=TABLE.time.dt.strftime("%d/%m/%Y")).to_csv("t.csv", index=False)
    code, _, err = run("history", "t.csv", "--time", "time")
    assert (code, "--date-order: dmy or mdy" in err) == (2, True)
    assert starts(gl.history("t.csv", "time", date_order="dmy"))[-1] == "2026-01-07"
    assert starts(gl.history("t.csv", "time", date_order="mdy"))[-1] == "2026-07-01"


def test_files_may_be_named_with_the_year_last(tmp_path):
    for name in "02-01-2021", "02-02-2021":
        TABLE.drop(columns="time").to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(gl.InputError, match="`date_order`"):
        gl.history(tmp_path)
    assert starts(gl.history(tmp_path, date_order="mdy")) == ["2021-02-01", "2021-02-02"]
    TABLE.drop(columns="time").to_csv(tmp_path / "01-31-2021.csv", index=False)
    assert starts(gl.history(tmp_path)) == ["2021-01-31", "2021-02-01", "2021-02-02"]


@pytest.mark.parametrize("column", ["income", "age"])
def test_an_infinity_in_a_history_gets_a_notice(column):
    table = dated(25).astype({"age": float}).assign(age=lambda t: t.age // 10)
    table.loc[3600, column] = np.inf
    assert any("has infinite values" in notice for notice in gl.history(table, "time").notices)


def test_a_column_of_an_unknown_type_is_set_aside_by_name(monkeypatch):
    def refuse(array, spell):
        raise pa.ArrowNotImplementedError("extension")

    monkeypatch.setattr("gramless.sources.arrow._spelt", refuse)
    table = entrance.read(pa.table({"x": [1], "odd": [b"a"]}), "t")
    assert (list(table.columns), "'odd'" in table.notices[0]) == (["x"], True)
