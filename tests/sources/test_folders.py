"""Which files of a folder are its rows, on this machine and in S3."""

import gzip
import json
from datetime import datetime
from decimal import Decimal

import dask.dataframe as dd
import deltalake
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import PASSWORD, assert_alike, columns_of, customers

import gramless as gl
from gramless.sources import entrance
from gramless.sources.locations import Location

TABLE = customers(np.random.default_rng(0), 400)


def test_every_file_is_read_or_named(tmp_path):
    parts = [TABLE[k : k + 50] for k in range(0, 400, 50)]
    for name, part in zip(["a.csv", "b.csv.bz2", "c.csv.xz"], parts, strict=False):
        part.to_csv(tmp_path / name, index=False)
    (tmp_path / ".else").mkdir()
    (tmp_path / "linked").symlink_to(tmp_path / ".else")
    for name, part in zip(["d.parquet.gzip", "000000_0", "linked/e.pq"], parts[3:], strict=False):
        part.to_parquet(tmp_path / name)
    parts[6].to_excel(tmp_path / "f.xlsx")
    parts[7].to_csv(tmp_path / "_g.csv")
    for name in "README.txt", "_SUCCESS", ".a.csv.crc":
        (tmp_path / name).write_text("No table.")
    found = assert_alike(TABLE[:300], tmp_path)
    assert found.to_dict()["rows"]["after"] == 300
    (notice,) = found.notices
    assert notice.endswith("not read: '.else/e.pq', 'README.txt', '_g.csv', 'f.xlsx'.")


def test_a_partition_is_a_column(tmp_path):
    for name, share in ("before", 0.94), ("after", 0.06):
        table = TABLE.assign(country=np.where(np.arange(400) < 400 * share, "DE", "N/A"), year=2026)
        table.to_parquet(tmp_path / name, partition_cols=["year", "country"])
    assert gl.compare(tmp_path / "before", tmp_path / "after", rng=0).changed_columns == ["country"]
    assert_alike(table, tmp_path / "after")
    assert_alike(table.drop(columns="year"), tmp_path / "after/year=2026/*/*.parquet")
    assert_alike(table, tmp_path / "after/**/*.parquet")


def test_a_delta_table_has_only_its_current_rows(tmp_path):
    for rows in TABLE[80:160], TABLE[:80]:
        rows = rows.reset_index(drop=True).assign(shop="a b/c%")
        deltalake.write_deltalake(tmp_path / "t", rows, mode="overwrite", partition_by=["shop"])
    for source in "t", "", "*", "t/**/*.parquet", "t/**", "t/shop=*":
        assert assert_alike(rows, tmp_path / source).to_dict()["rows"]["after"] == 80


@pytest.mark.parametrize("settings", [{}, {"delta.enableDeletionVectors": "true"}])
def test_a_delta_partition_has_only_its_current_rows(tmp_path, monkeypatch, settings):
    days = pa.table({"x": [1, 2, 3], "day": ["a", "b", "b"]})
    deltalake.write_deltalake(tmp_path, days, partition_by=["day"], configuration=settings)
    again = pa.table({"x": [7], "day": ["b"]})
    deltalake.write_deltalake(tmp_path, again, mode="overwrite", predicate="day = 'b'")
    monkeypatch.chdir(tmp_path)
    for source in tmp_path / "day=b", "day=b", "day=b/*.parquet":
        assert pa.table(dict(entrance.read(source, "t").columns)).to_pydict() == {"x": [7]}
    assert sorted(entrance.read(tmp_path, "t").columns["x"].to_pylist()) == [1, 7]


