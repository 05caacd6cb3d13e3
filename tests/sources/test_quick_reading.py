"""The quick ways through regular text give what the careful ways do."""

import numpy as np
import pyarrow as pa
from hypothesis import example, given
from hypothesis import strategies as st

from gramless.sources import delimited
from gramless.sources.dialect import Dialect
from gramless.sources.locations import Location
from gramless.sources.options import NA_SPELLINGS, ReadOptions
from gramless.sources.parse_numbers import plain_numbers

CELLS = st.sampled_from(["", " ", "a", " b ", "é", "1.5", '""', '"x,y"', '"x\ny"', '"x""y"', "\\"])
LINES = st.lists(st.just("") | st.lists(CELLS, min_size=3, max_size=3).map(",".join), min_size=1)


@given(LINES, st.sampled_from(["", "\n"]))
@example(['a,"b",c', "", ",,"], "\n")
def test_arrow_and_duckdb_cut_regular_text_alike(lines, end):
    dialect, text = Dialect(","), "a,b,c\n" + "\n".join(lines) + end
    careful, fault = dialect._by_duckdb(text, 3, "text")
    assert not fault
    assert dialect._by_arrow(text, 3).to_pylist() == careful.to_pylist()


@given(LINES)
@example(["1,2,3", ",2,", "4,,"])
def test_counting_lines_gives_the_rows_that_are_read(tmp_path_factory, lines):
    path = tmp_path_factory.mktemp("count") / "table.csv"
    path.write_text("\n".join(["x,y,z", "a,b,c", *lines, ""]), encoding="utf-8")
    (part,) = delimited.partitions(Location.parse(str(path)), ReadOptions())
    assert part.measure().rows == sum(map(len, part.batches()))


@given(st.lists(st.sampled_from(["", "NA", " null", " 2.5 ", "7", "nan"])), st.integers(0, 300))
def test_gaps_and_spaces_may_first_come_anywhere(odd, place):
    cells = ["0.25"] * place + odd + ["0.25"]
    truth = [np.nan if cell.strip().lower() in NA_SPELLINGS else float(cell) for cell in cells]
    np.testing.assert_array_equal(plain_numbers(pa.array(cells), NA_SPELLINGS), truth)
