"""Renaming, merging and splitting labels, with nothing lost."""

import json
import re
import zipfile

import pandas as pd
import pytest
import yaml

import poliprompt as pp
from poliprompt.relabelling.prose import renamed_prose
from poliprompt.tasks.relabelling import Relabelling
from poliprompt.training.rows import read_rows
from poliprompt.training.settings import TrainingData
from tests.core.test_variables import VARIABLES, stories
from tests.page.coding import to_code
from tests.page.test_journal import Window, filled, on_page
from tests.project import TOPICS, news

RUN_FILE = """\
# My study
data: {path: data.csv, id: id}
task:
  question: What is the topic?   # as in the paper
  labels:
    # the big three
    sport: Games.    # not chess
    politics: >
      Parties and
      parliaments
    tech: {definition: Gadgets., examples: [a phone]}  # hardest
pool: {size: 6, selector: random}  # small
output: out
"""


def code(project, name="pool"):
    sheet, truth = project.sheet(name), news(90).set_index("id").topic
    on_page(sheet, **{id: truth[id] for id in sheet.read().id})


def answering(server, **names):
    """The server gives each text's topic, under these names."""

    def decide(call, text):
        topic = next(one for one in TOPICS if one in text)
        return names.get(topic, topic)

    server.decide = decide


def files_of(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "lock" not in path.name)
    return {path: path.read_bytes() for path in found if "cache" not in path.parts}


@pytest.fixture
def written(project):
    """A run file as a person writes one, with a sheet of three codes."""
    project.set(news(24)).file.write_text(RUN_FILE)
    project.sheet().add(news(6)[["id", "text"]])
    on_page(project.sheet(), n0="sport", n1="politics", n2="tech")
    return project


@pytest.fixture
def audited(project, server):
    to_code(project, server, news(60), size=9, rules=True, pack=20).cli("pool")
    code(project)
    project.cli("run")
    project.cli("audit", "--size", 36)
    code(project, "audit")
    return project


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_rename_changes_one_word_of_the_run_file(written, line_end):
    written.file.write_text(RUN_FILE, newline=line_end)
    before = written.file.read_bytes()
    result = written.json("relabel", "tech=science")
    assert written.file.read_bytes() == before.replace(b"tech:", b"science:")
    assert result["codes"] == {"pool": 1} and not result["second_look"] and result["usd"] == 0
    assert filled(written.sheet()) == {"n0": "sport", "n1": "politics", "n2": "science"}
    assert not written.sheet().outdated()
    [backup] = (written.output / "backups").iterdir()
    assert (backup / "run.yaml").read_bytes() == before
    assert "tech" in set(pd.read_csv(backup / "pool.csv").label)


@pytest.mark.parametrize(
    ("changes", "labels", "codes"),
    [
        (["sport=tech", "tech=sport"], ["tech", "politics", "sport"], "tech politics sport"),
        (["sport=tech"], ["politics", "tech"], "tech politics tech"),
        (["politics,tech=news"], ["sport", "news"], "sport news news"),
        (["sport=no", "tech=1.0"], ["no", "politics", "1.0"], "no politics 1.0"),
    ],
)
def test_swaps_and_merges_keep_comments_and_definitions(written, changes, labels, codes):
    written.cli("relabel", *changes)
    task = pp.Run(written.file).task
    assert list(task.labels) == labels
    assert re.findall("#.*", written.file.read_text()) == re.findall("#.*", RUN_FILE)
    for words, label in zip(["Games", "parliaments", "a phone"], codes.split(), strict=True):
        assert words in task.definitions[label]
    assert list(filled(written.sheet()).values()) == codes.split()
    assert not written.sheet().outdated()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (["teck=science"], "Did you mean 'tech'"),
        (["tech"], "OLD=NEW"),
        (["tech=skip"], "its own meaning"),
        (["tech=a", "tech=b"], "given twice"),
        (["tech=sport", "politics=sport"], "needs 2 to"),
    ],
)
def test_a_bad_request_changes_nothing(written, changes, cause):
    before = files_of(written.folder)
    assert cause in written.cli("relabel", *changes, status=2).stderr
    assert files_of(written.folder) == before


