"""Parsers of numbers and missing values, as people and spreadsheets spell them."""

import re
from collections.abc import Collection, Iterable
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.common.types import Array, Floats
from gramless.sources import arrow

MARKS = (".", ",")
_SIGNS = r"[A-Z]{0,2}[$¢-¥₠-₿]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR"
_ISO_4217 = """
    AED AFN ALL AMD ANG AOA ARS AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BOV BRL BSD BTN BWP BYN
    BZD CDF CHE CHW CLF CLP COP COU CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB FJD FKP GEL GHS
    GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS IQD IRR ISK JMD JOD KES KGS KHR KMF KPW KRW KWD
    KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD
    NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD
    SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USN UYI UYU
    UYW UZS VED VES VND VUV WST XAD XAF XAG XAU XBA XBB XBC XBD XCD XCG XDR XOF XPD XPF XPT XSU XUA
    YER ZAR ZMW ZWG ZWL
"""
"""The codes of ISO 4217 that aren't among the signs, with some that were withdrawn lately."""
_LETTERS = "|".join(_ISO_4217.split()) + r"|[kK]r\.?|zł|Kč|Ft|lei|Rs\.?|Rp|RM|S?Fr\.|лв\.?|грн\.?"
CURRENCY = re.compile(f"{_SIGNS}|{_LETTERS}")
SCALES = {"k": 3, "m": 6, "mm": 6, "mn": 6, "b": 9, "bn": 9, "t": 12, "tn": 12}
SCALES |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
"""The power of ten that letters after an amount stand for, as in $1.2M."""
# Letters that run straight into whole numbers, as in BOB1234, are a key and not a currency. The
# rand's R, and a code in lower case such as top, are one only before an amount with cents.
_BEFORE = (
    rf"(?:{_SIGNS})\s?|(?:{_LETTERS})(?:\s|(?=-?\d+[.,]\d))"
    rf"|(?:R|(?i:{_SIGNS}|{_LETTERS}))\s?(?=-?[\d.,\s]+[.,]\d\d$)"
)
_NUMBER = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[-+−]?)\s?(?P<currency>{_BEFORE})?(?P<inner>[-−]?)"
    r"(?P<digits>[\d.,](?:[\d.,'’\s]{0,40}[\d.,])?)(?P<exponent>[eE][-+]?\d{1,3})?"
    rf"(?:\s?(?P<scale>(?i:{'|'.join(SCALES)})))??"
    rf"\s?(?P<unit>%|{CURRENCY.pattern})?(?(bracket)\)|(?P<trailing>-?))"
)
# With one mark for decimals, the other may group thousands, in the Western or the Indian way.
_DIGITS = [
    re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+|[1-9]\d?([{other}]\d\d)+[{other}]\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d*))?"
    )
    for mark, other in (MARKS, MARKS[::-1])
]
_SURE_POINT = re.compile(r"\.(\d{0,2}|\d{4,})$|\d{4}\.|^[-+]?0*\.|\..*[eE]")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


def without_na(text: Array, spellings: Collection[str]) -> Array:
    """Trim the cells, and make those null that are one of the `spellings` in any case."""
    trimmed = pc.utf8_trim_whitespace(text)
    absent = pc.is_in(pc.ascii_lower(trimmed), pa.array(sorted(spellings), trimmed.type))
    return pc.if_else(absent, None, trimmed)


def plain_numbers(text: Array, na: Collection[str]) -> Floats | None:
    """Parse a column at Arrow's speed, if every cell is a plain number or is missing.

    A column that has only the likes of 1.234 isn't plain, as its points may part thousands.
    """
    try:
        cells, values = _as_floats(text, na)
    except pa.ArrowInvalid:
        return None
    # Python settles most columns by their first cells, before Arrow could compile the pattern.
    if any(_SURE_POINT.search(cell) for cell in cells[:8].to_pylist() if cell):
        return values
    has_points = pc.any(pc.match_substring(cells, ".")).as_py()
    is_sure = (pc.match_substring_regex(some, _SURE_POINT.pattern) for some in (cells[:200], cells))
    return values if not has_points or any(pc.any(some).as_py() for some in is_sure) else None


def _as_floats(text: Array, na: Collection[str]) -> tuple[Array, Floats]:
    """Return the cells and their values. Trimming each cell would take longer than parsing it.

    So the first cells show how gaps are spelt. They also spare a column of words from failing on
    every row, which is slow.
    """
    head, cells = text[:200], text
    try:
        head.cast(pa.float64())
    except pa.ArrowInvalid:
        trimmed = without_na(head, na)
        trimmed.cast(pa.float64())
        cells = pc.if_else(pc.is_in(text, pc.unique(head.filter(trimmed.is_null()))), None, text)
    try:
        return cells, arrow.to_numpy(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        cells = without_na(text, na)
        return cells, arrow.to_numpy(cells.cast(pa.float64()))


def both_ways(texts: Iterable[str]) -> Floats:
    """Read each text with a decimal point, and with a decimal comma, as an array (2, texts).

    It holds NaN where a text can't be read that way. "12%" is 0.12, "(5)" is −5, and "$3" is 3.
    """
    return np.array([_both_ways(text) for text in texts], float).reshape(-1, 2).T


def are_numbers(texts: Iterable[str]) -> bool:
    """Return whether every text that isn't blank is a number, with either decimal mark."""
    readings = both_ways(text.strip() for text in texts if text.strip())
    return bool((~np.isnan(readings)).any(axis=0).all())


def numeral(text: str) -> str:
    """Return one spelling for labels that stand for the same number, such as 007, 7 and 7,0."""
    if re.fullmatch(r"-?\d{1,15}([.,]\d+)?", text):
        return repr(float(text.replace(",", ".")))
    return {"true": "1.0", "false": "0.0"}.get(text, text)


def _both_ways(text: str) -> tuple[float, ...]:
    if not (match := _NUMBER.fullmatch(text)):
        return (float(text),) * 2 if _INFINITY.fullmatch(text) else (nan, nan)
    negative = match["bracket"] or match["inner"] or match["trailing"] or match["sign"].strip("+")
    exponent = int((match["exponent"] or "e0")[1:]) - 2 * (match["unit"] == "%")
    if match["scale"]:
        if not match["currency"] and match["unit"] in (None, "%"):  # 5m may as well be metres.
            return nan, nan
        exponent += SCALES[match["scale"].lower()]

    def value(parts: re.Match[str] | None) -> float:
        if parts is None or not (parts[1] or parts["fraction"]):
            return nan
        whole = re.sub(r"\D", "", parts[1])
        return float(f"{'-' * bool(negative)}{whole}.{parts['fraction'] or ''}e{exponent}")

    return tuple(value(pattern.fullmatch(match["digits"])) for pattern in _DIGITS)
