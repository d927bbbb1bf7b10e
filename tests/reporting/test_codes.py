"""Which code counts, under which codebook, and on which text."""

import json

import pandas as pd
import pytest

from poliprompt import InputError, Run, Task
from poliprompt.coding.code_history import confirm
from poliprompt.coding.review import refresh_review
from poliprompt.data.sheets.moving import was_read
from poliprompt.runs.sheets import RunSheets
from tests.page.coding import to_code
from tests.page.test_journal import Window, filled, make_sheet, on_page
from tests.project import TOPICS

QUESTION = {"question": "What is the topic?", "labels": TOPICS}
CHANGES = {
    "added 'arts'": {"labels": [*TOPICS, "arts"]},
    "changed the question": {"question": "What is it mainly about?"},
    "another definition of 'tech'": {"labels": dict.fromkeys(TOPICS, "") | {"tech": "Chips only"}},
    "changed the instructions": {"instructions": "Go by the headline."},
}


def as_released(project):
    """Without what version 0.2 did not write."""
    for path in [*project.output.glob("*.journal.jsonl"), project.output / "state/followed.json"]:
        path.unlink()


@pytest.fixture
def coded(project, server, articles, code):
    """A run with a coded pool and audit, whose texts join two columns."""
    project.settings["data"]["text"] = ["paper", "text"]
    to_code(project, server, articles, pack=20).cli("pool")
    code("pool.csv")
    project.cli("run")
    project.cli("audit", "--size", 40)
    code()
    return project


def test_the_newest_decision_counts_across_sheets(coded):
    pool, review = coded.sheet("pool"), coded.sheet("review")
    row = pool.read()[~pool.read().index.isin(coded.sheet("audit").read().index)][:1]
    review.add(row[["id", "text"]])
    id, key, run = row.id.item(), row.index[0], Run(coded.file)
    for name, sheet, label in [("review", review, "tech"), ("pool", pool, "sport")] * 2:
        on_page(sheet, **{id: label})
        counting = RunSheets(run.settings, run.task).counting().loc[key]
        assert (counting.label, counting.sheet) == (label, name)
        coded.cli("run")
        assert coded.read().set_index("id").label[id] == label


def test_label_settles_a_row_until_its_coders_agree_on_another(tmp_path):
    sheet = make_sheet(tmp_path, 1)
    for column, code, counts in [
        ("label", "sport", "sport"),
        ("label_Anna", "tech", "tech"),
        ("label", "politics", "politics"),
        ("label_Ben", "sport", "politics"),
        ("label_Ben", "tech", "tech"),
    ]:
        on_page(sheet, column, n0=code)
        assert sheet.codes().label.item() == counts


@pytest.mark.parametrize(
    ("codes", "tolerance", "label"),
    [("15", 0, ""), ("23", 0, ""), ("135", 0, ""), ("13", 2, "2"), ("223", 0, "2")],
)
def test_coders_who_differ_on_a_scale_are_tied(tmp_path, codes, tolerance, label):
    sheet = make_sheet(tmp_path, 1, Task("How warm?", range(1, 6), "ordinal", "", tolerance))
    for coder, code in zip("ABC", codes, strict=False):
        on_page(sheet, f"label_{coder}", n0=code)
    assert (sheet.codes().label.item(), sheet.codes().tied.item()) == (label, not label)


def test_a_column_of_prose_is_no_coder_and_a_typo_is_named(tmp_path):
    sheet = make_sheet(tmp_path)
    window = Window(sheet.path).type("label_reason", n0="tech").type("label_Anna", n0="sport")
    window.type("label_source", n0="From the headline", n1="A guess").save()
    assert list(sheet.coders()) == ["Anna"] and sheet.codes().label.iloc[0] == "sport"
    window.type("label_Ben", n1="sprot").save()
    assert "Did you mean 'sport'" in sheet.decisions().set_index("id").problem["n1"]
    with pytest.raises(InputError, match=r"'label_Ben', holds 'sprot'.*id n1"):
        sheet.codes()