def test_a_late_error_puts_every_file_back(written):
    written.file.write_text(RUN_FILE.replace("sport", "no").replace("politics", "yes"))
    written.set(task={"question": "Uncertain?", "labels": ["no", "yes"]}, voters=["keywords/epu"])
    on_page(written.sheet(), n0="no", n1="yes", n2="yes")
    before = files_of(written.folder)
    assert 'votes "no" or "yes"' in written.cli("relabel", "yes=epu", status=2).stderr
    assert files_of(written.folder) == before


def test_an_open_sheet_or_a_scale_with_a_gap_is_refused(written):
    (sign := written.output / "~$pool.csv").touch()
    assert "open in a spreadsheet" in written.cli("relabel", "tech=a", status=2).stderr
    sign.unlink()
    written.set(task={"question": "How much?", "labels": TOPICS, "type": "ordinal"})
    assert "not neighbours" in written.cli("relabel", "tech=sport", status=2).stderr


def test_coders_workbooks_undo_and_restore_follow(written):
    on_page(written.sheet(), "label_ana", n3="tech")
    on_page(written.sheet(), n1="tech")
    on_page(written.sheet(), n1="politics")
    workbook = Window(written.output / "pool.csv").type(n4="tech").save(".xlsx")
    pp.relabel(written.file, {"tech": "science"})
    saved = workbook.path.read_bytes()
    assert filled(written.sheet(), "label_ana") == {"n3": "science"}
    assert filled(written.sheet())["n4"] == "science" and workbook.path.read_bytes() == saved

    workbook.type(n2="sport", n5="tech").save()  # its coder has not heard of the new name
    sheet = written.sheet()
    assert [filled(sheet)[id] for id in ("n2", "n4", "n5")] == ["sport", "science", "science"]
    assert sheet.undo("label", sheet.read().index[1]) == "science"
    pp.restore(written.file, ["pool-3"])
    assert filled(sheet)["n2"] == "science" and not sheet.outdated()


def test_after_a_swap_a_code_from_an_older_copy_may_mean_either(written):
    window = Window(written.output / "pool.csv")
    pp.relabel(written.file, "sport=tech", "tech=sport")
    window.type(n3="sport").save()
    codes = filled(written.sheet())
    assert codes == {"n0": "tech", "n1": "politics", "n2": "sport", "n3": "conflict: tech <> sport"}


@pytest.mark.parametrize("split", ["tech=phones,software", "tech=tech,software"])
@pytest.mark.parametrize("by_hand", [False, True])
def test_only_the_codes_of_a_split_label_need_a_second_look(written, split, by_hand):
    if by_hand:
        written.file.write_text(RUN_FILE.replace("pool:", "    software: Code.\npool:"))
        assert len(written.sheet().outdated()) == 3
    assert written.json("relabel", split)["second_look"] == {"pool": 1}
    written.file.write_text(written.file.read_text().replace("Gadgets.", "Devices."))
    sheet = written.sheet()
    assert [sheet.read().id[key] for key, _ in sheet.outdated()] == ["n2"]
    assert filled(sheet)["n2"] == "tech"
    on_page(sheet, n2="software")
    assert not sheet.outdated()


def test_a_label_that_was_renamed_by_hand_is_followed(written):
    written.file.write_text(RUN_FILE.replace("tech:", "science:"))
    written.cli("relabel", "tech=science")
    assert filled(written.sheet())["n2"] == "science" and not written.sheet().outdated()
    written.cli("relabel", "tech=science", status=2)


def test_codes_that_were_outdated_stay_so(written):
    written.file.write_text(RUN_FILE.replace("Games.", "Ball games."))
    written.cli("relabel", "tech=science")
    assert set(written.sheet().outdated().values()) == {"another definition of 'sport'"}


def test_the_rules_and_the_audit_stand_and_the_price_is_true(audited, server):
    server.calls.clear()
    price = audited.json("relabel", "tech=politics")["usd"]
    assert not server.calls
    before = server.usd()
    answering(server, tech="politics")
    audited.cli("run")
    assert all(call.schema for call in server.calls)  # none asks for rules
    assert price == pytest.approx(server.usd() - before, rel=0.5)
    assert audited.json("evaluate")["accuracy"] == 1
    audited.cli("infer")


