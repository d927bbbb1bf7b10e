"""Examples, rules, votes and the judge, from Python."""

import asyncio
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import poliprompt as pp
from poliprompt.answers import Answer
from poliprompt.embeddings.pieces import unit
from poliprompt.pool.examples import mmr
from poliprompt.pool.sample import Sample
from poliprompt.tasks.item import item_key
from poliprompt.voting.scheme import Scheme
from tests.project import TOPICS, news
from tests.server import completion, named_label, word_vector

TASK = pp.Task("What is the topic?", TOPICS)


def embed(texts):
    return [word_vector(text) for text in texts]


def fitted(server, rows=30, voters="ab", **settings):
    table = news(rows).set_index("id")
    voters = [server.model(voter) if len(voter) == 1 else voter for voter in voters]
    annotator = pp.Annotator(
        TASK, voters=voters, **{"embedder": embed, "pool": {"reducer": "pca"}, **settings}
    )
    pool = annotator.select_pool(table.text, size=9)
    return annotator.fit(pool, table.topic[pool.index]), table, pool


def b_differs_on_tech(call, text):
    label = named_label(call, text)
    return "sport" if call.model == "b" and label == "tech" else label


@given(st.integers(0, 1000), st.integers(1, 12), st.floats(0, 1))
def test_mmr_follows_the_formula(seed, k, relevance):
    random = np.random.default_rng(seed)
    pool, queries = unit(random.normal(size=(10, 6))), unit(random.normal(size=(4, 6)))
    nearest = mmr(queries, pool, k, 1, [-1] * 4)
    assert nearest == np.argsort(-queries @ pool.T)[:, :k].tolist()
    pool = pool.astype(float)
    for query, chosen in zip(queries, mmr(queries, pool, k, relevance, [3] * 4), strict=True):
        assert len(set(chosen)) == min(k, 9) and 3 not in chosen
        for step in range(1, len(chosen)):
            scores = relevance * pool @ query - (1 - relevance) * (
                pool @ pool[chosen[:step]].T
            ).max(1)
            assert scores[chosen[step]] >= np.delete(scores, [3, *chosen[:step]]).max() - 1e-9


def test_only_mismatches_reach_the_judge(server):
    server.decide = b_differs_on_tech
    annotator, table, pool = fitted(server, judge=server.model("j"))
    server.calls.clear()
    labels = annotator.annotate(table.text).labels
    assert labels.index.equals(table.index) and labels.label.equals(table.topic.rename("label"))
    expected = table.topic.map({"tech": "judge"}).fillna("consensus")
    expected[pool.index] = "human"
    assert labels.source.tolist() == expected.tolist()
    tech = sorted(table.text[table.topic == "tech"])
    assert sorted(server.asked("j")) == tech
    assert sorted(t for c in server.calls if c.reasoned and c.model == "b" for t in c.texts) == tech
    assert set(labels.reason.dropna()) == {"Thought of j."}


def test_the_judge_reads_both_voters_in_a_fair_order(server):
    server.decide = b_differs_on_tech
    voters = [server.model("a"), server.model("b")]
    pp.Annotator(TASK, voters=voters, judge=server.model("j")).annotate(news(300).text)
    prompts = [call.prompt for call in server.calls if call.model == "j"]
    a, b = "Label: tech\nReasoning: Thought of a.", "Label: sport\nReasoning: Thought of b."
    assert 35 <= sum(prompt.index(a) < prompt.index(b) for prompt in prompts) <= 65
    assert list(server.calls[-1].schema["properties"]) == ["reasoning", "label"]


def test_a_judge_that_reasons_alone(server):
    server.decide = b_differs_on_tech
    annotator, table, _ = fitted(server, judge=server.model("j"), judging="alone")
    annotator.annotate(table.text)
    reasoned = [call for call in server.calls if call.reasoned]
    assert {call.model for call in reasoned} == {"j"}
    assert not any("coder" in call.prompt for call in reasoned)


def test_a_classifier_gives_the_judge_its_probabilities(server):
    server.decide = b_differs_on_tech
    annotator, table, _ = fitted(server, voters=["b", "local/combined"], judge=server.model("j"))
    annotator.annotate(table.text)
    prompts = [call.prompt for call in server.calls if call.model == "j" and call.reasoned]
    assert prompts and all("Probabilities: " in p and "Thought of b" in p for p in prompts)


