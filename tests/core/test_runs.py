"""Run files, from the command line."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from tests.project import TOPICS, news
from tests.server import completion

ZERO_SHOT = {"size": 0}
SMALL_POOL = {"size": 9, "reducer": "pca"}


@pytest.fixture
def llm_run(project, server):
    settings = {"voters": [server.model("a"), server.model("b")], "judge": server.model("j")}
    return project.set(news(30), pool=SMALL_POOL, embedder=server.model("vectors"), **settings)


def code_pool(project, leave=0):
    pool = project.read("pool.csv")
    pool["label"] = pool.text.str.extract(r"In (\w+)")[0].str.upper()
    pool.loc[: leave - 1, "label"] = ""
    pool.to_csv(project.output / "pool.csv", index=False)
    return pool


def test_a_run_waits_for_codes_then_finishes(llm_run, server):
    said = llm_run.cli("run", status=3).stderr
    assert "9 of the 9 texts" in said and f"poliprompt run {llm_run.file}" in said
    assert llm_run.read().source.tolist() == ["pending"] * 30 and not server.calls
    code_pool(llm_run, leave=2)
    assert "2 of the 9 texts" in llm_run.cli("run", status=3).stderr
    code_pool(llm_run)
    summary = llm_run.json("run")
    labels = llm_run.read()
    assert labels[["id", "label"]].values.tolist() == news(30)[["id", "topic"]].values.tolist()
    assert summary["sources"] == {"consensus": 21, "human": 9}
    assert list(labels) == [
        *("id", "label", "source", "confidence", "p_sport", "p_politics", "p_tech"),
        *("model_label", "reason", "shortened", "error", "openai/a", "openai/b"),
    ]
    assert not list(llm_run.output.glob("labels.*.csv"))


def test_without_a_key_the_local_voters_label_and_say_how_well(project):
    said = (
        project.set(news(60), gold="topic", pool={"size": 12, "reducer": "pca"}).cli("run").stdout
    )
    assert "cross-validated on the pool" in said and "rough guide" in said
    assert (project.read().label == news(60).topic).mean() > 0.9
    assert project.json("evaluate")["n"] == 48


def test_gold_outside_the_pool_reaches_no_model(llm_run, server):
    table = news(30).assign(topic="tech")
    table.loc[20:, "topic"] = ""
    llm_run.set(table, gold="topic").cli("run")
    pool, labels = llm_run.read("pool.csv"), llm_run.read()
    assert set(pool.id) <= set(table.id[:20]) and set(labels.id[labels.source == "human"]) == set(
        pool.id
    )
    assert labels.model_label.tolist() == news(30).topic.tolist()
    assert {text for call in server.calls for text in call.examples} <= set(pool.text)


def test_sorted_edited_and_added_rows_cost_only_the_new_texts(llm_run, server):
    llm_run.cli("pool")
    pool = code_pool(llm_run)
    llm_run.cli("run")
    rules = (llm_run.output / "rules.txt").read_text()
    server.calls.clear()
    table = pd.concat([news(30)[::-1], news(5, start=30)])
    table.loc[table.id == pool.id[0], "text"] = "An edited text on tech."
    said = llm_run.set(table).cli("run").stderr
    assert sorted(server.asked("a")) == sorted(["An edited text on tech.", *news(5, start=30).text])
    assert "no text in the data" in said and pool.id[0] in said
    assert (
        llm_run.read("pool.csv").equals(pool)
        and (llm_run.output / "rules.txt").read_text() == rules
    )
    labels = llm_run.read()
    assert labels.id.tolist() == table.id.tolist()
    assert set(labels.id[labels.source == "human"]) == set(pool.id[1:])


def test_local_voters_stay_frozen_when_rows_are_added(project, server):
    project.set(news(45), gold="topic", pool=SMALL_POOL, embedder=server.model("vectors")).cli(
        "run"
    )
    before = project.read()
    project.set(news(90)).cli("run")
    assert project.read()[:45].equals(before)


def test_a_grown_or_reseeded_pool_keeps_the_codes(llm_run):
    llm_run.cli("pool")
    coded = code_pool(llm_run).assign(mine="x")
    coded.to_csv(llm_run.output / "pool.csv", index=False)
    llm_run.set(seed=5, pool=SMALL_POOL | {"size": 4}).cli("pool")
    assert llm_run.read("pool.csv").equals(coded)
    assert llm_run.set(pool=SMALL_POOL | {"size": 12}).json("pool")["uncoded"] == 3
    grown = llm_run.read("pool.csv")
    assert grown[:9].equals(coded) and grown.text.is_unique


def test_an_uncoded_pool_follows_its_settings(llm_run):
    llm_run.cli("pool")
    assert llm_run.set(pool={"size": 4, "selector": "random"}).json("pool")["texts"] == 4


def test_a_persons_code_stands_over_gold_and_corrected_gold_is_taken_up(llm_run):
    llm_run.set(gold="topic").cli("pool")
    pool = llm_run.read("pool.csv")
    mine, corrected = pool.id[pool.label != "tech"][:2]
    pool.loc[pool.id == mine, "label"] = "tech"
    pool.to_csv(llm_run.output / "pool.csv", index=False)
    table = news(30)
    table.loc[table.id == corrected, "topic"] = "tech"
    llm_run.set(table).cli("run")
    assert llm_run.read().set_index("id").label[[mine, corrected]].tolist() == ["tech", "tech"]


def test_a_coded_file_serves_as_the_pool(llm_run, server):
    news(6, start=27).rename(columns={"topic": "Label"}).to_csv(
        llm_run.folder / "coded.csv", sep=";"
    )
    assert llm_run.set(pool={"path": "coded.csv"}).json("run")["sources"]["human"] == 3
    assert sum(not call.schema for call in server.calls) == 6 + 1


@pytest.mark.parametrize("rows", [1, 5, 30])
def test_fewer_texts_than_the_pool(project, server, rows):
    project.set(news(rows), gold="topic", embedder=server.model("vectors"))
    if rows == 1:
        assert "label" in project.cli("run", status=2).stderr
    else:
        assert project.json("run")["sources"] == {"human": rows}


def test_a_pool_that_lacks_a_class_is_named(llm_run):
    table = news(30)
    said = llm_run.set(table[table.topic != "tech"], gold="topic").cli("run").stderr
    assert "No coded text has the label 'tech'" in said


def test_edited_rules_are_kept_and_can_be_revised(llm_run, server):
    path = llm_run.output / "rules.txt"
    assert llm_run.set(gold="topic").json("rules")["rules"] == path.read_text().strip()
    path.write_text("Chess is sport.")
    said = llm_run.set(pool=SMALL_POOL | {"size": 10}).cli("run").stderr
    assert (
        "is kept" in said and "Chess is sport." in server.calls[-1].body["messages"][0]["content"]
    )
    llm_run.cli("rules", "--object", "Chess is a game.")
    assert "Chess is a game." in server.calls[-1].prompt
    assert path.with_name("rules.previous.txt").read_text() == "Chess is sport."
    revised = path.read_text()
    llm_run.cli("run")
    assert path.read_text() == revised != "Chess is sport."


def changes(project, server):
    (project.folder / "mine.jinja").write_text("<text>\n{{ texts[0] }}\n</text> Well?")
    (project.folder / "mine.txt").write_text("A rule.")
    return {
        "model": {"voters": [server.model("other")]},
        "endpoint": {
            "voters": [server.model("a", base_url=server.url.replace("127.0.0.1", "localhost"))]
        },
        "temperature": {"voters": [server.model("a", temperature=0.5)]},
        "definition": {
            "task": {"question": "What is the topic?", "labels": dict.fromkeys(TOPICS, "It.")}
        },
        "rule": {"rules": {"path": "mine.txt"}},
        "template": {"prompts": {"vote": "mine.jinja"}},
        "pack": {"pack": 2},
    }


@pytest.mark.parametrize(
    "change", ["model", "endpoint", "temperature", "definition", "rule", "template", "pack"]
)
def test_a_change_asks_again_and_keeps_the_earlier_labels(project, server, change):
    project.set(news(4), pool=ZERO_SHOT, voters=[server.model("a")]).cli("run")
    earlier = (project.output / "labels.csv").read_bytes()
    project.set(concurrency=3, budget_usd=9, seed=4).cli("run")
    assert len(server.asked()) == 4 and not list(project.output.glob("labels.*.csv"))
    project.set(**changes(project, server)[change]).cli("run")
    assert len(server.asked()) == 8
    assert [path.read_bytes() for path in project.output.glob("labels.*.csv")] == [earlier]


def test_the_record_and_the_cache_each_suffice(llm_run, server, monkeypatch):
    llm_run.set(gold="topic").cli("run")
    first, calls = llm_run.read(), len(server.billed)
    llm_run.set(output="second").cli("run")
    monkeypatch.setenv("POLIPROMPT_CACHE_DIR", str(llm_run.folder / "empty"))
    llm_run.set(output="out").cli("run")
    assert len(server.billed) == calls and llm_run.read().equals(first)
    assert (llm_run.folder / "second/labels.csv").read_bytes() == (
        llm_run.output / "labels.csv"
    ).read_bytes()


def test_an_unreadable_answer_is_asked_again_in_the_next_run(project, server):
    server.intercept = lambda call: completion("?") if "story 2." in call.prompt else None
    project.set(news(4), pool=ZERO_SHOT, voters=[server.model("a")]).cli("run", status=3)
    assert project.read().source.tolist() == ["voter", "voter", "failed", "voter"]
    server.intercept, server.calls = lambda call: None, []
    project.cli("run")
    assert server.asked() == [news(4).text[2]]


def test_ids_and_labels_are_kept_as_typed(project, server):
    (project.folder / "data.csv").write_text(
        "id,text,code\n007,NA,Yes \n1234567890123456789,=yes,\nNone,,no\nnull,null no,\n"
    )
    project.file.write_text(
        "data: {path: data.csv, id: id, gold: code}\noutput: out\nrules: no\nshots: 0\n"
        f"task: {{question: Is it?, labels: [yes, no]}}\nvoters: [{json.dumps(server.model('a'))}]"
    )
    project.cli("run")
    assert project.read()[["id", "label", "source"]].values.tolist() == [
        ["007", "yes", "human"],
        ["1234567890123456789", "yes", "voter"],
        ["None", "", "empty"],
        ["null", "no", "voter"],
    ]


def test_the_manifest_names_what_was_used(llm_run, server):
    llm_run.set(gold="topic").cli("run")
    manifest = json.loads((llm_run.output / "manifest.json").read_text())
    usage = manifest["summary"]["usage"]
    assert {line["returned_model"] for line in usage} == {"a-v1", "b-v1", "j-v1", "vectors"}
    assert sum(line["input"] for line in usage) == sum(sent for _, sent, _ in server.billed)
    assert manifest["format"] == 2 and manifest["rules"] and "vote" in manifest["prompts"]
    assert manifest["settings"]["pool"]["size"] == 9 and "openai" in manifest["versions"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"votres": []}, "unknown key 'votres'. Did you mean 'voters'?"),
        ({"shots": {"lamda": 1}}, "shots: unknown key 'lamda'. Did you mean 'lambda'?"),
        ({"pack": "many"}, "pack: Input should be a valid integer"),
        ({"budget_usd": -1}, "budget_usd"),
        ({"task": {"labels": TOPICS}}, "task.question: this key is required"),
        ({"voters": ["gpt-6-luna"]}, "with its provider"),
        ({"voters": ["local/embeding"]}, "Did you mean 'local/embedding'?"),
        ({"voters": [{"model": "openai/x", "terms": "a.yaml"}]}, "terms does not apply"),
        ({"pool": ZERO_SHOT}, "pool.size cannot be 0"),
        ({"prompts": {"votes": "x"}}, "Did you mean 'vote'?"),
        ({"data": {"path": "absent.csv"}}, "absent.csv"),
        ({"data": {"path": "data.csv", "text": "txt"}}, "'text'"),
        ({"data": {"path": "data.csv", "id": "topic"}}, "more than one row: 'sport'"),
        ({"data": {"path": "data.csv", "gold": "id"}}, "'n0'"),
    ],
)
def test_bad_settings_name_their_cause(project, settings, message):
    assert message in project.set(news(6), **settings).cli("run", status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", "set twice"),
        ("task: a: b", "not valid YAML"),
        ("a: " + "[" * 50 + "]" * 50, "nests over"),
        ("a: &a [1, *a]", "nests over"),
    ],
    ids=["twice", "syntax", "deep", "endless"],
)
def test_bad_yaml(project, text, message):
    project.file.write_text(text)
    assert message in project.cli("run", status=2).stderr


def test_a_template_cannot_leave_its_sandbox(project, server):
    (project.folder / "mine.jinja").write_text("{{ task.__class__.__init__.__globals__ }}")
    project.set(news(3), pool=ZERO_SHOT, voters=[server.model("a")], prompts={"vote": "mine.jinja"})
    assert "unsafe" in project.cli("run", status=2).stderr and not server.calls


def test_no_run_overwrites_its_data(project):
    news(5).to_csv(project.folder / "labels.csv")
    project.set(data={"path": "labels.csv"}, output=".")
    assert "overwrite" in project.cli("run", status=2).stderr


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from poliprompt.cli import main; main(['--help'], standalone_mode=False);"
        "assert not {'numpy', 'pandas', 'pydantic', 'openai', 'flask'} & set(sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert b"estimate" in shown.stdout


def test_zero_shot_after_a_run_with_a_pool_has_no_rules(llm_run, server):
    llm_run.set(gold="topic").cli("run")
    llm_run.set(pool=ZERO_SHOT).cli("run")
    assert "Rule" not in str(server.calls[-1].body) and not server.calls[-1].examples