def test_a_swap_changes_nothing_between_two_tries(project, server):
    to_code(project, server, pool=0).set(gold="topic").cli("try")
    project.cli("relabel", "sport=tech", "tech=sport")
    answering(server, sport="tech", tech="sport")
    tried = project.json("try")
    assert (tried["macro_f1"], tried["changed"]) == (1, 0)
    assert "relabelled since" in project.cli("try", "--restore", 1, status=2).stderr


def test_a_try_and_a_run_name_the_codes_that_await_a_second_look(project, server):
    to_code(project, server, pool=0).cli("try")
    code(project, "dev")
    project.cli("relabel", "tech=tech,chips")
    count = project.read("dev.csv").label.tolist().count("tech")
    for command in ("try", "run"):
        assert re.search(rf"{count} codes in \S*dev.csv.*'chips'", project.cli(command).stderr)
    project.cli("confirm")
    assert "dev.csv" not in project.cli("try").stderr


def test_a_new_spelling_leaves_no_doubt_about_the_gold(project):
    project.set(news(6), gold="topic").cli("relabel", "tech=Tech")
    news(9).to_csv(project.folder / "data.csv")
    assert next(pp.Run(project.file).chunks()).gold.iloc[-1] == "Tech"


@pytest.mark.parametrize(
    "changes", [["tech=politics"], ["tech=sport", "sport=tech"], ["tech=tech,chips"]]
)
def test_runs_before_and_after_are_compared(audited, server, changes):
    old = audited.folder / "old.yaml"
    settings = audited.settings | {"output": "old", "rules": False, "pool": 0}
    old.write_text(yaml.safe_dump(settings))
    pp.Run(old).run()
    audited.cli("relabel", *changes)
    audited.cli("confirm")
    answering(server, **{old: new.split(",")[0] for old, new in (c.split("=") for c in changes)})
    audited.cli("run")
    for against in (old, "earlier"):
        comparison = pp.evaluate_run(audited.file, against=against).comparison
        assert comparison.n and not comparison.table.loc["accuracy", "difference"]


@pytest.mark.parametrize("flags", [False, True])
def test_the_users_tables_stay_as_they_are_and_are_read_rightly(project, server, flags):
    table = news(30)
    table = table.join(pd.get_dummies(table.topic, dtype=int))
    task = {"question": "Which?", "labels": TOPICS, "type": "multi" if flags else "single"}
    table[:9].to_csv(project.folder / "coded.csv", index=False)
    to_code(project, server, table, task=task, pool={"path": "coded.csv"})
    project.set(gold=TOPICS if flags else "topic")
    tables = {path: path.read_bytes() for path in project.folder.glob("*.csv")}
    for changes, names in [
        (["sport=tech", "tech=sport"], ["tech", "politics", "sport"]),
        (["sport=politics"], ["tech", "politics", "politics"]),
        (["politics=a,b"], ["tech", "", ""]),
    ]:
        project.cli("relabel", *changes)
        run = pp.Run(project.file)
        assert next(run.chunks()).gold.tolist() == names * 10
        assert sorted(run.read_pool().coded().labels) == sorted(filter(None, names * 3))
    assert tables == {path: path.read_bytes() for path in tables}


@pytest.mark.parametrize("file", ["data.csv", "coded.csv", "words.csv"])
def test_after_a_swap_a_file_that_is_saved_anew_is_not_guessed_at(project, file):
    for name in ("coded.csv", "words.csv"):
        news(6).rename(columns={"id": "term"}).to_csv(project.folder / name, index=False)
    project.set(news(6), gold="topic", pool={"path": "coded.csv"}, voters=["keywords/words.csv"])
    project.cli("relabel", "sport=tech", "tech=sport")
    pd.concat([news(6), news(2, 6).assign(topic="")]).to_csv(project.folder / "data.csv")
    project.cli("estimate")  # rows without gold change nothing

    table = pd.read_csv(project.folder / file).replace({"sport": "tech", "tech": "sport"})
    table.to_csv(project.folder / file, index=False)
    refusal = project.cli("run", status=2).stderr
    assert "delete read_as" in refusal
    content = yaml.safe_load(project.file.read_text())
    content["task"]["read_as_in"] += re.findall(r"add (\w+) to", refusal)
    project.file.write_text(yaml.safe_dump(content))
    project.cli("estimate")


