"""How often the 95% intervals cover the truth, on recorded LLM answers.

    python benchmarks/interval_coverage.py DATA [--resamples 1000] [--seed 1] [--only share]

Each replay set is a population. A resample draws a corpus from it with replacement, and audits
200 of those rows. It goes straight to the estimator, which is quick; each case's first resample
also goes through `regress` or `difference`, and must give the same. If ppi-python is installed, the
estimates are compared with its own on some resamples.
"""

import argparse
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm

from poliprompt import InputError, difference, regress
from poliprompt.stats.correction import correct
from poliprompt.stats.design import Design, Versions

CORPUS, AUDITED, COMPARED = 3000, 200, 50
MODELS = [
    ("fpb", "gpt4", "negative"),
    ("fpb", "gpt35", "positive"),
    ("fomc", "gpt4", "hawkish"),
    ("scotus", "davinci002", "negative"),
    ("climate_stance", "gpt4o", "disagrees"),
    ("fpb", "h2o", "positive"),  # near chance, and one answer in nine is unreadable
]


@dataclass(frozen=True)
class Case:
    """The last regressor's coefficient is scored. `a` and `b` are labels of two variables."""

    outcome: str
    regressors: str = ""  # joined by +, and `a:long` is a product
    logistic: bool = False
    speakers: int = 0  # made up, as fixed effects and clusters
    stratified: bool = False
    rare: bool = False
    where: str = ""  # only the rows with this label
    difference: bool = False  # between the two groups of the one regressor
    documents: int = 0  # made up, and drawn whole: clusters that span the groups
    models: tuple = tuple(range(len(MODELS)))

    @property
    def terms(self):
        return self.regressors.split(" + ") if self.regressors else []


CASES = {
    "share": Case("a"),
    "rare share": Case("a", rare=True, models=(0, 2)),
    "stratified share": Case("a", stratified=True, models=(0, 2)),
    "dependent share": Case("b", where="a", models=(1, 2)),
    "linear": Case("a", "length"),
    "logistic": Case("a", "length", logistic=True, models=(0, 2, 5)),
    "small group": Case("a", "short", models=(1,)),
    "fixed effects": Case("a", "long", speakers=300, models=(1,)),
    "regressor": Case("spend", "length + a"),
    "stratified regressor": Case("spend", "length + a", stratified=True, models=(0, 2)),
    "interaction": Case("spend", "a + long + a:long", models=(0, 1, 2, 3)),
    "logistic regressor": Case("won", "a", logistic=True, models=(0, 1, 2)),
    "regressor, fixed effects": Case("spend", "length + a", speakers=300, models=(0, 1, 2)),
    "both sides": Case("b", "a", models=(1, 2)),
    "rating": Case("rating", models=(1, 3)),
    "rating as regressor": Case("spend", "rating", models=(1, 3)),
    "difference": Case("a", "long", difference=True),
    "difference, small group": Case("a", "short", difference=True, models=(0, 1, 2, 5)),
    "difference, rare label": Case("a", "long", difference=True, rare=True, models=(0, 2)),
    "difference, stratified": Case("a", "long", difference=True, stratified=True, models=(0, 2)),
    "difference, clusters": Case("a", "long", difference=True, documents=30, models=(1, 2)),
    "difference by a label": Case("b", "a", difference=True, models=(1, 2, 5)),
    "dependent difference": Case("b", "long", difference=True, where="a", models=(1, 2)),
    "difference in a rating": Case("rating", "long", difference=True, models=(1, 3)),
}


