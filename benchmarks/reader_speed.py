"""The reader's speed beside the zero-shot pipeline's, and what a large corpus costs.

    python -m benchmarks.reader_speed DATA_FOLDER pipeline|corpus|gain

For `pipeline`, set OMP_NUM_THREADS=1, so that its times are those of one core.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from sklearn.metrics import f1_score

import poliprompt as pp
from benchmarks.corpora import measure
from benchmarks.no_key import TONES, fitted
from benchmarks.reader import SETS
from poliprompt.classifiers.reader.entailment import ENGLISH_MODEL, Entailment
from poliprompt.classifiers.reader.hypotheses import Hypotheses
from poliprompt.classifiers.reader.workload import TOKENS_PER_TEXT

TEMPLATE = "The tone of this tweet is {}."
CORPUS = 100_000
TAUGHT, SCORED = 3080, 500


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def beside_the_pipeline(folder: Path, count: int = 96) -> None:
    import torch
    import transformers

    # Sorted, as batches of like length need the least padding.
    texts = sorted(SETS["scotus"].table(folder).text[:count], key=len)
    claims, model = [TEMPLATE.format(tone) for tone in TONES], Entailment(ENGLISH_MODEL)
    with TemporaryDirectory() as os.environ["POLIPROMPT_CACHE_DIR"]:
        model.read(["To load it."], claims)
        readings, seconds = timed(lambda: model.read(texts, claims))
    print(f"The reader: {count / seconds:.1f} texts a second", flush=True)
    ours = np.array(TONES)[readings.odds.argmax(axis=1)]
    for dtype in (torch.float32, torch.bfloat16):
        peer = transformers.pipeline("zero-shot-classification", ENGLISH_MODEL, dtype=dtype)
        peer(texts[:1], TONES)
        for size in (6, 18, 48):
            options = {"hypothesis_template": TEMPLATE, "batch_size": size}
            found, slow = timed(lambda p=peer, o=options: p(texts, TONES, **o))
            same = np.mean(ours == [one["labels"][0] for one in found])
            print(
                f"The pipeline, {dtype}, batches of {size}: {count / slow:.1f} texts a second. "
                f"The reader is {slow / seconds:.1f} times as fast; {same:.0%} of labels agree.",
                flush=True,
            )


def on_a_large_corpus(folder: Path) -> None:
    """The whole command. Each text joins halves of two real tweets, so that none is a copy."""
    real, luck = replace(SETS["scotus"], size=CORPUS).table(folder), np.random.default_rng(0)
    words, rows = real.text.str.split(), []
    for label, own in words.groupby(real.label):
        for a, b in luck.choice(len(own), (2 * CORPUS * len(own) // len(real), 2)):
            first, second = own.iloc[a], own.iloc[b]
            rows.append((" ".join(first[: len(first) // 2] + second[len(second) // 2 :]), label))
    table = pd.DataFrame(rows, columns=["text", "label"]).drop_duplicates("text")
    table = table.sample(CORPUS, random_state=0)
    task = {"question": SETS["scotus"].task.question, "labels": TONES}
    data = {"path": "tweets.csv", "gold": "label"}
    with TemporaryDirectory() as name:
        os.environ["POLIPROMPT_CACHE_DIR"], file = f"{name}/cache", Path(name, "run.yaml")
        table.to_csv(file.with_name("tweets.csv"), index=False)
        file.write_text(yaml.safe_dump({"data": data, "task": task, "voters": ["local/reader"]}))
        print(f"The estimate: {pp.Run(file).estimate().reading_seconds} s", flush=True)
        cost = measure("-m", "poliprompt", "run", file)
        claims = Hypotheses.of(SETS["scotus"].task).sentences
        read = Entailment(ENGLISH_MODEL).share_cached(table.text.tolist(), claims)
    length = table.text.str.len().mean()
    print(f"{CORPUS:,} tweets of {length:.0f} characters: {cost}. It read {read:.0%}.")


def gain_kept(folder: Path) -> None:
    """It reads the share that it would of a large corpus. No scored text teaches its student."""
    found = {}
    for name in ("tweets", "climate", "kavanaugh", "ads_tone", "scotus", "fomc"):
        data = SETS[name]
        table = replace(data, size=TAUGHT + SCORED).table(folder)
        corpus, scored = table[:-SCORED], table[-SCORED:]
        claims = Hypotheses.of(data.task).sentences
        costs = Entailment(ENGLISH_MODEL).tokens_to_read(corpus.text.tolist(), claims)
        share = float(TOKENS_PER_TEXT / costs.mean())
        found[name] = {"Texts": len(corpus), "Read": share}
        for column, read in {"Default voters": None, "Sparing": share, "Reading all": 1}.items():
            voters = {"voters": [{"model": "local/reader", "read": read}]} if read else {}
            scores = []
            for seed in range(3):
                settings = {"seed": seed, "pool": {"reducer": "pca"}, **voters}
                annotator, _ = fitted(data.task, corpus.text, corpus[data.gold], **settings)
                labels = annotator.annotate(scored.text).labels.label
                scores.append(f1_score(scored[data.gold], labels, average="macro"))
            found[name][column] = np.mean(scores)
        print(name, found[name], flush=True)
    table = pd.DataFrame(found).T
    table.loc["Mean"] = table.mean()
    gains = table[["Sparing", "Reading all"]].sub(table["Default voters"], axis=0)
    print(table.assign(Kept=gains["Sparing"] / gains["Reading all"]).round(3))


def main() -> None:
    cases = {"pipeline": beside_the_pipeline, "corpus": on_a_large_corpus, "gain": gain_kept}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("case", choices=cases)
    given = parser.parse_args()
    cases[given.case](given.folder)


if __name__ == "__main__":
    main()
