"""What growing a pool gains, with no key.

python -m benchmarks.growth DATA_FOLDER more | rare | examples  [--sets ...] [--seeds 0 1 2]

more: macro-F1 of 80 texts and 40 more, against a pool of 120, on the rows outside both.
rare: the attacks among 20 more ads that are chosen for that label.
examples: the share of the ads' prompts that show an attack, by retriever.
"""

from statistics import mean

import pandas as pd
from sklearn.metrics import f1_score

import poliprompt as pp
from benchmarks.no_key import POOL, SETS, Data, arguments, fitted
from poliprompt.embeddings import local_embedder
from poliprompt.pool.covering import LabelCovering
from poliprompt.pool.examples import MarginalRelevance

MORE, RARE, SHOTS, RELEVANCE = 40, "attack", 5, 0.8


def more(data: Data, table: pd.DataFrame, seed: int) -> dict[str, float]:
    grown, pool = fitted(data.task, table.text, table[data.gold], seed=seed)
    grown.fit(pd.concat([pool, grown.select_pool(table.text, more=MORE)]), table[data.gold])
    at_once = fitted(data.task, table.text, table[data.gold], POOL + MORE, seed=seed)[0]
    labels = [one.annotate(table.text).labels for one in (at_once, grown)]
    rest = (labels[0].source != "human") & (labels[1].source != "human")
    scores = [f1_score(table[data.gold][rest], one.label[rest], average="macro") for one in labels]
    return {"120": scores[0], "80 + 40": scores[1], "gain": scores[1] - scores[0]}


def rare(data: Data, table: pd.DataFrame, seed: int) -> dict[str, float]:
    annotator, pool = fitted(data.task, table.text, table[data.gold], seed=seed)
    found = annotator.select_pool(table.text, more=20, label=RARE)
    is_rare = table[data.gold] == RARE
    return {
        "in the pool": is_rare[pool.index].sum(),
        "in 20 more": is_rare[found.index].sum(),
        "by chance": 20 * is_rare.mean(),
    }


def examples(data: Data, table: pd.DataFrame, seed: int) -> dict[str, float]:
    pool = pp.Annotator(data.task, seed=seed).select_pool(table.text, POOL)
    codes, embedder = table[data.gold][pool.index].tolist(), local_embedder()
    retrievers = {
        "mmr": MarginalRelevance(embedder, RELEVANCE),
        "cover": LabelCovering(embedder, RELEVANCE, [[code] for code in codes]),
    }
    return {
        name: mean(
            RARE in {codes[at] for at in chosen}
            for chosen in retriever.retrieve(table.text.tolist(), pool.tolist(), SHOTS)
        )
        for name, retriever in retrievers.items()
    }


def main() -> None:
    parts = {part.__name__: part for part in (more, rare, examples)}
    parser = arguments(__doc__, SETS)
    parser.add_argument("part", choices=parts)
    given = parser.parse_args()
    rows = {}
    for name in given.sets if given.part == "more" else ["ads_tone"]:
        table = SETS[name].read(given.folder)
        for seed in given.seeds:
            rows[name, seed] = parts[given.part](SETS[name], table, seed)
            print(name, seed, *(f"{k}: {v:.3f}" for k, v in rows[name, seed].items()), flush=True)
    means = pd.DataFrame(rows).T.groupby(level=0, sort=False).mean()
    print(pd.concat([means, means.mean().to_frame("mean").T]).round(3))


if __name__ == "__main__":
    main()
