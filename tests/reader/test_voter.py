"""`local/reader` in runs, with a small real model and model-written texts."""

import pickle
import random
import shutil

import pandas as pd
import pytest
import yaml

import poliprompt as pp
from poliprompt.classifiers import hub
from poliprompt.classifiers.reader import entailment, speed
from poliprompt.errors import InputError
from tests.project import TOPICS, news
from tests.reader.conftest import READER, SMALL, TONES

pytestmark = pytest.mark.usefixtures("small_fits")
TASK = {"question": "What is the tone of this text?", "labels": ["negative", "positive"]}
POOL = {"size": 12, "selector": "random"}


def tones(rows):
    texts = random.Random(0).sample(list(TONES), len(TONES))[:rows]
    return pd.DataFrame({"id": range(rows), "text": texts, "tone": map(TONES.get, texts)})


def labels(task, texts, **voter):
    annotator = pp.Annotator(task, voters=[{"model": READER, **voter}])
    return annotator.annotate(texts).labels.label.tolist()


def test_a_run_is_estimated_read_once_and_reported(project, read, tmp_path, monkeypatch):
    table = tones(36)
    project.set(table[:30], "tone", task=TASK, pool=POOL, voters=[READER])
    with monkeypatch.context() as patch:
        patch.setitem(speed.TOKENS_PER_SECOND, "cpu", 1)
        estimate = project.json("estimate")
        assert estimate["seconds"] == estimate["reading_seconds"] > 0 and not read
        assert project.json("run")["pool_scores"][READER] > 0.9
        assert project.json("estimate")["seconds"] == 0
    first = project.read()
    assert first.label.tolist() == table.tone[:30].tolist() and len(read) == 60

    monkeypatch.setenv("POLIPROMPT_CACHE_DIR", str(tmp_path / "another machine"))
    project.set(table[::-1]).cli("run")
    again = project.read().set_index("id").loc[first.id].reset_index()
    pd.testing.assert_frame_equal(again, first)
    project.cli("report")
    [report] = project.output.glob("report.*")
    assert (
        SMALL in report.read_text() and "The tone of this text is negative." in report.read_text()
    )


def test_zero_shot_for_each_type():
    assert labels(pp.Task("What is the topic?", TOPICS), news(6).text) == news(6).topic.tolist()
    texts = ["The striker scored a goal.", "Parliament voted on a law for football clubs.", "Soup."]
    several = pp.Task("Which issues does it raise?", ["sport", "politics"], "multi")
    assert labels(several, texts[::2]) == ["sport", "none"]
    assert labels(pp.Task("Is this about sport?", ["no", "yes"]), texts[::2]) == ["yes", "no"]
    scale = pp.Task("What is the tone?", {1: "Negative", 2: "Neutral", 3: "Positive"}, "ordinal")
    assert labels(scale, ["I hate this awful law.", "I love this wonderful law."]) == ["1", "3"]


def test_a_users_hypotheses_decide():
    own = {"a": "This text is about cooking.", "b": "This text is about sport."}
    texts = ["The striker scored a goal.", "Fry the onions in butter."]
    assert labels(pp.Task("Which?", ["a", "b"]), texts, hypotheses=own) == ["b", "a"]


def test_on_a_large_corpus_it_reads_only_where_its_student_is_unsure(project, read):
    table = tones(200)
    project.set(table, "tone", task=TASK, pool=POOL, voters=[{"model": READER, "read": 0.3}])
    assert "least sure" in project.cli("run").stderr
    first = project.read()
    assert (first.label == table.tone).mean() > 0.95
    assert 52 < len({text for text, _ in read}) < 120
    project.set(tones(205)[100:]).cli("run")  # from the saved fit, among other texts
    columns = ["label", "p_positive"]
    assert project.read()[columns][:100].values.tolist() == first[columns][100:].values.tolist()