def test_a_bundle_reads_the_gold_as_the_run_file_does_now(project, server):
    to_code(project, server, pool=0).set(gold="topic").cli("relabel", "sport=tech", "tech=sport")
    answering(server, sport="tech", tech="sport")
    project.cli("run")
    task = project.settings["task"] | {"labels": TOPICS[::-1]}
    project.set(news(24).replace({"sport": "tech", "tech": "sport"}), task=task)
    zipfile.ZipFile(pp.bundle(project.file).path).extractall(project.folder / "shared")
    pp.Run(project.folder / "shared/run.yaml").run()
    assert pp.evaluate_run(project.folder / "shared/run.yaml").accuracy == 1


@pytest.mark.parametrize("changes", ["a=b", "a,c=m", "c=a", "c=p,q", "b=a"])
@pytest.mark.parametrize(
    "labels",
    [
        "[\n    a, # one\n    b, # two\n    c # three\n  ]",
        "\n    a: |  # one\n      No. 1\n    b:  # two\n    c:\n      definition: C.  # three\n"
        "      examples:\n        - an e  # four",
    ],
)
def test_no_comment_is_lost(project, labels, changes):
    text = f"data: {{path: data.csv}}\ntask:\n  question: Which?\n  labels: {labels}\n"
    project.set(news(3)).file.write_text(text)
    project.cli("relabel", changes)
    kept = re.findall("#.*", project.file.read_text())
    assert sorted(kept) == sorted(re.findall("#.*", text))


@pytest.mark.parametrize("gold", [["topic"], ["topic", "second"]])
def test_training_reads_gold_and_each_coder_in_the_new_names(project, gold):
    project.set(news(6).assign(second=lambda table: table.topic), gold=gold)
    project.cli("relabel", "sport=tech", "tech=sport")
    run = pp.Run(project.file)
    rows = read_rows(TrainingData.parse(run.settings.data.model_dump()), run.task, [])
    assert set(map(tuple, rows.filter(regex="^(label$|coder:)").T.to_numpy())) == {
        ("tech", "politics", "sport") * 2
    }


def test_after_a_split_the_page_asks_for_the_texts_whose_gold_was_split(project, server):
    to_code(project, server).set(gold="topic").cli("run")
    project.cli("audit", "--size", 24)
    looks = project.json("relabel", "tech=chips,software")["second_look"]
    sheets = pp.status(project.file).sheets
    assert looks == {"pool": sheets["pool"].awaited, "audit": 8} and sheets["audit"].awaited == 8


def test_gold_in_the_pool_follows_and_a_bundle_replays(project, server):
    to_code(project, server).set(gold="topic").cli("run")
    project.cli("relabel", "sport=tech", "tech=sport")
    answering(server, sport="tech", tech="sport")
    project.cli("run")
    assert project.read().label.tolist() == ["tech", "politics", "sport"] * 8
    zipfile.ZipFile(pp.bundle(project.file).path).extractall(project.folder / "shared")
    pp.Run(project.folder / "shared/run.yaml").run()
    assert pp.evaluate_run(project.folder / "shared/run.yaml").accuracy == 1


@pytest.mark.parametrize(
    ("type", "cell", "merged"),
    [
        ("multi", "Tech; sport, politics", "sport|politics"),
        ("quotes", 'tech: "tech" | sport: "In"', 'sport: "tech" | sport: "In"'),
    ],
)
def test_each_kind_of_cell_is_renamed(written, type, cell, merged):
    written.set(task={"question": "Which?", "labels": TOPICS, "type": type})
    on_page(written.sheet(), n0="none", n1="", n2=cell)
    written.cli("relabel", "tech=sport")
    assert filled(written.sheet()) == {"n0": "none", "n2": merged}


