"""A trained voter's speed on a CPU, against transformers.pipeline at its best batch size.

    python benchmarks/encoder_speed.py DATA_FOLDER

Each text joins one to eight sst5 test sentences of the same polarity. Times are CPU seconds, so
run it on one thread (OMP_NUM_THREADS=1). Loading, and the one conversion to int8, are not timed.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import transformers
from sklearn.metrics import f1_score

from poliprompt.classifiers.trained import TrainedClassifier
from poliprompt.task import Task

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TASK = Task("What is the tone?", ["negative", "positive"])
TRIAL = 64  # texts on which the pipeline's batch size is chosen


def mixed_texts(data, count):
    rows = pd.read_csv(data / "sst5/sst5.csv").query("split == 'test' and label != 3")
    draw = np.random.default_rng(0)
    labels = draw.choice(TASK.labels, count)
    sentences = {"negative": rows.text[rows.label < 3], "positive": rows.text[rows.label > 3]}
    sizes = draw.choice([1, 1, 1, 1, 2, 3, 8], count)
    pairs = zip(labels, sizes, strict=True)
    return [" ".join(draw.choice(sentences[label], size)) for label, size in pairs], labels


def timed(label, texts):
    start = time.process_time()
    labels = label(texts)
    return len(texts) / (time.process_time() - start), labels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--texts", type=int, default=500)
    arguments = parser.parse_args()
    texts, gold = mixed_texts(arguments.data, arguments.texts)
    pipeline = transformers.pipeline("text-classification", MODEL, device="cpu")
    voter = TrainedClassifier(TASK, MODEL)

    def peer(size):
        return lambda texts: [found["label"].lower() for found in pipeline(texts, batch_size=size)]

    peer(1)(texts[:2]), voter.predict(texts[:2])
    speeds = {size: timed(peer(size), texts[:TRIAL])[0] for size in (1, 2, 4, 8, 32)}
    print("pipeline, texts a second by batch size:", {k: round(v, 1) for k, v in speeds.items()})
    theirs = timed(peer(max(speeds, key=speeds.get)), texts)
    ours = timed(lambda texts: voter.predict(texts).labels, texts)
    for name, (speed, labels) in {"pipeline": theirs, "poliprompt": ours}.items():
        print(
            f"{name}: {speed:.1f} texts a second, F1 {f1_score(gold, labels, average='macro'):.3f}"
        )
    print(f"{ours[0] / theirs[0]:.1f} times as fast")


if __name__ == "__main__":
    main()