def test_as_the_judge_of_each_variable_it_loads_one_model(project):
    entailment._loaded.cache_clear()
    table = tones(24).assign(glad=lambda t: t.tone.map({"positive": "yes", "negative": "no"}))
    glad = {"question": "Is the author glad?", "labels": ["no", "yes"]}
    del project.settings["task"]
    gold = {"tone": "tone", "glad": "glad"}
    project.set(table, gold, variables={"tone": TASK, "glad": glad}, pool=POOL, judge=READER)
    project.cli("run")
    assert (project.read().glad == table.glad).mean() > 0.8
    assert entailment._loaded.cache_info().misses == 1


def test_twenty_labels_of_which_the_pool_has_only_some():
    names = [
        "football", "farming", "taxes", "religion", "music", "crime", "weather", "housing",
        "schools", "hospitals", "trains", "elections", "war", "fashion", "cooking", "banking",
        "oil", "immigration", "computers", "films",
    ]  # fmt: skip
    texts = pd.Series([f"{start} {name}." for start in ("News on", "All about") for name in names])
    codes = pd.Series(names * 2)
    annotator = pp.Annotator(pp.Task("What is the topic?", names), voters=[READER])
    annotator.fit(texts[:16], codes[:16])
    right = annotator.annotate(texts).labels.label == codes
    assert right[20:36].mean() > 0.8 and right[36:].any()


def test_ray_s_workers_get_a_reader_that_needs_no_output_folder(project):
    pytest.importorskip("ray")
    from poliprompt.runs.on_ray.packing import pack

    project.set(tones(20), "tone", task=TASK, pool=POOL, voters=[READER]).cli("run")
    (run := pp.Run(project.file)).run()
    [reader] = run.fitting.fitted.classifiers.values()
    packed, texts = pack(reader), list(tones(22).text)
    expected = reader.predict(texts).probabilities
    shutil.rmtree(project.output)
    assert len(packed) < 20e6
    assert (pickle.loads(packed).predict(texts).probabilities == expected).all()


def test_a_plan_lets_it_go_first(project, server):
    server.decide = lambda call, text: TONES[text]
    voters = [server.model("a"), server.model("b"), READER]
    project.set(tones(90), "tone", task=TASK, pool=POOL, voters=voters, judge=server.model("j"))
    project.set(rules=False, shots=0, pack=1)
    found = pp.plan(project.file, labels=40)
    assert any(READER in line.name for line in found.ablation + found.frontier)
    assert pp.Run(found.path).run().complete


@pytest.mark.parametrize(
    ("voter", "cause"),
    [
        ({"model": "local/reader/sentence-transformers/all-MiniLM-L6-v2"}, "not an entailment"),
        ({"model": "local/raeder"}, "local/reader"),
        ({"model": "local/reader", "read": 15}, "read"),
        ({"model": "local/lexical", "hypotheses": "It is {}."}, "does not apply"),
    ],
)
def test_bad_settings_fail_before_any_work(voter, cause):
    with pytest.raises(InputError, match=cause):
        pp.Annotator(pp.Task(**TASK), voters=[voter])


@pytest.mark.parametrize("installed", [True, False])
def test_init_chooses_it_and_a_weak_run_names_it(project, monkeypatch, installed):
    monkeypatch.setattr(hub, "find_spec", lambda name: installed)
    table = tones(40).assign(tone=random.Random(1).choices(TASK["labels"], k=40))
    said = project.set(table, "tone", task=TASK, pool=POOL).cli("run").stdout
    assert "voters: [local/reader]" in said and ("[torch]" in said) != installed
    started = pp.init(project.folder / "data.csv", project.folder / "new.yaml", gold="tone")
    voters = yaml.safe_load(started.path.read_text()).get("voters")
    assert voters == (["local/reader"] if installed else None)
    assert bool(pp.Run(started.path).fitting.models.readers) == installed