def test_a_spreadsheet_cannot_turn_one_label_into_another(tmp_path):
    sheet = make_sheet(tmp_path, 2, Task("Which section?", ["1.1", "1.10"]))
    window = Window(sheet.path).type(n0="1.10").save()
    sheet.read()
    window.type(n0="1.1").save()
    assert filled(sheet) == {"n0": "conflict: 1.10 <> 1.1"}
    on_page(sheet, n0="1.10")
    assert Window(sheet.path).table.label[0] == "'1.10"


def test_review_is_listed_anew_after_a_run(planned, server, articles):
    planned.set(articles[:30]).cli("run")
    refresh_review(Run(planned.file))
    sheet = planned.sheet("review")
    assert len(sheet.read()) == 3
    on_page(sheet, n1="politics")
    saved = sheet.path.read_bytes()
    refresh_review(Run(planned.file))
    assert sheet.path.read_bytes() == saved
    planned.set(articles, voters=[server.model("c"), server.model("b")]).cli("run")
    refresh_review(Run(planned.file))
    assert len(sheet.read()) == 12 and filled(sheet) == {"n1": "politics"}
    assert sheet.read().votes.str.contains("/c: ").all()


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("released", [False, True])
def test_codes_of_another_codebook_are_no_truth_until_confirmed(coded, change, released):
    if released:
        as_released(coded)
    assert "still serve as examples" in coded.set(task=QUESTION | CHANGES[change]).cli("run").stderr
    for command in ("infer", "evaluate"):
        message = coded.cli(command, status=3).stderr
        assert change in message and "poliprompt confirm" in message
    assert coded.json("confirm")["codes"] == {"pool": 6, "audit": 40}
    assert "40 audited" in coded.cli("infer").stdout


def test_undoing_the_change_or_reordering_labels_needs_no_confirmation(coded):
    coded.set(task=QUESTION | {"question": "Which?"}).cli("run")
    coded.set(task=QUESTION | {"labels": TOPICS[::-1]}).cli("run")
    coded.cli("infer")


def test_codes_can_be_given_again_and_restored_ones_keep_their_codebook(coded, code):
    coded.set(task=QUESTION | CHANGES["added 'arts'"]).cli("run")
    coded.cli("confirm", "--recode", "--sheet", "audit")
    assert "40 of the 40" in coded.cli("infer", status=3).stderr
    coded.cli("restore")
    assert "added 'arts'" in coded.cli("infer", status=3).stderr
    confirm(coded.file, "audit", recode=True)
    code()
    coded.cli("infer")


def test_gold_values_do_not_speak_for_a_label_that_was_added(project, server, articles):
    to_code(project, server, articles[:45], gold="topic", pack=20).cli("run")
    project.cli("audit")
    project.set(task=QUESTION | CHANGES["added 'arts'"]).cli("run")
    assert "none holds 'arts'" in project.cli("infer", status=3).stderr
    project.cli("confirm")
    project.cli("infer")


def test_a_label_is_renamed_in_every_sheet(coded):
    coded.set(task=QUESTION | {"labels": ["sport", "politics", "technology"]})
    assert "--rename tech=NEW" in coded.cli("confirm", status=2).stderr
    coded.cli("confirm", "--rename", "tech=technology")
    for name in ("pool", "audit"):
        sheet = coded.sheet(name)
        assert "tech" not in set(sheet.codes().label) and not sheet.outdated()
    assert "technology" in set(coded.read("audit.csv").label)


