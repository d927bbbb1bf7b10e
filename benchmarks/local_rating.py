"""The default run for a number, with no key and 80 human ratings, on the rows outside the pool.

python -m benchmarks.local_rating DATA_FOLDER [--sets articles sentences] [--seeds 0 1 2]
"""

import pandas as pd

import poliprompt as pp
from benchmarks.no_key import arguments, fitted

SETS = {"articles": "tone_articles.csv", "sentences": "tone_sentences.csv"}
TONE = pp.Task(
    "What does this say about the US economy?",
    {1: "very negative news about the economy", 9: "very positive news about the economy"},
    "number",
    range=[1, 9],
)


def scores(table: pd.DataFrame, seed: int) -> dict[str, float]:
    annotator, _ = fitted(TONE, table.text, table.positivity, seed=seed)
    labels = annotator.annotate(table.text).labels
    gold = table.positivity[labels.source != "human"]
    voters = {
        name: labels[name].astype(float).corr(gold) for name in ("local/embedding", "local/lexical")
    }
    return pp.evaluate(labels.label, gold, TONE).metrics | voters


def main() -> None:
    given = arguments(__doc__, SETS).parse_args()
    for name in given.sets:
        table = pd.read_csv(given.folder / "us_econ_news" / SETS[name]).dropna()
        found = pd.DataFrame({seed: scores(table, seed) for seed in given.seeds})
        print(f"{name}, {len(table):,} rows\n{found.assign(mean=found.mean(axis=1)).round(3)}")


if __name__ == "__main__":
    main()
