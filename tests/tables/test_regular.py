"""The quick way through a CSV file gives what the strict parser gives, errors included."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poliprompt.errors import InputError
from poliprompt.tables import delimited, read_table

CELLS = ["a", "é 1", "", " ", "NA", 'b"c', '"d,e"', '"f\ng"', '"h\r\ni"', '""', '"j""k"', "'=1"]
FAULTS = ['"open', '"l"m', "n,o", "p\rq", '"r\rs"', "\n", "\ufeff", "\u00a0", "\0"]
cells = st.sampled_from(CELLS * 8 + FAULTS)
ends = st.sampled_from(["\n", "\r\n"])


@settings(max_examples=200)
@given(st.lists(st.tuples(cells, cells, ends), max_size=12), st.booleans())
def test_both_ways_agree(tmp_path_factory, rows, final_break):
    path = tmp_path_factory.getbasetemp() / "regular.csv"
    text = "id,text\n" + "1,a\n" * 6 + "".join(f"{a},{b}{end}" for a, b, end in rows)
    path.write_bytes((text if final_break else text.rstrip("\r\n")).encode())

    def outcome():
        try:
            return read_table(path, ["text", "id"], encoding="utf-8").values.tolist()
        except InputError as error:
            return str(error)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", 2)
        quick = outcome()
        patch.setattr(delimited, "regular_rows", lambda *_: None)
        assert quick == outcome()
