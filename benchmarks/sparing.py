"""What the default voters lose by embedding only the texts whose words leave doubt.

python -m benchmarks.sparing DATA_FOLDER [--sets ads_tone sst5] [--seeds 0 1 2]

80 random texts are coded. The student learns from two thirds of the rest, and the other third is
scored. A corpus that is large enough to be spared gives the student more texts than these do.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.no_key import POOL, SETS
from poliprompt.annotation.local_fits import EMBEDDED_SHARE
from poliprompt.classifiers.local import KINDS, LocalModels, fit_local
from poliprompt.classifiers.local.sparing import with_students
from poliprompt.data.context import clean_texts
from poliprompt.embeddings import local_embedder

WHOLE_SETS = SETS | {"sst5": replace(SETS["sst5"], rows="text == text")}


def decided(models: LocalModels, texts: list[str]) -> np.ndarray:
    first, second, judge = (np.array(models.predict(kind, texts).labels) for kind in KINDS)
    return np.where(first == second, first, judge)


def compared(name: str, folder: Path, seed: int) -> list[float]:
    data = WHOLE_SETS[name]
    table = data.read(folder).assign(text=lambda rows: clean_texts(rows.text))
    table = table.drop_duplicates("text").sample(frac=1, random_state=seed)
    texts, gold, cut = table.text.tolist(), table[data.gold].tolist(), len(table) * 2 // 3
    exact = fit_local(data.task, texts[:POOL], gold[:POOL], texts[POOL:cut], local_embedder(), seed)
    sparing = with_students(exact, texts[POOL:cut], EMBEDDED_SHARE, seed)
    before, after = (decided(models, texts[cut:]) for models in (exact, sparing))
    scores = [f1_score(gold[cut:], labels, average="macro") for labels in (before, after)]
    return [*scores, (before != after).mean(), sparing.gate.share]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["ads_tone", "sst5"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    given = parser.parse_args()
    print("| Data | Macro-F1, all embedded | Spared | Labels changed | Embedded |")
    print("|---|---|---|---|---|")
    for name in given.sets:
        means = np.mean([compared(name, given.folder, seed) for seed in given.seeds], axis=0)
        print("| `{}` | {:.3f} | {:.3f} | {:.1%} | {:.0%} |".format(name, *means), flush=True)


if __name__ == "__main__":
    main()
