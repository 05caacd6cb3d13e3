"""Traced code against NumPy and plain Python, which run the same functions on the same numbers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gramless.engine.jit import Value, Variable, compiled, elementwise, loop, repeat, when

TYPES = ["bool", "uint8", "int16", "int64", "uint64", "float32", "float64"]


def of_any_numbers(x, y):
    least = np.minimum(x, y)
    return [x < y, x >= y, x == y, x != y, np.where(x > y, x, y), least, np.isnan(x), x / y]


def of_quantities(x, y):
    return [x + y, x - y, x * y, abs(x), x * 3 + 1, x + 0.5, x.astype(np.float32), -x]


def of_integers(x, y):
    return [x >> 3, x << 2, x & y, x | y, x ^ y, ~x, x.astype(np.int8), x.astype(np.uint64)]


def of_floats(x, y):
    return [np.rint(x), np.floor(x), np.sqrt(x), x * y + x, x.view(f"i{x.dtype.itemsize}")]


def expressions(x, y):
    kinds = x.dtype.kind + y.dtype.kind
    found = of_any_numbers(x, y) + (of_quantities(x, y) if "b" not in kinds else [])
    found += of_integers(x, y) if set(kinds) <= set("iu") else []
    return found + (of_floats(x, y) if x.dtype.kind == "f" else [])


@compiled
def evaluate(xs, ys, outs):
    for row in loop(xs.length):
        for out, value in zip(outs, expressions(xs[row], ys[row]), strict=True):
            assert value.dtype == out.dtype
            out[row] = value


@pytest.mark.parametrize(
    "types",
    [*((t, t) for t in TYPES), ("int16", "uint8"), ("float32", "int64"), ("float32", "bool")],
)
@given(st.data())
def test_operations_give_the_types_and_the_bits_that_numpy_does(types, data):
    xs, ys = (data.draw(arrays(dtype, 37)) for dtype in types)
    ys[np.isnan(ys)] = 1  # Only the first argument of `minimum` passes on a NaN.
    with np.errstate(all="ignore"):
        expected = expressions(xs, ys)
    found = tuple(map(np.empty_like, expected))
    evaluate(xs, ys, found)
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_array_equal(one, other)


@compiled
def copy(source, out):
    for row in loop(source.length):
        for column in loop(source.shape[1]):
            out[row][column:][0] = source[:, column][row]


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, ::3], np.s_[2:, :0]])
def test_arrays_are_read_and_written_whatever_their_strides(view):
    source = np.arange(60.0).reshape(5, 12)[view]
    copy(source, out := np.empty(source.shape[::-1], np.int32).T)
    np.testing.assert_array_equal(out, source)


def test_loops_and_branches_follow_the_data():
    @compiled
    def collatz(start):
        number, steps = Variable(start), Variable(0)
        with repeat() as only_while:
            only_while(number > 1)
            is_odd = number & 1
            with when(is_odd):
                number.set(3 * number + 1)
                steps += 1
            number >>= 1
            steps += 1
        return steps

    assert [collatz(start) for start in (1, 6, 27)] == [0, 8, 111]


def test_vectors_are_loaded_combined_with_numbers_and_added_up():
    @compiled
    def weigh(values, weight, out, *, lanes):
        vector = values.load(lanes) * weight
        out[0], out[1] = vector.sum(), (vector > 40).any()

    for lanes, expected in (8, [84, 0]), (32, [1488, 1]):
        weigh(np.arange(32, dtype=np.float32), np.float32(3), out := np.empty(2), lanes=lanes)
        assert out.tolist() == expected


def test_what_would_silently_go_wrong_is_refused():
    @compiled
    def forgets(values):
        total = values[0] + 0
        for value in values:
            total += value

    with pytest.raises(TypeError, match="Only a `Variable`"):
        forgets(np.ones(3))
    with pytest.raises(TypeError, match="only known at run time"):
        elementwise(float)(lambda value: 1 if value > 0 else 0)(np.ones(3))
    with pytest.raises(TypeError, match="byte order"):
        elementwise(float)(Value.of)(np.ones(3, np.dtype(float).newbyteorder()))