@pytest.mark.parametrize("pack", [1, 4])
def test_no_text_is_its_own_example(server, pack):
    annotator, table, pool = fitted(server, voters="a", rules=False, pack=pack)
    labels = annotator.annotate([*table.text, pool.iloc[0]]).labels
    assert labels.source.iloc[-1] == "human"
    for call in server.calls:
        assert len(call.examples) == 5 or pack > 1
        assert call.examples and set(call.examples) <= set(pool) - set(call.texts)
        shown = [json.loads(turn["content"]) for turn in call.body["messages"][2:-1:2]]
        topics = table.set_index("text").topic[call.examples]
        assert [label for reply in shown for label in reply.values()] == topics.tolist()


def test_one_voter_three_voters_and_no_judge(server):
    server.decide = b_differs_on_tech
    for voters, sources in [("b", ["voter"] * 3), ("abc", ["consensus"] * 2 + ["unresolved"])]:
        result = pp.Annotator(TASK, voters=[*map(server.model, voters)]).annotate(news(3).text)
        assert result.labels.source.tolist() == sources and result.complete


def test_tolerance_lets_adjacent_votes_agree():
    def step(*labels, tolerance):
        task = pp.Task("?", ["low", "medium", "high"], "ordinal", tolerance=tolerance)
        votes = {str(at): Answer(label) for at, label in enumerate(labels)}
        return Scheme(task, list(votes)).step(votes)[:2]

    assert step("low", "medium", tolerance=0) == ("unresolved", None)
    assert step("low", "medium", tolerance=1) == ("consensus", "low")
    assert step("high", "medium", tolerance=1) == ("consensus", "high")
    assert step("low", "high", tolerance=1) == ("unresolved", None)
    assert step("low", "high", tolerance=2) == ("consensus", "medium")


def test_a_multi_label_task(server):
    task = pp.Task("Which topics?", TOPICS, type="multi")
    texts = ["tech and sport", "nothing", "politics"]
    for pack in (1, 3):
        labels = pp.Annotator(task, voters=[server.model("a")], pack=pack).annotate(texts).labels
        assert labels.label.tolist() == ["sport|tech", "none", "politics"]


def test_copies_are_asked_once_and_empty_texts_never(server, monkeypatch):
    monkeypatch.setattr("poliprompt.runs.given_texts.CHUNK_ROWS", 300)
    server.delay = 0.2
    texts = ["on tech"] * 2000 + ["", "  ", None]
    labels = pp.Annotator(TASK, voters=[server.model("a")]).annotate(texts).labels
    assert len(server.calls) == 1
    assert Counter(labels.source) == {"voter": 2000, "empty": 3}
    assert (labels.label[:2000] == "tech").all()


def test_a_million_texts_have_a_million_keys():
    assert len({item_key(f"text {number}") for number in range(1_000_000)}) == 1_000_000


def test_the_sample_ignores_the_order_of_rows_and_counts_distinct_texts():
    table = pd.DataFrame({"text": [f"text {number % 9000}" for number in range(20_000)]})
    samples = [Sample(seed, size=1000) for seed in (0, 0, 1)]
    for sample, rows in zip(samples, [table, table[::-1], table], strict=True):
        for start in range(0, len(rows), 3000):
            sample.add(rows[start : start + 3000])
    assert samples[0].texts == samples[1].texts != samples[2].texts
    assert len(samples[0].texts) == 1000 and samples[0].distinct == pytest.approx(9000, rel=0.1)


def test_rules_are_mapped_reduced_and_shown(server):
    annotator, table, pool = fitted(server, judge=server.model("j"))
    *explained, condensed = server.calls
    assert {call.model for call in server.calls} == {"j"}
    assert sorted(call.texts[0] for call in explained) == sorted(pool)
    assert condensed.prompt.count("<note>") == 9
    annotator.annotate(table.text)
    assert annotator.rules in server.calls[-1].body["messages"][0]["content"]


def test_rules_are_condensed_in_rounds_that_fit_the_context(server):
    server.intercept = lambda call: completion(f"{len(server.calls)} " + "word " * 150)
    fitted(server, judge=server.model("j", context=1500))
    notes = [call.prompt.count("<note>") for call in server.calls[9:]]
    assert len(notes) > 2 and max(notes) <= 3
    assert sum(notes) == 9 + len(notes) - 1  # every note and partial result is used once


