"""The `svm` and `head` recipes."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.svm import LinearSVC

from poliprompt.classifiers.classes import Floats
from poliprompt.classifiers.linear import LinearScorer, Terms
from poliprompt.classifiers.link import Link
from poliprompt.embeddings import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER, local_embedder
from poliprompt.progress import bar
from poliprompt.training.fitting import Job, Trial, best_of, calibrated
from poliprompt.training.recipes import Head, Recipe, Svm

Line = tuple[Floats, Floats]  # weights, with a column per output, and biases
FOLDS = 3


def fit_svm(recipe: Svm, job: Job) -> tuple[list[Trial], LinearScorer]:
    terms = Terms.fit(job.train.texts, characters=False)
    rows = terms.weigh(job.train.texts)

    def fit(target: Floats, c: float, balanced: bool) -> Line:
        svm = LinearSVC(C=c, class_weight="balanced" if balanced else None, random_state=job.seed)
        # Platt scaling on held-out margins. It is linear, so it folds into the weights.
        margins = cross_val_predict(svm, rows, target, cv=FOLDS, method="decision_function")
        margins = margins.reshape(len(target), -1)
        spread = margins.std() or 1.0
        platt = LogisticRegression().fit(margins / spread, target)
        mix = platt.coef_.T / spread
        svm.fit(rows, target)
        return svm.coef_.T @ mix, svm.intercept_ @ mix + platt.intercept_

    trials, line = _search(recipe, job, fit, terms.weigh(job.validation.texts))
    return [replace(trial, needs={"embedder": None}) for trial in trials], LinearScorer(
        terms, *line
    )


def fit_head(recipe: Head, job: Job) -> tuple[list[Trial], LinearScorer]:
    name = recipe.embedder or (MULTILINGUAL_EMBEDDER if job.foreign else DEFAULT_EMBEDDER)
    embedder = local_embedder(name)
    terms = Terms.fit(job.train.texts, characters=True)
    vectors, words = embedder.embed(job.train.texts), terms.weigh(job.train.texts)
    # Embedders differ in how far apart they put texts. This gives each the same spread.
    scale = 1 / max(float(np.sqrt(vectors.var(axis=0).sum())), 1e-6)

    def fit(target: Floats, c: float, lexical: float) -> Line:
        rows = _beside(words * lexical, vectors * scale) if lexical else vectors * scale
        model = LogisticRegression(C=c, max_iter=300).fit(rows, target)
        of_words, of_vectors = np.split(model.coef_.T, [-vectors.shape[1]])
        of_words = of_words * lexical if lexical else np.zeros((len(terms.ids), len(model.coef_)))
        return np.vstack([of_words, of_vectors * scale]), model.intercept_

    held_out = job.validation.texts
    trials, line = _search(
        recipe, job, fit, _beside(terms.weigh(held_out), embedder.embed(held_out))
    )
    used = {"embedder": name}
    trials = [replace(trial, settings=used | trial.settings, needs=used) for trial in trials]
    return trials, LinearScorer(terms, *line, embedder)


def _beside(words: Any, vectors: Floats) -> Any:
    return sparse.hstack([words, sparse.csr_array(vectors)], format="csr")


def _search(
    recipe: Recipe, job: Job, fit: Callable[..., Line], validation_rows: Any
) -> tuple[list[Trial], Line]:
    task, flags = job.task, job.train.flags
    targets = flags.T if task.multi else [flags.argmax(axis=1)]
    candidates = recipe.candidates(job.seed)
    trials: list[Trial] = []
    with bar(f"Fitting {recipe.name}", len(candidates), "trials") as progress:
        for settings in candidates:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                lines = [fit(target, **settings) for target in targets]
            weights, bias = (np.hstack(parts) for parts in zip(*lines, strict=True))
            if len(bias) == 1:  # scikit-learn scores only the second of two classes
                weights, bias = np.hstack([0 * weights, weights]), np.hstack([0, bias])
            scores = validation_rows @ weights + bias
            trials.append(
                Trial(settings, *calibrated(Link(task.multi), scores, job.validation.flags))
            )
            if best_of(trials) is trials[-1]:
                best = weights.astype(np.float32), bias
            progress.update()
    return trials, best
