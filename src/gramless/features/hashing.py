"""Hashes of values, and the compiled steps of sketches. This module stands alone."""

from typing import Any

import numpy as np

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


def of_numbers(values: Any) -> Any:
    """Hash numbers in double precision. NaN gets 0."""
    hashes = np.empty(len(values), np.uint64)
    for row in range(len(values)):
        value = np.float64(values[row] + 0.0)
        hashes[row] = short(value.view(np.uint64)) * np.uint64(value == value)
    return hashes


def round_significant(values: Any, digits: int) -> None:
    """Round in place to so many significant digits, where that takes from 0 to 21 decimals."""
    for row in range(len(values)):
        size = np.float64(abs(values[row]))
        # 1233 / 4096 is about log₁₀ 2, so this is the decimal exponent or one less.
        power = min(max((int(size.view(np.int64) >> 52) - 1023) * 1233 >> 12, -32), 31)
        decimals = digits - 1 - power - (size >= _POWERS[np.uintp(power + 33)])
        if 0 <= decimals < 22:
            scale = _POWERS[np.uintp(decimals + 32)]
            values[row] = np.rint(values[row] * scale) / scale


def add_salted(totals: Any, hashes: Any, salt: Any) -> None:
    """Add one column's share to the hashes of whole rows. A missing value adds nothing."""
    for row in range(len(totals)):
        totals[row] += mixed(hashes[row] * np.uint64(salt))


def ordinals(values: Any, most: float) -> Any:
    """Return an integer for each number that isn't NaN, which rises as the number does."""
    keys, count = np.empty(len(values), np.int64), 0
    for value in values:
        size = np.float64(min(abs(value), most)).view(np.int64)
        keys[np.uintp(count)] = -size if value < 0 else size
        count += value == value
    return keys[:count]


def ordinals_of_rows(ordered: Any, most: float) -> tuple[Any, Any]:
    """Return the `ordinals` of each sorted row, and their number. The last fills up its row."""
    keys, totals = np.empty(ordered.shape, np.int64), np.empty(len(ordered), np.int64)
    for row in range(len(ordered)):
        own = ordinals(ordered[row], most)
        totals[row] = len(own)
        for k in range(keys.shape[1]):
            keys[row, k] = own[min(k, len(own) - 1)] if len(own) else 0
    return keys, totals


def bounds(keys: Any, dropped: int, least: float, greatest: float) -> Any:
    """Return the range of numbers whose `ordinals`, less their last bits, give each key."""
    found = np.empty((2, len(keys)))
    for end in range(2):
        for k in range(len(keys)):
            ordinal = ((keys[k] + end) << dropped) - end
            size = np.int64(abs(ordinal)).view(np.float64)
            found[end, k] = min(max(-size if ordinal < 0 else size, least), greatest)
    return found


def quantiles(bounds: Any, counts: Any, levels: Any) -> Any:
    """Return the quantiles of counted numbers that are spread evenly between their `bounds`."""
    total, found = 0, np.empty(len(levels))
    for count in counts:
        total += count
    bucket, end = 0, counts[0]
    for k in range(len(levels)):
        rank = min(max(levels[k], 0.0), 1.0) * total
        while bucket > 0 and end - counts[bucket] >= rank:
            bucket, end = bucket - 1, end - counts[bucket]
        while bucket < len(counts) - 1 and end < rank:
            bucket, end = bucket + 1, end + counts[bucket + 1]
        low, high = bounds[0, bucket], bounds[1, bucket]
        found[k] = high - (high - low) * (end - rank) / counts[bucket]
    return found


def count_runs(ordered: Any, lengths: Any, most: int) -> tuple[Any, Any, Any]:
    """Count the runs of equal keys among the first `lengths` of each row, up to `most` runs.

    It returns the keys and the counts of all the rows in turn, and the edges between the rows.
    """
    keys, counts = np.empty(len(ordered) * most, np.int64), np.zeros(len(ordered) * most, np.int64)
    edges, used = np.zeros(len(ordered) + 1, np.int64), 0
    for row in range(len(ordered)):
        own = ordered[row]
        for k in range(lengths[row]):
            is_new = k == 0 or own[k] != own[k - 1]
            if used + is_new > edges[row] + most:
                break
            used += is_new
            keys[np.uintp(used - 1)] = own[k]
            counts[np.uintp(used - 1)] += 1
        edges[row + 1] = used
    return keys[:used].copy(), counts[:used].copy(), edges


def count_keys(keys: Any, dropped: int, ceiling: int) -> tuple[Any, Any]:
    """Count the keys up to a `ceiling`, without their last bits, and return them in any order.

    A key may come more than once, with a part of its count each time.
    """
    slots = 1 << _SLOT_BITS
    held, counts = np.zeros(slots, np.int64), np.zeros(slots, np.int64)
    surplus, used, spilt = np.empty(len(keys), np.int64), 0, 0
    for whole in keys:
        if whole > ceiling:
            continue
        key = whole >> dropped
        slot = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _SLOT_BITS)
        while held[slot] != key and counts[slot]:
            slot = (slot + np.uint64(1)) & np.uint64(slots - 1)
        if counts[slot] or 2 * used < slots:
            used += counts[slot] == 0
            held[slot], counts[slot] = key, counts[slot] + 1
        else:
            surplus[spilt], spilt = key, spilt + 1
    found, totals, at = np.empty(used + spilt, np.int64), np.ones(used + spilt, np.int64), 0
    for k in range(slots):
        if counts[k]:
            found[at], totals[at], at = held[k], counts[k], at + 1
    for k in range(spilt):
        found[used + k] = surplus[k]
    return found, totals