def population(data, case, name, model, label):
    """Each text four times, with made-up outcomes that depend on its label and on errors."""
    rows = pd.read_csv(data / f"replay_{name}" / f"replay_{name}.csv").dropna(subset="label")
    rows = pd.concat([rows[rows.get("is_screening", rows["id"]) != 1]] * 4, ignore_index=True)
    random, length = np.random.default_rng(0), np.log(rows["text"].str.len())
    table = pd.DataFrame({"length": length, "long": 1 * (length > length.median())})
    table["short"] = 1 * (length < length.quantile(0.08))
    steps = {"negative": 0, "neutral": 50, "positive": 100}
    for end, labels in (("", rows["label"]), ("_model", rows[model])):
        table[f"a{end}"] = (labels == label).astype(float).where(labels.notna())
        table[f"rating{end}"] = labels.map(steps)
    wrong = table.a != table.a_model
    table["spend"] = 4.6 * table.a + length - 2 * wrong + 3 * random.normal(size=len(table))
    table["won"] = 1 * (random.logistic(size=len(table)) < table.a - 0.5 * wrong)
    # The second variable is the label of another text, which often has this one's.
    by_label = np.argsort(np.argsort(table.a + 0.7 * random.normal(size=len(table))))
    partner = np.argsort(table.a.to_numpy() + random.random(len(table)))[by_label]
    table["b"], table["b_model"] = table[["a", "a_model"]].to_numpy()[partner].T
    weight = np.where(table.a, 0.02 / table.a.sum(), 0.98 / (1 - table.a).sum())
    table["chance"] = weight if case.rare else 1 / len(table)
    if case.documents:  # neighbours are alike in their labels and in the model's errors
        table = table.iloc[np.argsort(table.a + 0.5 * wrong + random.normal(size=len(table)))]
    return {name: values.to_numpy(float) for name, values in table.items()}


def matrix(case, columns, size):
    products = (np.prod([columns[n] for n in term.split(":")], axis=0) for term in case.terms)
    return np.column_stack([np.ones(size), *products])


def truth(case, table):
    x, y = matrix(case, table, len(table["a"])), table[case.outcome]
    weights = table["chance"] * table.get(case.where, 1)
    fit = sm.Logit(y, x).fit(disp=0) if case.logistic else sm.WLS(y, x, weights).fit()
    return fit.params[-1]