def logged(folder, path, protocol=None, settings=None, notes=None):
    """Write by hand the log of a Delta table that has one file and the column x."""
    field = {"name": "x", "type": "long", "nullable": True, "metadata": notes or {}}
    about = {
        "id": "0b6f1c2e-0000-4000-8000-000000000000",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": [field]}),
        "partitionColumns": [],
        "configuration": settings or {},
    }
    file = {"path": path, "partitionValues": {}, "modificationTime": 0, "dataChange": True}
    actions = [
        {"protocol": protocol or {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": about},
        {"add": file | {"size": (folder / path.removeprefix("file://")).stat().st_size}},
    ]
    (folder / "_delta_log").mkdir(parents=True)
    (folder / "_delta_log" / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))


def test_a_shallow_clone_reads_the_files_of_its_source(tmp_path):
    pq.write_table(pa.table({"x": [4, 5]}), tmp_path / "source.parquet")
    logged(tmp_path / "clone", (tmp_path / "source.parquet").as_uri())
    assert entrance.read(tmp_path / "clone", "t").columns["x"].to_pylist() == [4, 5]


def test_mapped_columns_have_the_names_in_the_log(tmp_path):
    pq.write_table(pa.table({"col-1": [4, 5]}), tmp_path / "a.parquet")
    settings = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "1"}
    notes = {"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "col-1"}
    logged(tmp_path, "a.parquet", {"minReaderVersion": 2, "minWriterVersion": 5}, settings, notes)
    assert entrance.read(tmp_path, "t").columns["x"].to_pylist() == [4, 5]


def test_an_empty_delta_table_is_trouble(run, tmp_path):
    deltalake.DeltaTable.create(tmp_path / "t", pa.schema([("x", pa.int64())]))
    code, _, err = run("compare", "t", "same.csv")
    assert (code, "has no rows" in err) == (2, True)


def test_a_folder_may_be_named_like_a_secret(s3, tmp_path):
    for root, filesystem in ("lake/coins", s3), (str(tmp_path), None):
        pq.write_to_dataset(
            pa.table({"x": [1], "token": ["ETH"]}), root, ["token"], filesystem=filesystem
        )
        source = entrance.read(f"{'s3://' * bool(filesystem)}{root}/token=ETH", "t")
        assert (len(source), source.name.endswith("/token=ETH")) == (1, True)


def test_the_settings_of_s3_have_their_types_and_the_region_is_looked_up(s3, monkeypatch):
    settings = Location.parse("s3://lake/t?anonymous=false&connect_timeout=5").s3
    assert (settings["anonymous"], settings["connect_timeout"]) == (False, 5)
    with pytest.raises(gl.InputError, match="bad setting"):
        Location.parse("s3://lake/t?anonymous=perhaps")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setattr("pyarrow.fs.resolve_s3_region", {"lake": "eu-north-1"}.get)
    assert Location.parse("s3://lake/t").filesystem.region == "eu-north-1"


def test_other_tables_with_a_log_are_refused(tmp_path):
    TABLE.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata" / "v1.metadata.json").write_text("{}")
    with pytest.raises(gl.InputError, match="Iceberg"):
        gl.compare(TABLE, tmp_path)


def test_sparks_timestamps_and_split_decimals(tmp_path):
    table = pa.table({"end": [datetime(9999, 12, 31)], "price": [Decimal("19.99")]})
    encodings = {"use_byte_stream_split": ["price"], "use_dictionary": False}
    pq.write_table(
        table,
        tmp_path / "t.parquet",
        use_deprecated_int96_timestamps=True,
        store_schema=False,
        **encodings,
    )
    for source in tmp_path, tmp_path / "t.parquet":
        shown = [column.show(0) for column in columns_of(entrance.read(source, "t")).values()]
        assert shown == ["9999-12-31", "19.99"]


def test_a_saved_index_is_not_a_column(tmp_path):
    stacked = pd.concat([TABLE[:20]] * 20), pd.concat([TABLE[:20].set_axis(range(50, 70))] * 20)
    for name, table in zip("ab", stacked, strict=True):
        table.to_parquet(tmp_path / f"{name}.parquet")
        table.to_csv(tmp_path / f"{name}.csv")
    for suffix in "parquet", "csv":
        found = assert_alike(tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}")
        assert found.to_dict()["compared_columns"] == list(TABLE)
    (named := TABLE.set_index("plan")).to_parquet(tmp_path / "named.parquet")
    assert "'plan', is not compared" in assert_alike(named, tmp_path / "named.parquet").notices[0]


def test_a_dask_frame_is_computed_once_after_a_shuffle():
    reads = []

    def part(k):
        reads.append(k)
        return TABLE[25 * k : 25 * k + 25]

    left = dd.from_map(lambda k: part(k), range(16), meta=TABLE[:0])
    right = dd.from_pandas(pd.DataFrame({"age": range(99), "band": np.arange(99) // 9}), 16)
    merged = left.merge(right, on="age", shuffle_method="tasks", broadcast=False)
    assert_alike(merged, TABLE.assign(band=TABLE.age // 9))
    assert sorted(reads) == list(range(16))


@pytest.mark.parametrize(
    "command",
    [
        "depend {}",
        "cause {} age income",
        "fit {} --target age",
        "embed {}",
        "monitor {} older.csv",
        "monitor older.csv {}",
    ],
)
def test_every_command_takes_folders_and_globs(run, tmp_path, command):
    (tmp_path / "parts").mkdir()
    table = pd.read_csv("before.csv")
    table[:150].to_parquet("parts/1.parquet")
    table[150:].to_csv("parts/2.csv", index=False)
    found = [
        run(*command.format(s).split(), "--json")[:2] for s in ("before.csv", "parts", "parts/*")
    ]
    assert found[0][0] < 2
    assert found == found[:1] * 3


def test_s3_files_folders_globs_and_delta_tables(s3, s3_server, tmp_path):
    pq.write_to_dataset(pa.table(TABLE), "lake/sales", ["plan"], filesystem=s3)
    TABLE.to_excel(tmp_path / "t.xlsx", index=False)
    contents = {"t.csv.gz": gzip.compress(TABLE.to_csv(index=False).encode())}
    for name, content in (contents | {"t.xlsx": (tmp_path / "t.xlsx").read_bytes()}).items():
        with s3.open_output_stream(f"lake/{name}", compression=None) as file:
            file.write(content)
    for rows in TABLE[:9], TABLE:
        settings = {"aws_allow_http": "true"}
        deltalake.write_deltalake("s3://lake/log", rows, mode="overwrite", storage_options=settings)
    for path in "sales", "sales/", "sales/plan=*/*.parquet", "t.csv.gz", "t.xlsx", "log":
        assert assert_alike(TABLE, f"s3://lake/{path}").to_dict()["rows"]["after"] == 400
    for path in "sales", "log":
        found = assert_alike(
            TABLE, f"s3://key:{PASSWORD}@lake/{path}?endpoint_override={s3_server}"
        )
        assert "s3cr" not in found.to_html()
    for path in "lake/absent.csv", "nowhere/t.csv", "lake/*.tsv":
        with pytest.raises(gl.InputError, match=r"s3://[a-z]+/\S+ (can't be read|has no files)"):
            gl.compare(TABLE, f"s3://key:{PASSWORD}@{path}")
