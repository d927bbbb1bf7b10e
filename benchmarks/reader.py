"""Macro-F1 of `local/reader` with 80 human labels, beside the default voters and two peers.

    python -m benchmarks.reader DATA_FOLDER [--sets climate fomc] [--seeds 0 1 2] [--setfit PYTHON]

All are scored on the same rows: those of a sample that are outside the pool. PYTHON is an
interpreter that has SetFit. Readings are cached, so further seeds cost little.
"""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

import poliprompt as pp
from benchmarks.no_key import TONES, fitted
from poliprompt.classifiers.hub import hardware
from poliprompt.classifiers.reader.entailment import default_model

ISSUES = {
    "drugs": "drugs", "fiscal": "taxes and the budget", "econ": "the economy", "labor": "labor",
    "inequality": "inequality", "mil": "the military", "edu": "education",
    "laworder": "law and order", "foreign": "foreign policy", "healthcare": "health care",
    "env": "the environment", "goodgovt": "good government", "race": "race",
}  # fmt: skip


@dataclass(frozen=True)
class Data:
    file: str
    gold: str
    task: pp.Task
    size: int = 500
    rows: str = "text == text"

    def table(self, folder: Path) -> pd.DataFrame:
        """The end of a shuffle. The defaults were chosen on its start."""
        table = pd.read_csv(folder / self.file, dtype=str).query(self.rows)
        if self.gold == "issues":
            flags = table[[f"iss_{name}" for name in ISSUES]].astype(float).to_numpy() > 0
            table["issues"] = self.task.classes.labels_of(flags)
        table = table.dropna(subset=["text", self.gold]).drop_duplicates("text")
        return table.sample(frac=1, random_state=0)[-self.size :]


ADS = "campaign_ads_2018/campaign_ads_2018.csv"
SETS = {
    "climate": Data(
        "replay_climate_stance/replay_climate_stance.csv",
        "label",
        pp.Task(
            "Does this sentence agree that global warming is a serious concern?",
            {
                "disagrees": "Doubts or plays down global warming.",
                "neutral": "Takes no side.",
                "agrees": "Treats global warming as a serious concern.",
            },
        ),
        rows="is_screening == '0'",
    ),
    "kavanaugh": Data(
        "kavanaugh/kavanaugh_unique.csv",
        "stance",
        pp.Task(
            "Does the author support or oppose Brett Kavanaugh's confirmation to the "
            "Supreme Court?",
            {
                "support": "Wants Kavanaugh confirmed, defends him, or attacks his accusers.",
                "oppose": "Wants Kavanaugh rejected, believes his accusers, or attacks his "
                "backers.",
            },
        ),
    ),
    "ads_tone": Data(
        ADS,
        "tone",
        pp.Task(
            "What is the tone of this campaign ad?",
            {
                "promote": "Speaks only of its own candidate.",
                "contrast": "Compares its candidate with an opponent.",
                "attack": "Speaks only of an opponent.",
            },
        ),
    ),
    "scotus": Data(
        "replay_scotus/replay_scotus.csv",
        "label",
        pp.Task("What is the sentiment of this tweet about the Supreme Court?", TONES),
    ),
    "fomc": Data(
        "replay_fomc/replay_fomc.csv",
        "label",
        pp.Task(
            "What is the monetary policy stance of this sentence?",
            {
                "dovish": "Points to easier policy, low inflation or a weak economy.",
                "neutral": "Points neither way.",
                "hawkish": "Points to tighter policy, high inflation or a strong economy.",
            },
        ),
    ),
    "bbc_news": Data(
        "bbc_news/bbc_news.csv",
        "label",
        pp.Task(
            "What is the main topic of this news article?",
            ["business", "entertainment", "politics", "sport", "tech"],
        ),
    ),
    "ads_issues": Data(
        ADS,
        "issues",
        pp.Task("Which issues does this ad raise?", ISSUES.values(), "multi"),
    ),
    "sst5": Data(
        "sst5/sst5.csv",
        "label",
        pp.Task("How positive is this sentence?", range(1, 6), "ordinal"),
        rows="split == 'test'",
    ),
    "tweets": Data(
        "multilingual_sentiment/multilingual_sentiment.csv",
        "label",
        pp.Task("What is the tone of this tweet?", TONES),
        rows="language == 'english'",
    ),
    "dutch_headlines": Data(
        "ecosent/gold.csv",
        "label",
        pp.Task("What is the tone of this headline about the economy?", TONES),
    ),
}


def pipeline_labels(task: pp.Task, texts: list[str]) -> list[str]:
    """By the zero-shot pipeline, with the reader's model and the pipeline's own template."""
    import transformers

    options = {"dtype": hardware()[1], "batch_size": 6}
    peer = transformers.pipeline("zero-shot-classification", default_model(texts), **options)
    ordered = sorted(texts, key=len)
    found = dict(zip(ordered, peer(ordered, list(task.labels)), strict=True))
    return [found[text]["labels"][0] for text in texts]


def setfit_labels(python: str, pool: pd.Series, codes: pd.Series, texts: pd.Series) -> list[str]:
    job = json.dumps([pool.tolist(), codes.tolist(), texts.tolist()])
    command = [python, str(Path(__file__).with_name("reader_setfit.py"))]
    done = subprocess.run(command, input=job, text=True, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def scores(
    data: Data, table: pd.DataFrame, seed: int, unlearnt: dict, given: argparse.Namespace
) -> dict:
    """`unlearnt` has labels that do not depend on the pool."""
    task, texts, gold = data.task, table.text, table[data.gold]
    settings = {"seed": seed, "pool": {"reducer": given.reducer}}
    voters = {"Default voters": {}, "Reader": {"voters": ["local/reader"]}}
    labels = {}
    for name, own in voters.items():
        annotator, pool = fitted(task, texts, gold, **settings, **own)
        labels[name] = annotator.annotate(texts).labels.label
    labels |= unlearnt
    if given.setfit:
        labels["SetFit"] = setfit_labels(given.setfit, pool, gold[pool.index], texts)
    scored, flags = ~texts.index.isin(pool.index), task.classes.flags
    return {
        name: f1_score(flags(gold)[scored], flags(own)[scored], average="macro", zero_division=0)
        for name, own in labels.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2, 3, 4])
    parser.add_argument("--reducer", default="pca", help="for choosing the pool")
    parser.add_argument("--pipeline", action="store_true")
    parser.add_argument("--setfit", metavar="PYTHON")
    given = parser.parse_args()
    for name in given.sets:
        data, table = SETS[name], SETS[name].table(given.folder)
        zero_shot = pp.Annotator(data.task, voters=["local/reader"], pool=0)
        unlearnt = {"Reader, zero-shot": zero_shot.annotate(table.text).labels.label}
        if given.pipeline:
            unlearnt["Pipeline, zero-shot"] = pipeline_labels(data.task, table.text.tolist())
        found = pd.DataFrame([scores(data, table, seed, unlearnt, given) for seed in given.seeds])
        cells = ", ".join(f"{method} {score:.3f}" for method, score in found.mean().items())
        leads = (found["Reader"] - found["Default voters"]).round(3).tolist()
        print(f"{name}, {len(table)} rows: {cells}. The reader's lead by seed: {leads}", flush=True)


if __name__ == "__main__":
    main()
