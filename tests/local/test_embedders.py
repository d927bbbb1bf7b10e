import socket
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poliprompt.embeddings import (
    DEFAULT_EMBEDDER,
    MULTILINGUAL_EMBEDDER,
    Cached,
    choose_embedder,
    local_embedder,
    sentence,
)
from poliprompt.embeddings.onnx import OnnxEmbedder
from poliprompt.embeddings.pieces import MAX_PIECES, pieces
from poliprompt.errors import InputError

TEXTS = ["The senate passed the budget.", "Congress approved the spending bill.", "I baked a pie."]
DUTCH = ["De regering wil de belastingen volgend jaar verlagen", "Steeds meer mensen zonder werk"]


def onnx():
    return OnnxEmbedder(DEFAULT_EMBEDDER.removeprefix("onnx/"))


def test_the_default_agrees_with_sentence_transformers(tmp_path):
    reference = sentence.SentenceEmbedder("sentence-transformers/all-MiniLM-L6-v2")
    vectors = local_embedder().embed(TEXTS)
    assert ((vectors * reference.embed(TEXTS)).sum(axis=1) > 0.97).all()
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3

    reference._model.save(str(tmp_path / "model"))
    saved = local_embedder(f"st/{tmp_path / 'model'}")
    assert np.allclose(saved.embed(TEXTS), reference.embed(TEXTS), atol=1e-5)
    (tmp_path / "model" / "config.json").write_text("trained again")
    assert local_embedder(f"st/{tmp_path / 'model'}").name != saved.name


def test_a_vector_does_not_depend_on_the_other_texts():
    model = onnx()
    odd = ["word " * 2_000_000, "x" * 10_000_000, "cut \ud83d emoji", " "]
    vectors = model.embed([*TEXTS, *odd])
    assert np.array_equal(vectors[0], model.embed(TEXTS[:1])[0])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


def test_a_downloaded_model_needs_no_network(monkeypatch):
    expected = onnx().embed(TEXTS)
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", attempts.append)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args: attempts.append(args))
    assert np.array_equal(onnx().embed(TEXTS), expected)
    assert not attempts


def test_building_an_embedder_loads_no_heavy_library():
    code = (
        "import sys, poliprompt.classifiers.local, poliprompt.pool.select\n"
        "from poliprompt.embeddings import *\n"
        "local_embedder().name, local_embedder(MULTILINGUAL_EMBEDDER).name\n"
        "assert not {'onnxruntime', 'torch', 'sklearn', 'scipy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@given(st.text("ab \n", max_size=600), st.integers(40, 120))
def test_pieces_are_bounded_and_cover_what_fits(text, width):
    cut = pieces(text, width)
    assert 1 <= len(cut) <= MAX_PIECES
    assert max(map(len, cut)) <= width + 31
    if len(text) <= MAX_PIECES * width:
        assert "".join(cut) == text.strip()


def test_pieces_come_from_all_over_a_long_text():
    assert "end" in pieces("start " * 5000 + "end " * 5000, 100)[-1]


def test_each_text_is_embedded_once(embedder):
    first = Cached(embedder).embed([*TEXTS, TEXTS[0]])
    again = Cached(embedder).embed([*TEXTS[::-1], "new"])
    assert [sorted(call) for call in embedder.calls] == [sorted(TEXTS), ["new"]]
    assert np.array_equal(first[:3], again[2::-1])
    embedder.name = "another"
    Cached(embedder).embed(TEXTS)
    assert len(embedder.calls) == 3


def test_an_interrupt_keeps_the_finished_blocks(embedder):
    class Interrupted:
        name = embedder.name

        def embed(self, texts):
            if embedder.calls:
                raise KeyboardInterrupt
            return embedder.embed(texts)

    with pytest.raises(KeyboardInterrupt):
        Cached(Interrupted(), block=2).embed(TEXTS)
    Cached(embedder).embed(TEXTS)
    assert list(map(len, embedder.calls)) == [2, 1]


def test_a_function_is_remembered_but_never_cached_on_disk(embedder):
    own = local_embedder(lambda texts: 3 * embedder.embed(texts))
    assert np.allclose(np.linalg.norm(own.embed(TEXTS), axis=1), 1)
    own.embed(TEXTS[:1])
    own.embed(TEXTS)
    assert len(embedder.calls) == 1
    other = local_embedder(lambda texts: -embedder.embed(texts))
    assert np.allclose(other.embed(TEXTS), -own.embed(TEXTS), atol=1e-6)


@pytest.mark.parametrize(
    ("given_embedder", "cause"),
    [
        ("minilm", "Unknown embedder"),
        (3, "not int"),
        (lambda texts: [[1.0]], "one vector per text"),
        (lambda texts: [[np.nan]] * len(texts), "NaN"),
    ],
)
def test_a_bad_embedder_is_explained(given_embedder, cause):
    with pytest.raises(InputError, match=cause):
        local_embedder(given_embedder).embed(TEXTS)


@pytest.mark.parametrize(
    "texts",
    [
        [],
        TEXTS,
        TEXTS * 10 + DUTCH,
        [f"item {number} zzq" for number in range(50)],
        ["row 1 zzpromote zzqx marker kwalpha", "alpha beta gamma delta epsilon zeta"],
        ["lorem ipsum dolor sit amet consectetur"],
    ],
)
def test_english_and_made_up_texts_get_the_default(texts):
    assert choose_embedder(texts) == DEFAULT_EMBEDDER


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("Dutch", DUTCH),
        ("Italian", ["Il governo ha deciso di ridurre le tasse per le famiglie"]),
        ("Arabic", ["أعلنت الحكومة اليوم عن خطة جديدة لخفض الضرائب"]),
        ("Chinese", ["政府今天宣布了新的经济政策，以帮助低收入家庭。"]),
    ],
)
def test_other_languages_get_the_multilingual_model_or_a_reason(language, texts, monkeypatch):
    assert choose_embedder(texts) == MULTILINGUAL_EMBEDDER
    monkeypatch.setattr(sentence, "installed", lambda: False)
    with pytest.raises(InputError, match=rf"{language}.*\[torch\]"):
        choose_embedder(texts)
