"""`thin`, against dense MMDs and the table's own shares."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from support import customers

import gramless as gl
from gramless.inference.thin import api, herding

TABLE = customers(np.random.default_rng(0), 1500)


def share_of_random_error(points, indices):
    """For the Matérn kernel, which `thin` doesn't use."""
    r = cdist(points, points) / np.sqrt(points.var(axis=0).sum())
    gram, n = (1 + r) * np.exp(-r), len(points)
    signed = np.bincount(indices, minlength=n) / len(indices) - 1 / n
    return signed @ gram @ signed / ((1 - gram.mean()) * (1 / len(indices) - 1 / n))


def test_the_rows_stand_for_a_mixed_table():
    result = gl.thin(TABLE, 100, rng=0)
    numbers = TABLE[["age", "income"]]
    points = np.c_[(numbers - numbers.mean()) / numbers.std(), pd.get_dummies(TABLE.plan)]
    assert share_of_random_error(points.astype(float), result.indices) < 0.1
    assert 0 < result.mmd < result.random_mmd / 3
    chosen = TABLE.iloc[result.indices]
    assert chosen.spend.isna().mean() == pytest.approx(TABLE.spend.isna().mean(), abs=0.015)
    assert chosen.active.mean() == pytest.approx(TABLE.active.mean(), abs=0.015)


def test_each_of_many_labels_keeps_its_share():
    stores = np.repeat([f"store {k}" for k in range(40)], 25)
    chosen = stores[gl.thin({"store": stores}, 80, rng=0).indices]
    assert np.unique(chosen, return_counts=True)[1].tolist() == [2] * 40


def test_the_reported_errors_are_those_of_its_kernel():
    points = np.random.default_rng(0).normal(size=(300, 2))
    widest = herding.Ladder.spanning(points).widest
    kernel = sum(3 ** (2 - k) / 13 * gl.kernels.Gaussian(widest / 2**k) for k in range(3))
    found = herding.herd(points, 20, "auto")
    assert found.mmd == pytest.approx(gl.mmd(points[found.picks], points, kernel, False), rel=0.01)
    assert found.variance == pytest.approx(1 - kernel(points).mean(), rel=1e-4)


def test_many_rows_are_picked_in_parts(monkeypatch):
    monkeypatch.setattr(herding, "_PICKS_A_PART", 40)
    points = np.random.default_rng(0).normal(size=(1001, 2))
    indices = gl.thin(points[points[:, 0].argsort()], 101, rng=0).indices
    assert len(set(indices)) == 101
    assert share_of_random_error(points[points[:, 0].argsort()], indices) < 0.1


@given(st.lists(st.sampled_from([0.5, 1.5, 7.25]), min_size=1, max_size=12), st.data())
def test_no_row_is_picked_twice(values, data):
    count = data.draw(st.integers(1, len(values)))
    result = gl.thin({"value": values}, count, rng=0)
    assert len(result.indices) == count
    assert result.indices.tolist() == sorted(set(result.indices) & set(range(len(values))))
    assert np.isfinite([result.mmd, result.random_mmd]).all()


def test_a_streamed_folder_gives_the_rows_that_a_frame_does(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "_LEAST_SAMPLE", 700)
    for part in range(3):
        TABLE[500 * part : 500 * (part + 1)].to_parquet(tmp_path / f"{part}.parquet", index=False)
    streamed, whole = (gl.thin(source, 10, rng=0) for source in (tmp_path, TABLE))
    assert streamed.indices.tolist() == whole.indices.tolist()
    assert streamed._chosen.columns["income"].to_pylist() == TABLE.income[whole.indices].tolist()


def test_every_kind_of_column_is_chosen_by_and_written(run):
    late = np.arange(200) >= 150
    table = pd.DataFrame(
        {
            "id": np.arange(200),
            "day": pd.date_range("2026-01-01", periods=200),
            "note": [
                f"{'late parcel' if own else 'all fine'} thank you {k}"
                for k, own in enumerate(late)
            ],
            "vector": list(np.random.default_rng(0).normal(size=(200, 8)) + late[:, None]),
            "tags": [["a", "b"][: 1 + own] for own in late],
        }
    )
    table.to_parquet("mixed.parquet")
    assert run("thin", "mixed.parquet", "--rows", 20, "-o", "few.csv")[0] == 0
    few = pd.read_csv("few.csv")
    assert list(few) == list(table)
    assert (few.id >= 150).sum() == 5
    assert json.loads(few.vector[0]) == pytest.approx(table.vector[few.id[0]])


def test_the_command_writes_rows_of_the_file(run):
    code, printed, _ = run("thin", "before.csv", "--rows", 12, "-o", "few.csv", "--json")
    expected = pd.read_csv("before.csv").iloc[json.loads(printed)["indices"]]
    pd.testing.assert_frame_equal(pd.read_csv("few.csv"), expected.reset_index(drop=True))
    again, rows, said = run("thin", "before.csv", "--rows", 12)
    assert (code, again, len(rows.splitlines()), "Chose 12 of 400 rows." in said) == (
        0,
        0,
        13,
        True,
    )
    for arguments, message in [
        (("--rows", 401), "--rows is 401, but before.csv has only 400."),
        (("--rows", 5, "-o", "before.csv"), "would overwrite"),
        (("--rows", 5, "-o", "few.json", "--json"), "is written as CSV"),
        (("--rows", 5, "-o", "few.csv.zst"), "is written as CSV"),
        (("--rows", 5, "--exclude", "age,income,spend,plan,active"), "No column is left"),
    ]:
        code, _, said = run("thin", "before.csv", *arguments)
        assert (code, message in said) == (2, True)


def test_a_dash_stays_missing_and_a_formula_stays_text(run):
    Path("notes.csv").write_text("size,note\n1.5,-\n2.5,--\n3.5,-A1\n4.5,-2\n")
    rows = run("thin", "notes.csv", "--rows", 4)[1].splitlines()
    assert rows[1:] == ["1.5,-", "2.5,--", "3.5,'-A1", "4.5,-2"]
