"""The spelling of dates, and dates that are written as numbers."""

import numpy as np
import pandas as pd
import pytest

from gramless.columns import date_codes
from gramless.columns.time import spelling

MOMENTS = pd.date_range("2019-12-25", "2021-01-05", freq="2117min", tz="Europe/London")
PATTERNS = {
    "%Y-%m-%d": "YYYY-MM-DD",
    "%Y/%m/%d": "YYYY/MM/DD",
    "%Y-%m": "YYYY-MM",
    "%m/%Y": "MM/YYYY",
    "%m/%d/%y": "N/N/YY",
    "%d/%m/%y": "N/N/YY",
    "%d-%m-%Y": "N-N-YYYY",
    "%d. %m. %Y": "N. N. YYYY",
    "%d-%b-%y": "DD-Month-YY",
    "%d%b%Y": "DDMonthYYYY",
    "%b %Y": "Month YYYY",
    "%B %d, %Y": "Month DD, YYYY",
    "%A, %d %B %Y": "Weekday, DD Month YYYY",
    "%a %b %d %H:%M:%S %Z %Y": "Weekday Month DD hh:mm:ss ZONE YYYY",
    "%Y-%m-%d %H:%M:%S.%f": "YYYY-MM-DD hh:mm:ss",
    "%Y-%m-%dT%H:%M:%S%z": "YYYY-MM-DDThh:mm:ss ZONE",
    "%Y%m%d %H:%M": "YYYYMMDD hh:mm",
    "%m/%d/%y %I:%M %p": "N/N/YY hh:mm AM",
    "%H:%M": "hh:mm",
}


@pytest.mark.parametrize("form", PATTERNS)
def test_all_the_dates_of_one_format_have_one_spelling(form):
    padded = MOMENTS.strftime(form)
    bare = padded.str.replace(r"^0(?=\d[-/ :])|(?<=/)0(?=\d/)", "", regex=True)
    if form == "%m/%Y":  # Without its zero this is no date, but a fraction.
        bare = padded
    assert {spelling(text) for text in [*padded, *bare]} == {PATTERNS[form]}


def test_endings_and_abbreviations_are_no_other_spelling():
    texts = ["May 1st, 2020", "Sept. 22nd, 2020", "MARCH  3, 2020"]
    assert set(map(spelling, texts)) == {"Month DD, YYYY"}


@pytest.mark.parametrize("text", ["", "May", "2020", "1.5", "2.1.10", "555-1234", "infinity"])
def test_what_is_no_date_has_no_spelling(text):
    assert spelling(text) is None


CODES = {"%Y%m": "M", "%Y%m%d": "D", "%Y%m%d%H": "h", "%Y%m%d%H%M": "m", "%Y%m%d%H%M%S": "s"}


@pytest.mark.parametrize("form", CODES)
def test_a_code_of_digits_is_guessed_and_read_alike(form):
    moments = MOMENTS.tz_localize(None) + pd.to_timedelta(np.arange(len(MOMENTS)), "s")
    codes = moments.strftime(form).astype(float).to_numpy()
    expected = moments.to_numpy().astype(f"M8[{CODES[form]}]").astype("M8[s]").astype(float)
    seconds, in_utc = date_codes.from_numbers(codes, "x")
    assert (seconds.tolist(), in_utc) == (expected.tolist(), False)
    assert date_codes.numbers_seem_dates("created", codes)
    assert date_codes.numbers_seem_dates("amount", codes) == (form == "%Y%m%d")


def test_a_count_that_starts_like_a_year_is_still_a_count():
    seconds = 2_001_000_000 + 977.0 * np.arange(500)
    found, in_utc = date_codes.from_numbers(seconds, "x")
    assert (found.tolist(), in_utc) == (seconds.tolist(), True)
