"""Each spelling of one table must give that table."""

import csv
import gzip
import unicodedata
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import columns_of

import gramless as gl
from gramless import InputError
from gramless.columns.schema import Roles
from gramless.inference.compare import pooling
from gramless.sources import delimited, entrance, memory
from gramless.sources.options import ReadOptions
from gramless.sources.stream import Records

TABLE = pd.DataFrame(
    {
        "price": [1234.5, -0.25, np.nan, 1_000_000.75, 12.0, 7.125],
        "count": [1200, 3, 45_000, 0, 8, 9],
        "town": ["Köln", 'St "Ives", Cambs; UK', "Oslo", None, "two\nlines", "Oslo"],
        "open": [True, False, True, True, False, False],
    }
)
CSV = TABLE.to_csv(index=False)


def values(table):
    columns = pooling.pool(table, table, Roles()).columns
    return {
        name: [
            None if missing else str(cell) for missing, cell in zip(c.missing, cells, strict=True)
        ]
        for name, c in columns.items()
        for cells in [c.levels[c.codes] if hasattr(c, "levels") else c.values]
    }


def read(tmp_path, content, name="t.csv", **dialect):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return entrance.read(path, "t", ReadOptions(**dialect))


def spelt(price, count, **options):
    table = TABLE.assign(
        price=TABLE.price.map(price, na_action="ignore"), count=TABLE["count"].map(count)
    )
    return table.to_csv(index=False, **options)


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


