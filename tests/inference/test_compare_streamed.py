"""`compare` on folders and globs. Limits are lowered, so that small tables are streamed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_levels, customers

import gramless as gl
from gramless.columns.cells import Intervals
from gramless.columns.schema import Roles
from gramless.features.bins import Bins
from gramless.inference.compare import division, pooling, streamed
from gramless.inference.compare.families.base import Context
from gramless.inference.compare.families.battery import Battery
from gramless.inference.compare.in_memory import fitted
from gramless.resampling import bin_assigner
from gramless.resampling.bin_assigner import Dealt
from gramless.resampling.units import StreamedGroups
from gramless.sources import delimited, entrance, json_lines, partitions
from gramless.sources.locations import Location
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset, Partition


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr(streamed, "_MOST_SAMPLED_ROWS", 2000)
    monkeypatch.setattr(streamed, "_FEWEST_SAMPLED_ROWS", 2000)
    monkeypatch.setattr(partitions, "FEWEST_ROWS", 4000)
    monkeypatch.setattr(partitions, "_MOST_ROWS_A_BATCH", 3000)
    monkeypatch.setattr(delimited, "_CHARACTERS_A_BATCH", 100_000)


def folder(path, table, count=3, suffix="parquet"):
    path.mkdir()
    for k, rows in enumerate(np.array_split(np.arange(len(table)), count)):
        write = table.iloc[rows].to_parquet if suffix == "parquet" else table.iloc[rows].to_csv
        write(path / f"part-{k:03}.{suffix}", index=False)
    return path


def mixed(rng, rows):
    notes = [f'said "fine",\nand left at {k} past' for k in rng.integers(10**6, size=rows)]
    return customers(rng, rows).assign(note=notes, vector=list(rng.normal(size=(rows, 4))))


@given(st.integers(2, 5000), st.integers(2, 5000), st.integers(0, 99))
def test_a_deal_fills_each_bin_and_samples_those_that_move_alike(m, n, seed):
    plan = bin_assigner.of_rows((m, n), False, 500, 9, np.random.default_rng(seed))
    dealt = [
        deal(own, {"x": np.zeros(rows)}) for own, rows in zip(plan.assigners, (m, n), strict=True)
    ]
    assert_fills(plan.design, dealt)
    moves = np.ptp(plan.design.labels, axis=0) > 0
    assert len({*zip(np.diff(plan.design.edges)[moves], plan.strides[moves], strict=True)}) <= 1


def deal(assigner, columns):
    parts = Dataset.of(entrance.read(columns, "t")).map(lambda run: list(assigner.deal(run)))
    return Dealt.joined("t", [one for part in parts for one in part])


def assert_fills(design, dealt):
    """Every place of every bin gets one row, from the side that the bin is on."""
    places = np.concatenate([design.edges[one.bins] + one.turns for one in dealt])
    assert sorted(places) == list(range(design.edges[-1]))
    assert [set(design.labels[0, one.bins]) for one in dealt] == [{0}, {1}]


@given(st.integers(2, 300), st.integers(2, 300), st.integers(0, 300), st.integers(0, 99))
def test_groups_are_dealt_whole_whichever_files_they_are_in(m, n, shift, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(m, size=9000), shift + rng.integers(n, size=1000)
    sides = [
        Dataset("t", [Partition.holding(entrance.read({"g": g}, "t")) for g in np.split(own, 4)])
        for own in labels
    ]
    plan = bin_assigner.of_groups(StreamedGroups.each("g", sides), 500, 9, rng)
    dealt = [
        Dealt.joined(
            "t", [one for part in side.map(lambda run, a=a: [*a.deal(run)]) for one in part]
        )
        for side, a in zip(sides, plan.assigners, strict=True)
    ]
    assert_fills(plan.design, dealt)
    for one, own in zip(dealt, labels, strict=True):
        groups = own[one.rows.positions]
        assert len({*zip(groups, one.bins, strict=True)}) == len({*groups})


def visits(rng, users, each, first=0):
    ids = np.repeat(np.arange(users), each)
    habits = rng.normal(size=(users, 2))[ids] + rng.normal(size=(len(ids), 2)) / 3
    return pd.DataFrame({"user": first + ids, "x": habits[:, 0], "y": habits[:, 1]})


def test_streamed_groups_see_every_row_and_name_a_missing_group(tmp_path):
    rng = np.random.default_rng(0)
    before, after = (visits(rng, 400, 100, first).assign(unit="kg") for first in (0, 400))
    old = folder(tmp_path / "a", before)
    assert gl.compare(old, folder(tmp_path / "b", after), ordered=False, rng=0).reject
    assert "'user' repeat" in (found := gl.compare(old, tmp_path / "b", rng=0)).notices[0]
    assert not found.reject
    assert not gl.compare(old, tmp_path / "b", groups="user", rng=0).reject
    after.loc[::1000, "unit"] = "lb"
    found = gl.compare(old, folder(tmp_path / "c", after, 2, "csv"), groups="user", rng=0)
    assert found.changed_columns == ["unit"]
    assert "uses every row" in str(found)
    after.loc[[30_000, 30_500], "user"] = None
    with pytest.raises(gl.InputError, match=r"missing in 2 row\(s\), first in row 30,001"):
        gl.compare(old, folder(tmp_path / "d", after), groups="user", rng=0)
    with pytest.raises(gl.InputError, match="Did you mean 'user'"):
        gl.compare(old, old, groups="usr")


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize(("each", "first"), [(30, 60), (90, 20)])
def test_the_level_of_streamed_groups(each, first):
    def pvalue(rng):
        tables = visits(rng, 60, each), visits(rng, 60, 30, first)
        sides = (Dataset.of(entrance.read(table, "t")) for table in tables)
        return gl.compare(*sides, groups="user", rng=rng).pvalue

    assert_levels([pvalue(np.random.default_rng(seed)) for seed in range(150)])


def test_the_groups_of_a_large_table_are_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(division, "_FEWEST_OF_THE_REST", 1000)
    monkeypatch.setattr(partitions, "_UNSPOOLED_BYTES", 10_000)
    monkeypatch.setattr(Dataset, "read", None)
    rng = np.random.default_rng(0)
    shops = rng.choice(["a", "b", "c", None], 40_000, p=[0.5, 0.47, 0.01, 0.02])
    table = customers(rng, 40_000).assign(shop=shops)
    table.loc[table.shop == "c", "age"] += 8
    table.loc[7, "shop"] = "lone"
    found = gl.compare_by(folder(tmp_path / "a", table), "shop", rng=0)
    assert (found.groups["c"].reject, found.groups["(missing)"].reject) == (True, False)
    assert set(found.groups) == {"a", "b", "c", "(missing)"}
    own, count = found.groups["c"], int((table.shop == "c").sum())
    assert own.changed_columns == ["age"]
    assert own.to_dict()["rows"] == {"before": 39_999 - count, "after": count}
    rest, inside = (table.shop[rows] == "c" for rows in own.typical_rows)
    assert (len(inside), inside.all(), rest.any()) == (5, True, False)
    assert "random part of the rest" in str(found)
    assert "single row: shop = 'lone'" in str(found)
    assert "shop = c" in found.to_html()


def test_tallies_of_batches_add_up_to_that_of_all_rows():
    rng = np.random.default_rng(0)
    pooled = pooling.pool(
        *(entrance.read(mixed(rng, 300), "t", ReadOptions()) for _ in "ab"), Roles()
    )
    columns, panels = fitted(pooled, np.arange(600))
    probes = Battery(
        Context(columns, panels, 600, whole=False, exact=False, backend="numpy")
    ).probes

    def tallies(rows):
        bins = Bins(np.searchsorted(rows, [0, 100, 350, 600]))
        return [probe.tally([column.take(rows) for column in columns], bins) for probe in probes]

    added = [{} for _ in probes]
    for rows in np.arange(0, 300, 2), np.r_[1:300:2, 300:600]:
        for total, tally in zip(added, tallies(rows), strict=True):
            streamed.add_tally(total, tally)
    for parts, whole in zip(added, tallies(np.arange(600)), strict=True):
        for name in whole:
            np.testing.assert_allclose(parts[name], whole[name], rtol=1e-3, atol=1e-2)


def test_how_the_rows_are_stored_changes_nothing(tmp_path):
    rng = np.random.default_rng(0)
    before, after = (mixed(rng, rows).drop(columns="vector") for rows in (9000, 7000))
    before.to_parquet(tmp_path / "one.parquet", row_group_size=700)
    found = [
        gl.compare(*sides, rng=0)
        for sides in (
            (folder(tmp_path / "a", before), folder(tmp_path / "b", after, 11)),
            (folder(tmp_path / "c", before, 1, "csv"), folder(tmp_path / "d", after, 2, "csv.gz")),
            (str(tmp_path / "on*.parquet"), after),
        )
    ]
    assert found[0].to_dict()["rows"] == {"before": 9000, "after": 7000}
    assert "uses every row" in str(found[0])
    assert not found[0].reject
    assert [f.statistic for f in found] == pytest.approx([found[0].statistic] * 3, abs=0.02)


def test_a_change_is_explained_and_its_rows_can_be_found(tmp_path):
    rng = np.random.default_rng(0)
    before, after = mixed(rng, 6000), mixed(rng, 6000)
    after.loc[5000:, "age"] += 60
    found = gl.compare(folder(tmp_path / "a", before), folder(tmp_path / "b", after), rng=0)
    assert found.changed_columns == ["age"]
    assert min(found.typical_rows[1]) >= 5000
    assert "6,000 rows" in found.to_html()


def test_every_row_counts(tmp_path):
    """A sample of 2,000 rows would have about one of the 40 that changed."""
    rng = np.random.default_rng(0)
    before, after = (customers(rng, 40_000).assign(unit="kg") for _ in "ab")
    after.loc[:39, "unit"] = "lb"
    found = gl.compare(folder(tmp_path / "a", before), folder(tmp_path / "b", after), rng=0)
    assert found.changed_columns == ["unit"]


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize(("m", "n"), [(2500, 2500), (40, 6000)])
def test_the_level_holds_on_sorted_rows(m, n, monkeypatch):
    monkeypatch.setattr(streamed, "MOST_COSTLY_ROWS", 2000)

    def pvalue(rng):
        tables = (
            customers(rng, rows)[["income", "spend"]].sort_values("income") for rows in (m, n)
        )
        sides = (
            partitions.Dataset.of(entrance.read(table, "t", ReadOptions())) for table in tables
        )
        return gl.compare(*sides, rng=rng).pvalue

    assert_levels([pvalue(rng) for rng in np.random.default_rng(0).spawn(100)])


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_ordered_rows_are_kept_in_stretches():
    def pvalue(rng, ordered):
        series = np.convolve(rng.normal(size=40_000), np.ones(20), "same").reshape(2, -1)
        sides = (partitions.Dataset.of(entrance.read(side, "t", ReadOptions())) for side in series)
        return gl.compare(*sides, rng=rng, ordered=ordered).pvalue

    streams = np.random.default_rng(0).spawn(150)
    assert_levels([pvalue(rng, True) for rng in streams], exact=False)
    assert sum(pvalue(rng, False) <= 0.05 for rng in streams[:10]) >= 5


def test_small_folders_and_exact_tests_are_read_whole(tmp_path):
    rng = np.random.default_rng(0)
    for rows, options in (300, {}), (3000, {"exact": True}), (3500, {"given": "plan"}):
        before, after = customers(rng, rows), customers(rng, rows)
        path = folder(tmp_path / str(rows), before)
        (path / "_SUCCESS").touch()
        (path / "README.txt").write_text("Not a table.")
        found = gl.compare(path, after, rng=0, **options)
        assert found.pvalue == gl.compare(before, after, rng=0, **options).pvalue


def test_files_may_differ_in_their_columns_and_types(tmp_path):
    rng = np.random.default_rng(0)
    before, after = (
        customers(rng, 4000).assign(code=rng.choice(["007", "012"], 4000)) for _ in "ab"
    )
    path = folder(tmp_path / "b", after[:2000])
    after[2000:].astype({"age": str}).drop(columns="plan").to_parquet(path / "z.parquet")
    after[:0].to_parquet(path / "empty.parquet")
    found = gl.compare(folder(tmp_path / "a", before, 2, "csv"), path, rng=0, categorical="code")
    assert found.changed_columns == ["plan"]
    assert any("lack 'plan'" in notice for notice in found.notices)


def test_trouble_names_its_file_and_line(tmp_path):
    table = customers(np.random.default_rng(0), 9000)
    path = folder(tmp_path / "a", table, 1, "csv")
    with (path / "part-000.csv").open("a") as file:
        file.write("1,2\n")
    with pytest.raises(gl.InputError, match=r"Line 9,002 of .*part-000.csv"):
        gl.compare(path, table)
    (tmp_path / "broken.parquet").write_text("no")
    with pytest.raises(gl.InputError, match=r"broken.parquet can't be read"):
        gl.compare(tmp_path / "*.parquet", table)
    with pytest.raises(gl.InputError, match="has no files of tables"):
        gl.compare(tmp_path / "*.tsv", table)


def test_a_file_that_changes_between_passes_is_refused(tmp_path):
    table = customers(np.random.default_rng(0), 3000)
    counted = entrance.open_source(folder(tmp_path / "a", table, 1, "csv"), "a", ReadOptions())
    assert len(counted) == 3000
    pd.concat([table, table]).to_csv(tmp_path / "a" / "part-000.csv", index=False)
    with pytest.raises(gl.InputError, match="changed while it was being read"):
        gl.compare(counted, table)


@pytest.mark.parametrize("rows", [400, 8000])
def test_codes_that_look_like_numbers_in_some_files_are_the_same_codes(tmp_path, rows):
    table = pd.DataFrame({"code": np.repeat(["01", "02", "A", "B"], rows // 4)})
    by_code = folder(tmp_path / "a", table, 2, "csv")
    (by_code / "_SUCCESS").write_text("done")
    (by_code / "empty.csv").touch()
    mixed_up = folder(tmp_path / "b", table.sample(frac=1, random_state=0), 1, "csv")
    assert gl.compare(by_code / "*", mixed_up, rng=0).pvalue > 0.5


def test_copies_and_repeated_rows_are_found_in_a_sample(tmp_path):
    rng = np.random.default_rng(0)
    before, fresh = customers(rng, 4000), customers(rng, 2800)
    old = folder(tmp_path / "old", before)
    copied = gl.compare(old, folder(tmp_path / "copied", pd.concat([before[:1200], fresh])), rng=0)
    assert copied.copied_share == pytest.approx(0.3, abs=0.1)
    assert all(copy == original for copy, original in copied.copied_rows)
    twice = gl.compare(old, folder(tmp_path / "twice", pd.concat([fresh, fresh])), rng=0)
    assert [problem.kind for problem in twice.problems] == ["repeated rows"]


def test_relations_are_tested_on_a_sample_and_margins_on_every_row(tmp_path, monkeypatch):
    monkeypatch.setattr(streamed, "MOST_COSTLY_ROWS", 3000)
    rng = np.random.default_rng(0)
    before, after = customers(rng, 10_000), customers(rng, 10_000)
    old = folder(tmp_path / "old", before)
    joined = after.assign(spend=rng.permutation(after.spend))
    result = gl.compare(old, folder(tmp_path / "joined", joined), rng=0)
    assert result.changed_pairs[0].columns == ("income", "spend")
    assert "of them for relations between columns" in result.notices[0]
    rare = after.assign(age=after.age.mask(after.index % 500 == 0))
    assert gl.compare(old, folder(tmp_path / "rare", rare), rng=0).changed_columns == ["age"]


def test_json_lines_in_pieces_are_the_whole_file(tmp_path, monkeypatch):
    table = customers(np.random.default_rng(0), 300)
    table.loc[:199, "plan"] = None
    table.to_json(path := tmp_path / "rows.jsonl", orient="records", lines=True)
    whole = entrance.read(path, "")
    monkeypatch.setattr(json_lines, "_CHARACTERS_A_BATCH", 5000)
    assert len(list(json_lines._batches(Location.parse(str(path)).found(), ReadOptions()))) > 3
    for name, array in entrance.read(path, "").columns.items():
        assert array.to_pylist() == whole.columns[name].to_pylist()
    path.write_text(path.read_text() + '{"age": }\n')
    with pytest.raises(gl.InputError, match=r"near line 30[12]"):
        entrance.read(path, "")


@given(st.lists(st.floats(), min_size=1, max_size=40), st.lists(st.floats(), min_size=1))
def test_the_compiled_search_is_that_of_numpy(fitted, values):
    cells, values = Intervals.fit(np.array([0.0, *fitted])), np.array([*fitted, *values])
    many = np.resize(values, 20_000)
    assert cells.place(many)[: len(values)].tolist() == cells.place(values).tolist()


def test_streamed_groups_have_the_names_and_columns_of_the_whole_table(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.to_datetime(np.repeat(["2020-01-01", "2020-01-02", "2020-01-03"], 1500))
    table = pd.DataFrame({"day": days, "x": rng.normal(size=4500)})
    path = folder(tmp_path / "a", table[:3000])
    table[3000:].assign(extra=rng.normal(size=1500)).to_parquet(path / "z.parquet")
    found = gl.compare_by(path, "day", rng=0)
    assert list(found.groups) == ["2020-01-03", "2020-01-01", "2020-01-02"]
    assert [(g.changed_columns, g.problems) for g in found.groups.values()] == [
        (["extra"], []),
        ([], []),
        ([], []),
    ]
    assert any("lack 'extra'" in notice for notice in found.notices)
