import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramless import InputError
from gramless import kernels as k
from gramless.kernels._parse import parse


@pytest.mark.parametrize(
    ("text", "kernel"),
    [
        ("gaussian * periodic(period=1) + linear", k.Gaussian() * k.Periodic(1) + k.Linear()),
        (" 2 * (Matern([1, 2], nu=0.5) + 1) ** 2", 2 * (k.Matern([1, 2], 0.5) + 1) ** 2),
        ("periodic(7 / 365.25).on(day)", k.Periodic(7 / 365.25).on("day")),
        ("word_ngrams(1, 3).on('a b', 0)", k.WordNgrams(1, 3).on("a b", 0)),
    ],
)
def test_text_is_the_kernel_that_python_would_build(text, kernel):
    assert parse(text) == kernel


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gausian", "Did you mean gaussian"),
        ("gaussian(width=1)", "takes bandwidth"),
        ("gaussian(-1)", "positive"),
        ("gaussian - linear", "difference"),
        ("gaussian +", "can't be read"),
        ("3", "can't be read"),
        ("9 ** 9 ** 9 ** 9 * gaussian", "can't be read"),
        ("gaussian.__class__", "can't be read"),
        ("open('made', 'w')", "no kernel called 'open'"),
        ("gaussian(open('made', 'w'))", "no kernel called 'open'"),
        ("gaussian.after(open)", "can't be read"),
        ("linear + " * 500 + "linear", "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused_and_not_run(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        parse(text)
    assert not list(tmp_path.iterdir())


@given(st.lists(st.sampled_from([*"+*/-()[],=2", "gaussian", "taylor", ".on", "**", "'a'", "nu"])))
def test_any_text_gives_a_kernel_or_a_clear_error(words):
    try:
        found = parse("".join(words))
    except InputError as error:
        found = error
    assert isinstance(found, k.Kernel | InputError)


def test_limits_reach_each_part_that_has_the_name_and_change_no_value():
    kernel = parse("(gaussian(2) * periodic(7)).fix(period).bound(bandwidth=(1, 3))")
    wave = k.Periodic(7).fix("period").bound(bandwidth=(1, 3))
    assert kernel == k.Gaussian(2).bound(bandwidth=(1, 3)) * wave == parse(repr(kernel))
    assert (kernel([0, 1.5]) == (k.Gaussian(2) * k.Periodic(7))([0, 1.5])).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gaussian(1).fix(period)", "no hyperparameter 'period'. It has bandwidth"),
        ("gaussian.fix(bandwidth)", "leaves its bandwidth open"),
        ("gaussian.bound(bandwidth=(3, 1))", "the least first"),
        ("gaussian.bound(bandwidth=3)", "two positive numbers"),
    ],
)
def test_limits_that_make_no_sense_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)
