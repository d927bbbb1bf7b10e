import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poliprompt import Task
from poliprompt.classifiers.reader.hypotheses import Hypotheses
from poliprompt.errors import InputError
from poliprompt.tasks.codebook import Codebook

TONE = Task("What is the tone of this ad?", ["negative", "positive"])


@pytest.mark.parametrize(
    ("question", "labels", "last"),
    [
        ("What is the tone of this ad?", ["sad", "warm"], "The tone of this ad is warm."),
        ("What is the main topic?", ["war", "health_care"], "This text is about health care."),
        ("Does the author support or oppose it?", ["support", "oppose"], "The author opposes it."),
        ("Does the tweet agree with us?", ["agrees", "disagrees"], "The tweet disagrees with us."),
        ("Does the author agree?", ["agree", "neutral"], "This text is neutral."),
        ("Is the tone warm, cold, or flat?", ["warm", "flat", "cold"], "The tone is cold."),
        ("Which emotion does this tweet express?", ["joy", "fear"], "This tweet expresses fear."),
        ("Is this news article about war?", ["no", "yes"], "This news article is about war."),
        ("Does the ad openly deny it (or not)?", [0, 1], "The ad openly denies it."),
        ("Is it about war?", ["irrelevant", "relevant"], "This text is about war."),
        ("Read it. On this scale, how warm is the ad?", [1, 2, 3], "The ad is very warm."),
        ("What is the tone?", {1: "Cold", 2: "Very warm"}, "The tone is very warm."),
        ("Code it.", {"a": "", "b": "Names the mayor."}, "This text names the mayor."),
        ("Worum geht es?", ["Krieg", "Steuern"], "This text is about Steuern."),
    ],
)  # fmt: skip
def test_questions_become_statements(question, labels, last):
    assert Hypotheses.of(Task(question, labels)).sentences[-1] == last


@pytest.mark.parametrize(
    ("question", "labels", "said"),
    [
        ("Is it uncivil?", ["civil", "uncivil"], ["", "This text is uncivil."]),
        ("Is the ad fair or unfair?", ["fair", "unfair"], ["The ad is fair.", "The ad is unfair."]),
        ("Is the ad fair or not?", ["fair", "not_fair"], ["The ad is fair.", ""]),
        ("Does the ad lie?", {0: "Yes", 1: "No"}, ["The ad lies.", ""]),
        ("Does the ad lie?", {1: "Yes", 2: "No"}, ["The ad lies.", ""]),
        ("Does the ad lie?", ["no", "yes", "unclear"], ["", "The ad lies."]),
        ("Is the ad warm or cold?", {0: "Warm", 1: "Cold"}, ["The ad is warm.", "The ad is cold."]),
        ("Code 1 if it names us, 0 otherwise.", [0, 1], ["", "It names us."]),
        ("Indicate whether the ad lies.", ["no", "yes"], ["", "The ad lies."]),
        ("Classify the stance on war.", ["PRO", "NONE"], ["The author supports war.", ""]),
        ("Is the ad in favor of or against war?", ["against", "favor"], ["The ad opposes war."]),
        (
            "Does the ad favor steps against us?",
            ["against", "for"],
            ["The ad opposes steps against us."],
        ),
        ("Is the writer a Whig or a Tory?", ["Tory", "Whig"], ["The writer is a Tory."]),
        (
            "Does the ad praise us, or attack them?",
            ["attack", "praise"],
            ["The ad attacks them.", "The ad praises us."],
        ),
        ("Is the news good, bad or neutral?", ["negative", "neutral"], ["This text is negative."]),
        ("Label the ad as warm or cold.", ["cold", "warm"], ["The ad is cold."]),
        (
            "What is the tone of the coverage of this topic?",
            ["sad", "warm"],
            ["The tone of the coverage of this topic is sad."],
        ),
        ("What is the topic?", ["G20", "COVID19"], ["This text is about G20."]),
        (
            "Rate the tone from 1 (very sad) to 4 (very glad).",
            [1, 2, 3, 4],
            ["The tone is very sad.", "The tone is somewhat sad.", "The tone is somewhat glad."],
        ),
        (
            "How sad is it? (1 = very sad, 3 = not at all)",
            [1, 2, 3],
            [
                "This text is very sad.",
                "This text is somewhat sad.",
                "This text is not at all sad.",
            ],
        ),
        (
            "What is the sentiment?",
            [1, 0, -1],
            ["The sentiment is positive.", "The sentiment is neutral."],
        ),
        ("What is its line, from left to right?", [-1, 0, 1], ["Its line is left."]),
        ("How sad is the ad?", ["high", "low"], ["The ad is very sad.", "The ad is hardly sad."]),
    ],
)
def test_each_label_says_what_it_means(question, labels, said):
    made = Hypotheses.of(Task(question, labels)).of_label
    assert [" ".join(own) for own in made.values()][: len(said)] == said


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Does the political party promise cuts?", "The political party promises cuts."),
        ("Does the author of this tweet back us?", "The author of this tweet backs us."),
        ("Does the candidate also attack us?", "The candidate also attacks us."),
        ("Does this attack the media?", "This text attacks the media."),
        ("Does Jo Smith grumble a lot?", "Jo Smith grumble a lot."),
        ("Is climate change mentioned?", "Climate change is mentioned."),
        ("Is this political ad about war?", "This political ad is about war."),
        ("Is the topic of this article the economy?", "The topic of this article is the economy."),
        ("According to the ad, will the economy improve?", "The economy will improve."),
    ],
)
def test_the_subject_stays_whole(question, said):
    assert Hypotheses.of(Task(question, ["no", "yes"])).sentences == [said]


