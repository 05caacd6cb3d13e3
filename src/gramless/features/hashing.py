"""Hashes of values, and the compiled steps of sketches."""

from typing import Any

import numpy as np

from gramless.common.limits import LARGEST_TO_SUBTRACT
from gramless.common.types import Floats, Ints
from gramless.engine.jit import Array, Value, Variable, compiled, elementwise, loop, repeat, when

HASH_BITS = 48
"""Among a billion values, four in a million share a hash of this length."""
_SLOT_BITS = 12
"""The table of `count_keys` has 2¹² slots, which take 64 kB. It is kept at most half full."""
_POWERS = 10.0 ** np.arange(-32, 33)


def mixed(words: Any) -> Any:
    """Scramble 64-bit words with the finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def short(words: Any) -> Any:
    """Return a hash of each word that is never 0, which stands for a missing value."""
    return (mixed(words + np.uint64(1)) >> np.uint64(64 - HASH_BITS)) | np.uint64(1)


@elementwise(np.uint64)
def of_numbers(value: Value) -> Any:
    """Hash numbers in double precision. NaN gets 0."""
    return short((value.astype(np.float64) + 0.0).view(np.uint64)) * ~np.isnan(value)


def to_significant(values: Floats, digits: int) -> Floats:
    """Round to so many significant digits, where that takes from 0 to 21 decimals."""
    return np.asarray(_to_significant(values, digits, _POWERS))


@elementwise(np.float64)
def _to_significant(given: Value, digits: Value, powers: Array) -> Any:
    value = given.astype(np.float64)
    # 1233 / 4096 is about log₁₀ 2, so this is the decimal exponent or one less.
    power = (((abs(value).view(np.int64) >> 52) - 1023) * 1233 >> 12).clip(-32, 31)
    decimals = digits - 1 - power - (abs(value) >= powers[power + 33])
    scale = powers[decimals.clip(0, 21) + 32]
    return np.where((decimals >= 0) & (decimals < 22), np.rint(value * scale) / scale, value)


@compiled
def add_salted(totals: Array, hashes: Array, salt: Value) -> None:
    """Add one column's share to the hashes of whole rows. A missing value adds nothing."""
    for row in loop(totals.length):
        totals[row] += mixed(hashes[row] * salt)


def ordinals(values: Any) -> Any:
    """Return an integer for each number, which rises as the number does."""
    sizes = np.minimum(abs(values.astype(np.float64)), LARGEST_TO_SUBTRACT).view(np.int64)
    return np.where(values < 0, -sizes, sizes)


def from_ordinals(keys: Ints) -> Floats:
    return np.asarray(np.sign(keys) * np.abs(keys).view(np.float64))


@compiled
def write_ordinals(values: Array, keys: Array) -> Value:
    """Write the `ordinals` of the numbers that aren't NaN, and return how many those are."""
    count = Variable(0)
    for value in values:
        keys[count] = ordinals(value)
        count += ~np.isnan(value)
    return count


def count_keys(keys: Ints, dropped: int) -> tuple[Ints, Ints]:
    """Count the keys without their last bits, and return them in any order.

    A key may come more than once, with a part of its count each time.
    """
    held, counts = np.zeros((2, 1 << _SLOT_BITS), np.int64)
    surplus = np.empty(len(keys), np.int64)
    spilt = _count_in_table(keys, dropped, held, counts, surplus)
    used = counts > 0
    return np.r_[held[used], surplus[:spilt]], np.r_[counts[used], np.ones(spilt, np.int64)]


@compiled
def _count_in_table(
    keys: Array, dropped: Value, held: Array, counts: Array, surplus: Array
) -> Value:
    """Count by linear probing. Return the number of keys that found no room, and are `surplus`."""
    used, spilt = Variable(0), Variable(0)
    for whole in keys:
        key = whole >> dropped
        slot = Variable(key.view(np.uint64) * 0x9E3779B97F4A7C15 >> 64 - _SLOT_BITS, np.int64)
        with repeat() as only_while:
            only_while((held[slot] != key) & (counts[slot] > 0))
            slot.set((slot + 1) & (held.length - 1))
        has_room = (counts[slot] > 0) | (2 * used < held.length)
        with when(has_room):
            used += counts[slot] == 0
            held[slot] = key
            counts[slot] += 1
        with when(~has_room):
            surplus[spilt] = key
            spilt += 1
    return spilt