def test_conditions_and_voters_follow_their_variable(project):
    del project.settings["task"]
    variables = json.loads(json.dumps(VARIABLES))
    variables["mood"]["labels"] += ["politics"]
    (project.folder / "words.yaml").write_text("{sport: [striker], politics: [minister]}")
    inline = {"model": "keywords/own", "terms": {"sport": ["coach"], "politics": ["vote*"]}}
    variables["topic"]["voters"] = [inline | {"default": "politics"}, "keywords/words.yaml"]
    project.set(stories(6), variables=variables)
    assert "--variable" in project.cli("relabel", "politics=public", status=2).stderr
    project.cli("relabel", "politics=public", "sport=public", "--variable", "topic")
    run = pp.Run(project.file)
    assert run.codebook["side"].when == {"topic": ["public"]}
    assert "politics" in run.codebook["mood"].labels
    voters = run.variable("topic").fitting.models.voters.values()
    assert [one.terms["public"] for one in voters] == [["coach", "vote*"], ["striker", "minister"]]


def test_run_files_share_one_set_of_codes(audited, server):
    second = audited.folder / "second.yaml"
    settings = {key: value for key, value in audited.settings.items() if key != "pool"}
    settings |= {"output": "second", "codes": "run.yaml", "voters": [server.model("b")]}
    second.write_text(yaml.safe_dump(settings, sort_keys=False))
    assert pp.Run(second).run().sources["human"] >= 36
    assert pp.evaluate_run(second, against=audited.file).codes == "audit"
    assert {path.name for path in (audited.folder / "second").glob("*.csv")} == {"labels.csv"}

    result = pp.relabel(second, "tech=sport", "sport=tech")
    assert {path.name for path in result.run_files} == {"run.yaml", "second.yaml"}
    answering(server, sport="tech", tech="sport")
    for path in result.run_files:
        pp.Run(path).run()
        assert pp.evaluate_run(path).accuracy == 1

    reworded = yaml.safe_load(second.read_text())
    reworded["task"]["instructions"] = "Go by the first words."
    second.write_text(yaml.safe_dump(reworded))
    assert pp.confirm(second).codes == {"pool": 9, "audit": 36}
    assert not audited.sheet("audit").outdated()

    second.write_text(yaml.safe_dump(settings | {"data": {"path": "data.csv"}}))
    with pytest.raises(pp.InputError, match="differ in"):
        pp.Run(second)


def test_run_files_that_share_codes_each_have_their_check_relabelled(audited):
    settings = {key: value for key, value in audited.settings.items() if key != "pool"}
    second = audited.folder / "second.yaml"
    second.write_text(
        yaml.safe_dump(settings | {"output": "second", "codes": "run.yaml"}, sort_keys=False)
    )
    checks = [folder / "check.csv" for folder in (audited.output, audited.folder / "second")]
    for path in checks:
        path.parent.mkdir(exist_ok=True)
        news(3, 900).rename(columns={"topic": "label"}).to_csv(path, index=False)
    assert pp.relabel(audited.file, "tech=science").codes["check"] == 2
    for path in checks:
        assert pd.read_csv(path).label.tolist() == ["sport", "politics", "science"]


def test_another_runs_sheet_is_left_to_that_run(audited):
    second = audited.folder / "second.yaml"
    second.write_text(yaml.safe_dump(audited.settings | {"output": "b", "pool": "out/pool.csv"}))
    with pytest.raises(pp.InputError, match="Relabel that run first"):
        pp.relabel(second, "tech=science")
    for path in (audited.file, second):
        pp.relabel(path, "tech=science")
    assert "science" in pp.Run(second).read_pool().coded().labels


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- **Attack**: ads that attack a rival.", "- **negative**: ads that attack a rival."),
        ("attack: An attack, no counterattack", "negative: An attack, no counterattack"),
        ("Label it attack, not mild attack.", "Label it negative, not mild attack."),
        ('As in "we attack now", give "attack".', 'As in "we attack now", give "negative".'),
        ("With no rival, choose no.", "With no rival, choose neutral."),
        ("Lies are attack; the attack label wins.", "Lies are negative; the negative label wins."),
    ],
)  # fmt: skip
def test_prose_keeps_its_plain_words(before, after):
    names = {"attack": ["negative"], "no": ["neutral"]}
    assert renamed_prose(before, Relabelling("single", [*names, "mild attack"], names)) == after