@pytest.mark.parametrize(
    ("definition", "said"),
    [
        ("Speaks only of an opponent", "This text speaks only of an opponent."),
        ("Jobs, wages and taxes.", "This text is about jobs, wages and taxes."),
        ("Attacks and thefts.", "This text is about attacks and thefts."),
        ("The author wants him gone.", "The author wants him gone."),
        ("EU affairs", "This text is about EU affairs."),
        ("Critical or gloomy.", "This text is critical or gloomy."),
        ("Use this code when the speaker likes us.", "The speaker likes us."),
        ("Rejects the EU. Not for mere doubts.", "This text rejects the EU."),
    ],
)
def test_definitions_become_statements(definition, said):
    assert said in Hypotheses.of(Task("Which?", {"one": definition, "two": ""})).of_label["one"]


def test_a_catch_all_wins_where_nothing_is_entailed():
    made = Hypotheses.of(Task("What is the topic?", ["war", "other", "tax"]))
    assert len(made.sentences) == 2
    assert made.by_label(np.array([[-3.0, -2], [-3, 2]])).argmax(axis=1).tolist() == [1, 2]


def test_a_catch_all_among_several_labels_is_as_sure_as_the_others():
    made = Hypotheses.of(Task("Which issues does it raise?", ["war", "other", "tax"], "multi"))
    assert made.by_label(np.array([[-3.0, -2], [-3, 4]]))[:, 1].tolist() == [2, -4]


def test_a_users_own_replace_only_what_they_cover():
    own = Hypotheses.of(TONE, {"Negative": ["It is rude.", "It is {cruel}."]}).of_label
    assert own["negative"] == ["It is rude.", "It is {cruel}."]
    assert own["positive"] == ["The tone of this ad is positive."]
    assert Hypotheses.of(TONE, "It is {}.").sentences == ["It is negative.", "It is positive."]
    assert Hypotheses.of(TONE, {"negative": "It is {}."}).sentences[0] == "It is negative."


def test_one_setting_serves_the_variables_of_a_codebook():
    book, own = Codebook({"tone": TONE, "mood": TONE}), {"tone": "It is {}."}
    assert Hypotheses.of(book["tone"], own).sentences[0] == "It is negative."
    assert Hypotheses.of(book["mood"], own) == Hypotheses.of(TONE)
    with pytest.raises(InputError, match=r"'moood' is not a variable.*'mood'"):
        Hypotheses.of(book["tone"], own | {"moood": "It is {}."})


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"negativ": "It is rude."}, "'negative'"),
        ("It is rude.", "template"),
        ({"negative": {"a": "b"}}, "not a sentence"),
        ({"negative": [], "positive": None}, "at least one"),
    ],
)
def test_bad_hypotheses_name_the_cause(own, cause):
    with pytest.raises(InputError, match=cause):
        Hypotheses.of(TONE, own)


WORDS = st.sampled_from(
    re.findall(
        r"\S+", "Does is the this What how or s ( ) a+ ? , - no yes 0 1 = other high for tone"
    )
)
PHRASES = st.lists(WORDS, min_size=1, max_size=6).map(" ".join)


@given(PHRASES, st.dictionaries(WORDS, PHRASES | st.just(""), min_size=2, max_size=5))
def test_any_task_has_hypotheses(question, labels):
    assert all(Hypotheses.of(Task(question, labels)).sentences)
