"""Macro-F1 of the default run, with no key and 80 human labels, on the rows outside the pool.

python benchmarks/no_key.py DATA_FOLDER [--sets bbc_news kavanaugh] [--seeds 0 1 2]
"""

import argparse
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import pandas as pd
from sklearn.metrics import f1_score

import poliprompt as pp

POOL = 80
TONES = ["negative", "neutral", "positive"]
AD_TONES = {
    "promote": "Speaks only of its own candidate.",
    "contrast": "Compares its candidate with an opponent.",
    "attack": "Speaks only of an opponent.",
}


@dataclass(frozen=True)
class Data:
    file: str
    gold: str
    labels: list[str] | dict[str, str]
    type: str = "single"
    rows: str = "text == text"

    @property
    def task(self) -> pp.Task:
        return pp.Task(f"What is this text's {self.gold}?", self.labels, self.type)

    def read(self, folder: Path) -> pd.DataFrame:
        table = pd.read_csv(folder / self.file, dtype=str)
        return table.query(self.rows).dropna(subset=["text", self.gold])


SETS = {
    "bbc_news": Data(
        "bbc_news/bbc_news.csv", "label", ["business", "entertainment", "politics", "sport", "tech"]
    ),
    "kavanaugh": Data("kavanaugh/kavanaugh_unique.csv", "stance", ["oppose", "support"]),
    "ads_tone": Data("campaign_ads_2018/campaign_ads_2018.csv", "tone", AD_TONES),
    "kavanaugh_sentiment": Data("kavanaugh/kavanaugh_unique.csv", "sentiment", TONES[::2]),
    "fpb": Data("replay_fpb/replay_fpb.csv", "label", TONES),
    "fomc": Data("replay_fomc/replay_fomc.csv", "label", ["dovish", "neutral", "hawkish"]),
    "scotus": Data("replay_scotus/replay_scotus.csv", "label", TONES),
    "climate": Data(
        "replay_climate_stance/replay_climate_stance.csv",
        "label",
        ["disagrees", "neutral", "agrees"],
        rows="is_screening == '0'",
    ),
    "sst5": Data("sst5/sst5.csv", "label", list("12345"), "ordinal", "split == 'test'"),
    "dutch_headlines": Data("ecosent/gold.csv", "label", TONES),
}


def fitted(
    task: pp.Task, texts: pd.Series, gold: pd.Series, size: int = POOL, **settings
) -> tuple[pp.Annotator, pd.Series]:
    """An annotator that has chosen a pool and learnt its gold labels, and that pool."""
    annotator = pp.Annotator(task, **settings)
    pool = annotator.select_pool(texts, size)
    return annotator.fit(pool, gold[pool.index]), pool


def macro_f1(data: Data, table: pd.DataFrame, seed: int) -> float:
    annotator, _ = fitted(data.task, table.text, table[data.gold], seed=seed)
    labels = annotator.annotate(table.text).labels
    scored = labels.source != "human"
    return f1_score(table[data.gold][scored], labels.label[scored], average="macro")


def arguments(about: str, sets: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=sets, default=list(sets))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    return parser


def main() -> None:
    given = arguments(__doc__, SETS).parse_args()
    print("| Data | Rows | Macro-F1 | Per seed |\n|---|---|---|---|")
    for name in given.sets:
        data = SETS[name]
        table = data.read(given.folder)
        scores = [macro_f1(data, table, seed) for seed in given.seeds]
        each = ", ".join(f"{score:.3f}" for score in scores)
        print(f"| `{name}` | {len(table):,} | {mean(scores):.3f} | {each} |", flush=True)


if __name__ == "__main__":
    main()
