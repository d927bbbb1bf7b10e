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


def simulated(ads: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each seed has its own order of the ads and its own errors, so that seeds share no luck."""
    ads = ads.sample(frac=1, random_state=seed)
    random, (truth, tones) = np.random.default_rng(seed), pd.factorize(ads.label)
    hardness = random.exponential(size=len(ads))
    for model, error in ERRORS.items():
        wrong = random.random(len(ads)) < error * hardness
        ads[model] = tones[(truth + wrong * random.integers(1, 3, len(ads))) % 3]
    return ads.assign(model_label=ads["first"].where(ads["first"] == ads.second, ads.strong))


def trial(ads: pd.DataFrame, seed: int, metric: str) -> dict:
    with Server(keep_calls=False) as server:
        case = Case(server, ads, ["first", "second"], "strong")
        case.scheme = ads, np.nan  # its labels follow from the simulated answers
        found = case.trial(metric, seed=seed, **PACKED)
    run, pilot = (1000 * found[name] / len(ads) for name in ("plan_usd", "pilot_usd"))
    kept = {name: found[name] for name in ("scheme_score", "plan_score", "seconds", "plan")}
    return {"run_per_1000": run, "all_per_1000": run + pilot, **kept}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 3000, 9000])
    parser.add_argument("--metric", choices=["macro_f1", "accuracy"], default="macro_f1")
    parser.add_argument("--no-student", action="store_true")
    given = parser.parse_args()
    ads = pd.read_csv(given.folder / "campaign_ads_2018" / "campaign_ads_2018.csv").dropna(
        subset=["text", "tone"]
    )
    ads = ads.assign(text=clean_texts(ads.text), label=ads.tone)
    ads = ads.drop_duplicates("text")
    if given.no_student:
        candidates.LARGE_CORPUS = len(ads) + 1
    for size in given.sizes:
        trials = [trial(simulated(ads, seed)[:size], seed, given.metric) for seed in given.seeds]
        report(f"{min(size, len(ads))} ads", trials)


if __name__ == "__main__":
    main()