TEXTS = {
    "plain": CSV,
    "semicolons": TABLE.to_csv(index=False, sep=";"),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "all quoted": TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + CSV,
    "Windows line ends": CSV.replace("\n", "\r\n"),
    "no last line end": CSV.rstrip(),
    "blank rows": "\n" + CSV.replace("False\n", "False\n\n,,,\n  \n") + "\n\n",
    "title": "Sales report\nExported,2024-01-31\n\n" + CSV,
    "padded title": "Sales report,,,\n,,,\n" + CSV,
    "comment": "# one, two, three, four, five\n" + CSV,
    "spaces": CSV.replace("price,count", " price , count ")
    .replace(",3,", ",  3 ,")
    .replace("Oslo", " Oslo "),
    "spaces before quotes": CSV.replace(',"', ', "'),
    "empty last column": TABLE.assign(**{"": None}).to_csv(index=False),
    "NA spellings": TABLE.to_csv(index=False, na_rep="#N/A"),
    "shouted booleans": CSV.replace("True", "TRUE").replace("False", "FALSE"),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "thousands": spelt("{:,}".format, "{:,}".format),
    "European thousands": spelt(european, european, sep=";"),
    "currency and spaces": spelt("${:,}".format, lambda n: f"{n:,}".replace(",", "\u202f")),
    "decomposed accents": unicodedata.normalize("NFD", CSV),
    "an index": TABLE.to_csv(),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_spellings_of_a_text_file(tmp_path, text):
    assert values(read(tmp_path, text)) == values(memory.from_memory(TABLE, "frame"))


def test_other_formats(tmp_path):
    TABLE.to_parquet(tmp_path / "it's [1]*.parquet")
    TABLE.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    TABLE.to_json(tmp_path / "t.jsonl.gz", orient="records", lines=True)
    TABLE.to_csv(tmp_path / "T.TSV.GZ", sep="\t", index=False, compression="gzip")
    TABLE.to_excel(tmp_path / "t.xlsx", index=False)
    with pd.ExcelWriter(tmp_path / "titled.xlsx") as book:
        pd.DataFrame({"See the next sheet": []}).to_excel(book, sheet_name="Cover")
        TABLE.to_excel(book, index=False, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "Sales report"
    for path in tmp_path.iterdir():
        assert values(entrance.read(path, "t", ReadOptions())) == values(
            memory.from_memory(TABLE, "frame")
        ), path


def test_a_sheet_that_mixes_numbers_with_european_text(tmp_path):
    pd.DataFrame({"n": [296, "3.258"], "x": ["0,6", "1,25"]}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    assert values(entrance.read(tmp_path / "t.xlsx", "t", ReadOptions()))["n"][:2] == [
        "296.0",
        "3258.0",
    ]


def test_options_settle_what_a_file_leaves_open(tmp_path):
    expected = values(memory.from_memory(TABLE, "frame"))
    assert values(read(tmp_path, CSV.encode("utf-16"), encoding="utf-16")) == expected
    assert values(read(tmp_path, "a,b,c,d\n" + CSV, skip=1)) == expected
    unclear = "a;b\n1,200;x\n3,400;y\n"
    with pytest.raises(InputError, match=r"'3,400', which could be 3400 or 3.4.*`decimal`"):
        values(read(tmp_path, unclear))
    assert values(read(tmp_path, unclear, decimal=","))["a"][:2] == ["1.2", "3.4"]
    assert values(read(tmp_path, unclear.replace(",", "."), decimal=","))["a"][:2] == [
        "1200.0",
        "3400.0",
    ]


def test_files_of_one_column_or_without_a_header(tmp_path):
    assert values(read(tmp_path, 'x\n1,5\n""\n\n2,25\n'))["x"][:3] == ["1.5", None, "2.25"]
    assert list(read(tmp_path, "7,3\n1,2\n").columns) == ["0", "1"]
    assert list(read(tmp_path, "2019,2020\n1,2\n").columns) == ["2019", "2020"]
    assert list(read(tmp_path, "Title,,\na,b,c\n1,,\n,2,\n,,3\n").columns) == [*"abc"]
    table = read(tmp_path, "0.5,1.5\n2.5,3\n")
    assert values(table)["1"][:2] == ["1.5", "3.0"]
    assert "no header" in table.notices[0]


def test_vectors_records_and_awkward_names(tmp_path):
    rows = [{"v": [1.0, 2.0], "a": {'b"; DROP': 1}}, {"v": None, "a": {'b"; DROP': 2}}]
    pl.DataFrame(rows).write_parquet(tmp_path / "t.parquet")
    pl.DataFrame(rows).write_ndjson(tmp_path / "t.ndjson")
    for path in tmp_path.iterdir():
        columns = columns_of(entrance.read(path, "t"))
        np.testing.assert_array_equal(columns["v"].values, [[1, 2], [np.nan, np.nan]])
        np.testing.assert_array_equal(columns['a.b"; DROP'].values, [1, 2])


def test_arrays_are_read_and_never_unpickled(tmp_path):
    np.save(tmp_path / "t.npy", np.eye(40))
    np.testing.assert_array_equal(
        columns_of(entrance.read(tmp_path / "t.npy", "t"))["embedding"].values,
        np.eye(40),
    )
    np.save(tmp_path / "t.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(InputError, match="array of numbers"):
        entrance.read(tmp_path / "t.npy", "t", ReadOptions())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", CSV.encode("cp1252"), "`encoding`"),
        ("t.csv", CSV.encode("utf-16"), "`encoding`"),
        ("t.csv", b"a,b\n1,2\n3,4\n5,6,7\n8,9\n1,2\n", "Line 4 "),
        ("t.csv", b"Title\na,b\n1,2\n3,4\n5\n8,9\n1,2\n", "Line 5 "),
        ("t.csv", b'a,b\n1,2\n3,"4\n5,6\n', "Line 3 "),
        ("t.csv", b"a,a\n1,2\n", "more than one column named 'a'"),
        ("t.csv", ",".join(f"c{k}" for k in range(5001)).encode(), "limit is 5,000"),
        ("t.csv.gz", gzip.compress(CSV.encode())[:-20], "can't be read"),
        ("t.csv.gz", CSV.encode(), "can't be read"),
        ("t.parquet", CSV.encode(), "can't be read"),
        ("t.xlsx", CSV.encode(), "spreadsheet"),
        ("t.npy", b"", "array of numbers"),
        ("t.jsonl", b'{"a": 1}\n{"a": \n', "one object on each line"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path, content, name)
    assert name in str(caught.value)


@pytest.mark.parametrize("row", ["1;2", "1,5;2,5", "x;y"])
def test_lines_that_leave_out_their_last_fields(tmp_path, row):
    table = read(tmp_path, "north;south;remark\n" + f"{row}\n" * 30 + f"{row};late\n{row}\n")
    assert values(table)["remark"][:32] == [None] * 30 + ["late", None]
    assert "end before 'remark'" in table.notices[0]


@pytest.mark.parametrize("above", [0, 500])
def test_quotation_marks_after_a_backslash(tmp_path, above):
    start = "n,said\n" + "1,x\n" * above
    spark = read(tmp_path, start + '2,"say \\"hi\\", ok"\n3,"a \\"b\\"\nc"\n')
    assert spark.columns["said"][above:].to_pylist() == ['say "hi", ok', 'a "b"\nc']
    folders = read(tmp_path, start + '2,"C:\\a\\"\n3,"b ""c"""\n')
    assert folders.columns["said"][above:].to_pylist() == ["C:\\a\\", 'b "c"']


@given(st.lists(st.text('a"\n\r, ;', max_size=6), min_size=3, max_size=30), st.integers(1, 40))
def test_any_cells_survive_being_read_in_parts(tmp_path_factory, cells, characters):
    table = pd.DataFrame({"n": 1, "cell": ["x"] * 200 + cells})
    table.to_csv(
        path := tmp_path_factory.mktemp("cells") / "t.csv",
        index=False,
        quoting=csv.QUOTE_NONNUMERIC,
    )
    with mock.patch.object(delimited, "_CHARACTERS_A_BATCH", characters):
        assert entrance.read(path, "t").columns["cell"].to_pylist() == list(table.cell)


def test_the_visible_sheet_is_read_unless_another_is_chosen(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame({"code": range(500)}).to_excel(book, sheet_name="lookup", index=False)
        TABLE.to_excel(book, sheet_name="sales", index=False)
        book.sheets["lookup"].sheet_state, book.book.active = "hidden", 1
    table = entrance.read(path, "t")
    assert (list(table.columns), "not 'lookup'" in table.notices[0]) == (list(TABLE), True)
    for sheet in "lookup", 1:
        assert list(entrance.read(path, "t", ReadOptions(sheet=sheet)).columns) == ["code"]
    with pytest.raises(InputError, match="Did you mean 'sales'"):
        entrance.read(path, "t", ReadOptions(sheet="sale"))


def test_json_keeps_long_whole_numbers_and_guesses_no_dates(tmp_path):
    table = read(tmp_path, '{"a": {"n": 40012200000000000001}, "day": "01-02-2024"}\n', "t.jsonl")
    assert [cells[0].as_py() for cells in table.columns.values()] == [
        "40012200000000000001",
        "01-02-2024",
    ]


@pytest.mark.parametrize(
    "how",
    [{}, {"float_format": "%.3f"}, {"float_format": "%e"}, {"sep": ";", "decimal": ","}, "xlsx"],
)
def test_a_number_that_means_missing_is_matched_by_value(how, tmp_path):
    table = pd.DataFrame({"x": [0.25, -999, 3, -999.5], "code": ["a", -999.0, "b", "c"]})
    if how == "xlsx":
        table.to_excel(path := tmp_path / "t.xlsx", index=False)
    else:
        table.to_csv(path := tmp_path / "t.csv", index=False, **how)
    (options,) = ReadOptions.each(1, -999)
    assert values(entrance.read(path, "", options)) == {
        "x": ["0.25", None, "3.0", "-999.5"] * 2,
        "code": ["a", None, "b", "c"] * 2,
    }
    assert values(entrance.read(table[["x"]], "", options))["x"][1] == "-999.0"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": 1, "A": 2}', {"a": [1], "A": [2]}),
        ('{"a": 1}\n{"A": 2}', {"a": [1, None], "A": [None, 2]}),
        ('[{"o": {"a": 1, "A": 2}}]', {"o.a": [1], "o.A": [2]}),
        ('{"a": 1, "A": 2, "A_1": 3}', {"a": [1], "A": [2], "A_1": [3]}),
        ('{"": 1, "a": 2}', {"Unnamed: 0": [1], "a": [2]}),
    ],
)
def test_json_keys_are_kept_as_they_are_written(text, expected, tmp_path):
    (path := tmp_path / "t.jsonl").write_text(text)
    table = entrance.read(path, "")
    assert {name: array.to_pylist() for name, array in table.columns.items()} == expected
    assert any("only in case" in notice for notice in table.notices) == ("A" in text)


def test_a_comparison_keeps_no_text_of_numbers_and_leaves_a_given_table_whole(tmp_path):
    (path := tmp_path / "t.csv").write_text(CSV)
    given = entrance.read(path, "")
    for kept in gl.compare(given, path)._explanation.pooled.tables:
        np.testing.assert_array_equal(kept.columns["price"], TABLE.price)
    assert given.columns["price"][0].as_py() == "1234.5"


@pytest.mark.parametrize("path", ["a.csv", Path("a.csv")])
def test_a_path_is_refused_plainly_where_data_must_be_in_memory(path):
    x = np.arange(20.0)[:, None]
    for call in (
        lambda: gl.independence_test(path, path),
        lambda: gl.cause_effect(path, path),
        lambda: gl.GaussianProcess().fit(path, x),
        lambda: gl.GaussianProcess().sample_y(path),
        lambda: gl.KernelRidge().fit(x, path),
        lambda: gl.PCA().fit(x).transform(path),
    ):
        with pytest.raises(InputError, match="must be data in memory, but is one string or path"):
            call()


def test_the_files_of_a_folder_may_spell_a_name_in_another_case(tmp_path):
    (tmp_path / "a.csv").write_text("Unit price,town\n1.5,Oslo\n")
    (tmp_path / "b.csv").write_text("unit  price,TOWN\n2.5,Bonn\n")
    assert values(entrance.read(tmp_path, "")) == {
        "Unit price": ["1.5", "2.5"] * 2,
        "town": ["Oslo", "Bonn"] * 2,
    }


@pytest.mark.parametrize("end", [",", ",,", ", "])
def test_empty_fields_past_the_header_are_dropped(end, tmp_path):
    lines = ["x,note\n", f'1,"a,\n,b,"{end}\n', f"2,{end}\n", "3,c\n", f"4,d{end}"]
    (path := tmp_path / "t.csv").write_text("".join(lines))
    with path.open() as file:
        records = Records(file, "t", ReadOptions(), ["x", "note"], ["x"], growing=False)
        streamed = records.table([record for record in records if record.is_row])
    for table in entrance.read(path, ""), streamed:
        assert table.columns["note"].to_pylist() == ["a,\n,b,", "", "c", "d"]
    path.write_text("".join([*lines, "\n5,e,f\n"]))
    with pytest.raises(InputError, match=r"Line 7 .* too many columns"):
        entrance.read(path, "")


@pytest.mark.parametrize("delimiter", "\t;,|")
@pytest.mark.parametrize("names", [["x", "kg"], ["0", "1"]], ids=["named", "by position"])
def test_a_file_and_a_stream_find_the_same_delimiter(delimiter, names, tmp_path):
    mark = "." if delimiter == "|" else ","  # 1,5|2,5 may as well be cut at its commas.
    header = [names] if "x" in names else []
    rows = [(f"1{mark}5", f"2{mark}5"), ("3", f"4{mark}25")]
    path = tmp_path / "t.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["", ""], *header, *rows])
    with path.open() as file:
        records = Records(file, "t", ReadOptions(), names, names, growing=False)
        streamed = records.table([record for record in records if record.is_row])
    for table in entrance.read(path, ""), streamed:
        assert list(zip(*(table.columns[name].to_pylist() for name in names), strict=True)) == rows
