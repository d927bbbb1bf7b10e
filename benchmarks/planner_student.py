"""Cost per row as the corpus grows: the ads' tone, with simulated voters and judge.

    python -m benchmarks.planner_student DATA_FOLDER [--sizes 1000 3000 9000] [--seeds 0 1 2]

Each model is right with a fixed chance, and all of them err more often on the same hard ads.
"""

import numpy as np
import pandas as pd

from benchmarks.planner import FIXED, Case, arguments, report
from poliprompt.corpus import clean_texts
from poliprompt.planning import candidates
from tests.server import Server

ERRORS = {"first": 0.15, "second": 0.2, "strong": 0.07}
PACKED = FIXED | {"pack": 10}  # the simulated models read neither rules nor examples


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 3000, 9000])
    parser.add_argument("--no-student", action="store_true")
    given = parser.parse_args()
    ads = pd.read_csv(given.folder / "campaign_ads_2018" / "campaign_ads_2018.csv").dropna(
        subset=["text", "tone"]
    )
    ads = ads.assign(text=clean_texts(ads.text), label=ads.tone)
    ads = ads.drop_duplicates("text").sample(frac=1, random_state=0)
    random, (truth, tones) = np.random.default_rng(0), pd.factorize(ads.label)
    hardness = random.exponential(size=len(ads))
    for model, error in ERRORS.items():
        wrong = random.random(len(ads)) < error * hardness
        ads[model] = tones[(truth + wrong * random.integers(1, 3, len(ads))) % 3]
    ads["model_label"] = ads["first"].where(ads["first"] == ads.second, ads.strong)
    if given.no_student:
        candidates.LARGE_CORPUS = len(ads) + 1
    for size in given.sizes:
        with Server(keep_calls=False) as server:
            case = Case(server, ads[:size], ["first", "second"], "strong")
            case.scheme = ads[:size], np.nan  # its labels follow from the simulated answers
            trials = [case.trial(seed=seed, **PACKED) for seed in given.seeds]
        report(f"{len(case.table)} ads", trials)


if __name__ == "__main__":
    main()
