"""What each kind must see, and what it must not take for a change."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_alike, columns_of, dated, on

import gramless as gl
from gramless.columns import precision
from gramless.sources.memory import from_memory


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["frame", "csv", "parquet", "jsonl"])
def saved(request, tmp_path):
    """Turns cells into a table with the column x, in each of these forms in turn."""

    def save(cells, name="x"):
        table = pd.DataFrame({name: cells, "other": 1})
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.{request.param}"
        if request.param == "jsonl":
            table.to_json(path, orient="records", lines=True, double_precision=15)
        elif request.param != "frame":
            getattr(table, f"to_{request.param}")(path, index=False)
        return table if request.param == "frame" else path

    return save


def summary(before, after):
    """That of the one column that changed."""
    found = gl.compare(before, after, rng=0)
    (change,) = found.column_changes
    assert change.column in found.to_dict()["compared_columns"]
    return change.summary


@pytest.mark.parametrize("label", ["NA", "None", "-", "?", ""])
@pytest.mark.parametrize("others", [["EU", "AS"], ["1", "2"]])
def test_a_label_of_a_frame_is_not_missing(label, others):
    assert "missing 0% → 33%" in summary({"x": [label, *others] * 50}, {"x": [None, *others] * 50})


@pytest.mark.parametrize(
    ("others", "count"), [(["Europe", "Asia"], ["1"] * 150), (["EU", "APAC"], ["1", "NA"] * 75)]
)
def test_in_a_text_file_it_is_missing_with_a_notice_if_it_is_unlike_the_labels(run, others, count):
    for name, label in ("a.csv", "NA"), ("b.csv", ""):
        pd.DataFrame({"region": [label, *others] * 50, "n": count}).to_csv(name, index=False)
    code, _, err = run("compare", "a.csv", "b.csv")
    assert (code, "'NA' counts as missing" in err, "--na" in err) == (0, True, True)


@pytest.mark.parametrize("labels", [["NA", "EU", "APAC"], ["None", "Mild", "Severe"]])
def test_in_a_text_file_it_is_a_label_among_labels_like_it(run, labels):
    days = dated(30, 150).assign(region=labels * 1500)[["time", "region"]]
    days.assign(
        region=days.region.mask(on(days, "2026-02-03") & (days.region == labels[0]))
    ).to_csv("days.csv", index=False)
    assert "missing 33%" in run("history", "days.csv", "--time", "time")[1]


def test_in_a_text_file_a_region_that_turns_blank_is_found_unless_told(run):
    for name, label in ("a.csv", "NA"), ("b.csv", ""):
        pd.DataFrame({"region": [label, "EU", "AS"] * 50, "n": 1}).to_csv(name, index=False)
    assert "missing 0% → 33%" in run("compare", "a.csv", "b.csv")[1]
    assert run("compare", "a.csv", "b.csv", "--na", "")[::2] == (1, "")
    assert run("compare", "a.csv", "b.csv", "--na", "null,na")[0] == 0
    assert_alike(pd.read_csv("a.csv"), "a.csv")
    assert_alike(pd.read_csv("a.csv", keep_default_na=False), "a.csv")


def test_a_monitor_and_a_model_keep_what_na_meant(run, rng):
    table = pd.DataFrame({"region": rng.choice(["NA", "EU", None], 600), "x": rng.normal(size=600)})
    table["y"] = 5.0 * (table.region == "NA")
    table.to_csv("t.csv", index=False)
    table[:300].to_parquet("t.parquet")
    assert run("monitor", "t.parquet", "t.csv")[0] == 0
    run("fit", "t.parquet", "--target", "y", "-o", "model")
    run("predict", "model", "t.csv", "-o", "out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv").prediction, table.y, atol=0.1)


@pytest.mark.parametrize("labels", [["1.1", "1.10"], ["007", "7"], ["1,234", "5,678"]])
def test_labels_of_a_frame_are_not_merged_or_refused_as_numbers(labels):
    before, after = (
        {"x": rng} for rng in (labels[:1] * 90 + labels[1:] * 10, labels[1:] * 90 + labels[:1] * 10)
    )
    assert labels[1] in summary(before, after)
    model = gl.GaussianProcess().fit(before | {"z": [0] * 100}, [0] * 90 + [1] * 10)
    np.testing.assert_allclose(model.predict({"x": labels, "z": [0, 0]}), [0, 1], atol=0.05)


@pytest.mark.parametrize("first", ["40012200000000000001", 2**62, 4001220000000001])
def test_long_codes_keep_every_digit(saved, rng, first):
    codes = np.array([first, type(first)(int(first) + 1)], object)
    before, after = (list(codes[(rng.random(300) < share) * 1]) for share in (0.1, 0.9))
    assert str(codes[1]) in summary(saved(before), saved(after)).replace(",", "")
    both = {"code": before, "y": [code == first for code in before]}
    assert gl.dependence(both, rng=0).pairs[0].reject


@pytest.mark.parametrize("meter", [1e2, 1e5, 1e8])
@pytest.mark.parametrize("values", [np.arange(1, 6) / 10, np.arange(5) / 3, np.arange(3.0)])
def test_rounding_error_is_no_change(rng, meter, values):
    exact, readings = rng.choice(values, 600), rng.uniform(0, meter, 600).round(2)
    noisy = (readings + exact + 0.1) - readings - 0.1
    assert_alike({"x": exact}, {"x": noisy})
    assert not gl.Monitor({"x": exact}, rng=0).update({"x": noisy}).alarm


@given(st.integers(-14, 12), st.sampled_from([0, -999, 1e9]), st.sampled_from([0, 1.7e9]))
def test_real_steps_are_never_taken_for_rounding_error(power, sentinel, offset):
    levels = np.r_[10.0**power * (offset + np.arange(1, 6)), sentinel]
    values = np.tile(levels, 20)
    assert len(np.unique(precision.applied(values, precision.fit([values])))) == len(set(levels))


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("{} kg", "{} lb", "lb"),
        ("${}", "€{}", "€"),
        ("{} USD", "{} CHF", "CHF"),
        ("{}°C", "{}°F", "°F"),
    ],
)
@pytest.mark.parametrize("share", [1, 0.2])
def test_a_change_of_unit_is_found_and_named(saved, rng, old, new, word, share):
    values = rng.normal(70, 9, 400).round(1)
    before = saved([old.format(v) for v in values])
    after = saved([(new if rng.random() < share else old).format(v) for v in values])
    assert f"new unit {word}" in summary(before, after)
    assert gl.Monitor(before, rng=0).update(after).alarms[0].columns == ["x"]


def test_a_name_does_not_make_a_key(saved, rng):
    before = np.r_[np.arange(300), rng.integers(300, size=100)]
    after = np.where(rng.random(400) < 0.3, 7, before)
    for spell in int, "P{}".format:
        sides = (saved(list(map(spell, side)), "product_id") for side in (before, after))
        assert "7" in summary(*sides)


def test_one_value_with_two_commas_settles_the_thousands(saved):
    amounts = [*range(1000, 16_000, 250), 1_250_000]
    spelt = [f"${amount:,}" for amount in amounts]
    assert gl.compare(saved(amounts), saved(spelt), rng=0).pvalue > 0.9
    assert gl.compare(saved(spelt[:-1]), saved(spelt), rng=0).pvalue > 0.5


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("seconds", [[30, 90.5, 4000], [1 / 3, 2 / 3, 1], [-3600, 9e4, 2e6]])
def test_durations_are_alike_in_every_format(tmp_path, rng, seconds):
    table = pd.DataFrame(
        {"wait": pd.to_timedelta(rng.choice(seconds, 200), "s").round("us"), "n": 1}
    )
    table.to_parquet(tmp_path / "t.parquet")
    table.to_excel(tmp_path / "t.xlsx", index=False)
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True, date_format="epoch")
    for path in tmp_path.iterdir():
        assert_alike(table, path)
        assert gl.compare(table.assign(wait=2 * table.wait), path, rng=0).changed_columns == [
            "wait"
        ]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("-1 days +23:00:00", -3600),
        ("2 days, 0:00:01.5", 172_801.5),
        ("25:30:00", 91_800),
        ("PT1H1.5S", 3601.5),
        ("P1DT0H2M0S", 86_520),
        ("1:23.456", 83.456),
    ],
)
def test_spellings_of_durations(text, seconds):
    column = columns_of(from_memory({"x": [text]}, "t"))["x"]
    assert (column.kind, column.values[0]) == ("duration", pytest.approx(seconds))


def test_durations_are_described_as_durations():
    before, after = ({"wait": pd.to_timedelta(np.arange(301) + k, "min")} for k in (0, 600))
    assert summary(before, after).startswith(
        "shifted up by about 10:00:00 (median 2:30:00 → 12:30:00)"
    )


def lists(rng, short=0.05, mean=0):
    return [rng.normal(mean, size=3 if rng.random() < short else 5).tolist() for _ in range(400)]


def tags(rng, rare="C#"):
    return [[t for t in ("C", "C++", rare) if rng.random() < 0.4] for _ in range(400)]


def test_lists_of_uneven_length(saved, rng):
    before = saved(lists(rng))
    assert not gl.compare(before, saved(lists(rng)), rng=0).reject
    assert "length" in summary(before, saved(lists(rng, short=0.3)))
    assert "list mean" in summary(before, saved(lists(rng, mean=0.5)))
    assert gl.compare(saved(lists(rng, short=0)), before, rng=0).reject


def test_lists_of_tags(saved, rng):
    before = tags(rng)
    assert_alike(saved(before), saved([own[::-1] for own in before]))
    assert "tag “Go” 0% →" in summary(saved(before), saved(tags(rng, "Go")))


@pytest.mark.parametrize(
    ("draw", "changed", "effect"),
    [
        (lists, lambda rng: lists(rng, 0.9), lambda cells: [len(c) for c in cells]),
        (tags, lambda rng: tags(rng, "Go"), lambda cells: ["C#" in c for c in cells]),
        (
            lambda rng: pd.to_timedelta(rng.exponential(size=400), "h"),
            lambda rng: pd.to_timedelta(rng.exponential(3, 400), "h"),
            lambda cells: cells.total_seconds() / 3600,
        ),
    ],
    ids=["lists", "tags", "durations"],
)
def test_every_command_takes_the_new_kinds(tmp_path, rng, draw, changed, effect):
    cells = draw(rng)
    table = {"x": cells, "y": np.array(effect(cells), float) + rng.normal(0, 0.05, 400)}
    assert "<img" in gl.compare(table, table | {"x": changed(rng)}, rng=0).to_html()
    assert gl.dependence(table, rng=0).pairs[0].strength > 0.7
    gl.Monitor({"x": cells}, rng=0).save(tmp_path / "state")
    assert not gl.Monitor.load(tmp_path / "state").update({"x": draw(rng)}).alarm
    assert gl.Monitor.load(tmp_path / "state").update({"x": changed(rng)}).alarm
    days = np.datetime64("2026-01-05") + np.arange(24)
    found = gl.history({"day": days[:1].repeat(400), "x": cells}, "day")
    for day in days[1:]:
        found.update({"day": np.full(400, day), "x": (draw if day < days[-1] else changed)(rng)})
    assert [(one.start.day, one.columns) for one in found.incidents] == [(28, ["x"])]
    gl.GaussianProcess().fit({"x": cells}, table["y"]).save(tmp_path / "model")
    new = draw(rng)
    predicted = gl.GaussianProcess.load(tmp_path / "model").predict({"x": new})
    assert np.corrcoef(predicted, effect(new))[0, 1] > 0.9


def test_tensors_are_as_their_float32_copies(rng):
    torch = pytest.importorskip("torch")
    x, y = torch.tensor(rng.normal(size=(2, 200, 40))).bfloat16()
    copies = x.float().numpy(), y.float().numpy()
    for given_ in (x, y), (x.float().requires_grad_(), y.float().requires_grad_()):
        assert gl.kid(*given_).value == gl.kid(*copies).value
        assert gl.compare(*given_, rng=0).statistic == gl.compare(*copies, rng=0).statistic
        columns = ({"v": list(side)} for side in given_)
        assert gl.compare(*columns, rng=0).statistic == gl.compare(*copies, rng=0).statistic


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (["", "a"], 'category "" is gone'),
        (["c", "a", "b"], "category c is gone"),
        ([0, 1], "value 0"),
    ],
)
def test_a_value_whose_share_of_the_rows_stayed_is_not_named(values, said):
    result = gl.compare({"t": values * 50}, {"t": [None, *values[1:]] * 50}, rng=0)
    summary = result.column_changes[0].summary
    assert said in summary
    assert not re.search(r"\b(\d+%) → \1", summary)