def test_the_hypotheses_are_shown_before_anything_is_read(project, read):
    own = {"model": READER, "hypotheses": {"negative": ["It is bad.", "It is sad."]}}
    project.set(tones(20), "tone", task=TASK, pool=POOL, voters=[own])
    shown = "negative: It is bad. | It is sad.\n"
    assert shown in (said := project.cli("estimate").stdout) and "`hypotheses:`" in said
    assert not read
    assert project.cli("run").stderr.count(shown) == 1
    assert shown not in project.set(pool=POOL | {"size": 14}).cli("run").stderr


def test_many_hypotheses_take_few_lines():
    names = [f"topic {letter * 3}" for letter in "abcdefghijklmnopqrst"]
    codebook = pp.Codebook({"topic": pp.Task("What is the topic?", names), "tone": pp.Task(**TASK)})
    estimate = pp.Annotator(codebook, voters=[READER]).estimate(tones(5).text)
    assert len(str(estimate).splitlines()) < 14 and "for tone" in str(estimate)
    assert "16 more labels" in str(estimate)
    assert list(estimate.to_dict()["hypotheses"][0]["of_label"]) == names


def test_each_reader_keeps_its_pool_score(project):
    other = {"model": READER, "hypotheses": "It is {}.", "name": "short"}
    voters = [READER, {"model": READER, "zero_shot": True}, other]
    project.set(tones(20), "tone", task=TASK, pool=POOL, voters=voters, judge="none")
    assert list(project.json("run")["pool_scores"]) == [READER, "short"]
    noise = tones(20).assign(tone=random.Random(1).choices(TASK["labels"], k=20))
    assert "free too" not in project.set(noise, voters=[other], output="weak").cli("run").stdout


def test_without_torch_only_reading_is_refused(project, server, monkeypatch):
    project.set(tones(20), "tone", task=TASK, pool=POOL, voters=[READER]).cli("run")
    monkeypatch.setattr(hub, "find_spec", lambda name: None)
    assert "[torch]" not in project.cli("status").output
    assert "map is left out" not in project.cli("report").stderr
    project.cli("pool")
    project.cli("run")

    project.set(output="new", voters=[READER, server.model("a")])
    assert "[torch]" in project.cli("pool").stderr
    for command in ("estimate", "run", "try"):
        assert "[torch]" in project.cli(command, status=2).stderr
    with pytest.raises(InputError, match="torch"):
        voters = [{"model": READER, "zero_shot": True}, server.model("a")]
        pp.Annotator(pp.Task(**TASK), voters=voters).fit(tones(9).text, tones(9).tone)
    assert not server.asked()


def test_it_reads_and_is_timed_only_where_a_variable_applies(project, read, monkeypatch):
    monkeypatch.setitem(speed.TOKENS_PER_SECOND, "cpu", 1)
    table = pd.concat([tones(30).assign(kind="opinion"), news(90).assign(kind="news")])
    kind = {"question": "Which?", "labels": ["news", "opinion"], "voters": ["local/lexical"]}
    del project.settings["task"]
    project.set(table, {"kind": "kind", "tone": "tone"}, pool=POOL | {"size": 40}, voters=[READER])
    project.set(variables={"kind": kind, "tone": TASK | {"when": {"kind": "opinion"}}}).cli("pool")
    everywhere = pp.Annotator(pp.Task(**TASK), voters=[READER]).estimate(table.text)
    assert 0 < project.json("estimate")["reading_seconds"] < everywhere.reading_seconds / 2
    project.cli("run")
    assert {text for text, _ in read} == set(tones(30).text)


def test_the_estimate_allows_more_time_on_an_older_processor(monkeypatch):
    monkeypatch.setitem(speed.TOKENS_PER_SECOND, "cpu", 1)
    seconds = {}
    for kind in ("AVX512", "AVX2"):
        monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda kind=kind: kind)
        annotator = pp.Annotator(pp.Task(**TASK), voters=[READER])
        seconds[kind] = annotator.estimate(tones(30).text).reading_seconds
    assert seconds["AVX2"] > 1.5 * seconds["AVX512"] > 0
