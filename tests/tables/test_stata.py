"""Our Stata files, beside those that pandas writes."""

import datetime
import struct

import numpy as np
import pandas as pd
import pyreadstat

from poliprompt.tables import stata, write_table

TABLE = pd.DataFrame(
    {
        "share": [0.5, np.nan, -3.0],
        "word": ["größe", "", "b"],
        "title": ["x" * 101, "", "short"],
        "body": ["", "ü" * 3000, "y" * 200],
        "sent": pd.to_datetime(["2020-05-06 07:08:09", None, "1950-01-01 00:00:00"]),
        "tone": ["high", None, "low"],
    }
)


def section(path, tag):
    return path.read_bytes().partition(f"<{tag}>".encode())[2].partition(f"</{tag}>".encode())[0]


def test_the_sections_equal_those_of_pandas(tmp_path, monkeypatch):
    monkeypatch.setattr(stata, "_BATCH_CELLS", 12)
    write_table(TABLE, ours := tmp_path / "ours.dta", value_labels={"tone": ["low", "high"]})
    TABLE.assign(tone=[2, np.nan, 1]).to_stata(
        theirs := tmp_path / "theirs.dta",
        write_index=False,
        version=118,
        convert_strl=["title", "body"],
        value_labels={"tone": {1: "low", 2: "high"}},
    )
    for tag in (
        "K", "N", "variable_types", "varnames", "sortlist", "value_label_names", "variable_labels",
        "data", "strls", "value_labels",
    ):  # fmt: skip
        assert section(ours, tag) == section(theirs, tag), tag

    def starts(path):
        return [path.read_bytes()[at:][:6] for at in struct.unpack("<14Q", section(path, "map"))]

    assert starts(ours) == starts(theirs)


def test_readstat_reads_them(tmp_path):
    days = [datetime.date(2020, 12, 31), None, datetime.date(1789, 7, 14)]
    write_table(TABLE.assign(day=days), path := tmp_path / "table.dta")
    found = pyreadstat.read_dta(path)[0]
    assert found.body.tolist() == TABLE.body.tolist() and found.sent[0] == TABLE.sent[0]
    assert found.day.dropna().tolist() == days[::2]
