"""The fitted reader: frozen parts, and the arithmetic that turns texts into labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from poliprompt.classifiers.base import Predictions
from poliprompt.classifiers.held_out import read_arrays
from poliprompt.classifiers.local import LocalModels
from poliprompt.classifiers.local.calibration import Floats, softmax
from poliprompt.classifiers.local.gate import Gate
from poliprompt.classifiers.reader.entailment import Entailment
from poliprompt.classifiers.reader.head import Evidence, HeadWeights
from poliprompt.classifiers.reader.hypotheses import Hypotheses
from poliprompt.embeddings import Embedder
from poliprompt.files import read_json, replacing, write_json
from poliprompt.tasks.task import Task

CHEAP = "combined"
HELD_NUMBERS = 20_000_000  # of the vectors that are in memory at once


@dataclass
class Reader:
    """With no `head`, the model's verdicts decide. With a `student`, it reads only some texts."""

    task: Task
    model: Entailment
    hypotheses: Hypotheses
    head: HeadWeights | None = None
    cheap: LocalModels | None = None
    coded: Sequence[str] = ()
    held_out: Floats = field(default_factory=lambda: np.empty(0))  # the coded texts' logits
    student: LocalModels | None = None
    gate: Gate = field(default_factory=Gate)

    def predict(self, texts: Sequence[str]) -> Predictions:
        """A coded text gets the vote of a head that did not see its code."""
        logits = np.zeros((len(texts), *self.task.classes.one_hot([]).shape[1:]))
        shortened = np.zeros(len(texts), bool)
        places = {text: at for at, text in enumerate(self.coded)}
        coded = np.array([text in places for text in texts], bool)
        if coded.any():
            logits[coded] = self.held_out[[places[text] for text in texts if text in places]]
        unsure = np.flatnonzero(~coded)
        if self.student:
            logits[unsure] = self.student.logits(CHEAP, [texts[at] for at in unsure.tolist()])
            unsure = unsure[self.gate.passes(logits[unsure])]
        step = max(1, HELD_NUMBERS // (1024 * len(self.hypotheses.sentences)))
        for start in range(0, len(unsure), step):
            rows = unsure[start : start + step]
            known, shortened[rows] = self.evidence([texts[at] for at in rows])
            logits[rows] = self.head.logits(known) if self.head else known.verdicts
        probabilities = self.task.classes.ungrouped(softmax(logits))
        labels = self.task.classes.likeliest(probabilities)
        return Predictions(labels, probabilities, shortened.tolist())

    def evidence(self, texts: Sequence[str]) -> tuple[Evidence, list[bool]]:
        readings = self.model.read(texts, self.hypotheses.sentences)
        odds = self.hypotheses.by_label(readings.odds)
        verdicts = self.task.classes.grouped(odds, np.zeros_like(odds))
        cheap = self.cheap.logits(CHEAP, texts) if self.cheap else np.zeros_like(verdicts)
        vectors = readings.vectors.reshape(len(texts), -1)
        return Evidence(vectors, verdicts, bounded(cheap)), readings.shortened

    def save(self, folder: Path) -> None:
        for name in ("cheap", "student"):
            if models := getattr(self, name):
                models.save(folder / name)
        arrays = {"held out": self.held_out} | (vars(self.head) if self.head else {})
        with replacing(folder / "reader.safetensors") as scratch:
            scratch.write_bytes(save({k: np.ascontiguousarray(a) for k, a in arrays.items()}))
        write_json(folder / "reader.json", self.gate._asdict())

    def load(self, folder: Path, embedder: Embedder) -> None:
        """The parts that `save` wrote."""
        arrays = read_arrays(folder / "reader.safetensors")
        self.held_out = arrays["held out"]
        if self.coded:
            self.head = HeadWeights(*(arrays[one.name] for one in fields(HeadWeights)))
            self.cheap = LocalModels.load(folder / "cheap", self.task, embedder).in_memory()
        self.gate = Gate(**read_json(folder / "reader.json"))
        if self.gate.share < 1:
            self.student = LocalModels.load(folder / "student", self.task, embedder).in_memory()


def bounded(logits: Floats) -> Floats:
    """The cheap voters rule out a class that they never saw. Here they say nothing of it."""
    return np.where(logits < -1000, 0, logits)