def resample(case, table, random):
    """A corpus, its audited rows and their chances."""
    drawn = random.choice(len(table["a"]), CORPUS, p=table["chance"])
    if case.documents:  # runs of neighbours, in a random order of rows
        who, place = np.divmod(random.permutation(CORPUS), CORPUS // case.documents)
        drawn = (drawn[who] + place) % len(table["a"])
    corpus = {name: values[drawn] for name, values in table.items()}
    if case.documents:
        corpus["who"] = who
    if case.speakers:  # they differ in their labels, and in their spending
        order = np.argsort(corpus["a"] * (case.outcome != "a") + random.normal(size=CORPUS))
        corpus["who"] = np.argsort(order) * case.speakers // CORPUS
        corpus["spend"] = corpus["spend"] + 3 * random.normal(size=case.speakers)[corpus["who"]]
    strata = (corpus["a_model"] == 1) * int(case.stratified)
    sizes = np.bincount(strata)
    counts = np.round(AUDITED * np.sqrt(sizes) / np.sqrt(sizes).sum()).astype(int)
    audit = np.sort(np.concatenate([np.flatnonzero(strata == s)[:n] for s, n in enumerate(counts)]))
    return corpus, audit, (counts / sizes)[strata[audit]]


def estimates(case, corpus, audit, chance):
    """The estimate and the interval's ends, by each method."""
    stack, columns, counted = Versions(CORPUS, audit, chance), {}, np.ones(CORPUS + 2 * len(audit))
    used = {
        case.outcome,
        case.where or case.outcome,
        *(name for term in case.terms for name in term.split(":")),
    }
    labels = {name for name in used if f"{name}_model" in corpus}
    for name in used - labels:
        columns[name] = corpus[name][stack.rows]
    for name in labels:
        coded = corpus[name][audit]
        wrong = (coded + 50) % 150 if name == "rating" else 1 - coded
        columns[name] = np.concatenate([corpus[f"{name}_model"], coded, wrong])
        counted *= ~np.isnan(columns[name])
        columns[name] = np.nan_to_num(columns[name])
    span = (0, 100 if case.outcome == "rating" else 1) if case.outcome in labels else None
    design = Design(
        stack,
        matrix(case, columns, len(counted)),
        columns[case.outcome],
        counted * columns.get(case.where, 1) > 0,
        case.terms[-1:] or ["Intercept"],
        case.logistic,
        labelled=bool(labels - {case.outcome}),
        clusters=corpus.get("who"),
        effects=[corpus["who"]] if case.speakers else [],
        span=span,
        bounds=(-np.inf, np.inf) if case.terms else span,
    )
    if case.difference:
        design = replace(design, bounds=(-span[1], span[1]))
    return [[one.estimate, one.low, one.high] for one in correct(design, len(case.terms))[0]]


def through_the_package(case, corpus, audit, chance):
    table = pd.DataFrame(corpus)
    names = ["a", "b", *["rating"] * ("rating" in f"{case}")]
    predicted = {name: table.pop(f"{name}_model") for name in names}
    audited = {name: table.pop(name)[audit] for name in names}
    probability, when = pd.Series(chance, audit), {case.where: "1"} if case.where else None
    if case.difference:
        by = table.get(case.regressors, case.regressors)
        pair, clusters = (predicted, audited), table.get("who")
        found = difference(*pair, case.outcome, by, probability, cluster=clusters, when=when)
        return found.corrected.to_numpy()[-1, :3]
    found = regress(
        f"{case.outcome} ~ {case.regressors or 1}",
        table,
        predicted,
        audited,
        probability,
        model="logistic" if case.logistic else "linear",
        when=when,
        **({"fixed_effects": "who", "cluster": "who"} if case.speakers else {}),
    )
    return found.corrected.to_numpy()[-1, :3]


def peer(case, corpus):
    import ppi_py

    x, y, f = matrix(case, corpus, CORPUS), corpus["a"][:AUDITED], np.nan_to_num(corpus["a_model"])
    if not case.terms:
        return np.mean(ppi_py.ppi_mean_ci(y, f[:AUDITED], f[AUDITED:]))
    method = ppi_py.ppi_logistic_pointestimate if case.logistic else ppi_py.ppi_ols_pointestimate
    return method(x[:AUDITED], y, f[:AUDITED], x[AUDITED:], f[AUDITED:], coord=1)[-1]


def measure(options, case, model):
    table = population(options.data, case, *model)
    random, true = np.random.default_rng(options.seed), truth(case, table)
    plain = not (case.speakers or case.stratified or case.difference)
    compared = find_spec("ppi_py") and case.outcome == "a" and plain
    ours, gaps = [], []
    for _ in range(options.resamples):
        drawn = resample(case, table, random)
        try:
            ours.append(estimates(case, *drawn))
        except InputError:
            continue
        centre, low, high = ours[-1][-1]
        if len(ours) == 1:
            np.testing.assert_allclose(through_the_package(case, *drawn), ours[0][-1], 1e-6, 1e-9)
        if compared and len(gaps) < COMPARED:
            gaps.append(abs(peer(case, drawn[0]) - centre) / (high - low))
    _, low, high = np.transpose(ours, (2, 1, 0))
    covered = [f"{share:.1%}" for share in ((low <= true) & (true <= high)).mean(axis=1)]
    _, alone, corrected = high - low
    assert (corrected <= alone).all()
    refused, gap = options.resamples - len(ours), f"{np.mean(gaps):.3f}" if gaps else ""
    return [", ".join(model), *covered, f"{corrected.mean() / alone.mean():.2f}", refused, gap]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=CASES)
    options = parser.parse_args()
    print(
        "| Estimate | Set, model, label | Naive | Humans only | Corrected | Width / humans only "
        "| Refused | Gap to ppi-python / width |\n" + "|---" * 8 + "|"
    )
    for name in options.only or CASES:
        for at in CASES[name].models:
            line = [name, *measure(options, CASES[name], MODELS[at])]
            print("|", *(f"{cell} |" for cell in line), flush=True)


if __name__ == "__main__":
    main()