@pytest.mark.parametrize("change", ["columns", "cleaned"])
@pytest.mark.parametrize("released", [False, True])
def test_codes_follow_their_ids(coded, articles, change, released):
    before, stale = coded.json("infer"), Window(coded.output / "audit.csv")
    scored, pool = coded.json("evaluate")["n"], filled(coded.sheet("pool"))
    if released:
        as_released(coded)
        design = json.loads((path := coded.output / "state/audit.json").read_text())
        path.write_text(json.dumps({k: design[k] for k in design.keys() - {"ids", "lots"}}))
    if change == "columns":
        coded.settings["data"]["text"] = "text"
    else:
        articles["text"] = articles.text.str.replace(",", "").str.removesuffix(".")
    told = coded.set(articles).cli("run").stderr
    assert "40 texts of" in told and "codes follow by id" in told and "match no text" not in told
    assert filled(coded.sheet("pool")) == pool
    assert set(coded.read().query("source == 'human'").id) == {*pool, *stale.table.id}
    assert coded.json("infer") == before and coded.json("evaluate")["n"] == scored
    assert coded.json("audit")["uncoded"] == 0
    assert coded.json("audit", "--size", 50)["uncoded"] == 10
    first = stale.table.id[0]
    stale.type("note", **{first: "Typed before the change."}).save()
    assert list(filled(coded.sheet("audit"), "note")) == [first]
    assert len(coded.read("audit.csv")) == 50


def test_texts_that_become_one_bring_both_codes(project, server, articles, code):
    articles = articles[:6].assign(paper=list("ABCDEF"))
    articles.loc[3, "text"] = articles.text[0]
    project.settings["data"]["text"] = ["paper", "text"]
    to_code(project, server, articles).cli("pool")
    code("pool.csv")
    on_page(project.sheet("pool"), n3="tech")
    project.settings["data"]["text"] = "text"
    assert "different codes" in project.set().cli("run", status=3).stderr
    code("pool.csv")
    project.cli("run")
    assert set(project.read().source) == {"human"} and len(project.read("pool.csv")) == 5


def test_an_id_that_is_reused_for_another_text_keeps_no_code(coded, articles):
    id = coded.read("audit.csv").id[0]
    articles.loc[articles.id == id, "text"] = "In tech: something else entirely, story 999."
    assert f"now holds another text ('{id}')" in coded.set(articles).cli("run").stderr
    assert coded.read().set_index("id").source[id] != "human"
    assert "changed since the audit" in coded.cli("infer", status=2).stderr
    assert coded.json("confirm", "--texts")["texts"]["audit"] == 1
    coded.cli("run")
    assert coded.read().set_index("id").source[id] == "human"
    coded.cli("infer")


def test_another_runs_pool_is_followed_and_left_as_it_is(coded):
    sheet = (coded.output / "pool.csv").read_bytes()
    ids = set(coded.read("pool.csv").id)
    coded.settings["data"]["text"] = "text"
    coded.set(pool={"path": "out/pool.csv"}, output="other").cli("run")
    labels = pd.read_csv(coded.folder / "other/labels.csv")
    assert set(labels.id[labels.source == "human"]) == ids
    assert (coded.output / "pool.csv").read_bytes() == sheet


@pytest.mark.parametrize(
    ("old", "new", "other_columns", "read"),
    [
        ("RT @bob: Vote <b>NO</b> &amp; win https://t.co/x1", "vote no win", False, True),
        ("The minister resigned over teh e-mails", "minist resign over mail", False, True),
        ("Él votó", "el voto", False, True),
        ("Smith for Senate, a committee\n\nVote.", "Vote.", True, True),
        ("Vote.", "Smith\n\nVote.", True, True),
        ("Smith\n\nVote.", "Vote.\n\nSmith", True, True),
        ("Smith\n\nVote for me.", "Smith\n\nJones lied.", True, False),
        ("Smith\n\nVote for me.", "Ohio\n\nVote for me.", True, True),
        ("Smith", "Smith\n\nJones lied.", False, False),
        ("I support the bill", "I oppose the bill", False, False),
        ("I support the bill", "I do not support the bill", False, False),
        ("The striker scored, story 1.", "The striker scored, story 12.", False, False),
        ("Yes, but only if taxes fall", "Yes", False, False),
        ("🙂", "😡", False, False),
    ],
)
def test_a_code_follows_only_to_a_text_that_its_coder_has_read(old, new, other_columns, read):
    assert was_read(old, new, other_columns) == read
