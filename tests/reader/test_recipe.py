import random
from types import SimpleNamespace

import numpy as np
import pandas as pd

import poliprompt as pp
from poliprompt.classifiers.reader import speed
from poliprompt.classifiers.reader.entailment import Entailment
from poliprompt.classifiers.reader.features import ReadingFeatures
from poliprompt.classifiers.trained import TrainedClassifier
from tests.reader.conftest import SMALL, TONES


def test_a_model_that_starts_from_the_reader_knows_words_that_it_was_not_taught(
    tmp_path, monkeypatch, capsys
):
    task = pp.Task("What is the tone of this text?", ["negative", "positive"])
    texts = pd.Series(random.Random(0).sample(list(TONES), 50))
    recipe = {"name": "reader", "model": SMALL, "c": 5, "lexical": 0.5}
    result = pp.train_on(texts, texts.map(TONES), task, tmp_path / "model", recipe=recipe)
    assert result.search[0]["model"] == SMALL
    assert "positive: The tone of this text is positive." in capsys.readouterr().err

    new = ["What a shambles this bill is.", "A splendid bill, bravo!"]
    monkeypatch.setitem(speed.TOKENS_PER_SECOND, "cpu", 1)
    annotator = pp.Annotator(task, voters=[f"trained/{tmp_path / 'model'}"])
    assert annotator.estimate(new).reading_seconds > 0
    saved = TrainedClassifier(task, str(tmp_path / "model"))
    together = saved.predict(new)
    assert annotator.estimate(new).reading_seconds == 0
    assert together.labels == ["negative", "positive"]
    assert np.allclose(saved.predict(new[1:]).probabilities, together.probabilities[1:], atol=1e-6)


def test_a_saved_model_reads_as_it_did_when_it_was_trained(tmp_path):
    model, embedder = Entailment(SMALL), SimpleNamespace(embed=lambda texts: np.empty((1, 0)))
    claims, texts = ["The tone is negative.", "This text is about sport."], ["We lost again."]
    together = model.read(texts, claims).vectors.ravel()
    apart = np.concatenate([model.read(texts, [one]).vectors.ravel() for one in claims])
    saved = ReadingFeatures(model, claims, np.eye(len(apart)), embedder).save(tmp_path)
    assert not np.array_equal(together, apart)
    assert np.array_equal(ReadingFeatures.load(tmp_path, saved, embedder).embed(texts), [together])
    del saved["together"]  # as models were saved when each hypothesis had its own reading
    assert np.array_equal(ReadingFeatures.load(tmp_path, saved, embedder).embed(texts), [apart])
