"""Which code counts for a text that stands in several sheets."""

from collections.abc import Mapping

import pandas as pd


def newest_codes(sheets: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """By key, the `label` that counts among some sheets' codes, with its `sheet` and `by`.

    It is the newest. Where that is not known, a later sheet stands over an earlier one.
    """
    counting: dict[str, tuple[str, str, str, float]] = {}
    for name, codes in sheets.items():
        for code in codes[codes.label != ""].itertuples():
            if code.Index not in counting or counting[code.Index][-1] <= code.latest:
                counting[code.Index] = (code.label, name, code.by, code.earliest)
    columns = ["label", "sheet", "by", "earliest"]
    table = pd.DataFrame(list(counting.values()), pd.Index(counting, dtype="str"), columns)
    return table.drop(columns="earliest").astype("str")