def test_rules_can_be_edited_and_objected_to(server):
    annotator, table, _ = fitted(server)
    annotator.rules = "Chess is sport."
    annotator.annotate(table.text[:1])
    assert "Chess is sport." in server.calls[-1].body["messages"][0]["content"]
    revised = annotator.revise_rules("Chess is no sport.")
    assert "Chess is no sport." in server.calls[-1].prompt
    assert annotator.rules == revised != "Chess is sport."


def test_every_stage_takes_the_users_own_object():
    class Own:
        prompts = []

        def fit_transform(self, vectors):
            return vectors[:, :8]

        def select(self, vectors, size):
            return range(size)

        def write(self, task, texts, labels):
            return "My rule."

        def retrieve(self, texts, exemplars, k):
            return [[0, 1]] * len(texts)

        def complete(self, messages, schema):
            self.prompts.append(messages)
            return json.dumps({"label": "tech"})

    class Judge:
        def decide(self, texts, votes):
            return [vote["custom/by_word"].label for vote in votes]

    def by_word(text):
        return text.split()[1].rstrip(":")

    own, table = Own(), news(12)
    annotator = pp.Annotator(
        TASK,
        embedder=embed,
        pool={"reducer": own, "selector": own},
        rules=own,
        shots={"retriever": own},
        voters=[own, by_word],
        judge=Judge(),
    )
    pool = annotator.select_pool(table.text, size=3)
    labels = annotator.fit(pool, table.topic).annotate(table.text).labels
    assert labels.model_label.tolist() == table.topic.tolist()
    assert len(own.prompts) == 12 and "My rule." in own.prompts[0][0]["content"]


@pytest.mark.parametrize("provider", ["openai", "mistral", "hosted_vllm"])
def test_each_provider_chats_and_embeds(server, provider):
    embedder = server.model("vectors", provider)
    annotator, table, _ = fitted(server, voters=[server.model("a", provider)], embedder=embedder)
    result = annotator.annotate(table.text)
    assert result.labels.model_label.tolist() == table.topic.tolist()
    assert sorted(server.embedded) == sorted(table.text)
    assert result.summary.usd_total == pytest.approx(server.usd())
    assert {line["returned_model"] for line in result.summary.usage} >= {"a-v1"}


def test_a_call_inside_a_running_event_loop(server):
    async def cell():
        return pp.Annotator(TASK, voters=[server.model("a")]).annotate(["on tech"])

    result = asyncio.run(cell())
    assert result.labels.label[0] == "tech" and "<table" in result._repr_html_()


def test_coders_are_combined_and_ties_reported(server, capsys):
    codes = pd.DataFrame({"x": ["tech", "sport"], "y": ["Tech ", "tech"], "z": ["sport", None]})
    annotator = pp.Annotator(TASK, voters=[server.model("a")], rules=False, shots=0)
    labels = annotator.fit(["one", "two"], codes).annotate(["one", "two"]).labels
    assert labels.source.tolist() == ["human", "voter"] and labels.label[0] == "tech"
    assert "tied on 1 row;" in capsys.readouterr().err
    scale = pp.Task("?", ["low", "medium", "high"], "ordinal")
    assert scale.kind.combine(["low", "high"]) == ("medium", False)
    assert scale.kind.combine(["low", "medium"]) == ("medium", True)


def test_labels_on_another_index_are_refused():
    texts = pd.Series(["one", "two"], index=[7, 8])
    with pytest.raises(pp.InputError, match="index does not match"):
        pp.Annotator(TASK).fit(texts, pd.Series(["tech", "sport"]))


def test_a_pool_grows_by_other_texts():
    texts = news(40).text
    annotator = pp.Annotator(TASK, embedder=embed, pool={"reducer": "none"})
    first = annotator.select_pool(texts, size=6)
    more = annotator.select_pool(texts, size=4, coded=first)
    assert len({*first, *more}) == 10 and more.equals(texts[more.index])


def test_rules_are_not_revised_from_a_part_of_them(server):
    annotator, _, _ = fitted(server, judge=server.model("j", context=1500))
    annotator.rules = rules = "\n".join(f"Rule {n}: chess is sport." for n in range(400))
    with pytest.raises(pp.InputError, match="too long"):
        annotator.revise_rules("Chess is no sport.")
    assert annotator.rules == rules
