import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poliprompt.errors import InputError
from poliprompt.training.rows import rows_from
from poliprompt.training.settings import SplitSettings
from poliprompt.training.splitting import split_rows, stratify
from tests.training.corpora import BINARY, corpus

NEWS = corpus(BINARY).assign(date=pd.date_range("2000-01-01", periods=200, freq="MS"))


def split(rows, given, seed=0):
    columns = {name: rows[name] for name in ("date", "part") if name in rows}
    rows = rows_from(rows.text, rows.label, BINARY, columns, [])
    return split_rows(rows, BINARY, SplitSettings.parse(given), seed, [])


@settings(max_examples=15)
@given(st.sampled_from(["random", "stratified", "temporal"]), st.integers(0, 99))
def test_copies_stay_together_whatever_the_order_of_rows(method, seed):
    copies = NEWS.sample(60, random_state=seed)
    copies = copies.assign(text=copies.text.str.upper() + " ", date=copies.date.to_numpy()[::-1])
    rows = pd.concat([NEWS, copies], ignore_index=True)
    found = split(rows, method, seed)
    assert found.groupby(found.text.str.lower()).part.nunique().max() == 1
    shuffled = split(rows.sample(frac=1, random_state=1), method, seed)
    assert shuffled.part.sort_index().equals(found.part.sort_index())


@pytest.mark.parametrize("method", ["random", "stratified", "temporal"])
def test_the_default_shares(method):
    assert split(NEWS, method).part.value_counts().tolist() == [140, 40, 20]


@pytest.mark.parametrize(
    "given",
    ["temporal", {"test_from": 2015}, {"validation_from": "2010-06"},
     {"validation_from": 2010, "test_from": "2015-01-01"}],
)  # fmt: skip
def test_a_temporal_split_never_learns_from_the_future(given):
    dates = split(NEWS, given).groupby("part").date
    assert dates.max()["train"] < dates.min()["validation"]
    assert dates.max()["validation"] < dates.min()["test"]
    if "test_from" in given:
        assert dates.min()["test"] == pd.Timestamp("2015-01-01")


def test_stratification_deals_out_rare_labels():
    flags = np.random.default_rng(0).random((1000, 4)) < [0.5, 0.2, 0.03, 0.01]
    flags = np.column_stack([flags, ~flags.any(axis=1)])
    shares = np.array([0.7, 0.2, 0.1])
    parts = stratify(flags, shares)
    for part, share in enumerate(shares):
        assert flags[parts == part].sum(axis=0) == pytest.approx(share * flags.sum(axis=0), abs=2)


def test_a_column_can_fix_the_test_rows_alone():
    found = split(NEWS.assign(part=["Test"] * 20 + ["train"] * 180), {})
    assert set(found.index[found.part == "test"]) == set(range(20))
    assert (found.part == "validation").sum() == 40


@pytest.mark.parametrize(
    ("rows", "given", "message"),
    [
        (NEWS.assign(part="holdout"), {}, "'holdout'"),
        (NEWS.assign(date=NEWS.date[1:]), "temporal", "a date on each row"),
        (NEWS, {"test_from": 2030}, "no test rows"),
        (NEWS, {"test_multi_coded": True}, "no row has several coders"),
        (NEWS, {"like": "nowhere"}, "Train that model first"),
    ],
)
def test_impossible_splits_are_explained(rows, given, message):
    with pytest.raises(InputError, match=message):
        split(rows, given)
