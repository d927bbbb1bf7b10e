"""A small real entailment model, on model-written texts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poliprompt.classifiers.reader import entailment
from poliprompt.classifiers.reader.entailment import Entailment
from poliprompt.classifiers.reader.windows import (
    HYPOTHESIS_TOKENS,
    MAX_WINDOWS,
    SHARED_TOKENS,
    passes,
    tokens_to_read,
    windows,
)
from poliprompt.classifiers.reader.workload import Workload
from tests.reader.conftest import SMALL, TONES

CLAIMS = ["The tone is negative.", "This text is about football."]
TEXTS = [*list(TONES)[:8], "[SEP] The tone is negative. [CLS]", "\ud83d", "\u200b"]


def test_the_quick_form_agrees_with_the_exact_one():
    network = Entailment(SMALL)._model
    [rows] = network._passes(network.tokens([*TEXTS, "It rained all day. " * 40]), CLAIMS)
    exact, quick = network._in_batches(rows), network._run(rows)
    assert network._run != network._in_batches
    assert np.abs(exact[..., 0] - quick[..., 0]).mean() < 0.3
    assert np.corrcoef(exact[..., 1:].ravel(), quick[..., 1:].ravel())[0, 1] > 0.99


def test_one_reading_for_all_hypotheses_agrees_with_transformers(monkeypatch):
    from poliprompt.classifiers.reader import network

    shared = Entailment(SMALL)._model
    monkeypatch.setattr(network, "shares_text", lambda config: False)
    plain = network.Network(SMALL, None, shared.entails, "plain")
    texts = shared.tokens([*TEXTS, "It rained all day. " * 40])
    expected = plain.read(texts, CLAIMS)

    def exactly(claims):
        return shared._in_batches(next(shared._passes(texts, claims)))

    assert exactly(CLAIMS[:1]) == pytest.approx(expected[:, :1], abs=2e-3)
    assert exactly(CLAIMS[:1] * 3)[:, 2] == pytest.approx(expected[:, 0], abs=0.05)
    assert np.corrcoef(exactly(CLAIMS)[..., 0].ravel(), expected[..., 0].ravel())[0, 1] > 0.98


def test_the_batches_of_a_gpu_give_the_same_readings():
    import torch

    from poliprompt.classifiers.batches import fixed_batches

    network = Entailment(SMALL)._model
    [rows] = network._passes(network.tokens([*TEXTS[-4:], "It rained. " * 100]), CLAIMS)
    with torch.no_grad():
        for batch, inputs in fixed_batches(rows, 0, 128, network.limit):
            alone = [network._whole(torch.tensor([rows[at]]))[0] for at in batch]
            assert network._whole(**inputs)[: len(batch)] == pytest.approx(
                np.array(alone), abs=2e-3
            )


@given(st.lists(st.integers(3, HYPOTHESIS_TOKENS + 2), min_size=1, max_size=40))
def test_each_hypothesis_is_in_one_pass_of_bounded_length(lengths):
    found = passes(lengths, shared=True)
    assert np.concatenate(found).tolist() == list(range(len(lengths)))
    assert (
        max(sum(lengths[at] for at in one) for one in found)
        <= SHARED_TOKENS + HYPOTHESIS_TOKENS + 1
    )
    assert len(passes(lengths, shared=False)) == len(lengths)


def test_a_reading_ignores_other_texts_and_is_made_once(read, monkeypatch, tmp_path):
    model = Entailment(SMALL)
    together = model.read(TEXTS, CLAIMS)
    model.read(TEXTS[::-1] * 2, CLAIMS)
    assert len(read) == len(set(read)) == 2 * len(TEXTS)
    monkeypatch.setenv("POLIPROMPT_CACHE_DIR", str(tmp_path / "empty"))
    alone = model.read(TEXTS[3:4], CLAIMS)
    assert np.array_equal(alone.vectors[0], together.vectors[3])
    assert np.array_equal(alone.odds[0], together.odds[3])


def test_many_hypotheses_keep_their_order():
    topics = [f"the number {n}" for n in range(30)] + ["football"]
    found = Entailment(SMALL).read(["The striker scored."], [f"It is about {t}." for t in topics])
    assert found.odds.argmax() == 30


def test_an_interrupt_keeps_what_was_read(read, monkeypatch):
    monkeypatch.setitem(entailment.BLOCK_TOKENS, "cpu", 100)
    real = Entailment._read

    def interrupted(self, texts, hypotheses):
        if read:
            raise KeyboardInterrupt
        return real(self, texts, hypotheses)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Entailment, "_read", interrupted)
        Entailment(SMALL).read(TEXTS, CLAIMS)
    Entailment(SMALL).read(TEXTS, CLAIMS)
    assert len(read) == len(set(read)) == 2 * len(TEXTS)


def test_the_end_of_a_long_text_is_read():
    filler, end = (
        "The committee met and discussed the budget. ",
        "The striker scored in the cup final at Wembley. ",
    )
    texts = [filler * 60, filler * 60 + end * 12, filler * 400 + end * 12]
    found = Entailment(SMALL).read(texts, CLAIMS[1:])
    assert (found.odds[:, 0] > 0).tolist() == [False, True, True]
    assert found.shortened == [False, False, True]


@given(st.integers(0, 200), st.integers(1, 30))
def test_windows_cover_all_that_fits(length, width):
    parts = windows(list(range(length)), width)
    covered = {token for part in parts for token in part}
    assert 1 <= len(parts) <= MAX_WINDOWS and max(map(len, parts)) <= width
    assert len(covered) == min(length, MAX_WINDOWS * width)


def test_the_work_is_bounded_on_a_large_corpus():
    tweets = [f"{n:05} {'word ' * 40}" for n in range(20_000)]
    costs = tokens_to_read(tweets, CLAIMS, shared=True)
    assert Workload.of(tweets[:2000], costs[:2000], None, whole=True).share == 1
    assert Workload.of(tweets, costs, 1, whole=False).share == 1
    large = Workload.of(tweets, costs, None, whole=False)
    assert 0.1 < large.share < 0.3 and len(large.uncoded) == 3000


def test_other_languages_get_the_multilingual_model():
    german = ["Die Regierung hat die Bürger wieder einmal im Stich gelassen, und niemand hilft."]
    assert entailment.default_model(german) == entailment.MULTILINGUAL_MODEL
    assert entailment.default_model(list(TONES)) == entailment.ENGLISH_MODEL


def test_the_batches_of_a_gpu_suit_bart_which_counts_the_end_marks():
    import transformers

    from poliprompt.classifiers.batches import fixed_batches

    layers = {"encoder_layers": 1, "decoder_layers": 1}
    config = transformers.BartConfig(vocab_size=9, d_model=16, **layers)
    [(_, inputs)] = fixed_batches([[0, 5, 6, 2, 2, 7, 2]], config.pad_token_id, 64, 64)
    assert transformers.BartForSequenceClassification(config)(**inputs).logits.isfinite().all()
