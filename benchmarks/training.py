"""Test scores of `train` on public data, beside the SVM.

    python benchmarks/training.py DATA_FOLDER WORK_FOLDER [CASE ...]

Models are kept in WORK_FOLDER, so a second call fits nothing again.
"""

import argparse
import time
from pathlib import Path

import pandas as pd

from poliprompt.classifiers.likelihood import LikelihoodClassifier
from poliprompt.classifiers.reader.entailment import ENGLISH_MODEL, MULTILINGUAL_MODEL
from poliprompt.stats.scores import evaluate
from poliprompt.tasks.task import Task
from poliprompt.training import train_on

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
INSTRUCTED = "HuggingFaceTB/SmolLM2-135M-Instruct"
TONES = ["negative", "neutral", "positive"]
LOSSES = ["mse", "cross_entropy", "soft_cross_entropy", "coral", "distribution"]
ECONOMY = {  # model-written
    "yes": [
        "This article says how the US economy is doing.",
        "This article reports on growth, jobs or inflation.",
        "This article says that markets rose or fell.",
    ],
    "no": ["This article is about one company.", "This article is about a foreign country."],
}


def econ(data):
    news = pd.read_csv(data / "us_econ_news/us_econ_news.csv")
    task = Task("Is this article about the US economy?", ["no", "yes"])
    split = {"validation_from": 2008, "test_from": 2011}
    common = {"texts": news.text, "labels": news.relevant, "task": task, "dates": news.date}
    yield "head", common | {"split": split}
    yield "reader", common | {"split": split, "recipe": "reader"}
    recipe = {"name": "reader", "hypotheses": ECONOMY}
    yield "hypotheses", common | {"split": split, "recipe": recipe}
    tuned = {"name": "encoder", "model": ENGLISH_MODEL, "epochs": 1, "max_length": 128}
    yield "tuned-reader", common | {"split": split, "recipe": tuned}


def ecosent(data):
    headlines = pd.read_csv(data / "ecosent/headlines.csv", index_col="id")
    gold = pd.read_csv(data / "ecosent/gold.csv", index_col="id")
    rows = pd.concat([headlines.drop(gold.index, errors="ignore"), gold.assign(part="test")])
    task = Task("What is the tone of this headline about the economy?", TONES, "ordinal")
    common = {"texts": rows.text, "labels": rows.label, "task": task, "parts": rows.part}
    common["split"] = {"shares": [0.9, 0.1, 0]}
    yield "head", common
    yield "reader", common | {"recipe": "reader"}
    tuned = {"name": "encoder", "model": MULTILINGUAL_MODEL, "epochs": 3, "batch_size": 32}
    yield "tuned-reader", common | {"recipe": tuned | {"learning_rate": 5e-5}}
    yield "minilm", common | {"recipe": {"name": "encoder", "model": MULTILINGUAL, "epochs": 3}}
    yield "xlm-r", common | {"recipe": {"name": "encoder", "epochs": 3, "batch_size": 32}}


def sst5(data):
    rows = _sample(pd.read_csv(data / "sst5/sst5.csv"), train=2000, validation=400, test=2210)
    task = Task("How positive is this sentence?", range(1, 6), "ordinal")
    common = {"texts": rows.text, "labels": rows.label, "task": task, "parts": rows.split}
    for loss in LOSSES:
        recipe = {"name": "encoder", "model": ENGLISH, "loss": loss, "epochs": 2}
        yield loss, common | {"recipe": recipe}


def populism(data):
    rows = pd.read_csv(data / "bundestag_populism/bundestag_populism.csv")
    names = ["anti_elite", "people_centric", "left", "right"]
    task = Task("Which marks of populism does this sentence have?", names, "multi")
    yield "head", {"texts": rows.text, "labels": rows[names], "task": task}


def multilingual(data):
    rows = pd.read_csv(data / "multilingual_sentiment/multilingual_sentiment.csv")
    task = Task("What is the tone of this tweet?", TONES)
    by_language = rows.groupby("language")
    rows = pd.concat(_sample(own, train=600, validation=200, test=300) for _, own in by_language)
    english = rows[(rows.split != "train") | (rows.language == "english")]
    for name, some in (("head", rows), ("english-only", english)):
        columns = {"languages": some.language, "parts": some.split, "threshold": "f1"}
        yield name, {"texts": some.text, "labels": some.label, "task": task, **columns}


def large(data):
    """More rows than an SVM is fitted exactly on."""
    rows = pd.read_csv(data / "multilingual_sentiment/multilingual_sentiment.csv")
    task = Task("What is the tone of this tweet?", TONES)
    common = {"texts": rows.text, "labels": rows.label, "task": task, "parts": rows.split}
    yield "svm", common | {"recipe": "svm"}


def instruct(data):
    rows = pd.read_csv(data / "multilingual_sentiment/multilingual_sentiment.csv")
    rows = _sample(rows[rows.language == "english"], train=300, validation=45, test=200)
    task = Task("What is the tone of this tweet?", TONES)
    test = rows[rows.split == "test"]
    untuned, train = LikelihoodClassifier(task, INSTRUCTED), rows[rows.split == "train"]
    centres = {"raw scores": [0, 0, 0], "no codes": None}
    centres["80 codes"] = untuned.calibrate(train.text.tolist(), train.label[:80].tolist())
    for name, centre in centres.items():
        untuned.centre = centre
        labels = pd.Series(untuned.predict(test.text.tolist()).labels, test.index)
        print(f"instruct/{name}: {_line(evaluate(labels, test.label, task))}", flush=True)
    recipe = {"name": "instruct", "model": INSTRUCTED, "epochs": 1, "learning_rate": 1e-3}
    common = {"texts": rows.text, "labels": rows.label, "task": task, "parts": rows.split}
    yield "tuned", common | {"recipe": recipe}


def _sample(rows, train, validation, test):
    sizes = {"train": train, "test": test}
    parts = rows.groupby("split")
    return pd.concat(p.sample(sizes.get(name, validation), random_state=0) for name, p in parts)


def _line(scores):
    names = ["accuracy", "macro_f1", "mae", "mse", "weighted_kappa", "spread_ratio"]
    found = {n: (scores.metrics[n], *scores.intervals[n]) for n in names if n in scores.metrics}
    if "yes" in scores.per_class.index:
        found["f1"] = scores.per_class.loc["yes", ["f1", "f1_low", "f1_high"]]
    return ", ".join("{} {:.3f} [{:.3f}, {:.3f}]".format(n, *cells) for n, cells in found.items())


def main():
    every = (econ, ecosent, sst5, populism, multilingual, large, instruct)
    cases = {case.__name__: case for case in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("cases", nargs="*", default=cases, help="such as sst5, or sst5/coral")
    arguments = parser.parse_args()
    for wanted in arguments.cases:
        case, _, only = wanted.partition("/")
        for name, settings in cases[case](arguments.data):
            if only not in ("", name):
                continue
            start = time.process_time()
            result = train_on(output=arguments.work / f"{case}-{name}", **settings)
            best = min(result.search, key=lambda trial: trial["validation_loss"])
            print(f"{case}/{name}: {time.process_time() - start:.0f} CPU seconds, {best}")
            pairs = {"all": (result.test.model, result.test.svm), **result.test.languages}
            for group, (model, svm) in pairs.items():
                print(
                    f"  {group}, {model.n} rows: {_line(model)}\n    svm: {_line(svm)}", flush=True
                )


if __name__ == "__main__":
    main()
